// phase-checkpoint-loops: makes a long scan a scan over stretches of it.
//
// The backward pass stacks what a scan carries and recomputes what is inside
// it. So nesting is all that checkpointing takes.

#include "Checkpoints.h"

#include "Dependence.h"
#include "RunBack.h"
#include "phasec/Autodiff/LongScans.h"
#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/EditLoops.h"
#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_CHECKPOINTLOOPS
#define GEN_PASS_DEF_TRIMREPLAYS
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

static constexpr int64_t longestKept = 256, stretchLength = 64;

/// A wide state gets fewer rows, so that they fit an item's stack.
static int64_t rowsKept(ScanOp scan) {
  constexpr int64_t mostScalars = 1 << 14, fewestRows = 4;
  int64_t scalars = 1;
  for (Value carried : scan.getInits())
    scalars += sizeOf(carried.getType());
  return std::clamp(mostScalars / scalars, fewestRows, longestKept);
}

static bool keepsAllRows(ScanOp scan) {
  return std::cmp_less_equal(scan.getBound(), rowsKept(scan));
}

static bool needsCheckpoints(ScanOp scan, const Dependence &varying) {
  // The scheduler knows a generator's search by its shape.
  bool isSearch = llvm::any_of(scan->getUsers(), llvm::IsaPred<GuardOp>);
  bool recurs = llvm::any_of(scan.getCarried(), [&](Value carried) {
    return varying.contains(carried) && !carried.use_empty();
  });
  if (keepsAllRows(scan) || isSearch || !recurs || !scan.getStacked().empty() ||
      scan.getAlwaysFinds())
    return false;
  // A row's cotangent is stacked only where a loop reads it at its own index.
  return llvm::none_of(scan.getIndex().getUsers(), [&](Operation *user) {
    auto read = dyn_cast<ExtractOp>(user);
    return read && shapeOf(read.getArray().getType())[0] > longestKept;
  });
}

/// Replaces the scan, and gives the outer of the two.
static ScanOp nestInStretches(ScanOp scan) {
  int64_t length = std::min(stretchLength, rowsKept(scan));
  Location loc = scan.getLoc();
  ImplicitLocOpBuilder builder(loc, scan);
  auto index = [&](int64_t value) { return createIndex(builder, loc, value); };
  Value stretches = builder.createOrFold<arith::DivUIOp>(
      builder.createOrFold<arith::AddIOp>(scan.getCount(), index(length - 1)),
      index(length));
  // The iterations that have finished are carried last.
  SmallVector<Value> inits(scan.getInits());
  inits.push_back(index(0));

  auto body = std::make_unique<Block>();
  body->addArguments(scan.getOperandTypes(),
                     SmallVector<Location>(inits.size(), loc));
  Value done = body->addArgument(builder.getI32Type(), loc);
  builder.setInsertionPointToEnd(body.get());
  Value first =
      arith::MulIOp::create(builder, body->getArgument(0), index(length));
  if (!scan.getOps<GuardOp>().empty())
    GuardOp::create(
        builder,
        arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, done, first));
  Value left = arith::SubIOp::create(builder, scan.getCount(), first);
  Value count = arith::MinSIOp::create(builder, left, index(length));

  std::unique_ptr<Block> iteration = takeBody(scan);
  ScanOp inner = createScan(builder, loc, count, length,
                            body->getArguments().drop_front().drop_back(),
                            scan.getReverse(), std::move(iteration));
  SmallVector<Value> next(inner.getFinals());
  next.push_back(arith::AddIOp::create(builder, done, inner.getTrips()));
  YieldOp::create(builder, next);
  builder.setInsertionPointToStart(inner.getBody());
  auto position = arith::AddIOp::create(builder, first, inner.getIndex());
  inner.getIndex().replaceAllUsesExcept(position, position);

  builder.setInsertionPoint(scan);
  ScanOp outer = createScan(builder, loc, stretches,
                            llvm::divideCeil(scan.getBound(), length), inits,
                            scan.getReverse(), std::move(body));
  scan->replaceAllUsesWith(outer.getFinals());
  scan.erase();
  return outer;
}

/// Inner ones first.
static SmallVector<ScanOp> findLongScans(Block &block, ValueRange sources) {
  Dependence varying(sources, [](Value value) {
    return isFloat(value.getType()) && !value.getDefiningOp<DetachOp>();
  });
  SmallVector<ScanOp> scans;
  block.walk([&](ScanOp scan) {
    if (needsCheckpoints(scan, varying))
      scans.push_back(scan);
  });
  return scans;
}

static SmallVector<ScanOp> findLongScans(KernelOp kernel) {
  SmallVector<Value> trained;
  kernel.getBody()->walk([&](TableOp table) {
    if (tensorOf(table).getGradient())
      trained.push_back(table);
  });
  return findLongScans(*kernel.getBody(), trained);
}

static void checkpoint(ArrayRef<ScanOp> scans) {
  for (ScanOp scan : scans)
    while (!keepsAllRows(scan))
      scan = nestInStretches(scan);
}

/// The derivative of a scan that runs back has no derivative of its own where a
/// factor is zero, so only a kernel's last backward pass may run back.
void autodiff::checkpointLoops(Block &block, ValueRange sources) {
  checkpoint(findLongScans(block, sources));
}

SmallVector<ScanOp> autodiff::findScansThatCanRunBack(KernelOp kernel) {
  return llvm::filter_to_vector(findLongScans(kernel), canRunBack);
}

/// Whether an op's results reach nothing but the next iteration of `scan`.
static bool isOnlyCarried(Operation *op, ScanOp scan, int depth = 2) {
  return isMemoryEffectFree(op) && !isa<GuardOp>(op) &&
         llvm::all_of(op->getUses(), [&](OpOperand &use) {
           Operation *user = use.getOwner();
           if (user == scan.getYield())
             return use.getOperandNumber() < scan.getInits().size();
           return depth && user->getParentOp() == scan &&
                  isOnlyCarried(user, scan, depth - 1);
         });
}

static void trimLastStretch(ScanOp inner) {
  auto outer = dyn_cast<ScanOp>(inner->getParentOp());
  if (!outer || outer.getReverse() || outer.getStacked().empty() ||
      !outer.getFinals().use_empty() || !isOnlyCarried(inner, outer) ||
      inner.getBound() != stretchLength || inner.getAlwaysFinds())
    return;
  ImplicitLocOpBuilder builder(inner.getLoc(), inner);
  auto index = [&](int64_t value) {
    return createIndex(builder, inner.getLoc(), value);
  };
  Value goesOn = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::slt,
      arith::AddIOp::create(builder, outer.getIndex(), index(1)),
      outer.getCount());
  inner.getCountMutable().assign(
      arith::SelectOp::create(builder, goesOn, inner.getCount(), index(0)));
}

namespace {

struct TrimReplaysPass : autodiff::impl::TrimReplaysBase<TrimReplaysPass> {
  void runOnOperation() override { getOperation().walk(trimLastStretch); }
};

struct CheckpointLoopsPass
    : autodiff::impl::CheckpointLoopsBase<CheckpointLoopsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (kernel.getBody()->getOps<BackwardOp>().empty())
        continue;
      auto partition = kernel->getAttrOfType<tile::PartitionAttr>(
          tile::PartitionAttr::nameOnKernel);
      bool mayRunBack = !partition || !partition.getCheckpoints();
      SmallVector<ScanOp> others;
      for (ScanOp scan : findLongScans(kernel))
        if (mayRunBack && canRunBack(scan))
          markToRunBack(scan);
        else
          others.push_back(scan);
      checkpoint(others);
    }
  }
};

} // namespace
