// fold-gains: scales the rows of a matrix once a step, and not the outputs of
// each item.

#include "phasec/Transforms/Passes.h"

#include "SharedValues.h"
#include "Sweeps.h"
#include "phasec/Dialect/Phase/Simplify.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_FOLDGAINSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A smaller layer is computed again in the backward pass in any case.
static constexpr int64_t fewestWeightsToFold = 1 << 15;

namespace {

class GainFolder {
public:
  GainFolder(KernelOp kernel, SymbolTable &symbols)
      : kernel(kernel), symbols(symbols), shared(kernel) {}

  /// Whether it has changed the product.
  bool fold(LinearOp product) {
    TensorOp matrix = tensorOf(product.getMatrix());
    RankedTensorType type = matrix.getType();
    if (!product->hasOneUse() || product.getTransposed() ||
        isGrouped(product) || type != contentsOf(product.getMatrix()) ||
        type.getRank() != 2 || !type.getElementType().isF32() ||
        sizeOf(type) < fewestWeightsToFold ||
        !transforms::mayBeTrained(matrix) || shared.isWritten(matrix))
      return false;
    OpOperand &use = *product->use_begin();
    auto scaled = dyn_cast<arith::MulFOp>(use.getOwner());
    if (!scaled)
      return false;
    Value gain = scaled->getOperand(1 - use.getOperandNumber());
    // One number for all outputs costs an item next to nothing.
    if (gain.getDefiningOp<SplatOp>() || !shared.isTrained(gain))
      return false;

    TensorOp &table = tables[{matrix, gain}];
    if (!table)
      table = addTable(matrix, gain);
    OpBuilder builder(product);
    product.getMatrixMutable().assign(
        TableOp::create(builder, product.getLoc(), table));
    scaled.replaceAllUsesWith(product.getResult());
    return true;
  }

private:
  TensorOp addTable(TensorOp matrix, Value gain) {
    ImplicitLocOpBuilder builder(gain.getLoc(), kernel);
    std::string name = (kernel.getSymName() + "." + matrix.getSymName()).str();
    auto table = TensorOp::create(builder, Role::Scratch, name + ".scaled",
                                  matrix.getType());
    table->setDiscardableAttrs(matrix->getDiscardableAttrDictionary());
    symbols.insert(table);
    KernelOp sweep = transforms::addSweepBefore(
        kernel, name + ".scale", matrix.getType().getDimSize(0), symbols);
    builder.setInsertionPointToStart(sweep.getBody());
    Value row = GatherOp::create(builder, TableOp::create(builder, matrix),
                                 sweep.getItem());
    Value own = SplatOp::create(
        builder, row.getType(),
        transforms::computeElement(builder, gain, sweep.getItem()));
    row = arith::MulFOp::create(builder, own, row);
    ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, table),
                      sweep.getItem(), row);
    simplify(sweep);
    return table;
  }

  KernelOp kernel;
  SymbolTable &symbols;
  transforms::SharedValues shared;
  DenseMap<std::pair<TensorOp, Value>, TensorOp> tables;
};

struct FoldGains : transforms::impl::FoldGainsPassBase<FoldGains> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      if (kernel.getBody()->getOps<BackwardOp>().empty())
        continue;
      SmallVector<LinearOp> products;
      kernel.getBody()->walk([&](LinearOp op) { products.push_back(op); });
      GainFolder folder(kernel, symbols);
      if (llvm::count_if(products,
                         [&](LinearOp op) { return folder.fold(op); }))
        simplify(kernel);
    }
  }
};

} // namespace
