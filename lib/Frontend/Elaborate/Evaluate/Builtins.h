// The types and functions that cannot be written in Phase.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_BUILTINS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_BUILTINS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct BuiltinsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Axes &axes;
  class BatchMeans &batchMeans;
  class Converter &converter;
  class Cursors &cursors;
  class CustomRules &customRules;
  class Derivatives &derivatives;
  class IntegerChecks &integerChecks;
  class Messages &messages;
  class Parameters &parameters;
  class Reductions &reductions;
  class Sweeps &sweeps;
  class TypeOps &typeOps;
};

class Builtins : Part<BuiltinsPeers> {
public:
  using Part::Part;

  std::optional<Value> findBuiltin(StringRef name);
  static std::vector<StringRef> builtinNames();
  Value callBuiltin(const Builtin &builtin, ArrayRef<Argument> arguments);
  std::optional<BinaryOp> reductionOf(const Value &callee);

private:
  friend struct Builtin;

  Value callAlongAxis(const Builtin &builtin, ArrayRef<Value> values,
                      const Value &axis, const Value &keepdims);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_BUILTINS_H
