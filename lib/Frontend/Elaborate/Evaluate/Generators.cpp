// Turns a generator into a cursor, each of whose steps is one yielded value.

#include "Elaborate/Evaluate/Generators.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/ScanBuilder.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Evaluate/Cursors.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Loops.h"
#include "Elaborate/Evaluate/Statements.h"

using namespace phasec;
using namespace phasec::frontend;

std::optional<Cursor> Generators::openGenerator(const Generator &generator) {
  if (!mode.inKernel) {
    reporter.error(Diag::NotCompileTime, "a generator runs only in a kernel");
    return std::nullopt;
  }
  const ast::Function &function = *generator.declaration;
  ArrayRef<ast::Stmt> body = function.body.statements;
  const auto &loop = std::get<ast::Loop>(body.back().node);
  SaveAndRestore inGenerator(calls.frame, &calls.add(*generator.frame));
  SaveAndRestore inBody(scopes.innermost, generator.scope);
  SaveAndRestore readOnly(mode.mayWrite, false);
  SaveAndRestore deeper(budget.nesting, budget.nesting + 1);
  SaveAndRestore at(calls.here, body.back().loc);
  if (!budget.mayNest())
    return std::nullopt;
  inliner.beginFunction(function.result.get());
  calls.frame->yielded = scopes.newVariable(Numeric::boolean(false));
  std::optional<int64_t> limit =
      function.limit ? cursors.evaluateLimit(*function.limit) : INT32_MAX;

  // The set-up writes nothing, so it may as well go on after a `return`.
  Value ended = Numeric::boolean(false);
  for (const ast::Stmt &stmt : body.drop_back()) {
    SaveAndRestore silent(
        mode.isSpeculated,
        arithmetic.binary(BinaryOp::Or, mode.isSpeculated, ended));
    executor.execute(ArrayRef(stmt));
    ended =
        arithmetic.binary(BinaryOp::Or, ended, calls.frame->skipping->value);
    if (!ended || ended.isAlways(true))
      return ended ? std::optional(Cursor{Numeric::integer(0)}) : std::nullopt;
    for (Variable *flag :
         {calls.frame->skipping, calls.frame->leaving, calls.frame->returned})
      scopes.assign(*flag, Numeric::boolean(false));
  }
  std::optional<Cursor> inner = cursors.openCursor(loop.head);
  if (!inner || !limit)
    return std::nullopt;

  Variable *running = scopes.newVariable(arithmetic.unary(UnaryOp::Not, ended));
  Cursor cursor{inner->count, inner->bound, nullptr, inner->state};
  llvm::append_range(cursor.state, scopes.variablesAssignedIn(loop.body));
  cursor.state.push_back(running);
  // Where iterations may be empty, the generator keeps a place of its own.
  Variable *place = nullptr;
  if (!function.alwaysYields) {
    place = scopes.newVariable(Numeric::integer(0, Element::I32));
    cursor.state.push_back(place);
    cursor.count = Numeric::integer(cursor.bound, Element::I32);
  }
  cursor.paddedRows = inner->paddedRows;
  cursor.isCounted = inner->isCounted && !place && !function.mayEndEarly;

  cursor.next = [this, &loop, running, place, inner = std::move(*inner),
                 state = cursor.state, own = calls.frame,
                 names = scopes.innermost,
                 loc = calls.here](const Numeric &index) -> Value {
    SaveAndRestore inGenerator(calls.frame, own);
    SaveAndRestore inBody(scopes.innermost, names);
    SaveAndRestore readOnly(mode.mayWrite, false);
    SaveAndRestore at(calls.here, loc);
    if (!place)
      loops.runIteration(loop, inner, index, *running, /*yields=*/true);
    else
      searchForYield(loop, inner, state, *place, *running);
    if (calls.frame->result->value.is<Unset>())
      return calls.frame->skipping->value
                 ? reporter.error(Diag::InvalidGenerator,
                                  "this generator never yields")
                 : Value();
    scans.guard(calls.frame->yielded->value);
    return calls.frame->result->value;
  };
  calls.here = function.limit ? function.limit->loc : calls.here;
  cursors.shorten(cursor, *limit);
  return cursor;
}

/// A scan over the generator's iterations, up to the first that yields.
void Generators::searchForYield(const ast::Loop &loop, const Cursor &inner,
                                ArrayRef<Variable *> state, Variable &place,
                                Variable &running) {
  MaybeNumeric left = converter.numeric(
      arithmetic.binary(BinaryOp::Subtract, inner.count, place.value));
  if (!left)
    return scopes.assign(*calls.frame->result, {});
  ScanBuilder search(scans);
  for (Variable *variable : state)
    search.carry(*variable);
  search.carry(*calls.frame->yielded);
  scans.guard(arithmetic.unary(UnaryOp::Not, calls.frame->yielded->value));
  scopes.assign(*calls.frame->yielded, Numeric::boolean(false));

  Numeric index = *place.value.get<Numeric>();
  loops.runIteration(loop, inner, index, running, /*yields=*/true);
  scopes.assign(place,
                arithmetic.compute(BinaryOp::Add, index, Numeric::integer(1)));
  search.keep(*calls.frame->result);
  search.finish(*left, inner.bound);
}
