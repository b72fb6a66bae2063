// Going on with a saved model, whose source may have changed.

#ifndef PHASEC_TOOL_RESUME_H
#define PHASEC_TOOL_RESUME_H

#include "Model.h"

namespace phasec::tool {

/// The model in the output file, with this program's source. It keeps its
/// library, its edition and its other consts. The options get its seed and
/// whether it is deterministic, unless they say otherwise.
Result<Model> resumeModel(frontend::Request program, Options &options);

/// Leaves the model the tensors that the plan can use, and tells whether the
/// plan has others, which need their initial values. Optimisers' states come
/// and go freely; any other tensor is dropped only if `mayDrop`.
Result<bool> carryTensors(Model &model, const runtime::Plan &plan,
                          bool mayDrop);

} // namespace phasec::tool

#endif // PHASEC_TOOL_RESUME_H
