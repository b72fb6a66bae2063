// compact-loops: turns a branch around a loop's heavy work into a filter.
//
//   for k in 0..n {              loop {
//     before(k)                    search for the next k with keep(k)
//     if keep(k) { heavy(k) }      if there is none { break }
//     after(k)                     catch up on the iterations that were skipped
//   }                              before(k); heavy(k); after(k)
//                                }
//                                catch up on the last ones
//
// The search is what the front end makes of a generator. Most loops do nothing
// in the iterations that they skip, and catching up is then dead code.

#include "phasec/Schedule/Passes.h"

#include "../RayLoops.h"
#include "../Tiers.h"
#include "MergeSearches.h"
#include "Skipping.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_COMPACTLOOPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A scan with the results of a map that only sums, and then its trips.
static ScanOp copyAsScan(Operation *loop) {
  ImplicitLocOpBuilder builder(loop->getLoc(), loop);
  auto map = dyn_cast<MapOp>(loop);
  if (!map)
    return cast<ScanOp>(builder.clone(*loop));
  auto inits = llvm::map_to_vector(map.getResultTypes(), [&](Type type) {
    return createZero(builder, map.getLoc(), type);
  });
  Operation *copy = builder.clone(*map);
  std::unique_ptr<Block> body = takeBody(copy);
  copy->erase();
  builder.setInsertionPoint(&body->back());
  for (OpOperand &term : body->back().getOpOperands()) {
    Value total = body->addArgument(term.get().getType(), map.getLoc());
    term.set(isFloat(total.getType())
                 ? arith::AddFOp::create(builder, total, term.get()).getResult()
                 : arith::AddIOp::create(builder, total, term.get()));
  }
  builder.setInsertionPoint(map);
  ScanOp scan =
      createScan(builder, map.getLoc(), map.getCount(), map.getBound(), inits,
                 /*reverse=*/false, std::move(body));
  scan->setDiscardableAttrs(map->getDiscardableAttrDictionary());
  return scan;
}

static Value createNot(ImplicitLocOpBuilder &builder, Value condition) {
  if (Value opposite = negatedBy(condition))
    return opposite;
  return arith::XOrIOp::create(
      builder, condition,
      arith::ConstantOp::create(builder, builder.getBoolAttr(true)));
}

/// A condition that needs no heavy op, and holds if this one has that truth.
/// Null stands for true.
static Value weaken(ImplicitLocOpBuilder &builder, const Tiers &tiers,
                    Value condition, bool truth) {
  if (tiers.of(condition) == Tier::Generate)
    return truth ? condition : createNot(builder, condition);
  Operation *op = condition.getDefiningOp();
  if (truth ? isa_and_present<arith::OrIOp>(op)
            : isa_and_present<arith::AndIOp>(op)) {
    Value first = weaken(builder, tiers, op->getOperand(0), truth);
    Value second = weaken(builder, tiers, op->getOperand(1), truth);
    return first && second ? arith::OrIOp::create(builder, first, second)
                           : Value();
  }
  Value all;
  if (op && !op->getNumRegions())
    forEachImplied(condition, truth, [&](Value part, bool is) {
      if (Value weak = weaken(builder, tiers, part, is))
        all = all ? arith::AndIOp::create(builder, all, weak) : weak;
    });
  return all;
}

/// A condition that needs no heavy op, and holds in every iteration that runs
/// one. Null if there is none but true.
static Value createKeep(const Tiers &tiers) {
  ScanOp scan = tiers.getScan();
  SetVector<Value> predicates;
  for (Operation &op : scan.getBody()->without_terminator())
    if (workOf(&op).isHeavy())
      predicates.insert(tiers.getFlat().getPredicate(&op));
  ImplicitLocOpBuilder builder(scan.getLoc(), scan.getYield());
  SetVector<Value> terms;
  for (Value predicate : predicates) {
    // The branch around another covers it.
    Value outer = tiers.getFlat().getEnclosing(predicate);
    while (outer && !predicates.contains(outer))
      outer = tiers.getFlat().getEnclosing(outer);
    if (outer)
      continue;
    Value weak = predicate ? weaken(builder, tiers, predicate, true) : Value();
    if (!weak)
      return {};
    terms.insert(weak);
  }
  Value keep;
  for (Value term : terms)
    keep = keep ? arith::OrIOp::create(builder, keep, term) : term;
  return keep;
}

namespace {

class Compactor {
public:
  explicit Compactor(ScanOp scan)
      : scan(scan), skipping(scan), builder(scan.getLoc(), scan),
        searched(scan.getInits().size()) {}
  Compactor(const Compactor &) = delete;
  ~Compactor() {
    if (opened)
      opened.erase();
  }

  /// Works out the search. Fails if it would skip nothing.
  bool analyse() {
    // A write to a parameter is heavy, but the search is made without writes.
    WalkResult heavyWrite = scan.walk([](ScatterOp write) {
      return workOf(write).isHeavy() ? WalkResult::interrupt()
                                     : WalkResult::advance();
    });
    if (skipping.writes || heavyWrite.wasInterrupted())
      return false;
    open();
    tiers.emplace(opened);
    keep = createKeep(*tiers);
    if (!keep)
      return false;
    tiers->speculate();

    for (auto [guard, same] :
         llvm::zip_equal(scan.getOps<GuardOp>(), openedGuards))
      if (tiers->of(same) == Tier::Generate) {
        search.effects.push_back(same);
        searchGuards.push_back(guard);
      } else if (skipping.isStable(guard.getCondition())) {
        stableGuards.push_back(guard);
      }
    SmallVector<Value> wanted{keep};
    for (auto [at, carried] : llvm::enumerate(opened.getCarried()))
      if (!skipping.unchanged[at] && tiers->of(carried) == Tier::Generate)
        wanted.push_back(carried);
    tiers->carryNeeded(search, wanted);
    for (Value carried : search.carried)
      searched.set(positionOf(carried));
    findHandedOver();
    return true;
  }

  /// Gives what stands for the scan's results.
  SmallVector<Value> build() {
    Value zero = createIndex(builder, scan.getLoc(), 0);
    SmallVector<Value> inits(scan.getInits());
    for (Value carried : search.carried)
      inits.push_back(scan.getInits()[positionOf(carried)]);
    inits.append({zero, zero});

    auto body = std::make_unique<Block>();
    body->addArgument(zero.getType(), scan.getLoc());
    for (Value init : inits)
      body->addArgument(init.getType(), scan.getLoc());
    builder.setInsertionPointToEnd(body.get());
    // The body must be in the module before it is filled, as folding looks up
    // tensors.
    Operation *placeholder =
        YieldOp::create(builder, body->getArguments().drop_front());
    builder.setInsertionPoint(scan);
    ScanOp filter =
        createScan(builder, scan.getLoc(),
                   createIndex(builder, scan.getLoc(), scan.getBound()),
                   scan.getBound(), inits, /*reverse=*/false, std::move(body));
    placeholder->erase();
    builder.setInsertionPointToEnd(filter.getBody());
    fillIteration(State(filter.getCarried(), scan));
    builder.setInsertionPoint(scan);
    filter->setDiscardableAttrs(scan->getDiscardableAttrDictionary());

    State last(filter.getFinals(), scan);
    ScanOp rest = catchUp(last, countLast(last), {});
    SmallVector<Value> results(rest.getFinals());
    results.push_back(
        arith::AddIOp::create(builder, last.place, rest.getTrips()));
    return results;
  }

private:
  /// What the new loop carries: the scan's own values, the search's copies of
  /// some of them, and the index of the first iteration that is still to run.
  /// The search has a copy of that too, so that nothing else depends on its
  /// state.
  struct State {
    State(ValueRange all, ScanOp scan)
        : own(all.take_front(scan.getInits().size())),
          search(all.drop_front(own.size()).drop_back(2)),
          searchPlace(all.drop_back().back()), place(all.back()) {}
    ValueRange own, search;
    Value searchPlace, place;
  };

  /// Makes the copy that `tiers` takes apart, and notes the values that will
  /// outlast that.
  void open() {
    IRMapping mapping;
    opened = cast<ScanOp>(builder.clone(*scan, mapping));
    openedGuards = llvm::to_vector(opened.getOps<GuardOp>());
    PathCondition path(scan);
    scan.getBody()->walk([&](Operation *op) {
      auto branch = dyn_cast<scf::IfOp>(op);
      if (!branch || !Tiers::opens(branch, path))
        for (Value result : op->getResults())
          counterparts.emplace_back(result, mapping.lookup(result));
    });
    // Only the iterations that are kept write.
    opened.walk([](ScatterOp write) { write.erase(); });
  }

  /// The search gives the iteration that it found its carried values, and what
  /// it has read or looped for. Arithmetic is repeated.
  void findHandedOver() {
    SmallVector<Value> wanted = tiers->getFlat().getWanted(search);
    wanted.push_back(keep);
    SetVector<Value> computed =
        tiers->getFlat().findAncestors(wanted, [](Value) { return false; });
    handedOver.emplace_back(scan.getIndex(), opened.getIndex());
    for (Value carried : search.carried)
      handedOver.emplace_back(scan.getCarried()[positionOf(carried)], carried);
    for (auto [own, same] : counterparts)
      if (Operation *op = own.getDefiningOp();
          op->getParentOp() == scan && computed.contains(same) &&
          (op->getNumRegions() || isa<GatherOp>(op)) && isMemoryEffectFree(op))
        handedOver.emplace_back(own, same);
  }

  /// Its results are the next values of the search's own, what it hands over,
  /// the next place, and whether it found an iteration.
  ScanOp createSearch(const State &state) {
    FlatBlock::Part part = search;
    llvm::append_range(part.yields, llvm::make_second_range(handedOver));
    part.yields.push_back(keep);
    std::unique_ptr<Block> body = tiers->getFlat().copy(part, IRMapping());

    Location loc = scan.getLoc();
    SmallVector<Value> inits(state.search);
    for (Value given : llvm::make_first_range(handedOver))
      inits.push_back(createZero(builder, loc, given.getType()));
    inits.append(
        {state.searchPlace, createZero(builder, loc, builder.getI1Type())});
    for (Value init : ArrayRef(inits).drop_front(state.search.size()))
      body->addArgument(init.getType(), loc);
    Value found = body->getArguments().back();
    Value place = body->getArguments().drop_back().back();
    body->getArgument(0).replaceAllUsesWith(place);
    {
      OpBuilder::InsertionGuard guard(builder);
      builder.setInsertionPointToStart(body.get());
      GuardOp::create(builder, createNot(builder, found));
      builder.setInsertionPoint(&body->back());
      Value next =
          arith::AddIOp::create(builder, place, createIndex(builder, loc, 1));
      body->back().insertOperands(inits.size() - 2, next);
    }
    Value left =
        arith::SubIOp::create(builder, scan.getCount(), state.searchPlace);
    return createScan(builder, loc, left, scan.getBound(), inits,
                      /*reverse=*/false, std::move(body));
  }

  /// The iterations after the last one that was kept. They stop short of any
  /// that would be kept, which a guard must then have refused.
  Value countLast(const State &last) {
    Value zero = createIndex(builder, scan.getLoc(), 0);
    if (stableGuards.size() != openedGuards.size()) {
      ScanOp finder = createSearch(last);
      Value found = arith::ExtUIOp::create(builder, zero.getType(),
                                           finder.getFinals().back());
      return arith::SubIOp::create(builder, finder.getTrips(), found);
    }
    Value count = arith::SubIOp::create(builder, scan.getCount(), last.place);
    for (Value holds : createStableConditions(last))
      count = arith::SelectOp::create(builder, holds, count, zero);
    return count;
  }

  SmallVector<Value> createStableConditions(const State &state) {
    IRMapping mapping;
    mapping.map(scan.getCarried(), state.own);
    return llvm::map_to_vector(stableGuards, [&](Operation *guard) {
      return recompute(builder, guard->getOperand(0), scan.getBody(), mapping);
    });
  }

  /// Runs `count` iterations that skip the heavy work.
  ScanOp catchUp(const State &state, Value count,
                 ArrayRef<Operation *> droppedGuards) {
    ScanOp skip = copyWithoutHeavyOps(builder, scan, droppedGuards);
    skip.getCountMutable().assign(count);
    skip.getInitsMutable().assign(state.own);
    for (unsigned at : skipping.unchanged.set_bits())
      skip.getYield()->setOperand(at, skip.getCarried()[at]);
    auto inside = OpBuilder::atBlockBegin(skip.getBody());
    auto index = arith::AddIOp::create(inside, scan.getLoc(), state.place,
                                       skip.getIndex());
    skip.getIndex().replaceAllUsesExcept(index, index);
    return skip;
  }

  void fillIteration(const State &state) {
    // A ray that has stopped searches no further.
    for (Value holds : createStableConditions(state))
      GuardOp::create(builder, holds);
    ScanOp finder = createSearch(state);
    GuardOp::create(builder, finder.getFinals().back());
    ValueRange given =
        finder.getFinals().slice(state.search.size(), handedOver.size());

    SmallVector<Operation *> passed = searchGuards;
    llvm::append_range(passed, stableGuards);
    Value count = arith::SubIOp::create(builder, given[0], state.place);
    // A flag that the first clears is also tested by the iteration that is
    // kept.
    if (!hasOtherGuardsThanFlags() && skipping.isIdempotent(searched))
      count = arith::MinSIOp::create(builder, count,
                                     createIndex(builder, scan.getLoc(), 1));
    ScanOp skip = catchUp(state, count, passed);
    GuardOp::create(builder,
                    arith::CmpIOp::create(builder, arith::CmpIPredicate::eq,
                                          skip.getTrips(), count));

    IRMapping mapping;
    mapping.map(scan.getCarried(), skip.getFinals());
    mapping.map(llvm::make_first_range(handedOver), given);
    copyKeptIteration(mapping, given, passed);
    SmallVector<Value> next(finder.getFinals().take_front(state.search.size()));
    next.push_back(finder.getFinals().drop_back().back());
    Operation *yield = &builder.getBlock()->back();
    builder.setInsertionPoint(yield);
    next.push_back(arith::AddIOp::create(
        builder, given[0], createIndex(builder, scan.getLoc(), 1)));
    yield->insertOperands(state.own.size(), next);
  }

  /// Any other guard has to see each iteration that is skipped.
  bool hasOtherGuardsThanFlags() {
    return llvm::any_of(scan.getOps<GuardOp>(), [&](GuardOp guard) {
      return !isa<BlockArgument>(guard.getCondition()) &&
             !llvm::is_contained(searchGuards, guard) &&
             !llvm::is_contained(stableGuards, guard);
    });
  }

  /// Copies the body, with constants for the conditions that `keep` implies.
  void copyKeptIteration(IRMapping &mapping, ValueRange given,
                         ArrayRef<Operation *> passed) {
    for (Operation &op : *scan.getBody()) {
      if (llvm::is_contained(passed, &op))
        continue;
      builder.clone(op, mapping);
      // This leaves the copy of an op dead, if the search hands its results
      // over.
      mapping.map(llvm::make_first_range(handedOver), given);
    }
    DenseMap<Value, bool> known = findImplied(keep, true);
    auto top = OpBuilder::atBlockBegin(builder.getBlock());
    for (auto [own, same] : counterparts)
      if (auto truth = known.find(same); truth != known.end())
        mapping.lookup(own).replaceAllUsesWith(arith::ConstantOp::create(
            top, scan.getLoc(), top.getBoolAttr(truth->second)));
  }

  ScanOp scan;
  Skipping skipping;
  ImplicitLocOpBuilder builder;

  ScanOp opened;
  SmallVector<GuardOp> openedGuards;
  std::optional<Tiers> tiers;
  /// Values of the scan, each with the same value in `opened`.
  SmallVector<std::pair<Value, Value>> counterparts, handedOver;

  /// Of `opened`.
  Value keep;
  FlatBlock::Part search;
  /// The positions of the values that the search carries.
  BitVector searched;
  /// The scan's guards that the search tests, and those that give the same
  /// answer before it as after it.
  SmallVector<Operation *> searchGuards, stableGuards;
};

} // namespace

static bool compact(Operation *loop) {
  auto original = dyn_cast<ScanOp>(loop);
  if (!isRayLoop(loop) || !Loop(loop).getStacked().empty() ||
      (original && original.getReverse()) ||
      isAlwaysHeavy(*Loop(loop).getBody()))
    return false;
  // With the loop's uses, the copy knows which of its flags matter afterwards.
  ScanOp scan = copyAsScan(loop);
  size_t numCarried = scan.getInits().size();
  auto replaceUses = [&](Operation *from, ValueRange to) {
    from->getResults()
        .take_front(numCarried)
        .replaceAllUsesWith(to.take_front(numCarried));
    if (original)
      from->getResults().back().replaceAllUsesWith(to.back());
  };
  replaceUses(loop, scan.getResults());
  scan = splitFlags(scan);
  bool compacts = false;
  {
    Compactor compactor(scan);
    compacts = compactor.analyse();
    replaceUses(scan, compacts ? compactor.build()
                               : SmallVector<Value>(loop->getResults()));
  }
  scan.erase();
  if (compacts)
    loop->erase();
  return compacts;
}

namespace {

struct CompactLoopsPass : schedule::impl::CompactLoopsBase<CompactLoopsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      bool changed = false;
      kernel.getBody()->walk([&](Operation *op) { changed |= compact(op); });
      if (changed)
        simplify(kernel);
      while (mergeSearches(kernel))
        simplify(kernel);
    }
  }
};

} // namespace
