// Brings a kernel's packed matrices to where its products read them.

#include "Weights.h"

#include "phasec/Analysis/Matrices.h"
#include "phasec/Dialect/Tile/PoolOps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::analysis;
using namespace phasec::conversion;

int64_t Weights::bytesFor(tile::KernelOp kernel) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  if (int64_t total = bytesOfMatrices(kernel); total <= schedule.getStaged())
    return total;
  // Each slot of a pipeline buffer takes at least 128 bytes.
  return schedule.getStaged() < 128 * schedule.getDepth()
             ? 0
             : schedule.getStaged();
}

Weights::Weights(IrBuilder &code, Warp &warp, tile::KernelOp kernel,
                 Value space)
    : code(code), warp(warp), kernel(kernel), space(space),
      threads(warpSize * kernel.getScheduleAttr().getWarps()),
      numSlots(kernel.getScheduleAttr().getDepth()) {
  if (bytesFor(kernel) < bytesOfMatrices(kernel))
    slotBytes = llvm::alignDown(bytesFor(kernel) / numSlots, 128);
  if (!slotBytes)
    return;
  int64_t surplus = 0;
  kernel.walk([&](tile::MmaOp op) {
    Operation *parent = tile::scopeOf(op);
    if (parent == kernel) {
      surplus -= bytesOfMatrix(op);
    } else if (isa<phase::MapOp, phase::ScanOp>(parent) &&
               parent->getParentOp() == kernel) {
      surplus += bytesOfMatrix(op);
      scopes.insert(parent);
    }
  });
  if (surplus <= 0)
    scopes = {kernel};
}

void Weights::copy(Value to, Value from, int64_t offset, int64_t bytes) {
  // A warp's copies are adjacent, since an instruction has room for only a
  // short offset into global memory.
  constexpr int64_t together = 4;
  Type byte = code.builder.getI8Type();
  int64_t pieces = bytes / 16;
  for (int64_t first = 0; first < pieces; first += together * threads) {
    int64_t copies =
        std::min(together, llvm::divideCeilSigned(pieces - first, threads));
    Value own = code.add(code.mul(warp.index, copies * warpSize), warp.lane);
    Value start = code.mul(own, 16);
    Value target = code.advance(to, byte, start);
    Value source = code.advance(code.advance(from, byte, start), byte,
                                code.i32(offset + 16 * first));
    for (int64_t each = 0; each < copies * warpSize; each += warpSize)
      warp.copyAsync(target, 16 * (first + each), source, 16 * each,
                     first + copies * threads <= pieces
                         ? code.boolean(true)
                         : code.less(code.add(own, each), pieces - first));
  }
}

Value Weights::slotAt(Value slot) {
  return code.advance(space, code.builder.getI8Type(),
                      code.mul(slot, slotBytes));
}

void Weights::begin(function_ref<Value(Value)> pointerOf) {
  if (slotBytes || !bytesFor(kernel))
    return;
  int64_t offset = 0;
  for (auto [name, op] : matricesOf(kernel)) {
    residents[name] = offset;
    copy(code.advance(space, code.builder.getI8Type(), code.i32(offset)),
         pointerOf(op.getMatrix()), 0, bytesOfMatrix(op));
    offset += bytesOfMatrix(op);
  }
  warp.commitCopies();
  warp.awaitCopies(0);
}

void Weights::open() {
  currentSlot = code.variable(code.i32(numSlots - 1));
  start = &code.builder.getBlock()->back();
}

int64_t Weights::mostBytes(tile::MmaOp op) const {
  return streamsIn(tile::scopeOf(op)) ? slotBytes : INT32_MAX;
}

Value Weights::fetch(tile::MmaOp op, Value matrix, int64_t offset,
                     int64_t bytes) {
  Type byte = code.builder.getI8Type();
  if (residents.contains(nameOfMatrix(op)))
    return code.advance(space, byte,
                        code.i32(residents.at(nameOfMatrix(op)) + offset));
  if (!streamsIn(tile::scopeOf(op)) || bytes > slotBytes)
    return code.advance(matrix, byte, code.i32(offset));

  if (ring) {
    ring->advance();
    stream.push_back({matrix, offset, bytes, nullptr, nullptr});
    return slotAt(ring->currentSlot());
  }
  // Past the barrier, this part has arrived and every warp has done with the
  // last.
  warp.awaitCopies(numSlots - 2);
  Value last = code.load(code.builder.getI32Type(), currentSlot);
  Value slot = code.orZero(code.less(last, numSlots - 1), code.add(last, 1));
  code.store(slot, currentSlot);
  stream.push_back(
      {matrix, offset, bytes, last, &code.builder.getBlock()->back()});
  return slotAt(slot);
}

// Before its product, a warp would have to wait for all others to leave a slot.
void Weights::endProduct() {
  if (stream.empty() || stream.back().anchor)
    return;
  ring->release();
  stream.back().anchor = &code.builder.getBlock()->back();
}

void Weights::request(const Part &part, Value slot) {
  if (!ring) {
    copy(slotAt(slot), part.matrix, part.offset, part.bytes);
    return warp.commitCopies();
  }
  int64_t warps = ring->fillers;
  int64_t share = llvm::alignTo(llvm::divideCeil(part.bytes, warps), 16);
  Value first = code.mul(ring->own, share), bytes = code.i32(share);
  if (share * warps > part.bytes) {
    first = code.binary<arith::MinUIOp>(first, code.i32(part.bytes));
    bytes = code.binary<arith::MinUIOp>(code.sub(code.i32(part.bytes), first),
                                        bytes);
  }
  Type byte = code.builder.getI8Type();
  Value to = code.advance(slotAt(ring->claimSlot(bytes)), byte, first);
  ring->copy(to, code.advance(part.matrix, byte, code.add(first, part.offset)),
             bytes);
}

void Weights::close() {
  if (stream.empty())
    return;
  // What was requested for a round that never came must land before the
  // pipeline buffer is filled again, or the block ends.
  for (int64_t slot = 1; ring && slot < numSlots; ++slot)
    ring->advance();
  if (!ring)
    warp.awaitCopies(0);
  OpBuilder::InsertionGuard guard(code.builder);
  code.builder.setInsertionPointAfter(start);
  for (int64_t slot = 0; slot < numSlots - 1; ++slot)
    request(stream[slot % stream.size()], code.i32(slot));
  for (auto [which, part] : llvm::enumerate(stream)) {
    code.builder.setInsertionPointAfter(part.anchor);
    request(stream[(which + numSlots - 1) % stream.size()], part.freeSlot);
  }
  stream.clear();
}
