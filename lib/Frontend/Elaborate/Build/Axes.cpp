// Operations along any axis of an array: broadcasting, indexing and joining.
// The dialect's ops work on the first axis, so each becomes the loops that a
// comprehension would be.

#include "Elaborate/Build/Axes.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/Maps.h"

using namespace phasec;
using namespace phasec::frontend;

std::optional<Shape> frontend::commonShape(ArrayRef<int64_t> a,
                                           ArrayRef<int64_t> b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape shape(a);
  for (auto [extent, other] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(b))) {
    if (extent != other && extent != 1 && other != 1)
      return std::nullopt;
    extent = std::max(extent, other);
  }
  return shape;
}

bool frontend::haveUnequalArrays(ArrayRef<Numeric> numbers) {
  const auto *first =
      llvm::find_if_not(numbers, std::mem_fn(&Numeric::isScalar));
  return llvm::any_of(numbers, [&](const Numeric &each) {
    return !each.isScalar() && each.shape != first->shape;
  });
}

Value Axes::broadcastRow(const Value &array, size_t rank, const Numeric &i) {
  Shape shape = shapeOf(array);
  if (shape.size() < rank)
    return array;
  if (shape[0] == 1 && array.is<Numeric>())
    return arrayOps.reshape(*array.get<Numeric>(),
                            ArrayRef(shape).drop_front());
  return maps.rowAt(array, shape[0] == 1 ? Numeric::integer(0) : i);
}

Value Axes::broadcast(ArrayRef<Numeric> operands, const Twine &what,
                      Elementwise apply) {
  DataType common{operands[0].element};
  for (const Numeric &operand : operands) {
    std::optional<Shape> shape = commonShape(common.shape, operand.shape);
    if (!shape)
      return reporter.error(
          Diag::ShapeMismatch,
          what + " have different shapes: " + spelling(common) + " and " +
              describe(operand) +
              (operand.shape.size() == common.shape.size()
                   ? ""
                   : "; broadcasting matches their last axes, and v[.., none] "
                     "is v as a column"));
    common = {operand.element, *shape};
  }
  return arrayOps.checkLargeArraySize(common.shape)
             ? broadcastTo(operands, common.shape, apply)
             : Value();
}

Value Axes::broadcastTo(ArrayRef<Numeric> operands, ArrayRef<int64_t> shape,
                        Elementwise apply) {
  auto fills = [&](const Numeric &each) {
    return sizeOf(each.shape) == sizeOf(shape);
  };
  // Axes of length one need no loop.
  if (llvm::all_of(operands, [&](const Numeric &each) {
        return fills(each) || sizeOf(each.shape) == 1;
      }))
    return apply(llvm::map_to_vector(operands, [&](const Numeric &each) {
      return arrayOps.reshape(
          each, fills(each) && !each.isScalar() ? shape : ArrayRef<int64_t>());
    }));
  bool folds = sizeOf(shape) <= maxArraySize &&
               llvm::none_of(operands, [](auto &each) { return !each.known; });
  return maps.stackRows(shape[0], folds, [&](const Numeric &i) -> Value {
    SmallVector<Numeric> rows;
    for (const Numeric &operand : operands) {
      MaybeNumeric row =
          converter.numeric(broadcastRow(operand, shape.size(), i));
      if (!row)
        return {};
      rows.push_back(*row);
    }
    return broadcastTo(rows, shape.drop_front(), apply);
  });
}

std::optional<size_t> Axes::checkAxis(const Value &given, size_t rank) {
  std::optional<int64_t> axis = converter.knownInteger(given, "an axis");
  auto count = int64_t(rank);
  if (axis && *axis >= -count && *axis < count)
    return (*axis + count) % count;
  if (axis)
    reporter.error(Diag::OutOfRange,
                   "there is no axis " + Twine(*axis) + " among " +
                       Twine(rank) +
                       "; code describes one item, which has no batch axis");
  return std::nullopt;
}

Value Axes::withNewAxis(const Value &array, size_t axis) {
  if (const Aggregate *record = array.record()) {
    Aggregate result = *record;
    for (Value &member : result.items)
      member = withNewAxis(member, axis);
    return result;
  }
  MaybeNumeric number = converter.numeric(array);
  if (!number)
    return {};
  Shape shape = number->shape;
  if (axis > shape.size())
    return reporter.mismatch("an array", array);
  shape.insert(shape.begin() + axis, 1);
  return arrayOps.checkLargeArraySize(shape) ? arrayOps.reshape(*number, shape)
                                             : Value();
}

static bool isRange(const Value &index) {
  return index.aggregate(Aggregate::Kind::Range);
}

Value Axes::index(const Value &base, ArrayRef<Value> indices) {
  if (indices.empty() || !base)
    return base;
  const Value &first = indices.front();
  ArrayRef<Value> rest = indices.drop_front();
  if (first.is<None>())
    return withNewAxis(index(base, rest), 0);
  if (!isRange(first) || rest.empty())
    return index(arrayOps.subscript(base, first), rest);

  // A new axis after whole ranges moves no element.
  size_t ranges = llvm::find_if_not(indices, isRange) - indices.begin();
  if (ranges < indices.size() && indices[ranges].is<None>()) {
    SmallVector<Value> others(indices);
    others.erase(others.begin() + ranges);
    return withNewAxis(index(base, others), ranges);
  }
  // A whole tensor stays one, so that only what is wanted of each row is read.
  Value rows =
      llvm::all_of(first.aggregate()->items, std::mem_fn(&Value::is<None>))
          ? base
          : arrayOps.subscript(base, first);
  bool folds =
      rows.aggregate(Aggregate::Kind::List) ||
      (rows.isKnown() && llvm::all_of(rest, std::mem_fn(&Value::isKnown)));
  std::optional<int64_t> count = arrayOps.length(rows);
  if (!count)
    return {};
  return maps.stackRows(*count, folds, [&](const Numeric &i) {
    return index(maps.rowAt(rows, i), rest);
  });
}

Value Axes::withPart(const Value &base, ArrayRef<Value> indices,
                     const Value &part) {
  const Value &first = indices.front();
  ArrayRef<Value> rest = indices.drop_front();
  if (!base || !part)
    return {};
  if (llvm::any_of(indices, std::mem_fn(&Value::is<None>)))
    return reporter.error(Diag::NotAssignable,
                          "cannot assign through a new axis");
  if (!isRange(first) && !rest.empty())
    return arrayOps.withElement(
        base, first, withPart(arrayOps.subscript(base, first), rest, part));

  // The axes of what is replaced, after the first index.
  size_t rank = shapeOf(base).size() - llvm::count_if(indices, [](auto &each) {
                  return !isRange(each);
                });
  const auto *whole = base.get<Numeric>(), *piece = part.get<Numeric>();
  if (rest.empty() && (!whole || !piece || !isRange(first) ||
                       piece->isScalar() || piece->shape.size() >= rank))
    return arrayOps.withElement(base, first, part);

  Value array = base;
  if (whole && piece && isUntyped(whole->element)) {
    Numeric both[] = {*whole, *piece};
    if (!converter.unify(both, "the array and its new part",
                         /*broadcasts=*/false))
      return {};
    array = both[0];
  }
  Value rows = arrayOps.subscript(array, first);
  std::optional<int64_t> count = arrayOps.length(rows);
  if (!count || !*count)
    return count ? base : Value();
  Shape given = shapeOf(part);
  if (given.size() > rank ||
      (given.size() == rank && given[0] != *count && given[0] != 1))
    return reporter.error(Diag::ShapeMismatch,
                          "cannot assign " + describe(part) +
                              " to a part that is " +
                              describe(index(base, indices)));
  Value everything = Aggregate{Aggregate::Kind::Range, {None(), None()}};
  bool folds = rows.aggregate(Aggregate::Kind::List) ||
               (rows.isKnown() && part.isKnown() &&
                llvm::all_of(rest, std::mem_fn(&Value::isKnown)));
  return arrayOps.withElement(
      array, first, maps.stackRows(*count, folds, [&](const Numeric &i) {
        return withPart(maps.rowAt(rows, i),
                        rest.empty() ? ArrayRef(everything) : rest,
                        broadcastRow(part, rank, i));
      }));
}

Value Axes::concat(ArrayRef<Value> parts, size_t axis) {
  if (!axis)
    return arrayOps.concat(parts);
  Shape shape = shapeOf(parts[0]);
  for (const Value &part : parts)
    if (Shape other = shapeOf(part);
        other.size() != shape.size() || other[0] != shape[0])
      return reporter.error(Diag::ShapeMismatch, "cannot join " +
                                                     describe(parts[0]) +
                                                     " and " + describe(part));
  return maps.stackRows(
      shape[0], llvm::all_of(parts, std::mem_fn(&Value::isKnown)),
      [&](const Numeric &i) {
        return concat(
            llvm::map_to_vector(
                parts, [&](const Value &part) { return maps.rowAt(part, i); }),
            axis - 1);
      });
}
