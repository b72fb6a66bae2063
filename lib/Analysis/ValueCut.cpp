// Chooses which values to store and which to compute again, as a minimum cut of
// their data flow.

#include "phasec/Analysis/ValueCut.h"

#include "FlowNetwork.h"

using namespace mlir;
using namespace phasec;

analysis::ValueCut
analysis::cutValues(ArrayRef<Value> values, ArrayRef<Value> wanted,
                    function_ref<ValueCosts(Value)> costsOf) {
  // Flow runs from uses to definitions, and a value is an edge as wide as the
  // cost of storing it. What the flow could still reach is computed again.
  DenseMap<Value, unsigned> entries;
  for (auto [number, value] : llvm::enumerate(values))
    entries[value] = 2 + 2 * number;
  FlowNetwork network(2 + 2 * values.size());
  auto connect = [&](unsigned from, ArrayRef<Value> inputs) {
    for (Value input : inputs)
      if (entries.contains(input))
        network.connect(from, entries.at(input), FlowNetwork::unlimited);
  };
  connect(FlowNetwork::source, wanted);
  for (Value value : values) {
    unsigned entry = entries.at(value), exit = entry + 1;
    ValueCosts costs = costsOf(value);
    network.connect(entry, exit, costs.store.value_or(FlowNetwork::unlimited));
    connect(exit, costs.inputs);
    if (costs.compute != 0)
      network.connect(exit, FlowNetwork::sink,
                      costs.compute.value_or(FlowNetwork::unlimited));
    if (costs.leave)
      network.connect(FlowNetwork::source, exit, costs.leave);
  }
  network.saturate();

  ValueCut cut;
  for (Value value : values) {
    if (network.isReached(entries.at(value) + 1))
      cut.computed.insert(value);
    else if (network.isReached(entries.at(value)))
      cut.stored.push_back(value);
  }
  return cut;
}
