// Types as values: making them, and checking against them.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_TYPEOPS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_TYPEOPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct TypeOpsPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
};

class TypeOps : Part<TypeOpsPeers> {
public:
  using Part::Part;

  Value arrayType(DataType type, ArrayRef<Value> extents);
  Value typeOf(const Value &value);
  /// `shapeHint` ends the error if an array has another shape than the type.
  Value coerce(const Value &value, const Value &type, const Twine &what,
               StringRef shapeHint = {});
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_TYPEOPS_H
