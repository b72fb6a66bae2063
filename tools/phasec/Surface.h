// Meshes as data, for `train` and `eval`.

#ifndef PHASEC_TOOL_SURFACE_H
#define PHASEC_TOOL_SURFACE_H

#include "Session.h"

namespace phasec::tool {

/// Whether `--data` names a mesh.
bool isMeshData(const Options &options);

/// Compiles the step and gives it distances. Returns the seconds of loading.
Result<double> setUpOnMesh(const Options &options, Session &session,
                           Model &model, const frontend::Signature &block);

/// Prints how far the model's inside is the mesh's.
Status evalOnMesh(const Options &options, Model &model);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SURFACE_H
