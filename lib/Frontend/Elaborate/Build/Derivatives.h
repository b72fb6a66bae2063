// `jvp` and `value_and_grad`, from which the prelude builds other derivatives.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_DERIVATIVES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_DERIVATIVES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct DerivativesPeers {
  class ArrayOps &arrayOps;
  class Caller &caller;
  class Converter &converter;
  class Parameters &parameters;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Derivatives : Part<DerivativesPeers> {
public:
  using Part::Part;

  Value jvp(const Value &function, const Value &point, const Value &direction);
  Value valueAndGrad(const Value &function, const Value &point);

private:
  Value differentiablePoint(const Value &value);
  /// Calls `function` on arguments of `block` that have the form of `point`.
  /// If the point was `given` as a field, the function gets a field too.
  Value trace(OpenBlock &block, const Value &function, const Value &point,
              const Value &given);

  /// How many are around the code that is being traced.
  unsigned depth = 0;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_DERIVATIVES_H
