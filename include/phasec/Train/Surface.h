// A model's surface: as a mesh, and scored against one.

#ifndef PHASEC_TRAIN_SURFACE_H
#define PHASEC_TRAIN_SURFACE_H

#include "phasec/Scene/Mesh.h"
#include "phasec/Train/Session.h"

namespace phasec::train {

// With an `owner`, these read that instance's tensors and not the model's.

struct Meshing {
  /// By default `surface`, or if there is none, `render`.
  std::string kernel;
  /// In the data's coordinates; by default the unit cube.
  std::optional<scene::Box> crop;
  /// The cells along the box's longest side.
  std::optional<int> resolution;
  /// Pieces with less than this percentage of the largest one's triangles are
  /// dropped.
  std::optional<int> islands;
  /// Centres the box, and turns the scene's up to y.
  bool upright = false;
};

/// Whether `scene::writeMesh` knows the path's extension.
bool namesMesh(const std::string &path);

Result<scene::Mesh> makeMesh(const Context &context, Model &model,
                             const Meshing &meshing,
                             runtime::Instance *owner = nullptr);

inline constexpr size_t scoredPoints = 1 << 20;

/// Of those fixed points of the unit cube, the number inside both the solid and
/// the kernel's surface, over that inside either.
Result<double> scoreVolume(const Context &context, Model &model,
                           const std::string &kernel, const scene::Solid &solid,
                           runtime::Instance *owner = nullptr);

} // namespace phasec::train

#endif // PHASEC_TRAIN_SURFACE_H
