// Training on named arrays, which have a row for each item.

#ifndef PHASEC_TOOL_ROWS_H
#define PHASEC_TOOL_ROWS_H

#include "Session.h"

namespace phasec::tool {

/// Compiles the step, and gives each argument the array of its name in
/// `--data`. Returns the seconds of loading.
Result<double> setUpOnRows(const Options &options, Session &session,
                           Model &model, const frontend::Signature &block);

} // namespace phasec::tool

#endif // PHASEC_TOOL_ROWS_H
