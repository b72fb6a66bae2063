// `for` and `while`: folded, unrolled, or one phase.scan.

#include "Elaborate/Evaluate/Loops.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/Branches.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/KernelBuilder.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/ScanBuilder.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Build/SharedMatrices.h"
#include "Elaborate/Evaluate/Cursors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Statements.h"

using namespace phasec;
using namespace phasec::frontend;
using Unrolling = Cursor::Unrolling;

/// Beyond these, a loop in a kernel is left to run time without a try.
static constexpr int64_t maxUnrolledTrips = 4096;
/// A loop of up to this many iterations is unrolled for the sake of its
/// matrices.
static constexpr int64_t mostLayers = 32;
static constexpr int64_t maxFoldingSteps = 200'000;
/// For a loop that only folding gets right.
static constexpr int64_t mostFoldingSteps = 1'000'000;

void Loops::elaborateLoop(const Cursor &cursor, function_ref<bool()> unrolled,
                          function_ref<void()> rolled) {
  bool mayUnroll = cursor.unrolling == Unrolling::Possible;
  bool isShort = cursor.bound <= maxUnrolledTrips;
  if (cursor.unrolling == Unrolling::Always || !cursor.bound ||
      (mayUnroll && (mode.unrollsLoops || !mode.inKernel)) ||
      (mayUnroll && budget.isFolding() && (isShort || mode.foldsLongLoops))) {
    unrolled();
    return;
  }
  budget.hasRunOutOfSteps |=
      mayUnroll && budget.isFolding() && !budget.isAbandoned;
  if (!mayUnroll || budget.isFolding())
    return rolled();
  Folding first =
      isShort ? foldLoop(unrolled, maxFoldingSteps) : Folding::TooLong;
  if (first == Folding::Done)
    return;

  size_t firstChange = scopes.changes.size(),
         firstError = reporter.diagnostics.size();
  auto forget = [&] {
    scopes.undo(firstChange);
    reporter.diagnostics.resize(firstError);
  };
  bool hadWrapped = std::exchange(integerChecks.mayHaveWrapped, false);
  std::optional<OpenBlock> attempt;
  auto roll = [&] {
    attempt.emplace(builder);
    choosesMatrices = false;
    rolled();
    attempt->close();
  };
  roll();
  // The compiler's integers have 64 bits, however long the loop is.
  auto errors = [&] {
    return ArrayRef(reporter.diagnostics).drop_front(firstError);
  };
  if (first == Folding::TooLong && !isFirstEdition() &&
      (errors().empty() ? integerChecks.mayHaveWrapped
                        : errors()[0].kind == Diag::Arithmetic)) {
    forget();
    mode.foldsLongLoops = true;
    Folding folding = foldLoop(unrolled, mostFoldingSteps);
    mode.foldsLongLoops = false;
    integerChecks.mayHaveWrapped = hadWrapped;
    if (folding == Folding::Done)
      return;
    roll();
    if (folding == Folding::TooLong && errors().empty())
      reporter.error(
          Diag::Arithmetic,
          "this loop is too long to compute at compile time, and its whole "
          "numbers may not fit in i32; convert its index with f32(i), or "
          "with i32(i) to let them wrap");
  }
  integerChecks.mayHaveWrapped |= hadWrapped;
  bool needsIndex = llvm::any_of(errors(), [](const Diagnostic &each) {
    return each.kind == Diag::NotCompileTime ||
           each.kind == Diag::MissingLimit || each.kind == Diag::Recursion;
  });
  needsIndex |= choosesMatrices && cursor.bound <= mostLayers;
  if (needsIndex && isShort && budget.stepsLeft > 0) {
    budget.isExhausted = false;
    forget();
    unrolled();
    return;
  }
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             (*attempt)->getOperations());
}

Loops::Folding Loops::foldLoop(function_ref<bool()> unrolled, int64_t steps) {
  size_t firstChange = scopes.changes.size(),
         firstError = reporter.diagnostics.size();
  OpenBlock trial(builder);
  SaveAndRestore folding(budget.foldingUntil,
                         std::optional(budget.stepsLeft - steps));
  SaveAndRestore ranOut(budget.hasRunOutOfSteps, false);
  bool isFolded = unrolled() && !budget.isAbandoned;
  budget.isAbandoned = false;
  // At run time, an overflow or a division by zero would pass unseen.
  bool isWrong = !isFirstEdition() &&
                 reporter.diagnostics.size() > firstError &&
                 reporter.diagnostics[firstError].kind == Diag::Arithmetic;
  if (isFolded || budget.isExhausted || isWrong)
    return Folding::Done;
  scopes.undo(firstChange);
  reporter.diagnostics.resize(firstError);
  return budget.hasRunOutOfSteps ? Folding::TooLong : Folding::Impossible;
}

void Loops::withElementBound(const Cursor &cursor, const ast::Pattern &pattern,
                             const Numeric &index, function_ref<void()> body) {
  SaveAndRestore inLoop(scopes.innermost);
  calls.frame->counters.push_back(index);
  // An earlier, discarded value may have had the same address.
  sharedMatrices.indicesOfMatrices.erase(index.ir);
  executor.bindPattern(pattern, cursor.next(integerChecks.withReach(
                                    index, double(cursor.bound))));
  body();
  choosesMatrices = sharedMatrices.indicesOfMatrices.erase(index.ir);
  calls.frame->counters.pop_back();
}

void Loops::executeLoop(const ast::Loop &loop) {
  if (loop.head.condition &&
      (!loop.head.limit || !mode.inKernel || mode.unrollsLoops)) {
    unrollWhile(loop);
  } else if (std::optional<Cursor> cursor = cursors.openCursor(loop.head)) {
    elaborateLoop(
        *cursor, [&] { return unrollLoop(loop, *cursor), true; },
        [&] { emitLoop(loop, *cursor); });
  } else {
    scopes.assign(*calls.frame->returned, {});
    scopes.assign(*calls.frame->result, {});
  }
  // After an error, nothing is known of what the loop has done.
  Value jumped =
      calls.frame->skipping->value ? calls.frame->returned->value : Value();
  scopes.assign(*calls.frame->leaving, jumped);
  scopes.assign(*calls.frame->skipping, jumped);
}

/// Runs one iteration of an unrolled loop. Returns whether another may follow.
bool Loops::unrollIteration(function_ref<void()> body) {
  size_t errors = reporter.diagnostics.size();
  branches.unlessSkipping([&] { return body(), Value::nothing(); });
  if (!calls.frame->skipping->value || reporter.diagnostics.size() > errors) {
    scopes.assign(*calls.frame->skipping, {});
    return false;
  }
  scopes.assign(*calls.frame->skipping, calls.frame->leaving->value);
  return budget.spend(1) && !calls.frame->leaving->value.isAlways(true);
}

void Loops::unrollWhile(const ast::Loop &loop) {
  std::optional<int64_t> limit =
      loop.head.limit ? cursors.evaluateLimit(*loop.head.limit) : INT64_MAX;
  Cursor counting{.next = [](const Numeric &) { return Value::nothing(); }};
  bool isEndless =
      std::holds_alternative<ast::Literal>(loop.head.condition->node);
  for (int64_t i = 0; limit; ++i) {
    if (i == *limit && (isEndless || isFirstEdition()))
      return;
    MaybeNumeric holds = expressions.evaluateCondition(*loop.head.condition);
    if (i == *limit) {
      if (Value(holds).isAlways(true) &&
          calls.frame->skipping->value.isAlways(false))
        reporter.error(Diag::OutOfRange,
                       "this loop's condition still holds after its limit of " +
                           Twine(*limit) + " iterations; raise the limit");
      return;
    }
    if (holds && !holds->known)
      reporter.error(Diag::MissingLimit,
                     "this loop runs at run time, so it needs a "
                     "bound: add 'limit N' after the condition");
    if (!holds || !holds->known)
      return scopes.assign(*calls.frame->skipping, {});
    if (!holds->asInteger() || !unrollIteration([&] {
          withElementBound(counting, {}, Numeric::integer(i),
                           [&] { executor.execute(loop.body.statements); });
        }))
      return;
    if (!loop.head.limit && !calls.frame->leaving->value.isKnown()) {
      reporter.error(Diag::MissingLimit,
                     "this loop ends at run time, so it needs a "
                     "bound: add 'limit N' after the condition");
      return scopes.assign(*calls.frame->skipping, {});
    }
  }
}

void Loops::unrollLoop(const ast::Loop &loop, const Cursor &cursor) {
  for (int64_t i = 0; i < cursor.bound; ++i)
    if (!unrollIteration([&] {
          withElementBound(cursor, loop.head.pattern, Numeric::integer(i),
                           [&] { executor.execute(loop.body.statements); });
        }))
      return;
}

/// One iteration in a scan's body. A `break` clears `running`, on which the
/// next iteration guards.
void Loops::runIteration(const ast::Loop &loop, const Cursor &cursor,
                         const Numeric &index, Variable &running, bool yields) {
  scans.guard(running.value);
  for (Variable *flag :
       {calls.frame->skipping, calls.frame->leaving, calls.frame->returned})
    scopes.assign(*flag, Numeric::boolean(false));
  withElementBound(cursor, loop.head.pattern, index, [&] {
    executor.execute(
        loop.body.statements,
        IterationStart{scopes.changes.size(), scopes.numVariables(), yields});
  });
  if (!calls.frame->skipping->value)
    scopes.assign(running, {});
  else if (!calls.frame->leaving->value.isAlways(false))
    scopes.assign(running,
                  arithmetic.unary(UnaryOp::Not, calls.frame->leaving->value));

  const ast::Expr *condition = loop.head.condition.get();
  if (!condition || !lapses.notesLapses() || !running.value)
    return;
  Value isLast =
      arithmetic.binary(BinaryOp::And, running.value,
                        arithmetic.compute(BinaryOp::Equal, index,
                                           Numeric::integer(cursor.bound - 1)));
  branches.branch(
      *isLast.get<Numeric>(),
      [&] {
        Value goesOn;
        {
          SaveAndRestore silent(mode.isSpeculated,
                                Value(Numeric::boolean(true)));
          goesOn = expressions.evaluateCondition(*condition);
        }
        lapses.noteLapse(goesOn, "this loop is cut short by its limit of ",
                         Numeric::integer(cursor.bound), "");
        return Value::nothing();
      },
      Value::nothing);
}

void Loops::emitLoop(const ast::Loop &loop, const Cursor &cursor) {
  Variable *running = scopes.newVariable(Numeric::boolean(true));
  ScanBuilder scan(scans);
  for (Variable *variable : cursor.state)
    scan.carry(*variable);
  for (Variable *variable : scopes.variablesAssignedIn(loop.body))
    scan.carry(*variable);
  scan.carry(*running);
  scan.carry(*calls.frame->returned);
  Value notReturned = calls.frame->returned->value;
  Value result = calls.frame->result->value;
  scopes.assign(*calls.frame->result, Unset());

  runIteration(loop, cursor, scan.index(), *running, /*yields=*/false);
  if (calls.frame->returned->value.isAlways(false))
    scopes.assign(*calls.frame->returned, notReturned);
  if (calls.frame->result->value.is<Unset>())
    scopes.assign(*calls.frame->result, result);
  else
    scan.keep(*calls.frame->result);
  scan.finish(cursor.count, cursor.bound);
  if (loop.head.condition && scan.op())
    kernelBuilder.whileLoops.insert(scan.op());
}
