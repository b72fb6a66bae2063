// pool-samples: lets the rays that are still running use the lanes of those
// that have ended.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "Rounds.h"
#include "Searches.h"
#include "Splitter.h"
#include "Tiers.h"
#include "phasec/Analysis/BlockSums.h"
#include "phasec/Analysis/UnevenItems.h"
#include "phasec/CostModel/Space.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Tile/PoolOps.h"

#include "mlir/IR/Matchers.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_POOLSAMPLES
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A ray generates and accumulates its share one sample after another, and
/// drops those after its last. More would gain little.
static constexpr int64_t mostShare = 8;

/// Each number that a slot takes from its ray costs a shuffle and a register.
static constexpr int64_t mostBorrowed = 64;

/// Whether some rays may end before others, and the loop can be taken apart.
static bool isUnevenRayLoop(Operation *loop) {
  auto scan = dyn_cast<ScanOp>(loop);
  if (!analysis::isUnevenLoop(loop) || (scan && scan.getReverse()) ||
      !Loop(loop).getStacked().empty() || !workOf(loop).hasProduct())
    return false;
  bool writes = false;
  for (Operation &op : *Loop(loop).getBody())
    if (!isa<GuardOp>(op))
      writes |= !isMemoryEffectFree(&op);
    else if (writes)
      return false;
  return true;
}

/// Whether a branch on earlier samples' results skips a product, such as one
/// for the colour of a hidden sample. Evaluate could not skip it.
static bool skipsByEarlierSamples(ScanOp scan) {
  auto copy = cast<ScanOp>(OpBuilder(scan).clone(*scan));
  Tiers tiers(copy);
  bool skips = llvm::any_of(*copy.getBody(), [&](Operation &op) {
    Value predicate = tiers.getFlat().getPredicate(&op);
    return predicate && workOf(&op).hasProduct() &&
           tiers.of(predicate) == Tier::Accumulate &&
           !tiers.getPath().truthOf(predicate);
  });
  copy.erase();
  return skips;
}

/// Sends the rows that a loop stacks through the item's slots instead.
static void passThroughSlots(Operation *op, tile::DealOp deal) {
  Loop loop(op);
  Operation *yield = loop.getBody()->getTerminator();
  size_t numCarried = loop.getBody()->getNumArguments() - 1;
  for (auto [stack, row] : llvm::zip_first(
           loop.getStacked(), yield->getOperands().drop_front(numCarried))) {
    int64_t word = deal.getWords();
    deal.setWords(word + sizeOf(row.getType()));
    ImplicitLocOpBuilder builder(op->getLoc(), yield);
    tile::PutOp::create(builder, deal.getFirst(), loop.getIndex(), row, word);
    for (Operation *user : llvm::to_vector(stack.getUsers())) {
      builder.setInsertionPoint(user);
      user->replaceAllUsesWith(
          tile::GetOp::create(builder, row.getType(), deal.getFirst(),
                              cast<ExtractOp>(user).getIndex(), word));
      user->erase();
    }
  }
}

/// Gives the size of what the pool takes from its ray.
static int64_t makePool(MapOp evaluate, tile::DealOp deal) {
  ImplicitLocOpBuilder builder(evaluate.getLoc(), evaluate);
  auto pool =
      tile::PoolOp::create(builder, deal.getFirst(), evaluate.getCount());
  pool.getBodyRegion().takeBody(evaluate->getRegion(0));
  pool.getBody()->getTerminator()->setOperands({});
  evaluate.erase();
  int64_t borrowed = 0;
  for (Value input : inputsOf(pool))
    if (!isa<TableType>(input.getType()) && !matchPattern(input, m_Constant()))
      borrowed += sizeOf(input.getType());
  return borrowed;
}

/// Turns the parts of a split window into loops that work through slots.
/// False if that does not pay.
static bool poolParts(tile::DealOp deal) {
  auto parts =
      llvm::filter_to_vector(llvm::make_pointer_range(*deal->getBlock()),
                             [](Operation *op) { return bool(Loop(op)); });
  bool pays = true;
  for (Operation *part : parts) {
    passThroughSlots(part, deal);
    if (auto evaluate = dyn_cast<MapOp>(part)) {
      pays &= makePool(evaluate, deal) <= mostBorrowed;
      continue;
    }
    pays &= !workOf(part).hasProduct();
    if (part == parts.back())
      continue;
    // So that a warp whose rays find no sample does no products.
    ImplicitLocOpBuilder builder(part->getLoc(), part->getNextNode());
    GuardOp::create(builder, arith::CmpIOp::create(
                                 builder, arith::CmpIPredicate::ne,
                                 cast<ScanOp>(part).getTrips(),
                                 createIndex(builder, part->getLoc(), 0)));
  }
  return pays;
}

/// Works on a copy, which takes the loop's place only if that pays.
static void poolSamplesOf(ScanOp scan, int64_t mostWords) {
  tile::DealOp deal;
  auto [outer, window] =
      createWindows(scan, mostShare, [&](ImplicitLocOpBuilder &builder) {
        Type i32 = builder.getI32Type();
        deal = tile::DealOp::create(builder, i32, i32, mostShare, /*words=*/0);
        return deal.getShare();
      });
  splitScan(window, llvm::map_to_vector(scan.getFinals(), [](Value last) {
              return last.use_empty();
            }));
  if (!poolParts(deal) || std::cmp_greater(deal.getWords(), mostWords))
    return outer.erase();
  scan->replaceAllUsesWith(outer.getFinals().take_front(scan.getNumResults()));
  scan.erase();
}

/// The scan that carries a map's sums.
static ScanOp asScan(Operation *loop) {
  auto map = dyn_cast<MapOp>(loop);
  if (!map)
    return cast<ScanOp>(loop);
  ImplicitLocOpBuilder builder(map.getLoc(), map);
  auto zeros = llvm::map_to_vector(map.getResultTypes(), [&](Type type) {
    return createZero(builder, map.getLoc(), type);
  });
  std::unique_ptr<Block> body = takeBody(map);
  builder.setInsertionPoint(body->getTerminator());
  for (OpOperand &term : body->getTerminator()->getOpOperands()) {
    Type type = term.get().getType();
    Value sum = body->addArgument(type, map.getLoc());
    term.set(isFloat(type)
                 ? Value(arith::AddFOp::create(builder, sum, term.get()))
                 : arith::AddIOp::create(builder, sum, term.get()));
  }
  builder.setInsertionPoint(map);
  ScanOp scan =
      createScan(builder, map.getLoc(), map.getCount(), map.getBound(), zeros,
                 /*reverse=*/false, std::move(body));
  map->replaceAllUsesWith(scan.getFinals());
  map.erase();
  return scan;
}

/// The innermost such loops.
static SmallVector<Operation *> findUnevenRayLoops(tile::KernelOp kernel) {
  SmallVector<Operation *> loops;
  kernel.walk([&](Operation *loop) {
    if (isUnevenRayLoop(loop) && llvm::none_of(loops, [&](Operation *inner) {
          return loop->isAncestor(inner);
        }))
      loops.push_back(loop);
  });
  return loops;
}

/// Whether a launch uses tensor cores, and has no sums in its shared memory.
static bool onlyMultiplies(tile::KernelOp kernel) {
  return analysis::usesTensorCores(kernel) &&
         !kernel
              .walk([](Operation *op) {
                return analysis::sumsOverBlock(op) ? WalkResult::interrupt()
                                                   : WalkResult::advance();
              })
              .wasInterrupted();
}

namespace {

struct PoolSamplesPass : schedule::impl::PoolSamplesBase<PoolSamplesPass> {
  using Base::Base;

  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      tile::ScheduleAttr schedule = kernel.getScheduleAttr();
      if (!schedule || schedule.getColumns() || !onlyMultiplies(kernel) ||
          findUnevenRayLoops(kernel).empty())
        continue;
      int64_t items = schedule.getWidth() * schedule.getWarps();
      // The back end aligns what follows the slots.
      int64_t spare = (costmodel::spareShared({}, items, target) -
                       schedule.getStaged() - 128) /
                      items;
      for (Operation *loop : findUnevenRayLoops(kernel))
        narrowSearches(asScan(loop));
      simplify(kernel);
      for (Operation *loop : findUnevenRayLoops(kernel))
        if (ScanOp scan = asScan(loop);
            canSplit(scan) && !skipsByEarlierSamples(scan))
          poolSamplesOf(scan, std::min(costmodel::mostSlotBytes, spare) / 4);
      simplify(kernel);
    }
  }
};

} // namespace
