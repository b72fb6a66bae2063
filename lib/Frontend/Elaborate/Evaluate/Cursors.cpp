// Opens what a loop runs over: a range, an array, a list, a generator or a
// condition.

#include "Elaborate/Evaluate/Cursors.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/Scans.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Generators.h"

using namespace phasec;
using namespace phasec::frontend;
using Unrolling = Cursor::Unrolling;

std::optional<int64_t> Cursors::evaluateLimit(const ast::Expr &expr) {
  SaveAndRestore at(calls.here, expr.loc);
  std::optional<int64_t> limit =
      converter.knownInteger(expressions.evaluate(expr), "a limit");
  if (!limit || (*limit >= 0 && *limit <= INT32_MAX))
    return limit;
  reporter.error(Diag::OutOfRange,
                 "a limit must lie in [0, 2^31), not " + Twine(*limit));
  return std::nullopt;
}

std::optional<Cursor> Cursors::openRange(const Aggregate &range,
                                         std::optional<int64_t> limit) {
  if (range.items[0].is<None>() || range.items[1].is<None>()) {
    reporter.error(Diag::TypeMismatch, "a loop's range needs both of its ends");
    return std::nullopt;
  }
  Numeric ends[] = {*range.items[0].get<Numeric>(),
                    *range.items[1].get<Numeric>()};
  if (!converter.unify(ends, "the ends of the range"))
    return std::nullopt;
  auto &[begin, end] = ends;
  bool startsAtZero = begin.known && !begin.asInteger();

  Cursor cursor;
  cursor.next = [this, begin, startsAtZero](const Numeric &index) -> Value {
    Numeric offset = isUntyped(begin.element)
                         ? index
                         : converter.convert(index, begin.element);
    return startsAtZero ? offset
                        : arithmetic.binary(BinaryOp::Add, begin, offset);
  };
  if (begin.known && end.known) {
    int64_t count = 0;
    if (end.asInteger() > begin.asInteger() &&
        llvm::SubOverflow(end.asInteger(), begin.asInteger(), count))
      count = INT64_MAX;
    if (std::min(count, limit.value_or(count)) > INT32_MAX) {
      reporter.error(Diag::TooLarge, "a loop has fewer than 2^31 iterations");
      return std::nullopt;
    }
    if (limit && integerChecks.refusesCount(count, *limit))
      return std::nullopt;
    cursor.bound = std::min(count, limit.value_or(count));
    cursor.count = Numeric::integer(cursor.bound, Element::I32);
    cursor.paddedRows = isFirstEdition() ? 0 : limit.value_or(0);
    cursor.isCounted = true;
    cursor.unrolling = Unrolling::Possible;
    return cursor;
  }
  if (!limit) {
    reporter.error(Diag::MissingLimit,
                   "this loop's count is known only at run time, so "
                   "it needs a bound: add 'limit N'");
    return std::nullopt;
  }
  // The distance may need all 32 bits.
  Numeric distance = arithmetic.compute(BinaryOp::Max, begin, end);
  if (!startsAtZero)
    distance = arithmetic.compute(BinaryOp::Subtract, distance, begin);
  distance = converter.convert(distance, Element::U32);
  if (lapses.notesLapses())
    lapses.noteClamp(distance, *limit);
  cursor.bound = *limit;
  cursor.count = converter.convert(
      arithmetic.compute(BinaryOp::Min, distance, Numeric::integer(*limit)),
      Element::I32);
  cursor.isCounted = true;
  return cursor;
}

std::optional<Cursor> Cursors::openSource(const Value &source,
                                          std::optional<int64_t> limit) {
  if (const Aggregate *range = source.aggregate(Aggregate::Kind::Range))
    return openRange(*range, limit);
  const auto *generator = source.get<Generator>();
  std::optional<Cursor> cursor = generator
                                     ? generators.openGenerator(*generator)
                                     : arrayOps.openRows(source);
  if (cursor && limit)
    shorten(*cursor, *limit);
  return cursor;
}

void Cursors::shorten(Cursor &cursor, int64_t limit) {
  cursor.paddedRows = std::min(cursor.paddedRows, limit);
  if (limit >= cursor.bound)
    return;
  if (cursor.isCounted && cursor.count.known)
    integerChecks.refusesCount(cursor.bound, limit);
  else if (cursor.isCounted && lapses.notesLapses())
    lapses.noteClamp(cursor.count, limit);
  else if (lapses.notesLapses())
    cursor.next = [this, limit, next = cursor.next, own = calls.frame,
                   loc = calls.here](const Numeric &index) {
      Value element = next(index);
      SaveAndRestore inGenerator(calls.frame, own);
      SaveAndRestore at(calls.here, loc);
      lapses.noteLapse(arithmetic.compute(BinaryOp::Equal, index,
                                          Numeric::integer(limit - 1)),
                       "the generator gives all ", Numeric::integer(limit),
                       " values that its limit allows, and may have more");
      return element;
    };
  cursor.bound = limit;
  cursor.count =
      arithmetic.compute(BinaryOp::Min, cursor.count, Numeric::integer(limit));
}

std::optional<Cursor> Cursors::openCursor(const ast::LoopHead &head) {
  std::optional<int64_t> limit;
  if (head.limit && !(limit = evaluateLimit(*head.limit)))
    return std::nullopt;
  if (head.source) {
    SaveAndRestore at(calls.here, head.source->loc);
    return openSource(expressions.evaluate(*head.source), limit);
  }
  if (!limit) {
    reporter.error(Diag::MissingLimit,
                   "this loop runs at run time, so it needs a bound: "
                   "add 'limit N' after the condition");
    return std::nullopt;
  }
  return Cursor{Numeric::integer(*limit, Element::I32), *limit,
                [this, &head](const Numeric &) {
                  scans.guard(expressions.evaluateCondition(*head.condition));
                  return Value::nothing();
                }};
}
