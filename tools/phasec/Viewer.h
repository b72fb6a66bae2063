// Drawing pictures with a model's kernel.

#ifndef PHASEC_TOOL_VIEWER_H
#define PHASEC_TOOL_VIEWER_H

#include "Session.h"

namespace phasec::tool {

/// The kernel that `--kernel` names, or `render`.
Result<frontend::Signature> findViewKernel(const Options &options,
                                           const Model &model);

/// The held-out views of `--data`, if the kernel can draw them.
Result<scene::Dataset> loadHeldOut(const Options &options, Model &model,
                                   const frontend::Signature &kernel);

class Viewer {
public:
  /// Every camera will have the size of this lens.
  Status start(const Options &options, Model &model,
               const frontend::Signature &kernel, const scene::Lens &lens);

  Result<scene::Picture> draw(const scene::Camera &camera,
                              Background background);

  /// The mean time that the device took to draw a picture.
  double millisecondsPerPicture() const { return 1000 * seconds / pictures; }
  /// Prints the launches of the last picture.
  Status profile();
  const std::string &deviceName() { return session.device().info().name; }

private:
  Session session;
  std::optional<runtime::Call> call;
  scene::Transform transform;
  std::string label;
  double seconds = 0;
  int pictures = 0;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_VIEWER_H
