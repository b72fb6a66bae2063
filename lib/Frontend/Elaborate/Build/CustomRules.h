// `detach` and `with_tangent`, which change a value's derivative.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_CUSTOMRULES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_CUSTOMRULES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct CustomRulesPeers {
  class Caller &caller;
  class Converter &converter;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class CustomRules : Part<CustomRulesPeers> {
public:
  using Part::Part;

  Value withTangent(const Value &function, const Value &rule,
                    ArrayRef<Value> inputs);
  Value detach(const Value &value);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_CUSTOMRULES_H
