// Train blocks, and the kernels of one step.

#include "Elaborate/Assemble/Training.h"

#include "Elaborate/Assemble/Interfaces.h"
#include "Elaborate/Assemble/Optimizers.h"
#include "Elaborate/Assemble/Updates.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"
#include "phasec/Dialect/Phase/Marks.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

/// Each clock is a parameter of the launch that advances it.
static constexpr size_t mostClocksInLaunch = 64;

void Training::prepareTraining(Closure closure) {
  const ast::Function &function = *closure.function;
  SaveAndRestore inModule(scopes.innermost, closure.scope);
  SaveAndRestore at(calls.here,
                    function.batch ? function.batch->loc : function.name.loc);
  std::optional<int64_t> batch = converter.knownInteger(
      function.batch ? expressions.evaluate(*function.batch)
                     : modules.libraryMember("training", "_default_batch"),
      "a batch");
  if (batch && (*batch < 1 || *batch > INT32_MAX))
    reporter.error(Diag::OutOfRange,
                   "a batch must lie in [1, 2^31), not " + Twine(*batch));
  TrainBlock training{&function,
                      std::clamp<int64_t>(batch.value_or(1), 1, INT32_MAX)};
  optimization.instantiateOptimizers(training, /*isFirst=*/trainings.empty());
  trainings.push_back(std::move(training));
}

void Training::createGradients() {
  for (Tensor &tensor : tensorOps.tensors) {
    if (tensor.role != Role::Param || budget.isExhausted)
      continue;
    SaveAndRestore at(calls.here, tensor.declaration.loc);
    std::string name = (tensor.op.getSymName() + ".gradient").str();
    if (builder.symbols.lookup(name))
      reporter.error(Diag::Duplicate, "two tensors are named '" + name + "'");
    tensorOps.createTensorOp(optimization.gradientOf(tensor), name);
    tensor.op.setGradient(tensor.gradient->op.getSymName());
  }
}

/// The error is `None` if the block gives none.
std::pair<Value, Value> Training::lossAndError(const Value &result) {
  DataType scalar{Element::F32};
  const Aggregate *tuple = result.aggregate(Aggregate::Kind::Tuple);
  if (!tuple || result.isNothing())
    return {typeOps.coerce(result, scalar, "a train block's loss"), None()};
  Aggregate type{Aggregate::Kind::Tuple, {scalar, scalar}, {"loss", "error"}};
  if (tuple->items.size() == 1) {
    type.items.pop_back();
    type.names.pop_back();
  }
  Value both = typeOps.coerce(result, type, "a train block's result");
  return {expressions.member(both, "loss"),
          type.items.size() == 1 ? None() : expressions.member(both, "error")};
}

/// The kernels of a step that follow the backward pass.
std::vector<phase::KernelOp> Training::emitUpdates(const TrainBlock *training) {
  std::vector<phase::KernelOp> kernels;
  auto emit = [&](ArrayRef<Update> list, bool needsCleanStep) {
    for (const Update &update : list)
      if (auto kernel = updater.emitUpdate(update, needsCleanStep))
        kernels.push_back(*kernel);
  };
  auto emitField = [&](StringRef field, ArrayRef<Value> arguments,
                       const Twine &path) {
    SaveAndRestore own(fields.updates, {});
    fields.givePaths(
        inliner.callWith(modules.libraryMember("training", field), arguments),
        path.str());
    emit(fields.updates, false);
  };
  auto forEachGradient = [&](StringRef field, StringRef verb) {
    for (Tensor &gradient : tensorOps.gradients)
      if (gradient.op)
        emitField(field, {flatView(gradient)},
                  gradient.op.getSymName() + "." + verb);
  };

  if (training) {
    forEachGradient("_Check", "check");
    for (phase::KernelOp check : kernels)
      check->setAttr(phase::checksGradient,
                     mlir::UnitAttr::get(check.getContext()));
    emit(training->updates, /*needsCleanStep=*/true);
    // Kernels read one state for a parameter, whichever block has moved it.
    for (const Instance *optimizer : training->optimizers)
      if (Tensor &parameter = *optimizer->parameter;
          parameter.served != optimizer->served)
        emitField("_Copy",
                  {flatView(optimizer->served ? *optimizer->served : parameter),
                   flatView(*parameter.served)},
                  parameter.op.getSymName() + ".serve");
  }
  emit(fields.updates, false);
  if (training) {
    forEachGradient("_Clear", "clear");
    auto list = [](ArrayRef<Value> clocks) {
      return Aggregate{Aggregate::Kind::List, clocks.vec()};
    };
    ArrayRef<Value> clocks = training->clocks;
    for (; clocks.size() > mostClocksInLaunch;
         clocks = clocks.drop_front(mostClocksInLaunch))
      emitField("_Advance", {list(clocks.take_front(mostClocksInLaunch))},
                "training.clocks");
    emitField("_Finish",
              {Numeric::integer(training->batch), list(clocks),
               Numeric::boolean(request.numerics.deterministic)},
              "training");
  } else if (request.host) {
    emitField("_Count", {Numeric::integer(1)}, "training");
  }
  return kernels;
}

void Training::emitStep(const Entry &entry, Closure closure, const Value &feed,
                        const TrainBlock &training) {
  const ast::Function &function = *closure.function;
  if (function.groups.empty())
    reporter.error(Diag::MissingOptimizer,
                   "'" + entry.name +
                       "' needs an optimizer to train: add 'with Adam()'");
  bool isFixed = entry.items > 0;
  auto library = [&](StringRef name) {
    return modules.libraryMember("training", name);
  };

  // With no feed and nothing stored, the arguments are the caller's rows, and
  // the caller says how many in `training.items`.
  Interface interface{entry.name};
  phase::KernelOp kernel =
      kernelBuilder.emitKernel(entry.name, [&](const Numeric &item) {
        interface.item = item;
        if (isFixed) {
          MaybeNumeric set = converter.numeric(inliner.callWith(
              library("_turn"), Value(Numeric::integer(entry.sets))));
          if (!set)
            return;
          interface.stored = {entry.sets, entry.items};
          interface.set = *set;
        }
        auto [loss, squaredError] = lossAndError(
            interfaces.callEntry(closure, feed, interface, nullptr));
        MaybeNumeric value = converter.numeric(loss),
                     scale = converter.numeric(typeOps.coerce(
                         inliner.callWith(library("_scale"),
                                          Value(Numeric::boolean(
                                              request.numerics.deterministic))),
                         DataType{Element::F32}, "the loss scale"));
        if (!value || !scale)
          return;
        SaveAndRestore writing(mode.mayWrite, true);
        inliner.callWith(library("_record_loss"), loss);
        if (!squaredError.is<None>())
          inliner.callWith(library("_record_error"), squaredError);
        builder.emit<phase::BackwardOp>(builder.toIr(*value),
                                        builder.toIr(*scale));
      });
  int64_t most = isFixed ? entry.items : training.batch;
  kernelBuilder.emitCount(kernel, most, [&] {
    Value items = Numeric::integer(most);
    return isFixed ? items : inliner.callWith(library("_asked"), items);
  });
  kernel.setBatch(std::max(most, training.batch));
  kernel.setReport(
      library("report").get<TensorView>()->tensor->op.getSymName());

  std::vector<phase::KernelOp> kernels = emitUpdates(&training);
  kernels.insert(kernels.begin(), kernel);
  kernelBuilder.emitProgram(entry.name, kernels, interface.inputs);
}
