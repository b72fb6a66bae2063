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

/// Eight columns of a warp's items, as `mma.sync` spreads them over its lanes:
/// for each of a lane's rows, two adjacent columns.
using Fragment = SmallVector<Value, 8>;

/// Elements are in row-major order, and each is computed when it is first asked
/// for. So a wide layer is emitted a few columns at a time, from its product
/// through its activation, and never has all of its sums in registers at once.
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

  /// On a GPU, how readily the array comes as fragments.
  enum class Origin : uint8_t { Lanes, Memory, Product };
  Origin origin = Origin::Lanes;
  /// Gives columns `8 * tile` and on, or nothing if they have to come from the
  /// elements. Columns past the end are undefined.
  std::function<Fragment(int64_t tile)> fragment;
  /// If set, a shorter way to a fragment's pairs of `f16`.
  std::function<Fragment(int64_t tile)> rounded;
  /// Whether it is a scalar that is at home in the lanes that hold its row.
  bool isRowwise = false;
  /// Whether a fragment is better made again than kept.
  bool isCheap = false;
  /// Whether rounding to `f16` loses nothing.
  bool isHalf = false;
  /// If set, may give conditions as a word for each row, with sixteen equal
  /// bits for each column.
  std::function<Fragment(int64_t tile)> masks;
  /// The fragments made so far, and the same as pairs of `f16`.
  llvm::SmallDenseMap<int64_t, Fragment, 1> fragments, halves;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_ARRAY_H
