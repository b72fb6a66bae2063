// Makes one search of a search among the values that another finds.

#include "MergeSearches.h"

#include "../PathCondition.h"
#include "../RayLoops.h"
#include "../Splitter.h"
#include "phasec/Dialect/Phase/Search.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Whether the outer search cannot run out of positions before the inner does.
static bool outlasts(Search wide, Search narrow) {
  Value place = narrow.scan.getInits()[narrow.counter];
  auto startsAtZero = [&](unsigned position) {
    return wide.persists(position) &&
           constantOf(wide.outer.getInits()[positionOf(
               wide.scan.getInits()[position])]) == 0;
  };
  return startsAtZero(wide.counter) && startsAtZero(positionOf(place)) &&
         constantOf(wide.end) >= int64_t(narrow.scan.getBound()) &&
         wide.scan.getBound() >= narrow.scan.getBound();
}

static bool canMerge(Search wide, Search narrow) {
  ScanOp inner = narrow.scan;
  Value found = inner.getResult(narrow.found);
  auto isGuarded = [](Value flag) {
    return llvm::any_of(flag.getUsers(), llvm::IsaPred<GuardOp>);
  };
  if (!outlasts(wide, narrow) || !isGuarded(found) ||
      !isGuarded(wide.scan.getResult(wide.found)) ||
      (wide.scan->isAncestor(narrow.end.getParentBlock()->getParentOp()) &&
       !constantOf(narrow.end)))
    return false;
  // What is around the inner search will run at each of its positions.
  for (Operation &op : *wide.scan.getBody())
    if (&op != inner && isCostly(&op))
      return false;
  for (auto [at, carried] : llvm::enumerate(inner.getCarried())) {
    if (at == narrow.found || carried.use_empty())
      continue;
    if (!narrow.persists(at) ||
        inner.getInits()[at].getNumUses() != 1U + (at == narrow.counter))
      return false;
  }
  return inner.getCount().hasOneUse();
}

static void mergeInto(Search wide, Search narrow) {
  ScanOp scan = wide.scan, inner = narrow.scan;
  ImplicitLocOpBuilder builder(scan.getLoc(), scan);
  IRMapping starts;
  starts.map(scan.getCarried(), scan.getInits());
  scan.getCountMutable().assign(
      recompute(builder, inner.getCount(), scan.getBody(), starts));

  BitVector isInners(scan.getInits().size());
  for (unsigned at = 0; at < inner.getInits().size(); ++at)
    if (narrow.persists(at))
      isInners.set(positionOf(inner.getInits()[at]));
  IRMapping mapping;
  mapping.map(inner.getCarried(), inner.getInits());
  builder.setInsertionPoint(inner);
  for (Operation &op : inner.getBody()->without_terminator())
    builder.clone(op, mapping);
  for (auto [last, next] :
       llvm::zip_equal(inner.getFinals(), inner.getYield()->getOperands()))
    last.replaceAllUsesWith(mapping.lookupOrDefault(next));

  // The rest counts only at a position that passes the inner test.
  Value passes =
      mapping.lookupOrDefault(inner.getYield()->getOperand(narrow.found));
  Value always = arith::ConstantOp::create(builder, builder.getBoolAttr(true));
  for (GuardOp guard : scan.getOps<GuardOp>())
    if (inner->isBeforeInBlock(guard)) {
      builder.setInsertionPoint(guard);
      Value holds = guard.getCondition();
      guard.getConditionMutable().assign(
          holds == passes
              ? always
              : arith::SelectOp::create(builder, passes, holds, always));
    }
  builder.setInsertionPoint(scan.getYield());
  for (auto [at, carried, next] :
       llvm::enumerate(scan.getCarried(), scan.getYield()->getOpOperands()))
    if (at == wide.found)
      next.set(arith::AndIOp::create(builder, passes, next.get()));
    else if (!isInners[at] && !carried.use_empty())
      next.set(arith::SelectOp::create(builder, passes, next.get(), carried));
  inner.erase();
}

bool schedule::mergeSearches(KernelOp kernel) {
  return kernel.getBody()
      ->walk([](ScanOp scan) {
        std::optional<Search> narrow = Search::match(scan);
        std::optional<Search> wide =
            narrow ? Search::match(narrow->outer) : std::nullopt;
        if (!wide || !canMerge(*wide, *narrow))
          return WalkResult::advance();
        mergeInto(*wide, *narrow);
        return WalkResult::interrupt();
      })
      .wasInterrupted();
}
