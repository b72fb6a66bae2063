// The formats of posed images, and what their readers share.

#ifndef PHASEC_LIB_SCENE_FORMATS_H
#define PHASEC_LIB_SCENE_FORMATS_H

#include "phasec/Scene/Capture.h"
#include "phasec/Scene/Image.h"

#include <filesystem>
#include <map>

namespace phasec::scene {

using Path = std::filesystem::path;

/// Where a capture's files are.
struct Layout {
  Path folder;
  /// Empty unless the user names it.
  Path images;

  /// That, or else the folder's child of this name or what stands in for it.
  std::optional<Path> findImages(const char *name = "images") const;
};

// Each `locate` gives what its `read` takes, if the folder holds that format.

std::optional<Path> locateTransforms(const Path &folder);
runtime::Result<Capture> readTransforms(const Path &file, const Layout &layout);

std::optional<Path> locateColmapBinary(const Path &folder);
std::optional<Path> locateColmapText(const Path &folder);
runtime::Result<Capture> readColmap(const Path &cameras, const Layout &layout);
/// Gives the capture the points of a reconstruction's folder, if that has any.
runtime::Status readColmapPoints(const Path &folder, Capture &capture);

std::optional<Path> locateLlff(const Path &folder);
runtime::Result<Capture> readLlff(const Path &file, const Layout &layout);

std::optional<Path> locateNsvf(const Path &folder);
runtime::Result<Capture> readNsvf(const Path &intrinsics, const Layout &layout);

/// Gives the capture the points of a PLY file.
runtime::Status readPlyPoints(const Path &file, Capture &capture);
/// The same for a file of the folder that has one of their usual names, if any
/// has.
runtime::Status findPlyPoints(const Path &folder, Capture &capture);

runtime::Status checkPose(const Pose &pose);

/// Whether any `locate` finds its format.
bool holdsPoses(const Path &folder);

/// The path, if something is there.
std::optional<Path> existing(const Path &path);
/// One spelling for names that differ in case, or in whether accents are
/// characters of their own, as macOS stores them.
std::string folded(const std::string &name);
/// In lower case, with its dot.
std::string extensionOf(const Path &path);
bool isJson(const Path &path);
bool isImage(const Path &path);

struct ImageFolder {
  Path path;
  /// The N of a name such as `images_N` that stands in.
  int reduction = 1;
};

/// Finds folders of images. It lists a folder at most once, since a capture may
/// have one for each frame.
class FolderFinder {
public:
  /// Each name on the way may be in another case, or be replaced by the largest
  /// of its reduced copies, such as `images_4`.
  std::optional<ImageFolder> find(const Path &folder);

private:
  /// By folder, its children by their folded names.
  std::map<Path, std::map<std::string, Path>> listings;
};

/// In the order of their names, without hidden files.
std::vector<Path> listFiles(const Path &folder);
/// Without those that are named as masks, unless all are: those show a mask.
std::vector<Path> listImages(const Path &folder);

/// Finds images by the names that pose files give them.
class ImageFinder {
public:
  /// If there is a `substitute`, it stands for the first folders of any name.
  explicit ImageFinder(Path root, Path substitute = {})
      : root(std::move(root)), substitute(std::move(substitute)) {}

  /// Either slash will do, and the case and the extension need not match.
  std::optional<Path> find(const std::string &name);
  /// Where the image would be, if it is not found.
  Path expected(std::string name) const;
  /// Sets the frame's image.
  void assign(const std::string &name, Frame &frame);

private:
  Path root, substitute;
  FolderFinder folders;
  struct Listing {
    int reduction = 1;
    /// By file name and by stem, whatever their case.
    std::map<std::string, Path> images;
  };
  /// By folder.
  std::map<Path, Listing> listings;
};

std::string_view withoutByteOrderMark(std::string_view text);
/// As UTF-8, from that or from UTF-16, and without a byte-order mark.
runtime::Result<std::string> readText(const Path &file);
/// Removes the first line, which may end as on any system, and gives it without
/// spaces around it.
std::string_view takeLine(std::string_view &text);
/// Without a byte-order mark, and without the lines' ends.
runtime::Result<std::vector<std::string>> readLines(const Path &file);
/// Removes the line's first word, and the spaces after it.
std::string_view takeWord(std::string_view &line);
/// Removes the line's first words. They may be NaN or infinite.
runtime::Result<double> takeNumber(std::string_view &line);
runtime::Result<std::vector<double>> takeNumbers(std::string_view &line,
                                                 size_t count);

/// Between y down and the view along +z, and the axes of a `Pose`.
Pose flipped(Pose pose);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_FORMATS_H
