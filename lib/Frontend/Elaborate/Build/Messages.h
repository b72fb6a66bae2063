// `print` and `assert`.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_MESSAGES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_MESSAGES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct MessagesPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Branches &branches;
  class Converter &converter;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Messages : Part<MessagesPeers> {
public:
  using Part::Part;

  Value print(ArrayRef<Value> parts);
  Value assertThat(const Value &condition, ArrayRef<Value> parts);
  /// Returns its number.
  Numeric declareMessage(phase::Occasion occasion, mlir::Location loc,
                         ArrayRef<mlir::Attribute> phrases);
  Value appendRecord(StringRef list, const Numeric &condition,
                     const Numeric &message, const Numeric &item,
                     ArrayRef<Numeric> values);

private:
  Value emitMessage(phase::Occasion occasion, const Value &condition,
                    ArrayRef<Value> parts);

  int64_t numMessages = 0;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_MESSAGES_H
