// phasec-opt: runs any of the compiler's passes or pipelines, on IR in text
// form.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Conversion/SimtPasses.h"
#include "phasec/Conversion/Spirv.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/CheckSweeps.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Schedule/Passes.h"
#include "phasec/Transforms/Passes.h"

#include "mlir/Pass/PassRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

#include <deque>

using namespace phasec;

namespace {

struct MachineOptions : mlir::PassPipelineOptions<MachineOptions> {
  Option<TargetInfo> target{
      *this, "target", llvm::cl::desc("The machine, as --target spells it")};
};

struct LoweringOptions : mlir::PassPipelineOptions<LoweringOptions> {
  Option<TargetInfo> target{
      *this, "target", llvm::cl::desc("The machine, as --target spells it")};
  Option<bool> simulated{*this, "simulated", llvm::cl::desc("For cuda-sim")};
};

} // namespace

/// Passes refer to their chooser, so `choosers` must outlive them.
static void registerPipelines(std::deque<costmodel::Chooser> &choosers) {
  mlir::PassPipelineRegistration<>(
      "reference-pipeline", "From the front end's module to the interpreter's",
      pipeline::addReferencePasses);
  mlir::PassPipelineRegistration<MachineOptions>(
      "schedule-pipeline",
      "From the front end's module to launches with the heuristic's schedules",
      [&](mlir::OpPassManager &passes, const MachineOptions &options) {
        pipeline::addSchedulePasses(passes,
                                    choosers.emplace_back(options.target));
      });
  mlir::PassPipelineRegistration<MachineOptions>(
      "layout-pipeline", "Carries out the launches' schedules",
      [](mlir::OpPassManager &passes, const MachineOptions &options) {
        pipeline::addLayoutPasses(passes, options.target);
      });
  mlir::PassPipelineRegistration<LoweringOptions>(
      "lowering-pipeline", "From there to the LLVM dialect",
      [](mlir::OpPassManager &passes, const LoweringOptions &options) {
        pipeline::addLoweringPasses(passes, options.target, options.simulated);
      });
}

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  pipeline::registerDialects(registry);
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  mlir::registerPass(phase::createSimplifyPass);
  mlir::registerPass(phase::createCheckSweepsPass);
  mlir::registerPass(phase::createRoundCorrectlyPass);
  schedule::registerSchedulePasses();
  transforms::registerTransformsPasses();
  conversion::registerConversionPasses();
  conversion::registerSimtPasses();
  conversion::registerSpirvPasses();
  autodiff::registerAutodiffPasses();
  std::deque<costmodel::Chooser> choosers;
  registerPipelines(choosers);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Runs phasec's passes\n", registry));
}
