// Finds the values that two maps both compute.

#include "ValueNumbering.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::schedule;

ValueNumbering::ValueNumbering(phase::MapOp first, phase::MapOp second)
    : firstBody(first.getBody()) {
  arguments.insert({first.getIndex(), second.getIndex()});
}

Value ValueNumbering::find(Value value) {
  for (Operation &op : *firstBody)
    for (Value result : op.getResults())
      if (match(result, value))
        return result;
  return {};
}

bool ValueNumbering::match(Value first, Value second) {
  if (first == second || arguments.contains({first, second}))
    return true;
  // The second map may read a row that the first has stacked.
  if (auto read = second.getDefiningOp<phase::ExtractOp>())
    if (auto array = dyn_cast<OpResult>(read.getArray());
        array && array.getOwner() == firstBody->getParentOp() &&
        match(firstBody->getArgument(0), read.getIndex()))
      return first == firstBody->back().getOperand(array.getResultNumber());
  auto a = dyn_cast<OpResult>(first), b = dyn_cast<OpResult>(second);
  return a && b && a.getResultNumber() == b.getResultNumber() &&
         match(a.getOwner(), b.getOwner());
}

// From the ops without results, so that the order and the place of the others
// do not matter.
bool ValueNumbering::match(Block &first, Block &second) {
  for (auto [x, y] : llvm::zip(first.getArguments(), second.getArguments()))
    arguments.insert({x, y});
  auto endsOf = [](Block &block) {
    return llvm::make_filter_range(
        block, [](Operation &op) { return !op.getNumResults(); });
  };
  return llvm::equal(endsOf(first), endsOf(second),
                     [&](Operation &x, Operation &y) { return match(&x, &y); });
}

bool ValueNumbering::match(Operation *first, Operation *second) {
  if (first->getName() != second->getName())
    return false;
  if (auto found = known.find({first, second}); found != known.end())
    return found->second;
  bool same = first->getAttrDictionary() == second->getAttrDictionary() &&
              first->getResultTypes() == second->getResultTypes() &&
              llvm::equal(first->getOperands(), second->getOperands(),
                          [&](Value x, Value y) { return match(x, y); }) &&
              llvm::equal(first->getRegions(), second->getRegions(),
                          [&](Region &x, Region &y) {
                            return llvm::equal(x, y, [&](Block &a, Block &b) {
                              return match(a, b);
                            });
                          });
  return known[{first, second}] = same;
}
