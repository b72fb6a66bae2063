// Between splat files and models of the library's field `Splats`.

#ifndef PHASEC_TOOL_SPLATFILE_H
#define PHASEC_TOOL_SPLATFILE_H

#include "Model.h"

namespace phasec::tool {

/// A model that draws the splats of a .ply, .splat or .spz file.
Result<Model> readSplatModel(const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SPLATFILE_H
