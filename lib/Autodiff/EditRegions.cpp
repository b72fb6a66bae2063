// Changes to ops with regions that MLIR cannot make in place.

#include "EditRegions.h"

#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

Operation *autodiff::insertResults(Operation *op, unsigned position,
                                   TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  state.types.insert(state.types.begin() + position, types.begin(),
                     types.end());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *wide = OpBuilder(op).create(state);
  for (auto [number, result] : llvm::enumerate(op->getResults()))
    result.replaceAllUsesWith(
        wide->getResult(number < position ? number : number + types.size()));
  op->erase();
  return wide;
}

Operation *autodiff::insertStacked(Operation *loop, unsigned position,
                                   ValueRange rows) {
  auto map = dyn_cast<MapOp>(loop);
  int64_t bound = map ? map.getBound() : cast<ScanOp>(loop).getBound();
  if (map)
    map.setNumStacked(map.getNumStacked() + rows.size());
  loop->getRegion(0).front().back().insertOperands(position, rows);
  SmallVector<Type> types;
  for (Type row : rows.getTypes())
    types.push_back(stackedType(row, bound));
  return insertResults(loop, position, types);
}

void autodiff::inlinePrimal(CustomOp custom) {
  IRRewriter rewriter(custom);
  Block &primal = custom.getPrimal().front();
  Operation *yield = primal.getTerminator();
  rewriter.inlineBlockBefore(&primal, custom, custom.getInputs());
  rewriter.replaceOp(custom, yield->getOperands());
  rewriter.eraseOp(yield);
}
