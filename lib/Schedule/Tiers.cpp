// What each value of a ray loop has to wait for.

#include "Tiers.h"

#include "RayLoops.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Gives each term of a conjunction its own guard, so that each can go its way.
static void splitGuard(GuardOp guard) {
  auto both = guard.getCondition().getDefiningOp<arith::AndIOp>();
  if (!both)
    return;
  for (Value term : both.getOperands()) {
    OpBuilder builder(guard);
    splitGuard(GuardOp::create(builder, guard.getLoc(), term));
  }
  guard.erase();
}

bool Tiers::opens(scf::IfOp branch, const PathCondition &path) {
  return workOf(branch).isHeavy() || path.truthOf(branch.getCondition());
}

static FlatBlock openBranches(ScanOp scan) {
  PathCondition path(scan);
  DenseSet<Operation *> chosen;
  scan.walk([&](scf::IfOp branch) {
    if (Tiers::opens(branch, path))
      chosen.insert(branch);
  });
  return {*scan.getBody(),
          [&](scf::IfOp branch) { return chosen.contains(branch); }};
}

Tiers::Tiers(ScanOp scan) : scan(scan), flat(openBranches(scan)), path(scan) {
  for (GuardOp guard : llvm::to_vector(scan.getOps<GuardOp>()))
    splitGuard(guard);
  propagate();
}

Tier Tiers::of(Operation *op) const {
  Tier tier = workOf(op).isHeavy() ? Tier::Evaluate : Tier::Generate;
  if (!isa<GuardOp>(op) && !isMemoryEffectFree(op))
    tier = Tier::Accumulate;
  for (Value input : inputsOf(op))
    tier = std::max(tier, of(input));
  return tier;
}

void Tiers::propagate() {
  for (bool changed = true; std::exchange(changed, false);) {
    for (Operation &op : scan.getBody()->without_terminator()) {
      Tier tier = of(&op);
      for (Value result : op.getResults())
        tiers[result] = tier;
    }
    for (Value carried : scan.getCarried())
      if (of(path.nextOf(carried)) != Tier::Generate &&
          of(carried) == Tier::Generate) {
        tiers[carried] = Tier::Accumulate;
        changed = true;
      }
  }
}

SmallVector<Value> Tiers::findHeavyResults() const {
  SmallVector<Value> results;
  for (Operation &op : getScan().getBody()->without_terminator())
    if (workOf(&op).isHeavy() && of(&op) == Tier::Evaluate)
      llvm::append_range(results, op.getResults());
  return results;
}

void Tiers::speculate() {
  for (Operation &op : scan.getBody()->without_terminator())
    flat.speculate(&op, [&, tier = of(&op)](Value predicate) {
      return of(predicate) <= tier;
    });
}

void Tiers::generateOnly(ArrayRef<Value> carried) {
  for (Value each : scan.getCarried())
    if (!llvm::is_contained(carried, each))
      tiers[each] = Tier::Accumulate;
  propagate();
  speculate();
}

void Tiers::carryNeeded(FlatBlock::Part &part, ArrayRef<Value> wanted) const {
  for (bool grew = true; std::exchange(grew, false);) {
    SmallVector<Value> all(wanted);
    llvm::append_range(all, flat.getWanted(part));
    for (Value value : flat.findAncestors(all, [](Value) { return false; }))
      if (isa<BlockArgument>(value) && value != getScan().getIndex() &&
          !llvm::is_contained(part.carried, value)) {
        part.carried.push_back(value);
        part.yields.push_back(path.nextOf(value));
        grew = true;
      }
  }
}
