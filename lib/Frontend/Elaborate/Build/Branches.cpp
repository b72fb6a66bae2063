// A choice: one branch if the condition is known, and otherwise an scf.if whose
// results are the values and variables in which the branches differ.

#include "Elaborate/Build/Branches.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;
namespace scf = mlir::scf;

Value Branches::unlessSkipping(function_ref<Value()> body) {
  Value skipping = calls.frame->skipping->value;
  if (!skipping)
    return {};
  Variable *flags[] = {calls.frame->skipping, calls.frame->leaving,
                       calls.frame->returned};
  auto skipped = [&] {
    for (Variable *flag : flags)
      if (flag->value == skipping)
        scopes.assign(*flag, Numeric::boolean(true));
    return Value(Unset());
  };
  return branch(*skipping.get<Numeric>(), skipped, [&] {
    for (Variable *flag : flags)
      scopes.assign(*flag, Numeric::boolean(false));
    return body();
  });
}

Value Branches::zipNumbers(const Value &a, const Value &b, const Twine &what,
                           PairFunction combine) {
  if (!a || !b || a == b)
    return b ? a : b;
  if (a.isNumeric() && b.isNumeric()) {
    MaybeNumeric x = converter.numeric(a), y = converter.numeric(b);
    return x && y ? combine(*x, *y) : Value();
  }
  if (a.aggregate() && b.aggregate() &&
      haveSameForm(*a.aggregate(), *b.aggregate())) {
    Aggregate result = *a.aggregate();
    if (result.names.empty())
      result.names = b.aggregate()->names;
    for (auto [item, other] : llvm::zip(result.items, b.aggregate()->items))
      item = zipNumbers(item, other, what, combine);
    return result;
  }
  if (a.isData() && b.isData())
    return reporter.error(Diag::TypeMismatch,
                          what + " have different types: " + describe(a) +
                              " and " + describe(b));
  return reporter.error(Diag::NotCompileTime,
                        what + " are " + describe(a) + " and " + describe(b) +
                            ", and only numbers can be chosen at run time");
}

Value Branches::branch(const Numeric &condition, function_ref<Value()> then,
                       function_ref<Value()> otherwise) {
  if (condition.known)
    return condition.asInteger() ? then() : otherwise();

  // What each arm leaves in the older variables; its own value is under null.
  llvm::MapVector<Variable *, std::array<std::optional<Value>, 2>> outcomes;
  std::optional<OpenBlock> arms[2];
  size_t firstChange = scopes.changes.size(),
         olderVariables = scopes.numVariables();
  for (int side : {0, 1}) {
    arms[side].emplace(builder);
    Value value = side ? otherwise() : then();
    outcomes[nullptr][side] = value;
    for (auto &[variable, old] :
         ArrayRef(scopes.changes).drop_front(firstChange))
      if (variable->number < olderVariables)
        outcomes[variable][side] = variable->value;
    scopes.undo(firstChange);
    arms[side]->close();
  }
  auto inArm = [&](int side, auto emit) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(arms[side]->get());
    return emit();
  };

  for (auto &[variable, pair] : outcomes) {
    for (std::optional<Value> &value : pair)
      if (!value)
        value = variable->value;
    if (*pair[0] == *pair[1])
      continue;
    for (int side : {0, 1})
      pair[side] = inArm(side, [&] { return tensorOps.readAll(*pair[side]); });
    for (int side : {0, 1})
      if (pair[side]->is<Unset>() && pair[!side]->isData())
        pair[side] = placeholderFor(arrayOps.heldByItem(*pair[!side]));
  }

  // The first walk finds what the arms must yield, and the second, once the op
  // exists, puts its results in their places.
  struct Difference {
    Numeric first, second;
    Element element;
  };
  std::vector<Difference> differences;
  SmallVector<mlir::Value> yielded[2];
  scf::IfOp op;
  bool areEmpty = arms[0]->get()->empty() && arms[1]->get()->empty();
  auto merge = [&](const Twine &what, const Numeric &a,
                   const Numeric &b) -> Value {
    if (Value(a).isAlways(true) && Value(b).isAlways(false))
      return condition;
    if (a.shape != b.shape && !(a.known && a.isScalar()) &&
        !(b.known && b.isScalar()))
      return reporter.error(Diag::ShapeMismatch,
                            what + " have different shapes: " + describe(a) +
                                " and " + describe(b));
    std::optional<Element> element = commonElement(a.element, b.element);
    if (!element)
      return reporter.error(Diag::TypeMismatch,
                            what + " have different types: " + describe(a) +
                                " and " + describe(b));
    if (areEmpty)
      return arithmetic.select(condition, a, b);
    budget.charge(differences.size() / 16);
    for (auto [i, known] : llvm::enumerate(differences))
      if (known.first == a && known.second == b)
        return op ? integerChecks.asOneOf(
                        Numeric::runTime(known.element, op.getResult(i)),
                        {a, b})
                  : a;

    if (isUntyped(*element))
      element = isFloat(*element) ? Element::F32 : Element::I32;
    Shape shape = a.isScalar() ? b.shape : a.shape;
    mlir::Value values[2];
    for (int side : {0, 1})
      values[side] = inArm(side, [&] {
        MaybeNumeric adapted = converter.adapt(side ? b : a, *element);
        return adapted ? builder.toIr(converter.broadcast(*adapted, shape))
                       : nullptr;
      });
    if (!values[0] || !values[1])
      return {};
    for (int side : {0, 1})
      yielded[side].push_back(values[side]);
    differences.push_back({a, b, *element});
    return a;
  };
  auto mergeOutcome = [&](Variable *variable, const auto &pair) {
    std::string what = "the branches' values";
    if (variable && variable->owner)
      what += (" of '" + variable->name + "'").str();
    else if (variable)
      what = "the function's results";
    return zipNumbers(*pair[0], *pair[1], what,
                      [&](auto &a, auto &b) { return merge(what, a, b); });
  };

  if (!areEmpty) {
    for (auto &[variable, pair] : outcomes)
      if (!mergeOutcome(variable, pair))
        pair[0] = Value();
    op = builder.emit<scf::IfOp>(
        mlir::ValueRange(yielded[0]).getTypes(), condition.ir,
        /*addThenBlock=*/false, /*addElseBlock=*/false);
    for (int side : {0, 1}) {
      inArm(side, [&] { return builder.emit<scf::YieldOp>(yielded[side]); });
      op->getRegion(side).push_back(arms[side]->take().release());
    }
  }
  Value result;
  for (auto &[variable, pair] : outcomes) {
    if (variable)
      scopes.assign(*variable, mergeOutcome(variable, pair));
    else
      result = mergeOutcome(variable, pair);
  }
  return result;
}
