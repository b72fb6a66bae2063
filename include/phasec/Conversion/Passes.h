// The passes that choose schedules and lower kernels.

#ifndef PHASEC_CONVERSION_PASSES_H
#define PHASEC_CONVERSION_PASSES_H

#include "phasec/Transforms/TargetOption.h"

#include "mlir/Pass/Pass.h"

namespace phasec::costmodel {
class Chooser;
} // namespace phasec::costmodel

namespace phasec::conversion {

/// The attribute of a lowered function that holds `Kernel::localBytes`.
inline constexpr const char *localBytesAttribute = "tile.local_bytes";

/// The name of a launch's function, which profilers show. It is an identifier
/// in PTX and in C, is unique in the program, and is no library's.
std::string kernelSymbol(llvm::StringRef name, size_t number);

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "Tile/ConversionPasses.h.inc"

/// The pass with this chooser in place of the heuristic.
std::unique_ptr<mlir::Pass>
createChooseSchedulesPass(costmodel::Chooser &chooser);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_PASSES_H
