// Marks what writes depend on, and erases the rest. Marking from the writes,
// rather than counting uses, also finds carried values that only feed each
// other.

#include "Rewrites.h"

#include "llvm/ADT/BitVector.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// Whether each result of `op` comes from one operand of its terminators.
static bool hasSeparableResults(Operation *op) {
  return isa<MapOp, ScanOp, scf::IfOp>(op);
}

namespace {

class Liveness {
public:
  explicit Liveness(Operation *kernel) {
    mark(kernel);
    kernel->walk([&](Operation *op) {
      if (op->getNumRegions() == 0 && !isa<GuardOp>(op) &&
          !isMemoryEffectFree(op))
        mark(op);
    });
    while (!pending.empty())
      trace(pending.pop_back_val());
  }

  bool isLive(Operation *op) const { return ops.contains(op); }
  bool isLive(Value value) const { return values.contains(value); }

private:
  void mark(ValueRange range) {
    for (Value value : range)
      if (values.insert(value).second)
        pending.push_back(value);
  }

  void mark(Operation *op) {
    if (!ops.insert(op).second)
      return;
    if (!isa<SymbolOpInterface>(op))
      mark(op->getParentOp());
    if (auto scan = dyn_cast<ScanOp>(op))
      for (GuardOp guard : scan.getBody()->getOps<GuardOp>())
        mark(guard.getOperation());
    if (hasSeparableResults(op))
      return mark(op->getOperand(0));
    mark(op->getOperands());
    for (Region &region : op->getRegions())
      if (!region.empty())
        mark(region.front().getTerminator()->getOperands());
  }

  /// Marks what `value` is made from.
  void trace(Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      auto scan = dyn_cast<ScanOp>(argument.getOwner()->getParentOp());
      if (scan && argument != scan.getIndex())
        mark(scan.getResult(argument.getArgNumber() - 1));
      return;
    }
    Operation *op = value.getDefiningOp();
    mark(op);
    if (!hasSeparableResults(op))
      return;
    unsigned number = cast<OpResult>(value).getResultNumber();
    if (auto scan = dyn_cast<ScanOp>(op)) {
      if (value == scan.getTrips())
        return;
      if (number < scan.getInits().size())
        mark(scan.getInits()[number]);
    }
    for (Region &region : op->getRegions())
      mark(region.front().getTerminator()->getOperand(number));
  }

  DenseSet<Operation *> ops;
  DenseSet<Value> values;
  SmallVector<Value> pending;
};

} // namespace

/// Replaces `op` by one without the `dead` results, which its body no longer
/// yields or reads.
static void dropResults(Operation *op, const BitVector &dead) {
  if (auto map = dyn_cast<MapOp>(op))
    map.setNumStacked(llvm::count_if(map.getStacked(), [&](OpResult result) {
      return !dead[result.getResultNumber()];
    }));
  if (auto scan = dyn_cast<ScanOp>(op))
    for (size_t number : llvm::reverse(llvm::seq(scan.getInits().size())))
      if (dead[number]) {
        scan->eraseOperand(number + 1);
        scan.getBody()->eraseArgument(number + 1);
      }
  SmallVector<Value> kept;
  for (OpResult result : op->getResults())
    if (!dead[result.getResultNumber()])
      kept.push_back(result);
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       ValueRange(kept).getTypes(),
                       op->getAttrDictionary().getValue());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *narrow = OpBuilder(op).create(state);
  for (auto [from, to] : llvm::zip_equal(kept, narrow->getResults()))
    from.replaceAllUsesWith(to);
  op->erase();
}

/// Works from the last op to the first, so that users go before what they use.
static bool sweep(Operation *parent, const Liveness &liveness) {
  BitVector dead(parent->getNumResults());
  if (hasSeparableResults(parent))
    for (OpResult result : parent->getResults())
      dead[result.getResultNumber()] = !liveness.isLive(result);
  if (isa<ScanOp>(parent))
    dead.reset(dead.size() - 1);

  bool changed = dead.any();
  for (Region &region : parent->getRegions())
    for (Block &block : region) {
      for (int number = dead.find_last(); number >= 0;
           number = dead.find_prev(number))
        block.back().eraseOperand(number);
      for (Operation &op :
           llvm::make_early_inc_range(llvm::drop_begin(llvm::reverse(block))))
        if (!liveness.isLive(&op)) {
          op.erase();
          changed = true;
        } else if (op.getNumRegions()) {
          changed |= sweep(&op, liveness);
        }
    }
  if (dead.any())
    dropResults(parent, dead);
  return changed;
}

bool phase::removeDeadCode(Operation *kernel) {
  return sweep(kernel, Liveness(kernel));
}
