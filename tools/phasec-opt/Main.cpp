// phasec-opt: runs any of the compiler's passes alone, on IR in text form.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Schedule/Passes.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace phasec;

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<phase::PhaseDialect, tile::TileDialect, plan::PlanDialect,
                  mlir::arith::ArithDialect, mlir::math::MathDialect,
                  mlir::scf::SCFDialect, mlir::vector::VectorDialect,
                  mlir::LLVM::LLVMDialect, mlir::NVVM::NVVMDialect>();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  mlir::registerPass(phase::createSimplifyPass);
  mlir::registerPass(phase::createRoundCorrectlyPass);
  schedule::registerSchedulePasses();
  conversion::registerConversionPasses();
  autodiff::registerAutodiffPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs phasec's passes\n", registry));
}
