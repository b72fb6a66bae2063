// Builds arrays and lists, and takes them apart.

#include "Elaborate/Build/ArrayOps.h"

#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/Lapses.h"
#include "Elaborate/Build/TensorOps.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t maxAggregateDepth = 64;

std::string frontend::tooLarge(ArrayRef<int64_t> shape) {
  std::string extents =
      spelling(DataType{Element::F32, Shape(shape)}).substr(3);
  return ("an array of shape " + extents + " is too large: the limits are " +
          Twine(maxArraySize) + " elements and " + Twine(maxRank) + " axes")
      .str();
}

bool ArrayOps::checkArraySize(ArrayRef<int64_t> shape) {
  if (sizeOf(shape) <= maxArraySize && shape.size() <= maxRank)
    return true;
  reporter.error(Diag::TooLarge, tooLarge(shape));
  return false;
}

bool ArrayOps::checkLargeArraySize(ArrayRef<int64_t> shape) {
  return (mode.sweepsFor && sizeOf(shape) <= maxTensorSize &&
          shape.size() <= maxRank) ||
         checkArraySize(shape);
}

Value ArrayOps::heldByItem(const Value &value) {
  return mapNumbers(value, [&](const Numeric &number) {
    return checkArraySize(number.shape) ? number : Value();
  });
}

static bool canStack(const Value &a, const Value &b) {
  if (a.is<Numeric>() && b.is<Numeric>())
    return a.get<Numeric>()->shape == b.get<Numeric>()->shape;
  return a.record() && b.record() && !a.isNothing() &&
         haveSameForm(*a.record(), *b.record()) &&
         llvm::equal(a.record()->items, b.record()->items, canStack);
}

Value ArrayOps::collect(std::vector<Value> items) {
  if (!items.empty() && llvm::all_of(items, [&](const Value &item) {
        return canStack(items[0], item);
      }))
    return stack(items);
  return checked({Aggregate::Kind::List, std::move(items)});
}

/// Applies `join` to each member of records that have one form.
static Value joinMembers(ArrayRef<Value> records,
                         function_ref<Value(ArrayRef<Value>)> join) {
  Aggregate result = *records[0].record();
  for (size_t i = 0; i < result.items.size(); ++i)
    result.items[i] = join(llvm::map_to_vector(
        records, [&](const Value &item) { return item.record()->items[i]; }));
  return result;
}

static std::optional<Numeric> joinKnown(ArrayRef<Numeric> parts, Shape shape) {
  std::vector<Scalar> elements;
  for (const Numeric &part : parts) {
    if (!part.known)
      return std::nullopt;
    llvm::append_range(elements, *part.known);
  }
  return Numeric::constant(parts[0].element, std::move(shape),
                           std::move(elements));
}

Value ArrayOps::stack(ArrayRef<Value> items) {
  if (items[0].record())
    return joinMembers(items, [&](ArrayRef<Value> row) { return stack(row); });
  std::vector<Numeric> rows;
  for (const Value &item : items) {
    MaybeNumeric row = converter.numeric(item);
    if (!row)
      return {};
    if (row->shape != shapeOf(items[0]))
      return reporter.error(Diag::ShapeMismatch,
                            "the elements have different shapes: " +
                                describe(items[0]) + " and " + describe(item) +
                                "; to join arrays end to end, write concat(a, "
                                "b), without brackets");
    rows.push_back(*row);
  }
  Shape shape{int64_t(rows.size())};
  shape.append(rows[0].shape);
  if (!checkArraySize(shape) || !budget.spend(sizeOf(shape) / 4) ||
      !converter.unify(rows, "the elements"))
    return {};
  if (MaybeNumeric known = joinKnown(rows, shape)) {
    for (const Numeric &row : rows)
      if (!known->truncation)
        known->truncation = lastingTruncation(row);
    return known;
  }
  return Numeric::runTime(
      rows[0].element,
      builder.emit<phase::StackOp>(llvm::map_to_vector(
          rows, [&](auto &row) { return builder.toIr(row); })));
}

Value ArrayOps::concat(ArrayRef<Value> parts) {
  using Kind = Aggregate::Kind;
  SmallVector<Value> filled = llvm::filter_to_vector(parts, [](auto &part) {
    return !part.aggregate(Kind::List) || !part.aggregate()->items.empty();
  });
  if (llvm::all_of(filled,
                   [](auto &part) { return part.aggregate(Kind::List); })) {
    std::vector<Value> items;
    for (const Value &list : filled)
      llvm::append_range(items, list.aggregate()->items);
    return checked({Kind::List, std::move(items)});
  }
  if (llvm::all_of(filled, [&](const Value &part) {
        return part.record() &&
               haveSameForm(*part.record(), *filled[0].record());
      }))
    return joinMembers(filled,
                       [&](ArrayRef<Value> row) { return concat(row); });

  std::vector<Numeric> arrays;
  int64_t total = 0;
  for (const Value &part : filled) {
    MaybeNumeric array = converter.numeric(part);
    if (array && array->isScalar())
      array = converter.numeric(stack(Value(*array)));
    if (!array)
      return {};
    arrays.push_back(*array);
    if (ArrayRef(array->shape).drop_front() !=
        ArrayRef(arrays[0].shape).drop_front())
      return reporter.error(Diag::ShapeMismatch, "cannot join " +
                                                     describe(filled[0]) +
                                                     " and " + describe(part));
    total += array->shape[0];
  }
  Shape shape = arrays[0].shape;
  shape[0] = total;
  if (!checkArraySize(shape) || !budget.spend(sizeOf(shape) / 4) ||
      !converter.unify(arrays, "the parts", /*broadcasts=*/false))
    return {};
  if (MaybeNumeric known = joinKnown(arrays, shape))
    return known;
  if (arrays.size() == 1)
    return arrays[0];
  return Numeric::runTime(
      arrays[0].element,
      builder.emit<phase::ConcatOp>(llvm::map_to_vector(
          arrays, [&](auto &array) { return builder.toIr(array); })));
}

Numeric ArrayOps::reshape(const Numeric &array, ArrayRef<int64_t> shape) {
  if (array.known || ArrayRef(array.shape) == shape)
    return {array.element, Shape(shape), array.known, array.ir};
  if (array.isScalar())
    return converter.broadcast(array, shape);
  if (shape.empty())
    return *subscript(reshape(array, {1}), Numeric::integer(0)).get<Numeric>();
  return Numeric::runTime(array.element,
                          builder.emit<phase::ReshapeOp>(
                              builder.irType(array.element, shape), array.ir));
}

std::optional<int64_t> ArrayOps::length(const Value &value) {
  if (const Aggregate *list = value.aggregate(Aggregate::Kind::List))
    return list->items.size();
  // All members of an array of records have its length.
  SmallVector<std::optional<int64_t>> lengths;
  std::function<void(const Value &)> visit = [&](const Value &part) {
    Shape shape = part.isNumeric() ? shapeOf(part) : Shape();
    if (part.record())
      llvm::for_each(part.record()->items, visit);
    else
      lengths.push_back(shape.empty() ? std::nullopt : std::optional(shape[0]));
  };
  visit(value);
  if (!lengths.empty() && lengths[0] && llvm::all_equal(lengths))
    return lengths[0];
  if (value)
    reporter.error(Diag::TypeMismatch,
                   "expected an array or a list, found " + describe(value) +
                       (value.aggregate(Aggregate::Kind::Tuple)
                            ? "; a tuple's members are read as t.0 and t.1"
                            : ""));
  return std::nullopt;
}

static std::string hintForNegative(int64_t index) {
  return index >= 0
             ? ""
             : "; an index does not count from the end: write len(x) - " +
                   std::to_string(index).substr(1);
}

MaybeNumeric ArrayOps::checkIndex(const Value &index, int64_t length) {
  MaybeNumeric number = converter.numeric(index);
  if (!number)
    return std::nullopt;
  if (number->isScalar() && isFloat(number->element))
    reporter.error(Diag::TypeMismatch, "expected an integer index, found " +
                                           describe(index) +
                                           "; i32(x) converts");
  else if (!number->isScalar() || !isInteger(number->element))
    reporter.mismatch("an integer index", index);
  else if (!number->known ||
           (number->asInteger() >= 0 && number->asInteger() < length))
    return number;
  else
    reporter.error(Diag::OutOfRange, "index " + Twine(number->asInteger()) +
                                         " is out of range for a length of " +
                                         Twine(length) +
                                         hintForNegative(number->asInteger()));
  return std::nullopt;
}

std::optional<std::pair<int64_t, int64_t>>
ArrayOps::checkSlice(const Aggregate &range, int64_t length) {
  auto endOr = [&](const Value &end, int64_t fallback) {
    return end.is<None>() ? fallback
                          : converter.knownInteger(end, "the end of a slice");
  };
  std::optional<int64_t> begin = endOr(range.items[0], 0);
  std::optional<int64_t> end = begin ? endOr(range.items[1], length) : begin;
  if (!end)
    return std::nullopt;
  if (0 <= *begin && *begin <= *end && *end <= length)
    return std::pair(*begin, *end);
  reporter.error(Diag::OutOfRange,
                 "the slice " + Twine(*begin) + ".." + Twine(*end) +
                     " is out of range for a length of " + Twine(length) +
                     hintForNegative(std::min(*begin, *end)));
  return std::nullopt;
}

Value ArrayOps::slice(const Value &base, int64_t begin, int64_t end) {
  if (begin == end)
    return Aggregate{Aggregate::Kind::List};
  if (const Aggregate *list = base.aggregate(Aggregate::Kind::List))
    return collect(ArrayRef(list->items).slice(begin, end - begin));
  if (base.record())
    return joinMembers(base, [&](ArrayRef<Value> member) {
      return slice(member[0], begin, end);
    });
  MaybeNumeric array = converter.numeric(base);
  if (!array || end - begin == array->shape[0])
    return array;
  if (!array->known)
    return Numeric::runTime(array->element, builder.emit<phase::SliceOp>(
                                                array->ir, begin, end - begin));
  Shape shape = array->shape;
  shape[0] = end - begin;
  budget.charge(sizeOf(shape) / 4);
  int64_t offset = begin * sizeOf(ArrayRef(shape).drop_front());
  return Numeric::constant(
      array->element, shape,
      ArrayRef(*array->known).slice(offset, sizeOf(shape)));
}

Value ArrayOps::subscript(const Value &base, const Value &index) {
  std::optional<int64_t> rows = length(base);
  if (!rows)
    return {};
  if (const Aggregate *range = index.aggregate(Aggregate::Kind::Range)) {
    auto ends = checkSlice(*range, *rows);
    return ends ? slice(base, ends->first, ends->second) : Value();
  }
  MaybeNumeric position = checkIndex(index, *rows);
  if (!position)
    return {};

  if (const Aggregate *list = base.aggregate(Aggregate::Kind::List)) {
    std::optional<int64_t> known =
        converter.knownInteger(*position, "a list's index");
    return known ? list->items[*known] : Value();
  }
  if (base.record())
    return joinMembers(base, [&](ArrayRef<Value> member) {
      return subscript(member[0], *position);
    });
  if (!position->known)
    lapses.noteStrayIndex(*position, *rows);
  if (const auto *view = base.get<TensorView>()) {
    TensorView part = *view;
    part.indices.push_back(*position);
    return part;
  }

  const Numeric &array = *base.get<Numeric>();
  Numeric row;
  if (array.known && position->known) {
    int64_t at = position->asInteger();
    row = reshape(*slice(base, at, at + 1).get<Numeric>(),
                  ArrayRef(array.shape).drop_front());
    if (position->reach)
      row = integerChecks.asOneOf(row, row);
  } else if (MaybeNumeric typed = converter.withType(array)) {
    mlir::Value source = builder.toIr(*typed);
    row = integerChecks.asOneOf(
        Numeric::runTime(typed->element, builder.emit<phase::ExtractOp>(
                                             source, builder.toIr(*position))),
        array);
  } else {
    return {};
  }
  row.truncation = array.truncation;
  return row;
}

Value ArrayOps::withElement(const Value &base, const Value &index,
                            const Value &part) {
  std::optional<int64_t> rows = length(base);
  if (!rows || !part)
    return {};
  if (const Aggregate *list = base.aggregate(Aggregate::Kind::List)) {
    std::optional<int64_t> at = converter.knownInteger(index, "a list's index");
    if (!at)
      return {};
    Aggregate result = *list;
    result.items[*at] = part;
    return checked(std::move(result));
  }
  if (base.record()) {
    if (!part.record() || !haveSameForm(*base.record(), *part.record()))
      return reporter.mismatch("an element of " + describe(base), part);
    return joinMembers({base, part}, [&](ArrayRef<Value> pair) {
      return withElement(pair[0], index, pair[1]);
    });
  }

  MaybeNumeric whole = converter.numeric(base), piece = converter.numeric(part);
  if (!whole || !piece)
    return {};
  Shape shape = whole->shape;
  std::optional<std::pair<int64_t, int64_t>> ends;
  if (const Aggregate *range = index.aggregate(Aggregate::Kind::Range)) {
    ends = checkSlice(*range, *rows);
    if (!ends || ends->first == ends->second)
      return ends ? base : Value();
    shape[0] = ends->second - ends->first;
  } else {
    shape.erase(shape.begin());
  }
  if (!piece->isScalar() && piece->shape != shape)
    return reporter.error(Diag::ShapeMismatch,
                          "cannot assign " + describe(part) +
                              " to a part that is " +
                              spelling(DataType{whole->element, shape}));
  if (!isUntyped(whole->element) &&
      !(piece = converter.adapt(*piece, whole->element)))
    return {};
  Numeric operands[] = {*whole, converter.broadcast(*piece, shape)};
  if (!converter.unify(operands, "the array and its new part",
                       /*broadcasts=*/false))
    return {};
  auto &[array, row] = operands;
  if (ends)
    return concat(
        {slice(array, 0, ends->first), row, slice(array, ends->second, *rows)});

  MaybeNumeric position = checkIndex(index, *rows);
  if (!position)
    return {};
  if (array.known && row.known && position->known) {
    std::vector<Scalar> elements = *array.known;
    llvm::copy(*row.known,
               elements.begin() + position->asInteger() * row.known->size());
    budget.charge(elements.size() / 4);
    return Numeric::constant(array.element, array.shape, std::move(elements));
  }
  MaybeNumeric typed = converter.withType(array);
  MaybeNumeric typedRow = typed ? converter.adapt(row, typed->element) : typed;
  if (!typedRow)
    return {};
  mlir::Value values[] = {builder.toIr(*typedRow), builder.toIr(*typed),
                          builder.toIr(*position)};
  return Numeric::runTime(typed->element, builder.emit<phase::InsertOp>(
                                              values[1].getType(), values[0],
                                              values[1], values[2]));
}

Value ArrayOps::swizzle(const Value &vector, StringRef name) {
  StringRef letters = StringRef("rgba").contains(name[0]) ? "rgba" : "xyzw";
  SmallVector<int64_t> positions;
  for (char letter : name) {
    if (letters.find(letter) >= size_t(shapeOf(vector)[0]))
      return reporter.error(Diag::UnknownMember,
                            describe(vector) + " has no member '" + name + "'" +
                                hintForArrayMember(name));
    positions.push_back(letters.find(letter));
  }
  if (positions.size() == 1)
    return subscript(vector, Numeric::integer(positions[0]));
  if (letters.contains(name))
    return slice(vector, positions.front(), positions.back() + 1);
  Value whole = converter.numeric(vector);
  std::vector<Value> elements;
  for (int64_t position : positions)
    elements.push_back(subscript(whole, Numeric::integer(position)));
  return collect(std::move(elements));
}

std::optional<Cursor> ArrayOps::openRows(const Value &source) {
  std::optional<int64_t> rows = length(source);
  if (!rows)
    return std::nullopt;
  Cursor cursor{Numeric::integer(*rows, Element::I32), *rows,
                [this, source](const Numeric &index) {
                  return tensorOps.readIfSmall(subscript(source, index));
                }};
  cursor.unrolling = source.aggregate(Aggregate::Kind::List)
                         ? Cursor::Unrolling::Always
                         : Cursor::Unrolling::Possible;
  cursor.isCounted = true;
  return cursor;
}

Value ArrayOps::checked(Aggregate aggregate) {
  Value value = std::move(aggregate);
  const Aggregate *made = value.aggregate();
  if (made && (made->nodes > maxArraySize || made->depth > maxAggregateDepth))
    return reporter.error(Diag::TooLarge,
                          "this has too many parts, or nests too deeply");
  return made && budget.spend(made->nodes) ? value : Value();
}
