// Makes, compares, walks and describes values.

#include "Elaborate/Entities.h"

#include "llvm/ADT/StringExtras.h"

using namespace phasec;
using namespace phasec::frontend;

std::optional<Element> frontend::commonElement(Element a, Element b) {
  if (a == b)
    return a;
  if (a == Element::Bool || b == Element::Bool)
    return std::nullopt;
  if (isFloat(a) || isFloat(b))
    return isUntyped(a) && isUntyped(b) ? Element::Real : Element::F32;
  if (a == Element::Int || b == Element::Int)
    return a == Element::Int ? b : a;
  return std::nullopt;
}

int64_t frontend::sizeOf(ArrayRef<int64_t> shape) {
  int64_t size = 1;
  for (int64_t extent : shape)
    if (llvm::MulOverflow(size, extent, size))
      return INT64_MAX;
  return size;
}

Numeric Numeric::constant(Element element, Shape shape,
                          std::vector<Scalar> elements) {
  return {element, std::move(shape),
          std::make_shared<const std::vector<Scalar>>(std::move(elements))};
}

Numeric Numeric::integer(int64_t value, Element element) {
  return constant(element, {}, {{.integer = value}});
}

Numeric Numeric::real(double value) {
  return constant(Element::Real, {}, {{.real = value}});
}

Numeric Numeric::runTime(Element element, mlir::Value ir) {
  return {element, Shape(phase::shapeOf(ir.getType())), nullptr, ir};
}

Numeric Numeric::zero() const {
  return constant(element, shape, std::vector<Scalar>(sizeOf(shape)));
}

bool Numeric::operator==(const Numeric &other) const {
  auto haveSameBits = [](Scalar a, Scalar b) {
    return std::bit_cast<int64_t>(a) == std::bit_cast<int64_t>(b);
  };
  return element == other.element && shape == other.shape && ir == other.ir &&
         (known == other.known ||
          llvm::equal(*known, *other.known, haveSameBits));
}

Value::Value(Aggregate aggregate) {
  aggregate.nodes = aggregate.depth = 1;
  for (const Value &item : aggregate.items) {
    if (!item)
      return;
    const Aggregate *inner = item.aggregate();
    aggregate.nodes += inner ? inner->nodes : 1;
    aggregate.depth = std::max(aggregate.depth, inner ? inner->depth + 1 : 1);
  }
  storage = std::make_shared<const Aggregate>(std::move(aggregate));
}

bool Value::isData() const {
  return record() ? llvm::all_of(record()->items, std::mem_fn(&Value::isData))
                  : isNumeric();
}

bool Value::isKnown() const {
  if (aggregate())
    return llvm::all_of(aggregate()->items, std::mem_fn(&Value::isKnown));
  return is<Numeric>() ? !get<Numeric>()->ir : !is<TensorView>();
}

bool frontend::haveSameForm(const Aggregate &a, const Aggregate &b) {
  return a.kind == b.kind && a.structure == b.structure &&
         a.items.size() == b.items.size() &&
         (a.names.empty() || b.names.empty() || a.names == b.names);
}

bool Value::operator==(const Value &other) const {
  const Aggregate *a = aggregate(), *b = other.aggregate();
  return storage == other.storage ||
         (a && b && haveSameForm(*a, *b) && a->items == b->items);
}

Value frontend::mapNumbers(const Value &value,
                           llvm::function_ref<Value(const Numeric &)> replace) {
  if (const auto *number = value.get<Numeric>())
    return replace(*number);
  if (!value.aggregate())
    return value;
  Aggregate result = *value.aggregate();
  for (Value &item : result.items)
    item = mapNumbers(item, replace);
  return result;
}

std::vector<Numeric> frontend::numbersIn(const Value &value) {
  std::vector<Numeric> numbers;
  mapNumbers(value, [&](const Numeric &number) {
    return numbers.emplace_back(number);
  });
  return numbers;
}

Value frontend::placeholderFor(const Value &value) {
  return mapNumbers(value, [](const Numeric &number) {
    return number.known ? number : number.zero();
  });
}

Shape frontend::shapeOf(const Value &value) {
  if (const auto *number = value.get<Numeric>())
    return number->shape;
  if (const auto *view = value.get<TensorView>())
    return Shape(view->shape());
  if (const auto *type = value.get<DataType>())
    return type->shape;
  // An array of structs shows in the axes that a member has beyond its type's.
  if (const Aggregate *record = value.aggregate(Aggregate::Kind::Struct)) {
    for (auto [member, type] :
         llvm::zip(record->items, record->structure->memberTypes)) {
      if (!type.is<DataType>())
        continue;
      Shape shape = shapeOf(member);
      shape.pop_back_n(std::min(shape.size(), shapeOf(type).size()));
      return shape;
    }
  }
  return {};
}

std::string frontend::spelling(const DataType &type) {
  static constexpr const char *elements[] = {"bool", "i32", "i32", "u32",
                                             "f32",  "f32", "f16"};
  std::string text = type.structure
                         ? type.structure->declaration->name.text.str()
                         : elements[static_cast<size_t>(type.element)];
  for (auto [axis, extent] : llvm::enumerate(type.shape))
    text += (axis ? ", " : "[") + std::to_string(extent);
  return type.shape.empty() ? text : text + "]";
}

static std::string describeTuple(const Aggregate &tuple) {
  constexpr int64_t maxShown = 24;
  if (tuple.items.empty() || tuple.nodes > maxShown)
    return tuple.items.empty() ? "nothing" : "a tuple";
  std::string text;
  for (auto [i, item] : llvm::enumerate(tuple.items)) {
    text += i ? ", " : "(";
    if (!tuple.names.empty())
      text += tuple.names[i].str() + ": ";
    text +=
        item.is<DataType>() ? spelling(*item.get<DataType>()) : describe(item);
  }
  return text + ")";
}

std::string frontend::describe(const Value &value) {
  if (const auto *number = value.get<Numeric>())
    return spelling(DataType{number->element, number->shape});
  if (const auto *view = value.get<TensorView>())
    return spelling(DataType{view->tensor->element, shapeOf(value)});
  if (const auto *type = value.get<DataType>())
    return "the type " + spelling(*type);
  if (const Aggregate *aggregate = value.aggregate()) {
    switch (aggregate->kind) {
    case Aggregate::Kind::Tuple:
      return describeTuple(*aggregate);
    case Aggregate::Kind::Struct:
      return spelling(DataType{{}, shapeOf(value), aggregate->structure});
    case Aggregate::Kind::List:
      return "a list";
    case Aggregate::Kind::Range:
      return "a range";
    }
  }
  if (const auto *instance = value.get<Instance *>())
    return ("an instance of " + (*instance)->field->name.text).str();
  if (const auto *type = value.get<FieldType>())
    return ("'" + type->field->name.text + "' itself, not yet called").str();
  if (const auto *module = value.get<Module *>())
    return ("the module '" + (*module)->name + "'").str();
  if (value.is<Closure>() || value.is<const Builtin *>())
    return "a function";
  if (value.is<Generator>())
    return "a generator";
  if (value.is<Optimizer>())
    return "an optimizer";
  return value.is<StringRef>() ? "a string" : "none";
}
