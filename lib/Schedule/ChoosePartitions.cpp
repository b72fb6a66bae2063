// choose-partitions: divides each kernel with a gradient as a chooser picks, or
// one with tokens by rule, and sizes its buffers.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "Rounds.h"
#include "phasec/Autodiff/LongScans.h"
#include "phasec/CostModel/Chooser.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_CHOOSEPARTITIONS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;
using costmodel::KernelFacts;

namespace {

struct Budget {
  /// The items in one chunk of a call.
  int64_t chunk;
  /// The scratch beyond which a kernel gets no room that it can do without.
  int64_t scratchBytes;
};

} // namespace

static constexpr Budget gpuBudget{1 << 18, int64_t(2) << 30};
static constexpr Budget cpuBudget{1 << 14, int64_t(256) << 20};

/// Rays evaluate several times the samples that they keep, since the rest lie
/// behind surfaces.
static constexpr int64_t evaluatedPerKept = 6;

/// A guess at the scratch of a sample whose products are not cut apart.
static constexpr int64_t leastSampleBytes = 256;

/// Longer rays are shared among micro-batches. Each micro-batch adds launches
/// to the plan.
static constexpr int64_t longestInMicroBatch = 256, mostMicroBatches = 1024;

/// In elements. A shorter row is a sample's result, such as its colour.
static constexpr int64_t narrowestToken = 16, mostKeptInItem = 256;

/// Whether a ray loop searches for each sample. Its first samples are then at a
/// surface; those of any other are in the space before it.
static bool skipsSpace(Operation *loop) {
  return llvm::any_of(Loop(loop).getBody()->getOps<ScanOp>(), [](ScanOp scan) {
    return Loop(scan).isGuarded() && !workOf(scan).isHeavy();
  });
}

static int64_t itemsInFlight(KernelOp kernel, const Budget &budget) {
  return std::max<int64_t>(kernel.getMaxItems().value_or(budget.chunk), 1);
}

/// How often an op runs for one sample: in all its small loops but a ray's.
static int64_t timesForSample(Operation *op, ArrayRef<Operation *> rayLoops) {
  int64_t times = 1;
  while ((op = op->getParentOp()))
    if (Loop loop(op); loop && !llvm::is_contained(rayLoops, op))
      times = std::min<int64_t>(times * std::min(loop.getBound(), smallBound),
                                1 << 20);
  return times;
}

static KernelFacts measureKernel(KernelOp kernel, const Budget &budget) {
  KernelFacts facts;
  facts.batch = kernel.getBatch().value_or(itemsInFlight(kernel, budget));
  facts.dynamicBatch = kernel.getReport().has_value();
  SmallVector<Operation *> rayLoops = findRayLoops(*kernel.getBody());
  facts.rayLoops = rayLoops.size();
  bool searches = true;
  for (Operation *op : rayLoops) {
    Loop loop(op);
    facts.bound = std::max(facts.bound, loop.getBound());
    facts.varies |=
        op->getParentOp() != kernel || !constantOf(loop.getLength());
    if (stopsOnField(op)) {
      facts.stops = true;
      searches &= skipsSpace(op) && loop.getBound() > 2 * costmodel::firstRound;
    }
  }
  facts.searches = facts.stops && searches;
  // A ray loop's samples are stored anyway.
  if (rayLoops.empty())
    for (ScanOp scan : autodiff::findScansThatCanRunBack(kernel))
      facts.reversible = std::max<int64_t>(facts.reversible, scan.getBound());

  Work all = workOf(kernel);
  facts.productInputs = all.productInputs;
  facts.weights = all.weights;
  DenseSet<Operation *> matrices;
  kernel.walk([&](Operation *op) {
    if (isa<LinearOp>(op)) {
      ++facts.products;
      matrices.insert(tensorOf(op->getOperand(0)));
      facts.largestMatrix = std::max(facts.largestMatrix, workOf(op).weights);
      if (!isGrouped(op))
        facts.widest = std::max(
            facts.widest,
            llvm::max_element(contentsOf(op->getOperand(0)).getShape())[0]);
    } else if (auto read = dyn_cast<GatherOp>(op); read && workOf(op).table) {
      facts.reads += timesForSample(op, rayLoops);
      facts.gathered =
          std::max(facts.gathered, 4 * sizeOf(contentsOf(read.getTable())));
    } else if (op->hasTrait<OpTrait::Elementwise>()) {
      int64_t scalars =
          timesForSample(op, rayLoops) * sizeOf(op->getResult(0).getType());
      facts.operations += scalars;
      if (isa<math::ExpOp, math::LogOp, math::SinOp, math::CosOp, math::TanhOp>(
              op))
        facts.special += scalars;
    }
  });
  facts.matrices = matrices.size();
  return facts;
}

/// The samples in flight, for each round of each ray loop.
static int64_t samplesInFlight(const KernelFacts &facts,
                               const costmodel::Partition &partition,
                               bool gpu) {
  // Each stored activation has a cotangent. All are live at once only if every
  // layer is stored.
  int64_t inputBytes = !gpu ? 6 : partition.layered ? 4 : 3;
  bool stores =
      partition.activations && facts.productInputs > partition.activations;
  int64_t sampleBytes =
      leastSampleBytes + (stores ? facts.productInputs : 0) * inputBytes;

  // A dynamic batch must be reached before a buffer is nearly full, and
  // that even if all its samples are in one round.
  int64_t batch = facts.batch;
  int64_t needed = facts.dynamicBatch ? batch + batch / 8 : 0;
  int64_t wanted = facts.dynamicBatch ? batch + batch / 4 : batch;
  if (facts.dynamicBatch ? facts.stops : facts.varies)
    wanted = batch * evaluatedPerKept;
  int64_t shared = std::min(wanted, (gpu ? gpuBudget : cpuBudget).scratchBytes /
                                        sampleBytes);
  bool inRounds = facts.stops && partition.round;
  return std::max({facts.bound, needed, inRounds ? shared / 2 : shared});
}

/// Divides a step into micro-batches, so that its memory does not grow with the
/// length of its rays. Gives their number, and the samples in flight during
/// one.
static std::pair<int64_t, int64_t>
divideIntoMicroBatches(KernelOp kernel, const KernelFacts &facts,
                       const Budget &budget, int64_t samples) {
  // A search stays far below its bound, which therefore says little.
  if (!facts.dynamicBatch || !facts.rayLoops ||
      llvm::any_of(findRayLoops(*kernel.getBody()), skipsSpace))
    return {1, samples};
  int64_t microBatches =
      std::min(llvm::divideCeilSigned(facts.bound, longestInMicroBatch),
               llvm::divideCeilSigned(facts.batch, budget.chunk));
  if (microBatches > 1)
    samples = llvm::alignTo(llvm::divideCeilSigned(samples, microBatches),
                            facts.bound);
  return {std::clamp<int64_t>(microBatches, 1, mostMicroBatches), samples};
}

/// Whether a call applies a network to each of its tokens, and keeps more of
/// the results than a GPU's thread has registers for. The tokens are then
/// better off as the items of a launch.
static bool keepsManyTokens(KernelOp kernel) {
  SmallVector<Operation *> loops = findRayLoops(*kernel.getBody());
  auto isFixed = [](Operation *loop) {
    return isSampleMap(loop) && cast<MapOp>(loop).runsInFull();
  };
  auto keepsMany = [](Operation *loop) {
    int64_t kept = 0;
    for (Value rows : cast<MapOp>(loop).getStacked())
      if (sizeOf(rowType(rows.getType())) >= narrowestToken)
        kept += sizeOf(rows.getType());
    return kept > mostKeptInItem && workOf(loop).hasProduct();
  };
  return !kernel.getMaxItems() && llvm::all_of(loops, isFixed) &&
         llvm::any_of(loops, keepsMany);
}

static void
setPartition(KernelOp kernel, bool gpu,
             function_ref<costmodel::Partition(const KernelFacts &)> choose) {
  const Budget &budget = gpu ? gpuBudget : cpuBudget;
  KernelFacts facts = measureKernel(kernel, budget);
  costmodel::Partition chosen = choose(facts);
  auto [microBatches, samples] = divideIntoMicroBatches(
      kernel, facts, budget, samplesInFlight(facts, chosen, gpu));
  int64_t items = itemsInFlight(kernel, budget);
  if (microBatches > 1)
    items = std::min(items, samples);
  MLIRContext *context = kernel.getContext();
  kernel->setAttr(
      partitionName,
      tile::PartitionAttr::get(
          context, chosen.split, chosen.cutTables, chosen.activations,
          chosen.half && !narrowType(kernel).isF32(), items, samples,
          chosen.weights, chosen.layered,
          chosen.round ? DenseI64ArrayAttr::get(context, chosen.round)
                       : nullptr,
          microBatches, chosen.checkpoints));
}

namespace {

struct ChoosePartitionsPass
    : schedule::impl::ChoosePartitionsBase<ChoosePartitionsPass> {
  using Base::Base;

  void runOnOperation() override {
    DenseMap<StringRef, StringRef> programs;
    for (ProgramOp program : getOperation().getOps<ProgramOp>())
      for (auto kernel : program.getKernels().getAsRange<FlatSymbolRefAttr>())
        programs.try_emplace(kernel.getValue(), program.getName());
    // The heuristic is the same for all GPUs.
    costmodel::Chooser byRule(gpu ? TargetInfo::nvidia(80) : TargetInfo::cpu());
    costmodel::Chooser &chooser = given ? *given : byRule;
    bool isGpu = chooser.target.isGpu();
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (partitionOf(kernel))
        continue;
      StringRef name = kernel.getSymName();
      if (!kernel.getBody()->getOps<BackwardOp>().empty())
        setPartition(kernel, isGpu, [&](const KernelFacts &facts) {
          return chooser
              .choose<costmodel::Partition>(programs.lookup(name), name, facts)
              .choice;
        });
      else if (isGpu && keepsManyTokens(kernel))
        setPartition(kernel, isGpu, [](const KernelFacts &) {
          return costmodel::Partition{.half = true};
        });
    }
  }

  costmodel::Chooser *given = nullptr;
};

} // namespace

std::unique_ptr<Pass>
schedule::createChoosePartitions(costmodel::Chooser &chooser) {
  auto pass = std::make_unique<ChoosePartitionsPass>();
  pass->given = &chooser;
  return pass;
}
