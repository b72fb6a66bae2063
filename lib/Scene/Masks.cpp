// Pairing the files of masks with images.

#include "Masks.h"

#include <functional>
#include <ranges>
#include <set>
#include <utility>

using namespace phasec::runtime;

namespace phasec::scene {

/// The name without the extensions of images, of which COLMAP's masks have two.
static std::string bareName(Path name) {
  while (isImage(name))
    name = name.stem();
  return folded(name);
}

static bool isDigits(const std::string &name) {
  return !name.empty() && name.find_first_not_of("0123456789") == name.npos;
}

/// The runs of letters in a name, in lower case.
static std::set<std::string> wordsOf(const Path &name) {
  std::set<std::string> words;
  std::string word;
  for (char c : folded(name) + ".")
    if (c >= 'a' && c <= 'z')
      word += c;
    else if (!word.empty())
      words.insert(std::exchange(word, {}));
  return words;
}

static bool mentionsMask(const Path &name) {
  std::set<std::string> words = wordsOf(name);
  return words.contains("mask") || words.contains("masks");
}

/// The bare name of the image that a mask is named after, which is empty for a
/// mask of all images.
static std::optional<std::string> maskedName(const Path &file) {
  std::string name = bareName(file.filename());
  for (std::string word : {"dynamic_mask", "mask", "masks"}) {
    if (name == word)
      return "";
    for (char joint : {'.', '_', '-', ' '}) {
      if (name.ends_with(joint + word))
        return bareName(name.substr(0, name.size() - word.size() - 1));
      if (name.starts_with(word + joint))
        return name.substr(word.size() + 1);
    }
    // A number needs no joint.
    if (name.starts_with(word) && isDigits(name.substr(word.size())))
      return name.substr(word.size());
    if (name.ends_with(word) &&
        isDigits(name.substr(0, name.size() - word.size())))
      return name.substr(0, name.size() - word.size());
  }
  return std::nullopt;
}

bool isNamedAsMask(const Path &file) { return maskedName(file).has_value(); }

/// Numbers are equal however many zeros they start with.
static std::string unpadded(std::string name) {
  if (isDigits(name))
    name.erase(0, std::min(name.find_first_not_of('0'), name.size() - 1));
  return name;
}

/// A folder's absolute path, which ends in a slash. So it begins the place of
/// each folder within it.
static std::string placeOf(const Path &folder) {
  std::error_code problem;
  return std::filesystem::absolute(folder / ".", problem).lexically_normal();
}

/// How many levels of folders a folder of masks may have.
constexpr int mostMaskLevels = 4;

/// The ways down from a folder of masks that suit images in this folder: the
/// ends of its path, folded, from the empty one.
static std::vector<std::string> waysTo(const Path &folder) {
  std::vector<std::string> ways = {""};
  for (Path rest = folder; rest.has_filename() && ways.size() <= mostMaskLevels;
       rest = rest.parent_path())
    ways.push_back(folded(rest.filename()) +
                   (ways.size() > 1 ? "/" + ways.back() : ""));
  return ways;
}

namespace {

class MaskFinder {
public:
  explicit MaskFinder(Capture &capture) : capture(capture) {
    for (Frame &frame : capture.frames) {
      Path image = frame.imagePath;
      std::string place = placeOf(image.parent_path());
      auto &named = frames[unpadded(bareName(image.filename()))];
      for (const std::string &way : waysTo(image.parent_path())) {
        named[way].emplace(place, &frame);
        ways.insert(way);
      }
      folders.insert(image.parent_path());
      taken.insert(
          {image.lexically_normal(), Path(frame.maskPath).lexically_normal()});
    }
    for (const Path &folder : folders)
      noteImages(folder);
  }

  void searchBesideImages() {
    for (const Path &folder : folders) {
      std::vector<Path> images = listImages(folder);
      for (const Path &file : listFiles(folder)) {
        if (!mentionsMask(file.filename()))
          continue;
        if (!isImage(file))
          noteUnreadable(file);
        else if (!std::ranges::binary_search(images, file) ||
                 isNamedAfterFrame(file))
          offer(file, folder);
        else
          noteStray(file);
      }
    }
    for (const Path &file : listFiles(capture.folder))
      if (isImage(file) && (maskedName(file) == "" || isNamedAfterFrame(file)))
        offer(file, capture.folder);
  }

  /// A folder such as `masks` or `image_masks`: in the data's, or in any on the
  /// way to an image or to the poses.
  void searchUsualFolders() {
    FolderFinder finder;
    std::set<Path> parents = {capture.folder}, seen, starts = folders;
    starts.insert(Path(capture.source).parent_path());
    for (const Path &folder : starts) {
      parents.insert(folder);
      for (Path above = folder; above.has_relative_path() &&
                                isWithin(above.parent_path(), capture.folder);)
        parents.insert(above = above.parent_path());
    }
    for (const Path &parent : parents) {
      for (const char *name :
           {"masks", "mask", "images_masks", "images_mask", "image_masks",
            "image_mask", "mask_images", "_mask", ".mask"}) {
        std::optional<ImageFolder> masks = finder.find(parent / name);
        std::error_code absent;
        if (masks && !folders.contains(masks->path) &&
            seen.insert(std::filesystem::canonical(masks->path, absent)).second)
          searchFolder(masks->path, parent, {});
      }
      for (const Path &child : listFiles(parent))
        if (mentionsMask(child.filename()) && !parents.contains(child) &&
            !listImages(child).empty())
          doubtful.push_back(child);
    }
  }

  /// `within` is the way from the folder of masks, whose parent is `home`, to
  /// this one.
  void searchFolder(const Path &folder, const Path &home, const Path &within) {
    noteImages(home / within);
    for (const Path &file : listFiles(folder)) {
      std::error_code absent;
      if (isImage(file))
        offer(file, home, within);
      else if (!std::filesystem::is_directory(file, absent))
        noteUnreadable(file);
      else if (std::distance(within.begin(), within.end()) < mostMaskLevels)
        searchFolder(file, home, within / file.filename());
    }
  }

  Status finish() {
    for (Frame &frame : capture.frames)
      if (frame.maskPath.empty())
        assign(findShared(frame.imagePath), frame);
    for (const auto &[frame, file] : unreadable)
      if (frame->maskPath.empty())
        return error(
            file.string(),
            " looks like a mask, but masks must be PNG, JPEG, WebP, TIFF or "
            "EXR; convert it, or go without masks by --masks none");
    if (!doubtful.empty() &&
        std::ranges::all_of(capture.frames, &std::string::empty,
                            &Frame::maskPath))
      capture.warnings.push_back(
          doubtful[0].string() +
          " is not used as masks, since its name does not say what they hide; "
          "--masks " +
          doubtful[0].string() +
          " ignores their black pixels, and --masks none goes without");
    if (strays.empty())
      return {};
    return error(
        strays[0],
        strays.size() > 1
            ? error(" (and ", strays.size() - 1, " more like it)").message()
            : "",
        "; name a mask after its image, or go without masks by --masks none");
  }

private:
  /// By the places of their images' folders.
  using ByPlace = std::multimap<std::string, Frame *>;

  static bool isWithin(const Path &path, const Path &folder) {
    return placeOf(path).starts_with(placeOf(folder));
  }

  void noteImages(const Path &folder) {
    for (const Path &image : listImages(folder))
      unposed.insert(unpadded(bareName(image.filename())));
  }

  static void assign(const Path &file, Frame &frame) {
    frame.maskPath = file;
    frame.blackIgnores = !bareName(file.filename()).starts_with("dynamic_mask");
  }

  bool isNamedAfterFrame(const Path &file) const {
    std::optional<std::string> name = maskedName(file);
    return name && frames.contains(unpadded(*name));
  }

  /// Such as `a_mask_0.png` beside `a.png`.
  void noteStray(const Path &file) {
    std::string name = folded(file.filename());
    name.erase(name.rfind("mask"));
    name.erase(name.find_last_not_of("._- ") + 1);
    if (!taken.contains(file.lexically_normal()) &&
        frames.contains(unpadded(bareName(name))))
      strays.push_back(file.string() +
                       " looks like a mask, but matches no image");
  }

  /// Other files may lie among the masks, but not in place of one.
  void noteUnreadable(const Path &file) {
    constexpr std::array kinds = {".bmp",  ".gif", ".tga", ".pbm", ".pgm",
                                  ".ppm",  ".npy", ".npz", ".psd", ".heic",
                                  ".avif", ".jxl", ".pt"};
    std::string plain = bareName(file.stem());
    if (auto found = frames.find(unpadded(maskedName(plain).value_or(plain)));
        found != frames.end() && std::ranges::count(kinds, extensionOf(file)))
      unreadable.emplace_back(found->second[""].begin()->second, file);
  }

  /// The `mask.png` that is nearest to an image, or nothing.
  Path findShared(const Path &image) const {
    if (shared.empty())
      return {};
    std::vector<std::string> down = waysTo(image.parent_path());
    std::string own = placeOf(image.parent_path());
    // The homes above the image, from the nearest, and then the data's.
    std::vector<std::string> homes;
    for (size_t end = own.size(); end; --end)
      if (own[end - 1] == '/')
        homes.push_back(own.substr(0, end));
    homes.push_back(placeOf(capture.folder));
    if (auto beside = shared.find({own, ""}); beside != shared.end())
      return beside->second;
    for (const std::string &way : std::views::reverse(down))
      for (const std::string &home : homes)
        if (auto found = shared.find({home, way}); found != shared.end())
          return found->second;
    return {};
  }

  /// Those of the images that lie nearest to a mask's home: in it, or else
  /// below it, or else anywhere.
  static std::vector<Frame *> nearest(const ByPlace &images, const Path &home,
                                      bool isBeside) {
    std::string place = placeOf(home);
    auto [first, last] = images.equal_range(place);
    if (first == last && !isBeside) {
      while (last != images.end() && last->first.starts_with(place))
        ++last;
      if (first == last)
        std::tie(first, last) = std::pair(images.begin(), images.end());
    }
    std::vector<Frame *> found;
    for (; first != last; ++first)
      found.push_back(first->second);
    return found;
  }

  void offer(const Path &file, const Path &home, const Path &within = {}) {
    if (taken.contains(file.lexically_normal()))
      return;
    std::string plain = bareName(file.filename()),
                name = unpadded(frames.contains(plain)
                                    ? plain
                                    : maskedName(file).value_or(plain));
    std::string way = folded(within);
    if (name.empty() && ways.contains(way)) {
      shared[{placeOf(home), way}] = file;
      return;
    }
    std::vector<Frame *> best;
    if (auto named = frames.find(name); named != frames.end()) {
      bool isReached = named->second.contains(way);
      // An image of another split needs no mask.
      if (!isReached && existing(home / within))
        return;
      best = nearest(named->second[isReached ? way : ""], home,
                     folders.contains(home) && file.parent_path() == home);
    }
    // Nor does one that has no pose.
    if (best.empty() && unposed.contains(name))
      return;
    if (best.empty())
      return strays.push_back(file.string() +
                              " looks like a mask, but matches no image");
    // `a.jpg.png` is for `a.jpg` alone.
    auto isNamed = [&](const Frame *frame) {
      return folded(file.filename())
          .starts_with(folded(Path(frame->imagePath).filename()) + ".");
    };
    if (std::ranges::any_of(best, isNamed))
      std::erase_if(best, std::not_fn(isNamed));
    for (Frame *frame : best) {
      if (frame->imagePath != best[0]->imagePath)
        return strays.push_back(file.string() + " could be the mask of " +
                                best[0]->imagePath + " or of " +
                                frame->imagePath);
      if (frame->maskPath.empty())
        assign(file, *frame);
    }
  }

  Capture &capture;
  /// By their images' bare names, and then by each way to them. Where each
  /// frame has a folder of its own, all images have one name.
  std::map<std::string, std::map<std::string, ByPlace>> frames;
  std::set<std::string> ways, unposed;
  /// The images' folders, and the files that frames name.
  std::set<Path> folders, taken;
  /// Masks of several images, by their home's place and the way down.
  std::map<std::pair<std::string, std::string>, Path> shared;
  std::vector<std::pair<const Frame *, Path>> unreadable;
  std::vector<std::string> strays;
  /// Folders of images that are masks of something, such as `sky_masks`.
  std::vector<Path> doubtful;
};

} // namespace

Status findMasks(Capture &capture, const std::string &choice) {
  bool stated = true;
  for (Frame &frame : capture.frames) {
    if (!choice.empty())
      frame.maskPath = choice == "alpha" ? frame.imagePath : "";
    stated &= !frame.maskPath.empty();
  }
  if (stated || choice == "none")
    return {};
  MaskFinder finder(capture);
  if (choice.empty()) {
    finder.searchUsualFolders();
    finder.searchBesideImages();
    return finder.finish();
  }
  finder.searchFolder(choice, capture.folder, {});
  PHASEC_TRY(finder.finish());
  if (std::ranges::all_of(capture.frames, &std::string::empty,
                          &Frame::maskPath))
    return error("--masks names ", choice,
                 ", which is not a folder with masks of these images");
  return {};
}

} // namespace phasec::scene
