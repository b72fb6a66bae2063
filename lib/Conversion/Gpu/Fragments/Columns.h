// Which columns of a longer array an array in fragments holds.

#ifndef PHASEC_CONVERSION_GPU_FRAGMENTS_COLUMNS_H
#define PHASEC_CONVERSION_GPU_FRAGMENTS_COLUMNS_H

#include "../Warp.h"

namespace phasec::conversion {

/// A lane's part of a tile of eight columns: two adjacent elements for each of
/// its rows, or one pair of halves for each.
using Fragment = SmallVector<Value, 8>;

struct ChunkColumns {
  /// A multiple of `width`, from 0 to `last`, and the same in all threads.
  Value base;
  int64_t last = 0, width = 0;
  /// What is added to it.
  int64_t offset = 0;

  int64_t tiles() const { return (width + 7) / 8; }
  /// Whether a tile's columns are within an array in every iteration.
  bool isInside(int64_t tile, int64_t size) const {
    return offset + 8 * tile >= 0 && offset + last + 8 * tile + 8 <= size;
  }
  /// Whether they are in none.
  bool isOutside(int64_t tile, int64_t size) const {
    return offset + last + 8 * tile + 8 <= 0 || offset + 8 * tile >= size;
  }
  /// This lane's first or second column in a tile.
  Value column(IrBuilder &code, Warp &warp, int64_t tile,
               int64_t side = 0) const {
    return code.add(code.add(base, code.mul(code.rem(warp.lane, 4), 2)),
                    offset + 8 * tile + side);
  }
  /// Whether that is within an array.
  Value has(IrBuilder &code, Warp &warp, int64_t tile, int64_t side,
            int64_t size) const {
    if (isInside(tile, size) || isOutside(tile, size))
      return code.boolean(isInside(tile, size));
    return code.less(column(code, warp, tile, side), size);
  }
};

/// The type of an element in memory: `i16` for `bf16`, and `i32` for `i1`.
inline Type wordType(Type element) {
  if (element.isBF16() || element.isInteger(1))
    return mlir::IntegerType::get(element.getContext(),
                                  element.isBF16() ? 16 : 32);
  return element;
}

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FRAGMENTS_COLUMNS_H
