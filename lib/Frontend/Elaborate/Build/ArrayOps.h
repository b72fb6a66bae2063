// Builds arrays and lists, and takes them apart.

#ifndef PHASEC_FRONTEND_ELABORATE_BUILD_ARRAYOPS_H
#define PHASEC_FRONTEND_ELABORATE_BUILD_ARRAYOPS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The message for an array beyond the limits.
std::string tooLarge(ArrayRef<int64_t> shape);

struct ArrayOpsPeers {
  class Converter &converter;
  class IntegerChecks &integerChecks;
  class Lapses &lapses;
  class TensorOps &tensorOps;
};

class ArrayOps : Part<ArrayOpsPeers> {
public:
  using Part::Part;

  Value checked(Aggregate aggregate);
  bool checkArraySize(ArrayRef<int64_t> shape);
  /// For an array that may yet be taken apart, so that no item holds it.
  /// `checkKernel` sees whether it has been.
  bool checkLargeArraySize(ArrayRef<int64_t> shape);
  /// `value`, if none of its arrays is too large.
  Value heldByItem(const Value &value);
  /// An array if the items can form one, and a list if not.
  Value collect(std::vector<Value> items);
  Value stack(ArrayRef<Value> items);
  Value concat(ArrayRef<Value> parts);
  Numeric reshape(const Numeric &array, ArrayRef<int64_t> shape);
  std::optional<int64_t> length(const Value &value);
  Value subscript(const Value &base, const Value &index);
  Value slice(const Value &base, int64_t begin, int64_t end);
  Value withElement(const Value &base, const Value &index, const Value &part);
  Value swizzle(const Value &vector, StringRef name);
  /// Runs over the elements of an array or a list.
  std::optional<Cursor> openRows(const Value &source);

private:
  MaybeNumeric checkIndex(const Value &index, int64_t length);
  std::optional<std::pair<int64_t, int64_t>> checkSlice(const Aggregate &range,
                                                        int64_t length);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_BUILD_ARRAYOPS_H
