// Follows uses forward from some sources.

#include "Dependence.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// The values that are computed from, or stand for, one operand.
static SmallVector<Value> successors(OpOperand &use) {
  Operation *op = use.getOwner();
  unsigned number = use.getOperandNumber();
  auto scanSlot = [](ScanOp scan, unsigned slot) -> SmallVector<Value> {
    if (slot < scan.getInits().size())
      return {scan.getResult(slot), scan.getCarried()[slot]};
    return {scan.getResult(slot)};
  };
  if (auto scan = dyn_cast<ScanOp>(op); scan && number > 0)
    return scanSlot(scan, number - 1);
  if (isa<ScanOp, MapOp, scf::IfOp>(op))
    return {};
  if (!op->hasTrait<OpTrait::IsTerminator>())
    return op->getResults();

  Operation *parent = op->getParentOp();
  if (auto scan = dyn_cast<ScanOp>(parent))
    return scanSlot(scan, number);
  auto custom = dyn_cast<CustomOp>(parent);
  if (isa<KernelOp>(parent) ||
      (custom && op->getParentRegion() == &custom.getTangent()))
    return {};
  return {parent->getResult(number)};
}

Dependence::Dependence(ValueRange sources, function_ref<bool(Value)> admits)
    : values(sources.begin(), sources.end()) {
  SmallVector<Value> pending(sources);
  while (!pending.empty())
    for (OpOperand &use : pending.pop_back_val().getUses())
      for (Value value : successors(use))
        if ((!admits || admits(value)) && values.insert(value).second)
          pending.push_back(value);
}

Dependence Dependence::onTangents(KernelOp kernel) {
  SmallVector<Value> sources;
  kernel.walk([&](TangentOp tangent) { sources.push_back(tangent); });
  return Dependence(sources);
}

bool Dependence::containsAny(ValueRange range) const {
  return llvm::any_of(range, [&](Value value) { return contains(value); });
}

void Dependence::extendTo(const IRMapping &mapping) {
  // A copy may have the address of a value that has since been erased.
  for (auto [original, copy] : mapping.getValueMap())
    if (contains(original))
      values.insert(copy);
    else
      values.erase(copy);
}
