// The compiler's passes, in order, with the reason for each one's place.

#include "phasec/Pipeline/Passes.h"

#include "Reproducer.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/Conversion/SimtPasses.h"
#include "phasec/Conversion/Spirv.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/CheckSweeps.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Frontend/Findings.h"
#include "phasec/Schedule/Passes.h"
#include "phasec/Transforms/Passes.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CrashRecoveryContext.h"

using namespace mlir;
using namespace phasec;

void pipeline::registerDialects(DialectRegistry &registry) {
  registry.insert<phase::PhaseDialect, tile::TileDialect, plan::PlanDialect,
                  arith::ArithDialect, math::MathDialect, scf::SCFDialect,
                  vector::VectorDialect, LLVM::LLVMDialect>();
  conversion::registerSimtDialects(registry);
  conversion::registerSpirvDialects(registry);
}

std::unique_ptr<MLIRContext> pipeline::createContext() {
  DialectRegistry registry;
  registerDialects(registry);
  registerBuiltinDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
  return std::make_unique<MLIRContext>(registry,
                                       MLIRContext::Threading::DISABLED);
}

void pipeline::addReferencePasses(OpPassManager &passes) {
  // These change which matrices are rounded.
  passes.addPass(transforms::createFoldGainsPass());
  passes.addPass(transforms::createSpreadSweepsPass());
  passes.addPass(autodiff::createExpandDerivatives());
  passes.addPass(phase::createSimplifyPass());
  passes.addPass(autodiff::createPullBackSweeps());
  autodiff::addPasses(passes);
  passes.addPass(phase::createSimplifyPass());
}

void pipeline::addSchedulePasses(OpPassManager &passes,
                                 costmodel::Chooser &chooser) {
  passes.addPass(phase::createCheckSweepsPass());

  // While a product has no copies for its derivatives.
  passes.addPass(transforms::createFoldGainsPass());
  if (chooser.target.isGpu())
    passes.addPass(transforms::createSpreadSweepsPass());

  // So that a derivative's products are scheduled like any others.
  passes.addPass(autodiff::createExpandDerivatives());

  // A dead carried value would tie a loop's parts together.
  passes.addPass(phase::createSimplifyPass());

  // Only now do equal values show that derivatives are of one function.
  passes.addPass(autodiff::createMergeTangents());

  // Before any op is copied, so that all of its copies round alike.
  if (chooser.target.isGpu())
    passes.addPass(phase::createRoundCorrectlyPass());

  // These add shared tables, through which the next pass carries the gradient.
  passes.addPass(transforms::createShareVectorsPass());
  if (chooser.target.isGpu()) {
    passes.addPass(transforms::createShareRowsPass());
    passes.addPass(transforms::createSplitColumnsPass());
  }

  // Its kernels have gradients, and so are divided like any other that has.
  passes.addPass(autodiff::createPullBackSweeps());

  // Before any choice, so that none depends on how the source spells a loop.
  schedule::addLoopPasses(passes, chooser.target.isGpu());

  // Autodiff keeps what passes between loops and recomputes what is inside one.
  // So dividing the loops first is what decides between storing and
  // recomputing.
  passes.addPass(schedule::createChoosePartitions(chooser));
  passes.addPass(schedule::createSplitRayLoops());
  passes.addPass(schedule::createCutMaps());
  // Only the loops that are still whole keep their iterations in one item.
  passes.addPass(autodiff::createCheckpointLoops());
  autodiff::addPasses(passes);
  passes.addPass(phase::createSimplifyPass());
  passes.addPass(autodiff::createRunBack());
  passes.addPass(autodiff::createTrimReplays());
  passes.addPass(autodiff::createSaveReplays());

  // Only a finished backward pass can be divided by what its writes need.
  passes.addPass(schedule::createStoreLayers());

  // Its selects would have hidden from `store-layers` what a layer's input is.
  passes.addPass(autodiff::createGuardProducts());

  // Before the narrow copies, which follow a kernel with its count.
  passes.addPass(schedule::createHoldCounts());

  // A CPU would pay more for a test at each add than for reading the sums.
  if (chooser.target.isGpu())
    passes.addPass(schedule::createCheckAdds());

  // After the checks have moved to the adds, since it replaces some of those. A
  // CPU would have to gather what it now loads.
  if (chooser.target.isGpu())
    passes.addPass(schedule::createMarkGradientRows());

  // After autodiff, which says which matrices are also needed transposed, and
  // before flattening, since it adds kernels and a program.
  if (chooser.target.isGpu())
    passes.addPass(transforms::createNarrowStoragePass());

  // After the narrow copies, whose writes count too.
  passes.addPass(schedule::createFuseKernels());
  if (chooser.target.isGpu()) {
    passes.addPass(schedule::createVectorizeKernels());
    // Its arrays would have kept an optimizer from being vectorised.
    passes.addPass(schedule::createFuseGradientRows());
  }
  // So that flattening sees the zeros, and does not store them.
  passes.addPass(transforms::createHoistPaddingPass());
  passes.addPass(
      schedule::createFlattenKernels({.sortsRows = chooser.target.isGpu()}));
  if (chooser.target.isGpu()) {
    passes.addPass(transforms::createAccumulateSumsPass());
    passes.addPass(
        transforms::createSplitLongLaunchesPass({.target = chooser.target}));
  }
  // After the passes that look for an item's own rows.
  passes.addPass(schedule::createSortGroups(
      {.segments = chooser.target.isGpu() && chooser.target.hasMatrices()}));
  passes.addPass(transforms::createHoistPaddingPass());
  if (chooser.target.isGpu())
    passes.addPass(transforms::createStoreRowsEarlyPass());
  // After flattening, which would take such a loop for a ray's.
  passes.addPass(transforms::createRollArraysPass());
  passes.addPass(phase::createSimplifyPass());

  // Last, so that what is checked is what would run, and no check is moved.
  passes.addPass(transforms::createCheckNumbersPass());
  if (chooser.target.isGpu()) {
    passes.addPass(
        transforms::createExpandProductsPass({.target = chooser.target}));
    passes.addPass(transforms::createSumExactlyPass());
    passes.addPass(transforms::createScaleScratchPass());
    // It knows stored layers by their units.
    passes.addPass(transforms::createStoreSourcesPass());
  }

  // These look at each launch as it will run, so nothing may be left to remove.
  passes.addPass(schedule::createPlaceScratch());
  passes.addPass(conversion::createChooseSchedulesPass(chooser));
}

void pipeline::addLayoutPasses(OpPassManager &passes,
                               const TargetInfo &machine) {
  if (!machine.isGpu())
    return;
  // While products are still plain ops, with no units beside them.
  passes.addPass(schedule::createPoolSamples({.target = machine}));
  // After the pools, whose cuts must not fall between a blend's rows.
  passes.addPass(schedule::createUnrollBlends());
  // Before `tile-layers`, which would take the biases away from their matrices.
  passes.addPass(transforms::createTileGradientsPass());
  passes.addPass(transforms::createWidenMapsPass());
  passes.addPass(transforms::createTileLayersPass({.target = machine}));
  passes.addPass(transforms::createPlaceBuffersPass({.target = machine}));
  passes.addPass(transforms::createRequestWeightsPass());
  // After the requests, since a product needs its weights first.
  passes.addPass(transforms::createOverlapCopiesPass());

  // For the products and the weight gradients that are left in registers.
  passes.addPass(transforms::createScaleProductsPass());
  // The passes so far take an array outside a chunk to be plain.
  passes.addPass(transforms::createCarryFragmentsPass());
  passes.addPass(transforms::createAssignLayoutsPass());
  // The layouts say what is in registers, and what is made only when needed.
  passes.addPass(transforms::createSinkOpsPass());
}

void pipeline::addLoweringPasses(OpPassManager &passes,
                                 const TargetInfo &machine, bool isSimulated) {
  passes.addPass(conversion::createLowerKernelsPass({.target = machine}));
  if (machine.isGpu()) {
    // The simulator runs the expansions too, and so checks them.
    passes.addPass(conversion::createExpandSimtPass({machine}));
    if (machine.isVulkan() && !isSimulated) {
      // No optimiser of ours follows, and drivers are slow on long shaders.
      passes.addPass(createCSEPass());
      passes.addPass(conversion::createStructureBranchesPass());
      passes.addPass(conversion::createLowerSimtToSpirvPass({machine}));
      return passes.addPass(createCSEPass());
    }
    passes.addPass(isSimulated
                       ? conversion::createLowerSimtToSimulatorPass({machine})
                       : conversion::createLowerSimtToNvvmPass({machine}));
  }
  passes.addPass(conversion::createLowerArithmeticPass());
}

llvm::Error pipeline::runPasses(ModuleOp module,
                                const frontend::Sources &sources,
                                function_ref<void(OpPassManager &)> add,
                                AfterPass afterPass) {
  frontend::Findings errors;
  ScopedDiagnosticHandler handler(module.getContext(), [&](Diagnostic &found) {
    if (found.getSeverity() != DiagnosticSeverity::Error)
      return;
    errors.push_back(frontend::findingAt(sources, found.getLocation(),
                                         frontend::Severity::Error, "",
                                         found.str()));
  });
  PassManager passes(module.getContext());
  add(passes);
  Reproducer reproducer(passes, afterPass);
  LogicalResult result = failure();
  bool survived = llvm::CrashRecoveryContext().RunSafely(
      [&] { result = passes.run(module); });
  if (!survived)
    llvm::report_fatal_error(Twine(reproducer.write()),
                             /*gen_crash_diag=*/false);
  if (succeeded(result))
    return llvm::Error::success();
  if (errors.empty() || reproducer.foundBrokenIr())
    errors.push_back({.message = reproducer.write()});
  return frontend::toError(std::move(errors));
}
