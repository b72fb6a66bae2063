// Finds the values that two maps both compute.

#include "Twins.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

Twins::Twins(phase::MapOp first, phase::MapOp second)
    : firstBody(first.getBody()) {
  arguments.insert({first.getIndex(), second.getIndex()});
}

Value Twins::find(Value value) {
  for (Operation &op : *firstBody)
    for (Value result : op.getResults())
      if (match(result, value))
        return result;
  return {};
}

bool Twins::match(Value first, Value second) {
  if (first == second || arguments.contains({first, second}))
    return true;
  auto a = dyn_cast<OpResult>(first), b = dyn_cast<OpResult>(second);
  if (!a || !b || a.getResultNumber() != b.getResultNumber() ||
      a.getOwner()->getName() != b.getOwner()->getName())
    return false;
  std::pair ops(a.getOwner(), b.getOwner());
  if (auto found = known.find(ops); found != known.end())
    return found->second;
  bool same = OperationEquivalence::isEquivalentTo(
      ops.first, ops.second,
      [&](Value x, Value y) { return success(match(x, y)); },
      [&](Value x, Value y) {
        if (isa<BlockArgument>(x))
          arguments.insert({x, y});
      },
      OperationEquivalence::IgnoreLocations);
  return known[ops] = same;
}
