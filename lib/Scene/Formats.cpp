// What the readers of posed images share: finding images, and reading text.

#include "Formats.h"

#include "phasec/Runtime/File.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <functional>
#include <utf8proc.h>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

/// One spelling for names that differ in case, or in whether accents are
/// characters of their own, as macOS stores them.
static std::string folded(const std::string &name) {
  utf8proc_uint8_t *text = nullptr;
  utf8proc_ssize_t size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t *>(name.data()), name.size(),
      &text, utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  std::string result = size < 0 ? name : std::string(text, text + size);
  std::free(text);
  return result;
}

std::string extensionOf(const Path &path) { return folded(path.extension()); }

static bool isImage(const Path &path) {
  constexpr std::array known = {".png", ".jpg", ".jpeg", ".webp", ".exr"};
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
  std::vector<Path> files;
  std::error_code problem;
  for (fs::directory_iterator entry(folder.empty() ? "." : folder, problem);
       entry != fs::directory_iterator(); entry.increment(problem))
    if (Path name = entry->path().filename(); !name.string().starts_with('.'))
      files.push_back(folder / name);
  std::ranges::sort(files);
  return files;
}

std::vector<Path> listImages(const Path &folder) {
  std::vector<Path> files = listFiles(folder);
  std::erase_if(files, std::not_fn(isImage));
  return files;
}

std::optional<ImageFolder> findImageFolder(const Path &folder) {
  constexpr int mostReduced = 64;
  if (existing(folder))
    return ImageFolder{folder};
  std::optional<ImageFolder> parent = findImageFolder(folder.parent_path());
  if (!parent)
    return std::nullopt;
  std::map<std::string, Path> children;
  for (const Path &child : listFiles(parent->path))
    children.emplace(folded(child.filename()), child);
  for (int factor = 1; factor <= mostReduced; ++factor) {
    std::string suffix = factor > 1 ? "_" + std::to_string(factor) : "";
    if (auto found = children.find(folded(folder.filename()) + suffix);
        found != children.end())
      return ImageFolder{found->second, parent->reduction * factor};
  }
  return std::nullopt;
}

Path ImageFinder::expected(std::string name) const {
  std::ranges::replace(name, '\\', '/');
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
    std::optional<ImageFolder> folder = findImageFolder(parent);
    if (!folder)
      folder = findImageFolder(root / parent.filename());
    if (!folder)
      return std::nullopt;
    listing->second.reduction = folder->reduction;
    for (const Path &image : listImages(folder->path)) {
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

Result<std::vector<std::string>> readLines(const Path &file) {
  Result<std::string> text = readFile(file);
  PHASEC_TRY(text.status());
  if (text->find('\0') != std::string::npos)
    return error(file.string(), ": it is not UTF-8 text");
  std::istringstream stream(text->substr(text->starts_with("\ufeff") ? 3 : 0));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) {
    line.erase(line.find_last_not_of(spaces) + 1);
    lines.push_back(line.erase(0, line.find_first_not_of(spaces)));
  }
  return lines;
}

std::string_view takeWord(std::string_view &line) {
  std::string_view word = line.substr(0, line.find_first_of(spaces));
  line.remove_prefix(
      std::min(line.find_first_not_of(spaces, word.size()), line.size()));
  return word;
}

Result<std::vector<double>> takeNumbers(std::string_view &line, size_t count) {
  std::vector<double> numbers;
  while (numbers.size() < count) {
    std::string_view word = takeWord(line);
    if (word.empty())
      return error("it ends too soon");
    const char *end = word.data() + word.size();
    auto [stop, code] = std::from_chars(word.data() + word.starts_with('+'),
                                        end, numbers.emplace_back());
    if (code != std::errc() || stop != end)
      return error("'", word.substr(0, 40), "' is not a number");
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
