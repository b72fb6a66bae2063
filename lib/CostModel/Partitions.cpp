// The partitions of a kernel: the heuristic's, and all that are worth
// trying.

#include "phasec/CostModel/Space.h"

#include "llvm/ADT/STLExtras.h"

using namespace phasec;
using namespace phasec::costmodel;

static constexpr int64_t weightsInRegisters = 3 << 13;

/// A wider layer's vectors crowd a block's shared memory. With more pieces,
/// what crosses their cuts is more than the layers.
static bool mustStoreLayers(const KernelFacts &facts) {
  constexpr int64_t widest = 384, mostPieces = 24;
  return facts.widest > widest ||
         facts.weights > mostPieces * weightsInRegisters;
}

Partition costmodel::heuristic(const KernelFacts &facts,
                               const TargetInfo &target) {
  // On a CPU a piece's activations stay in the cache. On a GPU a second round's
  // launches cost more than the samples that they save.
  if (!target.isGpu())
    return {.cutTables = facts.rayLoops > 0,
            .activations = 1024,
            .round = facts.stops && facts.searches ? firstRound : 0};
  // A backward launch keeps its activations and weight gradients in registers.
  // While it can, cuts move fewer bytes than stored layers do.
  return {.activations = 320,
          .weights = weightsInRegisters,
          .layered = facts.largestMatrix > weightsInRegisters ||
                     mustStoreLayers(facts),
          .half = true};
}

/// Whether a partition divides the network at all.
static bool divides(const KernelFacts &facts, const Partition &partition) {
  return (partition.activations &&
          facts.productInputs > partition.activations) ||
         (partition.weights && facts.weights > partition.weights);
}

/// The ways to divide the network.
static std::vector<Partition> cutsFor(const KernelFacts &facts, Partition rule,
                                      bool gpu) {
  std::vector<Partition> cuts = {rule};
  auto add = [&](int64_t activations, int64_t weights, bool layered) {
    Partition cut = rule;
    cut.activations = activations;
    cut.weights = weights;
    cut.layered = layered;
    // All that leave the network whole are the same.
    if (!llvm::any_of(cuts, [&](const Partition &known) {
          return known == cut ||
                 (!divides(facts, known) && !divides(facts, cut));
        }))
      cuts.push_back(cut);
  };
  if (!gpu) {
    add(256, 0, false);
    add(4096, 0, false);
    return cuts;
  }
  if (mustStoreLayers(facts))
    return cuts;
  add(160, 3 << 12, false);
  add(320, 3 << 13, false);
  add(640, 3 << 14, false);
  // Stored layers take 4 bytes for each unit of each sample.
  if (facts.products > 1 && 4 * facts.productInputs * facts.batch <= 1LL << 31)
    add(128, 3 << 13, true);
  return cuts;
}

std::vector<Partition> costmodel::candidates(const KernelFacts &facts,
                                             const TargetInfo &target) {
  Partition rule = heuristic(facts, target);
  std::vector<Partition> all = cutsFor(facts, rule, target.isGpu());
  // A rule's own limits may differ from those above, and store layers as well.
  if (rule.layered)
    llvm::erase_if(all, [&](const Partition &partition) {
      return partition.layered && partition != rule;
    });
  auto alsoWith = [&](int64_t Partition::*member, int64_t value) {
    for (size_t i = 0, size = all.size(); i < size; ++i)
      all.emplace_back(all[i]).*member = value;
  };
  if (facts.reads && facts.products)
    alsoWith(&Partition::cutTables, !rule.cutTables);
  if (facts.stops && facts.bound >= 4)
    alsoWith(&Partition::round,
             rule.round ? 0 : std::min(firstRound, facts.bound / 2));
  if (facts.reversible)
    alsoWith(&Partition::checkpoints, true);
  // A whole ray keeps all that its backward pass needs on its own stack.
  if (facts.rayLoops && facts.bound <= 64 && facts.productInputs <= 128)
    all.emplace_back(rule).split = false;
  return all;
}
