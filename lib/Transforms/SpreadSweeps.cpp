// spread-sweeps: gives a large product of a few items to many, each of which
// makes a part of a row.

#include "phasec/Transforms/Passes.h"

#include "Sweeps.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SPREADSWEEPSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// More items fill several blocks, and one block reads fewer weights in the
/// time that a launch takes.
static constexpr int64_t mostItemsToSpread = 256, leastSpreadWeights = 1 << 18;

/// The elements of a row that each new item makes.
static constexpr int64_t partLength = 32;

/// Whether each element follows from those at the same place in its operands.
static bool keepsPlaces(Operation *op) {
  return isa<ReshapeOp>(op) ||
         (op->hasTrait<OpTrait::Elementwise>() &&
          llvm::all_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>));
}

namespace {

/// Moves one write, with what leads to it elementwise, to a sweep of its own.
class RowSpreader {
public:
  RowSpreader(ScatterOp write, int64_t items, SymbolTable &symbols)
      : write(write), kernel(cast<KernelOp>(write->getParentOp())),
        written(analysis::writtenTensors(kernel)), symbols(symbols),
        builder(write.getLoc(), write.getContext()), items(items),
        parts(sizeOf(write.getValue().getType()) / partLength) {}

  bool isWorthwhile() {
    SetVector<Value> cone(llvm::from_range, ValueRange(write.getValue()));
    int64_t weights = 0;
    for (size_t next = 0; next < cone.size(); ++next) {
      Operation *op = cone[next].getDefiningOp();
      if (keepsPlaces(op))
        cone.insert_range(op->getOperands());
      else if (!getElementTypeOrSelf(cone[next]).isF32())
        return false;
      else if (isa<LinearOp>(op) && readsByParts(op))
        weights += sizeOf(contentsOf(op->getOperand(0)));
    }
    return weights >= leastSpreadWeights;
  }

  void spread() {
    KernelOp sweep = transforms::addSweepAfter(
        kernel, kernel.getSymName() + ".parts", items * parts, symbols);
    // Neighbours have the same part, and so the same weights.
    builder.setInsertionPointToStart(sweep.getBody());
    Value count = createIndex(builder, write.getLoc(), items);
    item = arith::RemUIOp::create(builder, sweep.getItem(), count);
    part = arith::DivUIOp::create(builder, sweep.getItem(), count);
    Value made = partOf(write.getValue());
    TensorOp table = tensorOf(write.getSink());
    Value sink = SinkOp::create(
        builder,
        SinkType::get(builder.getContext(),
                      table.getType().clone({items, parts, partLength})),
        table.getSymName());
    ScatterOp::create(builder, Combine::Set, sink, ValueRange{item, part},
                      made);
    write.erase();
    simplify(sweep);
    simplify(kernel);
  }

private:
  /// Whether `op` reads all of a tensor, of which a part needs only a part.
  bool readsByParts(Operation *op) {
    auto product = dyn_cast<LinearOp>(op);
    auto read = dyn_cast<GatherOp>(op);
    return (product ? !product.getTransposed() && !isGrouped(op)
                    : read && read.getIndices().empty()) &&
           !written.contains(tensorOf(op->getOperand(0)));
  }

  Value view(TensorOp tensor, ArrayRef<int64_t> shape) {
    return TableOp::create(
        builder,
        TableType::get(builder.getContext(), tensor.getType().clone(shape)),
        tensor.getSymName());
  }

  /// A shared table, which the old sweep fills.
  TensorOp tableOf(Value value) {
    TensorOp &table = tables[value];
    if (table)
      return table;
    ImplicitLocOpBuilder old(value.getLoc(), kernel);
    table = TensorOp::create(old, Role::Scratch,
                             (kernel.getSymName() + ".passed").str(),
                             stackedType(value.getType(), items));
    symbols.insert(table);
    old.setInsertionPoint(write);
    ScatterOp::create(old, Combine::Set, SinkOp::create(old, table),
                      kernel.getItem(), value);
    return table;
  }

  Value wholeOf(Value value) {
    return GatherOp::create(builder, TableOp::create(builder, tableOf(value)),
                            item);
  }

  Value partOf(Value array) {
    if (!made.contains(array)) {
      Value own = computePart(array.getDefiningOp(), array);
      made[array] = own;
    }
    return made.at(array);
  }

  Value computePart(Operation *op, Value array) {
    auto type = RankedTensorType::get(partLength, getElementTypeOrSelf(array));
    if (isa<ReshapeOp>(op))
      return partOf(op->getOperand(0));
    if (SplatElementsAttr same; matchPattern(array, m_Constant(&same)))
      return arith::ConstantOp::create(builder, same.resizeSplat(type));
    if (auto splat = dyn_cast<SplatOp>(op))
      return SplatOp::create(builder, type, wholeOf(splat.getInput()));
    if (keepsPlaces(op)) {
      auto operands = llvm::map_to_vector(
          op->getOperands(), [&](Value operand) { return partOf(operand); });
      Operation *copy = builder.clone(*op);
      copy->setOperands(operands);
      copy->getResult(0).setType(type);
      return copy->getResult(0);
    }
    if (!readsByParts(op))
      return GatherOp::create(builder,
                              view(tableOf(array), {items, parts, partLength}),
                              ValueRange{item, part});
    TensorOp tensor = tensorOf(op->getOperand(0));
    auto product = dyn_cast<LinearOp>(op);
    if (!product)
      return GatherOp::create(builder, view(tensor, {parts, partLength}), part);
    Value input = wholeOf(product.getInput());
    auto copy = LinearOp::create(
        builder, view(tensor, {parts, partLength, sizeOf(input.getType())}),
        input, part, /*transposed=*/false);
    copy->setDiscardableAttrs(product->getDiscardableAttrDictionary());
    return copy;
  }

  ScatterOp write;
  KernelOp kernel;
  DenseSet<TensorOp> written;
  SymbolTable &symbols;
  ImplicitLocOpBuilder builder;
  int64_t items, parts;
  /// In the new sweep: the old one's item, and the part of its row.
  Value item, part;
  DenseMap<Value, Value> made;
  DenseMap<Value, TensorOp> tables;
};

struct SpreadSweeps : transforms::impl::SpreadSweepsPassBase<SpreadSweeps> {
  /// Whether it has spread one of the kernel's rows, which may have added more.
  static bool spreadRow(KernelOp kernel, int64_t items, SymbolTable &symbols) {
    for (ScatterOp write : kernel.getBody()->getOps<ScatterOp>()) {
      TensorOp table = tensorOf(write.getSink());
      int64_t length = sizeOf(write.getValue().getType());
      if (write.getCombine() != Combine::Set || length % partLength ||
          table.getRole() != Role::Scratch ||
          !llvm::equal(write.getIndices(), ValueRange(kernel.getItem())) ||
          sizeOf(table.getType()) != items * length)
        continue;
      if (RowSpreader spreader(write, items, symbols);
          spreader.isWorthwhile()) {
        spreader.spread();
        return true;
      }
    }
    return false;
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      APInt items;
      if (kernel.getCount().empty() ||
          !matchPattern(kernel.getCount().front().back().getOperand(0),
                        m_ConstantInt(&items)) ||
          items.ugt(mostItemsToSpread))
        continue;
      while (spreadRow(kernel, items.getSExtValue(), symbols)) {
      }
    }
  }
};

} // namespace
