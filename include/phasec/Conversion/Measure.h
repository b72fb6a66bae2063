// What can be told of a launch from its tile kernel.

#ifndef PHASEC_CONVERSION_MEASURE_H
#define PHASEC_CONVERSION_MEASURE_H

#include "phasec/CostModel/Cost.h"
#include "phasec/CostModel/Space.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// Of one item, if each loop runs for `tripsOf` iterations.
costmodel::Cost
estimateCost(tile::KernelOp kernel,
             llvm::function_ref<int64_t(mlir::Operation *)> tripsOf);

/// The bound of a map or a scan.
int64_t boundOf(mlir::Operation *loop);

/// Whether earlier launches decide how many items it has.
bool isCountedOnDevice(tile::KernelOp kernel);

costmodel::LaunchFacts measure(tile::KernelOp kernel);

/// Gives a kernel with these facts a schedule. If that is illegal, it reports
/// why at `origin`.
mlir::LogicalResult setSchedule(tile::KernelOp kernel,
                                const costmodel::LaunchFacts &facts,
                                const costmodel::Schedule &schedule,
                                const TargetInfo &target,
                                mlir::Location origin);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_MEASURE_H
