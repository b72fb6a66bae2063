// The programs for a host that trains a kernel itself.

#include "HostTraining.h"

#include "phasec/Autodiff/DeriveBackward.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/Upkeep.h"
#include "phasec/Pipeline/Passes.h"
#include "phasec/Schedule/SavedTensors.h"

using namespace mlir;
using namespace phasec;

static llvm::Error findInputs(ModuleOp module,
                              const frontend::HostTraining::Inputs &names,
                              SmallVectorImpl<phase::TensorOp> &found) {
  for (auto tensor : module.getOps<phase::TensorOp>())
    if (tensor.getRole() == phase::Role::Argument
            ? isa<FloatType>(tensor.getType().getElementType()) &&
                  llvm::is_contained(names.arguments, *tensor.getLabel())
            : tensor.getType().getElementType().isF32() &&
                  llvm::is_contained(names.tensors, tensor.getSymName()))
      found.push_back(tensor);
  if (found.size() == names.arguments.size() + names.tensors.size())
    return llvm::Error::success();
  return llvm::createStringError("error: only a kernel's float arguments and "
                                 "f32 tensors have derivatives\n");
}

llvm::Error pipeline::addHostPrograms(ModuleOp module,
                                      const frontend::Request &request,
                                      bool isGpu) {
  if (!request.host)
    return llvm::Error::success();
  if (request.host->wanted.empty() && request.host->moving.empty()) {
    // Where nothing has a gradient, most calls find the tensors unchanged.
    if (!request.entries.empty())
      module->setAttr(tile::reviewedName, UnitAttr::get(module.getContext()));
    return llvm::Error::success();
  }
  if (llvm::Error error =
          runPasses(module, request.sources, [](OpPassManager &passes) {
            passes.addPass(autodiff::createExpandDerivatives());
            passes.addPass(phase::createSimplifyPass());
          }))
    return error;

  auto isNarrow = [&](Value value) {
    return isGpu && schedule::isSavedAsHalf(value);
  };
  autodiff::BackwardRequest backward{.isKept = schedule::isWorthSaving,
                                     .isNarrow = isNarrow};
  for (auto program : module.getOps<phase::ProgramOp>())
    if (program.getName() == request.entries.front().name)
      backward.forward = program;
  if (llvm::Error error =
          findInputs(module, request.host->wanted, backward.wanted))
    return error;
  for (const frontend::HostTraining::Inputs &set : request.host->moving) {
    if (llvm::Error error =
            findInputs(module, set, backward.moving.emplace_back()))
      return error;
    for (phase::TensorOp tensor : backward.moving.back())
      if (autodiff::isReadBySweep(backward.forward, tensor))
        return llvm::createStringError(
            "error: a shared table reads '" + tensor.getSymName() +
            "', so it has no second derivative, and none in forward mode\n");
  }
  autodiff::deriveBackward(backward);
  return llvm::Error::success();
}
