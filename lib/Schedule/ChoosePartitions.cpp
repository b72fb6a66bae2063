// choose-partitions: decides, by rule of thumb, how kernels with gradients are
// divided.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"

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
  /// The items in one chunk of a call.
  int64_t chunk;
  /// The scratch beyond which a kernel gets no room that it can do without.
  int64_t scratchBytes;
};

} // namespace

static constexpr Budget gpuBudget{320, 1 << 18, int64_t(2) << 30};
static constexpr Budget cpuBudget{1024, 1 << 14, int64_t(256) << 20};

/// Rays evaluate several times the samples that they keep, since the rest lie
/// behind surfaces.
static constexpr int64_t evaluatedPerKept = 6;

/// A guess at the scratch of a sample whose products are not cut apart.
static constexpr int64_t leastSampleBytes = 256;

static tile::PartitionAttr choosePartition(KernelOp kernel, bool gpu) {
  const Budget &budget = gpu ? gpuBudget : cpuBudget;
  SmallVector<Operation *> rayLoops = findRayLoops(*kernel.getBody());
  int64_t bound = 1;
  bool keepsAll = true;
  for (Operation *op : rayLoops) {
    Loop loop(op);
    bound = std::max(bound, loop.getBound());
    keepsAll &= op->getParentOp() == kernel && constantOf(loop.getLength());
  }

  // Each stored activation has a cotangent, though not all are live at once.
  int64_t inputs = workOf(kernel).productInputs;
  int64_t sampleBytes =
      leastSampleBytes +
      (inputs > budget.activations ? inputs : 0) * (gpu ? 3 : 6);

  int64_t items =
      std::max<int64_t>(kernel.getMaxItems().value_or(budget.chunk), 1);
  int64_t batch = kernel.getBatch().value_or(items);
  // An elastic kernel must reach its batch before a buffer is nearly full.
  int64_t needed = kernel.getReport() ? batch + batch / 4 : 0;
  int64_t wanted = keepsAll ? batch : batch * evaluatedPerKept;
  int64_t samples = std::max(
      {bound, needed, std::min(wanted, budget.scratchBytes / sampleBytes)});

  return tile::PartitionAttr::get(
      kernel.getContext(), /*split=*/true,
      /*cut_tables=*/gpu || !rayLoops.empty(), budget.activations, /*half=*/gpu,
      items, samples, /*weights=*/0, /*layered=*/false, /*rounds=*/{});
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
