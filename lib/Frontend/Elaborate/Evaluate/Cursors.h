// Opens what a loop runs over.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_CURSORS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_CURSORS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct CursorsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Converter &converter;
  class Expressions &expressions;
  class Generators &generators;
  class IntegerChecks &integerChecks;
  class Lapses &lapses;
  class Scans &scans;
};

class Cursors : Part<CursorsPeers> {
public:
  using Part::Part;

  std::optional<int64_t> evaluateLimit(const ast::Expr &limit);
  std::optional<Cursor> openCursor(const ast::LoopHead &head);
  std::optional<Cursor> openSource(const Value &source,
                                   std::optional<int64_t> limit);
  void shorten(Cursor &cursor, int64_t limit);

private:
  std::optional<Cursor> openRange(const Aggregate &range,
                                  std::optional<int64_t> limit);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_CURSORS_H
