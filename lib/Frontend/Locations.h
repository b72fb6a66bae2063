// Converts between source traces and the locations that ops carry.

#ifndef PHASEC_FRONTEND_LOCATIONS_H
#define PHASEC_FRONTEND_LOCATIONS_H

#include "Diagnostics.h"

#include "mlir/IR/Location.h"

namespace phasec::frontend {

mlir::Location toLocation(SourceLoc loc, mlir::MLIRContext &context);

/// Leaves out the places that lie in no known file.
Trace toTrace(mlir::Location location, const Sources &sources);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_LOCATIONS_H
