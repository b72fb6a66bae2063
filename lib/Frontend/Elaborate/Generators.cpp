// Turns a generator into a cursor, each of whose steps is one yielded value.

#include "Elaborate/ScanBuilder.h"

using namespace phasec;
using namespace phasec::frontend;

void Elaborator::execute(const ast::Yield &yield) {
  assign(*frame->result, coerce(evaluate(*yield.value), frame->resultType,
                                "the yielded value"));
  assign(*frame->yielded, Numeric::boolean(true));
}

std::optional<Cursor> Elaborator::openGenerator(const Generator &generator) {
  if (!mode.inKernel) {
    error(Diag::NotCompileTime, "a generator runs only in a kernel");
    return std::nullopt;
  }
  const ast::Function &function = *generator.declaration;
  ArrayRef<ast::Stmt> body = function.body.statements;
  const auto &loop = std::get<ast::Loop>(body.back().node);
  SaveAndRestore inGenerator(frame, &frames.emplace_back(*generator.frame));
  SaveAndRestore inBody(scope, generator.scope);
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore deeper(nesting, nesting + 1);
  SaveAndRestore at(here, body.back().loc);
  if (!mayNest())
    return std::nullopt;
  beginFunction(function.result.get());
  frame->yielded = newVariable(Numeric::boolean(false));
  std::optional<int64_t> limit =
      function.limit ? evaluateLimit(*function.limit) : INT32_MAX;

  // The set-up writes nothing, so it may as well go on after a `return`.
  Value ended = Numeric::boolean(false);
  for (const ast::Stmt &stmt : body.drop_back()) {
    SaveAndRestore silent(isSpeculated,
                          binary(BinaryOp::Or, isSpeculated, ended));
    execute(ArrayRef(stmt));
    ended = binary(BinaryOp::Or, ended, frame->skipping->value);
    if (!ended || ended.isAlways(true))
      return ended ? std::optional(Cursor{Numeric::integer(0)}) : std::nullopt;
    for (Variable *flag : {frame->skipping, frame->leaving, frame->returned})
      assign(*flag, Numeric::boolean(false));
  }
  std::optional<Cursor> inner = openCursor(loop.head);
  if (!inner || !limit)
    return std::nullopt;

  Variable *running = newVariable(unary(UnaryOp::Not, ended));
  Cursor cursor{inner->count, inner->bound, nullptr, inner->state};
  llvm::append_range(cursor.state, variablesAssignedIn(loop.body));
  cursor.state.push_back(running);
  // Where iterations may be empty, the generator keeps a place of its own.
  Variable *place = nullptr;
  if (!function.alwaysYields) {
    place = newVariable(Numeric::integer(0, Element::I32));
    cursor.state.push_back(place);
    cursor.count = Numeric::integer(cursor.bound, Element::I32);
  }
  cursor.paddedRows = inner->paddedRows;
  cursor.isCounted = inner->isCounted && !place && !function.mayEndEarly;

  cursor.next = [this, &loop, running, place, inner = std::move(*inner),
                 state = cursor.state, own = frame, names = scope,
                 loc = here](const Numeric &index) -> Value {
    SaveAndRestore inGenerator(frame, own);
    SaveAndRestore inBody(scope, names);
    SaveAndRestore readOnly(mode.mayWrite, false);
    SaveAndRestore at(here, loc);
    if (!place)
      runIteration(loop, inner, index, *running, /*yields=*/true);
    else
      searchForYield(loop, inner, state, *place, *running);
    if (frame->result->value.is<Unset>())
      return frame->skipping->value
                 ? error(Diag::InvalidGenerator, "this generator never yields")
                 : Value();
    guard(frame->yielded->value);
    return frame->result->value;
  };
  here = function.limit ? function.limit->loc : here;
  shorten(cursor, *limit);
  return cursor;
}

/// A scan over the generator's iterations, up to the first that yields.
void Elaborator::searchForYield(const ast::Loop &loop, const Cursor &inner,
                                ArrayRef<Variable *> state, Variable &place,
                                Variable &running) {
  MaybeNumeric left =
      numeric(binary(BinaryOp::Subtract, inner.count, place.value));
  if (!left)
    return assign(*frame->result, {});
  ScanBuilder search(*this);
  for (Variable *variable : state)
    search.carry(*variable);
  search.carry(*frame->yielded);
  guard(unary(UnaryOp::Not, frame->yielded->value));
  assign(*frame->yielded, Numeric::boolean(false));

  Numeric index = *place.value.get<Numeric>();
  runIteration(loop, inner, index, running, /*yields=*/true);
  assign(place, compute(BinaryOp::Add, index, Numeric::integer(1)));
  search.keep(*frame->result);
  search.finish(*left, inner.bound);
}
