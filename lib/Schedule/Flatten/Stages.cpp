// Decides which launch runs each top-level op of a kernel.

#include "Stages.h"

#include "phasec/Analysis/WrittenTensors.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

Stages::Stages(KernelOp kernel, const Layouts &layouts)
    : layouts(layouts), written(analysis::writtenTensors(kernel)) {
  findRepeatedOps(kernel);
  for (Operation &op : kernel.getBody()->without_terminator())
    if (!repeated.contains(&op))
      assign(&op);
}

std::optional<unsigned> Stages::of(Operation *op) const {
  if (repeated.contains(op))
    return std::nullopt;
  return stageOfOp.at(op);
}

bool Stages::readsWrittenTensor(Operation *op) const {
  bool reads = false;
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      if (auto table = operand.getDefiningOp<TableOp>())
        reads |= written.contains(tensorOf(table));
  });
  return reads;
}

/// Whether an op's result holds its one operand, and nothing else.
static bool onlyWidens(Operation &op) {
  return isa<SplatOp, StackOp, arith::ExtFOp>(op) && op.getNumOperands() == 1;
}

/// These cost no more to compute than to load: what is the same for all items,
/// an item's arguments, given or stored, its number in a bundle, and wider
/// forms of another value.
void Stages::findRepeatedOps(KernelOp kernel) {
  DenseSet<Value> uniform;
  auto isUniform = [&](Value value) { return uniform.contains(value); };
  auto isArgument = [&](Operation &op) {
    auto read = dyn_cast<GatherOp>(op);
    return read &&
           llvm::is_contained({Role::Argument, Role::Extern},
                              tensorOf(read.getTable()).getRole()) &&
           llvm::all_of(read.getIndices(), [&](Value index) {
             return index == kernel.getItem() || isUniform(index);
           });
  };
  for (Operation &op : kernel.getBody()->without_terminator()) {
    if (op.getNumRegions() || !isMemoryEffectFree(&op) ||
        isa<LinearOp, tile::MmaOp>(op) || readsWrittenTensor(&op))
      continue;
    if (llvm::all_of(op.getOperands(), isUniform))
      uniform.insert(op.getResult(0));
    if (isUniform(op.getResult(0)) || isArgument(op) || onlyWidens(op) ||
        isa<plan::MemberOp>(op))
      repeated.insert(&op);
  }
}

unsigned Stages::firstStageWith(Value value) const {
  Operation *op = value.getDefiningOp();
  if (!op)
    return 0;
  // A launch cannot read what it writes.
  if (std::optional<unsigned> stage = of(op))
    return *stage + isSpread(value);
  unsigned first = 0;
  for (Value operand : op->getOperands())
    first = std::max(first, firstStageWith(operand));
  return first;
}

unsigned Stages::itemStageFrom(unsigned first) {
  for (unsigned stage = first; stage < stages.size(); ++stage)
    if (!stages[stage].samples)
      return stage;
  stages.emplace_back();
  return stages.size() - 1;
}

/// The first stage that knows where an item's slots are.
unsigned Stages::place(const Layout &layout) {
  if (layout.stride)
    return 0;
  if (auto known = stageOfLayout.find(&layout); known != stageOfLayout.end())
    return known->second;
  unsigned counter = itemStageFrom(firstStageWith(layout.count));
  stages[counter].counts.push_back(&layout);
  // Only items that fit in the parent are sure to fit in this one.
  unsigned stage = itemStageFrom(
      std::max(counter + 1, layout.parent ? place(*layout.parent) : 0));
  stages[stage].places.push_back(&layout);
  return stageOfLayout[&layout] = stage;
}

void Stages::assign(Operation *op) {
  unsigned first = needsLayout(op) ? place(layouts.of(op)) : 0;
  for (Value input : inputsOf(op))
    first = std::max(first, firstStageWith(input));
  bool exchanges = isa<plan::ExchangeOp>(op);
  if (exchanges) {
    sources[op] = itemStageFrom(first);
    first = sources[op] + 1;
  }
  bool writes = !isMemoryEffectFree(op) && !exchanges;
  if (writes) {
    first = std::max(first, writeFloor);
    for (const Layout &layout : layouts.getAll())
      if (layout.canOverflow)
        first = std::max(first, place(layout));
  }

  unsigned &stage = stageOfOp[op];
  if (isSampleMap(op)) {
    stage = stages.size();
    stages.emplace_back().samples = cast<MapOp>(op);
  } else {
    stage = itemStageFrom(first);
    stages[stage].ops.push_back(op);
  }
  if (writes || readsWrittenTensor(op))
    writeFloor = std::max(writeFloor, stage);
}
