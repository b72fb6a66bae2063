// Runs a flattened module's plan on the interpreter.

#ifndef PHASEC_TEST_SCHEDULE_PLANRUNNER_H
#define PHASEC_TEST_SCHEDULE_PLANRUNNER_H

#include "phasec/Dialect/Plan/Ops.h"
#include "phasec/Interpreter/Interpreter.h"

namespace phasec::schedule {

/// Stricter than a device: scratch is garbage until it is written, a launch
/// cannot see its own writes, and a count above `max_items` is an error.
class PlanRunner {
public:
  /// Gives each `tile.kernel` a twin that the interpreter can run.
  explicit PlanRunner(mlir::ModuleOp module) : interpreter(addTwins(module)) {}

  interpreter::Tensor &tensor(llvm::StringRef name) {
    return llvm::cantFail(interpreter.tensor(name));
  }

  /// Takes a program's steps, and those that it repeats `microBatches` times in
  /// all.
  llvm::Error run(plan::ProgramOp program, int64_t microBatches = 1) {
    llvm::SmallVector<mlir::Operation *> steps;
    for (mlir::Operation &step : *program.getBody()) {
      auto repeat = llvm::dyn_cast<plan::RepeatOp>(step);
      if (!repeat) {
        steps.push_back(&step);
        continue;
      }
      size_t first = steps.size(), end = first;
      for (uint64_t left = repeat.getSteps(); left;)
        left -= llvm::isa<plan::LaunchOp, plan::ClearOp>(steps[--first]);
      for (size_t i = 0; i < (microBatches - 1) * (end - first); ++i)
        steps.push_back(steps[first + i]);
    }
    for (mlir::Operation *step : steps) {
      if (auto reserve = llvm::dyn_cast<plan::ReserveOp>(step))
        llvm::fill(tensor(reserve.getTensor()), garbage);
      else if (auto clear = llvm::dyn_cast<plan::ClearOp>(step))
        llvm::fill(tensor(clear.getTensor()), 0);
      else if (auto launch = llvm::dyn_cast<plan::LaunchOp>(step))
        if (llvm::Error error = interpreter.run(launch.getKernel()))
          return error;
    }
    return llvm::Error::success();
  }

private:
  static constexpr double garbage = 7;

  static mlir::ModuleOp addTwins(mlir::ModuleOp module) {
    for (auto launch : llvm::to_vector(module.getOps<tile::KernelOp>())) {
      mlir::ImplicitLocOpBuilder builder(launch.getLoc(), launch);
      std::string name = (launch.getSymName() + ".twin").str();
      auto twin = phase::KernelOp::create(
          builder, name,
          builder.getI64IntegerAttr(launch.getMaxItems().value_or(INT32_MAX)),
          /*report=*/nullptr, /*batch=*/nullptr);
      twin.getCount().takeBody(launch.getCount());
      twin.getBodyRegion().takeBody(launch.getBodyRegion());
      mlir::ArrayAttr none = builder.getArrayAttr({});
      phase::ProgramOp::create(
          builder, launch.getSymName(),
          builder.getArrayAttr(mlir::FlatSymbolRefAttr::get(twin)), none, none);
    }
    return module;
  }

  interpreter::Interpreter interpreter;
};

} // namespace phasec::schedule

#endif // PHASEC_TEST_SCHEDULE_PLANRUNNER_H
