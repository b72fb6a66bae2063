// Gives each parameter its optimizer, and puts the optimizers' updates in
// order.

#include "Elaborate/Assemble/Optimizers.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Parameters.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Elaborate/Evaluate/Modules.h"

#include <set>

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

namespace {

/// An `optimizer for target` clause.
struct Clause {
  Optimizer optimizer;
  SourceLoc loc;
  llvm::SetVector<Tensor *> parameters;
  /// The tensors and instances that the target lists, each with its parameters.
  llvm::DenseMap<const void *, llvm::SetVector<Tensor *>> listed;
  /// Those, and all that are inside them.
  llvm::DenseSet<const void *> reached;

  /// Whether it lists a holder of `parameter` that is a part of what `other`
  /// lists.
  bool listsPartOf(const Clause &other, Tensor *parameter) const {
    return llvm::any_of(listed, [&](const auto &each) {
      return each.second.contains(parameter) &&
             other.reached.contains(each.first) &&
             !other.listed.contains(each.first);
    });
  }

  bool isNarrowerThan(const Clause &other, Tensor *parameter) const {
    bool isPart = listsPartOf(other, parameter);
    if (isPart != other.listsPartOf(*this, parameter))
      return isPart;
    return parameters.size() < other.parameters.size() &&
           llvm::all_of(
               parameters,
               [&](Tensor *each) { return other.parameters.contains(each); });
  }
};

} // namespace

/// False if the target names only a part of a tensor.
static bool addTarget(Clause &clause, const Value &target) {
  if (const Aggregate *aggregate = target.aggregate())
    return !llvm::count_if(aggregate->items, [&](const Value &item) {
      return !addTarget(clause, item);
    });
  const auto *view = target.get<TensorView>();
  const auto *instance = target.get<Instance *>();
  if (!view && !instance)
    return true;
  llvm::DenseSet<const void *> reached;
  llvm::SetVector<Tensor *> &own =
      clause.listed[view ? static_cast<const void *>(view->tensor) : *instance];
  findParameters(target, reached, own);
  clause.parameters.insert_range(own);
  clause.reached.insert_range(reached);
  return !view || view->indices.empty();
}

llvm::DenseMap<Tensor *, Optimizer>
Optimizers::assignOptimizers(const ast::Function &function) {
  std::vector<Clause> clauses;
  std::optional<Optimizer> forTheRest;
  for (const ast::Group &group : function.groups) {
    SaveAndRestore at(calls.here, group.optimizer->loc);
    Value value = expressions.evaluate(*group.optimizer);
    const auto *optimizer = value.get<Optimizer>();
    if (!optimizer) {
      reporter.mismatch("an optimizer", value);
    } else if (!group.target) {
      if (std::exchange(forTheRest, *optimizer))
        reporter.error(Diag::Duplicate,
                       "only one optimizer can go without 'for'");
    } else if (Value target = expressions.evaluate(*group.target)) {
      calls.here = group.target->loc;
      Clause &clause = clauses.emplace_back();
      clause.optimizer = *optimizer;
      clause.loc = calls.here;
      if (!addTarget(clause, target))
        reporter.refuse(
            Diag::TypeMismatch,
            "an optimizer takes whole tensors; declare this part as a "
            "param of its own");
      // An empty list says that the optimizer is not needed this time.
      const Aggregate *list = target.aggregate();
      if (clause.parameters.empty() && !(list && list->items.empty()))
        reporter.error(Diag::TypeMismatch,
                       "there is no param in " + describe(target));
    }
  }

  llvm::DenseMap<Tensor *, Optimizer> assigned;
  for (Tensor &tensor : tensorOps.tensors) {
    SmallVector<const Clause *> rivals;
    for (const Clause &clause : clauses)
      if (clause.parameters.contains(&tensor))
        rivals.push_back(&clause);
    const auto *narrowest = llvm::find_if(rivals, [&](const Clause *clause) {
      return isFirstEdition() || llvm::all_of(rivals, [&](const Clause *other) {
               return other == clause ||
                      clause->isNarrowerThan(*other, &tensor);
             });
    });
    if (narrowest != rivals.end())
      assigned.try_emplace(&tensor, (*narrowest)->optimizer);
    else if (!rivals.empty())
      reporter.errorAt(
          rivals.back()->loc, Diag::Duplicate,
          "'" + tensor.declaration.node->name.text +
              "' is given to two optimizers, and neither clause is "
              "narrower than the other; leave it out of one");
    else if (forTheRest && tensor.role == Role::Param)
      assigned.try_emplace(&tensor, *forTheRest);
  }
  return assigned;
}

namespace {

/// An update's place in its optimizer: the line and column of the statement
/// that made it, and how many updates that statement had made before.
using UpdatePlace = std::tuple<uint32_t, uint32_t, size_t>;

/// One parameter's copy of an optimizer's update.
struct PlacedUpdate {
  Update update;
  const ast::Field *optimizer;
  UpdatePlace place;
};

} // namespace

static void placeUpdates(ArrayRef<Update> updates, const Optimizer &optimizer,
                         std::vector<PlacedUpdate> &placed) {
  UpdatePlace place;
  for (const Update &update : updates) {
    SourceLoc loc = update.loc;
    for (Frame *call = update.frame; call && call != optimizer.frame;
         call = call->caller)
      loc = call->callSite;
    ++std::get<2>(place);
    place = std::max(place, UpdatePlace{loc.line, loc.column, 0});
    placed.push_back({update, optimizer.declaration, place});
  }
}

/// Every optimizer's first update for all parameters, then every second one,
/// and so on. An update that an `if` leaves out for one parameter keeps its
/// turn.
static std::vector<Update> inLockstep(ArrayRef<PlacedUpdate> placed) {
  llvm::DenseMap<const ast::Field *, std::set<UpdatePlace>> places;
  for (const PlacedUpdate &each : placed)
    places[each.optimizer].insert(each.place);
  std::multimap<size_t, Update> byTurn;
  for (const PlacedUpdate &each : placed) {
    const std::set<UpdatePlace> &all = places[each.optimizer];
    byTurn.emplace(std::distance(all.begin(), all.find(each.place)),
                   each.update);
  }
  std::vector<Update> ordered;
  llvm::append_range(ordered, llvm::make_second_range(byTurn));
  return ordered;
}

void Optimizers::instantiateOptimizers(TrainBlock &training, bool isFirst) {
  const ast::Function &function = *training.function;
  llvm::DenseMap<Tensor *, Optimizer> optimizers = assignOptimizers(function);
  fields.giveRemainingPaths(0, function.name.text);
  tensorOps.createTensorOps();

  const ast::Field *clock =
      modules.libraryMember("training", "Clock").get<FieldType>()->field;
  std::vector<PlacedUpdate> placed;
  for (size_t i = 0, count = tensorOps.tensors.size();
       i < count && !budget.isExhausted; ++i) {
    Tensor &parameter = tensorOps.tensors[i];
    if (!optimizers.contains(&parameter))
      continue;
    Optimizer optimizer = optimizers.lookup(&parameter);
    SaveAndRestore inCall(calls.frame, optimizer.frame);
    SaveAndRestore inOptimizer(scopes.innermost, optimizer.scope);
    SaveAndRestore own(fields.updates, {});
    TensorView gradient = flatView(gradientOf(parameter));
    gradient.unscales = true;
    std::vector<Value> extents;
    for (int64_t extent : parameter.shape)
      extents.emplace_back(Numeric::integer(extent));
    scopes.bind("size", Numeric::integer(sizeOf(parameter.shape)));
    scopes.bind("dims", arrayOps.collect(std::move(extents)));
    scopes.bind("value", flatView(parameter));
    scopes.bind("gradient", gradient);

    // A further train block's states carry its name.
    std::string path = parameter.op.getSymName().str();
    if (!isFirst)
      path += ("." + function.name.text).str();
    size_t firstInstance = fields.instances.size(),
           firstTensor = tensorOps.tensors.size();
    Value made = fields.instantiate(*optimizer.declaration, &parameter);
    fields.givePaths(made, path);
    fields.giveRemainingPaths(firstInstance, path);
    for (Tensor &state : llvm::drop_begin(tensorOps.tensors, firstTensor))
      if (!state.shape.empty() && state.shape[0] == sizeOf(parameter.shape))
        parameter.states.push_back(&state);
    placeUpdates(fields.updates, optimizer, placed);
    if (const auto *instance = made.get<Instance *>())
      training.optimizers.push_back(*instance);
    for (Instance &instance : llvm::drop_begin(fields.instances, firstInstance))
      if (instance.field == clock)
        training.clocks.emplace_back(&instance);
  }
  training.updates = inLockstep(placed);
}

/// It gets an op only if an entry trains.
Tensor &Optimizers::gradientOf(Tensor &parameter) {
  if (!parameter.gradient)
    parameter.gradient = &tensorOps.gradients.emplace_back(
        Role::Derived, Element::F32, parameter.shape, parameter.declaration);
  return *parameter.gradient;
}
