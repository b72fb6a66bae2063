// The facts about a launch that its schedule is chosen by. The timings that the
// cost model learns from hold them, so a change here is a new `factsVersion`.

#include "phasec/Conversion/Measure.h"

#include "Gpu/GpuEmitter.h"

#include "phasec/Analysis/Matrices.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/IR/TypeUtilities.h"

#include <cmath>

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using costmodel::LaunchFacts;

int64_t conversion::boundOf(Operation *loop) {
  auto map = dyn_cast<phase::MapOp>(loop);
  return map ? map.getBound() : cast<phase::ScanOp>(loop).getBound();
}

bool conversion::isCountedOnDevice(tile::KernelOp kernel) {
  return kernel.getCount()
      .walk([](phase::TableOp table) {
        return phase::tensorOf(table).getRole() == phase::Role::Scratch
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

static bool isMapOrScan(Operation *op) {
  return isa<phase::MapOp, phase::ScanOp>(op);
}

static std::optional<int64_t> knownTrips(Operation *loop) {
  if (!loop->getRegion(0).getOps<phase::GuardOp>().empty())
    return std::nullopt;
  return IrBuilder::asInteger(loop->getOperand(0));
}

static int64_t likelyTrips(Operation *loop) {
  return knownTrips(loop).value_or(std::ceil(std::sqrt(boundOf(loop))));
}

/// Nested loops can have more iterations than an integer holds.
static int64_t saturated(double amount) { return std::min(amount, 1e15); }

/// Units cost little, and the timings know nothing of them.
static bool isUnit(Value value) {
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    auto scale = dyn_cast<tile::ScaleOp>(user);
    return scale && scale.getUnit() == value;
  });
}

/// The scalars that an op without regions works on; none if it only names them.
static int64_t scalarsOf(Operation *op) {
  if (auto write = dyn_cast<phase::ScatterOp>(op))
    return phase::sizeOf(write.getValue().getType());
  if (!op->getNumResults() || isUnit(op->getResult(0)) ||
      isa<arith::ConstantOp, phase::TableOp, phase::SinkOp, phase::ReshapeOp,
          phase::ConcatOp, phase::SliceOp, phase::SplatOp, tile::ScaleOp,
          tile::NarrowOp>(op))
    return 0;
  return phase::sizeOf(op->getResult(0).getType());
}

/// The scalars of the ops that `counts`, over all iterations.
static double countExecuted(Operation *op, bool (*counts)(Operation *)) {
  if (!op->getNumRegions())
    return counts(op) ? scalarsOf(op) : 0;
  double total = 0;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      total += countExecuted(&inner, counts);
  return isMapOrScan(op) ? total * likelyTrips(op) : total;
}

static bool isSpecial(Operation *op) {
  return isa<arith::DivFOp, math::ExpOp, math::LogOp, math::SinOp, math::CosOp,
             math::SqrtOp, math::TanhOp>(op);
}

/// The size of its code, if loops are unrolled up to a limit much as the
/// emitter unrolls them.
static int64_t countWritten(Operation *op, int64_t limit) {
  if (!op->getNumRegions())
    return scalarsOf(op);
  int64_t total = 1;
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      total += countWritten(&inner, limit);
  int64_t trips = isMapOrScan(op) ? knownTrips(op).value_or(1) : 1;
  bool multiplies =
      op->walk([](Operation *inner) {
          return isa<phase::LinearOp, tile::MmaOp, phase::OuterAddOp>(inner)
                     ? WalkResult::interrupt()
                     : WalkResult::advance();
        }).wasInterrupted();
  bool unrolled = !multiplies && trips * total <= limit &&
                  trips <= (isa<phase::MapOp>(op) ? 256 : 16);
  return unrolled ? trips * total : total;
}

/// The most scalars that are live at once, in narrow values or in wide ones.
static int64_t peakLive(Block &block, bool wide) {
  auto sizeOf = [&](Value value) -> int64_t {
    if (isa<phase::TableType, phase::SinkType>(value.getType()) ||
        value.getDefiningOp<arith::ConstantOp>() ||
        value.getDefiningOp<phase::SplatOp>() || isUnit(value))
      return 0;
    int64_t size = phase::sizeOf(value.getType());
    return (size > 8) == wide ? size : 0;
  };
  // What the block captures is counted where its op is.
  llvm::DenseSet<Value> live;
  int64_t now = 0, peak = 0;
  for (Operation &op : llvm::reverse(block)) {
    for (Value result : op.getResults())
      if (live.erase(result))
        now -= sizeOf(result);
    op.walk([&](Operation *user) {
      for (Value operand : user->getOperands())
        if (operand.getParentBlock() == &block && live.insert(operand).second)
          now += sizeOf(operand);
    });
    int64_t inner = 0;
    for (Region &region : op.getRegions())
      for (Block &nested : region)
        inner = std::max(inner, peakLive(nested, wide));
    peak = std::max(peak, now + inner);
  }
  return peak;
}

static void noteRead(phase::GatherOp read, tile::KernelOp kernel,
                     LaunchFacts &facts) {
  if (llvm::all_of(read.getIndices(), IrBuilder::isConstant) ||
      read.getIndices()[0] == kernel.getIndex())
    return;
  phase::Role role = phase::tensorOf(read.getTable()).getRole();
  RankedTensorType contents = phase::contentsOf(read.getTable());
  // A sample finds its ray by a division, or in a tensor.
  if (Operation *index = read.getIndices()[0].getDefiningOp();
      role == phase::Role::Scratch)
    facts.coherent |=
        isa_and_present<phase::GatherOp, arith::DivUIOp, arith::DivSIOp>(index);
  else if (contents.hasStaticShape())
    facts.gathered = std::max<int64_t>(
        facts.gathered,
        contents.getNumElements() * contents.getElementTypeBitWidth() / 8);
}

static void noteOp(Operation *op, tile::KernelOp kernel, LaunchFacts &facts) {
  if (isa<phase::LinearOp, tile::MmaOp>(op)) {
    ++facts.products;
    facts.nestedProducts += op->getParentOp() != kernel;
    facts.widestProduct = std::max(
        facts.widestProduct, phase::sizeOf(op->getOperand(1).getType()) +
                                 phase::sizeOf(op->getResult(0).getType()));
  }
  facts.grouped += phase::isGrouped(op);
  if (analysis::isSharedGradient(op))
    facts.summed += phase::sizeOf(phase::contentsOf(op->getOperand(0)));
  else
    facts.products += isa<phase::OuterAddOp>(op);
  if (sumsOverBlock(op)) {
    ++facts.sums;
    facts.operandTile = std::max(facts.operandTile, operandBytes(op));
  }
  if (auto map = dyn_cast<phase::MapOp>(op))
    facts.spreads |= spreadsOverLanes(map);
  if (auto read = dyn_cast<phase::GatherOp>(op))
    noteRead(read, kernel, facts);
  if (auto write = dyn_cast<phase::ScatterOp>(op);
      write && write.getCombine() == phase::Combine::Add) {
    RankedTensorType contents = phase::contentsOf(write.getSink());
    if (contents.hasStaticShape())
      facts.scattered = std::max(facts.scattered, 4 * phase::sizeOf(contents));
  }
  if (isa<phase::GatherOp, phase::ScatterOp>(op) &&
      phase::tensorOf(op->getOperand(0)).getColumnar())
    for (Operation *outer = op->getOperand(1).getParentBlock()->getParentOp();
         outer != kernel; outer = outer->getParentOp())
      facts.traverses |= isMapOrScan(outer) && boundOf(outer) > 32;
  facts.filters |= Filter::match(op).has_value();
  facts.loops += isa<phase::ScanOp>(op);
  if (isMapOrScan(op) && !knownTrips(op))
    facts.openBound = std::max(facts.openBound, boundOf(op));
}

LaunchFacts conversion::measure(tile::KernelOp kernel) {
  LaunchFacts facts;
  facts.items = kernel.getMaxItems().value_or(0);
  facts.counted = isCountedOnDevice(kernel);
  kernel.getBody()->walk([&](Operation *op) { noteOp(op, kernel, facts); });
  facts.weights = analysis::bytesOfMatrices(kernel);
  if (phase::MapOp loop = divisibleLoop(kernel))
    facts.divisible = likelyTrips(loop);

  costmodel::Cost cost = estimateCost(kernel, likelyTrips);
  facts.streamed = saturated(cost.bytes);
  facts.reads = saturated(cost.reads);
  facts.writes = saturated(cost.writes);
  facts.flops = saturated(cost.flops);
  facts.operations =
      saturated(countExecuted(kernel, [](Operation *) { return true; }));
  facts.special = saturated(countExecuted(kernel, isSpecial));
  facts.codeAll = countWritten(kernel, costmodel::unrollAll);
  facts.codeInner = countWritten(kernel, costmodel::unrollInner);
  facts.codeFew = countWritten(kernel, costmodel::unrollFew);
  facts.liveNarrow = peakLive(*kernel.getBody(), false);
  facts.liveWide = peakLive(*kernel.getBody(), true);
  facts.stored = transforms::onlySumsStoredLayers(kernel);
  facts.waiting = transforms::countWaitingElements(kernel);
  facts.widestRow = transforms::findWidestRow(kernel);
  facts.codeWide = transforms::countWideInstructions(kernel);
  return facts;
}
