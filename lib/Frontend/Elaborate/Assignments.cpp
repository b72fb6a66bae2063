// Assigns variables and their parts.

#include "Elaborate/Elaborator.h"

using namespace phasec;
using namespace phasec::frontend;

void Elaborator::assign(Variable &variable, Value value) {
  std::swap(variable.value, value);
  // Only run-time control flow has to look back.
  if (mode.inKernel)
    changes.emplace_back(&variable, std::move(value));
}

void Elaborator::undo(size_t firstChange) {
  for (; changes.size() > firstChange; changes.pop_back())
    changes.back().first->value = std::move(changes.back().second);
}

std::vector<Variable *>
Elaborator::variablesAssignedIn(const ast::Block &block) {
  std::vector<Variable *> assigned;
  for (StringRef name : block.assigned) {
    Variable *variable = findVariable(name);
    if (variable && variable->owner == frame)
      assigned.push_back(variable);
  }
  llvm::sort(assigned, [](auto *a, auto *b) { return a->number < b->number; });
  return assigned;
}

/// Each step of `path` is a member's name or an index.
Value Elaborator::replacePart(const Value &whole, ArrayRef<Argument> path,
                              function_ref<Value(const Value &)> replace) {
  if (path.empty() || !whole)
    return replace(whole);
  const Argument &step = path.front();
  Value old = step.name.empty() ? subscript(whole, step.value)
                                : member(whole, step.name);
  Value part = replacePart(old, path.drop_front(), replace);
  if (!old || !part)
    return {};
  if (step.name.empty())
    return withElement(whole, step.value, part);

  if (const Aggregate *record = whole.record()) {
    Aggregate result = *record;
    size_t position = 0;
    if (step.name.getAsInteger(10, position))
      position = llvm::find(record->names, step.name) - record->names.begin();
    if (record->structure &&
        !record->structure->memberTypes[position].is<None>())
      part = coerce(part, typeOf(old), "member '" + step.name + "'");
    result.items[position] = part;
    return checked(std::move(result));
  }
  if (!whole.isNumeric())
    return error(Diag::NotAssignable,
                 "cannot assign a member of " + describe(whole));
  bool spreads = step.name.size() > 1 && !shapeOf(part).empty();
  if (spreads && shapeOf(part) != shapeOf(old))
    return error(Diag::ShapeMismatch, "cannot assign " + describe(part) +
                                          " to a part that is " +
                                          describe(old));
  Value result = whole;
  for (auto [i, letter] : llvm::enumerate(step.name))
    result = withElement(
        result, Numeric::integer(StringRef("xyzwrgba").find(letter) % 4),
        spreads ? subscript(part, Numeric::integer(i)) : part);
  return result;
}

static const ast::Expr *baseOf(const ast::Expr &target) {
  if (const auto *index = std::get_if<ast::Index>(&target.node))
    return index->base.get();
  const auto *member = std::get_if<ast::Member>(&target.node);
  return member ? member->base.get() : nullptr;
}

void Elaborator::execute(const ast::Assignment &assignment) {
  SmallVector<const ast::Expr *> chain{assignment.target.get()};
  while (const ast::Expr *base = baseOf(*chain.back()))
    chain.push_back(base);
  StringRef name = std::get<ast::Name>(chain.pop_back_val()->node).text;
  Variable *variable = findVariable(name);

  if (!variable || !variable->owner) {
    Value place = evaluatePlace(*assignment.target);
    Value value = evaluate(*assignment.value);
    if (const auto *view = place.get<TensorView>())
      write(*view, assignment.op, value);
    else if (place)
      error(Diag::NotAssignable,
            "cannot assign '" + name +
                "', which is neither a 'var' nor a tensor");
    return;
  }
  if (variable->owner != frame) {
    error(Diag::NotAssignable,
          "only the function that declares '" + name + "' can assign it");
    return;
  }

  if (variable->number < firstAssignable) {
    error(Diag::NotAssignable,
          "an 'if' that gives a value cannot assign '" + name + "'");
    return;
  }

  SmallVector<Argument> path;
  for (const ast::Expr *step : llvm::reverse(chain)) {
    if (const auto *member = std::get_if<ast::Member>(&step->node))
      path.push_back({{}, member->name});
    else
      for (const ast::ExprPtr &index : std::get<ast::Index>(step->node).indices)
        path.push_back({evaluate(*index)});
  }
  Value value = evaluate(*assignment.value);
  if (value.is<TensorView>())
    value = numeric(value);
  auto replace = [&](const Value &old) -> Value {
    if (assignment.op)
      return binary(*assignment.op, old, value);
    // A literal takes on the type of what it replaces.
    const auto *before = old.get<Numeric>(), *after = value.get<Numeric>();
    if (!before || !after || !isUntyped(after->element) ||
        !canAdapt(after->element, before->element))
      return value;
    MaybeNumeric adapted = adapt(*after, before->element);
    return adapted ? broadcast(*adapted, before->shape) : Value();
  };
  assign(*variable, replacePart(variable->value, path, replace));
}
