// The facts about a launch that its schedule is chosen by. The timings that the
// cost model learns from hold them, so a change here is a new `factsVersion`.

#include "phasec/Conversion/Measure.h"

#include "Gpu/GpuEmitter.h"

#include "phasec/Analysis/Matrices.h"
#include "phasec/Analysis/UnevenItems.h"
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

/// Units cost little.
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

static bool isAnyOp(Operation *) { return true; }

static bool isSpecial(Operation *op) {
  return isa<arith::DivFOp, math::ExpOp, math::LogOp, math::SinOp, math::CosOp,
             math::SqrtOp, math::TanhOp>(op);
}

template <phase::Combine combine>
static bool isWrite(Operation *op) {
  auto write = dyn_cast<phase::ScatterOp>(op);
  return write && write.getCombine() == combine;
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

/// The scalars that a value holds while it is live.
static int64_t heldBy(Value value) {
  if (isa<phase::TableType, phase::SinkType>(value.getType()) ||
      value.getDefiningOp<arith::ConstantOp>() ||
      value.getDefiningOp<phase::SplatOp>() || isUnit(value))
    return 0;
  return phase::sizeOf(value.getType());
}

static constexpr int64_t longestNarrow = 8;

static int64_t narrowScalars(Value value) {
  int64_t size = heldBy(value);
  return size > longestNarrow ? 0 : size;
}

static int64_t wideScalars(Value value) {
  return heldBy(value) - narrowScalars(value);
}

/// An array with one use is mostly made piece by piece, where it is used.
static int64_t sharedBytes(Value value) {
  int64_t size = value.hasOneUse() ? 0 : wideScalars(value);
  return size ? size * getElementTypeOrSelf(value).getIntOrFloatBitWidth() / 8
              : 0;
}

/// The greatest total size of the values that are live at once.
static int64_t peakLive(Block &block, int64_t (*sizeOf)(Value)) {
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
        inner = std::max(inner, peakLive(nested, sizeOf));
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

static int64_t scalarsIn(ValueRange values) {
  int64_t scalars = 0;
  for (Value value : values)
    scalars += phase::sizeOf(value.getType());
  return scalars;
}

static void noteLoop(Operation *loop, LaunchFacts &facts) {
  int64_t depth = 0, carried = 0;
  for (Operation *outer = loop; outer; outer = outer->getParentOp()) {
    depth += isMapOrScan(outer);
    if (auto map = dyn_cast<phase::MapOp>(outer))
      carried += scalarsIn(map.getSummed());
    else if (auto scan = dyn_cast<phase::ScanOp>(outer))
      carried += scalarsIn(scan.getFinals());
  }
  facts.nesting = std::max(facts.nesting, depth);
  facts.carried = std::max(facts.carried, carried);
  auto map = dyn_cast<phase::MapOp>(loop);
  for (Value array :
       map ? map.getStacked() : cast<phase::ScanOp>(loop).getStacked())
    facts.indexed = std::max(facts.indexed, scalarsIn(array));
  if (std::optional<int64_t> trips = knownTrips(loop))
    facts.longestLoop = std::max(facts.longestLoop, *trips);
  else
    facts.openBound = std::max(facts.openBound, boundOf(loop));
}

/// Of the loop along a list that adds most, since a warp sums those adds.
static void noteListAdds(Operation *loop, LaunchFacts &facts) {
  std::optional<ListTraversal> traversal = ListTraversal::match(loop);
  if (!traversal)
    return;
  int64_t adds = 0;
  for (Operation *add : traversal->adds)
    adds += scalarsOf(add);
  if (adds <= facts.listAdds)
    return;
  facts.listAdds = adds;
  facts.listWords = traversal->words;
  facts.listOperations =
      saturated(countExecuted(loop, isAnyOp) / likelyTrips(loop));
}

/// The sizes of its arrays and matrices, on which its registers depend.
static void noteSizes(Operation *op, LaunchFacts &facts) {
  auto reach = [](int64_t &most, Value value) {
    most = std::max(most, scalarsIn(value));
  };
  if (isa<phase::LinearOp, tile::MmaOp>(op)) {
    reach(facts.mostInputs, op->getOperand(1));
    reach(facts.mostOutputs, op->getResult(0));
  } else if (auto outer = dyn_cast<phase::OuterAddOp>(op)) {
    reach(facts.sumRows, outer.getRows());
    reach(facts.sumColumns, outer.getColumns());
  } else if (auto read = dyn_cast<phase::GatherOp>(op)) {
    ++facts.readSites;
    reach(facts.widestRead, read);
  } else if (auto extract = dyn_cast<phase::ExtractOp>(op)) {
    if (!IrBuilder::isConstant(extract.getIndex()))
      reach(facts.indexed, extract.getArray());
  } else if (auto sum = dyn_cast<phase::SumOp>(op)) {
    facts.reductions += scalarsIn(sum.getInput()) > longestNarrow;
  }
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
  facts.branches += isa<scf::IfOp>(op);
  if (isMapOrScan(op))
    noteLoop(op, facts);
  noteSizes(op, facts);
}

LaunchFacts conversion::measure(tile::KernelOp kernel) {
  LaunchFacts facts;
  facts.items = kernel.getMaxItems().value_or(0);
  facts.counted = isCountedOnDevice(kernel);
  kernel.getBody()->walk([&](Operation *op) { noteOp(op, kernel, facts); });
  if (!facts.products && !facts.summed)
    kernel.getBody()->walk([&](Operation *op) { noteListAdds(op, facts); });
  facts.weights = analysis::bytesOfMatrices(kernel);
  if (phase::MapOp loop = divisibleLoop(kernel))
    facts.divisible = likelyTrips(loop);

  costmodel::Cost cost = estimateCost(kernel, likelyTrips);
  facts.streamed = saturated(cost.bytes);
  facts.reads = saturated(cost.reads);
  facts.writes = saturated(cost.writes);
  facts.flops = saturated(cost.flops);
  facts.operations = saturated(countExecuted(kernel, isAnyOp));
  facts.special = saturated(countExecuted(kernel, isSpecial));
  facts.loaded = saturated(countExecuted(
      kernel, [](Operation *op) { return isa<phase::GatherOp>(op); }));
  facts.written =
      saturated(countExecuted(kernel, isWrite<phase::Combine::Set>));
  facts.added = saturated(countExecuted(kernel, isWrite<phase::Combine::Add>));
  facts.tensors = kernel.getTensors().size();
  facts.uneven = analysis::hasUnevenItems(kernel);
  facts.codeAll = countWritten(kernel, costmodel::unrollAll);
  facts.codeInner = countWritten(kernel, costmodel::unrollInner);
  facts.codeFew = countWritten(kernel, costmodel::unrollFew);
  facts.liveNarrow = peakLive(*kernel.getBody(), narrowScalars);
  facts.liveWide = peakLive(*kernel.getBody(), wideScalars);
  facts.liveShared = peakLive(*kernel.getBody(), sharedBytes);
  facts.stored = transforms::onlySumsStoredLayers(kernel);
  facts.waiting = transforms::countWaitingElements(kernel);
  facts.widestRow = transforms::findWidestRow(kernel);
  facts.codeWide = transforms::countWideInstructions(kernel);
  return facts;
}
