// The viewer that the options describe.

#ifndef PHASEC_TOOL_VIEW_H
#define PHASEC_TOOL_VIEW_H

#include "Options.h"

#include "phasec/Viewer/Viewer.h"

namespace phasec::tool {

/// The last two are as `viewer::Settings` has them.
Result<std::unique_ptr<viewer::Viewer>>
openViewer(const Options &options, std::string source, std::string kernel);

} // namespace phasec::tool

#endif // PHASEC_TOOL_VIEW_H
