// Runs both sides of a choice that is made at run time, and merges them.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_BRANCHES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_BRANCHES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

using PairFunction = function_ref<Value(const Numeric &, const Numeric &)>;

struct BranchesPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class TensorOps &tensorOps;
};

class Branches : Part<BranchesPeers> {
public:
  using Part::Part;

  Value branch(const Numeric &condition, function_ref<Value()> then,
               function_ref<Value()> otherwise);
  /// Runs `body` on the paths that have not jumped, and gives its value.
  Value unlessSkipping(function_ref<Value()> body);
  /// Combines the numbers of two values of one form, where they differ.
  Value zipNumbers(const Value &a, const Value &b, const Twine &what,
                   PairFunction combine);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_BRANCHES_H
