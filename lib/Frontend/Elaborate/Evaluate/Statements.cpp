// Runs blocks, bindings and jumps.

#include "Elaborate/Evaluate/Statements.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Assignments.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Loops.h"

using namespace phasec;
using namespace phasec::frontend;

/// What follows a jump is nested in a branch, and a backward pass recomputes a
/// branch once for each that is around it. So after this many in one block, the
/// branches stand side by side.
static constexpr int mostNestedJumps = 3;

/// Whether `stmt` is an `if c { break }` that nothing lasting has preceded, so
/// that the iteration can simply not count.
bool Statements::isGuardable(const ast::Stmt &stmt, IterationStart start) {
  const auto *choice = std::get_if<ast::If>(&stmt.node);
  if (!choice || stmt.isBroken || choice->then.statements.size() != 1 ||
      !choice->otherwise.statements.empty())
    return false;
  const auto *jump = std::get_if<ast::Jump>(&choice->then.statements[0].node);
  if (!jump || jump->kind == ast::Jump::Kind::Continue || scans.hasWritten())
    return false;
  // No one sees a generator's variables after it has ended.
  if (start.yields)
    return calls.frame->yielded->value.isAlways(false);
  return jump->kind == ast::Jump::Kind::Break &&
         llvm::none_of(ArrayRef(scopes.changes).drop_front(start.changes),
                       [&](const auto &change) {
                         return change.first->owner &&
                                change.first->number < start.variables;
                       });
}

void Statements::execute(ArrayRef<ast::Stmt> statements,
                         std::optional<IterationStart> start,
                         int earlierJumps) {
  SaveAndRestore deeper(budget.nesting, budget.nesting + 1);
  for (auto [i, stmt] : llvm::enumerate(statements)) {
    SaveAndRestore at(calls.here, stmt.loc);
    if (!budget.mayNest())
      return;
    if (!calls.frame->skipping->value.isAlways(false))
      return executeAfterJumps(statements.drop_front(i), earlierJumps + 1);
    if (!start || !isGuardable(stmt, *start)) {
      execute(stmt);
      continue;
    }
    const auto &choice = std::get<ast::If>(stmt.node);
    if (MaybeNumeric leaves = expressions.evaluateCondition(*choice.condition))
      scans.guard(arithmetic.negation(*leaves));
  }
}

static bool isNumbers(const Value &value) {
  return value.record() ? llvm::all_of(value.record()->items, isNumbers)
                        : value.is<Numeric>();
}

std::optional<std::vector<Variable *>>
Statements::bindingsToPassOn(Variable *before, size_t firstChange) {
  std::vector<Variable *> bound;
  for (Variable *link = scopes.innermost; link != before; link = link->outer) {
    if (!isNumbers(link->value))
      return std::nullopt;
    bound.push_back(link);
  }
  // An older variable would have another value on the paths that jumped.
  for (const auto &[variable, old] :
       ArrayRef(scopes.changes).drop_front(firstChange))
    if (variable->owner == calls.frame && variable->number <= before->number &&
        (!isNumbers(variable->value) ||
         llvm::any_of(numbersIn(variable->value),
                      [](const Numeric &number) { return number.known; })))
      return std::nullopt;
  return bound;
}

void Statements::executeAfterJumps(ArrayRef<ast::Stmt> statements, int jumps) {
  while (!statements.empty()) {
    ArrayRef<ast::Stmt> rest = std::exchange(statements, {});
    std::optional<std::vector<Variable *>> bound;
    Value values = branches.unlessSkipping([&] {
      Variable *before = scopes.innermost;
      size_t firstChange = scopes.changes.size();
      if (jumps > mostNestedJumps) {
        while (!rest.empty() && calls.frame->skipping->value.isAlways(false))
          execute(ArrayRef(rest.consume_front()));
        if (!rest.empty())
          bound = bindingsToPassOn(before, firstChange);
      }
      if (!bound)
        return execute(rest, std::nullopt, jumps), Value::nothing();
      statements = rest;
      Aggregate tuple;
      for (Variable *variable : *bound)
        tuple.items.push_back(variable->value);
      return Value(std::move(tuple));
    });
    if (bound)
      for (auto [i, variable] : llvm::enumerate(*bound))
        variable->value = values ? values.record()->items[i] : Value();
  }
}

void Statements::execute(const ast::Stmt &stmt) {
  if (stmt.isBroken) {
    skip(stmt);
  } else if (const auto *expr = std::get_if<ast::ExprPtr>(&stmt.node)) {
    Value value = expressions.evaluate(**expr);
    if (value && !value.isNothing())
      reporter.error(Diag::UnusedValue,
                     "this gives " + describe(value) + ", which is not used");
    // What follows a failed requirement relies on it.
    if (!value)
      giveUp();
  } else if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
    Value value = evaluateBinding(*binding, *binding->value);
    bool isVariable = binding->kind == ast::Binding::Kind::Var;
    destructure(
        binding->pattern, value, [&](const ast::Name &name, const Value &part) {
          bool copies = isVariable && part.is<TensorView>();
          scopes.bind(name.text, copies ? converter.numeric(part) : part)
              ->owner = isVariable ? calls.frame : nullptr;
        });
  } else if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
    Variable *self = scopes.bind(function->name.text, {});
    self->value =
        expressions.observed(function->name.text, Closure{function, self});
  } else if (const auto *assignment =
                 std::get_if<ast::Assignment>(&stmt.node)) {
    assignments.executeAssignment(*assignment);
  } else if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
    execute(*choice);
  } else if (const auto *loop = std::get_if<ast::Loop>(&stmt.node)) {
    loops.executeLoop(*loop);
  } else if (const auto *jump = std::get_if<ast::Jump>(&stmt.node)) {
    execute(*jump);
  } else {
    execute(std::get<ast::Yield>(stmt.node));
  }
}

void Statements::execute(const ast::Jump &jump) {
  Numeric yes = Numeric::boolean(true);
  if (jump.kind == ast::Jump::Kind::Return) {
    Value value =
        jump.value ? expressions.evaluate(*jump.value) : Value::nothing();
    if (!calls.frame->yielded)
      scopes.assign(
          *calls.frame->result,
          typeOps.coerce(value, calls.frame->resultType, "the result"));
    scopes.assign(*calls.frame->returned, yes);
  }
  if (jump.kind != ast::Jump::Kind::Continue)
    scopes.assign(*calls.frame->leaving, yes);
  scopes.assign(*calls.frame->skipping, yes);
}

Value Statements::evaluateBlock(const ast::Block &block) {
  SaveAndRestore inBlock(scopes.innermost);
  ArrayRef<ast::Stmt> statements = block.statements;
  if (statements.size() > 1) {
    // No jump leaves the block, but its own loops need flags.
    SaveAndRestore skipping(calls.frame->skipping),
        leaving(calls.frame->leaving), returned(calls.frame->returned),
        result(calls.frame->result);
    SaveAndRestore readOnly(scopes.firstAssignable, scopes.numVariables());
    inliner.beginFunction(nullptr);
    execute(statements.drop_back());
    if (!calls.frame->skipping->value)
      return {};
  }
  return expressions.evaluate(*std::get<ast::ExprPtr>(statements.back().node));
}

Value Statements::evaluateBinding(const ast::Binding &binding,
                                  const ast::Expr &expr) {
  bool isConst = binding.kind == ast::Binding::Kind::Const;
  SaveAndRestore unrolling(mode.unrollsLoops, mode.unrollsLoops || isConst);
  SaveAndRestore at(calls.here, expr.loc);
  Value value = expressions.evaluate(expr);
  StringRef name = binding.pattern.name.text;
  std::string what = name.empty() ? "the value" : ("'" + name + "'").str();
  if (binding.type)
    value =
        typeOps.coerce(value, expressions.evaluateType(*binding.type), what);
  if (isConst && !value.isKnown())
    return reporter.error(
        Diag::NotCompileTime,
        what + " is a const, so it must be known at compile time");
  return value;
}

void Statements::destructure(
    const ast::Pattern &pattern, const Value &value,
    function_ref<void(const ast::Name &, const Value &)> bindOne) {
  if (pattern.parts.empty()) {
    if (!pattern.name.text.empty() && pattern.name.text != "_")
      bindOne(pattern.name, value);
    return;
  }
  SaveAndRestore at(calls.here, pattern.name.loc);
  size_t count = pattern.parts.size();
  const Aggregate *aggregate = value.aggregate();
  bool hasItems = aggregate && aggregate->items.size() == count;
  bool hasRows = value.isNumeric() && !shapeOf(value).empty() &&
                 shapeOf(value)[0] == int64_t(count);
  if (!hasItems && !hasRows)
    reporter.mismatch("something with " + Twine(count) + " parts", value);
  for (auto [i, part] : llvm::enumerate(pattern.parts))
    destructure(part,
                hasItems  ? aggregate->items[i]
                : hasRows ? tensorOps.readIfSmall(
                                arrayOps.subscript(value, Numeric::integer(i)))
                          : Value(),
                bindOne);
}

void Statements::bindPattern(const ast::Pattern &pattern, const Value &value) {
  destructure(pattern, value, [&](const ast::Name &name, const Value &part) {
    scopes.bind(name.text, part);
  });
}

void Statements::giveUp() {
  scopes.assign(*calls.frame->skipping, {});
  scopes.assign(*calls.frame->result, {});
}

void Statements::skip(const ast::Stmt &broken) {
  expressions.observeNames(broken);
  std::vector<ast::Name> names = namesDeclaredBy(broken);
  for (const ast::Name &name : names)
    scopes.bind(name.text, {})->owner = calls.frame;
  if (names.empty())
    giveUp();
}

void Statements::execute(const ast::If &choice) {
  MaybeNumeric condition = expressions.evaluateCondition(*choice.condition);
  if (!condition) {
    // Nothing is known of what the statement does, so nothing more is checked.
    return giveUp();
  }
  auto run = [&](const ast::Block &block) {
    SaveAndRestore inBlock(scopes.innermost);
    execute(block.statements);
    return Value::nothing();
  };
  branches.branch(
      *condition, [&] { return run(choice.then); },
      [&] { return run(choice.otherwise); });
}

void Statements::execute(const ast::Yield &yield) {
  // A syntax error has kept the function from being a generator.
  if (!calls.frame->yielded)
    return giveUp();
  scopes.assign(*calls.frame->result,
                typeOps.coerce(expressions.evaluate(*yield.value),
                               calls.frame->resultType, "the yielded value"));
  scopes.assign(*calls.frame->yielded, Numeric::boolean(true));
}
