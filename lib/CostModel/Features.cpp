// What the cost model sees of a candidate. After any change here, retrain it
// with tools/cost-model/train.py.

#include "phasec/CostModel/Features.h"

#include "Tiling.h"

#include <algorithm>
#include <cmath>

using namespace phasec;
using namespace phasec::costmodel;

int64_t costmodel::likelyItems(const LaunchFacts &facts,
                               const TargetInfo &target) {
  int64_t batch = target.isGpu() ? 1 << 18 : 1 << 14;
  if (!facts.items)
    return batch;
  if (facts.batch && target.isGpu())
    batch = facts.batch;
  // Rays share a batch of samples. A bound beyond 256 is a search's, which
  // stays far below it.
  bool searches = target.isGpu() && facts.filters && facts.openBound > 256;
  if ((facts.counted || searches) && facts.loops && facts.openBound &&
      !facts.products)
    return std::min(facts.items,
                    batch / (facts.openBound > 256 ? 8 : facts.openBound));
  return facts.items;
}

double costmodel::roughMicroseconds(const LaunchFacts &facts, int64_t items,
                                    const TargetInfo &target) {
  // The rates of the card and the core whose timings the model learned from.
  double each = target.isGpu() ? facts.streamed / 2.5e6 + facts.reads / 2.5e5 +
                                     facts.writes / 1.3e5 + facts.flops / 4e8 +
                                     facts.operations / 3e7
                               : facts.streamed / 1e4 + facts.reads / 1e3 +
                                     facts.writes / 5e2 + facts.flops / 5e4 +
                                     facts.operations / 2e4;
  return 3 + items * each;
}

Features costmodel::featuresOf(const LaunchFacts &facts,
                               const TargetInfo &target) {
  Features features;
  int64_t items = likelyItems(facts, target);
  double rough = roughMicroseconds(facts, items, target);
  double operations = facts.operations + 1;
  features.add("rough_us", rough);
  features.add("items", items);
  features.add("counted", facts.counted);
  features.add("coherent", facts.coherent);
  features.add("operations", facts.operations);
  features.add("special_share", facts.special / operations);
  features.add("bytes_an_operation", facts.streamed / operations);
  features.add("reads_an_operation", facts.reads / operations);
  features.add("writes_an_operation", facts.writes / operations);
  features.add("flops_an_operation", facts.flops / operations);
  features.add("flops_a_byte", facts.flops / (facts.streamed + 1.0));
  features.add("reads", facts.reads);
  features.add("writes", facts.writes);
  features.add("gathered", facts.gathered);
  features.add("scattered", facts.scattered);
  features.add("products", facts.products);
  features.add("nested_products", facts.nestedProducts);
  features.add("widest_product", facts.widestProduct);
  features.add("weights", facts.weights);
  features.add("summed", facts.summed);
  features.add("live_narrow", facts.liveNarrow);
  features.add("live_wide", facts.liveWide);
  features.add("loops", facts.loops);
  features.add("open_bound", facts.openBound);
  features.add("spreads", facts.spreads);
  features.add("filters", facts.filters);
  features.add("traverses", facts.traverses);
  // A CPU's timings are older than these facts.
  if (!target.isGpu())
    return features;
  features.add("is_call", !facts.items);
  features.add("uneven", facts.uneven);
  features.add("items_a_sample", facts.batch ? double(items) / facts.batch : 0);
  features.add("stored", facts.stored);
  features.add("grouped", facts.grouped);
  features.add("sums", facts.sums);
  features.add("streamed", facts.streamed);
  features.add("loaded", facts.loaded);
  features.add("written", facts.written);
  features.add("added", facts.added);
  features.add("tensors", facts.tensors);
  features.add("read_sites", facts.readSites);
  features.add("widest_read", facts.widestRead);
  features.add("branches", facts.branches);
  features.add("nesting", facts.nesting);
  features.add("longest_loop", facts.longestLoop);
  features.add("carried", facts.carried);
  features.add("indexed", facts.indexed);
  features.add("live_shared", facts.liveShared);
  features.add("reductions", facts.reductions);
  features.add("most_inputs", facts.mostInputs);
  features.add("most_outputs", facts.mostOutputs);
  features.add("sum_rows", facts.sumRows);
  features.add("sum_columns", facts.sumColumns);
  features.add("waiting", facts.waiting);
  features.add("widest_row", facts.widestRow);
  features.add("code_wide", facts.codeWide);
  return features;
}

static int64_t registerLimit(const Schedule &schedule,
                             const TargetInfo &target) {
  return std::min<int64_t>(
      target.registersPerThread,
      target.shareOfRegisters(schedule.warps * schedule.blocks));
}

double costmodel::balanceOf(const LaunchFacts &facts, const Schedule &schedule,
                            const TargetInfo &target) {
  auto filled = [&](const Schedule &each) {
    double blocks =
        double(likelyItems(facts, target)) / (each.width * each.warps);
    return std::min(1.0, blocks / double(2 * target.multiprocessors));
  };
  return target.isGpu() ? std::sqrt(filled(schedule) /
                                    filled(referenceSchedule(facts, target)))
                        : 1;
}

/// How a schedule fills a multiprocessor, and all of them.
static void addOccupancy(Features &features, const LaunchFacts &facts,
                         const Schedule &schedule, const TargetInfo &target) {
  int64_t blockItems = schedule.width * schedule.warps;
  int64_t limit = registerLimit(schedule, target);
  // Beside products, an item's lanes share its wide arrays, mostly as halves.
  double wide = facts.products || facts.summed
                    ? std::max(facts.widestProduct, facts.liveWide / 4) *
                          schedule.width / 48.0
                    : std::min<int64_t>(facts.liveWide, 256) / 2.0;
  double sums = facts.summed / (32.0 * schedule.warps);
  double needed = 28 + std::min<int64_t>(facts.liveNarrow, 256) / 2.0 + wide +
                  std::min<double>(sums, schedule.resident);
  features.add("register_limit", limit);
  features.add("registers_needed", needed);
  features.add("register_pressure", needed / limit);
  features.add("registers_spare", limit - needed);
  features.add("spare_beside_sums",
               limit - std::min<double>(sums, schedule.resident));
  features.add("spare_beside_product",
               limit - facts.widestProduct * schedule.width / 48.0);
  // The back end makes wide arrays piece by piece, so this is an upper bound.
  double live = facts.liveNarrow + facts.liveWide * schedule.width / 32.0;
  features.add("live_pressure",
               (24 + live + std::min<double>(sums, schedule.resident)) / limit);
  // What is live beside the widest product, as in a derivative, cannot be made
  // piece by piece.
  double beside = std::max<int64_t>(facts.liveWide - facts.widestProduct, 0);
  double held = 40 +
                (facts.widestProduct / 2.0 + beside) * schedule.width / 32 +
                std::min<double>(sums, schedule.resident);
  features.add("held_pressure",
               facts.products ? std::min(held, 255.0) / limit : 0);
  features.add("code_a_register",
               std::sqrt(facts.codeAll * schedule.width / 32.0) / limit);
  double lanes = schedule.columns ? 0 : schedule.width / 32.0;
  double kept = 32 + facts.liveNarrow +
                std::min<double>(sums, schedule.resident) +
                lanes * (facts.widestProduct / 2.0 + facts.waiting);
  features.add("kept_pressure", kept / limit);
  features.add("shared_pressure",
               (32 + facts.liveNarrow + lanes * facts.liveShared / 4) / limit);
  features.add("read_pressure", facts.widestRead * lanes / limit);
  features.add("narrow_pressure", double(facts.liveNarrow) / limit);
  features.add("sums_a_thread", sums);
  features.add("sums_over_resident", sums / (schedule.resident + 1));

  int64_t shared = target.sharedPerBlock + schedule.staged -
                   spareShared(facts, schedule, target);
  int64_t fitShared = target.sharedPerBlock / shared;
  int64_t fitRegisters = target.subgroupRegisters() /
                         (std::min<int64_t>(needed, limit) * schedule.warps);
  int64_t fit = std::max<int64_t>(
      1, std::min({fitShared, fitRegisters, target.mostWarps / schedule.warps,
                   target.mostBlocks}));
  double items = likelyItems(facts, target);
  double multiprocessors = target.multiprocessors;
  double waves = items / (multiprocessors * fit * blockItems);
  features.add("shared_bytes", shared);
  features.add("blocks_by_shared", fitShared);
  features.add("resident_blocks", fit);
  features.add("resident_warps", fit * schedule.warps);
  features.add("resident_items", fit * blockItems);
  features.add("promised_warps", schedule.blocks * schedule.warps);
  features.add("promised_items", schedule.blocks * blockItems);
  features.add("waves", waves);
  features.add("blocks_a_multiprocessor", items / blockItems / multiprocessors);

  // A stream brings all weights for each block of items. A block that holds
  // them brings them once, and adds its sums to memory once.
  bool streams = schedule.staged < facts.weights;
  double served = blockItems * std::max(waves, 1.0);
  features.add("streams", streams);
  features.add("weight_bytes_an_item",
               facts.weights / (streams ? blockItems : served));
  features.add("flushed_an_item", facts.summed / served);
  features.add("slot_bytes", streams ? schedule.staged / schedule.depth : 0);
}

/// Only the forest for loops that add to the rows of a list sees these.
static void addListAdds(Features &features, const LaunchFacts &facts,
                        const Schedule &schedule) {
  // Unless they are turned, each of the adds takes about one shuffle.
  double shuffles = schedule.turned ? 0 : facts.listAdds;
  features.add("list_words", facts.listWords);
  features.add("list_adds", facts.listAdds);
  features.add("list_operations", facts.listOperations);
  features.add("turned", schedule.turned);
  features.add("list_shuffles", shuffles);
  features.add("shuffles_an_operation", shuffles / (facts.listOperations + 1));
}

Features costmodel::featuresOf(const LaunchFacts &facts,
                               const Schedule &schedule,
                               const TargetInfo &target) {
  Features features = featuresOf(facts, target);
  double code = schedule.unroll >= unrollAll     ? facts.codeAll
                : schedule.unroll >= unrollInner ? facts.codeInner
                                                 : facts.codeFew;
  features.add("balance", balanceOf(facts, schedule, target));
  features.add("code", code);
  features.add("code_share", (code + 1) / (facts.codeAll + 1));
  features.add("unroll", schedule.unroll);
  features.add("merge", schedule.merge && facts.writes);
  if (!target.isGpu()) {
    double vectors = double(schedule.width) / target.subgroupWidth;
    features.add("vectors", vectors);
    features.add("live_vectors", vectors * facts.liveNarrow);
    features.add("live_bytes", 4 * schedule.width * facts.liveWide);
    features.add("code_vectors", vectors * code);
    return features;
  }
  features.add("width", schedule.width);
  features.add("warps", schedule.warps);
  features.add("blocks", schedule.blocks);
  features.add("block_items", schedule.width * schedule.warps);
  features.add("warpgroups",
               schedule.warpgroups && facts.products > facts.nestedProducts);
  features.add("depth", schedule.depth);
  features.add("columns", schedule.columns);
  features.add("passes", schedule.passes);
  features.add("scattered_a_pass", double(facts.scattered) / schedule.passes);
  addOccupancy(features, facts, schedule, target);

  // The heuristic knows things about the back end that no fact tells.
  Schedule rule = heuristic(facts, target);
  features.add("other_kind", !schedule.columns != !rule.columns);
  features.add("unroll_over_rule", (schedule.unroll + 1.0) / rule.unroll);
  features.add("width_over_rule", double(schedule.width) / rule.width);
  features.add("warps_over_rule", double(schedule.warps) / rule.warps);
  features.add("passes_over_rule", double(schedule.passes) / rule.passes);
  features.add("limit_over_rule", double(registerLimit(schedule, target)) /
                                      registerLimit(rule, target));
  features.add("item_registers_over_rule",
               double(registerLimit(schedule, target) * rule.width) /
                   (registerLimit(rule, target) * schedule.width));
  if (facts.listAdds)
    addListAdds(features, facts, schedule);
  return features;
}

Features costmodel::featuresOf(const KernelFacts &facts,
                               const Partition &partition,
                               const TargetInfo &target) {
  Features features;
  features.add("batch", facts.batch);
  features.add("ray_loops", facts.rayLoops);
  features.add("bound", facts.bound);
  features.add("stops", facts.stops);
  features.add("searches", facts.searches);
  features.add("products", facts.products);
  features.add("product_inputs", facts.productInputs);
  features.add("weights", facts.weights);
  features.add("largest_matrix", facts.largestMatrix);
  features.add("reads", facts.reads);
  features.add("gathered", facts.gathered);
  features.add("operations", facts.operations);
  features.add("reads_a_weight", facts.reads / (facts.weights + 1.0));

  if (target.isGpu()) {
    features.add("uses_a_matrix",
                 facts.products / std::max(1.0, 1.0 * facts.matrices));
    features.add("operations_an_input",
                 facts.operations / (facts.productInputs + 1.0));
    features.add("widest", facts.widest);
  }

  auto parts = [](int64_t amount, int64_t limit) {
    return limit ? (amount + limit - 1) / limit : 1;
  };
  int64_t pieces = std::max<int64_t>(
      1, std::min(facts.products,
                  std::max(parts(facts.productInputs, partition.activations),
                           parts(facts.weights, partition.weights))));
  bool layered = partition.layered && pieces > 1;
  features.add("split", partition.split);
  features.add("cut_tables", partition.cutTables && facts.reads);
  features.add("layered", layered);
  features.add("rounds", partition.round > 0);
  features.add("pieces", layered ? facts.products : pieces);
  features.add("inputs_a_piece", layered ? 0 : facts.productInputs / pieces);
  features.add("weights_a_piece", layered ? 0 : facts.weights / pieces);

  if (target.isGpu()) {
    // A backward launch keeps what the slope of each such function needs.
    features.add("special_a_piece", layered ? 0 : facts.special / pieces);
    features.add("special_an_input",
                 facts.special / (facts.productInputs + 1.0));
    features.add("reads_uncut", partition.cutTables ? 0 : facts.reads);
    features.add("reversible", facts.reversible);
    features.add("checkpoints", partition.checkpoints);
  }

  Partition rule = heuristic(facts, target);
  features.add("other_cuts", partition.activations != rule.activations ||
                                 partition.layered != rule.layered);
  features.add("other_tables", partition.cutTables != rule.cutTables);
  return features;
}
