// Gives numbers their element types and shapes.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_CONVERTER_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_CONVERTER_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ConverterPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class IntegerChecks &integerChecks;
  class TensorOps &tensorOps;
};

class Converter : Part<ConverterPeers> {
public:
  using Part::Part;

  MaybeNumeric numeric(const Value &value);
  std::optional<int64_t> knownInteger(const Value &value, const Twine &what);
  /// Converts if `canAdapt`, and if an untyped integer fits.
  MaybeNumeric adapt(const Numeric &number, Element element);
  Numeric convert(const Numeric &number, Element element);
  /// A conversion that the source writes out, which settles what is meant.
  Numeric convertAsAsked(const Numeric &number, Element element);
  MaybeNumeric withType(const Numeric &number);
  /// The budget also bounds memory, and so asks less for an array that is not
  /// kept, but only becomes an op's operand.
  Numeric broadcast(const Numeric &number, ArrayRef<int64_t> shape,
                    bool isKept = true);
  /// Gives all the numbers one element type. With `broadcasts`, the arrays
  /// among them have one shape, which the scalars get too.
  bool unify(llvm::MutableArrayRef<Numeric> numbers, const Twine &what,
             bool broadcasts = true);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_CONVERTER_H
