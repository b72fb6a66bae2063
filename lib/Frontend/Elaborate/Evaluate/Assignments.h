// Assigns variables, tensors and their parts.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_ASSIGNMENTS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_ASSIGNMENTS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct AssignmentsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Axes &axes;
  class Converter &converter;
  class Expressions &expressions;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Assignments : Part<AssignmentsPeers> {
public:
  using Part::Part;

  void executeAssignment(const ast::Assignment &assignment);

private:
  /// On the way to a part: a member's name, or else indices.
  struct Step {
    StringRef name;
    SmallVector<Value, 1> indices;
  };

  Value replacePart(const Value &whole, ArrayRef<Step> path,
                    function_ref<Value(const Value &)> replace);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_ASSIGNMENTS_H
