// `for` and `while`: folded, unrolled, or one phase.scan.

#include "Elaborate/ScanBuilder.h"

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

std::optional<int64_t> Elaborator::evaluateLimit(const ast::Expr &expr) {
  SaveAndRestore at(here, expr.loc);
  std::optional<int64_t> limit = knownInteger(evaluate(expr), "a limit");
  if (!limit || (*limit >= 0 && *limit <= INT32_MAX))
    return limit;
  error(Diag::OutOfRange,
        "a limit must lie in [0, 2^31), not " + Twine(*limit));
  return std::nullopt;
}

std::optional<Cursor> Elaborator::openRange(const Aggregate &range,
                                            std::optional<int64_t> limit) {
  if (range.items[0].is<None>() || range.items[1].is<None>()) {
    error(Diag::TypeMismatch, "a loop's range needs both of its ends");
    return std::nullopt;
  }
  Numeric ends[] = {*range.items[0].get<Numeric>(),
                    *range.items[1].get<Numeric>()};
  if (!unify(ends, "the ends of the range"))
    return std::nullopt;
  auto &[begin, end] = ends;
  bool startsAtZero = begin.known && !begin.asInteger();

  Cursor cursor;
  cursor.next = [this, begin, startsAtZero](const Numeric &index) -> Value {
    Numeric offset =
        isUntyped(begin.element) ? index : convert(index, begin.element);
    return startsAtZero ? offset : binary(BinaryOp::Add, begin, offset);
  };
  if (begin.known && end.known) {
    int64_t count = 0;
    if (end.asInteger() > begin.asInteger() &&
        llvm::SubOverflow(end.asInteger(), begin.asInteger(), count))
      count = INT64_MAX;
    if (std::min(count, limit.value_or(count)) > INT32_MAX) {
      error(Diag::TooLarge, "a loop has fewer than 2^31 iterations");
      return std::nullopt;
    }
    if (limit && refusesCount(count, *limit))
      return std::nullopt;
    cursor.bound = std::min(count, limit.value_or(count));
    cursor.count = Numeric::integer(cursor.bound, Element::I32);
    cursor.paddedRows = isFirstEdition() ? 0 : limit.value_or(0);
    cursor.isCounted = true;
    cursor.unrolling = Unrolling::Possible;
    return cursor;
  }
  if (!limit) {
    error(Diag::MissingLimit, "this loop's count is known only at run time, so "
                              "it needs a bound: add 'limit N'");
    return std::nullopt;
  }
  // The distance may need all 32 bits.
  Numeric distance = compute(BinaryOp::Max, begin, end);
  if (!startsAtZero)
    distance = compute(BinaryOp::Subtract, distance, begin);
  distance = convert(distance, Element::U32);
  if (notesLapses())
    noteClamp(distance, *limit);
  cursor.bound = *limit;
  cursor.count = convert(
      compute(BinaryOp::Min, distance, Numeric::integer(*limit)), Element::I32);
  cursor.isCounted = true;
  return cursor;
}

std::optional<Cursor> Elaborator::openSource(const Value &source,
                                             std::optional<int64_t> limit) {
  if (const Aggregate *range = source.aggregate(Aggregate::Kind::Range))
    return openRange(*range, limit);
  std::optional<Cursor> cursor;
  if (const auto *generator = source.get<Generator>()) {
    cursor = openGenerator(*generator);
  } else if (std::optional<int64_t> rows = length(source)) {
    cursor = {Numeric::integer(*rows, Element::I32), *rows,
              [this, source](const Numeric &index) {
                return readIfSmall(subscript(source, index));
              }};
    cursor->unrolling = source.aggregate(Aggregate::Kind::List)
                            ? Unrolling::Always
                            : Unrolling::Possible;
    cursor->isCounted = true;
  }
  if (cursor && limit)
    shorten(*cursor, *limit);
  return cursor;
}

bool Elaborator::refusesCount(int64_t count, int64_t limit) {
  return count > limit &&
         refuse(Diag::OutOfRange,
                "a count of " + Twine(count) + " is above its limit of " +
                    Twine(limit) +
                    "; raise the limit, or leave it out where the count is "
                    "known at compile time");
}

void Elaborator::shorten(Cursor &cursor, int64_t limit) {
  cursor.paddedRows = std::min(cursor.paddedRows, limit);
  if (limit >= cursor.bound)
    return;
  if (cursor.isCounted && cursor.count.known)
    refusesCount(cursor.bound, limit);
  else if (cursor.isCounted && notesLapses())
    noteClamp(cursor.count, limit);
  else if (notesLapses())
    cursor.next = [this, limit, next = cursor.next, own = frame,
                   loc = here](const Numeric &index) {
      Value element = next(index);
      SaveAndRestore inGenerator(frame, own);
      SaveAndRestore at(here, loc);
      noteLapse(compute(BinaryOp::Equal, index, Numeric::integer(limit - 1)),
                "the generator gives all ", Numeric::integer(limit),
                " values that its limit allows, and may have more");
      return element;
    };
  cursor.bound = limit;
  cursor.count = compute(BinaryOp::Min, cursor.count, Numeric::integer(limit));
}

std::optional<Cursor> Elaborator::openCursor(const ast::LoopHead &head) {
  std::optional<int64_t> limit;
  if (head.limit && !(limit = evaluateLimit(*head.limit)))
    return std::nullopt;
  if (head.source) {
    SaveAndRestore at(here, head.source->loc);
    return openSource(evaluate(*head.source), limit);
  }
  if (!limit) {
    error(Diag::MissingLimit,
          "this loop runs at run time, so it needs a bound: "
          "add 'limit N' after the condition");
    return std::nullopt;
  }
  return Cursor{Numeric::integer(*limit, Element::I32), *limit,
                [this, &head](const Numeric &) {
                  guard(evaluateCondition(*head.condition));
                  return Value::nothing();
                }};
}

void Elaborator::elaborateLoop(const Cursor &cursor,
                               function_ref<bool()> unrolled,
                               function_ref<void()> rolled) {
  bool mayUnroll = cursor.unrolling == Unrolling::Possible;
  bool isShort = cursor.bound <= maxUnrolledTrips;
  if (cursor.unrolling == Unrolling::Always || !cursor.bound ||
      (mayUnroll && (mode.unrollsLoops || !mode.inKernel)) ||
      (mayUnroll && foldingUntil && (isShort || mode.foldsLongLoops))) {
    unrolled();
    return;
  }
  hasRunOutOfSteps |= mayUnroll && foldingUntil && !isAbandoned;
  if (!mayUnroll || foldingUntil)
    return rolled();
  Folding first =
      isShort ? foldLoop(unrolled, maxFoldingSteps) : Folding::TooLong;
  if (first == Folding::Done)
    return;

  size_t firstChange = changes.size(), firstError = diagnostics.size();
  auto forget = [&] {
    undo(firstChange);
    diagnostics.resize(firstError);
  };
  bool hadWrapped = std::exchange(mayHaveWrapped, false);
  std::optional<OpenBlock> attempt;
  auto roll = [&] {
    attempt.emplace(*this);
    choosesMatrices = false;
    rolled();
    attempt->close();
  };
  roll();
  // The compiler's integers have 64 bits, however long the loop is.
  auto errors = [&] { return ArrayRef(diagnostics).drop_front(firstError); };
  if (first == Folding::TooLong && !isFirstEdition() &&
      (errors().empty() ? mayHaveWrapped
                        : errors()[0].kind == Diag::Arithmetic)) {
    forget();
    mode.foldsLongLoops = true;
    Folding folding = foldLoop(unrolled, mostFoldingSteps);
    mode.foldsLongLoops = false;
    mayHaveWrapped = hadWrapped;
    if (folding == Folding::Done)
      return;
    roll();
    if (folding == Folding::TooLong && errors().empty())
      error(Diag::Arithmetic,
            "this loop is too long to compute at compile time, and its whole "
            "numbers may not fit in i32; convert its index with f32(i), or "
            "with i32(i) to let them wrap");
  }
  mayHaveWrapped |= hadWrapped;
  bool needsIndex = llvm::any_of(errors(), [](const Diagnostic &each) {
    return each.kind == Diag::NotCompileTime ||
           each.kind == Diag::MissingLimit || each.kind == Diag::Recursion;
  });
  needsIndex |= choosesMatrices && cursor.bound <= mostLayers;
  if (needsIndex && isShort && stepsLeft > 0) {
    isExhausted = false;
    forget();
    unrolled();
    return;
  }
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             (*attempt)->getOperations());
}

Elaborator::Folding Elaborator::foldLoop(function_ref<bool()> unrolled,
                                         int64_t steps) {
  size_t firstChange = changes.size(), firstError = diagnostics.size();
  OpenBlock scratch(*this);
  SaveAndRestore folding(foldingUntil, std::optional(stepsLeft - steps));
  SaveAndRestore ranOut(hasRunOutOfSteps, false);
  bool isFolded = unrolled() && !isAbandoned;
  isAbandoned = false;
  // At run time, an overflow or a division by zero would pass unseen.
  bool isWrong = !isFirstEdition() && diagnostics.size() > firstError &&
                 diagnostics[firstError].kind == Diag::Arithmetic;
  if (isFolded || isExhausted || isWrong)
    return Folding::Done;
  undo(firstChange);
  diagnostics.resize(firstError);
  return hasRunOutOfSteps ? Folding::TooLong : Folding::Impossible;
}

void Elaborator::withElementBound(const Cursor &cursor,
                                  const ast::Pattern &pattern,
                                  const Numeric &index,
                                  function_ref<void()> body) {
  SaveAndRestore inLoop(scope);
  frame->counters.push_back(index);
  // An earlier, discarded value may have had the same address.
  indicesOfMatrices.erase(index.ir);
  bindPattern(pattern, cursor.next(withReach(index, double(cursor.bound))));
  body();
  choosesMatrices = indicesOfMatrices.erase(index.ir);
  frame->counters.pop_back();
}

void Elaborator::execute(const ast::Loop &loop) {
  if (loop.head.condition &&
      (!loop.head.limit || !mode.inKernel || mode.unrollsLoops)) {
    unrollWhile(loop);
  } else if (std::optional<Cursor> cursor = openCursor(loop.head)) {
    elaborateLoop(
        *cursor, [&] { return unrollLoop(loop, *cursor), true; },
        [&] { emitLoop(loop, *cursor); });
  } else {
    assign(*frame->returned, {});
    assign(*frame->result, {});
  }
  // After an error, nothing is known of what the loop has done.
  Value jumped = frame->skipping->value ? frame->returned->value : Value();
  assign(*frame->leaving, jumped);
  assign(*frame->skipping, jumped);
}

/// Runs one iteration of an unrolled loop. Returns whether another may follow.
bool Elaborator::unrollIteration(function_ref<void()> body) {
  size_t errors = diagnostics.size();
  unlessSkipping([&] { return body(), Value::nothing(); });
  if (!frame->skipping->value || diagnostics.size() > errors) {
    assign(*frame->skipping, {});
    return false;
  }
  assign(*frame->skipping, frame->leaving->value);
  return spend(1) && !frame->leaving->value.isAlways(true);
}

void Elaborator::unrollWhile(const ast::Loop &loop) {
  std::optional<int64_t> limit =
      loop.head.limit ? evaluateLimit(*loop.head.limit) : INT64_MAX;
  Cursor counting{.next = [](const Numeric &) { return Value::nothing(); }};
  bool isEndless =
      std::holds_alternative<ast::Literal>(loop.head.condition->node);
  for (int64_t i = 0; limit; ++i) {
    if (i == *limit && (isEndless || isFirstEdition()))
      return;
    MaybeNumeric holds = evaluateCondition(*loop.head.condition);
    if (i == *limit) {
      if (Value(holds).isAlways(true) && frame->skipping->value.isAlways(false))
        error(Diag::OutOfRange,
              "this loop's condition still holds after its limit of " +
                  Twine(*limit) + " iterations; raise the limit");
      return;
    }
    if (holds && !holds->known)
      error(Diag::MissingLimit, "this loop runs at run time, so it needs a "
                                "bound: add 'limit N' after the condition");
    if (!holds || !holds->known)
      return assign(*frame->skipping, {});
    if (!holds->asInteger() || !unrollIteration([&] {
          withElementBound(counting, {}, Numeric::integer(i),
                           [&] { execute(loop.body.statements); });
        }))
      return;
    if (!loop.head.limit && !frame->leaving->value.isKnown()) {
      error(Diag::MissingLimit, "this loop ends at run time, so it needs a "
                                "bound: add 'limit N' after the condition");
      return assign(*frame->skipping, {});
    }
  }
}

void Elaborator::unrollLoop(const ast::Loop &loop, const Cursor &cursor) {
  for (int64_t i = 0; i < cursor.bound; ++i)
    if (!unrollIteration([&] {
          withElementBound(cursor, loop.head.pattern, Numeric::integer(i),
                           [&] { execute(loop.body.statements); });
        }))
      return;
}

/// One iteration in a scan's body. A `break` clears `running`, on which the
/// next iteration guards.
void Elaborator::runIteration(const ast::Loop &loop, const Cursor &cursor,
                              const Numeric &index, Variable &running,
                              bool yields) {
  guard(running.value);
  for (Variable *flag : {frame->skipping, frame->leaving, frame->returned})
    assign(*flag, Numeric::boolean(false));
  withElementBound(cursor, loop.head.pattern, index, [&] {
    execute(loop.body.statements,
            IterationStart{changes.size(), variables.size(), yields});
  });
  if (!frame->skipping->value)
    assign(running, {});
  else if (!frame->leaving->value.isAlways(false))
    assign(running, unary(UnaryOp::Not, frame->leaving->value));

  const ast::Expr *condition = loop.head.condition.get();
  if (!condition || !notesLapses() || !running.value)
    return;
  Value isLast = binary(
      BinaryOp::And, running.value,
      compute(BinaryOp::Equal, index, Numeric::integer(cursor.bound - 1)));
  branch(
      *isLast.get<Numeric>(),
      [&] {
        Value goesOn;
        {
          SaveAndRestore silent(isSpeculated, Value(Numeric::boolean(true)));
          goesOn = evaluateCondition(*condition);
        }
        noteLapse(goesOn, "this loop is cut short by its limit of ",
                  Numeric::integer(cursor.bound), "");
        return Value::nothing();
      },
      Value::nothing);
}

void Elaborator::emitLoop(const ast::Loop &loop, const Cursor &cursor) {
  Variable *running = newVariable(Numeric::boolean(true));
  ScanBuilder scan(*this);
  for (Variable *variable : cursor.state)
    scan.carry(*variable);
  for (Variable *variable : variablesAssignedIn(loop.body))
    scan.carry(*variable);
  scan.carry(*running);
  scan.carry(*frame->returned);
  Value notReturned = frame->returned->value;
  Value result = frame->result->value;
  assign(*frame->result, Unset());

  runIteration(loop, cursor, scan.index(), *running, /*yields=*/false);
  if (frame->returned->value.isAlways(false))
    assign(*frame->returned, notReturned);
  if (frame->result->value.is<Unset>())
    assign(*frame->result, result);
  else
    scan.keep(*frame->result);
  scan.finish(cursor.count, cursor.bound);
  if (loop.head.condition && scan.op())
    whileLoops.insert(scan.op());
}

bool Elaborator::hasWritten() {
  return mode.mayWrite &&
         builder.getBlock()
             ->walk([](phase::ScatterOp write) {
               return write.getCombine() == phase::Combine::Append
                          ? mlir::WalkResult::advance()
                          : mlir::WalkResult::interrupt();
             })
             .wasInterrupted();
}

void Elaborator::guard(const Value &condition) {
  if (!condition || condition.isAlways(true))
    return;
  if (hasWritten())
    error(Diag::IllegalWrite, "a loop's condition cannot write a tensor");
  create<phase::GuardOp>(toIr(*condition.get<Numeric>()));
}
