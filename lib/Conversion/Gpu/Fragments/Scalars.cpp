// The scalars that come of an array in fragments, such as its unit or its sum.
//
// They are first known in the lanes that hold its rows, and most are needed
// there again. So arithmetic on them waits until it is clear where it is
// wanted.

#include "FragmentEmitter.h"

#include "../GpuEmitter.h"
#include "Narrowing.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

/// A loop over chunks runs at least once, and for the same items.
static Block *blockOfSource(Block *block) {
  while (isa<scf::ForOp, tile::MatmulOp>(block->getParentOp()))
    block = block->getParentOp()->getBlock();
  return block;
}

bool FragmentEmitter::isInRows(Value scalar, Operation *user) const {
  return scalars.contains(scalar) && blockOfSource(scalar.getParentBlock()) ==
                                         blockOfSource(user->getBlock());
}

bool FragmentEmitter::worksInRows(Operation *op) const {
  return op->hasTrait<OpTrait::Elementwise>() &&
         !isa<arith::ExtFOp, arith::TruncFOp>(op) &&
         !isa<RankedTensorType>(op->getResult(0).getType()) &&
         llvm::any_of(op->getOperands(),
                      [&](Value operand) { return isInRows(operand, op); });
}

void FragmentEmitter::bindRows(Value scalar, ArrayRef<Value> values) {
  scalars[scalar].assign(values.begin(), values.end());
  items.bindLazily(scalar,
                   std::make_shared<Array>(
                       1, [this, own = Fragment(values)](Array &, int64_t) {
                         return rows.toLanes(own);
                       }));
}

void FragmentEmitter::defer(Value scalar) {
  scalars[scalar].clear();
  Operation *op = scalar.getDefiningOp();
  items.bindLazily(
      scalar, std::make_shared<Array>(1, [=, this](Array &, int64_t) {
        if (isa<tile::NarrowOp>(op))
          return rows.toLanes(rowsOf(scalar, op));
        return items.apply(
            op, llvm::map_to_vector(op->getOperands(), [&](Value each) {
              return items.scalar(each);
            }));
      }));
}

Fragment FragmentEmitter::computeRows(Value scalar) {
  llvm::SaveAndRestore line(code.loc, scalar.getLoc());
  Operation *op = scalar.getDefiningOp();
  if (auto narrow = dyn_cast<tile::NarrowOp>(op))
    return Narrowing(*this).testForZeros(narrow.getInput());
  return applyToAll(
      op, llvm::map_to_vector<3>(op->getOperands(),
                                 [&](Value each) { return rowsOf(each, op); }));
}

Fragment FragmentEmitter::rowsOf(Value scalar, Operation *user) {
  Fragment values;
  if (!isInRows(scalar, user)) {
    for (int64_t row = 0; row < rows.count; ++row)
      values.push_back(rows.of(items.scalar(scalar), row));
    return values;
  }
  values = scalars.at(scalar);
  if (values.empty())
    values = computeRows(scalar);
  return scalars[scalar] = values;
}

void FragmentEmitter::emitRowSum(tile::RowSumOp op) {
  ChunkColumns columns = columnsOf(op.getColumn(), op.getValue().getType());
  Fragment sums(2 * rows.count, code.f32(0));
  for (int64_t tile = 0; tile < columns.tiles(); ++tile) {
    Fragment terms = paddedTileOf(op.getValue(), columns, tile, op.getSize());
    for (auto [sum, term] : llvm::zip_equal(sums, terms))
      sum = code.add(sum, term);
  }
  Fragment totals = rowsOf(op.getSum(), op);
  for (auto [row, total] : llvm::enumerate(totals)) {
    Value sum = code.create<arith::AddFOp>(sums[2 * row], sums[2 * row + 1]);
    for (int64_t reach : {1, 2})
      sum = code.create<arith::AddFOp>(
          sum, warp.shuffle(ShuffleKind::Xor, sum, code.i32(reach)));
    total = code.create<arith::AddFOp>(total, sum);
  }
  bindRows(op, totals);
}

void FragmentEmitter::emitRowMax(tile::RowMaxOp op) {
  ChunkColumns columns = columnsOf(op.getColumn(), op.getValue().getType());
  Fragment totals = rowsOf(op.getMost(), op);
  for (int64_t tile = 0; tile < columns.tiles(); ++tile) {
    if (columns.isOutside(tile, op.getSize()))
      continue;
    for (auto [at, element] : llvm::enumerate(tileOf(op.getValue(), tile))) {
      Value &most = totals[at / 2];
      most = code.select(columns.has(code, warp, tile, at % 2, op.getSize()),
                         code.create<arith::MaxNumFOp>(most, element), most);
    }
  }
  for (Value &most : totals)
    for (int64_t reach : {1, 2})
      most = code.create<arith::MaxNumFOp>(
          most, warp.shuffle(ShuffleKind::Xor, most, code.i32(reach)));
  bindRows(op, totals);
}
