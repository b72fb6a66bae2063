// The program on the device, and putting an edit in its place.

#ifndef PHASEC_LIB_VIEWER_RUNNING_H
#define PHASEC_LIB_VIEWER_RUNNING_H

#include "Canvas.h"
#include "Edit.h"

namespace phasec::viewer {

class Running {
public:
  Running(Subject subject, std::string kernel);

  /// Makes ready to draw the subject as it is.
  Status start();
  /// After a failure, the old program runs on as it was.
  Status apply(const Edit &edit);
  /// Catches up with what the subject's instance has learned.
  Status follow();

  const Subject &subject() const { return given; }
  const Basis &basis() const { return current; }
  /// Absent and null if the program has no kernel to draw.
  const std::optional<frontend::Signature> &kernel() const { return drawn; }
  Canvas *canvas() { return drawing ? &*drawing : nullptr; }

private:
  using Owned = std::unique_ptr<runtime::Instance>;

  Result<Owned> prepareKeeper(const Edit::Part &part);
  Status carryExterns(runtime::Instance &keeper, const Edit::Part &part);
  Status carryTensors(runtime::Instance &keeper, const Edit::Part &part);
  Result<Owned> prepareBorrower(const Edit::Part &part,
                                runtime::Instance &keeper);
  void noteTensors();

  Subject given;
  Basis current;
  std::optional<frontend::Signature> drawn;
  Owned borrower;
  std::optional<Canvas> drawing;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_RUNNING_H
