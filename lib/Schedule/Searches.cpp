// Makes a loop that searches for a sample give as few words as it can.

#include "Searches.h"

#include "PathCondition.h"
#include "RayLoops.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

namespace {

/// A scan whose last iteration is known to have run, and to have set a flag.
class SearchNarrower {
public:
  SearchNarrower(ScanOp scan, unsigned flag)
      : scan(scan), found(scan.getYield()->getOperand(flag)),
        known(findImplied(found, true)) {}

  void narrow() {
    SetVector<Value> allSeeds;
    SmallVector<unsigned> positions;
    int64_t saved = 0;
    for (Value carried : scan.getCarried()) {
      unsigned position = positionOf(carried);
      // What the next search goes on from is best left with this one.
      bool isState =
          !carried.use_empty() && isa<BlockArgument>(scan.getInits()[position]);
      SetVector<Value> seeds;
      if (scan.getResult(position).use_empty() || isState ||
          nextAt(position) == found || !findSeeds(nextAt(position), seeds) ||
          seeds.contains(carried))
        continue;
      positions.push_back(position);
      allSeeds.insert_range(seeds);
      saved += sizeOf(carried.getType());
    }
    for (Value seed : allSeeds)
      saved -= sizeOf(seed.getType());
    if (positions.empty() || saved < 0)
      return;

    carryOut(allSeeds.getArrayRef());
    OpBuilder builder(scan->getNextNode());
    for (unsigned position : positions)
      scan.getResult(position).replaceAllUsesWith(
          recompute(builder, nextAt(position)));
  }

private:
  Value nextAt(unsigned position) {
    return scan.getYield()->getOperand(position);
  }

  bool isInside(Value value) {
    return scan.getRegion().isAncestor(value.getParentRegion());
  }

  /// Looks through the choices that the flag decides.
  Value resolve(Value value) {
    std::optional<Choice> choice = asChoice(value);
    auto truth = choice ? known.find(choice->condition) : known.end();
    if (truth == known.end())
      return value;
    return resolve(truth->second ? choice->ifTrue : choice->ifFalse);
  }

  /// Finds the values of an iteration from which arithmetic alone gives
  /// `value`. Fails if one is in a branch.
  bool findSeeds(Value value, SetVector<Value> &seeds) {
    SetVector<Value> inputs;
    inputs.insert(resolve(value));
    for (size_t next = 0; next < inputs.size(); ++next) {
      Value input = inputs[next];
      Operation *op = input.getDefiningOp();
      if (!isInside(input))
        continue;
      if (op && !op->getNumRegions() && !isa<GatherOp, LinearOp>(op))
        for (Value operand : op->getOperands())
          inputs.insert(resolve(operand));
      else if (input.getParentBlock() == scan.getBody())
        seeds.insert(input);
      else
        return false;
    }
    return true;
  }

  /// Replaces the scan by one that also gives its last iteration's seeds.
  void carryOut(ArrayRef<Value> seeds) {
    OpBuilder builder(scan);
    auto inits = llvm::map_to_vector(seeds, [&](Value seed) {
      return createZero(builder, scan.getLoc(), seed.getType());
    });
    size_t numCarried = scan.getInits().size();
    scan = carryAlso(scan, inits, seeds);
    after.map(seeds, scan.getFinals().drop_front(numCarried));
  }

  Value recompute(OpBuilder &builder, Value value) {
    value = resolve(value);
    if (!isInside(value) || after.contains(value))
      return after.lookupOrDefault(value);
    Operation *op = value.getDefiningOp();
    for (Value operand : op->getOperands())
      after.map(operand, recompute(builder, operand));
    return builder.clone(*op, after)->getResult(0);
  }

  ScanOp scan;
  /// The flag's next value.
  Value found;
  /// What is true of the last iteration, given that it set the flag.
  DenseMap<Value, bool> known;
  /// From values of the last iteration to the same values after the scan.
  IRMapping after;
};

} // namespace

void schedule::narrowSearches(ScanOp rayLoop) {
  for (GuardOp guard : llvm::to_vector(rayLoop.getOps<GuardOp>())) {
    auto scan = guard.getCondition().getDefiningOp<ScanOp>();
    if (!scan || scan->getParentOp() != rayLoop)
      continue;
    // Nothing counts of an iteration in which the flag is still false.
    unsigned flag = cast<OpResult>(guard.getCondition()).getResultNumber();
    if (matchPattern(scan.getInits()[flag], m_Zero()))
      SearchNarrower(scan, flag).narrow();
  }
}
