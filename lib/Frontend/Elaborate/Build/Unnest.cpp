// Lifts a deeply nested branch out of those around it, one at a time:
//
//   if c { A; if runs { B }; C } else { D }
//
// becomes
//
//   runs' = if c { A; yield runs } else { yield false }
//   if runs' { B }
//   if c { C } else { D }
//
// The first branch also yields whatever B and C use of A.

#include "Elaborate/Build/Unnest.h"

#include "mlir/IR/Builders.h"

using namespace phasec;
using mlir::scf::IfOp;

/// A nest is cut below this many levels, if as many more follow.
static constexpr unsigned levelsInPiece = 6;

static bool hasLevels(IfOp branch, unsigned levels) {
  return levels <= 1 ||
         llvm::any_of(branch->getRegions(), [&](mlir::Region &side) {
           return llvm::any_of(side.getOps<IfOp>(), [&](IfOp inner) {
             return hasLevels(inner, levels - 1);
           });
         });
}

/// A branch with two empty blocks.
static IfOp makeBranch(mlir::OpBuilder builder, mlir::Location loc,
                       mlir::Value condition, mlir::TypeRange types) {
  return IfOp::create(builder, loc, types, condition, /*addThenBlock=*/true,
                      /*addElseBlock=*/true);
}

/// Ends one side with `values`, and the other with zeros.
static void yieldOrZeros(IfOp branch, unsigned side, mlir::ValueRange values) {
  mlir::Location loc = branch.getLoc();
  auto builder = mlir::OpBuilder::atBlockEnd(&branch->getRegion(side).front());
  mlir::scf::YieldOp::create(builder, loc, values);
  builder.setInsertionPointToEnd(&branch->getRegion(!side).front());
  llvm::SmallVector<mlir::Value> zeros;
  for (mlir::Type type : values.getTypes())
    zeros.push_back(mlir::arith::ConstantOp::create(builder, loc,
                                                    builder.getZeroAttr(type)));
  mlir::scf::YieldOp::create(builder, loc, zeros);
}

/// `lifted` does nothing unless its condition holds.
static void liftOutOfParent(IfOp lifted, mlir::Operation *truth) {
  auto parent = llvm::cast<IfOp>(lifted->getParentOp());
  unsigned side = lifted->getParentRegion()->getRegionNumber();
  mlir::Block &block = *lifted->getBlock();

  // Constants and tables need not pass through a result, and some cannot.
  for (mlir::Operation &op : llvm::make_early_inc_range(
           llvm::make_range(block.begin(), lifted->getIterator())))
    if (&op != truth && !op.getNumOperands() && !op.getNumRegions() &&
        mlir::isMemoryEffectFree(&op))
      op.moveBefore(parent);

  auto comesLater = [&](mlir::Operation *user) {
    return !block.findAncestorOpInBlock(*user)->isBeforeInBlock(lifted);
  };
  llvm::SmallVector<mlir::Value> passed;
  for (mlir::Operation &op :
       llvm::make_range(block.begin(), lifted->getIterator()))
    for (mlir::Value result : op.getResults())
      if (llvm::any_of(result.getUsers(), comesLater))
        passed.push_back(result);

  IfOp before =
      makeBranch(mlir::OpBuilder(parent), parent.getLoc(),
                 parent.getCondition(), mlir::ValueRange(passed).getTypes());
  for (auto [value, result] : llvm::zip(passed, before.getResults()))
    value.replaceUsesWithIf(result, [&](mlir::OpOperand &use) {
      return comesLater(use.getOwner());
    });
  mlir::Block &first = before->getRegion(side).front();
  first.getOperations().splice(first.end(), block.getOperations(),
                               block.begin(), lifted->getIterator());
  yieldOrZeros(before, side, passed);
  lifted->moveBefore(parent);
}

static void liftOutOfNest(IfOp inner) {
  mlir::OpBuilder builder(inner);
  auto truth = mlir::arith::ConstantOp::create(builder, inner.getLoc(),
                                               builder.getBoolAttr(true));
  IfOp lifted =
      makeBranch(builder, inner.getLoc(), truth, inner.getResultTypes());
  inner->replaceAllUsesWith(lifted);
  inner->moveBefore(lifted.thenBlock(), lifted.thenBlock()->end());
  yieldOrZeros(lifted, 0, inner.getResults());
  while (llvm::isa<IfOp>(lifted->getParentOp()))
    liftOutOfParent(lifted, truth);
}

/// Finds the branches below `op` at which to cut. `depth` branches are directly
/// around its regions' ops.
static void findCuts(mlir::Operation *op, unsigned depth,
                     llvm::SmallVectorImpl<IfOp> &cuts) {
  for (mlir::Region &region : op->getRegions())
    for (mlir::Operation &inner : region.getOps()) {
      auto branch = llvm::dyn_cast<IfOp>(inner);
      bool isCut =
          branch && depth >= levelsInPiece && hasLevels(branch, levelsInPiece);
      if (isCut)
        cuts.push_back(branch);
      findCuts(&inner, isCut ? 2 : branch ? depth + 1 : 0, cuts);
    }
}

void frontend::unnestBranches(phase::KernelOp kernel) {
  llvm::SmallVector<IfOp> cuts;
  findCuts(kernel, 0, cuts);
  llvm::for_each(cuts, liftOutOfNest);
}
