// Masks: pairing their files with images, and reading them.

#include "Masks.h"

#include <functional>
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

namespace {

class MaskFinder {
public:
  explicit MaskFinder(Capture &capture) : capture(capture) {
    for (Frame &frame : capture.frames) {
      Path image = frame.imagePath;
      frames[unpadded(bareName(image.filename()))].push_back(&frame);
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
    std::set<Path> parents = {capture.folder}, seen, starts = folders;
    starts.insert(Path(capture.source).parent_path());
    for (const Path &folder : starts) {
      parents.insert(folder);
      for (Path above = folder; above.has_relative_path() &&
                                isWithin(above.parent_path(), capture.folder);)
        parents.insert(above = above.parent_path());
    }
    for (const Path &parent : parents) {
      for (const char *name : {"masks", "mask", "images_masks", "images_mask",
                               "image_masks", "image_mask", "mask_images"}) {
        std::optional<ImageFolder> masks = findImageFolder(parent / name);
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
      else if (std::distance(within.begin(), within.end()) < 4)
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
  static bool isWithin(const Path &path, const Path &folder) {
    std::error_code problem;
    Path way =
        std::filesystem::absolute(path / ".", problem)
            .lexically_normal()
            .lexically_relative(std::filesystem::absolute(folder / ".", problem)
                                    .lexically_normal());
    return !way.empty() && *way.begin() != "..";
  }

  /// Whether a folder's path ends so.
  static bool isReachedBy(const Path &folder, const Path &within) {
    return within.empty() ||
           ("/" + folded(folder)).ends_with("/" + folded(within));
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
      unreadable.emplace_back(found->second[0], file);
  }

  /// The `mask.png` that is nearest to an image, or nothing.
  Path findShared(const Path &image) const {
    Path folder = image.parent_path();
    std::pair<int, size_t> best = {};
    Path found;
    if (auto beside = shared.find({folder, {}}); beside != shared.end())
      return beside->second;
    for (const auto &[place, file] : shared) {
      auto [home, within] = place;
      std::pair rank(closeness(image, home, within) + !within.empty(),
                     home.string().size());
      if (rank > best && rank.first >= 4 &&
          (home == capture.folder || isWithin(image, home))) {
        best = rank;
        found = file;
      }
    }
    return found;
  }

  /// How well the place of a mask suits an image, where several have its name.
  static int closeness(const Path &image, const Path &home,
                       const Path &within) {
    return 4 * isReachedBy(image.parent_path(), within) +
           2 * isWithin(image, home) + (image.parent_path() == home);
  }

  void offer(const Path &file, const Path &home, const Path &within = {}) {
    if (taken.contains(file.lexically_normal()))
      return;
    std::string plain = bareName(file.filename()),
                name = unpadded(frames.contains(plain)
                                    ? plain
                                    : maskedName(file).value_or(plain));
    if (name.empty() && std::ranges::any_of(folders, [&](const Path &folder) {
          return isReachedBy(folder, within);
        })) {
      shared[{home, within}] = file;
      return;
    }
    bool isBeside = folders.contains(home) && file.parent_path() == home;
    std::map<int, std::vector<Frame *>> ranked;
    if (auto found = frames.find(name); found != frames.end())
      for (Frame *frame : found->second)
        if (!isBeside || Path(frame->imagePath).parent_path() == home)
          ranked[closeness(frame->imagePath, home, within)].push_back(frame);
    // An image of another split, or one that has no pose, needs no mask.
    if (ranked.empty() ? unposed.contains(name)
                       : ranked.rbegin()->first < 4 && existing(home / within))
      return;
    if (ranked.empty())
      return strays.push_back(file.string() +
                              " looks like a mask, but matches no image");
    std::vector<Frame *> &best = ranked.rbegin()->second;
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
  /// By their images' bare names.
  std::map<std::string, std::vector<Frame *>> frames;
  std::set<std::string> unposed;
  /// The images' folders, and the files that frames name.
  std::set<Path> folders, taken;
  /// Masks of several images, by their `home` and `within`.
  std::map<std::pair<Path, Path>, Path> shared;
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

Result<Mask> readMask(const Frame &frame) {
  Result<Image> image = readStoredImage(frame.maskPath);
  PHASEC_TRY(image.status());
  auto levelOf = [](Rgba pixel) {
    return std::max({pixel[0], pixel[1], pixel[2]});
  };
  float brightest = 0, faintest = 1, solidest = 0;
  bool isTwoTone = true;
  for (size_t i = 0; i < image->size(); ++i) {
    Rgba pixel = image->get(i);
    faintest = std::min(faintest, pixel[3]);
    solidest = std::max(solidest, pixel[3]);
    if (pixel[3] >= 0.5f) {
      brightest = std::max(brightest, levelOf(pixel));
      isTwoTone &= levelOf(pixel) == 0 || levelOf(pixel) == 1;
    }
  }
  // Lossy compression leaves black only nearly so. A mask without white may
  // hold small labels.
  float black = image->isLossy     ? std::max(brightest / 2, 0.06f)
                : brightest > 0.9f ? 0.125f
                                   : 0;
  // The colours of a cut-out, or of a mask that is all in its alpha, mean
  // nothing.
  bool alphaAlone =
      frame.maskPath == frame.imagePath ||
      (faintest < 0.5f && solidest >= 0.5f && (!isTwoTone || brightest == 0));
  Mask mask(image->width, image->height);
  for (size_t i = 0; i < image->size(); ++i) {
    Rgba pixel = image->get(i);
    bool marked = pixel[3] >= 0.5f && (alphaAlone || levelOf(pixel) > black);
    mask.pixels[i] = marked == frame.blackIgnores;
  }
  return mask;
}

} // namespace phasec::scene
