// A mesh of any model that draws depth.

#ifndef PHASEC_LIB_TRAIN_DEPTHMESH_H
#define PHASEC_LIB_TRAIN_DEPTHMESH_H

#include "phasec/Scene/Mesh.h"
#include "phasec/Train/Painter.h"

namespace phasec::train {

/// Draws the box from the scene's cameras, or from all around if it has none,
/// and fuses the pictures.
Result<scene::Mesh> meshOfDepth(Painter &painter, const SceneFacts &facts,
                                const scene::Box &box, int cells);

} // namespace phasec::train

#endif // PHASEC_LIB_TRAIN_DEPTHMESH_H
