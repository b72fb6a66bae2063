// Chooses which values to store, as a minimum cut of the data flow graph.

#include "MinCut.h"

#include "phasec/Analysis/ValueCut.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

SmallVector<Value>
schedule::findMinCut(const FlatBlock &flat, ArrayRef<Value> wanted,
                     function_ref<Storage(Value)> storageOf) {
  SetVector<Value> values = flat.findAncestors(
      wanted, [&](Value value) { return storageOf(value) == Storage::Only; });

  auto costsOf = [&](Value value) {
    Storage storage = storageOf(value);
    analysis::ValueCosts costs;
    if (storage != Storage::Never)
      costs.store = phase::sizeOf(value.getType());
    if (storage == Storage::Only)
      return costs;
    costs.compute = 0;
    if (Operation *op = value.getDefiningOp())
      llvm::append_range(costs.inputs, flat.getInputs(op));
    return costs;
  };
  return analysis::cutValues(values.getArrayRef(), wanted, costsOf).stored;
}
