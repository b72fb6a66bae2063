// A mesh from pictures of depth.

#ifndef PHASEC_SCENE_FUSION_H
#define PHASEC_SCENE_FUSION_H

#include "phasec/Scene/Image.h"
#include "phasec/Scene/Mesh.h"

namespace phasec::scene {

struct DepthView {
  /// A pinhole's, whose pose does not scale.
  Camera camera;
  /// Along each ray; infinite where it meets nothing, and NaN where that is not
  /// known.
  Raster<float> depth;
  Image color;
};

/// The coloured surface within a box on which the views agree, from truncated
/// signed distances (Curless and Levoy 1996) on a grid of `cells` along its
/// longest side. It is open where no view sees it.
runtime::Result<Mesh> fuse(std::span<const DepthView> views, const Box &box,
                           int cells);

} // namespace phasec::scene

#endif // PHASEC_SCENE_FUSION_H
