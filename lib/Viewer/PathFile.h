// The file of a camera path: the only one that a page can have written.

#ifndef PHASEC_LIB_VIEWER_PATHFILE_H
#define PHASEC_LIB_VIEWER_PATHFILE_H

#include "phasec/Runtime/Status.h"

namespace phasec::viewer {

class PathFile {
public:
  /// With the empty path, nothing can be saved.
  PathFile(std::string path, bool overwrites)
      : location(std::move(path)), overwrites(overwrites) {}

  /// Reads the keyframes that it has, and checks that it may be written.
  runtime::Status open();
  /// Gives the line that says so.
  runtime::Result<std::string> save(const std::string &text);

  const std::string &path() const { return location; }
  /// As JSON; empty if there are none.
  const std::string &keyframes() const { return stored; }

private:
  std::string location;
  bool overwrites;
  std::string stored;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_PATHFILE_H
