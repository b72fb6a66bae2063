// Chooses how each launch's items are laid on the machine, and checks the
// choice.

#include "Gpu/GpuEmitter.h"

#include "phasec/Conversion/Passes.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;

namespace {
/// What the choice depends on.
struct Features {
  /// Inputs and outputs of the widest product.
  int64_t widestProduct = 0;
  /// The weight gradient that needs the most shared memory, and its bytes an
  /// item.
  Operation *largestSum = nullptr;
  int64_t stash = 0;
  bool spreads = false, scatters = false, loops = false;
};

struct ChooseSchedules
    : conversion::impl::ChooseSchedulesPassBase<ChooseSchedules> {
  using Base::Base;
  void runOnOperation() override;
};
} // namespace

/// Enough to unroll the levels and corners of a grid, so that each level's
/// sizes become constants.
static constexpr int64_t unrollBudget = 40'000;

static Features measure(tile::KernelOp kernel) {
  Features features;
  kernel.walk([&](Operation *op) {
    if (isa<phase::LinearOp, tile::MmaOp>(op))
      features.widestProduct =
          std::max(features.widestProduct,
                   phase::sizeOf(op->getOperand(1).getType()) +
                       phase::sizeOf(op->getResult(0).getType()));
    if (sumsOverBlock(op) && stashBytes(op) > features.stash) {
      features.largestSum = op;
      features.stash = stashBytes(op);
    }
    if (auto map = dyn_cast<phase::MapOp>(op))
      features.spreads |= spreadsOverLanes(map);
    if (auto write = dyn_cast<phase::ScatterOp>(op))
      features.scatters |= write.getCombine() == phase::Combine::Add;
    features.loops |= isa<phase::ScanOp>(op);
  });
  return features;
}

/// What every card of this compute capability gives a block.
static int64_t sharedLimit(int sm) {
  bool large = sm == 90 || sm == 100 || sm == 103;
  return (large ? 227 : sm == 80 || sm == 87 ? 163 : 99) * 1024;
}

static bool fitsShared(const Features &features, int64_t items, int sm) {
  // Changing layouts takes at most 40 bytes an item.
  return (features.stash + 40) * items <= sharedLimit(sm);
}

static tile::ScheduleAttr chooseForGpu(MLIRContext *context,
                                       const Features &features, int sm) {
  // Two lanes an item halve the registers that activations take, and put
  // neighbouring table rows in one request.
  bool pairs = features.largestSum || features.widestProduct > 256 ||
               (features.spreads && !features.loops);
  int64_t width = pairs ? 16 : 32;
  // Small blocks spread a few long loops over all multiprocessors.
  int64_t warps = features.largestSum ? 8 : features.loops ? 2 : 4;
  if (!features.largestSum && !features.loops && !features.widestProduct)
    warps = 8;
  while (warps > 1 && !fitsShared(features, width * warps, sm))
    warps /= 2;
  return tile::ScheduleAttr::get(context, width, warps, unrollBudget,
                                 features.scatters, /*resident=*/96);
}

static tile::ScheduleAttr chooseForCpu(MLIRContext *context,
                                       const Features &features, int simd) {
  // Light kernels take longer runs, which the prefetcher can follow.
  bool heavy = features.widestProduct || features.spreads || features.loops;
  return tile::ScheduleAttr::get(context, simd, heavy ? 4 : 32, unrollBudget,
                                 /*merge=*/false, /*resident=*/0);
}

void ChooseSchedules::runOnOperation() {
  for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
    Features features = measure(kernel);
    if (!kernel.getSchedule())
      kernel.setScheduleAttr(sm ? chooseForGpu(&getContext(), features, sm)
                                : chooseForCpu(&getContext(), features, simd));
    tile::ScheduleAttr schedule = kernel.getScheduleAttr();
    if (schedule.getWidth() < (sm ? 16 : 2)) {
      kernel.emitError() << "a schedule needs a width of at least "
                         << (sm ? 16 : 2) << " on this machine";
      return signalPassFailure();
    }
    if (sm &&
        !fitsShared(features, schedule.getWidth() * schedule.getWarps(), sm)) {
      emitError(features.largestSum->getLoc())
          << "this layer is too wide for its gradient to fit in the "
          << sharedLimit(sm) / 1024 << " KiB of shared memory of sm_" << sm;
      return signalPassFailure();
    }
  }
}
