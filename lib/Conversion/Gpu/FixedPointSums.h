// Tensors with `bands`: floats that are kept as 64-bit whole numbers, so that
// atomic adds give the same bits in any order.
//
// One band counts in units of 2^-26. Of 32 bands, each takes the floats of
// eight exponents, and holds them exactly. A word is twice its number; the last
// bit says that a term was out of range, and no add disturbs it.

#ifndef PHASEC_CONVERSION_GPU_FIXEDPOINTSUMS_H
#define PHASEC_CONVERSION_GPU_FIXEDPOINTSUMS_H

#include "../IrBuilder.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// Adjacent elements of such a tensor.
class FixedPointSums {
public:
  /// `pointer` is where the first would be if the tensor held `f32`. Gives
  /// nothing if it does.
  static std::optional<FixedPointSums> at(IrBuilder &code,
                                          tile::KernelOp kernel, Value pointer);

  /// Those of the tensor that is this parameter of the kernel; 0 for none.
  static int64_t count(tile::KernelOp kernel, Value base);

  /// An `f32`, or a vector of them. A term out of range makes its sum NaN.
  Value load(int64_t length);
  /// With 32 bands, only zeros.
  void store(ArrayRef<Value> values);
  void add(ArrayRef<Value> values);

private:
  FixedPointSums(IrBuilder &code, Value words, int64_t bands)
      : code(code), words(words), bands(bands) {}

  struct Term {
    Value band, word, fits;
  };
  Term encode(Value value);
  Value decode(ArrayRef<Value> element);
  Value whole(int64_t value);

  IrBuilder &code;
  Value words;
  int64_t bands;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FIXEDPOINTSUMS_H
