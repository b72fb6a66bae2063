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
// The first branch also yields whatever B and C use of A. Where there is no C,
// D stays in the first branch, and a select picks B's results if it has run.

#include "Elaborate/Build/Unnest.h"

#include "mlir/IR/Builders.h"

using namespace phasec;
using mlir::arith::SelectOp;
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

static llvm::SmallVector<mlir::Value> zerosLike(mlir::OpBuilder builder,
                                                mlir::ValueRange values) {
  return llvm::map_to_vector(values, [&](mlir::Value value) -> mlir::Value {
    return mlir::arith::ConstantOp::create(
        builder, value.getLoc(), builder.getZeroAttr(value.getType()));
  });
}

/// Ends one side with `values`, and the other with zeros.
static void yieldOrZeros(IfOp branch, unsigned side, mlir::ValueRange values) {
  auto builder = mlir::OpBuilder::atBlockEnd(&branch->getRegion(side).front());
  mlir::scf::YieldOp::create(builder, branch.getLoc(), values);
  builder.setInsertionPointToEnd(&branch->getRegion(!side).front());
  mlir::scf::YieldOp::create(builder, branch.getLoc(),
                             zerosLike(builder, values));
}

/// Whether `op` takes a result of `lifted` where that has run.
static bool isPick(mlir::Operation &op, IfOp lifted) {
  auto select = llvm::dyn_cast<SelectOp>(op);
  return select && select.getCondition() == lifted.getCondition() &&
         select.getTrueValue().getDefiningOp() == lifted &&
         select->getBlock() == lifted->getBlock();
}

/// The values of its block that `lifted`, or what follows it, needs from above.
static llvm::SmallVector<mlir::Value>
valuesUsedBy(IfOp lifted, llvm::function_ref<bool(mlir::Operation *)> isUser) {
  llvm::SmallVector<mlir::Value> values;
  for (mlir::Operation &op :
       llvm::make_range(lifted->getBlock()->begin(), lifted->getIterator()))
    for (mlir::Value result : op.getResults())
      if (llvm::any_of(result.getUsers(), isUser))
        values.push_back(result);
  return values;
}

static void redirect(mlir::ValueRange from, mlir::ValueRange to,
                     llvm::function_ref<bool(mlir::Operation *)> isUser) {
  for (auto [value, result] : llvm::zip_equal(from, to))
    value.replaceUsesWithIf(
        result, [&](mlir::OpOperand &use) { return isUser(use.getOwner()); });
}

/// Divides the parent in two, with `lifted` between them.
static void liftFromMiddle(IfOp lifted, IfOp parent, unsigned side) {
  mlir::Block &block = *lifted->getBlock();
  auto comesLater = [&](mlir::Operation *user) {
    return !block.findAncestorOpInBlock(*user)->isBeforeInBlock(lifted);
  };
  llvm::SmallVector<mlir::Value> passed = valuesUsedBy(lifted, comesLater);
  IfOp before =
      makeBranch(mlir::OpBuilder(parent), parent.getLoc(),
                 parent.getCondition(), mlir::ValueRange(passed).getTypes());
  redirect(passed, before.getResults(), comesLater);
  mlir::Block &first = before->getRegion(side).front();
  first.getOperations().splice(first.end(), block.getOperations(),
                               block.begin(), lifted->getIterator());
  yieldOrZeros(before, side, passed);
  lifted->moveBefore(parent);
}

/// Where only picks follow `lifted`, the parent stays whole, and they follow
/// it.
static void liftFromEnd(IfOp lifted, IfOp parent, unsigned side) {
  auto isInside = [&](mlir::Operation *user) {
    return lifted->isAncestor(user);
  };
  llvm::SmallVector<mlir::Value> passed = valuesUsedBy(lifted, isInside);
  mlir::OpBuilder builder(parent);
  auto types = llvm::to_vector(parent.getResultTypes());
  llvm::append_range(types, mlir::ValueRange(passed).getTypes());
  auto wider =
      IfOp::create(builder, parent.getLoc(), types, parent.getCondition(),
                   /*addThenBlock=*/false, /*addElseBlock=*/false);
  redirect(passed, wider.getResults().take_back(passed.size()), isInside);
  mlir::Operation *yield = lifted->getBlock()->getTerminator();
  llvm::SmallVector<mlir::Operation *> picks;
  for (mlir::Operation *op = lifted->getNextNode(); op != yield;
       op = op->getNextNode())
    picks.push_back(op);
  lifted->moveBefore(parent);

  for (auto [old, result, yielded] : llvm::zip(
           parent.getResults(), wider.getResults(), yield->getOpOperands())) {
    mlir::Value value = result;
    if (mlir::Operation *pick = yielded.get().getDefiningOp();
        llvm::is_contained(picks, pick)) {
      value = SelectOp::create(builder, pick->getLoc(), lifted.getCondition(),
                               pick->getOperand(1), result);
      yielded.set(pick->getOperand(2));
    }
    old.replaceAllUsesWith(value);
  }
  for (mlir::Operation *pick : picks)
    pick->erase();
  yield->insertOperands(yield->getNumOperands(), passed);
  mlir::Operation *other = parent->getRegion(!side).front().getTerminator();
  other->insertOperands(other->getNumOperands(),
                        zerosLike(mlir::OpBuilder(other), passed));
  for (unsigned each : {0, 1})
    wider->getRegion(each).takeBody(parent->getRegion(each));
  parent.erase();
}

/// `lifted` does nothing unless its condition, which follows from `truth`,
/// holds.
static void liftOutOfParent(IfOp lifted, IfOp parent, mlir::Operation *truth) {
  mlir::Block &block = *lifted->getBlock();
  // Constants and tables need not pass through a result, and some cannot.
  for (mlir::Operation &op :
       llvm::make_early_inc_range(block.without_terminator()))
    if (&op != truth && !op.getNumOperands() && !op.getNumRegions() &&
        mlir::isMemoryEffectFree(&op))
      op.moveBefore(parent);
  unsigned side = block.getParent()->getRegionNumber();
  if (llvm::all_of(llvm::make_range(std::next(lifted->getIterator()),
                                    std::prev(block.end())),
                   [&](mlir::Operation &op) { return isPick(op, lifted); }) &&
      llvm::all_of(lifted->getUsers(), [&](mlir::Operation *user) {
        return isPick(*user, lifted);
      }))
    liftFromEnd(lifted, parent, side);
  else
    liftFromMiddle(lifted, parent, side);
}

static void liftOutOfNest(IfOp inner) {
  mlir::OpBuilder builder(inner);
  mlir::Location loc = inner.getLoc();
  auto truth =
      mlir::arith::ConstantOp::create(builder, loc, builder.getBoolAttr(true));
  llvm::SmallVector<mlir::Value> zeros = zerosLike(builder, inner.getResults());
  IfOp lifted = makeBranch(builder, loc, truth, inner.getResultTypes());
  for (auto [old, result, zero] :
       llvm::zip(inner.getResults(), lifted.getResults(), zeros))
    old.replaceAllUsesWith(SelectOp::create(builder, loc, truth, result, zero));
  inner->moveBefore(lifted.thenBlock(), lifted.thenBlock()->end());
  yieldOrZeros(lifted, 0, inner.getResults());
  while (auto parent = llvm::dyn_cast<IfOp>(lifted->getParentOp()))
    liftOutOfParent(lifted, parent, truth);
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
