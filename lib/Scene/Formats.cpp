// What the readers of posed images share: finding images, and reading text.

#include "Formats.h"

#include "Masks.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <utf8proc.h>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

std::string folded(const std::string &name) {
  utf8proc_uint8_t *text = nullptr;
  utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t *>(name.data()), name.size(),
      &text, utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  std::string result = size < 0 ? name : std::string(text, text + size);
  std::free(text);
  return result;
}

std::string extensionOf(const Path &path) { return folded(path.extension()); }

bool isImage(const Path &path) {
  constexpr std::array known = {".png",  ".jpg", ".jpeg", ".jfif",
                                ".webp", ".exr", ".tif",  ".tiff"};
  return std::ranges::count(known, extensionOf(path));
}

bool isJson(const Path &path) { return extensionOf(path) == ".json"; }

std::optional<Path> existing(const Path &path) {
  std::error_code absent;
  if (fs::exists(path.empty() ? "." : path, absent))
    return path;
  return std::nullopt;
}

std::vector<Path> listFiles(const Path &folder) {
  // Strings sort several times as fast as paths.
  std::vector<std::string> names;
  std::error_code problem;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, problem);
       entry != fs::directory_iterator(); entry.increment(problem))
    if (std::string name = entry->path().filename(); !name.starts_with('.'))
      names.push_back(std::move(name));
  std::ranges::sort(names);
  std::vector<Path> files;
  files.reserve(names.size());
  for (const std::string &name : names)
    files.push_back(folder / name);
  return files;
}

std::vector<Path> listImages(const Path &folder) {
  std::vector<Path> files = listFiles(folder);
  std::erase_if(files, [](const Path &file) { return !isImage(file); });
  if (!std::ranges::all_of(files, isNamedAsMask))
    std::erase_if(files, isNamedAsMask);
  return files;
}

std::optional<ImageFolder> FolderFinder::find(const Path &folder) {
  constexpr int mostReduced = 64;
  if (existing(folder))
    return ImageFolder{folder};
  std::optional<ImageFolder> parent = find(folder.parent_path());
  if (!parent)
    return std::nullopt;
  auto [listing, fresh] = listings.try_emplace(parent->path);
  std::map<std::string, Path> &children = listing->second;
  if (fresh)
    for (const Path &child : listFiles(parent->path))
      children.emplace(folded(child.filename()), child);
  std::string name = folded(folder.filename());
  for (int factor = 1; factor <= mostReduced; ++factor) {
    std::string suffix = factor > 1 ? "_" + std::to_string(factor) : "";
    if (auto found = children.find(name + suffix); found != children.end())
      return ImageFolder{found->second, parent->reduction * factor};
  }
  return std::nullopt;
}

std::optional<Path> Layout::findImages(const char *name) const {
  if (!images.empty())
    return images;
  std::optional<ImageFolder> found = FolderFinder().find(folder / name);
  return found ? std::optional(found->path) : std::nullopt;
}

Path ImageFinder::expected(std::string name) const {
  std::ranges::replace(name, '\\', '/');
  if (!substitute.empty()) {
    // The longest tail of the name whose folder is there.
    for (size_t slash; (slash = name.find('/')) != name.npos &&
                       (slash == 0 || name[0] == '.' ||
                        !existing((substitute / name).parent_path()));)
      name.erase(0, slash + 1);
    return (substitute / name).lexically_normal();
  }
  return (root / name).lexically_normal();
}

std::optional<Path> ImageFinder::find(const std::string &name) {
  Path path = expected(name), parent = path.parent_path();
  std::error_code absent;
  if (fs::is_regular_file(path, absent))
    return path;

  auto [listing, fresh] = listings.try_emplace(parent);
  std::map<std::string, Path> &images = listing->second.images;
  if (fresh) {
    // The name may be from another working folder, or another machine.
    std::optional<ImageFolder> folder = folders.find(parent);
    if (!folder)
      folder = folders.find(root / parent.filename());
    if (!folder)
      return std::nullopt;
    listing->second.reduction = folder->reduction;
    for (const Path &image : listFiles(folder->path)) {
      if (!isImage(image))
        continue;
      images[folded(image.filename())] = image;
      // Of images with one stem, Blender's format means the PNG.
      Path &byStem = images[folded(image.stem())];
      if (byStem.empty() || image.extension() == ".png")
        byStem = image;
    }
  }
  auto found = images.find(folded(path.filename()));
  if (found == images.end() && isImage(path))
    found = images.find(folded(path.stem()));
  if (found == images.end())
    return std::nullopt;
  return found->second;
}

void ImageFinder::assign(const std::string &name, Frame &frame) {
  std::optional<Path> found = find(name);
  if (Path stated = expected(name);
      found && found->parent_path() != stated.parent_path()) {
    frame.statedPath = stated;
    frame.lens.reduction = listings[stated.parent_path()].reduction;
  }
  frame.imageExists = found.has_value();
  frame.imagePath = found.value_or(expected(name));
  if (!found && !Path(frame.imagePath).has_extension())
    frame.imagePath += ".png";
}

constexpr std::string_view spaces = " \t\r";

std::string_view withoutByteOrderMark(std::string_view text) {
  return text.substr(text.starts_with("\ufeff") ? 3 : 0);
}

/// PowerShell and Notepad write it. The first unit is the byte-order mark.
static std::string fromUtf16(std::string_view bytes) {
  bool big = bytes[0] == '\xfe';
  auto unitAt = [&](size_t i) {
    return uint8_t(bytes[i + big]) | uint8_t(bytes[i + !big]) << 8;
  };
  std::string text;
  for (size_t i = 2; i + 1 < bytes.size(); i += 2) {
    int code = unitAt(i);
    if (code >> 10 == 0x36 && i + 3 < bytes.size())
      code = 0x10000 + ((code & 0x3ff) << 10 | (unitAt(i += 2) & 0x3ff));
    std::array<utf8proc_uint8_t, 4> encoded;
    text.append(encoded.data(),
                encoded.data() + utf8proc_encode_char(code, encoded.data()));
  }
  return text;
}

Result<std::string> readText(const Path &file) {
  Result<std::string> text = readFile(file);
  PHASEC_TRY(text.status());
  if (text->starts_with("\xff\xfe") || text->starts_with("\xfe\xff"))
    *text = fromUtf16(*text);
  if (text->find('\0') != std::string::npos)
    return error(file.string(), ": it is not UTF-8 text");
  text->erase(0, text->size() - withoutByteOrderMark(*text).size());
  return text;
}

std::string_view takeLine(std::string_view &text) {
  std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) {
                          return c == '\n' || c == '\r';
                        }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  line.remove_prefix(std::min(line.find_first_not_of(spaces), line.size()));
  return line.substr(0, line.find_last_not_of(spaces) + 1);
}

Result<std::vector<std::string>> readLines(const Path &file) {
  Result<std::string> text = readText(file);
  PHASEC_TRY(text.status());
  std::vector<std::string> lines;
  for (std::string_view rest = *text; !rest.empty();)
    lines.emplace_back(takeLine(rest));
  return lines;
}

std::string_view takeWord(std::string_view &line) {
  std::string_view word = line.substr(0, line.find_first_of(spaces));
  line.remove_prefix(
      std::min(line.find_first_not_of(spaces, word.size()), line.size()));
  return word;
}

Result<double> takeNumber(std::string_view &line) {
  std::string_view word = takeWord(line);
  if (word.empty())
    return error("it ends too soon");
  double number;
  auto [stop, code] =
      std::from_chars(word.begin() + word.starts_with('+'), word.end(), number);
  if (code != std::errc() || stop != word.end())
    return error("'", word.substr(0, 40), "' is not a number");
  return number;
}

Result<std::vector<double>> takeNumbers(std::string_view &line, size_t count) {
  std::vector<double> numbers;
  while (numbers.size() < count) {
    Result<double> number = takeNumber(line);
    PHASEC_TRY(number.status());
    numbers.push_back(*number);
  }
  return numbers;
}

Pose flipped(Pose pose) {
  for (auto &row : pose) {
    row[1] = -row[1];
    row[2] = -row[2];
  }
  return pose;
}

} // namespace phasec::scene
