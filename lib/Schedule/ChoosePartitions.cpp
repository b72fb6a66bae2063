// choose-partitions: decides, by rule of thumb, how kernels with gradients are
// divided.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "Rounds.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_CHOOSEPARTITIONS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

namespace {

struct Budget {
  /// The product inputs that a backward pass can keep in registers or in cache.
  int64_t activations;
  /// The weights whose gradients a launch can keep in registers; 0 for any.
  int64_t weights;
  /// The items in one chunk of a call.
  int64_t chunk;
  /// The scratch beyond which a kernel gets no room that it can do without.
  int64_t scratchBytes;
};

} // namespace

static constexpr Budget gpuBudget{320, 3 << 13, 1 << 18, int64_t(2) << 30};
static constexpr Budget cpuBudget{1024, 0, 1 << 14, int64_t(256) << 20};

/// Rays evaluate several times the samples that they keep, since the rest lie
/// behind surfaces.
static constexpr int64_t evaluatedPerKept = 6;

/// A guess at the scratch of a sample whose products are not cut apart.
static constexpr int64_t leastSampleBytes = 256;

/// Most rays that meet a surface stop within this many samples.
static constexpr int64_t firstRound = 24;

/// Whether a ray loop searches for each sample. Its first samples are then at a
/// surface; those of any other are in the space before it.
static bool skipsSpace(Operation *loop) {
  return llvm::any_of(Loop(loop).getBody()->getOps<ScanOp>(), [](ScanOp scan) {
    return Loop(scan).isGuarded() && !workOf(scan).isHeavy();
  });
}

/// Cuts move fewer bytes than stored layers do, while a piece can keep its
/// weight gradients in registers.
static bool shouldStoreLayers(KernelOp kernel, const Budget &budget) {
  int64_t largest = 0;
  kernel.walk([&](LinearOp product) {
    largest = std::max(largest, workOf(product).weights);
  });
  return budget.weights && largest > budget.weights;
}

static tile::PartitionAttr choosePartition(KernelOp kernel, bool gpu) {
  const Budget &budget = gpu ? gpuBudget : cpuBudget;
  SmallVector<Operation *> rayLoops = findRayLoops(*kernel.getBody());
  int64_t bound = 1;
  bool varies = false, wastes = false, inRounds = true;
  for (Operation *op : rayLoops) {
    Loop loop(op);
    bound = std::max(bound, loop.getBound());
    varies |= op->getParentOp() != kernel || !constantOf(loop.getLength());
    if (stopsOnField(op)) {
      wastes = true;
      inRounds &= skipsSpace(op) && loop.getBound() > 2 * firstRound;
    }
  }
  // On a GPU the further launches cost more than the samples that they save.
  inRounds &= wastes && !gpu;

  // Each stored activation has a cotangent. All are live at once only if every
  // layer is stored.
  bool layered = shouldStoreLayers(kernel, budget);
  int64_t inputs = workOf(kernel).productInputs;
  int64_t inputBytes = !gpu ? 6 : layered ? 4 : 3;
  int64_t sampleBytes = leastSampleBytes +
                        (inputs > budget.activations ? inputs : 0) * inputBytes;

  int64_t items =
      std::max<int64_t>(kernel.getMaxItems().value_or(budget.chunk), 1);
  int64_t batch = kernel.getBatch().value_or(items);
  // An elastic kernel must reach its batch before a buffer is nearly full, and
  // that even if all its samples are in one round.
  bool elastic = kernel.getReport().has_value();
  int64_t needed = elastic ? batch + batch / 8 : 0;
  int64_t wanted = elastic ? batch + batch / 4 : batch;
  if (elastic ? wastes : varies)
    wanted = batch * evaluatedPerKept;
  int64_t shared = std::min(wanted, budget.scratchBytes / sampleBytes);
  int64_t samples = std::max({bound, needed, inRounds ? shared / 2 : shared});

  MLIRContext *context = kernel.getContext();
  return tile::PartitionAttr::get(
      context, /*split=*/true, /*cut_tables=*/gpu || !rayLoops.empty(),
      budget.activations, /*half=*/gpu, items, samples, budget.weights, layered,
      inRounds ? DenseI64ArrayAttr::get(context, firstRound) : nullptr);
}

namespace {

struct ChoosePartitionsPass
    : schedule::impl::ChoosePartitionsBase<ChoosePartitionsPass> {
  using Base::Base;

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (!partitionOf(kernel) &&
          !kernel.getBody()->getOps<BackwardOp>().empty())
        kernel->setAttr(partitionName, choosePartition(kernel, gpu));
  }
};

} // namespace
