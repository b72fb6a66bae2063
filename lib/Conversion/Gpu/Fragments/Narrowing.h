// Rounds arrays in fragments to `f16`, in units of their own.

#ifndef PHASEC_CONVERSION_GPU_FRAGMENTS_NARROWING_H
#define PHASEC_CONVERSION_GPU_FRAGMENTS_NARROWING_H

#include "FragmentEmitter.h"

namespace phasec::conversion {

class Narrowing {
public:
  explicit Narrowing(FragmentEmitter &fragments)
      : fragments(fragments), code(fragments.code), warp(fragments.warp),
        numRows(fragments.rows.count) {}

  /// A pair of `f16` for each tile and row, and a unit for each row.
  struct Narrowed {
    SmallVector<Fragment> halves;
    Fragment units;
  };
  Narrowed narrow(tile::NarrowOp op);
  /// 0 for a row that rounds to zeros, and else 1.
  Fragment testForZeros(Value array);
  SmallVector<Fragment> shrink(tile::ShrinkOp op);

private:
  Value largestInRows(Value pair);
  Narrowed narrowFloats(Value array, int64_t first, int64_t end);
  Narrowed narrowFloats(Value array);
  Narrowed narrowHalves(Value array, bool isRectified);

  FragmentEmitter &fragments;
  IrBuilder &code;
  Warp &warp;
  int64_t numRows;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FRAGMENTS_NARROWING_H
