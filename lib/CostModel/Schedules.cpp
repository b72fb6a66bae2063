// The schedules of a launch: the heuristic's, and all that are worth
// trying.

#include "phasec/CostModel/Space.h"

#include "Tiling.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>
#include <bit>

using namespace phasec;
using namespace phasec::costmodel;

int64_t costmodel::spareShared(const LaunchFacts &facts, int64_t items,
                               const TargetInfo &target) {
  // Changing layouts takes at most 40 bytes an item.
  return target.sharedPerBlock - (facts.operandTile + 40) * items;
}

int64_t costmodel::spareShared(const LaunchFacts &facts,
                               const Schedule &schedule,
                               const TargetInfo &target) {
  // Tiling leaves only the weight gradients among other work to a block's sums.
  LaunchFacts left = facts;
  if (schedule.columns && (facts.stored || !facts.summed))
    left.operandTile = 0;
  return spareShared(left, schedule.width * schedule.warps, target);
}

/// All the weights if they fit, and else a pipeline buffer of at most `most`
/// bytes.
static int64_t stagedFor(const LaunchFacts &facts, const Schedule &schedule,
                         const TargetInfo &target, int64_t most = 192 * 1024) {
  int64_t spare = spareShared(facts, schedule.width * schedule.warps, target);
  spare = llvm::alignDown(std::max<int64_t>(spare, 0), 128);
  if (spare >= facts.weights)
    return facts.weights;
  // A word at a time, weights come as quickly from the cache as from a stream.
  return target.hasMatrixLoads ? std::min(spare, most) : 0;
}

/// ptxas takes all the registers that it may, so a schedule says how many a
/// thread should do with, by the blocks that must fit.
static int64_t blocksFor(int64_t registers, int64_t warps,
                         const TargetInfo &target) {
  return std::clamp<int64_t>(
      std::min(target.subgroupRegisters() / registers, target.mostWarps) /
          warps,
      1, 16);
}

/// The blocks that a multiprocessor has shared memory for. Promising more would
/// only take registers from those that are there.
static int64_t blocksByShared(const LaunchFacts &facts,
                              const Schedule &schedule,
                              const TargetInfo &target) {
  int64_t spare = spareShared(facts, schedule.width * schedule.warps, target);
  return std::max<int64_t>(
      target.blocksHeld(target.sharedPerBlock - spare + schedule.staged,
                        schedule.warps),
      1);
}

int64_t costmodel::mostUnrolling(const LaunchFacts &facts) {
  // Longer code takes ptxas many seconds, and then runs at half speed.
  constexpr int64_t longest = 20'000;
  // Weight gradients leave few registers for what unrolled loops would share.
  return facts.codeAll - facts.codeInner <=
                 (facts.summed ? longest / 4 : longest)
             ? unrollAll
             : unrollInner;
}

/// The items of a warp that gives each so many lanes, or as near as is legal.
static int64_t widthFor(int64_t lanesPerItem, const TargetInfo &target) {
  return std::max<int64_t>(target.subgroupWidth / lanesPerItem, 2);
}

static Schedule scheduleForGpu(const LaunchFacts &facts,
                               const TargetInfo &target) {
  Schedule schedule;
  // Two lanes an item halve the registers that activations take, and put
  // neighbouring table rows in one request.
  bool pairs = facts.products || facts.sums || facts.spreads;
  schedule.width = widthFor(pairs ? 2 : 1, target);
  if (facts.filters && !facts.products && !facts.sums)
    schedule.width = widthFor(8, target);
  // Weights that come a word at a time should serve more items.
  bool sharesWeights = !target.hasMatrixLoads && facts.products &&
                       facts.widestProduct <= 128 && !facts.sums &&
                       !facts.spreads && !facts.loops;
  if (sharesWeights)
    schedule.width = target.subgroupWidth;
  // Small blocks spread a few long loops over all multiprocessors.
  schedule.warps = facts.loops && !facts.products && !facts.filters ? 2 : 8;
  // Each item that traverses rows has its own cache lines, and waits for the
  // others'.
  if (facts.traverses && schedule.width == target.subgroupWidth) {
    schedule.width = widthFor(4, target);
    schedule.warps = 4;
  }
  // Two small blocks wait for each other less than one large one.
  if (facts.products &&
      facts.weights <= std::min<int64_t>(48 * 1024, target.sharedForEachOf(3)))
    schedule.warps = 4;
  while (schedule.warps > 1 &&
         spareShared(facts, schedule.width * schedule.warps, target) < 0)
    schedule.warps /= 2;
  schedule.staged = stagedFor(facts, schedule, target);
  // Atomics are slow once their targets outgrow the second-level cache.
  int64_t cached = target.cachedTableBytes();
  if (facts.divisible && facts.scattered >= cached / 2)
    schedule.passes = std::min<int64_t>(
        std::bit_ceil<uint64_t>(facts.scattered / (cached / 8)),
        facts.divisible);
  int64_t registers =
      facts.products || (facts.spreads && !facts.scattered) ? 80 : 64;
  if (facts.sums || facts.widestProduct > 256)
    registers = facts.sums && facts.summed <= 8192 && facts.widestProduct <= 128
                    ? 168
                    : 256;
  else if (facts.widestProduct > 128 || sharesWeights ||
           (facts.products && (facts.spreads || facts.loops)) ||
           (!pairs && facts.liveNarrow > 128))
    registers = 128;
  if (!pairs && std::min(facts.liveNarrow, facts.liveWide) > 128) {
    registers = 168;
    schedule.warps = std::min<int64_t>(schedule.warps, 4);
  }
  // Operands in pieces take the registers of `f32`, and a gradient has two.
  if (facts.grouped)
    registers = std::max<int64_t>(
        registers, facts.scattered || facts.widestProduct > 128 ? 256 : 128);
  schedule.blocks = blocksFor(registers, schedule.warps, target);
  schedule.merge = facts.scattered > 0;
  schedule.turned = facts.listAdds > 0;
  schedule.unroll = mostUnrolling(facts);
  schedule.resident = 168;
  schedule.warpgroups = target.hasWarpgroups && schedule.warps % 4 == 0;
  return schedule;
}

/// A driver must fit one block on a multiprocessor. So where it takes no limit
/// on registers, blocks that never wait for their warps become one.
static void joinBlocks(const LaunchFacts &facts, Schedule &schedule,
                       const TargetInfo &target) {
  if (target.hasRegisterLimits || !facts.products || facts.sums)
    return;
  int64_t warps = schedule.warps * schedule.blocks;
  // Few items would leave multiprocessors idle.
  if (facts.items &&
      facts.items < schedule.width * warps * target.multiprocessors)
    return;
  while (warps > schedule.warps &&
         (warps * target.subgroupWidth > target.threadsPerBlock ||
          spareShared(facts, schedule.width * warps, target) < schedule.staged))
    warps -= schedule.warps;
  schedule.warps = warps;
  schedule.blocks = 1;
}

/// Whether a call has products in a long loop that some items leave early.
static bool drawsRays(const LaunchFacts &facts) {
  return !facts.items && facts.nestedProducts &&
         facts.openBound >= shortestUneven && facts.weights && !facts.sums &&
         !facts.scattered && !facts.grouped;
}

/// Such warps take their items freely and never wait for each other. So one
/// block has them all, and the weights take least from the first-level cache.
static void shareOneBlock(const LaunchFacts &facts, Schedule &schedule,
                          const TargetInfo &target) {
  int64_t registers = facts.widestProduct <= 128   ? 128
                      : facts.widestProduct <= 320 ? 168
                                                   : 256;
  int64_t warps = std::min(target.subgroupRegisters() / registers,
                           target.threadsPerBlock / target.subgroupWidth);
  int64_t items = schedule.width * warps;
  if (spareShared(facts, items, target) - mostSlotBytes * items < facts.weights)
    return;
  schedule.warps = warps;
  schedule.blocks = 1;
  schedule.staged = facts.weights;
  schedule.warpgroups = false;
}

Schedule costmodel::heuristic(const LaunchFacts &facts,
                              const TargetInfo &target) {
  return heuristic(facts, target, prefersTiling(facts, target));
}

Schedule costmodel::heuristic(const LaunchFacts &facts,
                              const TargetInfo &target, bool isTiled) {
  if (isTiled && canTile(facts, target))
    if (std::vector<Schedule> all = tiledCandidates(facts, target);
        !all.empty())
      return all.front();
  Schedule schedule = referenceSchedule(facts, target);
  if (target.isGpu()) {
    schedule.blocks =
        std::min(schedule.blocks, blocksByShared(facts, schedule, target));
    joinBlocks(facts, schedule, target);
    if (drawsRays(facts))
      shareOneBlock(facts, schedule, target);
  }
  return schedule;
}

Schedule costmodel::referenceSchedule(const LaunchFacts &facts,
                                      const TargetInfo &target) {
  if (target.isGpu())
    return scheduleForGpu(facts, target);
  // Light kernels take longer runs, which the prefetcher can follow.
  bool heavy = facts.products || facts.spreads || facts.loops;
  return {.width = target.subgroupWidth, .warps = heavy ? 4 : 32};
}

namespace {

/// A product of sets of values, which grows by one member at a time.
class Grid {
public:
  using Values = llvm::SmallVector<int64_t>;

  explicit Grid(Schedule seed) : schedules{seed} {}

  /// Replaces each schedule by one for each of the values that suit it.
  void vary(int64_t Schedule::*member,
            llvm::function_ref<Values(const Schedule &)> valuesFor) {
    std::vector<Schedule> next;
    for (Schedule schedule : schedules) {
      Values values = valuesFor(schedule);
      llvm::sort(values);
      values.erase(llvm::unique(values), values.end());
      for (int64_t value : values) {
        schedule.*member = value;
        next.push_back(schedule);
      }
    }
    schedules = std::move(next);
  }
  void vary(int64_t Schedule::*member, const Values &values) {
    vary(member, [&](const Schedule &) { return values; });
  }

  std::vector<Schedule> schedules;
};

} // namespace

/// Only limits that change the code.
static Grid::Values unrollsFor(const LaunchFacts &facts, int64_t most) {
  Grid::Values limits = {most};
  if (facts.codeInner != facts.codeAll)
    limits.push_back(unrollInner);
  // Lanes share only the iterations of a loop that is unrolled.
  if (facts.codeFew != facts.codeInner && !facts.spreads)
    limits.push_back(unrollFew);
  return limits;
}

/// For a launch that uses tensor cores.
static void varyTiles(Grid &grid, const LaunchFacts &facts,
                      const TargetInfo &target) {
  using Values = Grid::Values;
  // A warp of 32 items holds twice the activations.
  grid.vary(&Schedule::width,
            facts.widestProduct > 320 ? Values{16} : Values{16, 32});
  grid.vary(&Schedule::warps, [&](const Schedule &schedule) {
    Values warps = {4, 8, 12, 16};
    llvm::erase_if(warps, [&](int64_t count) {
      return spareShared(facts, schedule.width * count, target) < 0;
    });
    return warps;
  });
  grid.vary(&Schedule::staged, [&](const Schedule &schedule) {
    int64_t most = stagedFor(facts, schedule, target);
    // A smaller pipeline buffer leaves room for a second block.
    int64_t half = llvm::alignDown(target.sharedForEachOf(2) * 7 / 8, 8192);
    if (most > half && facts.products > facts.nestedProducts)
      return Values{most, half};
    return Values{most};
  });
  grid.vary(&Schedule::depth, [&](const Schedule &schedule) {
    bool streams = schedule.staged < facts.weights &&
                   facts.products > facts.nestedProducts;
    // Without products, the stream is that of stored layers.
    return streams || !facts.products ? Values{2, 3, 4} : Values{3};
  });
  grid.vary(&Schedule::blocks, [&](const Schedule &schedule) {
    int64_t fit = blocksByShared(facts, schedule, target);
    // Fewer registers than these would surely spill.
    int64_t least =
        std::min<int64_t>(168, 40 + facts.widestProduct * schedule.width / 96 +
                                   facts.summed / (64 * schedule.warps));
    Values blocks;
    if (!target.hasRegisterLimits)
      return Values{1};
    for (int64_t registers : {64, 80, 96, 128, 168, 256})
      if (registers >= least &&
          least * schedule.warps <= target.subgroupRegisters())
        blocks.push_back(
            std::min(fit, blocksFor(registers, schedule.warps, target)));
    return blocks;
  });
  grid.vary(&Schedule::resident, [&](const Schedule &schedule) {
    // Less than the sums need divides them among blocks, or adds to memory.
    return facts.summed > 96 * 32 * schedule.warps ? Values{96, 168}
                                                   : Values{168};
  });
  if (target.hasWarpgroups && facts.products > facts.nestedProducts)
    grid.vary(&Schedule::warpgroups, {false, true});
}

/// For any other.
static void varyLanes(Grid &grid, const LaunchFacts &facts, Schedule rule,
                      const TargetInfo &target) {
  using Values = Grid::Values;
  auto varyLanesPerItem = [&](Values counts) {
    for (int64_t &count : counts)
      count = widthFor(count, target);
    grid.vary(&Schedule::width, counts);
  };
  if (facts.filters)
    varyLanesPerItem({1, 4, 8, 16});
  else if (facts.spreads)
    varyLanesPerItem({1, 2});
  else if (facts.traverses)
    varyLanesPerItem({1, 2, 4, 8});
  grid.vary(&Schedule::warps, facts.spreads ? Values{4, 8}
                              : facts.loops ? Values{1, 2, 4, 8}
                                            : Values{2, 4, 8, 16});
  grid.vary(&Schedule::blocks, [&](const Schedule &schedule) {
    Values blocks;
    for (int64_t registers : {32, 48, 64, 80, 128})
      blocks.push_back(blocksFor(registers, schedule.warps, target));
    if (facts.liveNarrow + facts.liveWide > 128)
      blocks.push_back(blocksFor(168, schedule.warps, target));
    return blocks;
  });
  grid.vary(&Schedule::warpgroups, [&](const Schedule &schedule) {
    return Values{rule.warpgroups && schedule.warps % 4 == 0};
  });
  if (facts.divisible > 1 && facts.scattered >= target.cachedTableBytes() / 4)
    grid.vary(&Schedule::passes, {1, std::max<int64_t>(rule.passes / 4, 1),
                                  rule.passes, facts.divisible});
  // A warp shares a list only if each of its items has one lane.
  if (rule.turned)
    for (Schedule schedule : std::vector(grid.schedules))
      if (schedule.width == target.subgroupWidth)
        grid.schedules.emplace_back(schedule).turned = false;
}

std::vector<Schedule> costmodel::candidates(const LaunchFacts &facts,
                                            const TargetInfo &target) {
  Schedule rule = heuristic(facts, target);
  // One block has nothing to choose.
  if (facts.items && facts.items <= 32)
    return {rule};
  if (rule.columns)
    return tiledCandidates(facts, target);
  Grid grid(rule);
  if (!target.isGpu()) {
    grid.vary(&Schedule::width, {target.subgroupWidth / 2, target.subgroupWidth,
                                 2 * target.subgroupWidth});
    grid.vary(&Schedule::warps, [&](const Schedule &schedule) {
      return Grid::Values{
          std::min<int64_t>(32, rule.warps * rule.width / schedule.width)};
    });
  } else if (facts.products || facts.summed) {
    varyTiles(grid, facts, target);
  } else {
    varyLanes(grid, facts, rule, target);
  }
  if (rule.merge && facts.writes)
    grid.vary(&Schedule::merge, {false, true});
  grid.vary(&Schedule::unroll, unrollsFor(facts, rule.unroll));
  std::erase_if(grid.schedules, [&](const Schedule &schedule) {
    return schedule == rule ||
           (target.isGpu() &&
            schedule.warps * schedule.blocks > target.mostWarps);
  });
  grid.schedules.insert(grid.schedules.begin(), rule);
  if (canTile(facts, target))
    llvm::append_range(grid.schedules, tiledCandidates(facts, target));
  return std::move(grid.schedules);
}
