// Assigns variables and their parts.

#include "Elaborate/Evaluate/Assignments.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Expressions.h"

using namespace phasec;
using namespace phasec::frontend;

Value Assignments::replacePart(const Value &whole, ArrayRef<Step> path,
                               function_ref<Value(const Value &)> replace) {
  if (path.empty() || !whole)
    return replace(whole);
  const Step &step = path.front();
  Value old = step.name.empty() ? axes.index(whole, step.indices)
                                : expressions.member(whole, step.name);
  Value part = replacePart(old, path.drop_front(), replace);
  if (!old || !part)
    return {};
  if (step.name.empty())
    return axes.withPart(whole, step.indices, part);

  if (const Aggregate *record = whole.record()) {
    Aggregate result = *record;
    size_t position = 0;
    if (step.name.getAsInteger(10, position))
      position = llvm::find(record->names, step.name) - record->names.begin();
    if (record->structure &&
        !record->structure->memberTypes[position].is<None>())
      part = typeOps.coerce(part, typeOps.typeOf(old),
                            "member '" + step.name + "'");
    result.items[position] = part;
    return arrayOps.checked(std::move(result));
  }
  if (!whole.isNumeric())
    return reporter.error(Diag::NotAssignable,
                          "cannot assign a member of " + describe(whole));
  bool spreads = step.name.size() > 1 && !shapeOf(part).empty();
  if (spreads && shapeOf(part) != shapeOf(old))
    return reporter.error(Diag::ShapeMismatch,
                          "cannot assign " + describe(part) +
                              " to a part that is " + describe(old));
  Value result = whole;
  for (auto [i, letter] : llvm::enumerate(step.name))
    result = arrayOps.withElement(
        result, Numeric::integer(StringRef("xyzwrgba").find(letter) % 4),
        spreads ? arrayOps.subscript(part, Numeric::integer(i)) : part);
  return result;
}

static const ast::Expr *baseOf(const ast::Expr &target) {
  if (const auto *index = std::get_if<ast::Index>(&target.node))
    return index->base.get();
  const auto *member = std::get_if<ast::Member>(&target.node);
  return member ? member->base.get() : nullptr;
}

void Assignments::executeAssignment(const ast::Assignment &assignment) {
  SmallVector<const ast::Expr *> chain{assignment.target.get()};
  while (const ast::Expr *base = baseOf(*chain.back()))
    chain.push_back(base);
  const ast::Expr *root = chain.pop_back_val();
  StringRef name = std::get<ast::Name>(root->node).text;
  Variable *variable = scopes.findVariable(name);

  if (!variable || !variable->owner) {
    Value place = expressions.evaluatePlace(*assignment.target);
    if (Diagnostics &errors = reporter.diagnostics;
        !place && chain.empty() && !errors.empty() &&
        errors.back().message == "unknown name '" + name.str() + "'")
      errors.back().message +=
          "; declare it with 'let', or with 'var' to assign it again";
    Value value = expressions.evaluate(*assignment.value);
    if (const auto *view = place.get<TensorView>())
      tensorOps.write(*view, assignment.op, value);
    else if (place && expressions.evaluateBase(*root).is<TensorView>())
      reporter.error(Diag::NotAssignable,
                     "a tensor is written a row or an element at a time, and "
                     "not in slices");
    else if (place)
      reporter.error(Diag::NotAssignable,
                     "cannot assign '" + name +
                         "', which is neither a 'var' nor a tensor; only a "
                         "name that 'var' declares can change");
    return;
  }
  if (variable->owner != calls.frame) {
    reporter.error(Diag::NotAssignable, "only the function that declares '" +
                                            name + "' can assign it");
    return;
  }

  if (variable->number < scopes.firstAssignable) {
    reporter.error(Diag::NotAssignable,
                   "an 'if' that gives a value cannot assign '" + name + "'");
    return;
  }

  SmallVector<Step> path;
  for (const ast::Expr *step : llvm::reverse(chain)) {
    if (const auto *member = std::get_if<ast::Member>(&step->node)) {
      path.push_back({member->name});
      continue;
    }
    // The indices after a range apply to each of its rows.
    bool followsRange = false;
    for (const ast::ExprPtr &index : std::get<ast::Index>(step->node).indices) {
      Value value = expressions.evaluate(*index);
      if (!followsRange)
        path.emplace_back();
      followsRange |= value.aggregate(Aggregate::Kind::Range) != nullptr;
      path.back().indices.push_back(value);
    }
  }
  Value value = expressions.evaluate(*assignment.value);
  if (value.is<TensorView>())
    value = converter.numeric(value);
  auto replace = [&](const Value &old) -> Value {
    if (assignment.op)
      return arithmetic.binary(*assignment.op, old, value);
    // A literal takes on the type of what it replaces.
    const auto *before = old.get<Numeric>(), *after = value.get<Numeric>();
    if (!before || !after || !isUntyped(after->element) ||
        !canAdapt(after->element, before->element))
      return value;
    MaybeNumeric adapted = converter.adapt(*after, before->element);
    return adapted ? converter.broadcast(*adapted, before->shape) : Value();
  };
  scopes.assign(*variable, replacePart(variable->value, path, replace));
}
