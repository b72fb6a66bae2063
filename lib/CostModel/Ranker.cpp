// Applies the weights that are built in: one set for GPUs, and one for CPUs.

#include "phasec/CostModel/Ranker.h"

#include "Forest.h"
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
        list(treesOf("list")), partition(treesOf("partition")),
        registers(treesOf("registers")), spills(treesOf("spills")) {}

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
  /// On a GPU, `list` ranks the launches that add to the rows of a list.
  Forest time, launch, list, partition;
  /// What ptxas makes of a launch, as logarithms. A CPU has neither.
  Forest registers, spills;
};

} // namespace

static const Weights &weightsFor(const TargetInfo &target) {
  static const Weights gpu(gpuWeights), cpu(cpuWeights);
  return target.isGpu() ? gpu : cpu;
}

double costmodel::predictSpeed(const LaunchFacts &facts,
                               const Schedule &schedule,
                               const TargetInfo &target) {
  const Weights &weights = weightsFor(target);
  std::vector<float> features = featuresOf(facts, schedule, target).values;
  if (target.isGpu() && facts.listAdds)
    return balanceOf(facts, schedule, target) * weights.list.predict(features);
  if (target.isGpu()) {
    Features rule = featuresOf(facts, heuristic(facts, target), target);
    for (const Forest *usage : {&weights.registers, &weights.spills}) {
      double own = usage->predict(features);
      features.push_back(own);
      features.push_back(own - usage->predict(rule.values));
    }
  }
  return balanceOf(facts, schedule, target) * weights.launch.predict(features);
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
  // With less than a warp for each multiprocessor, a block should have all of
  // one.
  if (facts.items && facts.items < 16 * target.multiprocessors &&
      heuristic(facts, target).columns)
    return true;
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

std::vector<Schedule> costmodel::ranked(const LaunchFacts &facts,
                                        const TargetInfo &target) {
  // No timing is of products in registers without a limit.
  if (facts.products && !target.hasRegisterLimits)
    return candidates(facts, target);
  std::vector<Schedule> all =
      rankAll<Schedule>(facts, target, !isBrief(facts, target));
  // What tiling costs depends on a card's instructions for matrices.
  if (!trainingFor(target).matches)
    std::ranges::stable_partition(
        all, [isTiled = heuristic(facts, target).columns > 0](Schedule each) {
          return (each.columns > 0) == isTiled;
        });
  return all;
}

std::vector<Partition> costmodel::ranked(const KernelFacts &facts,
                                         const TargetInfo &target) {
  std::vector<Partition> all =
      rankAll<Partition>(facts, target, /*mayYield=*/true);
  // What a second round saves depends on the scene, and the timings are of one.
  if (target.isGpu())
    std::ranges::stable_partition(
        all, [](const Partition &each) { return !each.round; });
  return all;
}

Training costmodel::trainingFor(const TargetInfo &target) {
  const Weights &weights = weightsFor(target);
  return {
      weights.valueOf("device"),
      weights.valueOf("target") == target.family() &&
          (target.isGpu() || weights.numberOf("simd") == target.subgroupWidth)};
}
