// Elementwise operations: folded if their operands are known, else emitted.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_ARITHMETIC_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_ARITHMETIC_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ArithmeticPeers {
  class Axes &axes;
  class Branches &branches;
  class Caller &caller;
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class Lapses &lapses;
  class Products &products;
};

class Arithmetic : Part<ArithmeticPeers> {
public:
  using Part::Part;

  Value unary(UnaryOp op, const Value &operand);
  Value binary(BinaryOp op, const Value &left, const Value &right);
  /// For operands that are known to suit the operator.
  Numeric compute(BinaryOp op, const Numeric &left, const Numeric &right);
  Numeric negation(const Numeric &condition);
  Value select(const Value &condition, const Value &a, const Value &b);

private:
  MaybeNumeric foldElements(BinaryOp op, const Numeric &a, const Numeric &b);
  Numeric safeOperand(BinaryOp op, const Numeric &a, const Numeric &b);
  mlir::Value emitBinary(BinaryOp op, Element element, mlir::Value a,
                         mlir::Value b);
  std::optional<Value> callOverload(StringRef name, ArrayRef<Value> operands);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_ARITHMETIC_H
