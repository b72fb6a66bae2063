// What a kernel's wide arrays would cost if they stayed whole, in registers.

#include "phasec/Transforms/Tiling.h"

#include "Layers.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

static int64_t wideSizeOf(Value value) {
  auto array = dyn_cast<RankedTensorType>(value.getType());
  return array && sizeOf(array) >= narrowestTiled ? sizeOf(array) : 0;
}

/// Whether an op's result is read or made where it is used, and never waits. An
/// item's own floats are read once, for all their users.
static bool isMadeOnDemand(Operation *op) {
  if (isa_and_present<arith::ExtFOp, tile::ScaleOp>(op) || View::of(op))
    return isMadeOnDemand(op->getOperand(0).getDefiningOp());
  if (auto read = dyn_cast_or_null<GatherOp>(op))
    return !tensorOf(read.getTable()).getColumnar() ||
           !getElementTypeOrSelf(read.getType()).isF32();
  return isa_and_present<arith::ConstantOp, SplatOp>(op);
}

/// Arithmetic is emitted when a product or a write asks for it. From then on
/// its result waits for its last user. Products that it combines each make a
/// group of columns at a time, and all groups but the last wait too.
static int64_t countWaiting(Block &block) {
  // What nothing uses is never emitted, and so counts as done.
  DenseSet<Operation *> done;
  for (Operation &op : llvm::reverse(block.without_terminator()))
    if (isMemoryEffectFree(&op) &&
        llvm::all_of(op.getUsers(),
                     [&](Operation *user) { return done.contains(user); }))
      done.insert(&op);
  DenseSet<Value> waiting;
  int64_t groups = 0;
  auto emit = [&](auto &emit, Operation *op) -> void {
    if (!op || op->getBlock() != &block || !done.insert(op).second)
      return;
    if (isa<tile::MmaOp>(op))
      groups += std::min(wideSizeOf(op->getResult(0)), widestChunk);
    for (Value operand : op->getOperands())
      emit(emit, operand.getDefiningOp());
    for (Value operand : op->getOperands())
      if (llvm::all_of(operand.getUsers(), [&](Operation *user) {
            return done.contains(block.findAncestorOpInBlock(*user));
          }))
        waiting.erase(operand);
    for (Value result : op->getResults())
      if (wideSizeOf(result) && !isMadeOnDemand(op) &&
          getElementTypeOrSelf(result).isF32())
        waiting.insert(result);
  };

  int64_t most = 0;
  for (Operation &op : block) {
    for (Region &region : op.getRegions())
      for (Block &inner : region)
        most = std::max(most, countWaiting(inner));
    auto product = dyn_cast<tile::MmaOp>(op);
    if (done.contains(&op) ||
        (!product && isMemoryEffectFree(&op) && !op.getNumRegions()))
      continue;
    groups = 0;
    emit(emit, product ? product.getInput().getDefiningOp() : &op);
    int64_t total = 0;
    for (Value value : waiting)
      if (llvm::any_of(value.getUsers(), [&](Operation *user) {
            return !isa<tile::MmaOp, OuterAddOp, tile::NarrowOp>(user) &&
                   !done.contains(user);
          }))
        total += wideSizeOf(value);
    most = std::max({most, total, groups - widestChunk});
  }
  return most;
}

int64_t transforms::countWaitingElements(tile::KernelOp kernel) {
  return countWaiting(*kernel.getBody());
}

static int64_t widestIn(Block &block) {
  int64_t widest = 0;
  for (Operation &op : block) {
    if (isa<SumOp, ScatterOp>(op) &&
        !isa_and_present<MapOp, ScanOp>(Layers::inputOf(&op).getDefiningOp()))
      widest = std::max(widest, wideSizeOf(Layers::inputOf(&op)));
    if (op.getNumRegions() && holdsTiledBlocks(&op))
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          widest = std::max(widest, widestIn(inner));
  }
  return widest;
}

int64_t transforms::findWidestRow(tile::KernelOp kernel) {
  return widestIn(*kernel.getBody());
}

int64_t transforms::countWideInstructions(tile::KernelOp kernel) {
  int64_t elements = 0;
  kernel.walk([&](Operation *op) {
    if (isa<ScatterOp>(op))
      elements += wideSizeOf(op->getOperands().back());
    else if (isa<math::ExpOp, math::LogOp, math::SinOp, math::CosOp,
                 math::TanhOp, math::Atan2Op>(op))
      elements += 6 * wideSizeOf(op->getResult(0));
    else if (isa<tile::MmaOp, GatherOp>(op) ||
             op->hasTrait<OpTrait::Elementwise>())
      elements += wideSizeOf(op->getResult(0));
  });
  // Two lanes share an item.
  return elements / 2;
}
