// fold-gains: scales the rows of a matrix once a step, and not the outputs of
// each item.

#include "phasec/Transforms/Passes.h"

#include "Sweeps.h"
#include "phasec/Analysis/Depths.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_FOLDGAINSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A smaller layer is computed again in the backward pass in any case.
static constexpr int64_t fewestWeightsToFold = 1 << 15;

/// A shared table gets its gradient later.
static bool mayBeTrained(TensorOp tensor) {
  return tensor.getGradient() || tensor.getRole() == Role::Scratch;
}

/// One element of a vector, without the others if that is easy.
static Value elementAt(OpBuilder &builder, Value vector, Value index) {
  Operation *op = vector.getDefiningOp();
  IRMapping mapping;
  if (auto map = dyn_cast<MapOp>(op);
      map && map.runsInFull() && llvm::is_contained(map.getStacked(), vector)) {
    mapping.map(map.getIndex(), index);
    for (Operation &inner : map.getBody()->without_terminator())
      builder.clone(inner, mapping);
    return mapping.lookupOrDefault(
        map.getYield()->getOperand(cast<OpResult>(vector).getResultNumber()));
  }
  if (!op->hasTrait<OpTrait::Elementwise>())
    return ExtractOp::create(builder, op->getLoc(), vector, index);
  for (Value operand : op->getOperands())
    if (isa<ShapedType>(operand.getType()))
      mapping.map(operand, elementAt(builder, operand, index));
  Value element = builder.clone(*op, mapping)->getResult(0);
  element.setType(getElementTypeOrSelf(element));
  return element;
}

namespace {

class GainFolder {
public:
  GainFolder(KernelOp kernel, SymbolTable &symbols)
      : kernel(kernel), symbols(symbols) {
    kernel.walk([&](SinkOp sink) { written.insert(tensorOf(sink)); });
  }

  /// Whether it has changed the product.
  bool fold(LinearOp product) {
    TensorOp matrix = tensorOf(product.getMatrix());
    RankedTensorType type = matrix.getType();
    if (!product->hasOneUse() || product.getTransposed() ||
        isGrouped(product) || type != contentsOf(product.getMatrix()) ||
        type.getRank() != 2 || !type.getElementType().isF32() ||
        sizeOf(type) < fewestWeightsToFold || !mayBeTrained(matrix) ||
        written.contains(matrix))
      return false;
    OpOperand &use = *product->use_begin();
    auto scaled = dyn_cast<arith::MulFOp>(use.getOwner());
    if (!scaled)
      return false;
    Value gain = scaled->getOperand(1 - use.getOperandNumber());
    SetVector<Operation *> ops;
    // One number for all outputs costs an item next to nothing.
    if (gain.getDefiningOp<SplatOp>() || !findShared(gain, ops) ||
        llvm::none_of(ops, readsTrained))
      return false;

    TensorOp &table = tables[{matrix, gain}];
    if (!table)
      table = addTable(matrix, gain, ops.getArrayRef());
    OpBuilder builder(product);
    product.getMatrixMutable().assign(
        TableOp::create(builder, product.getLoc(), table));
    scaled.replaceAllUsesWith(product.getResult());
    return true;
  }

private:
  static bool readsTrained(Operation *op) {
    return op
        ->walk([](TableOp table) {
          return mayBeTrained(tensorOf(table)) ? WalkResult::interrupt()
                                               : WalkResult::advance();
        })
        .wasInterrupted();
  }

  /// Whether all items have the same value, which needs no product. Adds the
  /// ops that give it, each after its operands.
  bool findShared(Value value, SetVector<Operation *> &ops) {
    Operation *op = value.getDefiningOp();
    if (!op || ops.contains(op))
      return op;
    WalkResult walked = op->walk([&](Operation *inner) {
      auto table = dyn_cast<TableOp>(inner);
      return isa<LinearOp>(inner) ||
                     (table && written.contains(tensorOf(table)))
                 ? WalkResult::interrupt()
                 : WalkResult::advance();
    });
    return !walked.wasInterrupted() && isMemoryEffectFree(op) &&
           llvm::all_of(analysis::valuesUsedBy(op),
                        [&](Value used) { return findShared(used, ops); }) &&
           ops.insert(op);
  }

  TensorOp addTable(TensorOp matrix, Value gain, ArrayRef<Operation *> ops) {
    ImplicitLocOpBuilder builder(gain.getLoc(), kernel);
    std::string name = (kernel.getSymName() + "." + matrix.getSymName()).str();
    auto table = TensorOp::create(builder, Role::Scratch, name + ".scaled",
                                  matrix.getType());
    table->setDiscardableAttrs(matrix->getDiscardableAttrDictionary());
    symbols.insert(table);
    KernelOp sweep = transforms::addSweepBefore(
        kernel, name + ".scale", matrix.getType().getDimSize(0), symbols);
    builder.setInsertionPointToStart(sweep.getBody());
    IRMapping mapping;
    for (Operation *op : ops)
      builder.clone(*op, mapping);
    Value row = GatherOp::create(builder, TableOp::create(builder, matrix),
                                 sweep.getItem());
    Value own = SplatOp::create(
        builder, row.getType(),
        elementAt(builder, mapping.lookup(gain), sweep.getItem()));
    row = arith::MulFOp::create(builder, own, row);
    ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, table),
                      sweep.getItem(), row);
    simplify(sweep);
    return table;
  }

  KernelOp kernel;
  SymbolTable &symbols;
  DenseSet<TensorOp> written;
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
