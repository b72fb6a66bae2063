// What a model is trained and scored on: posed images, or a single image.

#ifndef PHASEC_SCENE_DATASET_H
#define PHASEC_SCENE_DATASET_H

#include "phasec/Scene/Camera.h"
#include "phasec/Scene/Image.h"

namespace phasec::scene {

enum class DataKind : uint8_t { Posed, Image };
enum class Split : uint8_t { Train, HeldOut };

struct View {
  std::string path;
  /// The image's file name, without its folder and extension.
  std::string name;
  /// A single image has only the size of its lens.
  Camera camera;
  Image image;
};

struct Dataset {
  DataKind kind = DataKind::Posed;
  Transform transform;
  /// The first view's, before downscaling.
  Lens fullLens;
  /// At least one; their images have one size.
  std::vector<View> views;
  std::vector<std::string> warnings;
};

/// Where there is no test split, every this many frames one is held out.
inline constexpr int holdOutEvery = 8;

/// Tells from the path alone, without reading any file.
runtime::Result<DataKind> dataKind(const std::string &path);

/// Loads one split. The path is a folder with `transforms_train.json` and
/// `transforms_test.json` or with `transforms.json`, one of those files, or an
/// image, which is both of its own splits.
runtime::Result<Dataset> loadDataset(const std::string &path, Split split,
                                     int downscale = 1);

/// Where `writeTransforms` expects a view's PNG, relative to the folder.
std::string framePath(size_t index);

/// Writes the two JSON files of a Blender-format data set whose images are at
/// `framePath`.
runtime::Status writeTransforms(const std::string &folder, const Lens &lens,
                                std::span<const Pose> poses,
                                const Transform &transform = {});

} // namespace phasec::scene

#endif // PHASEC_SCENE_DATASET_H
