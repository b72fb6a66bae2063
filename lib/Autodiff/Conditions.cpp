// Numbers the values that conditions are made from.

#include "Conditions.h"

#include "phasec/Dialect/Phase/Ops.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// Searches end here, which only loses knowledge.
static constexpr int deepest = 16;
static constexpr size_t mostImplied = 16;

Operation *autodiff::loopOfIndex(Value value) {
  auto index = dyn_cast<BlockArgument>(value);
  Operation *loop = index ? index.getOwner()->getParentOp() : nullptr;
  return isa_and_present<MapOp, ScanOp>(loop) && index.getArgNumber() == 0
             ? loop
             : nullptr;
}

Value Conditions::original(Value value, int depth) {
  if (Value known = originals.lookup(value))
    return known;
  SmallVector<const void *> key;
  Operation *op = value.getDefiningOp();
  if (Operation *loop = loopOfIndex(value)) {
    key = {loop->getBlock()};
  } else if (!op || op->getNumRegions() || !isMemoryEffectFree(op) || !depth) {
    return value;
  } else if (auto read = dyn_cast<ExtractOp>(op)) {
    auto map = read.getArray().getDefiningOp<MapOp>();
    Operation *reader = loopOfIndex(read.getIndex());
    unsigned number =
        map ? cast<OpResult>(read.getArray()).getResultNumber() : 0;
    if (map && number < map.getNumStacked() && reader &&
        reader->getBlock() == map->getBlock())
      return original(map.getYield()->getOperand(number), depth - 1);
  }
  if (op) {
    key = {op->getName().getAsOpaquePointer(),
           op->getAttrDictionary().getAsOpaquePointer(),
           value.getType().getAsOpaquePointer()};
    for (Value operand : op->getOperands())
      key.push_back(original(operand, depth - 1).getAsOpaquePointer());
  }
  return originals[value] = computations.try_emplace(key, value).first->second;
}

Condition Conditions::name(Value value, bool holds) {
  value = original(value, deepest);
  auto flip = value.getDefiningOp<arith::XOrIOp>();
  return flip && matchPattern(flip.getRhs(), m_One())
             ? name(flip.getLhs(), !holds)
             : Condition(value, holds);
}

/// `value` is true, or a count above zero. A ray loop that was taken out of a
/// branch has a count of zero where the branch is not taken.
void Conditions::addImplied(Value value, SmallVectorImpl<Condition> &found) {
  bool isCondition = value.getType().isInteger(1);
  if (isCondition) {
    found.push_back(name(value, true));
    if (!found.back().second)
      return;
    value = found.back().first;
  }
  Operation *op = value.getDefiningOp();
  auto choice = dyn_cast_if_present<arith::SelectOp>(op);
  auto scan = dyn_cast_if_present<ScanOp>(op);
  if (scan && value == scan.getTrips())
    addImplied(scan.getCount(), found);
  else if ((choice && matchPattern(choice.getFalseValue(), m_Zero())) ||
           (isCondition ? isa_and_present<arith::AndIOp>(op)
                        : isa_and_present<arith::MinSIOp>(op)))
    for (Value operand : op->getOperands().take_front(2))
      if (found.size() < mostImplied)
        addImplied(operand, found);
}

SmallVector<Condition> Conditions::within(Operation *op) {
  SmallVector<Condition> found;
  addImplied(op->getOperand(0), found);
  return found;
}
