// Adds that a group of neighbouring items all make to one row, as the samples
// of a ray or the tokens of a sequence do.
//
// The lanes exchange halves of their rows until each has a part of the sum, and
// then add those parts to memory side by side.

#include "GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

void GpuEmitter::addInGroups(Address place, Array &row, int64_t items) {
  // Only the last items can be idle, so a group's first speaks for it.
  int64_t lanes = items * lanesPerItem;
  Value first = code.add(code.mul(code.div(warp.lane, lanes), lanes),
                         code.rem(warp.lane, lanesPerItem));
  Value isWanted = code.both(mask, place.valid);
  for (Value *part : {&place.start, &place.first, &isWanted})
    if (!IrBuilder::isConstant(*part))
      *part = warp.shuffle(ShuffleKind::Index, *part, first);

  int64_t longest = items * runLength(place, row.size);
  for (int64_t done = 0; done < row.size;) {
    SmallVector<Value> sums;
    Value column = code.i32(done), active = code.both(isWanted, isWriter());
    for (int64_t end =
             done + std::min<int64_t>(
                        longest, llvm::bit_floor<uint64_t>(row.size - done));
         done < end; ++done)
      sums.push_back(code.orZero(mask, row.at(done)));
    for (int64_t reach = lanes / 2; reach >= lanesPerItem; reach /= 2) {
      Value isLow =
          code.equal(code.rem(code.div(warp.lane, reach), 2), code.i32(0));
      size_t half = sums.size() / 2, kept = sums.size() - half;
      for (size_t at = 0; at < kept; ++at) {
        Value low = sums[at], high = sums[at + half];
        sums[at] = code.add(code.select(isLow, low, high),
                            warp.shuffle(ShuffleKind::Xor,
                                         code.select(isLow, high, low),
                                         code.i32(reach)));
      }
      sums.truncate(kept);
      if (half)
        column =
            code.add(column, code.select(isLow, code.i32(0), code.i32(half)));
      else
        active = code.both(active, isLow);
    }
    for (Value sum : sums)
      warp.keep(sum);
    writeIf(runAt(place, column, sums.size()), sums, phase::Combine::Add,
            active);
  }
}
