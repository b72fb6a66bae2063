// Blender-format pose files: `transforms*.json`.

#ifndef PHASEC_LIB_SCENE_TRANSFORMS_H
#define PHASEC_LIB_SCENE_TRANSFORMS_H

#include "phasec/Scene/Dataset.h"

namespace phasec::scene {

/// A lens as a file gives it, in the pixels of an image of the size it states.
struct StatedLens {
  std::optional<double> width, height;
  std::array<std::optional<double>, 2> focal, angle, center;

  /// The lens of an image, which may be a reduced copy of the one described.
  runtime::Result<Lens> resolve(int imageWidth, int imageHeight) const;
};

struct Frame {
  /// Its place in the file, for messages.
  size_t index = 0;
  /// With the folder, and with an extension even where the file omits it.
  std::string imagePath;
  StatedLens lens;
  Pose pose = {};
};

struct Transforms {
  Transform transform;
  std::vector<Frame> frames;
};

runtime::Result<Transforms> readTransforms(const std::string &path);

} // namespace phasec::scene

#endif // PHASEC_LIB_SCENE_TRANSFORMS_H
