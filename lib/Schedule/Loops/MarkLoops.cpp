// mark-loops: says which loops have samples, and which tensors hold lists.

#include "phasec/Schedule/Passes.h"

#include "../PathCondition.h"
#include "../RayLoops.h"
#include "../Splitter.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Origins.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/Matchers.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_MARKLOOPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

static bool isWithin(Value value, Operation *loop) {
  return loop->isAncestor(value.getParentBlock()->getParentOp());
}

/// Whether `op` is in no loop but `loop`.
static bool runsOnceIn(Operation *op, Operation *loop) {
  do
    op = op->getParentOp();
  while (!Loop(op));
  return op == loop;
}

/// Whether arithmetic alone gives `value` from what is before the loop.
static bool isSameThroughout(Value value, Operation *loop, int depth = 6) {
  Operation *op = value.getDefiningOp();
  return !isWithin(value, loop) ||
         (op && depth && !op->getNumRegions() && !isa<GatherOp>(op) &&
          llvm::all_of(op->getOperands(), [&](Value operand) {
            return isSameThroughout(operand, loop, depth - 1);
          }));
}

/// The loop's argument that `index` is, but for an offset, if that goes up by
/// one in each iteration.
static Value counterOf(Value index, Operation *loop) {
  if (auto sum = index.getDefiningOp<arith::AddIOp>())
    for (unsigned side : {0, 1})
      if (isSameThroughout(sum->getOperand(side), loop))
        return counterOf(sum->getOperand(1 - side), loop);
  Block *body = Loop(loop).getBody();
  if (!llvm::is_contained(body->getArguments(), index))
    return {};
  if (index == Loop(loop).getIndex())
    return index;
  Value next = PathCondition(cast<ScanOp>(loop)).nextOf(index);
  bool counts =
      matchPattern(next, m_Op<arith::AddIOp>(matchers::m_Val(index), m_One()));
  return counts ? index : Value();
}

/// Whether an integer, or a simple function of it, picks a row of floats.
static bool namesRow(Value entry, int depth = 4) {
  return depth && llvm::any_of(entry.getUsers(), [&](Operation *user) {
           if (auto read = dyn_cast<GatherOp>(user))
             return read.getIndices()[0] == entry && isFloat(read.getType());
           return user->hasTrait<OpTrait::Elementwise>() &&
                  user->getResult(0).getType().isInteger(32) &&
                  namesRow(user->getResult(0), depth - 1);
         });
}

/// Moves before the loop the parts of an index that it does not change.
static void hoistOffsets(Value index, Operation *loop, bool isOffset = false) {
  Operation *op = index.getDefiningOp();
  if (!op || !isWithin(index, loop) || (!isOffset && constantOf(index)))
    return;
  isOffset = isOffset || isSameThroughout(index, loop);
  for (Value operand : op->getOperands())
    hoistOffsets(operand, loop, isOffset);
  if (isOffset)
    op->moveBefore(loop);
}

/// Returns whether it changed the loop.
static bool markLists(Operation *loop) {
  // A generator's search begins anew for each value, at another place.
  if (Loop(loop).hasFixedLength() ||
      llvm::any_of(loop->getUsers(), llvm::IsaPred<GuardOp>))
    return false;
  SetVector<Value> counters, indices;
  loop->walk([&](GatherOp read) {
    if (!read.getType().isInteger(32) || read.getIndices().empty() ||
        !runsOnceIn(read, loop) || !namesRow(read) ||
        !llvm::all_of(read.getIndices().drop_back(), [&](Value index) {
          return isSameThroughout(index, loop);
        }))
      return;
    TensorOp tensor = tensorOf(read.getTable());
    Value counter = counterOf(read.getIndices().back(), loop);
    // No two items share an argument's list.
    if (!counter || tensor.getRole() == Role::Argument)
      return;
    tensor->setAttr(holdsLists, UnitAttr::get(loop->getContext()));
    counters.insert(counter);
    indices.insert_range(read.getIndices());
  });

  // A lane that reads ahead needs the place as a function of the loop's index,
  // and of whole numbers from before the loop.
  for (Value each : indices)
    hoistOffsets(each, loop);
  Value index = Loop(loop).getIndex();
  counters.remove(index);
  auto builder = OpBuilder::atBlockBegin(Loop(loop).getBody());
  for (Value counter : counters)
    counter.replaceAllUsesWith(arith::AddIOp::create(
        builder, loop->getLoc(),
        cast<ScanOp>(loop).getInits()[positionOf(counter)], index));
  return !counters.empty();
}

/// What a value is computed from, looking into the branches and loops that give
/// it.
static SmallVector<Value> sourcesOf(Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    auto scan = dyn_cast<ScanOp>(argument.getOwner()->getParentOp());
    if (!scan || argument == scan.getIndex())
      return {};
    return {scan.getResult(positionOf(argument))};
  }
  Operation *op = value.getDefiningOp();
  if (!isa<MapOp, ScanOp, scf::IfOp>(op))
    return op->getOperands();
  unsigned number = cast<OpResult>(value).getResultNumber();
  SmallVector<Value> sources{op->getOperand(0)};
  if (number + 1 < op->getNumOperands())
    sources.push_back(op->getOperand(number + 1));
  for (Region &region : op->getRegions())
    if (Operation *yield = region.front().getTerminator();
        number < yield->getNumOperands())
      sources.push_back(yield->getOperand(number));
  return sources;
}

/// Whether a loop reads a table at a point that moves from one iteration to the
/// next. One that only visits a point's neighbours adds whole numbers to it,
/// and one over a grid's levels takes their scales from an array of constants.
static bool movesPoint(Operation *loop) {
  // Each value, with whether it is scaled on its way to an index.
  SetVector<std::pair<Value, unsigned>> sources;
  loop->walk([&](GatherOp read) {
    if (workOf(read).table)
      for (Value index : read.getIndices())
        sources.insert({index, false});
  });
  for (size_t next = 0; next < sources.size(); ++next) {
    auto [value, isScaled] = sources[next];
    if (!isWithin(value, loop))
      continue;
    Operation *op = value.getDefiningOp();
    if (value.getParentBlock() == Loop(loop).getBody() && !op) {
      if (isScaled || isFloat(value.getType()))
        return true;
      if (value != Loop(loop).getIndex())
        sources.insert(
            {cast<ScanOp>(loop).getYield()->getOperand(positionOf(value)),
             false});
      continue;
    }
    auto add = [&](ValueRange inputs) {
      for (Value input : inputs)
        sources.insert(
            {input,
             isScaled || isa_and_present<arith::MulFOp, arith::DivFOp>(op)});
    };
    auto row = dyn_cast_if_present<ExtractOp>(op);
    if (row && matchPattern(row.getArray(), m_Constant()))
      continue;
    add(sourcesOf(value));
  }
  return false;
}

/// Whether a loop's results go into a product that is in no later loop.
static bool feedsNetwork(Operation *loop) {
  SetVector<Operation *> reached;
  reached.insert(loop);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next]->getUsers()) {
      Operation *later = nullptr;
      for (Operation *around = user; !around->isAncestor(loop);
           around = around->getParentOp())
        later = Loop(around) ? around : later;
      if (later && workOf(later).hasProduct())
        continue;
      if (isa<LinearOp>(user))
        return true;
      reached.insert(
          user->hasTrait<OpTrait::IsTerminator>() ? user->getParentOp() : user);
    }
  return false;
}

/// The place in source of a loop, which its derivatives share.
static Location placeOf(Operation *loop) {
  Location place = loop->getLoc();
  while (!originOf(place).empty())
    place = cast<NameLoc>(place).getChildLoc();
  return place;
}

static void markSamples(Operation *loop, const DenseSet<Location> &encodings) {
  Work work = workOf(loop);
  if (!work.isHeavy())
    return;
  bool isLookup = !work.hasProduct() && !holdsRays(loop);
  if (isLookup && !traversesList(loop)) {
    int signsOfRay = movesPoint(loop) + !Loop(loop).hasFixedLength() +
                     !encodings.contains(placeOf(loop));
    isLookup = signsOfRay < 2;
  }
  auto scan = dyn_cast<ScanOp>(loop);
  if (isLookup || !scan || canSplit(scan))
    setHasSamples(loop, !isLookup);
}

/// Inner loops come first.
static SmallVector<Operation *> allLoopsIn(KernelOp kernel) {
  SmallVector<Operation *> loops;
  kernel.getBody()->walk([&](Operation *op) {
    if (Loop(op))
      loops.push_back(op);
  });
  return loops;
}

namespace {

struct MarkLoopsPass : schedule::impl::MarkLoopsBase<MarkLoopsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      bool changed = false;
      for (Operation *loop : allLoopsIn(kernel))
        changed |= markLists(loop);
      if (changed)
        simplify(kernel);
    }
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      SmallVector<Operation *> loops = allLoopsIn(kernel);
      DenseSet<Location> encodings;
      for (Operation *loop : loops)
        if (workOf(loop).table && feedsNetwork(loop))
          encodings.insert(placeOf(loop));
      for (Operation *loop : loops)
        markSamples(loop, encodings);
    }
  }
};

} // namespace
