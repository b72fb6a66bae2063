// The file of a camera path.

#include "PathFile.h"

#include "Wishes.h"
#include "phasec/Runtime/File.h"
#include "phasec/Train/Outputs.h"

#include <filesystem>

namespace phasec::viewer {

/// The viewer's own are far smaller.
constexpr uintmax_t largestPathFile = 16 << 20;

static Result<std::string> readKeyframesFrom(const std::string &path) {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > largestPathFile)
    return error("it is too large to be a path that the viewer saved");
  Result<std::string> text = runtime::readFile(path);
  PHASEC_TRY(text.status());
  return parsePathFile(*text);
}

Status PathFile::open() {
  if (location.empty())
    return {};
  if (train::holdsData(location)) {
    Result<std::string> found = readKeyframesFrom(location);
    if (found.ok())
      stored = *found;
    else if (!overwrites)
      return train::keptFrom({}, location, " would be replaced, and ",
                             found.message());
  }
  return train::prepareOutput(location);
}

Result<std::string> PathFile::save(const std::string &text) {
  if (location.empty())
    return error("no file was named for the path");
  // Another file may have taken the name since.
  PHASEC_TRY(open());
  PHASEC_TRY(runtime::writeFile(location, text));
  PHASEC_TRY(open());
  return "Saved " + location;
}

} // namespace phasec::viewer
