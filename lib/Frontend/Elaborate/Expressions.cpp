// Evaluates literals, operators, tuples, subscripts and members.

#include "Elaborate/Elaborator.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t maxAggregateDepth = 64;

Value Elaborator::evaluatePlace(const ast::Expr &expr) {
  SaveAndRestore at(here, expr.loc);
  SaveAndRestore deeper(nesting, nesting + 1);
  if (!mayNest())
    return {};
  return std::visit([&](const auto &node) { return evaluate(node); },
                    expr.node);
}

Value Elaborator::evaluate(const ast::Expr &expr) {
  Value value = evaluatePlace(expr);
  SaveAndRestore at(here, expr.loc);
  return readIfSmall(value);
}

Value Elaborator::evaluate(const ast::Literal &literal) {
  if (const auto *truth = std::get_if<bool>(&literal.value))
    return Numeric::boolean(*truth);
  if (const auto *integer = std::get_if<int64_t>(&literal.value))
    return Numeric::integer(*integer);
  if (const auto *real = std::get_if<double>(&literal.value))
    return Numeric::real(*real);
  if (const auto *text = std::get_if<StringRef>(&literal.value))
    return *text;
  if (const auto *imaginary = std::get_if<ast::Imaginary>(&literal.value))
    return callWith(libraryMember("prelude", "complex"),
                    {Numeric::real(0), Numeric::real(imaginary->value)});
  return None();
}

Value Elaborator::evaluate(const ast::Unary &node) {
  return unary(node.op, evaluate(*node.operand));
}

Value Elaborator::evaluate(const ast::Binary &node) {
  Value left = evaluate(*node.left);
  bool isLogical = node.op == BinaryOp::And || node.op == BinaryOp::Or;
  if (isLogical && (!left || left.isAlways(node.op == BinaryOp::Or)))
    return left;
  Value right = evaluate(*node.right);
  if (node.op == BinaryOp::BitXor && refusesAsPower(node, left, right))
    return {};
  Value result = binary(node.op, left, right);
  return node.op == BinaryOp::Divide ? noteTruncation(node, left, right, result)
                                     : result;
}

Value Elaborator::evaluate(const ast::Range &range) {
  Aggregate ends{Aggregate::Kind::Range};
  for (const ast::Expr *end : {range.begin.get(), range.end.get()}) {
    Value value = end ? numeric(evaluate(*end)) : Value(None());
    const auto *number = value.get<Numeric>();
    if (number && (!isInteger(number->element) || !number->isScalar()))
      return mismatch("an integer at each end of a range", value);
    ends.items.push_back(value);
  }
  return ends;
}

Value Elaborator::evaluate(const ast::Index &node) {
  Value base = evaluatePlace(*node.base);
  SmallVector<Value, 2> indices;
  for (const ast::ExprPtr &index : node.indices)
    indices.push_back(evaluate(*index));
  if (const auto *type = base.get<DataType>())
    return arrayType(*type, indices);
  for (const Value &index : indices) {
    if (index.aggregate(Aggregate::Kind::Range) && &index != &indices.back())
      return error(Diag::TypeMismatch, "only the last index can be a range");
    base = subscript(base, index);
  }
  return base;
}

Value Elaborator::evaluateBase(const ast::Expr &base) {
  const auto *name = std::get_if<ast::Name>(&base.node);
  if (!name)
    return evaluatePlace(base);
  SaveAndRestore at(here, base.loc);
  return lookup(name->text, /*prefersModule=*/true);
}

Value Elaborator::evaluate(const ast::Member &node) {
  return member(evaluateBase(*node.base), node.name);
}

Value Elaborator::member(const Value &base, StringRef name) {
  if (!base)
    return {};
  std::vector<StringRef> names;
  if (const auto *owner = base.get<Module *>()) {
    if (!name.starts_with("_"))
      if (std::optional<Value> found = findMember(**owner, name))
        return *found;
    for (StringRef candidate : (*owner)->members.keys())
      if (!candidate.starts_with("_"))
        names.push_back(candidate);
  } else if (const auto *instance = base.get<Instance *>()) {
    if ((*instance)->members.contains(name))
      return (*instance)->members[name].value;
    llvm::append_range(names, (*instance)->members.keys());
  } else if (const Aggregate *record = base.record()) {
    names = record->names;
    size_t position = llvm::find(names, name) - names.begin();
    if (position < names.size() ||
        (!name.getAsInteger(10, position) && position < record->items.size()))
      return record->items[position];
  } else if (base.isNumeric() && shapeOf(base).size() == 1) {
    return swizzle(base, name);
  }
  std::string hint = suggest(name, names);
  if (hint.empty() && !names.empty() && base.record() &&
      base.record()->structure)
    hint = "; it has " + listNames(names);
  return error(Diag::UnknownMember,
               describe(base) + " has no member '" + name + "'" + hint);
}

Value Elaborator::checked(Aggregate aggregate) {
  Value value = std::move(aggregate);
  const Aggregate *made = value.aggregate();
  if (made && (made->nodes > maxArraySize || made->depth > maxAggregateDepth))
    return error(Diag::TooLarge,
                 "this has too many parts, or nests too deeply");
  return made && spend(made->nodes) ? value : Value();
}

Value Elaborator::evaluate(const ast::Tuple &tuple) {
  Aggregate result;
  for (const auto &[name, value] : tuple.members) {
    if (name.text.empty() != tuple.members[0].name.text.empty())
      return errorAt(name.loc, Diag::Syntax,
                     "a tuple names all of its members, or none");
    if (llvm::is_contained(result.names, name.text))
      return errorAt(name.loc, Diag::Duplicate,
                     "'" + name.text + "' is given twice");
    if (!name.text.empty())
      result.names.push_back(name.text);
    result.items.push_back(evaluate(*value));
  }
  return checked(std::move(result));
}

Value Elaborator::evaluate(const ast::Array &array) {
  std::vector<Value> items;
  for (const ast::ExprPtr &element : array.elements)
    items.push_back(evaluate(*element));
  return collect(std::move(items));
}

MaybeNumeric Elaborator::evaluateCondition(const ast::Expr &expr) {
  SaveAndRestore at(here, expr.loc);
  return numeric(
      coerce(evaluate(expr), DataType{Element::Bool}, "a condition"));
}
