// Applies the weights that are built in: one set for GPUs, and one for CPUs.

#include "phasec/CostModel/Ranker.h"

#include "Forest.h"
#include "Tiling.h"
#include "phasec/CostModel/Features.h"

#include "llvm/ADT/Twine.h"

#include <algorithm>
#include <cmath>

using namespace phasec;
using namespace phasec::costmodel;
using llvm::StringRef;

// Defines `gpuWeights` and `cpuWeights`.
#include "Weights.inc"

namespace {

/// A file in weights/: lines of a key and a value, and forests in paragraphs.
struct Weights {
  explicit Weights(StringRef text)
      : text(text), time(treesOf("time")), launch(treesOf("launch")),
        partition(treesOf("partition")) {}

  StringRef valueOf(StringRef key) const {
    return text.split(("\n" + key + " ").str()).second.split('\n').first;
  }
  double numberOf(StringRef key) const {
    double number = 0;
    valueOf(key).getAsDouble(number);
    return number;
  }
  StringRef treesOf(StringRef name) const {
    StringRef rest = text.split(("\nforest " + name + "\n").str()).second;
    return rest.split("\n\n").first;
  }

  StringRef text;
  Forest time, launch, partition;
};

} // namespace

static const Weights &weightsFor(const TargetInfo &target) {
  static const Weights gpu(gpuWeights), cpu(cpuWeights);
  return target.isGpu() ? gpu : cpu;
}

double costmodel::predictSpeed(const LaunchFacts &facts,
                               const Schedule &schedule,
                               const TargetInfo &target) {
  return balanceOf(facts, schedule, target) *
         weightsFor(target).launch.predict(
             featuresOf(facts, schedule, target).values);
}

double costmodel::predictSpeed(const KernelFacts &facts,
                               const Partition &partition,
                               const TargetInfo &target) {
  return weightsFor(target).partition.predict(
      featuresOf(facts, partition, target).values);
}

double costmodel::predictMicroseconds(const LaunchFacts &facts,
                                      const Schedule &schedule,
                                      const TargetInfo &target) {
  double best = roughMicroseconds(facts, likelyItems(facts, target), target) *
                std::exp(weightsFor(target).time.predict(
                    featuresOf(facts, target).values));
  return best / std::clamp(predictSpeed(facts, schedule, target), 0.05, 1.0);
}

bool costmodel::isBrief(const LaunchFacts &facts, const TargetInfo &target) {
  return !facts.loops &&
         roughMicroseconds(facts, likelyItems(facts, target), target) < 4;
}

/// The heuristic gives way only to a clear gain, and only if `mayYield`.
template <typename Choice>
static std::vector<Choice> rankAll(const typename Choice::Facts &facts,
                                   const TargetInfo &target, bool mayYield) {
  std::vector<Choice> all = candidates(facts, target);
  std::vector<std::pair<double, size_t>> order;
  order.reserve(all.size());
  for (const Choice &choice : all)
    order.emplace_back(-predictSpeed(facts, choice, target), order.size());
  order.front().first -=
      weightsFor(target).numberOf((Choice::keyword + "_margin").str());
  std::sort(order.begin() + !mayYield, order.end());
  std::vector<Choice> choices;
  choices.reserve(all.size());
  for (auto [slowness, index] : order)
    choices.push_back(all[index]);
  return choices;
}

/// The timings are of code without `f16` units. Beside sizeable weight
/// gradients, those make a thread spill unless it has all the registers that it
/// may. Short vectors then leave room for twice the items.
static void makeRoomForUnits(const LaunchFacts &facts,
                             std::vector<Schedule> &all,
                             const TargetInfo &target) {
  Schedule roomy = all.front();
  int64_t warps = target.subgroupRegisters() / target.registersPerThread;
  if (!facts.products || facts.summed < 4096 ||
      roomy.warps * roomy.blocks <= warps)
    return;
  roomy.blocks = std::max<int64_t>(warps / roomy.warps, 1);
  roomy.width =
      facts.liveWide + facts.liveNarrow <= target.registersPerThread ? 32 : 16;
  if (auto found = std::ranges::find(all, roomy); found != all.end())
    std::rotate(all.begin(), found, std::next(found));
}

std::vector<Schedule> costmodel::ranked(const LaunchFacts &facts,
                                        const TargetInfo &target) {
  // No timing that the model has learned from is of a block-tiled schedule, or
  // of a grouped product, of rays that share lanes, or of products in registers
  // without a limit.
  if (heuristic(facts, target).columns || facts.grouped || drawsRays(facts) ||
      (facts.products && !target.hasRegisterLimits))
    return candidates(facts, target);
  // Nor is any of a loop as long as a list may be, or of so many live scalars.
  if (target.isGpu() && !facts.products &&
      (facts.openBound > 1 << 16 ||
       std::min(facts.liveNarrow, facts.liveWide) > 128))
    return candidates(facts, target);
  std::vector<Schedule> all =
      rankAll<Schedule>(facts, target, !isBrief(facts, target));
  std::ranges::stable_partition(
      all, [](const Schedule &schedule) { return !schedule.columns; });
  if (target.isGpu())
    makeRoomForUnits(facts, all, target);
  return all;
}

std::vector<Partition> costmodel::ranked(const KernelFacts &facts,
                                         const TargetInfo &target) {
  return rankAll<Partition>(facts, target, /*mayYield=*/true);
}

Training costmodel::trainingFor(const TargetInfo &target) {
  const Weights &weights = weightsFor(target);
  return {
      weights.valueOf("device"),
      weights.valueOf("target") == target.family() &&
          (target.isGpu() || weights.numberOf("simd") == target.subgroupWidth)};
}
