// What it costs when every item of a kernel computes the same array for itself.

#include "Elaborate/Build/RepeatedWork.h"

#include "Elaborate/Build/LargeArrays.h"

#include "llvm/ADT/SetVector.h"

using namespace phasec;
using namespace phasec::frontend;

/// An item can hold a smaller array.
static constexpr int64_t fewestToTakeApart = 512;
/// Some more arithmetic costs less than the memory for a whole array does.
static constexpr double leewayOfParts = 4;

/// How often an op runs its regions, at most.
static double tripsOf(mlir::Operation *op) {
  if (auto map = dyn_cast<phase::MapOp>(op))
    return double(map.getBound());
  auto scan = dyn_cast<phase::ScanOp>(op);
  return scan ? double(scan.getBound()) : 1;
}

/// Arithmetic on indices does not count.
static int64_t operationsOf(mlir::Operation *op) {
  if (!op->hasTrait<mlir::OpTrait::Elementwise>() && !isa<phase::SumOp>(op))
    return 0;
  mlir::Type type = op->getOperands().back().getType();
  return type.isInteger() ? 0 : phase::sizeOf(type);
}

double frontend::workOf(mlir::Value value, mlir::Block &block,
                        function_ref<bool(mlir::Operation *)> counts) {
  llvm::SetVector<mlir::Operation *> needed;
  auto need = [&](mlir::Value used) {
    if (mlir::Operation *source = used.getDefiningOp())
      needed.insert(source);
  };
  need(value);
  double work = 0;
  for (size_t next = 0; next < needed.size(); ++next) {
    mlir::Operation *op = needed[next], *outer = op;
    double times = 1;
    // Up to `block`, or to one around it.
    while (!outer->getParentRegion()->isAncestor(block.getParent())) {
      outer = outer->getParentOp();
      times *= tripsOf(outer);
    }
    if (!counts(outer))
      continue;
    work += times * double(operationsOf(op));
    llvm::for_each(op->getOperands(), need);
    for (mlir::Region &region : op->getRegions())
      for (mlir::Block &body : region)
        needed.insert(body.getTerminator());
  }
  return work;
}

RepeatedWork::RepeatedWork(phase::KernelOp kernel) {
  kernel.walk([&](phase::SinkOp sink) {
    written.insert(sink.getTensorAttr().getAttr());
  });
  kernel.getBody()->walk([&](mlir::Operation *op) {
    if (isRepeated(op))
      repeated.insert(op);
  });
}

/// A part is read later than the whole was, so its tensors must not change.
bool RepeatedWork::isRepeated(mlir::Operation *op) {
  auto isAlike = [&](mlir::Value value) {
    return repeated.contains(value.getDefiningOp()) ||
           op->isAncestor(value.getParentBlock()->getParentOp());
  };
  return op->getNumResults() &&
         !op->walk([&](mlir::Operation *inner) {
              auto table = dyn_cast<phase::TableOp>(inner);
              bool changes =
                  table && written.contains(table.getTensorAttr().getAttr());
              return changes || !llvm::all_of(inner->getOperands(), isAlike)
                         ? mlir::WalkResult::interrupt()
                         : mlir::WalkResult::advance();
            }).wasInterrupted() &&
         mlir::isMemoryEffectFree(op);
}

/// Whether it reads rows, only for one read of those that follows at once.
static bool isOnlyIndexed(mlir::Operation *op) {
  return isa_and_present<phase::ExtractOp, phase::SliceOp>(op) &&
         op->hasOneUse() && isa<mlir::ShapedType>(op->getResult(0).getType()) &&
         isa<phase::ExtractOp, phase::SliceOp>(*op->user_begin()) &&
         op->user_begin()->getBlock() == op->getBlock();
}

std::optional<double> RepeatedWork::allowanceFor(mlir::Operation *read) {
  // In `a[i][j]`, the last read stands for both.
  if (isOnlyIndexed(read))
    return std::nullopt;
  mlir::Value array = read->getOperand(0);
  while (isOnlyIndexed(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  mlir::Operation *source = array.getDefiningOp();
  if (phase::sizeOf(array.getType()) < fewestToTakeApart ||
      isLargeArray(array) || !repeated.contains(source) ||
      isa<phase::GatherOp, arith::ConstantOp>(source))
    return std::nullopt;
  auto [whole, isNew] = wholes.try_emplace(array);
  if (isNew)
    whole->second = double(phase::sizeOf(array.getType())) +
                    workOf(array, *source->getBlock(),
                           [](mlir::Operation *) { return true; });
  // An item's own loop pays for each read. One that builds a further such array
  // shares the allowance, or the cost would multiply along a chain of them.
  double times = 1, shares = 1;
  for (mlir::Operation *op = read; op->getBlock() != source->getBlock();) {
    op = op->getParentOp();
    times *= tripsOf(op);
    if (repeated.contains(op))
      shares = times;
  }
  return leewayOfParts * whole->second / shares;
}
