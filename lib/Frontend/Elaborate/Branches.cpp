// `if`: one branch if the condition is known, and otherwise an scf.if whose
// results are the values and variables in which the branches differ.

#include "Elaborate/Elaborator.h"

using namespace phasec;
using namespace phasec::frontend;
namespace scf = mlir::scf;

void Elaborator::execute(const ast::If &choice) {
  MaybeNumeric condition = evaluateCondition(*choice.condition);
  if (!condition) {
    // Nothing is known of what the statement does, so nothing more is checked.
    assign(*frame->skipping, {});
    assign(*frame->result, {});
    return;
  }
  auto run = [&](const ast::Block &block) {
    SaveAndRestore inBlock(scope);
    execute(block.statements);
    return Value::nothing();
  };
  branch(
      *condition, [&] { return run(choice.then); },
      [&] { return run(choice.otherwise); });
}

Value Elaborator::evaluate(const ast::If &choice) {
  MaybeNumeric condition = evaluateCondition(*choice.condition);
  if (!condition)
    return {};
  return branch(
      *condition, [&] { return evaluateBlock(choice.then); },
      [&] { return evaluateBlock(choice.otherwise); });
}

Value Elaborator::unlessSkipping(function_ref<Value()> body) {
  Value skipping = frame->skipping->value;
  if (!skipping)
    return {};
  Variable *flags[] = {frame->skipping, frame->leaving, frame->returned};
  auto skipped = [&] {
    for (Variable *flag : flags)
      if (flag->value == skipping)
        assign(*flag, Numeric::boolean(true));
    return Value(Unset());
  };
  return branch(*skipping.get<Numeric>(), skipped, [&] {
    for (Variable *flag : flags)
      assign(*flag, Numeric::boolean(false));
    return body();
  });
}

Value Elaborator::zipNumbers(const Value &a, const Value &b, const Twine &what,
                             PairFunction combine) {
  if (!a || !b || a == b)
    return b ? a : b;
  if (a.isNumeric() && b.isNumeric()) {
    MaybeNumeric x = numeric(a), y = numeric(b);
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
    return error(Diag::TypeMismatch, what + " have different types: " +
                                         describe(a) + " and " + describe(b));
  return error(Diag::NotCompileTime,
               what + " are " + describe(a) + " and " + describe(b) +
                   ", and only numbers can be chosen at run time");
}

Value Elaborator::branch(const Numeric &condition, function_ref<Value()> then,
                         function_ref<Value()> otherwise) {
  if (condition.known)
    return condition.asInteger() ? then() : otherwise();

  // What each arm leaves in the older variables; its own value is under null.
  llvm::MapVector<Variable *, std::array<std::optional<Value>, 2>> outcomes;
  std::optional<OpenBlock> arms[2];
  size_t firstChange = changes.size(), olderVariables = variables.size();
  for (int side : {0, 1}) {
    arms[side].emplace(*this);
    Value value = side ? otherwise() : then();
    outcomes[nullptr][side] = value;
    for (auto &[variable, old] : ArrayRef(changes).drop_front(firstChange))
      if (variable->number < olderVariables)
        outcomes[variable][side] = variable->value;
    undo(firstChange);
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
      pair[side] = inArm(side, [&] { return readAll(*pair[side]); });
    for (int side : {0, 1})
      if (pair[side]->is<Unset>() && pair[!side]->isData())
        pair[side] = placeholderFor(heldByItem(*pair[!side]));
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
      return error(Diag::ShapeMismatch,
                   what + " have different shapes: " + describe(a) + " and " +
                       describe(b));
    std::optional<Element> element = commonElement(a.element, b.element);
    if (!element)
      return error(Diag::TypeMismatch, what + " have different types: " +
                                           describe(a) + " and " + describe(b));
    if (areEmpty)
      return select(condition, a, b);
    stepsLeft -= differences.size() / 16;
    for (auto [i, known] : llvm::enumerate(differences))
      if (known.first == a && known.second == b)
        return op ? asOneOf(Numeric::runTime(known.element, op.getResult(i)),
                            {a, b})
                  : a;

    if (isUntyped(*element))
      element = isFloat(*element) ? Element::F32 : Element::I32;
    Shape shape = a.isScalar() ? b.shape : a.shape;
    mlir::Value values[2];
    for (int side : {0, 1})
      values[side] = inArm(side, [&] {
        MaybeNumeric adapted = adapt(side ? b : a, *element);
        return adapted ? toIr(broadcast(*adapted, shape)) : nullptr;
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
    op =
        create<scf::IfOp>(mlir::ValueRange(yielded[0]).getTypes(), condition.ir,
                          /*addThenBlock=*/false, /*addElseBlock=*/false);
    for (int side : {0, 1}) {
      inArm(side, [&] { return create<scf::YieldOp>(yielded[side]); });
      op->getRegion(side).push_back(arms[side]->take().release());
    }
  }
  Value result;
  for (auto &[variable, pair] : outcomes) {
    if (variable)
      assign(*variable, mergeOutcome(variable, pair));
    else
      result = mergeOutcome(variable, pair);
  }
  return result;
}
