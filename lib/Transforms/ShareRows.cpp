// share-rows: applies a network to each row of a small table, and not to each
// item's copy of its row.

#include "phasec/Transforms/Passes.h"

#include "Sweeps.h"
#include "phasec/Analysis/Depths.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SHAREROWSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// With fewer items for each row, few warps have only one.
static constexpr int64_t itemsPerSharedRow = 64;

/// Fewer weights take less time than the launches that would replace them.
/// Reading an element and adding to its gradient is worth so many.
static constexpr int64_t leastSharedWeights = 1 << 15, weightsPerResult = 48;

namespace {

/// The ops of a kernel's body that depend on the item at most through the rows
/// at one index.
class RowFunctions {
public:
  struct Function {
    int64_t rows = 0, weights = 0;
    /// What follows from its products, and is used by the item.
    SetVector<Value> results;
  };

  explicit RowFunctions(KernelOp kernel)
      : body(*kernel.getBody()), written(analysis::writtenTensors(kernel)),
        mostRows(kernel.getExpectedItems() / itemsPerSharedRow) {
    for (Operation &op : body.without_terminator())
      add(&op);
    for (auto [op, source] : sources)
      for (OpResult result : op->getResults())
        if (llvm::any_of(result.getUsers(), [&](Operation *user) {
              return !sources.contains(body.findAncestorOpInBlock(*user));
            }))
          addResult(result);
  }

  /// Computes a value in a sweep, whose item stands for the index.
  Value copy(OpBuilder &builder, Value value, IRMapping &copies) const {
    if (!copies.contains(value)) {
      for (Value used : analysis::valuesUsedBy(value.getDefiningOp()))
        copy(builder, used, copies);
      builder.clone(*value.getDefiningOp(), copies);
    }
    return copies.lookup(value);
  }

  llvm::MapVector<Value, Function> byIndex;

private:
  struct Source {
    /// Null if the op is the same for all items.
    Value index;
    bool followsProduct = false;
  };

  /// The item's own index at which `op` reads a small table, or null.
  Value indexOf(Operation *op) {
    auto read = dyn_cast<GatherOp>(op);
    if (!read || read.getIndices().empty())
      return {};
    Value index = read.getIndices()[0];
    RankedTensorType table = contentsOf(read.getTable());
    if (sources.contains(index.getDefiningOp()) || table.isDynamicDim(0) ||
        table.getDimSize(0) > mostRows)
      return {};
    byIndex[index].rows = std::max(byIndex[index].rows, table.getDimSize(0));
    return index;
  }

  void add(Operation *op) {
    auto readsWritten = [&](TableOp table) {
      return written.contains(tensorOf(table)) ? WalkResult::interrupt()
                                               : WalkResult::advance();
    };
    if (!isMemoryEffectFree(op) || isGrouped(op) ||
        op->walk(readsWritten).wasInterrupted())
      return;
    Source source{indexOf(op), isa<LinearOp>(op)};
    for (Value used : analysis::valuesUsedBy(op)) {
      if (isa<GatherOp>(op) && used == source.index)
        continue;
      const auto *found = sources.find(used.getDefiningOp());
      if (found == sources.end())
        return;
      auto [index, followsProduct] = found->second;
      if (index && source.index && index != source.index)
        return;
      source = {index ? index : source.index,
                source.followsProduct || followsProduct};
    }
    sources[op] = source;
    if (auto product = dyn_cast<LinearOp>(op); product && source.index)
      byIndex[source.index].weights +=
          sizeOf(product.getInput().getType()) * sizeOf(product.getType());
  }

  void addResult(Value value) {
    Operation *op = value.getDefiningOp();
    auto [index, followsProduct] = sources.lookup(op);
    if (!index || !followsProduct)
      return;
    if (getElementTypeOrSelf(value).isF32() &&
        !isa<SplatOp, ConcatOp, StackOp, GatherOp>(op))
      byIndex[index].results.insert(value);
    else
      for (Value operand : analysis::valuesUsedBy(op))
        addResult(operand);
  }

  Block &body;
  DenseSet<TensorOp> written;
  int64_t mostRows;
  llvm::MapVector<Operation *, Source> sources;
};

} // namespace

static bool isWorthSharing(const RowFunctions::Function &function) {
  int64_t elements = 0;
  for (Value result : function.results)
    elements += sizeOf(result.getType());
  return elements && function.weights >= std::max(leastSharedWeights,
                                                  weightsPerResult * elements);
}

static void shareRows(KernelOp kernel, const RowFunctions &all, Value index,
                      SymbolTable &symbols) {
  const RowFunctions::Function &function = all.byIndex.find(index)->second;
  // The last row is what the function makes of zeros.
  int64_t rows = function.rows + 1;
  KernelOp sweep = transforms::addSweepBefore(
      kernel, kernel.getSymName() + ".rows", rows, symbols);
  ImplicitLocOpBuilder builder(index.getLoc(), kernel.getContext());
  builder.setInsertionPointAfterValue(index);
  Value row = arith::MinUIOp::create(
      builder, index, createIndex(builder, index.getLoc(), rows - 1));
  IRMapping copies;
  copies.map(index, sweep.getItem());
  SmallVector<TensorOp> tables;
  for (Value result : function.results) {
    builder.setLoc(result.getLoc());
    builder.setInsertionPoint(sweep);
    TensorOp table = tables.emplace_back(TensorOp::create(
        builder, Role::Scratch, (sweep.getSymName() + ".table").str(),
        stackedType(result.getType(), rows)));
    symbols.insert(table);
    builder.setInsertionPoint(sweep.getBody()->getTerminator());
    Value made = all.copy(builder, result, copies);
    ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, table),
                      sweep.getItem(), made);
  }
  for (auto [result, table] : llvm::zip_equal(function.results, tables)) {
    builder.setLoc(result.getLoc());
    builder.setInsertionPointAfterValue(result);
    Value(result).replaceAllUsesWith(
        GatherOp::create(builder, TableOp::create(builder, table), row));
  }
  simplify(sweep);
}

/// The samples in such a loop outnumber the items.
static bool hasLoopOfProducts(KernelOp kernel) {
  bool found = false;
  kernel.walk([&](LinearOp product) {
    found |=
        product->getParentOfType<MapOp>() || product->getParentOfType<ScanOp>();
  });
  return found;
}

namespace {

struct ShareRows : transforms::impl::ShareRowsPassBase<ShareRows> {
  void runOnOperation() override {
    // A check would report a row that no item reads. Deterministic items are
    // not sorted, and would each add to memory.
    if (getOperation()->hasAttr(checkedName) ||
        getOperation()->hasAttr(deterministicName))
      return;
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      if (kernel.getBody()->getOps<BackwardOp>().empty() ||
          hasLoopOfProducts(kernel))
        continue;
      // At most one index can have the items sorted by it.
      RowFunctions all(kernel);
      const auto *found = llvm::find_if(all.byIndex, [](const auto &entry) {
        return isWorthSharing(entry.second);
      });
      if (found == all.byIndex.end())
        continue;
      shareRows(kernel, all, found->first, symbols);
      simplify(kernel);
    }
  }
};

} // namespace
