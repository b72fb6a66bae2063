// Types as values: making them, and checking against them.

#include "Elaborate/Build/TypeOps.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"

using namespace phasec;
using namespace phasec::frontend;

Value TypeOps::arrayType(DataType type, ArrayRef<Value> extents) {
  Shape shape;
  for (const Value &value : extents) {
    std::optional<int64_t> extent = converter.knownInteger(value, "a size");
    if (!extent)
      return {};
    if (*extent < 1)
      return reporter.error(Diag::OutOfRange,
                            "a size must be at least 1, not " + Twine(*extent));
    shape.push_back(*extent);
  }
  shape.append(type.shape);
  type.shape = shape;
  if (sizeOf(shape) > maxTensorSize || shape.size() > maxRank)
    return reporter.error(Diag::TooLarge,
                          spelling(type) +
                              " is too large: a tensor has fewer than 2^31 "
                              "elements, and at most " +
                              Twine(maxRank) + " axes");
  return type;
}

/// The type in which values of a stored type are computed.
static Element computedAs(Element element) {
  if (element == Element::Int)
    return Element::I32;
  return isFloat(element) ? Element::F32 : element;
}

Value TypeOps::typeOf(const Value &value) {
  if (value.is<DataType>())
    return value;
  if (const auto *number = value.get<Numeric>())
    return DataType{computedAs(number->element), number->shape};
  if (const auto *view = value.get<TensorView>())
    return DataType{computedAs(view->tensor->element), shapeOf(value)};
  const Aggregate *record = value.record();
  if (!record)
    return reporter.mismatch("a number, an array, a struct or a tuple", value);
  if (record->structure)
    return DataType{{}, shapeOf(value), record->structure};
  Aggregate types = *record;
  for (Value &item : types.items)
    item = typeOf(item);
  return types;
}

Value TypeOps::coerce(const Value &value, const Value &type, const Twine &what,
                      StringRef shapeHint) {
  if (!value || !type || type.is<None>())
    return type ? value : Value();
  auto reject = [&](Diag kind, StringRef hint = "") {
    const auto *data = type.get<DataType>();
    return reporter.error(kind, what + " must be " +
                                    (data ? spelling(*data) : describe(type)) +
                                    ", not " + describe(value) + hint);
  };

  if (const Aggregate *members = type.aggregate()) {
    const Aggregate *tuple = value.aggregate(Aggregate::Kind::Tuple);
    // A tuple with one member may be written as that member.
    if (!tuple && members->items.size() == 1)
      return coerce(Aggregate{Aggregate::Kind::Tuple, {value}}, type, what);
    if (!tuple || tuple->items.size() != members->items.size())
      return reject(Diag::TypeMismatch);
    Aggregate result = *members;
    for (size_t i = 0; i < result.items.size(); ++i) {
      size_t from = i;
      if (!tuple->names.empty() && !members->names.empty())
        from =
            llvm::find(tuple->names, members->names[i]) - tuple->names.begin();
      if (from == tuple->items.size())
        return reject(Diag::TypeMismatch);
      std::string label =
          members->names.empty() ? std::to_string(i) : members->names[i].str();
      result.items[i] = coerce(tuple->items[from], members->items[i],
                               "member '" + label + "' of " + what);
    }
    return result;
  }

  const DataType &data = *type.get<DataType>();
  if (data.structure) {
    if (!value.record() || value.record()->structure != data.structure)
      return reject(Diag::TypeMismatch);
    return shapeOf(value) == data.shape ? value : reject(Diag::ShapeMismatch);
  }
  Element element = computedAs(data.element);
  const auto *view = value.get<TensorView>();
  if (view && data.shape.size() > 1 &&
      typeOf(value) == DataType{element, data.shape})
    return value;
  if (!value.isNumeric() && !value.aggregate(Aggregate::Kind::List))
    return reject(Diag::TypeMismatch);
  MaybeNumeric number = converter.numeric(value);
  if (!number)
    return {};
  if (number->shape != data.shape && !(number->known && number->isScalar()))
    return reject(Diag::ShapeMismatch, shapeHint);
  if (!canAdapt(number->element, element))
    return reject(Diag::TypeMismatch,
                  element == Element::Bool
                      ? ""
                      : "; " + spelling(DataType{element}) + "(x) converts");
  if (!arrayOps.checkLargeArraySize(data.shape) ||
      !(number = converter.adapt(*number, element)))
    return {};
  return converter.broadcast(*number, data.shape);
}
