// Finds the results of loops and branches that are known without running them.

#include "Rewrites.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

static bool redirect(Value from, Value to) {
  bool used = !from.use_empty();
  from.replaceAllUsesWith(to);
  return used;
}

/// Makes the results that come from one yielded value share the first of them.
static bool mergeRepeats(ValueRange results, ValueRange yielded) {
  llvm::SmallDenseMap<Value, Value> first;
  bool changed = false;
  for (auto [result, value] : llvm::zip(results, yielded))
    if (auto [entry, isNew] = first.try_emplace(value, result); !isNew)
      changed |= redirect(result, entry->second);
  return changed;
}

static bool forward(MapOp map) {
  ValueRange yielded = map.getYield()->getOperands();
  bool changed = mergeRepeats(map.getStacked(), yielded);
  changed |=
      mergeRepeats(map.getSummed(), yielded.drop_front(map.getNumStacked()));
  return changed;
}

static bool forward(ScanOp scan) {
  ValueRange yielded = scan.getYield()->getOperands();
  bool changed = mergeRepeats(scan.getStacked(),
                              yielded.drop_front(scan.getInits().size()));
  // Equal constants are one value by now, since the init dominates the body.
  for (auto [init, carried, next, last] :
       llvm::zip(scan.getInits(), scan.getCarried(), yielded, scan.getFinals()))
    if (next == carried || next == init) {
      changed |= redirect(carried, init);
      changed |= redirect(last, init);
    }
  if (scan.getBody()->getOps<GuardOp>().empty())
    changed |= redirect(scan.getTrips(), scan.getCount());
  return changed;
}

/// A result that neither side computes is a `select`.
static bool forward(scf::IfOp branch) {
  OpBuilder builder(branch);
  auto isComputed = [&](Value value) {
    return value.getParentBlock()->getParentOp() == branch &&
           !matchPattern(value, m_Constant());
  };
  auto outside = [&](Value value) -> Value {
    return value.getParentBlock()->getParentOp() == branch
               ? builder.clone(*value.getDefiningOp())->getResult(0)
               : value;
  };
  bool changed = false;
  for (OpResult result : branch.getResults()) {
    Value ifTrue = branch.thenYield().getOperand(result.getResultNumber());
    Value ifFalse = branch.elseYield().getOperand(result.getResultNumber());
    if (result.use_empty() || isComputed(ifTrue) || isComputed(ifFalse))
      continue;
    ifTrue = outside(ifTrue);
    ifFalse = outside(ifFalse);
    changed |= redirect(result, arith::SelectOp::create(
                                    builder, branch.getLoc(),
                                    branch.getCondition(), ifTrue, ifFalse));
  }
  return changed;
}

bool phase::forwardResults(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<MapOp, ScanOp, scf::IfOp>([](auto known) { return forward(known); })
      .Default(false);
}
