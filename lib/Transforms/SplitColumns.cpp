// split-columns: writes out the short vectors that each unit of a layer has,
// such as its centre, so that the loop over the units is arithmetic on numbers.

#include "phasec/Transforms/Passes.h"

#include "Layers.h"
#include "Sweeps.h"
#include "phasec/Analysis/WrittenTensors.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SPLITCOLUMNSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::transforms;

/// A matrix of 3 by 3 still counts as short.
static constexpr int64_t mostColumns = 9;

namespace {

/// The columns of a kernel's tables, each as a shared table of its own.
class Columns {
public:
  Columns(KernelOp kernel, SymbolTable &symbols)
      : kernel(kernel), symbols(symbols),
        written(analysis::writtenTensors(kernel)) {}

  /// Empty if the table cannot be divided.
  ArrayRef<TensorOp> of(Value table) {
    TensorOp tensor = tensorOf(table);
    if (written.contains(tensor) || contentsOf(table) != tensor.getType() ||
        !tensor.getType().getElementType().isF32())
      return {};
    auto [entry, isNew] = made.try_emplace(tensor);
    if (isNew)
      entry->second = addSweep(tensor);
    return entry->second;
  }

private:
  SmallVector<TensorOp> addSweep(TensorOp tensor) {
    ImplicitLocOpBuilder builder(kernel.getLoc(), kernel);
    Location loc = kernel.getLoc();
    int64_t rows = tensor.getType().getDimSize(0);
    std::string stem = (kernel.getSymName() + "." + tensor.getSymName()).str();
    SmallVector<TensorOp> columns;
    for (int64_t at = 0; at < sizeOf(tensor.getType()) / rows; ++at)
      symbols.insert(columns.emplace_back(TensorOp::create(
          builder, Role::Scratch, stem + ".column" + std::to_string(at),
          stackedType(builder.getF32Type(), rows))));

    KernelOp sweep = addSweepBefore(kernel, stem + ".columns", rows, symbols);
    builder.setInsertionPointToStart(sweep.getBody());
    Value row = ReshapeOp::create(
        builder, stackedType(builder.getF32Type(), columns.size()),
        GatherOp::create(builder, TableOp::create(builder, tensor),
                         sweep.getItem()));
    for (auto [at, column] : llvm::enumerate(columns))
      ScatterOp::create(
          builder, Combine::Set, SinkOp::create(builder, column),
          sweep.getItem(),
          ExtractOp::create(builder, row, createIndex(builder, loc, at)));
    return columns;
  }

  KernelOp kernel;
  SymbolTable &symbols;
  DenseSet<TensorOp> written;
  DenseMap<TensorOp, SmallVector<TensorOp>> made;
};

/// Writes a map's body again, with a number for each element. Arrays of short
/// rows that lead to it are computed in it, a row at a time.
class Scalarizer {
public:
  Scalarizer(MapOp map, Columns &columns)
      : map(map), columns(columns), count(map.getBound()),
        body(std::make_unique<Block>()), before(map.getLoc(), map),
        builder(map.getLoc(), map.getContext()) {
    index = body->addArgument(builder.getI32Type(), map.getLoc());
    builder.setInsertionPointToEnd(body.get());
    loops.insert(map);
  }

  void run() {
    SmallVector<Value> results;
    for (Value result : map.getYield()->getOperands()) {
      Elements one = elementsOf(result);
      if (isa<ShapedType>(result.getType()) || one.empty())
        return;
      results.push_back(one[0]);
    }
    if (!hasVectors)
      return;
    YieldOp::create(builder, results);
    MapOp plain = createMap(before, map.getLoc(), map.getCount(), count,
                            map.getNumStacked(), std::move(body));
    map->replaceAllUsesWith(plain);
  }

private:
  /// Empty where there is no such form.
  using Elements = SmallVector<Value, 4>;

  bool isIndex(Value value) const {
    auto argument = dyn_cast<BlockArgument>(value);
    return argument && loops.contains(argument.getOwner()->getParentOp());
  }

  Elements elementsOf(Value value) {
    if (isIndex(value))
      return {index};
    if (auto known = elements.find(value); known != elements.end())
      return known->second;
    Elements found;
    if (sizeOf(value.getType()) <= mostColumns)
      found = loops.contains(value.getParentBlock()->getParentOp())
                  ? compute(value.getDefiningOp())
                  : takeApart(value);
    hasVectors |= found.size() > 1;
    return elements[value] = found;
  }

  /// Outside the loop, so that the loop's cotangents are numbers too.
  Elements takeApart(Value value) {
    if (!isa<ShapedType>(value.getType()))
      return {value};
    int64_t size = sizeOf(value.getType());
    Value flat = ReshapeOp::create(
        before, stackedType(getElementTypeOrSelf(value), size), value);
    Elements all;
    for (int64_t at = 0; at < size; ++at)
      all.push_back(ExtractOp::create(before, flat,
                                      createIndex(before, value.getLoc(), at)));
    return all;
  }

  /// An elementwise op or a splat, of so many elements.
  Elements repeat(Operation *op, int64_t size,
                  function_ref<Elements(Value)> operandOf) {
    SmallVector<Elements> operands;
    for (Value operand : op->getOperands())
      if (operands
              .emplace_back(isa<ShapedType>(operand.getType())
                                ? operandOf(operand)
                                : elementsOf(operand))
              .empty())
        return {};
    if (isa<SplatOp>(op))
      return Elements(size, operands[0][0]);
    Elements results;
    for (int64_t at = 0; at < size; ++at) {
      Operation *copy = builder.clone(*op);
      for (auto [use, each] : llvm::zip_equal(copy->getOpOperands(), operands))
        use.set(each[at % each.size()]);
      results.push_back(copy->getResult(0));
      results.back().setType(getElementTypeOrSelf(results.back()));
    }
    return results;
  }

  Elements compute(Operation *op) {
    if (op->getNumResults() != 1)
      return {};
    int64_t size = sizeOf(op->getResult(0).getType());
    if (isa<arith::ConstantOp>(op))
      return takeApart(before.clone(*op)->getResult(0));
    if (auto read = dyn_cast<GatherOp>(op))
      return readPart(read);
    if (auto row = dyn_cast<ExtractOp>(op); row && isIndex(row.getIndex()))
      return rowOf(row.getArray());
    bool isScalarRule =
        isa<CustomOp>(op) && !isa<ShapedType>(op->getResult(0).getType()) &&
        llvm::none_of(op->getOperandTypes(), llvm::IsaPred<ShapedType>);
    if (isScalarRule || isa<SplatOp>(op) ||
        op->hasTrait<OpTrait::Elementwise>())
      return repeat(op, size, [&](Value each) { return elementsOf(each); });
    std::optional<View> view = View::of(op);
    if (!view && !isa<ConcatOp, StackOp, SumOp>(op))
      return {};
    Elements all;
    for (Value part : view ? ValueRange(view->source) : op->getOperands()) {
      if (elementsOf(part).empty())
        return {};
      all.append(elementsOf(part));
    }
    if (view)
      return Elements(ArrayRef(all).slice(view->start, size));
    if (!isa<SumOp>(op))
      return all;
    if (!all[0].getType().isF32())
      return {};
    Value sum = all[0];
    for (Value term : llvm::drop_begin(all))
      sum = arith::AddFOp::create(builder, op->getLoc(), sum, term);
    return {sum};
  }

  Elements readPart(GatherOp read) {
    if (read.getIndices().empty() || !isIndex(read.getIndices()[0]))
      return {};
    Elements row = readRow(read.getTable());
    ArrayRef<Value> part = row;
    for (auto [given, size] : llvm::drop_begin(llvm::zip(
             read.getIndices(), contentsOf(read.getTable()).getShape()))) {
      int64_t at = getConstantIntValue(given).value_or(-1);
      if (at < 0 || at >= size)
        return {};
      part = part.slice(at * part.size() / size, part.size() / size);
    }
    return Elements(part);
  }

  Elements readRow(Value table) {
    RankedTensorType contents = contentsOf(table);
    if (contents.getDimSize(0) != count ||
        sizeOf(rowType(contents)) > mostColumns)
      return {};
    if (contents.getRank() == 1)
      return {GatherOp::create(
          builder, builder.clone(*table.getDefiningOp())->getResult(0), index)};
    return llvm::map_to_vector<4>(columns.of(table), [&](TensorOp column) {
      return Value(
          GatherOp::create(builder, TableOp::create(builder, column), index));
    });
  }

  /// The row at the loop's index of an array from before the loop.
  Elements rowOf(Value array) {
    if (auto known = rows.find(array); known != rows.end())
      return known->second;
    Operation *op = array.getDefiningOp();
    int64_t size = sizeOf(rowType(array.getType()));
    Elements row;
    if (shapeOf(array.getType())[0] != count || size > mostColumns ||
        loops.contains(array.getParentBlock()->getParentOp()))
      return {};
    if (size == 1) {
      Value flat = ReshapeOp::create(
          before, stackedType(getElementTypeOrSelf(array), count), array);
      row = {ExtractOp::create(builder, flat, index)};
    } else if (auto read = dyn_cast_or_null<GatherOp>(op)) {
      row = read.getIndices().empty() ? readRow(read.getTable()) : Elements();
    } else if (auto source = dyn_cast_or_null<MapOp>(op)) {
      if (source.runsInFull() && isMemoryEffectFree(source) &&
          llvm::is_contained(source.getStacked(), array)) {
        loops.insert(source);
        row = elementsOf(source.getYield()->getOperand(
            cast<OpResult>(array).getResultNumber()));
      }
    } else if (SplatElementsAttr same; matchPattern(array, m_Constant(&same))) {
      row.assign(size, arith::ConstantOp::create(
                           builder, same.getSplatValue<TypedAttr>()));
    } else if (op &&
               (isa<SplatOp>(op) || op->hasTrait<OpTrait::Elementwise>())) {
      row = repeat(op, size, [&](Value each) { return rowOf(each); });
    }
    return rows[array] = row;
  }

  MapOp map;
  Columns &columns;
  int64_t count;
  std::unique_ptr<Block> body;
  ImplicitLocOpBuilder before, builder;
  Value index;
  /// The map, and those whose bodies are computed in it.
  DenseSet<Operation *> loops;
  DenseMap<Value, Elements> elements, rows;
  bool hasVectors = false;
};

struct SplitColumns : transforms::impl::SplitColumnsPassBase<SplitColumns> {
  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      DenseSet<int64_t> widths;
      kernel.getBody()->walk([&](LinearOp product) {
        widths.insert(sizeOf(product.getInput().getType()));
        widths.insert(sizeOf(product.getType()));
      });
      SmallVector<MapOp> maps;
      kernel.getBody()->walk([&](MapOp map) {
        int64_t units = map.getBound();
        if (units >= narrowestTiled && widths.contains(units) &&
            map.runsInFull() && isMemoryEffectFree(map))
          maps.push_back(map);
      });
      Columns columns(kernel, symbols);
      for (MapOp map : maps)
        Scalarizer(map, columns).run();
      if (!maps.empty())
        simplify(kernel);
    }
  }
};

} // namespace
