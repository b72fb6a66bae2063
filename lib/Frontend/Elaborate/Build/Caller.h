// The one way in which an operation on values runs Phase code.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_CALLER_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_CALLER_H

#include "Elaborate/Value.h"

namespace phasec::frontend {

/// For a struct's operators, a function that is differentiated, and what the
/// library computes on the compiler's behalf.
class Caller {
public:
  virtual Value callWith(const Value &callee, ArrayRef<Value> values) = 0;
  virtual Value libraryMember(StringRef module, StringRef name) = 0;

protected:
  ~Caller() = default;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_CALLER_H
