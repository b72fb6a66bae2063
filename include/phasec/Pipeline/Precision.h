// The precision that a program gets on a machine.

#ifndef PHASEC_PIPELINE_PRECISION_H
#define PHASEC_PIPELINE_PRECISION_H

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/TargetInfo/TargetInfo.h"
#include "phasec/Transforms/SplitProducts.h"

namespace phasec::pipeline {

/// On a GPU without tensor cores, narrow operands would gain nothing.
inline void fitPrecision(mlir::ModuleOp module, const TargetInfo &machine) {
  if (machine.opaqueMatrix.m && phase::narrowType(module).isF16())
    module->setAttr(transforms::splitsProducts,
                    mlir::UnitAttr::get(module.getContext()));
  if (machine.isGpu() && !machine.hasMatrices())
    module->setAttr(
        phase::narrowName,
        mlir::TypeAttr::get(mlir::Float32Type::get(module.getContext())));
}

} // namespace phasec::pipeline

#endif // PHASEC_PIPELINE_PRECISION_H
