// Verifies the ops by which a warp's rays share its lanes.

#include "phasec/Dialect/Tile/PoolOps.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::tile;

#define GET_OP_CLASSES
#include "Tile/PoolOps.cpp.inc"

int64_t tile::wordsOfSlot(Operation *scope) {
  int64_t words = 0;
  scope->walk(
      [&](DealOp deal) { words = std::max<int64_t>(words, deal.getWords()); });
  return words;
}

std::optional<int64_t> tile::wordsOfEntry(Operation *scope) {
  std::optional<int64_t> most;
  scope->walk([&](EnqueueOp enqueue) {
    int64_t words = 0;
    for (Type type : enqueue.getValues().getTypes())
      words += phase::sizeOf(type);
    most = std::max(most.value_or(0), words);
  });
  return most;
}

int64_t tile::bytesOfSlot(Operation *scope) {
  // An entry also names its item.
  return 4 * (wordsOfSlot(scope) + 2 * (wordsOfEntry(scope).value_or(-1) + 1));
}

Operation *tile::scopeOf(Operation *op) {
  Operation *parent = op->getParentOp();
  return isa<PoolOp>(parent) ? parent->getParentOp() : parent;
}

static DealOp dealOf(Value first) {
  auto deal = first.getDefiningOp<DealOp>();
  return deal && first == deal.getFirst() ? deal : nullptr;
}

static LogicalResult verifyWords(Operation *op, int64_t word, Type type) {
  DealOp deal = dealOf(op->getOperand(0));
  if (!deal)
    return op->emitOpError("needs the first slot of a deal");
  if (word < 0 || std::cmp_greater(word + phase::sizeOf(type), deal.getWords()))
    return op->emitOpError("does not fit in a slot");
  return success();
}

LogicalResult DealOp::verify() {
  if (!getQueued())
    return success();
  auto scan = (*this)->getParentOfType<phase::ScanOp>();
  std::optional<int64_t> entry = scan ? wordsOfEntry(scan) : std::nullopt;
  if (!entry)
    return emitOpError("needs a scan around it that enqueues");
  if (std::cmp_greater(*entry, getWords()))
    return emitOpError("has fewer words than the queue's entries");
  return success();
}

LogicalResult PutOp::verify() {
  return verifyWords(*this, getWord(), getValue().getType());
}

LogicalResult GetOp::verify() {
  return verifyWords(*this, getWord(), getType());
}

LogicalResult PoolOp::verify() {
  DealOp deal = dealOf(getFirst());
  if (!deal || deal->getBlock() != (*this)->getBlock())
    return emitOpError("needs the first slot of a deal in its block");
  if (getBody()->getArgumentTypes() != TypeRange(getCount().getType()))
    return emitOpError("needs a body that takes the turn");
  return success();
}
