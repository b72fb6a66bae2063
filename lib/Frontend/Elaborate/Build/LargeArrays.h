// Replaces the arrays that no item could or should hold by the parts it reads.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_LARGEARRAYS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_LARGEARRAYS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// Whether it has more elements than an item may hold.
bool isLargeArray(mlir::Value value);

/// Where a finished kernel reads a part of a large array, makes it compute that
/// part alone. A large array that is used in any other way stays. The same is
/// done for a smaller one that would not fit in registers, if that saves work,
/// and in a sweep for the row of any array that is the item's own.
void takeArraysApart(phase::KernelOp kernel, bool isSweep, IrBuilder &builder,
                     Budget &budget);

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_LARGEARRAYS_H
