// Writing a file whose contents are at hand. Platform has the rest of File.h.

#include "phasec/Runtime/File.h"

namespace phasec::runtime {

Status writeFile(const std::string &path, std::string_view contents) {
  return writeFile(path, std::span(&contents, 1));
}

Status writeFile(const std::string &path,
                 std::span<const std::string_view> pieces) {
  return writeFileBy(path, [&](const Append &append) -> Status {
    for (std::string_view piece : pieces)
      PHASEC_TRY(append(piece));
    return {};
  });
}

} // namespace phasec::runtime
