// Evaluates literals, operators, tuples, subscripts and members.

#include "Elaborate/Evaluate/Expressions.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Context/Observer.h"
#include "Elaborate/Evaluate/Comprehensions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"
#include "Elaborate/Evaluate/Statements.h"

using namespace phasec;
using namespace phasec::frontend;

Value Expressions::evaluatePlace(const ast::Expr &expr) {
  SaveAndRestore at(calls.here, expr.loc);
  SaveAndRestore deeper(budget.nesting, budget.nesting + 1);
  if (!budget.mayNest())
    return {};
  return std::visit([&](const auto &node) { return evaluate(node); },
                    expr.node);
}

Value Expressions::evaluate(const ast::Expr &expr) {
  Value value = evaluatePlace(expr);
  SaveAndRestore at(calls.here, expr.loc);
  return tensorOps.readIfSmall(value);
}

Value Expressions::evaluate(const ast::Literal &literal) {
  if (const auto *truth = std::get_if<bool>(&literal.value))
    return Numeric::boolean(*truth);
  if (const auto *integer = std::get_if<int64_t>(&literal.value))
    return Numeric::integer(*integer);
  if (const auto *real = std::get_if<double>(&literal.value))
    return Numeric::real(*real);
  if (const auto *text = std::get_if<StringRef>(&literal.value))
    return *text;
  if (const auto *imaginary = std::get_if<ast::Imaginary>(&literal.value))
    return inliner.callWith(
        modules.libraryMember("prelude", "complex"),
        {Numeric::real(0), Numeric::real(imaginary->value)});
  return None();
}

Value Expressions::evaluate(const ast::Unary &node) {
  return arithmetic.unary(node.op, evaluate(*node.operand));
}

Value Expressions::evaluate(const ast::Binary &node) {
  Value left = evaluate(*node.left);
  bool isLogical = node.op == BinaryOp::And || node.op == BinaryOp::Or;
  if (isLogical && (!left || left.isAlways(node.op == BinaryOp::Or)))
    return left;
  Value right = evaluate(*node.right);
  if (node.op == BinaryOp::BitXor &&
      integerChecks.refusesAsPower(node, left, right))
    return {};
  Value result = arithmetic.binary(node.op, left, right);
  return node.op == BinaryOp::Divide
             ? integerChecks.noteTruncation(node, left, right, result)
             : result;
}

Value Expressions::evaluate(const ast::Range &range) {
  Aggregate ends{Aggregate::Kind::Range};
  for (const ast::Expr *end : {range.begin.get(), range.end.get()}) {
    Value value = end ? converter.numeric(evaluate(*end)) : Value(None());
    const auto *number = value.get<Numeric>();
    if (number && (!isInteger(number->element) || !number->isScalar()))
      return reporter.mismatch("an integer at each end of a range", value);
    ends.items.push_back(value);
  }
  return ends;
}

Value Expressions::evaluate(const ast::Index &node) {
  Value base = evaluatePlace(*node.base);
  SmallVector<Value, 2> indices;
  for (const ast::ExprPtr &index : node.indices)
    indices.push_back(evaluate(*index));
  if (const auto *type = base.get<DataType>())
    return typeOps.arrayType(*type, indices);
  return axes.index(base, indices);
}

Value Expressions::evaluateBase(const ast::Expr &base) {
  const auto *name = std::get_if<ast::Name>(&base.node);
  if (!name)
    return evaluatePlace(base);
  SaveAndRestore at(calls.here, base.loc);
  return observed(name->text,
                  modules.lookup(name->text, /*prefersModule=*/true));
}

Value Expressions::evaluate(const ast::Member &node) {
  return observed(node.name, member(evaluateBase(*node.base), node.name));
}

Value Expressions::member(const Value &base, StringRef name) {
  if (!base)
    return {};
  if (observer)
    observer->sawOwner(name, base);
  std::vector<StringRef> names;
  if (const auto *owner = base.get<Module *>()) {
    if (!name.starts_with("_"))
      if (std::optional<Value> found = modules.findMember(**owner, name))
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
    return arrayOps.swizzle(base, name);
  }
  std::string hint = base.isNumeric()      ? hintForArrayMember(name)
                     : base.is<Module *>() ? hintForName(name, names)
                                           : suggest(name, names);
  if (hint.empty() && !base.isNumeric())
    hint = hintForObjectMember(name);
  if (base.is<Instance *>()) {
    llvm::erase_if(names, [](StringRef each) { return each.starts_with("_"); });
    llvm::sort(names);
  }
  if (hint.empty() && !names.empty() &&
      (base.is<Instance *>() || (base.record() && base.record()->structure)))
    hint = "; it has " + listNames(names);
  return reporter.error(Diag::UnknownMember, describe(base) +
                                                 " has no member '" + name +
                                                 "'" + hint);
}

Value Expressions::evaluate(const ast::Tuple &tuple) {
  Aggregate result;
  for (const auto &[name, value] : tuple.members) {
    if (name.text.empty() != tuple.members[0].name.text.empty())
      return reporter.errorAt(name.loc, Diag::Syntax,
                              "a tuple names all of its members, or none");
    if (llvm::is_contained(result.names, name.text))
      return reporter.errorAt(name.loc, Diag::Duplicate,
                              "'" + name.text + "' is given twice");
    if (!name.text.empty())
      result.names.push_back(name.text);
    result.items.push_back(evaluate(*value));
  }
  return arrayOps.checked(std::move(result));
}

Value Expressions::evaluate(const ast::Array &array) {
  std::vector<Value> items;
  for (const ast::ExprPtr &element : array.elements)
    items.push_back(evaluate(*element));
  return arrayOps.collect(std::move(items));
}

MaybeNumeric Expressions::evaluateCondition(const ast::Expr &expr) {
  SaveAndRestore at(calls.here, expr.loc);
  return converter.numeric(typeOps.coerce(
      evaluate(expr), DataType{Element::Bool}, "a condition",
      "; write select(c, a, b) to choose for each element, or any(c) or "
      "all(c)"));
}

Value Expressions::evaluate(const ast::Name &name) {
  return observed(name.text, modules.lookup(name.text));
}

Value Expressions::evaluate(const ast::Call &node) {
  return inliner.evaluateCall(node);
}

Value Expressions::evaluate(const ast::Comprehension &node) {
  return comprehensions.comprehend(node, std::nullopt);
}

Value Expressions::evaluate(const ast::Function &node) {
  return Closure{&node, scopes.innermost};
}

Value Expressions::observed(StringRef name, Value value) {
  if (observer)
    observer->sawValue(name, value);
  return value;
}

void Expressions::observeNames(const ast::Stmt &broken) {
  size_t errors = reporter.diagnostics.size();
  // Gives whether the expression is such as `a.b.c`, which is safe to evaluate.
  auto visit = [&](auto &self, const ast::Expr &expr) -> bool {
    bool isPath = std::holds_alternative<ast::Name>(expr.node);
    const auto *access = std::get_if<ast::Member>(&expr.node);
    ast::forEachOperand(expr, [&](const ast::Expr &operand) {
      isPath = self(self, operand) && access && !access->name.empty();
    });
    if (isPath)
      evaluatePlace(expr);
    return isPath;
  };
  ast::forEachOperand(broken,
                      [&](const ast::Expr &expr) { visit(visit, expr); });
  reporter.diagnostics.resize(errors);
}

Value Expressions::evaluate(const ast::If &choice) {
  MaybeNumeric condition = evaluateCondition(*choice.condition);
  if (!condition)
    return {};
  return branches.branch(
      *condition, [&] { return executor.evaluateBlock(choice.then); },
      [&] { return executor.evaluateBlock(choice.otherwise); });
}

static bool isType(const Value &value) {
  const Aggregate *tuple = value.aggregate(Aggregate::Kind::Tuple);
  return tuple ? llvm::all_of(tuple->items, isType) : value.is<DataType>();
}

Value Expressions::evaluateType(const ast::Expr &expr) {
  SaveAndRestore at(calls.here, expr.loc);
  Value type = evaluate(expr);
  return isType(type) ? type : reporter.mismatch("a type", type);
}
