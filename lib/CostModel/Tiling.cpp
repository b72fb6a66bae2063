// Block-tiled schedules: when a launch gets one, and which are worth trying.

#include "Tiling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

using namespace phasec;
using namespace phasec::costmodel;

/// A thread holds half of a product's inputs and outputs as pairs of `f16`, and
/// the sums of a few outputs. Past this, they no longer fit in its registers.
static constexpr int64_t widestInRegisters = 576;

/// The same for the wide arrays that wait while a product runs.
static constexpr int64_t mostWaiting = 384;

/// What a thread needs beside those two: addresses, units and a few sums.
static constexpr int64_t spareRegisters = 32;

/// With more products, narrower chunks spare ptxas seconds.
static constexpr int64_t mostWithWideChunks = 24;

/// The addresses of more rows of `f32` need a larger share of the registers.
static constexpr int64_t mostRowsRead = 16;

/// Without products, a thread holds all of an array.
static constexpr int64_t widestInLanes = 192;

bool costmodel::canTile(const LaunchFacts &facts, const TargetInfo &target) {
  return target.hasMatrices() &&
         (facts.weights || facts.stored || (facts.widestRow && !facts.summed));
}

bool costmodel::prefersTiling(const LaunchFacts &facts,
                              const TargetInfo &target) {
  if (!canTile(facts, target))
    return false;
  if (facts.stored)
    return true;
  if (!facts.weights)
    return facts.widestRow > widestInLanes ||
           (facts.widestRow >= widestInLanes / 2 &&
            (facts.waiting > mostWaiting ||
             facts.codeWide > target.cachedInstructions / 4));
  // Without loads of whole fragments, a chain reads each word of its weights
  // through the first-level cache, in code that grows with them.
  if (!target.hasMatrixLoads && facts.weights > target.sharedPerMultiprocessor)
    return true;
  // In a step, much of what waits is only there for a store that soon follows.
  if (!facts.items && !facts.summed &&
      spareRegisters + facts.widestProduct / 4 + facts.waiting / 2 >
          target.registersPerThread)
    return true;
  // Beside weight gradients, buffers get no shared memory, and cost more than
  // spills do.
  return facts.widestProduct > widestInRegisters ||
         facts.waiting > (facts.summed ? 2 : 1) * mostWaiting ||
         facts.codeWide > 2 * target.cachedInstructions;
}

int64_t costmodel::leastStaged(const LaunchFacts &facts,
                               const Schedule &schedule) {
  // A slot has sixteen inputs, or sixteen items, for each column and row.
  if (facts.stored)
    return outerSumOverhead +
           32 * schedule.depth * (schedule.columns + 16 * schedule.warps);
  return facts.weights ? 32 * schedule.depth * schedule.columns : 0;
}

/// Sets `staged`, and gives whether the schedule fits.
static bool stage(const LaunchFacts &facts, Schedule &schedule,
                  const TargetInfo &target) {
  int64_t spare = spareShared(facts, schedule, target) - target.sharedPerBlock +
                  target.sharedForEachOf(schedule.blocks);
  int64_t least = leastStaged(facts, schedule);
  // A slot of 64 items, or of 128 inputs, is enough to hide its barrier.
  int64_t extra = facts.stored ? outerSumOverhead : 0;
  int64_t times = facts.stored ? 4 : 8;
  while (times > 1 && (least - extra) * times + extra > spare)
    times /= 2;
  schedule.staged = (least - extra) * times + extra;
  return schedule.staged <= spare;
}

std::vector<Schedule> costmodel::tiledCandidates(const LaunchFacts &facts,
                                                 const TargetInfo &target) {
  std::vector<Schedule> all;
  auto add = [&](int64_t warps, int64_t blocks, int64_t columns,
                 int64_t depth) {
    Schedule schedule{.width = 16,
                      .warps = warps,
                      .blocks = blocks,
                      .unroll = mostUnrolling(facts),
                      .merge = facts.scattered > 0,
                      .warpgroups = target.hasWarpgroups,
                      .depth = depth,
                      .columns = columns};
    if (stage(facts, schedule, target) && !llvm::is_contained(all, schedule))
      all.push_back(schedule);
  };
  if (facts.stored) {
    add(8, 1, 256, 4);
    add(8, 2, 128, 3);
    add(4, 2, 256, 3);
    add(4, 2, 128, 3);
    add(8, 1, 256, 3);
    add(8, 1, 128, 4);
    add(8, 2, 128, 4);
    add(4, 2, 256, 4);
    add(4, 3, 128, 3);
    add(4, 4, 128, 3);
    add(4, 4, 64, 3);
    return all;
  }
  if (!facts.weights) {
    add(4, facts.streamed > 4 * mostRowsRead * facts.widestRow ? 2 : 4, 64, 3);
    for (int64_t columns : {128, 64})
      for (int64_t blocks : {2, 3, 4, 6})
        add(4, blocks, columns, 3);
    return all;
  }
  int64_t columns = facts.products > mostWithWideChunks ? 64 : 128;
  // A block's items wait for each other's loops, so fewer should share one.
  if (facts.nestedProducts)
    add(4, 2, columns, 2);
  // Larger blocks would leave half of the multiprocessors idle.
  if (facts.items && facts.items <= 64 * target.multiprocessors)
    add(4, 1, columns, 2);
  // Two slots leave the most shared memory to the layers.
  add(8, 1, columns, 2);
  add(8, 1, columns, 3);
  add(8, 2, columns, 3);
  add(8, 2, 64, 3);
  add(4, 2, columns, 3);
  add(4, 1, 64, 2);
  // Beside a chain's many candidates, those are enough.
  if (!prefersTiling(facts, target))
    return all;
  for (auto [warps, blocks] : {std::pair(8, 1), {8, 2}, {4, 2}, {4, 3}, {4, 1}})
    for (int64_t depth : {3, 2})
      for (int64_t each : {columns, int64_t(64)})
        add(warps, blocks, each, depth);
  return all;
}
