// Finds the loops that only copy a buffer to or from an item's stored row, and
// replaces them.

#include "StoredRows.h"

#include "phasec/Analysis/Indices.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::transforms;
using tile::AllocOp;

/// The op that gives a chunk, before any change of precision.
static Operation *sourceOf(Value chunk) {
  while (isa<arith::ExtFOp, arith::TruncFOp>(chunk.getDefiningOp()))
    chunk = chunk.getDefiningOp()->getOperand(0);
  return chunk.getDefiningOp();
}

/// If all that the loop does is to copy between the buffer and the item's row
/// in a tensor, that tensor's table or sink.
static Value findCopy(scf::ForOp loop, AllocOp buffer) {
  auto ends = llvm::make_filter_range(
      loop.getBody()->without_terminator(),
      [](Operation &op) { return !op.getNumResults(); });
  if (loop.getNumResults() || !llvm::hasSingleElement(ends) ||
      loop->getBlock() != buffer->getBlock())
    return nullptr;
  Value handle;
  ValueRange indices;
  if (auto store = dyn_cast<tile::StoreOp>(*ends.begin())) {
    auto read = dyn_cast<tile::ReadOp>(sourceOf(store.getValue()));
    if (read && !read.getOffset() && store.getBuffer() == buffer) {
      handle = read.getTable();
      indices = read.getIndices();
    }
  } else if (auto write = dyn_cast<tile::WriteOp>(*ends.begin())) {
    auto load = dyn_cast<tile::LoadOp>(sourceOf(write.getValue()));
    if (load && !load.getOffset() && load.getBuffer() == buffer &&
        write.getCombine() == phase::Combine::Set) {
      handle = write.getSink();
      indices = write.getIndices();
    }
  }
  Value item = loop->getParentOfType<tile::KernelOp>().getIndex();
  bool isSame =
      handle && llvm::equal(indices, ValueRange(item)) &&
      phase::tensorOf(handle).getColumnar() &&
      tile::hasRowsFor(handle, buffer.getType()) &&
      analysis::isBelow(item, phase::contentsOf(handle).getDimSize(0));
  return isSame ? handle : nullptr;
}

SmallVector<RowCopy> transforms::findRowCopies(AllocOp buffer) {
  SmallVector<RowCopy> copies;
  // A guard might end the item between the buffer and its write.
  if (!buffer->getBlock()->getOps<phase::GuardOp>().empty())
    return copies;
  for (Operation *user : buffer->getUsers())
    if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp()))
      if (Value handle = findCopy(loop, buffer))
        copies.push_back({loop, handle});
  return copies;
}

static Value handleAt(OpBuilder &builder, Value handle) {
  return builder.clone(*handle.getDefiningOp())->getResult(0);
}

tile::ViewOp transforms::replaceByView(AllocOp buffer, RowCopy copy) {
  OpBuilder builder(buffer);
  tile::BufferType type = buffer.getType();
  Value handle = handleAt(builder, copy.handle);
  auto view = tile::ViewOp::create(
      builder, buffer.getLoc(),
      tile::BufferType::get(type.getContext(), type.getSize(),
                            type.getElementType(), tile::Memory::Tensor),
      handle, buffer->getParentOfType<tile::KernelOp>().getIndex());
  copy.loop.erase();
  buffer.replaceAllUsesWith(view.getResult());
  buffer.erase();
  return view;
}

void transforms::copyIn(OpBuilder builder, Value handle, AllocOp buffer) {
  Location loc = buffer.getLoc();
  handle = handleAt(builder, handle);
  Value always =
      arith::ConstantOp::create(builder, loc, builder.getBoolAttr(true));
  Operation *copy =
      tile::CopyInOp::create(builder, loc, handle, buffer, always);
  Operation *first = buffer->getBlock()->getTerminator();
  for (Operation *user : buffer->getUsers()) {
    user = buffer->getBlock()->findAncestorOpInBlock(*user);
    if (copy->isBeforeInBlock(user) && user->isBeforeInBlock(first))
      first = user;
  }
  builder.setInsertionPoint(first);
  if (!isa<tile::AwaitOp>(first->getPrevNode()))
    tile::AwaitOp::create(builder, loc);
}

void transforms::replaceByCopyOp(AllocOp buffer, RowCopy copy) {
  OpBuilder builder(copy.loop->getNextNode());
  if (copy.fillsBuffer()) {
    copyIn(builder, copy.handle, buffer);
  } else {
    Value sink = handleAt(builder, copy.handle);
    Location loc = copy.loop.getLoc();
    tile::CopyOutOp::create(builder, loc, buffer, sink,
                            phase::createIndex(builder, loc, 0), 1);
  }
  copy.loop.erase();
}
