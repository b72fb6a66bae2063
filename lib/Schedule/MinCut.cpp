// Chooses which values to store, as a minimum cut of the data flow graph.

#include "MinCut.h"

#include "phasec/Analysis/FlowNetwork.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

SmallVector<Value>
schedule::findMinCut(const FlatBlock &flat, ArrayRef<Value> wanted,
                     function_ref<Storage(Value)> storageOf) {
  SetVector<Value> values = flat.findAncestors(
      wanted, [&](Value value) { return storageOf(value) == Storage::Only; });

  // Flow runs from uses to definitions. A value is an edge as wide as it is.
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
    Storage storage = storageOf(value);
    network.connect(entry, exit,
                    storage == Storage::Never ? FlowNetwork::unlimited
                                              : phase::sizeOf(value.getType()));
    if (storage == Storage::Only)
      network.connect(exit, FlowNetwork::sink, FlowNetwork::unlimited);
    else if (Operation *op = value.getDefiningOp())
      connect(exit, flat.getInputs(op));
  }

  network.saturate();
  return llvm::filter_to_vector(values, [&](Value value) {
    unsigned entry = entries.at(value);
    return network.isReached(entry) && !network.isReached(entry + 1);
  });
}
