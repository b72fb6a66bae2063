// A scalar or an array of the source, as one machine value an element.

#ifndef PHASEC_CONVERSION_ARRAY_H
#define PHASEC_CONVERSION_ARRAY_H

#include "IrBuilder.h"

#include "llvm/Support/SaveAndRestore.h"

#include <functional>
#include <memory>

namespace phasec::conversion {

struct Array;
using LazyValue = std::shared_ptr<Array>;

/// Elements are in row-major order, and each is computed when it is first asked
/// for. So a long row goes from its read to its write a few elements at a time.
struct Array {
  using Compute = std::function<Value(Array &self, int64_t position)>;

  Array(int64_t size, Compute compute)
      : size(size), compute(std::move(compute)) {}

  static LazyValue of(ArrayRef<Value> elements) {
    auto array = std::make_shared<Array>(elements.size(), nullptr);
    array->known.assign(elements.begin(), elements.end());
    return array;
  }

  Value at(int64_t position) {
    known.resize(size);
    if (!known[position]) {
      auto located = atOwnLine();
      known[position] = compute(*this, position);
    }
    return known[position];
  }

  SmallVector<Value> elements() {
    SmallVector<Value> all;
    for (int64_t position = 0; position < size; ++position)
      all.push_back(at(position));
    return all;
  }

  /// While the result lives, new code has the line of the op that this array is
  /// the result of, and not that of the op that asks.
  std::optional<llvm::SaveAndRestore<mlir::Location>> atOwnLine() const {
    if (!code)
      return std::nullopt;
    return std::make_optional<llvm::SaveAndRestore<mlir::Location>>(code->loc,
                                                                    line);
  }

  int64_t size;
  /// Null until it is bound to a value of the source.
  IrBuilder *code = nullptr;
  mlir::LocationAttr line;
  /// May fill in other elements of `known` on the way.
  Compute compute;
  SmallVector<Value, 1> known;

  /// Set for an array in memory: `size` elements from `first`, which is a
  /// multiple of `alignment`, or zeros unless `valid`. The functions of such an
  /// array use no other array, so a copy of it works inside any later region.
  std::function<LazyValue(Value first, int64_t alignment, int64_t size,
                          Value valid)>
      window;
  /// For any other, its copy in memory, once a run-time index has needed one.
  LazyValue inMemory;
  /// For a constant, its elements.
  mlir::DenseElementsAttr values;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_ARRAY_H
