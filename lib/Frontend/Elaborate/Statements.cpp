// Runs blocks, bindings and jumps.

#include "Elaborate/Elaborator.h"

using namespace phasec;
using namespace phasec::frontend;

/// What follows a jump is nested in a branch, and a backward pass recomputes a
/// branch once for each that is around it. So after this many in one block, the
/// branches stand side by side.
static constexpr int mostNestedJumps = 3;

/// Whether `stmt` is an `if c { break }` that nothing lasting has preceded, so
/// that the iteration can simply not count.
bool Elaborator::isGuardable(const ast::Stmt &stmt, IterationStart start) {
  const auto *choice = std::get_if<ast::If>(&stmt.node);
  if (!choice || choice->then.statements.size() != 1 ||
      !choice->otherwise.statements.empty())
    return false;
  const auto *jump = std::get_if<ast::Jump>(&choice->then.statements[0].node);
  if (!jump || jump->kind == ast::Jump::Kind::Continue || hasWritten())
    return false;
  // No one sees a generator's variables after it has ended.
  if (start.yields)
    return frame->yielded->value.isAlways(false);
  return jump->kind == ast::Jump::Kind::Break &&
         llvm::none_of(ArrayRef(changes).drop_front(start.changes),
                       [&](const auto &change) {
                         return change.first->owner &&
                                change.first->number < start.variables;
                       });
}

void Elaborator::execute(ArrayRef<ast::Stmt> statements,
                         std::optional<IterationStart> start,
                         int earlierJumps) {
  SaveAndRestore deeper(nesting, nesting + 1);
  for (auto [i, stmt] : llvm::enumerate(statements)) {
    SaveAndRestore at(here, stmt.loc);
    if (!mayNest())
      return;
    if (!frame->skipping->value.isAlways(false))
      return executeAfterJumps(statements.drop_front(i), earlierJumps + 1);
    if (!start || !isGuardable(stmt, *start)) {
      execute(stmt);
      continue;
    }
    const auto &choice = std::get<ast::If>(stmt.node);
    if (MaybeNumeric leaves = evaluateCondition(*choice.condition))
      guard(negation(*leaves));
  }
}

static bool isNumbers(const Value &value) {
  return value.record() ? llvm::all_of(value.record()->items, isNumbers)
                        : value.is<Numeric>();
}

std::optional<std::vector<Variable *>>
Elaborator::bindingsToPassOn(Variable *before, size_t firstChange) {
  std::vector<Variable *> bound;
  for (Variable *link = scope; link != before; link = link->outer) {
    if (!isNumbers(link->value))
      return std::nullopt;
    bound.push_back(link);
  }
  // An older variable would have another value on the paths that jumped.
  for (const auto &[variable, old] : ArrayRef(changes).drop_front(firstChange))
    if (variable->owner == frame && variable->number <= before->number &&
        (!isNumbers(variable->value) ||
         llvm::any_of(numbersIn(variable->value),
                      [](const Numeric &number) { return number.known; })))
      return std::nullopt;
  return bound;
}

void Elaborator::executeAfterJumps(ArrayRef<ast::Stmt> statements, int jumps) {
  while (!statements.empty()) {
    ArrayRef<ast::Stmt> rest = std::exchange(statements, {});
    std::optional<std::vector<Variable *>> bound;
    Value values = unlessSkipping([&] {
      Variable *before = scope;
      size_t firstChange = changes.size();
      if (jumps > mostNestedJumps) {
        while (!rest.empty() && frame->skipping->value.isAlways(false))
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

void Elaborator::execute(const ast::Stmt &stmt) {
  if (const auto *expr = std::get_if<ast::ExprPtr>(&stmt.node)) {
    Value value = evaluate(**expr);
    if (value && !value.isNothing())
      error(Diag::UnusedValue,
            "this gives " + describe(value) + ", which is not used");
    // What follows a failed requirement relies on it.
    if (!value) {
      assign(*frame->skipping, {});
      assign(*frame->result, {});
    }
  } else if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
    Value value = evaluateBinding(*binding, *binding->value);
    bool isVariable = binding->kind == ast::Binding::Kind::Var;
    destructure(binding->pattern, value,
                [&](const ast::Name &name, const Value &part) {
                  bool copies = isVariable && part.is<TensorView>();
                  bind(name.text, copies ? numeric(part) : part)->owner =
                      isVariable ? frame : nullptr;
                });
  } else if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
    Variable *self = bind(function->name.text, {});
    self->value = Closure{function, self};
  } else if (const auto *assignment =
                 std::get_if<ast::Assignment>(&stmt.node)) {
    execute(*assignment);
  } else if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
    execute(*choice);
  } else if (const auto *loop = std::get_if<ast::Loop>(&stmt.node)) {
    execute(*loop);
  } else if (const auto *jump = std::get_if<ast::Jump>(&stmt.node)) {
    execute(*jump);
  } else {
    execute(std::get<ast::Yield>(stmt.node));
  }
}

void Elaborator::execute(const ast::Jump &jump) {
  Numeric yes = Numeric::boolean(true);
  if (jump.kind == ast::Jump::Kind::Return) {
    Value value = jump.value ? evaluate(*jump.value) : Value::nothing();
    if (!frame->yielded)
      assign(*frame->result, coerce(value, frame->resultType, "the result"));
    assign(*frame->returned, yes);
  }
  if (jump.kind != ast::Jump::Kind::Continue)
    assign(*frame->leaving, yes);
  assign(*frame->skipping, yes);
}

Value Elaborator::evaluateBlock(const ast::Block &block) {
  SaveAndRestore inBlock(scope);
  ArrayRef<ast::Stmt> statements = block.statements;
  if (statements.size() > 1) {
    // No jump leaves the block, but its own loops need flags.
    SaveAndRestore skipping(frame->skipping), leaving(frame->leaving),
        returned(frame->returned), result(frame->result);
    SaveAndRestore readOnly(firstAssignable, variables.size());
    beginFunction(nullptr);
    execute(statements.drop_back());
    if (!frame->skipping->value)
      return {};
  }
  return evaluate(*std::get<ast::ExprPtr>(statements.back().node));
}

Value Elaborator::evaluateBinding(const ast::Binding &binding,
                                  const ast::Expr &expr) {
  bool isConst = binding.kind == ast::Binding::Kind::Const;
  SaveAndRestore unrolling(mode.unrollsLoops, mode.unrollsLoops || isConst);
  SaveAndRestore at(here, expr.loc);
  Value value = evaluate(expr);
  StringRef name = binding.pattern.name.text;
  std::string what = name.empty() ? "the value" : ("'" + name + "'").str();
  if (binding.type)
    value = coerce(value, evaluateType(*binding.type), what);
  if (isConst && !value.isKnown())
    return error(Diag::NotCompileTime,
                 what + " is a const, so it must be known at compile time");
  return value;
}

void Elaborator::destructure(
    const ast::Pattern &pattern, const Value &value,
    function_ref<void(const ast::Name &, const Value &)> bindOne) {
  if (pattern.parts.empty()) {
    if (!pattern.name.text.empty() && pattern.name.text != "_")
      bindOne(pattern.name, value);
    return;
  }
  SaveAndRestore at(here, pattern.name.loc);
  size_t count = pattern.parts.size();
  const Aggregate *aggregate = value.aggregate();
  bool hasItems = aggregate && aggregate->items.size() == count;
  bool hasRows = value.isNumeric() && !shapeOf(value).empty() &&
                 shapeOf(value)[0] == int64_t(count);
  if (!hasItems && !hasRows)
    mismatch("something with " + Twine(count) + " parts", value);
  for (auto [i, part] : llvm::enumerate(pattern.parts))
    destructure(part,
                hasItems  ? aggregate->items[i]
                : hasRows ? readIfSmall(subscript(value, Numeric::integer(i)))
                          : Value(),
                bindOne);
}

void Elaborator::bindPattern(const ast::Pattern &pattern, const Value &value) {
  destructure(pattern, value, [&](const ast::Name &name, const Value &part) {
    bind(name.text, part);
  });
}
