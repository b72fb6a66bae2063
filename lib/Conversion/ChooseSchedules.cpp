// Gives each launch the schedule that a chooser picks, and checks it.

#include "Gpu/GpuEmitter.h"

#include "phasec/Conversion/Measure.h"
#include "phasec/Conversion/Passes.h"
#include "phasec/CostModel/Chooser.h"
#include "phasec/Dialect/Plan/Ops.h"

namespace phasec::conversion {
#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "Tile/ConversionPasses.h.inc"
} // namespace phasec::conversion

using namespace mlir;
using namespace phasec;
using namespace phasec::conversion;
using costmodel::LaunchFacts;

static LogicalResult checkTiled(tile::ScheduleAttr attribute,
                                const LaunchFacts &facts,
                                const TargetInfo &target,
                                function_ref<InFlightDiagnostic()> reject) {
  costmodel::Schedule schedule{.width = attribute.getWidth(),
                               .warps = attribute.getWarps(),
                               .depth = attribute.getDepth(),
                               .columns = attribute.getColumns()};
  int64_t least = costmodel::leastStaged(facts, schedule);
  int64_t spare = costmodel::spareShared(facts, schedule, target);
  if (attribute.getStaged() < least)
    return reject() << "must stage at least " << least << " bytes";
  if (attribute.getStaged() > spare)
    return reject() << "can stage at most " << std::max<int64_t>(spare, 0)
                    << " bytes";
  // ptxas cannot spill the sums of one product.
  int64_t registers =
      target.shareOfRegisters(schedule.warps * attribute.getBlocks());
  if (facts.stored && schedule.columns / 2 + 48 > registers)
    return reject() << "has too many columns for its " << registers
                    << " registers";
  return success();
}

/// Reports a fault of the schedule at `origin`.
static LogicalResult check(tile::KernelOp kernel, const LaunchFacts &facts,
                           const TargetInfo &target, Location origin) {
  tile::ScheduleAttr schedule = kernel.getScheduleAttr();
  auto reject = [&] {
    return emitError(origin)
           << "the schedule of '" << kernel.getSymName() << "' ";
  };
  bool gpu = target.isGpu();
  int64_t narrowest = gpu && (facts.products || facts.summed) ? 16 : 2;
  if (schedule.getPasses() > 1 && !(gpu && facts.divisible))
    return reject() << "has passes, which need a GPU and one short loop that "
                       "holds all writes";
  if (schedule.getTurned() && !(gpu && facts.listAdds))
    return reject() << "is turned, which needs a GPU and a loop that adds to "
                       "the rows of a list";
  if (schedule.getWidth() < narrowest)
    return reject() << "needs a width of at least " << narrowest
                    << " on this machine";
  if (gpu && schedule.getWidth() > target.subgroupWidth)
    return reject() << "needs a width of at most " << target.subgroupWidth
                    << " on this machine";
  if (schedule.getWarpgroups() && !target.hasWarpgroups)
    return reject() << "has warpgroups, which only sm_90 has";
  if (schedule.getUnroll() > costmodel::unrollAll)
    return reject() << "can unroll at most " << costmodel::unrollAll
                    << " operations";
  if (schedule.getColumns() && !costmodel::canTile(facts, target))
    return reject() << "has columns, which need tensor cores, and products or "
                       "wide arrays";
  if (!gpu)
    return success();
  if (schedule.getColumns())
    return checkTiled(schedule, facts, target, reject);
  if (costmodel::spareShared(facts, narrowest, target) < 0) {
    Location layer = origin;
    kernel.walk([&](Operation *op) {
      if (sumsOverBlock(op) && operandBytes(op) == facts.operandTile)
        layer = op->getLoc();
    });
    return emitError(layer)
           << "this layer is too wide for its gradient to fit in the "
           << target.sharedPerBlock / 1024 << " KiB of shared memory of "
           << target.name();
  }
  int64_t spare = costmodel::spareShared(
      facts, schedule.getWidth() * schedule.getWarps(), target);
  if (spare < 0)
    return reject() << "has too many items in a block for its shared memory";
  if (Weights::bytesFor(kernel) > spare)
    return reject() << "can stage at most " << spare << " bytes";
  return success();
}

LogicalResult conversion::setSchedule(tile::KernelOp kernel,
                                      const LaunchFacts &facts,
                                      const costmodel::Schedule &schedule,
                                      const TargetInfo &target,
                                      Location origin) {
  auto [width, warps, blocks, unroll, merge, resident, staged, warpgroups,
        passes, depth, columns, turned] = schedule;
  auto attribute = tile::ScheduleAttr::getChecked(
      [&] { return emitError(origin); }, kernel.getContext(), width, warps,
      blocks, unroll, merge != 0, resident, staged, warpgroups != 0, passes,
      depth, columns, turned != 0);
  if (!attribute)
    return failure();
  kernel.setScheduleAttr(attribute);
  return check(kernel, facts, target, origin);
}

namespace {
struct ChooseSchedules
    : conversion::impl::ChooseSchedulesPassBase<ChooseSchedules> {
  using Base::Base;

  LogicalResult choose(costmodel::Chooser &chooser, tile::KernelOp kernel,
                       StringRef program) {
    LaunchFacts facts = measure(kernel);
    if (kernel.getSchedule())
      return check(kernel, facts, chooser.target, kernel.getLoc());
    // A kernel's launches have its name, then a dot.
    for (const auto &whole : chooser.partitions)
      if (facts.counted && kernel.getSymName().starts_with(whole.name + "."))
        facts.batch = whole.facts.batch;
    const auto &decision = chooser.choose<costmodel::Schedule>(
        program, kernel.getSymName(), facts);
    Location origin = kernel.getLoc();
    if (decision.line)
      origin =
          FileLineColLoc::get(&getContext(), chooser.path, decision.line, 1);
    return setSchedule(kernel, facts, decision.choice, chooser.target, origin);
  }

  void runOnOperation() override {
    DenseMap<StringRef, StringRef> programs;
    for (auto program : getOperation().getOps<plan::ProgramOp>())
      for (auto launch : program.getBody()->getOps<plan::LaunchOp>())
        programs.try_emplace(launch.getKernel(), program.getName());
    costmodel::Chooser byRule(target);
    for (auto kernel : getOperation().getOps<tile::KernelOp>())
      if (failed(choose(given ? *given : byRule, kernel,
                        programs.lookup(kernel.getSymName()))))
        return signalPassFailure();
  }

  costmodel::Chooser *given = nullptr;
};
} // namespace

std::unique_ptr<Pass>
conversion::createChooseSchedulesPass(costmodel::Chooser &chooser) {
  auto pass = std::make_unique<ChooseSchedules>();
  pass->given = &chooser;
  return pass;
}
