// The cameras of a data set, as the tool that found them wrote them down.

#ifndef PHASEC_SCENE_CAPTURE_H
#define PHASEC_SCENE_CAPTURE_H

#include "phasec/Runtime/Status.h"
#include "phasec/Scene/Camera.h"

#include <map>

namespace phasec::scene {

enum class Split : uint8_t { Train, HeldOut };

/// Where there is no test split, every this many frames one is held out.
inline constexpr int holdOutEvery = 8;

struct CameraModel;
using LensTerms = std::array<double, 12>;

/// A lens as a file gives it, in the pixels of an image of the size it states.
struct StatedLens {
  std::optional<double> width, height;
  std::array<std::optional<double>, 2> focal, angle, center;
  Optics optics;
  /// By how much the image's folder is reduced, which counts if there is no
  /// size.
  int reduction = 1;
  /// A distortion that `Optics` cannot express, in place of that. `resolve`
  /// then gives the nearest that it can.
  const CameraModel *model = nullptr;
  LensTerms terms = {};
  /// Pixels farther than this from the middle of the image are ignored.
  std::optional<double> cropRadius;

  /// The lens of an image, which may be a reduced copy of the one described.
  runtime::Result<Lens> resolve(int imageWidth, int imageHeight) const;
};

/// One of a frame's further values: numbers, or a file with some for each
/// pixel.
struct Attachment {
  std::vector<float> numbers;
  std::vector<int64_t> shape;
  std::string path;
};

struct Frame {
  /// Its file and its place there, for messages.
  std::string origin;
  /// With the folder, and with an extension even where the file omits it.
  std::string imagePath;
  bool imageExists = false;
  /// Empty without a mask.
  std::string maskPath;
  /// Whether the pixels to ignore are the mask's black ones, or the others.
  bool blackIgnores = true;
  StatedLens lens;
  Pose pose = {};
  double time = 0;
  Split split = Split::Train;
  /// Where the files put the image, if it was found in another folder.
  std::string statedPath;
  /// A file that holds the image's alpha, if another does.
  std::string alphaPath;
  /// By their keys in JSON, without `_path` or `_file_path`.
  std::map<std::string, Attachment> attachments;
};

/// A point of the scene's surface, found along with the poses.
struct Landmark {
  Point position;
  /// From 0 to 255.
  std::array<uint8_t, 3> color;
};

struct Capture {
  /// Such as "COLMAP binary", and the file or folder that holds it.
  std::string format, source;
  /// The folder that holds `images`, `masks` and the like.
  std::string folder;
  /// Whether the files name the held-out frames.
  bool namesSplits = false;
  /// Without those whose images are missing, unless that is all of them or they
  /// are named as held out.
  std::vector<Frame> frames;
  /// What the files state, or else what `place` finds.
  std::optional<Transform> transform;
  /// Whether it is `place`'s.
  bool placed = false;
  /// How far from a camera the things that it sees typically are.
  std::optional<double> depth;
  std::vector<Landmark> landmarks;
  /// The file that they are from.
  std::string landmarkSource;
  /// What a step of an integer depth map is, in the poses' units.
  double depthUnit = 1e-3;
  /// The colours that stand for a transparent pixel.
  bool whiteIsClear = false, blackIsClear = false;
  /// Whether images of floats hold colours that are not multiplied by alpha.
  bool floatsAreStraight = false;
  /// Names a held-out frame that is trained on too, if there is one.
  std::string overlap;
  std::vector<std::string> warnings;
};

/// What the user says of a capture. Each is empty to let the files decide.
struct CaptureOptions {
  std::string format;
  /// The folder of the images.
  std::string images;
  /// The folder of the masks, or "none", or "alpha" for the images' own.
  std::string masks;
  /// One frame in this many is held out; with 0, none.
  std::optional<int> holdOut;
};

/// What `readCapture` takes as a format, in its order of preference.
std::vector<std::string> formatNames();

/// Reads no images. The path is a folder, or a JSON file of poses. Without a
/// format, it takes the first that the folder holds.
runtime::Result<Capture> readCapture(const std::string &path,
                                     const CaptureOptions &options = {});

/// The cameras of a JSON file in their order, which need no images: a list of
/// `frames`, or nerfstudio's `camera_path`. The path may also be a capture's
/// folder. `lens` has what the files leave out. Another `size` keeps the
/// horizontal field of view.
runtime::Result<std::vector<Camera>>
readCameraPath(const std::string &path, const Lens &lens,
               std::optional<std::array<int, 2>> size = {});

/// Whether it is a JSON file with a `camera_path`.
bool isNerfstudiosPath(const std::string &path);

/// Moves cameras from the coordinates in which nerfstudio shows a capture to
/// the capture's own.
void fromNerfstudio(const Capture &capture, std::span<Camera> cameras);

} // namespace phasec::scene

#endif // PHASEC_SCENE_CAPTURE_H
