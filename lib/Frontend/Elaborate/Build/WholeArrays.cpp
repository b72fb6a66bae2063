// Whether an item should hold an array whole, or compute the parts it reads.

#include "Elaborate/Build/WholeArrays.h"

#include "Elaborate/Build/LargeArrays.h"

#include "llvm/ADT/SetVector.h"

using namespace phasec;
using namespace phasec::frontend;

/// A larger array does not fit in a thread's registers.
static constexpr int64_t mostHeld = 256;
/// A vector of up to this length may be a layer's, which threads share.
static constexpr int64_t longestHeld = 511;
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

static bool isMatrix(mlir::Value value) {
  return phase::shapeOf(value.getType()).size() > 1 &&
         phase::sizeOf(value.getType()) > mostHeld;
}

/// Whether it gives an argument, or only small arrays that are not mere rows.
static bool isAtHand(mlir::Operation *op) {
  if (auto gather = dyn_cast<phase::GatherOp>(op);
      gather && !phase::contentsOf(gather.getTable()).hasStaticShape())
    return true;
  return !isa<phase::ExtractOp, phase::SliceOp, phase::SplatOp>(op) &&
         llvm::all_of(op->getResultTypes(), [](mlir::Type type) {
           return isa<mlir::RankedTensorType>(type) &&
                  phase::sizeOf(type) <= mostHeld;
         });
}

WholeArrays::WholeArrays(phase::KernelOp kernel) {
  kernel.walk([&](phase::SinkOp sink) {
    written.insert(sink.getTensorAttr().getAttr());
  });
  kernel.getBody()->walk([&](mlir::Operation *op) {
    if (isRepeated(op))
      repeated.insert(op);
    if (isFixed(op))
      fixed.insert(op);
    if (isAtHand(op))
      held.insert(op);
    auto readsTokens = [&](mlir::Operation *inner) {
      return llvm::any_of(
                 inner->getOperands(),
                 [&](mlir::Value used) { return tokens.contains(used); })
                 ? mlir::WalkResult::interrupt()
                 : mlir::WalkResult::advance();
    };
    for (mlir::Value result : op->getResults())
      if (isMatrix(result) &&
          (fixed.contains(op) || op->walk(readsTokens).wasInterrupted()))
        tokens.insert(result);
  });
}

bool WholeArrays::isRepeated(mlir::Operation *op) const {
  auto isAlike = [&](mlir::Value value) {
    return repeated.contains(value.getDefiningOp()) ||
           op->isAncestor(value.getParentBlock()->getParentOp());
  };
  return op->getNumResults() &&
         !op->walk([&](mlir::Operation *inner) {
              return llvm::all_of(inner->getOperands(), isAlike)
                         ? mlir::WalkResult::advance()
                         : mlir::WalkResult::interrupt();
            }).wasInterrupted() &&
         mlir::isMemoryEffectFree(op);
}

/// A part is read later than the whole was, so its tensors must not change. And
/// a loop with a product or a lookup may give samples, which the source
/// defines.
bool WholeArrays::isFixed(mlir::Operation *op) const {
  if (auto gather = dyn_cast<phase::GatherOp>(op)) {
    auto table = gather.getTable().getDefiningOp<phase::TableOp>();
    return !table || written.contains(table.getTensorAttr().getAttr());
  }
  auto isLookup = [&](mlir::Operation *inner) {
    auto gather = dyn_cast<phase::GatherOp>(inner);
    return gather && !repeated.contains(op) &&
           llvm::any_of(gather.getIndices(), [&](mlir::Value index) {
             mlir::Operation *source = index.getDefiningOp();
             return source && op->isAncestor(source) &&
                    !repeated.contains(source);
           });
  };
  return op
      ->walk([&](mlir::Operation *inner) {
        return isa<phase::LinearOp>(inner) || fixed.contains(inner) ||
                       isLookup(inner)
                   ? mlir::WalkResult::interrupt()
                   : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

bool WholeArrays::isWorthTakingApart(mlir::Value array) const {
  mlir::Operation *source = array.getDefiningOp();
  if (!source || isLargeArray(array) || fixed.contains(source) ||
      isa<phase::GatherOp, arith::ConstantOp>(source))
    return false;
  if (isMatrix(array))
    return !tokens.contains(array);
  return repeated.contains(source) &&
         phase::sizeOf(array.getType()) > longestHeld;
}

/// Whether it reads rows, only for one read of those that follows at once.
static bool isOnlyIndexed(mlir::Operation *op) {
  return isa_and_present<phase::ExtractOp, phase::SliceOp>(op) &&
         op->hasOneUse() && isa<mlir::ShapedType>(op->getResult(0).getType()) &&
         isa<phase::ExtractOp, phase::SliceOp>(*op->user_begin()) &&
         op->user_begin()->getBlock() == op->getBlock();
}

std::optional<double> WholeArrays::allowanceFor(mlir::Operation *read) {
  // In `a[i][j]`, the last read stands for both.
  if (isOnlyIndexed(read))
    return std::nullopt;
  mlir::Value array = read->getOperand(0);
  while (isOnlyIndexed(array.getDefiningOp()))
    array = array.getDefiningOp()->getOperand(0);
  if (!isWorthTakingApart(array))
    return std::nullopt;
  mlir::Operation *source = array.getDefiningOp();
  auto [whole, isNew] = work.try_emplace(array);
  if (isNew)
    whole->second =
        double(phase::sizeOf(array.getType())) +
        workOf(array, *source->getBlock(), [&](mlir::Operation *op) {
          return !fixed.contains(op) &&
                 (repeated.contains(op) ||
                  llvm::any_of(op->getResults(), isMatrix));
        });
  // Reads in a loop share the allowance, or the cost would multiply along a
  // chain of arrays. But an item's own loop pays for what it reads of an array
  // that is the same for all, as it would for a function.
  double times = 1, shares = 1;
  for (mlir::Operation *op = read; op->getBlock() != source->getBlock();) {
    op = op->getParentOp();
    times *= tripsOf(op);
    if (repeated.contains(op) || !repeated.contains(source))
      shares = times;
  }
  return leewayOfParts * whole->second / shares;
}
