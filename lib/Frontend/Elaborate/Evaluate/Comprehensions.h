// Comprehensions, and the reductions of their terms.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_COMPREHENSIONS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_COMPREHENSIONS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ComprehensionsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Converter &converter;
  class Cursors &cursors;
  class Expressions &expressions;
  class Inliner &inliner;
  class Loops &loops;
  class Maps &maps;
  class Reductions &reductions;
  class Scans &scans;
};

class Comprehensions : Part<ComprehensionsPeers> {
public:
  using Part::Part;

  Value comprehend(const ast::Comprehension &node,
                   std::optional<BinaryOp> reduction);
  /// `mean` and `all` of the terms that there are, without rows of padding.
  std::optional<Value> reduceUnpadded(const Value &callee,
                                      const ast::Comprehension &node);

private:
  Value comprehend(const ast::Comprehension &node, Cursor cursor,
                   std::optional<BinaryOp> reduction);
  Value elementAt(const ast::Comprehension &node, const Cursor &cursor,
                  const Numeric &index);
  Value unrollComprehension(const ast::Comprehension &node,
                            const Cursor &cursor,
                            std::optional<BinaryOp> reduction);
  Value padRows(const Value &array, int64_t rows);
  Value emitMap(const Cursor &cursor, Term term, bool sums);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_COMPREHENSIONS_H
