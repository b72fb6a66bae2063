// widen-maps: turns a loop over an array's elements into ops on the array.

#include "phasec/Transforms/Passes.h"

#include "Layers.h"
#include "phasec/Dialect/Phase/EditLoops.h"
#include "phasec/Transforms/Tiling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_WIDENMAPSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

namespace {

/// Writes the whole-array ops into a block of its own, whose ops replace the
/// map if each of the map's has had such a form.
class MapWidener {
public:
  explicit MapWidener(MapOp map)
      : map(map), count(map.getBound()),
        builder(map.getLoc(), map.getContext()) {
    builder.setInsertionPointToEnd(&ops);
    varying.insert(map.getIndex());
  }

  void run() {
    for (Operation &op : map.getBody()->without_terminator())
      if (!widen(&op))
        return;
    SmallVector<Value> results;
    for (auto [number, row] : llvm::enumerate(map.getYield()->getOperands())) {
      if (isa<ShapedType>(row.getType()))
        return;
      results.push_back(arrayOf(row));
      if (number >= map.getNumStacked())
        results.back() = SumOp::create(builder, results.back());
    }
    map->getBlock()->getOperations().splice(map->getIterator(),
                                            ops.getOperations());
    map->replaceAllUsesWith(results);
    map.erase();
  }

private:
  bool varies(Value value) const { return varying.contains(value); }

  Value arrayOf(Value scalar) {
    RankedTensorType type = stackedType(scalar.getType(), count);
    if (scalar == map.getIndex())
      return arith::ConstantOp::create(
          builder, DenseIntElementsAttr::get(
                       type, llvm::to_vector(llvm::seq<int32_t>(count))));
    Value made = copies.lookupOrDefault(scalar);
    return varies(scalar) ? made : SplatOp::create(builder, type, made);
  }

  /// The indices of the array whose element at the map's index is accessed.
  std::optional<SmallVector<Value>> findArray(Value handle,
                                              ValueRange indices) {
    size_t axis = llvm::find(indices, map.getIndex()) - indices.begin();
    RankedTensorType contents = contentsOf(handle);
    if (axis == indices.size() || contents.getDimSize(axis) != count ||
        sizeOf(rowType(contents, axis + 1)) != 1 ||
        (!axis && tensorOf(handle).getColumnar()))
      return std::nullopt;
    SmallVector<Value> outer;
    for (auto [position, index] : llvm::enumerate(indices)) {
      if (position < axis ? varies(index)
                          : position > axis && getConstantIntValue(index) != 0)
        return std::nullopt;
      if (position < axis)
        outer.push_back(copies.lookupOrDefault(index));
    }
    return outer;
  }

  bool widenWrite(ScatterOp write) {
    auto outer = findArray(write.getSink(), write.getIndices());
    if (!outer || isa<ShapedType>(write.getValue().getType()) ||
        !written.insert(tensorOf(write.getSink())).second)
      return false;
    Value array = ReshapeOp::create(
        builder, rowType(contentsOf(write.getSink()), outer->size()),
        arrayOf(write.getValue()));
    ScatterOp::create(builder, write.getCombine(),
                      copies.lookupOrDefault(write.getSink()), *outer, array);
    return true;
  }

  /// Null if it has no form.
  Value widenScalar(Operation *op) {
    RankedTensorType type = stackedType(op->getResult(0).getType(), count);
    if (auto read = dyn_cast<GatherOp>(op)) {
      auto outer = findArray(read.getTable(), read.getIndices());
      if (!outer)
        return {};
      Value table = copies.lookupOrDefault(read.getTable());
      return ReshapeOp::create(builder, type,
                               GatherOp::create(builder, table, *outer));
    }
    if (auto extract = dyn_cast<ExtractOp>(op)) {
      Value array = copies.lookupOrDefault(extract.getArray());
      if (extract.getIndex() != map.getIndex() ||
          sizeOf(array.getType()) < count)
        return {};
      return SliceOp::create(builder, array, 0, count);
    }
    if (!op->hasTrait<OpTrait::Elementwise>())
      return {};
    auto operands = llvm::map_to_vector(
        op->getOperands(), [&](Value operand) { return arrayOf(operand); });
    Operation *copy = builder.clone(*op);
    copy->setOperands(operands);
    copy->getResult(0).setType(type);
    return copy->getResult(0);
  }

  bool widen(Operation *op) {
    builder.setLoc(op->getLoc());
    if (auto write = dyn_cast<ScatterOp>(op))
      return widenWrite(write);
    if (op->getNumRegions() || !isMemoryEffectFree(op))
      return false;
    if (llvm::none_of(op->getOperands(),
                      [&](Value operand) { return varies(operand); })) {
      builder.clone(*op, copies);
      return true;
    }
    Value scalar = op->getResult(0);
    Value array = isa<ShapedType>(scalar.getType()) ? Value() : widenScalar(op);
    if (!array)
      return false;
    varying.insert(scalar);
    copies.map(scalar, array);
    return true;
  }

  MapOp map;
  int64_t count;
  Block ops;
  ImplicitLocOpBuilder builder;
  IRMapping copies;
  DenseSet<Value> varying;
  DenseSet<Operation *> written;
};

/// Replaces a scan that only finds the greatest or the least of its terms by a
/// map of those terms, which it gives.
MapOp takeOutExtreme(ScanOp scan) {
  Operation *step = scan.getYield()->getNumOperands() == 1
                        ? scan.getYield()->getOperand(0).getDefiningOp()
                        : nullptr;
  int64_t count = scan.getBound();
  if (!isa_and_present<arith::MaxNumFOp, arith::MinNumFOp>(step) ||
      scan.getInits().size() != 1 || !scan.getInits()[0].getType().isF32() ||
      getConstantIntValue(scan.getCount()) != count ||
      !scan.getOps<GuardOp>().empty() || !isMemoryEffectFree(scan) ||
      !step->hasOneUse())
    return nullptr;
  BlockArgument best = scan.getCarried()[0];
  if (!best.hasOneUse() || *best.user_begin() != step)
    return nullptr;

  ImplicitLocOpBuilder builder(step->getLoc(), step);
  bool isLeast = isa<arith::MinNumFOp>(step);
  auto turned = [&](Value value) -> Value {
    return isLeast ? arith::NegFOp::create(builder, value) : value;
  };
  scan.getYield()->setOperand(
      0, turned(step->getOperand(step->getOperand(0) == best)));
  step->erase();
  std::unique_ptr<Block> body = takeBody(scan);
  body->eraseArgument(1);
  builder.setInsertionPoint(scan);
  MapOp terms = createMap(builder, scan.getLoc(), scan.getCount(), count, 1,
                          std::move(body));
  Value first = turned(scan.getInits()[0]);
  Value most = tile::GreatestOp::create(builder, builder.getF32Type(),
                                        terms.getResult(0));
  scan->replaceAllUsesWith(ValueRange{
      turned(arith::MaxNumFOp::create(builder, first, most)), scan.getCount()});
  scan.erase();
  return terms;
}

struct WidenMaps : transforms::impl::WidenMapsPassBase<WidenMaps> {
  void runOnOperation() override {
    for (tile::KernelOp kernel : transforms::tiledKernels(getOperation()))
      kernel.getBody()->walk([](Operation *loop) {
        if (!isa<MapOp, ScanOp>(loop))
          return;
        for (Operation *outer = loop->getParentOp();
             !isa<tile::KernelOp>(outer); outer = outer->getParentOp())
          if (!transforms::holdsTiledBlocks(outer))
            return;
        auto isLong = [](auto each) {
          return std::cmp_greater_equal(each.getBound(),
                                        transforms::narrowestTiled);
        };
        auto map = dyn_cast<MapOp>(loop);
        if (auto scan = dyn_cast<ScanOp>(loop);
            scan && isLong(scan) && !transforms::holdsTiledBlocks(scan))
          map = takeOutExtreme(scan);
        if (map && isLong(map) && map.runsInFull())
          MapWidener(map).run();
      });
  }
};

} // namespace
