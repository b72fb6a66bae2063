// A mesh of any model that draws depth.

#ifndef PHASEC_TOOL_DEPTHMESH_H
#define PHASEC_TOOL_DEPTHMESH_H

#include "Viewer.h"

#include "phasec/Scene/Mesh.h"

namespace phasec::tool {

/// Draws the box from the scene's cameras, or from all around if it has none,
/// and fuses the pictures.
Result<scene::Mesh> meshOfDepth(Viewer &viewer, const SceneFacts &facts,
                                const scene::Box &box, int cells);

} // namespace phasec::tool

#endif // PHASEC_TOOL_DEPTHMESH_H
