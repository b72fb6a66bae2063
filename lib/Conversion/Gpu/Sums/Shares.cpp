// The weights of a block's items in a sum whose operands have units.
//
// The shares are `f16`, and lie in the two gaps of each warp's staging area, in
// the order in which the lanes of an `mma.sync` need them.

#include "BlockSumEmitter.h"

#include "../GpuEmitter.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A new top is this many times what is needed, so that it seldom grows again.
static constexpr double topMargin = 16;

/// Where an operand has room above it, shares are this many powers of two
/// larger, which keeps that operand's smaller elements from underflowing.
static constexpr int64_t shareBoost = 5;

static bool hasRoom(Value operand) {
  return std::cmp_less_equal(*operand.getDefiningOp<tile::ScaleOp>().getTop(),
                             tile::highestTop - shareBoost);
}

static void findFactors(Value unit, Shares &shares) {
  auto read = unit.getDefiningOp<phase::GatherOp>();
  if (auto product = unit.getDefiningOp<arith::MulFOp>()) {
    findFactors(product.getLhs(), shares);
    findFactors(product.getRhs(), shares);
  } else if (read && read.getIndices().empty()) {
    shares.common.push_back(read.getTable());
  } else {
    shares.own.push_back(unit);
  }
}

// The layers of a chain differ only in the units of their matrices, and so have
// the same shares.
Shares BlockSumEmitter::weigh(Operation *op, ArrayRef<Value> units,
                              int64_t place) {
  Shares shares{.place = place};
  for (Value unit : units)
    findFactors(unit, shares);
  if (auto outer = cast<tile::BlockSumOp>(op);
      outer.getColumns() && !place &&
      (hasRoom(outer.getRows()) || hasRoom(outer.getColumns()))) {
    shares.largest = 1 << shareBoost;
    shares.fitsRows = hasRoom(outer.getRows());
    shares.fitsColumns = hasRoom(outer.getColumns());
  }
  auto &[lastOp, last] = lastShares[place];
  if (lastOp && lastOp->getBlock() == op->getBlock() &&
      lastOp->isBeforeInBlock(op) &&
      std::ranges::is_permutation(last.own, shares.own) &&
      last.largest == shares.largest &&
      op->getBlock()->getOps<phase::GuardOp>().empty()) {
    shares.top = last.top;
    shares.grew = last.grew;
    shares.shrinkage = last.shrinkage;
    return shares;
  }
  shares.weight = code.f32(1);
  for (Value unit : shares.own)
    shares.weight = code.mul(shares.weight, emitter.scalar(unit));
  shares.weight = code.orZero(emitter.mask, shares.weight);
  emitter.beforeItems([&] { shares.top = code.variable(code.f32(0)); });
  lastOp = op;
  return shares;
}

Value BlockSumEmitter::unitOfSum(const Shares &shares) {
  // The factors may be far from 1, on either side.
  Type f32 = code.builder.getF32Type(), f64 = code.builder.getF64Type();
  Value unit = code.convert<arith::ExtFOp>(code.load(f32, shares.top), f64);
  unit = code.mul(
      unit, code.constant(code.builder.getF64FloatAttr(1 / shares.largest)));
  for (Value table : shares.common)
    unit = code.mul(unit, code.convert<arith::ExtFOp>(
                              code.load(f32, emitter.pointerOf(table)), f64));
  return code.convert<arith::TruncFOp>(unit, f32);
}

Value BlockSumEmitter::largestInBlock(Value weight) {
  Type f32 = weight.getType();
  weight = warp.combineLanes(simt::ReduceKind::Max, weight);
  auto slotOf = [&](Value index) {
    return code.advance(
        emitter.sharedMemory(0, emitter.stagingBytes * schedule.getWarps()),
        code.builder.getI8Type(), code.mul(index, emitter.stagingBytes));
  };
  code.ifThen(code.equal(warp.lane, code.i32(0)),
              [&] { code.store(weight, slotOf(warp.index)); });
  warp.synchronizeBlock();
  for (int64_t each = 0; each < schedule.getWarps(); ++each)
    weight = code.binary<arith::MaxNumFOp>(
        weight, code.load(f32, slotOf(code.i32(each))));
  warp.synchronizeBlock();
  return weight;
}

Value BlockSumEmitter::placeOfShares(const Shares &shares, Value warpIndex,
                                     Value bytes) {
  Value offset = code.add(code.mul(warpIndex, emitter.stagingBytes), bytes);
  return code.advance(
      emitter.sharedMemory(0, emitter.stagingBytes * schedule.getWarps()),
      code.builder.getI8Type(),
      code.add(offset, shares.place * emitter.stagingBytes / 2 + 16 * width));
}

void BlockSumEmitter::meet(MutableArrayRef<Shares> wanted) {
  SmallVector<Shares *> fresh;
  for (Shares &shares : wanted)
    if (shares.weight)
      fresh.push_back(&shares);
  auto all = llvm::make_pointee_range(fresh);
  if (fresh.empty())
    return warp.synchronizeBlock();
  Type f32 = code.builder.getF32Type();
  auto inverse = [&](Value unit) {
    return tile::createInverse(code.builder, code.loc, unit);
  };
  Value exceeds = code.boolean(false);
  for (const Shares &shares : all)
    exceeds = code.binary<arith::OrIOp>(
        exceeds, code.compare(arith::CmpFPredicate::OGT, shares.weight,
                              code.load(f32, shares.top)));
  // The vote tells ptxas that the warp stays together.
  Value grew = warp.any(warp.anyInBlock(exceeds));
  SmallVector<Value> shrinkages =
      code.unless(grew, SmallVector<Value>(fresh.size(), code.f32(1)), [&] {
        SmallVector<Value> ratios;
        for (const Shares &shares : all) {
          Value old = code.load(f32, shares.top);
          Value top = code.binary<arith::MaxNumFOp>(
              old,
              code.mul(largestInBlock(shares.weight), code.f32(topMargin)));
          code.store(top, shares.top);
          ratios.push_back(code.mul(old, inverse(top)));
        }
        return ratios;
      });

  // A lane of the product holds items 2t and 2t + 1, and those eight later.
  Value own = code.div(warp.lane, emitter.lanesPerItem);
  Value position =
      code.add(code.add(code.mul(code.div(own, 16), 16), code.rem(own, 2)),
               code.add(code.mul(code.div(code.rem(own, 8), 2), 4),
                        code.mul(code.rem(code.div(own, 8), 2), 2)));
  for (auto [each, shrinkage] : llvm::zip_equal(all, shrinkages)) {
    Shares &shares = each;
    shares.grew = grew;
    shares.shrinkage = shrinkage;
    lastShares[shares.place].second = shares;
    Value share = code.mul(shares.weight, inverse(code.load(f32, shares.top)));
    share = code.mul(share, code.f32(shares.largest));
    code.ifThen(emitter.isWriter(), [&] {
      code.store(emitter.toStorage(share, warp.half),
                 placeOfShares(shares, warp.index, code.mul(position, 2)));
    });
  }
}

std::pair<Value, Value> BlockSumEmitter::sharesOf(const Shares &shares,
                                                  Value first, int64_t item) {
  Value four = code.load(
      VectorType::get(4, warp.half),
      placeOfShares(
          shares, code.add(code.div(first, width), item / width),
          code.add(code.mul(code.rem(warp.lane, 4), 8), 2 * (item % width))));
  auto pairAt = [&](int32_t at) -> Value {
    return code.create<LLVM::ShuffleVectorOp>(four, four,
                                              ArrayRef<int32_t>{at, at + 1});
  };
  return {pairAt(0), pairAt(2)};
}
