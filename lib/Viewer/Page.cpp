// The page's files, which are built into the binary.

#include "Page.h"

#include <span>
#include <string>

namespace phasec::viewer {
namespace {

struct Embedded {
  /// Without the extension.
  std::string_view name;
  std::string_view text;
};

constexpr Embedded documents[] = {
#include "html.inc"
};
constexpr Embedded styles[] = {
#include "css.inc"
};
constexpr Embedded scripts[] = {
#include "js.inc"
};

struct FileKind {
  std::string_view extension, type;
  std::span<const Embedded> files;
};

constexpr FileKind fileKinds[] = {{".html", "text/html", documents},
                                  {".css", "text/css", styles},
                                  {".js", "text/javascript", scripts}};

} // namespace

std::optional<PageFile> findPageFile(std::string_view name) {
  if (name.empty())
    name = "index.html";
  for (const FileKind &kind : fileKinds)
    for (const Embedded &file : kind.files)
      if (std::string(file.name).append(kind.extension) == name)
        return PageFile{kind.type, file.text};
  return std::nullopt;
}

} // namespace phasec::viewer
