// pool-samples: lets the rays that are still running use the lanes of those
// that have ended.

#include "phasec/Schedule/Passes.h"

#include "Deferral.h"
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

/// Gives the next words of the slots to the rows of an array, and gets each row
/// that is read from there. Returns the first of those words.
static int64_t moveToSlots(Value array, tile::DealOp deal) {
  Type type = rowType(array.getType());
  int64_t word = deal.getWords();
  deal.setWords(word + sizeOf(type));
  for (Operation *user : llvm::to_vector(array.getUsers())) {
    ImplicitLocOpBuilder builder(user->getLoc(), user);
    user->replaceAllUsesWith(
        tile::GetOp::create(builder, type, deal.getFirst(),
                            cast<ExtractOp>(user).getIndex(), word));
    user->erase();
  }
  return word;
}

/// Sends the rows that a loop stacks through the item's slots instead.
static void passThroughSlots(Operation *op, tile::DealOp deal) {
  Loop loop(op);
  Operation *yield = loop.getBody()->getTerminator();
  size_t numCarried = loop.getBody()->getNumArguments() - 1;
  ImplicitLocOpBuilder builder(op->getLoc(), yield);
  for (auto [at, stack] : llvm::enumerate(loop.getStacked())) {
    int64_t word = moveToSlots(stack, deal);
    tile::PutOp::create(builder, deal.getFirst(), loop.getIndex(),
                        yield->getOperand(numCarried + at), word);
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
    if (auto evaluate = dyn_cast<MapOp>(part))
      pays &= makePool(evaluate, deal) <= mostBorrowed;
    else
      pays &= !workOf(part).hasProduct();
  }
  return pays && deal.getWords() <= costmodel::mostSlotBytes / 4;
}

static Value isPositive(ImplicitLocOpBuilder &builder, Value count) {
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::sgt, count,
                               createIndex(builder, builder.getLoc(), 0));
}

namespace {
/// A copy of a scan that runs a window at a time.
struct Windows {
  ScanOp loop;
  tile::DealOp deal;
};
} // namespace

/// `results` are the scan's finals, or those that they will replace.
static Windows splitIntoWindows(ScanOp scan, ValueRange results) {
  tile::DealOp deal;
  auto [outer, window] =
      createWindows(scan, mostShare, [&](ImplicitLocOpBuilder &builder) {
        Type i32 = builder.getI32Type();
        deal = tile::DealOp::create(builder, i32, i32, mostShare, /*words=*/0);
        return deal.getShare();
      });
  splitScan(window, llvm::map_to_vector(
                        results, [](Value last) { return last.use_empty(); }));
  return {outer, deal};
}

/// Works on a copy, which takes the loop's place only if that pays.
static void poolSamplesOf(ScanOp scan, int64_t spareBytes) {
  auto [outer, deal] = splitIntoWindows(scan, scan.getFinals());
  if (!poolParts(deal) || tile::bytesOfSlot(outer) > spareBytes)
    return outer.erase();
  // So that a warp whose rays find no sample does no products.
  for (ScanOp part : llvm::drop_end(llvm::to_vector(outer.getOps<ScanOp>()))) {
    ImplicitLocOpBuilder builder(part.getLoc(), part->getNextNode());
    GuardOp::create(builder, isPositive(builder, part.getTrips()));
  }
  scan->replaceAllUsesWith(outer.getFinals().take_front(scan.getNumResults()));
  scan.erase();
}

/// Builds before `place` a loop that carries the values of `windows`, and then
/// those of `back`. Each iteration runs windows until the queue can fill the
/// slots, or the rays have ended, and then runs `back` on the queue's oldest
/// entries.
static std::pair<ScanOp, tile::DealOp>
createBatches(Windows windows, ScanOp back, Operation *place) {
  Location loc = back.getLoc();
  ImplicitLocOpBuilder builder(loc, windows.deal);
  Type i32 = builder.getI32Type();
  auto backlog = [&] { return tile::BacklogOp::create(builder, i32); };
  Value waiting = backlog();
  GuardOp::create(builder, arith::CmpIOp::create(
                               builder, arith::CmpIPredicate::slt, waiting,
                               createIndex(builder, loc, back.getBound())));

  SmallVector<Value> inits(windows.loop.getInits());
  size_t numFront = inits.size();
  llvm::append_range(inits, back.getInits());
  auto body = std::make_unique<Block>();
  body->addArgument(i32, loc);
  for (Value init : inits)
    body->addArgument(init.getType(), loc);
  ValueRange ofFront = body->getArguments().slice(1, numFront);
  ValueRange ofBack = body->getArguments().drop_front(1 + numFront);
  builder.setInsertionPointToEnd(body.get());
  GuardOp::create(builder,
                  isPositive(builder, arith::MaxSIOp::create(
                                          builder, ofFront.back(), backlog())));
  windows.loop->moveBefore(body.get(), body->end());
  windows.loop.getInitsMutable().assign(ofFront);
  auto branch = scf::IfOp::create(builder, ofBack.getTypes(),
                                  isPositive(builder, backlog()),
                                  /*addThenBlock=*/true, /*addElseBlock=*/true);
  SmallVector<Value> next(windows.loop.getFinals());
  llvm::append_range(next, branch.getResults());
  YieldOp::create(builder, next);

  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(builder, ofBack);
  builder.setInsertionPointToEnd(branch.thenBlock());
  auto deal = tile::DealOp::create(builder, i32, i32, back.getBound(),
                                   /*words=*/0, /*queued=*/true);
  back->moveBefore(scf::YieldOp::create(builder, back.getFinals()));
  back.getCountMutable().assign(deal.getShare());
  back.getInitsMutable().assign(ofBack);

  // All batches but the last are full, so there are about as many as the
  // longest ray has samples, at most.
  int64_t bound = windows.loop.getBound() + 2;
  builder.setInsertionPoint(place);
  return {createScan(builder, loc, createIndex(builder, loc, bound), bound,
                     inits, /*reverse=*/false, std::move(body)),
          deal};
}

/// The same for a loop whose products only some samples need. False if it is
/// not one, or that does not pay.
static bool queueSamplesOf(ScanOp scan, int64_t width, int64_t spareBytes) {
  std::optional<Deferral> deferral = deferProducts(scan, width);
  if (!deferral)
    return false;
  SmallVector<Value> results, deferred;
  for (auto [at, last] : llvm::enumerate(scan.getFinals()))
    (deferral->isDeferred[at] ? deferred : results).push_back(last);
  bool skips = skipsByEarlierSamples(deferral->front);
  Windows windows = splitIntoWindows(deferral->front, results);
  deferral->front.erase();
  auto [batches, deal] = createBatches(windows, deferral->back, scan);
  splitScan(deferral->back, SmallVector<bool>(deferred.size()));
  for (Value array : deferral->queued)
    moveToSlots(array, deal);
  if (skips || !poolParts(windows.deal) || !poolParts(deal) ||
      tile::bytesOfSlot(batches) > spareBytes) {
    batches.erase();
    return false;
  }
  results.push_back(scan.getTrips());
  for (auto [old, now] : llvm::zip_first(results, batches.getFinals()))
    old.replaceAllUsesWith(now);
  for (auto [old, now] : llvm::zip_equal(
           deferred, batches.getFinals().take_back(deferred.size())))
    old.replaceAllUsesWith(now);
  scan.erase();
  return true;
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
            !queueSamplesOf(scan, schedule.getWidth(), spare) &&
            canSplit(scan) && !skipsByEarlierSamples(scan))
          poolSamplesOf(scan, spare);
      simplify(kernel);
    }
  }
};

} // namespace
