// The page's files, which are built into the binary.

#ifndef PHASEC_LIB_VIEWER_PAGE_H
#define PHASEC_LIB_VIEWER_PAGE_H

#include <optional>
#include <string_view>

namespace phasec::viewer {

struct PageFile {
  /// Such as "text/html".
  std::string_view type;
  std::string_view text;
};

/// By its name in the folder Page. The empty name is the page itself.
std::optional<PageFile> findPageFile(std::string_view name);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_PAGE_H
