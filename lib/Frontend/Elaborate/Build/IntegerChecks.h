// Refuses arithmetic on whole numbers that would not mean what it seems to.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_INTEGERCHECKS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_INTEGERCHECKS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

class IntegerChecks : Part<> {
public:
  using Part::Part;

  bool refusesAsPower(const ast::Binary &node, const Value &left,
                      const Value &right);
  Value noteTruncation(const ast::Binary &node, const Value &left,
                       const Value &right, const Value &quotient);
  bool refusesAsFloat(const Numeric &number);
  /// What the function whose scope this is gets for one of its `arguments`.
  Value asArgument(const Value &value, ArrayRef<Argument> arguments);
  /// These give `number` its `truncation` and `reach`.
  Numeric withReach(Numeric number, std::optional<double> reach);
  Numeric asOneOf(Numeric number, ArrayRef<Numeric> choices);
  Numeric asResultOf(Numeric number, BinaryOp op, const Numeric &a,
                     const Numeric &b);
  bool refusesCount(int64_t count, int64_t limit);

  /// Whether the latest loop may have overflowed an i32 where folding would
  /// not.
  bool mayHaveWrapped = false;

private:
  std::deque<Truncation> truncations;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_INTEGERCHECKS_H
