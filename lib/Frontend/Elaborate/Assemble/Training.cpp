// Train blocks, and the kernels of one step.

#include "Elaborate/Assemble/Training.h"

#include "Elaborate/Assemble/Interfaces.h"
#include "Elaborate/Assemble/Optimizers.h"
#include "Elaborate/Assemble/Updates.h"
#include "Elaborate/Build/BatchMeans.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"
#include "phasec/Abi/Metrics.h"
#include "phasec/Dialect/Phase/Marks.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

/// Each clock is a parameter of the launch that advances it.
static constexpr size_t mostClocksInLaunch = 64;
/// Each has two parameters of the launch that averages them.
static constexpr size_t mostMetrics = 32;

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

ItemScores Training::splitResult(const Value &result) {
  DataType scalar{Element::F32};
  StringRef reduce = "; make one number of it with mean(x) or sum(x)";
  const Aggregate *tuple = result.aggregate(Aggregate::Kind::Tuple);
  if (!tuple || result.isNothing())
    return {typeOps.coerce(result, scalar, "a train block's loss", reduce)};
  std::vector<StringRef> names = tuple->names;
  if (names.empty() && tuple->items.size() <= 2)
    names = {"loss", "error"};
  if (!llvm::is_contained(names, "loss"))
    return {reporter.mismatch("a loss, or a tuple with a member named 'loss'",
                              result)};
  ItemScores scores;
  for (auto [name, member] : llvm::zip(names, tuple->items)) {
    bool isMetric = name != "loss" && name != "error";
    Value value = member;
    // The mean of a bool is the part of the items where it holds.
    if (isMetric && value.isNumeric() && shapeOf(value).empty())
      if (MaybeNumeric number = converter.numeric(value))
        value = converter.convertAsAsked(*number, Element::F32);
    value = typeOps.coerce(value, scalar,
                           "member '" + name + "' of a train block's result",
                           reduce);
    if (isMetric)
      scores.metrics.emplace_back(name, value);
    else
      (name == "loss" ? scores.loss : scores.error) = value;
  }
  if (scores.metrics.size() > mostMetrics)
    return {reporter.error(Diag::TooLarge, "a train block may return at most " +
                                               Twine(mostMetrics) +
                                               " metrics")};
  return scores;
}

/// Train blocks share those of one name, as they share `training.loss`.
Value Training::statesOfMetric(StringRef name) {
  auto state = [&](StringRef prefix) -> Value {
    std::string path = (prefix + name).str();
    for (Tensor &tensor : tensorOps.tensors)
      if (tensor.op && tensor.op.getSymName() == path)
        return TensorView{&tensor};
    Tensor &tensor = tensorOps.tensors.emplace_back();
    tensorOps.createTensorOp(tensor, path);
    return TensorView{&tensor};
  };
  return Aggregate{Aggregate::Kind::Tuple,
                   {state(abi::metricPrefix), state(abi::metricSumPrefix)},
                   {"mean", "sum"}};
}

/// The kernels of a step that follow the backward pass.
std::vector<phase::KernelOp> Training::emitUpdates(const TrainBlock *training,
                                                   ArrayRef<Value> metrics) {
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
    // Ranks add up the states that are written before the checks.
    size_t checks = kernels.size();
    for (auto &[means, state] : std::exchange(batchMeans.records, {}))
      emitField("_Record", {means, state},
                state.tensor->op.getSymName() + ".record");
    std::ranges::rotate(kernels, kernels.begin() + ptrdiff_t(checks));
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
    auto list = [](ArrayRef<Value> items) {
      return Aggregate{Aggregate::Kind::List, items.vec()};
    };
    if (!metrics.empty())
      emitField("_Average", {list(metrics)}, "training.average");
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
  int64_t most = isFixed ? entry.items : training.batch;
  auto library = [&](StringRef name) {
    return modules.libraryMember("training", name);
  };

  // With no feed and nothing stored, the arguments are the caller's rows, and
  // the caller says how many in `training.items`.
  Interface interface{entry.name};
  std::vector<Value> metrics;
  phase::KernelOp kernel =
      kernelBuilder.emitKernel(entry.name, [&](const Numeric &item) {
        interface.item = item;
        SaveAndRestore inBatch(batchMeans.batch,
                               std::optional(Batch{item, most, isFixed}));
        if (isFixed) {
          Value slot = inliner.callWith(library("_stored_at"),
                                        {item, Numeric::integer(entry.sets),
                                         Numeric::integer(entry.items)});
          std::vector<Numeric> indices = numbersIn(tensorOps.readAll(slot));
          if (indices.size() != 2)
            return;
          interface.stored = {entry.sets, entry.items};
          interface.set = indices[0];
          interface.item = indices[1];
        }
        ItemScores scores = splitResult(
            interfaces.callEntry(closure, feed, interface, nullptr));
        MaybeNumeric value = converter.numeric(scores.loss),
                     scale = converter.numeric(typeOps.coerce(
                         inliner.callWith(library("_scale"),
                                          Value(Numeric::boolean(
                                              request.numerics.deterministic))),
                         DataType{Element::F32}, "the loss scale"));
        if (!value || !scale)
          return;
        SaveAndRestore writing(mode.mayWrite, true);
        inliner.callWith(library("_record_loss"), scores.loss);
        if (!scores.error.is<None>())
          inliner.callWith(library("_record_error"), scores.error);
        for (const auto &[name, metric] : scores.metrics) {
          metrics.push_back(statesOfMetric(name));
          inliner.callWith(library("_record_metric"), {metrics.back(), metric});
        }
        builder.emit<phase::BackwardOp>(builder.toIr(*value),
                                        builder.toIr(*scale));
      });
  kernelBuilder.emitCount(kernel, most, [&] {
    Value items = Numeric::integer(most);
    return isFixed ? items : inliner.callWith(library("_asked"), items);
  });
  kernel.setBatch(std::max(most, training.batch));
  kernel.setReport(
      library("report").get<TensorView>()->tensor->op.getSymName());

  std::vector<phase::KernelOp> kernels = emitUpdates(&training, metrics);
  kernels.insert(kernels.begin(), kernel);
  kernelBuilder.emitProgram(entry.name, kernels, interface.inputs);
}
