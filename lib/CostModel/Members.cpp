// The names that facts and choices have in files.

#include "phasec/CostModel/Space.h"

using namespace phasec::costmodel;

llvm::ArrayRef<Member<LaunchFacts>> LaunchFacts::members() {
  static constexpr Member<LaunchFacts> all[] = {
      {"items", &LaunchFacts::items},
      {"counted", &LaunchFacts::counted},
      {"coherent", &LaunchFacts::coherent},
      {"operations", &LaunchFacts::operations},
      {"special", &LaunchFacts::special},
      {"streamed", &LaunchFacts::streamed},
      {"reads", &LaunchFacts::reads},
      {"writes", &LaunchFacts::writes},
      {"gathered", &LaunchFacts::gathered},
      {"scattered", &LaunchFacts::scattered},
      {"products", &LaunchFacts::products},
      {"nested_products", &LaunchFacts::nestedProducts},
      {"flops", &LaunchFacts::flops},
      {"widest_product", &LaunchFacts::widestProduct},
      {"weights", &LaunchFacts::weights},
      {"sums", &LaunchFacts::sums},
      {"summed", &LaunchFacts::summed},
      {"operand_tile", &LaunchFacts::operandTile},
      {"live_narrow", &LaunchFacts::liveNarrow},
      {"live_wide", &LaunchFacts::liveWide},
      {"code_all", &LaunchFacts::codeAll},
      {"code_inner", &LaunchFacts::codeInner},
      {"code_few", &LaunchFacts::codeFew},
      {"loops", &LaunchFacts::loops},
      {"open_bound", &LaunchFacts::openBound},
      {"divisible", &LaunchFacts::divisible},
      {"spreads", &LaunchFacts::spreads},
      {"filters", &LaunchFacts::filters},
      {"traverses", &LaunchFacts::traverses},
      {"stored", &LaunchFacts::stored},
      {"waiting", &LaunchFacts::waiting},
      {"widest_row", &LaunchFacts::widestRow},
      {"code_wide", &LaunchFacts::codeWide},
      {"grouped", &LaunchFacts::grouped},
      {"batch", &LaunchFacts::batch},
      {"uneven", &LaunchFacts::uneven},
      {"loaded", &LaunchFacts::loaded},
      {"written", &LaunchFacts::written},
      {"added", &LaunchFacts::added},
      {"tensors", &LaunchFacts::tensors},
      {"read_sites", &LaunchFacts::readSites},
      {"widest_read", &LaunchFacts::widestRead},
      {"branches", &LaunchFacts::branches},
      {"nesting", &LaunchFacts::nesting},
      {"longest_loop", &LaunchFacts::longestLoop},
      {"carried", &LaunchFacts::carried},
      {"indexed", &LaunchFacts::indexed},
      {"live_shared", &LaunchFacts::liveShared},
      {"reductions", &LaunchFacts::reductions},
      {"most_inputs", &LaunchFacts::mostInputs},
      {"most_outputs", &LaunchFacts::mostOutputs},
      {"sum_rows", &LaunchFacts::sumRows},
      {"sum_columns", &LaunchFacts::sumColumns},
      {"list_words", &LaunchFacts::listWords},
      {"list_adds", &LaunchFacts::listAdds},
      {"list_operations", &LaunchFacts::listOperations}};
  return all;
}

llvm::ArrayRef<Member<Schedule>> Schedule::members() {
  static constexpr Member<Schedule> all[] = {
      {"width", &Schedule::width},
      {"warps", &Schedule::warps},
      {"blocks", &Schedule::blocks},
      {"unroll", &Schedule::unroll},
      {"merge", &Schedule::merge, true},
      {"resident", &Schedule::resident},
      {"staged", &Schedule::staged},
      {"warpgroups", &Schedule::warpgroups, true},
      {"passes", &Schedule::passes},
      {"depth", &Schedule::depth},
      {"columns", &Schedule::columns},
      {"turned", &Schedule::turned, true}};
  return all;
}

llvm::ArrayRef<Member<KernelFacts>> KernelFacts::members() {
  static constexpr Member<KernelFacts> all[] = {
      {"batch", &KernelFacts::batch},
      {"dynamic_batch", &KernelFacts::dynamicBatch},
      {"ray_loops", &KernelFacts::rayLoops},
      {"bound", &KernelFacts::bound},
      {"varies", &KernelFacts::varies},
      {"stops", &KernelFacts::stops},
      {"searches", &KernelFacts::searches},
      {"products", &KernelFacts::products},
      {"product_inputs", &KernelFacts::productInputs},
      {"weights", &KernelFacts::weights},
      {"largest_matrix", &KernelFacts::largestMatrix},
      {"widest", &KernelFacts::widest},
      {"reads", &KernelFacts::reads},
      {"gathered", &KernelFacts::gathered},
      {"operations", &KernelFacts::operations},
      {"matrices", &KernelFacts::matrices},
      {"special", &KernelFacts::special},
      {"reversible", &KernelFacts::reversible}};
  return all;
}

llvm::ArrayRef<Member<Partition>> Partition::members() {
  static constexpr Member<Partition> all[] = {
      {"split", &Partition::split, true},
      {"cut_tables", &Partition::cutTables, true},
      {"activations", &Partition::activations},
      {"weights", &Partition::weights},
      {"layered", &Partition::layered, true},
      {"half", &Partition::half, true},
      {"round", &Partition::round},
      {"checkpoints", &Partition::checkpoints, true}};
  return all;
}
