// Train blocks, and the kernels of one step.

#include "Elaborate/Elaborator.h"

#include "phasec/Dialect/Phase/Marks.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

/// Each clock is a parameter of the launch that advances it.
static constexpr size_t mostClocksInLaunch = 64;

void Elaborator::prepareTraining(Closure closure) {
  const ast::Function &function = *closure.function;
  SaveAndRestore inModule(scope, closure.scope);
  SaveAndRestore at(here,
                    function.batch ? function.batch->loc : function.name.loc);
  std::optional<int64_t> batch =
      knownInteger(function.batch ? evaluate(*function.batch)
                                  : libraryMember("training", "_default_batch"),
                   "a batch");
  if (batch && (*batch < 1 || *batch > INT32_MAX))
    error(Diag::OutOfRange,
          "a batch must lie in [1, 2^31), not " + Twine(*batch));
  Training training{&function,
                    std::clamp<int64_t>(batch.value_or(1), 1, INT32_MAX)};
  instantiateOptimizers(training);
  trainings.push_back(std::move(training));
}

/// It gets an op only if an entry trains.
Tensor &Elaborator::gradientOf(Tensor &parameter) {
  if (!parameter.gradient)
    parameter.gradient = &gradients.emplace_back(
        Role::Derived, Element::F32, parameter.shape, parameter.declaration);
  return *parameter.gradient;
}

void Elaborator::createGradients() {
  for (Tensor &tensor : tensors) {
    if (tensor.role != Role::Param || isExhausted)
      continue;
    SaveAndRestore at(here, tensor.declaration.loc);
    std::string name = (tensor.op.getSymName() + ".gradient").str();
    if (symbols.lookup(name))
      error(Diag::Duplicate, "two tensors are named '" + name + "'");
    createTensorOp(gradientOf(tensor), name);
    tensor.op.setGradient(tensor.gradient->op.getSymName());
  }
}

/// The error is `None` if the block gives none.
std::pair<Value, Value> Elaborator::lossAndError(const Value &result) {
  DataType scalar{Element::F32};
  const Aggregate *tuple = result.aggregate(Aggregate::Kind::Tuple);
  if (!tuple || result.isNothing())
    return {coerce(result, scalar, "a train block's loss"), None()};
  Aggregate type{Aggregate::Kind::Tuple, {scalar, scalar}, {"loss", "error"}};
  if (tuple->items.size() == 1) {
    type.items.pop_back();
    type.names.pop_back();
  }
  Value both = coerce(result, type, "a train block's result");
  return {member(both, "loss"),
          type.items.size() == 1 ? None() : member(both, "error")};
}

/// The kernels of a step that follow the backward pass.
std::vector<phase::KernelOp> Elaborator::emitUpdates(const Training *training) {
  std::vector<phase::KernelOp> kernels;
  auto emit = [&](ArrayRef<Update> list, bool needsCleanStep) {
    for (const Update &update : list)
      if (auto kernel = emitUpdate(update, needsCleanStep))
        kernels.push_back(*kernel);
  };
  auto emitField = [&](StringRef field, ArrayRef<Value> arguments,
                       const Twine &path) {
    SaveAndRestore own(updates, {});
    givePaths(callWith(libraryMember("training", field), arguments),
              path.str());
    emit(updates, false);
  };
  auto forEachGradient = [&](StringRef field, StringRef verb) {
    for (Tensor &gradient : gradients)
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
  emit(updates, false);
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

void Elaborator::emitStep(const Entry &entry, Closure closure,
                          const Value &feed, const Training &training) {
  const ast::Function &function = *closure.function;
  if (function.groups.empty())
    error(Diag::MissingOptimizer,
          "'" + entry.name +
              "' needs an optimizer to train: add 'with Adam()'");
  bool isFixed = entry.items > 0;
  auto library = [&](StringRef name) {
    return libraryMember("training", name);
  };

  // With no feed and nothing stored, the arguments are the caller's rows, and
  // the caller says how many in `training.items`.
  Interface interface{entry.name};
  phase::KernelOp kernel = emitKernel(entry.name, [&](const Numeric &item) {
    interface.item = item;
    if (isFixed) {
      MaybeNumeric set = numeric(
          callWith(library("_turn"), Value(Numeric::integer(entry.sets))));
      if (!set)
        return;
      interface.stored = {entry.sets, entry.items};
      interface.set = *set;
    }
    auto [loss, squaredError] =
        lossAndError(callEntry(closure, feed, interface, nullptr));
    MaybeNumeric value = numeric(loss),
                 scale = numeric(
                     coerce(callWith(library("_scale"),
                                     Value(Numeric::boolean(
                                         request.numerics.deterministic))),
                            DataType{Element::F32}, "the loss scale"));
    if (!value || !scale)
      return;
    SaveAndRestore writing(mode.mayWrite, true);
    callWith(library("_record_loss"), loss);
    if (!squaredError.is<None>())
      callWith(library("_record_error"), squaredError);
    create<phase::BackwardOp>(toIr(*value), toIr(*scale));
  });
  int64_t most = isFixed ? entry.items : training.batch;
  emitCount(kernel, most, [&] {
    Value items = Numeric::integer(most);
    return isFixed ? items : callWith(library("_asked"), items);
  });
  kernel.setBatch(std::max(most, training.batch));
  kernel.setReport(
      library("report").get<TensorView>()->tensor->op.getSymName());

  std::vector<phase::KernelOp> kernels = emitUpdates(&training);
  kernels.insert(kernels.begin(), kernel);
  emitProgram(entry.name, kernels, interface.inputs);
}
