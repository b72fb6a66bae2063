// Sums, products, minima and maxima: of arrays, and of a loop's terms in turn.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_REDUCTIONS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_REDUCTIONS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ReductionsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Axes &axes;
  class Branches &branches;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class Maps &maps;
  class Scans &scans;
  class SharedMatrices &sharedMatrices;
  class TensorOps &tensorOps;
};

class Reductions : Part<ReductionsPeers> {
public:
  using Part::Part;

  /// Whether `+` adds such values member by member, as phase.map does.
  bool addsByMember(const Value &value);
  Value accumulate(BinaryOp op, const Value &total, const Value &term);
  Value emitReduction(const Cursor &cursor, BinaryOp op, Term term);
  Value reduceElements(BinaryOp op, const Value &array);
  /// Along an axis, or along all if that is `none`.
  Value reduceAlong(BinaryOp op, const Value &array, const Value &axis,
                    bool keepsAxes);

private:
  Value reduceAxis(BinaryOp op, const Value &array, size_t axis);
  std::optional<Value> reduceOnce(BinaryOp op, const Value &array,
                                  std::optional<size_t> axis);
  Value sumStructs(const Value &array, bool isOutermost = true);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_REDUCTIONS_H
