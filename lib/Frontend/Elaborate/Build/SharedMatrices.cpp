// Large arrays that are the same for all items, such as normalised weights.
// A sweep computes each once, and no item holds one whole.

#include "Elaborate/Build/SharedMatrices.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Caller.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Dependence.h"

using namespace phasec;
using namespace phasec::frontend;

/// A smaller matrix costs an item less than a launch would cost.
static constexpr int64_t fewestElements = 512, fewestColumns = 16;
/// Unless it has such long rows, which an item would have to hold whole.
static constexpr int64_t longRow = 128;
/// From this size on, an array of any shape is reduced once.
static constexpr int64_t fewestOfAnyShape = 4096;
/// Such an array is summed in rows of up to this length.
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

bool SharedMatrices::isShared(const Value &value, bool mayUnroll) {
  if (!mode.sweepsFor || budget.isFolding() || !value.isNumeric())
    return false;
  SmallVector<mlir::Value> sources = variablesIn(value);
  if (mayUnroll && sources.size() == 1)
    indicesOfMatrices.insert(sources[0]);
  return sources.empty();
}

bool SharedMatrices::holdsSharedFloats(const Value &value, bool mayUnroll) {
  if (!value.isNumeric() || value.isKnown())
    return false;
  const auto *view = value.get<TensorView>();
  return (view ? view->tensor->element : value.get<Numeric>()->element) ==
             Element::F32 &&
         isShared(value, mayUnroll);
}

bool SharedMatrices::isWorthSharing(const Value &value, bool mayUnroll) {
  Shape shape = shapeOf(value);
  return shape.size() == 2 &&
         (shape[1] >= fewestColumns || sizeOf(shape) > maxArraySize) &&
         (sizeOf(shape) >= fewestElements || shape[1] >= longRow) &&
         holdsSharedFloats(value, mayUnroll);
}

bool SharedMatrices::isSharedMatrix(const Value &value, bool mayUnroll) {
  return (!mode.mayWrite || sizeOf(shapeOf(value)) > maxArraySize) &&
         isWorthSharing(value, mayUnroll);
}

Value SharedMatrices::store(const Value &matrix) {
  const auto *view = matrix.get<TensorView>();
  if (view && view->indices.empty())
    return matrix;
  return caller.callWith(caller.libraryMember("sweeps", "_stored"), matrix);
}

std::optional<Value> SharedMatrices::sumOnce(const Value &array) {
  int64_t size = array.isNumeric() ? sizeOf(shapeOf(array)) : 0;
  if (size <= maxArraySize) {
    if (isSharedMatrix(array))
      return caller.callWith(caller.libraryMember("sweeps", "_sum"), array);
    if (size < fewestOfAnyShape || mode.mayWrite || !holdsSharedFloats(array))
      return std::nullopt;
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
  int64_t columns = 1;
  for (int64_t row : {whole->shape.back(), size / whole->shape[0], size})
    if (columns < fewestColumns / 4)
      columns = divisorOf(row);
  return caller.callWith(
      caller.libraryMember("sweeps", "_sum"),
      Value(arrayOps.reshape(*whole, {size / columns, columns})));
}

std::optional<Value> SharedMatrices::reduceOnce(BinaryOp op,
                                                const Numeric &neutral,
                                                const Value &array,
                                                std::optional<size_t> axis) {
  Shape shape = shapeOf(array);
  bool isLarge = sizeOf(shape) > maxArraySize;
  if (!array.isNumeric() || array.isKnown() ||
      sizeOf(shape) < (axis ? fewestElements : fewestOfAnyShape) ||
      (mode.mayWrite && !isLarge) || !isShared(array, isLarge))
    return std::nullopt;
  MaybeNumeric whole = converter.numeric(array);
  if (!whole || whole->element == Element::Bool)
    return reporter.mismatch("numbers", whole);
  // The axes before the one that is reduced, that one, and those after it.
  Shape sides{1, sizeOf(shape), 1}, rest;
  if (axis) {
    sides = {sizeOf(ArrayRef(shape).take_front(*axis)), shape[*axis],
             sizeOf(ArrayRef(shape).drop_front(*axis + 1))};
    rest = shape;
    rest.erase(rest.begin() + *axis);
  }
  MaybeNumeric reduced = converter.numeric(caller.callWith(
      caller.libraryMember("sweeps", "_reduced"),
      {arrayOps.reshape(*whole, sides), spelling(op), neutral}));
  return reduced ? arrayOps.reshape(*reduced, rest) : Value();
}
