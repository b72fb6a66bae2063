// Large matrices that are the same for all items, such as normalised weights.
// A sweep computes each once, a row an item, and no item holds one whole.

#include "Elaborate/Build/SharedMatrices.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Dependence.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"

using namespace phasec;
using namespace phasec::frontend;

/// A smaller matrix costs an item less than a launch would cost.
static constexpr int64_t fewestElements = 512, fewestColumns = 16;
/// An array that no item could hold is summed in rows of up to this length.
static constexpr int64_t mostColumns = 32;

/// Of a number or a tensor's view.
static SmallVector<mlir::Value> variablesIn(const Value &value) {
  const auto *view = value.get<TensorView>();
  SmallVector<mlir::Value> parts;
  for (const Numeric &part :
       view ? ArrayRef(view->indices) : ArrayRef(*value.get<Numeric>()))
    if (!part.known)
      parts.push_back(part.ir);
  return variablesOf(parts);
}

bool SharedMatrices::isSharedMatrix(const Value &value, bool mayUnroll) {
  const auto *view = value.get<TensorView>();
  const auto *number = value.get<Numeric>();
  if (!mode.sweepsFor || mode.mayWrite || budget.isFolding() ||
      !(view || number))
    return false;
  Shape shape = shapeOf(value);
  if (shape.size() != 2 || shape[1] < fewestColumns ||
      sizeOf(shape) < fewestElements ||
      (view ? view->tensor->element : number->element) != Element::F32 ||
      (number && number->known))
    return false;
  SmallVector<mlir::Value> sources = variablesIn(value);
  if (mayUnroll && sources.size() == 1)
    indicesOfMatrices.insert(sources[0]);
  return sources.empty();
}

std::optional<Value> SharedMatrices::sumOnce(const Value &array) {
  int64_t size = array.isNumeric() ? sizeOf(shapeOf(array)) : 0;
  if (size <= maxArraySize) {
    if (!isSharedMatrix(array))
      return std::nullopt;
    return caller.callWith(caller.libraryMember("sweeps", "_sum"), array);
  }
  MaybeNumeric whole = converter.numeric(array);
  if (!whole || budget.isFolding())
    return Value();
  if (SmallVector<mlir::Value> sources = variablesIn(*whole);
      !sources.empty()) {
    if (sources.size() == 1)
      indicesOfMatrices.insert(sources[0]);
    return std::nullopt;
  }
  if (whole->element == Element::Bool)
    return reporter.mismatch("numbers", array);
  auto divisorOf = [](int64_t number) {
    int64_t divisor = mostColumns;
    while (number % divisor)
      --divisor;
    return divisor;
  };
  // Parts of the array's own rows suit a slice too.
  int64_t columns = divisorOf(size / whole->shape[0]);
  if (columns < fewestColumns / 4)
    columns = divisorOf(size);
  return caller.callWith(
      caller.libraryMember("sweeps", "_sum"),
      Value(arrayOps.reshape(*whole, {size / columns, columns})));
}

namespace {

/// Computes the item's row of an array without the other rows. Arrays of the
/// same size are all taken in the shape of the one that is read.
class RowMaker {
public:
  RowMaker(mlir::OpBuilder &builder, mlir::Value item, ArrayRef<int64_t> shape)
      : builder(builder), item(item), shape(shape) {}

  mlir::Value rowOf(mlir::Value array) {
    if (mlir::Value known = rows.lookup(array))
      return known;
    mlir::Value row = make(array);
    return rows[array] = row;
  }

private:
  /// Null unless the slice takes whole rows.
  mlir::Value rowOfSlice(phase::SliceOp slice) {
    mlir::Value array = slice->getOperand(0);
    ArrayRef<int64_t> extents = phase::shapeOf(array.getType());
    int64_t width = sizeOf(ArrayRef(shape).drop_front());
    int64_t step = sizeOf(extents.drop_front());
    if (step % width)
      return {};
    Shape wider = shape;
    wider[0] = sizeOf(extents) / width;
    mlir::Value first = arith::ConstantIntOp::create(
        builder, slice.getLoc(), int64_t(slice.getOffset()) * step / width, 32);
    return RowMaker(builder,
                    arith::AddIOp::create(builder, slice.getLoc(), item, first),
                    wider)
        .rowOf(array);
  }

  mlir::Value make(mlir::Value array) {
    mlir::Operation *source = array.getDefiningOp();
    mlir::Location loc = array.getLoc();
    auto whole = cast<mlir::RankedTensorType>(array.getType()).clone(shape);
    mlir::Type type = phase::rowType(whole);
    auto extract = [&] {
      mlir::Value reshaped =
          whole == array.getType()
              ? array
              : phase::ReshapeOp::create(builder, loc, whole, array);
      return phase::ExtractOp::create(builder, loc, reshaped, item);
    };
    if (!source)
      return extract();
    if (isa<phase::ReshapeOp>(source))
      return rowOf(source->getOperand(0));
    if (auto slice = dyn_cast<phase::SliceOp>(source))
      if (mlir::Value row = rowOfSlice(slice))
        return row;
    if (auto gather = dyn_cast<phase::GatherOp>(source)) {
      SmallVector<mlir::Value> indices(gather.getIndices());
      auto table = gather.getTable().getDefiningOp<phase::TableOp>();
      mlir::RankedTensorType contents = phase::contentsOf(table);
      Shape layout(contents.getShape().take_front(indices.size()));
      layout.append(shape.begin(), shape.end());
      table = phase::TableOp::create(
          builder, loc,
          phase::TableType::get(loc.getContext(), contents.clone(layout)),
          table.getTensor());
      indices.push_back(item);
      return phase::GatherOp::create(builder, loc, table, indices);
    }
    if (isa<phase::SplatOp>(source))
      return phase::SplatOp::create(builder, loc, type, source->getOperand(0));
    if (mlir::SplatElementsAttr splat;
        mlir::matchPattern(array, mlir::m_Constant(&splat)))
      return mlir::arith::ConstantOp::create(
          builder, loc, splat.resizeSplat(cast<mlir::ShapedType>(type)));
    mlir::IRMapping copies;
    if (source->hasTrait<mlir::OpTrait::Elementwise>() ||
        isa<phase::DetachOp>(source)) {
      for (mlir::Value operand : source->getOperands())
        if (isa<mlir::ShapedType>(operand.getType()))
          copies.map(operand, rowOf(operand));
      mlir::Value row = builder.clone(*source, copies)->getResult(0);
      row.setType(type);
      return row;
    }
    unsigned position = cast<mlir::OpResult>(array).getResultNumber();
    auto map = dyn_cast<phase::MapOp>(source);
    if (!map || whole != array.getType() || position >= map.getNumStacked() ||
        !map.getOps<phase::GuardOp>().empty() || !map.runsInFull())
      return extract();
    copies.map(map.getIndex(), item);
    for (mlir::Operation &op : map.getBody()->without_terminator())
      builder.clone(op, copies);
    return copies.lookupOrDefault(map.getYield()->getOperand(position));
  }

  mlir::OpBuilder &builder;
  mlir::Value item;
  Shape shape;
  llvm::DenseMap<mlir::Value, mlir::Value> rows;
};

} // namespace

static mlir::Value beforeReshaping(mlir::Value array) {
  while (auto reshape = array.getDefiningOp<phase::ReshapeOp>())
    array = reshape->getOperand(0);
  return array;
}

void SharedMatrices::computeOnlyOwnRows(phase::KernelOp sweep, int64_t items) {
  mlir::Block *body = sweep.getBody();
  // What takes a read's place may hold more such reads.
  llvm::DenseSet<mlir::Value> tried;
  for (bool changed = true; std::exchange(changed, false);)
    for (auto read : llvm::to_vector(body->getOps<phase::ExtractOp>())) {
      ArrayRef<int64_t> shape = phase::shapeOf(read.getArray().getType());
      if (read.getIndex() != sweep.getItem() || shape.size() < 2 ||
          shape[0] < items ||
          !tried.insert(beforeReshaping(read.getArray())).second)
        continue;
      mlir::OpBuilder builder(read);
      read.replaceAllUsesWith(
          RowMaker(builder, read.getIndex(), shape).rowOf(read.getArray()));
      changed = true;
    }
}
