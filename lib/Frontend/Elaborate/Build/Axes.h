// Operations along any axis of an array: broadcasting, indexing and joining.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_AXES_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_AXES_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The shape in which two arrays meet by NumPy's rules, if they do.
std::optional<Shape> commonShape(ArrayRef<int64_t> a, ArrayRef<int64_t> b);
/// Whether two of these are arrays of different shapes.
bool haveUnequalArrays(ArrayRef<Numeric> numbers);

struct AxesPeers {
  class ArrayOps &arrayOps;
  class Converter &converter;
  class Maps &maps;
};

class Axes : Part<AxesPeers> {
public:
  using Part::Part;
  using Elementwise = function_ref<Value(ArrayRef<Numeric>)>;

  /// Loops over the operands' leading axes, so that `apply` gets only scalars
  /// and arrays of one shape.
  Value broadcast(ArrayRef<Numeric> operands, const Twine &what,
                  Elementwise apply);
  /// What iteration `i` of a loop over the first of `rank` axes sees of an
  /// array that is broadcast to those.
  Value broadcastRow(const Value &array, size_t rank, const Numeric &i);
  /// `base[indices...]`. Each is an integer, a range, or `none` for a new axis.
  Value index(const Value &base, ArrayRef<Value> indices);
  /// `base`, with `part` in place of `base[indices...]`.
  Value withPart(const Value &base, ArrayRef<Value> indices, const Value &part);
  Value concat(ArrayRef<Value> parts, size_t axis);
  /// The axis that `given` names among `rank`. A negative one counts from the
  /// end.
  std::optional<size_t> checkAxis(const Value &given, size_t rank);
  Value withNewAxis(const Value &array, size_t axis);

private:
  Value broadcastTo(ArrayRef<Numeric> operands, ArrayRef<int64_t> shape,
                    Elementwise apply);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_AXES_H
