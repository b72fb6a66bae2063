// Divides one scan into generate, evaluate and accumulate.

#include "Splitter.h"

#include "MinCut.h"
#include "RayLoops.h"
#include "Tiers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

bool schedule::isCostly(Operation *op) {
  bool loops = false;
  op->walk([&](Operation *nested) { loops |= bool(Loop(nested)); });
  return loops || workOf(op).isHeavy();
}

void schedule::liftOutOfBranches(Block &body) {
  FlatBlock flat(body, [](scf::IfOp branch) {
    return !findRayLoops(*branch.thenBlock()).empty() ||
           !findRayLoops(*branch.elseBlock()).empty();
  });
  for (Operation &op : body) {
    Value predicate = flat.getPredicate(&op);
    if (!predicate || !isRayLoop(&op))
      continue;
    ImplicitLocOpBuilder builder(op.getLoc(), &op);
    op.setOperand(
        0, arith::SelectOp::create(builder, predicate, Loop(&op).getCount(),
                                   createIndex(builder, op.getLoc(), 0)));
    flat.speculate(&op, [](Value) { return false; });
  }
  flat.close();
}

namespace {

class Splitter {
public:
  Splitter(ScanOp scan, ArrayRef<bool> transient)
      : scan(scan), transient(transient), tiers(scan), flat(tiers.getFlat()) {
    tiers.speculate();
  }

  /// Makes the three loops, and returns the last, which has the scan's results.
  ScanOp split() {
    FlatBlock::Part generate = findGenerate();
    DenseSet<Value> generated = findGenerated(generate);
    FlatBlock::Part accumulate = findAccumulate();
    SmallVector<Value> wanted = flat.getWanted(accumulate);

    FlatBlock::Part evaluate;
    evaluate.yields = findMinCut(flat, wanted, [&](Value value) {
      return tiers.of(value) == Tier::Evaluate ? storageOf(value)
                                               : Storage::Never;
    });
    SmallVector<Value> samples = findMinCut(flat, wanted, [&](Value value) {
      return generated.contains(value) ? storageOf(value) : Storage::Never;
    });
    llvm::append_range(generate.yields, samples);

    Value count = scan.getCount();
    if (!generate.carried.empty() || !generate.effects.empty()) {
      ScanOp first = createPart(generate, count);
      count = first.getTrips();
      stacks.map(samples, first.getStacked());
      for (auto [carried, last] :
           llvm::zip_equal(generate.carried, first.getFinals()))
        if (transient[positionOf(carried)])
          scan.getResult(positionOf(carried)).replaceAllUsesWith(last);
    }
    OpBuilder builder(scan);
    MapOp map = createMap(builder, scan.getLoc(), count, scan.getBound(),
                          evaluate.yields.size(), flat.copy(evaluate, stacks));
    map->setDiscardableAttrs(scan->getDiscardableAttrDictionary());
    stacks.map(evaluate.yields, map.getResults());
    return createPart(accumulate, count);
  }

private:
  static Storage storageOf(Value value) {
    Operation *op = value.getDefiningOp();
    return !op || isCostly(op) ? Storage::Only : Storage::Either;
  }

  /// What generate has anyway, and so can stack for nothing but the store.
  DenseSet<Value> findGenerated(const FlatBlock::Part &generate) {
    DenseSet<Value> generated(llvm::from_range, generate.carried);
    SmallVector<Value> wanted = flat.getWanted(generate);
    llvm::append_range(wanted, generate.carried);
    for (Value value : flat.findAncestors(wanted, [](Value) { return false; }))
      if (Operation *op = value.getDefiningOp())
        generated.insert_range(op->getResults());
    return generated;
  }

  /// The guards that need no heavy op, and the carried values that those or the
  /// heavy ops need. The other carried values are left to accumulate.
  FlatBlock::Part findGenerate() {
    FlatBlock::Part part;
    for (GuardOp guard : scan.getOps<GuardOp>())
      if (tiers.of(guard) == Tier::Generate)
        part.effects.push_back(guard);
    tiers.carryNeeded(part, tiers.findHeavyResults());
    tiers.generateOnly(part.carried);
    return part;
  }

  /// It carries what generate does too, since only it knows where the loop
  /// ends; but it need not update a transient value.
  FlatBlock::Part findAccumulate() {
    FlatBlock::Part part;
    llvm::append_range(part.carried, scan.getCarried());
    llvm::append_range(part.yields, scan.getYield()->getOperands());
    for (Value carried : part.carried)
      if (unsigned position = positionOf(carried);
          tiers.of(carried) == Tier::Generate && transient[position])
        part.yields[position] = scan.getInits()[position];
    for (Operation &op : scan.getBody()->without_terminator())
      if (!isMemoryEffectFree(&op) && tiers.of(&op) != Tier::Generate)
        part.effects.push_back(&op);
    return part;
  }

  ScanOp createPart(const FlatBlock::Part &part, Value count) {
    auto inits = llvm::map_to_vector(part.carried, [&](Value carried) {
      return scan.getInits()[positionOf(carried)];
    });
    OpBuilder builder(scan);
    return createScan(builder, scan.getLoc(), count, scan.getBound(), inits,
                      scan.getReverse(), flat.copy(part, stacks));
  }

  ScanOp scan;
  ArrayRef<bool> transient;
  Tiers tiers;
  const FlatBlock &flat;
  /// The array that holds a value, for those that an earlier loop stacks.
  IRMapping stacks;
};

} // namespace

bool schedule::canSplit(ScanOp scan) {
  auto copy = cast<ScanOp>(OpBuilder(scan).clone(*scan));
  bool can = !Tiers(copy).findHeavyResults().empty();
  copy.erase();
  return can;
}

void schedule::splitScan(ScanOp scan, ArrayRef<bool> transient) {
  while (canSplit(scan)) {
    ScanOp rest = Splitter(scan, transient).split();
    scan->replaceAllUsesWith(rest);
    std::exchange(scan, rest).erase();
    if (!isRayLoop(scan))
      return;
  }
}
