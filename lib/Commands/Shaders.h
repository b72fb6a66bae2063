// A kernel as a shader with its weights, or as a web page.

#ifndef PHASEC_TOOL_SHADERS_H
#define PHASEC_TOOL_SHADERS_H

#include "Command.h"

namespace phasec::tool {

/// For `--emit=glsl`, `hlsl` and `wgsl`.
Outcome writeShader(const Options &options);

/// For `export --web`.
Outcome writeWebPage(const Options &options);

} // namespace phasec::tool

#endif // PHASEC_TOOL_SHADERS_H
