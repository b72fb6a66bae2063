// structure-branches: lifts a kernel's branches to `scf`, as SPIR-V needs them.

#include "phasec/Conversion/Spirv.h"

#include "mlir/Conversion/ControlFlowToSCF/ControlFlowToSCF.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Transforms/RegionUtils.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_STRUCTUREBRANCHESPASS
#include "Simt/SpirvPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;

namespace {

struct StructureBranches
    : phasec::conversion::impl::StructureBranchesPassBase<StructureBranches> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                    scf::SCFDialect, ub::UBDialect>();
  }

  static LogicalResult structure(Region &body) {
    IRRewriter rewriter(body.getContext());
    (void)eraseUnreachableBlocks(rewriter, body);
    // Upstream's transformation knows only this kind of condition.
    for (Block &block : body) {
      if (auto branch = dyn_cast<LLVM::CondBrOp>(block.getTerminator())) {
        rewriter.setInsertionPoint(branch);
        rewriter.replaceOpWithNewOp<cf::CondBranchOp>(
            branch, branch.getCondition(), branch.getTrueDest(),
            branch.getTrueDestOperands(), branch.getFalseDest(),
            branch.getFalseDestOperands());
      }
    }
    ControlFlowToSCFTransformation transformation;
    DominanceInfo dominance;
    return transformCFGToSCF(body, transformation, dominance);
  }

  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<LLVM::LLVMFuncOp>())
      if (failed(structure(kernel.getBody())))
        return signalPassFailure();
  }
};

} // namespace
