// What a model is trained and scored on: posed images, or a single image.

#ifndef PHASEC_SCENE_DATASET_H
#define PHASEC_SCENE_DATASET_H

#include "phasec/Scene/Capture.h"
#include "phasec/Scene/Image.h"

#include <numeric>

namespace phasec::scene {

enum class DataKind : uint8_t { Posed, Image };

struct View {
  std::string path;
  /// The image's file name, without its folder and extension.
  std::string name;
  /// A single image has only the size of its lens.
  Camera camera;
  Image image;
  /// Of the image's size, or empty if all pixels count.
  Mask mask;
  /// The numbers of the data set's `extras`, in their order: the frame's, and
  /// each pixel's in turn.
  std::vector<float> frameValues, pixelValues;
};

/// A further array that the frames have.
struct Extra {
  std::string name;
  /// Of the value that one pixel or frame has.
  std::vector<int64_t> shape;
  bool isPerPixel = false;

  int64_t size() const {
    return std::reduce(shape.begin(), shape.end(), int64_t(1),
                       std::multiplies());
  }
};

struct Dataset {
  DataKind kind = DataKind::Posed;
  Transform transform;
  /// The first view's, before downscaling.
  Lens fullLens;
  /// What was found, such as "LLFF"; empty for an image.
  std::string format;
  /// All cameras in the order of their images' names, where the scene was
  /// placed from them. An orbit about z would then mean nothing.
  std::vector<Pose> path;
  std::vector<Landmark> landmarks;
  /// Of the held-out images, unless the files name them.
  std::string heldOutNames;
  /// At least one. Their images have one kind of sample.
  std::vector<View> views;
  std::vector<Extra> extras;
  /// Notes say what was used.
  std::vector<std::string> notes, warnings;
};

/// `Dataset::heldOutNames` where every frame is trained on.
inline constexpr std::string_view noneHeldOut = "/";

/// Tells from the path, and at most a file's first bytes.
runtime::Result<DataKind> dataKind(const std::string &path);

/// At most so many of them, evenly spaced from the first.
template <typename T>
std::vector<T> spreadOver(const std::vector<T> &all, size_t most) {
  std::vector<T> some(std::min(most, all.size()));
  for (size_t i = 0; i < some.size(); ++i)
    some[i] = all[i * all.size() / some.size()];
  return some;
}

/// Loads one split. The path and the options are what `readCapture` takes, or
/// the path is an image. That is both of its own splits, and so is a capture of
/// which nothing is held out. Of the `extras`, it loads those that exist. That
/// called `depth` becomes a distance along the ray, in the data's units. Of
/// more than `mostViews`, it loads those of `spreadOver`.
runtime::Result<Dataset> loadDataset(const std::string &path, Split split,
                                     int downscale = 1,
                                     const CaptureOptions &options = {},
                                     std::span<const std::string> extras = {},
                                     size_t mostViews = SIZE_MAX);

/// Where `writeTransforms` expects a view's PNG, relative to the folder.
std::string framePath(size_t index);

/// Writes the two JSON files of a Blender-format data set whose images are at
/// `framePath`. There is a time for each pose, or for none.
runtime::Status writeTransforms(const std::string &folder, const Lens &lens,
                                std::span<const Pose> poses,
                                const Transform &transform = {},
                                std::span<const double> times = {});

} // namespace phasec::scene

#endif // PHASEC_SCENE_DATASET_H
