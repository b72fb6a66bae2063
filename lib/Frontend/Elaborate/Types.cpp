// Types as values: making them, checking against them, and calling them.

#include "Elaborate/Elaborator.h"

using namespace phasec;
using namespace phasec::frontend;

static bool isType(const Value &value) {
  const Aggregate *tuple = value.aggregate(Aggregate::Kind::Tuple);
  return tuple ? llvm::all_of(tuple->items, isType) : value.is<DataType>();
}

Value Elaborator::evaluateType(const ast::Expr &expr) {
  SaveAndRestore at(here, expr.loc);
  Value type = evaluate(expr);
  return isType(type) ? type : mismatch("a type", type);
}

Value Elaborator::arrayType(DataType type, ArrayRef<Value> extents) {
  Shape shape;
  for (const Value &value : extents) {
    std::optional<int64_t> extent = knownInteger(value, "a size");
    if (!extent)
      return {};
    if (*extent < 1)
      return error(Diag::OutOfRange,
                   "a size must be at least 1, not " + Twine(*extent));
    shape.push_back(*extent);
  }
  shape.append(type.shape);
  type.shape = shape;
  if (sizeOf(shape) > maxTensorSize || shape.size() > maxRank)
    return error(Diag::TooLarge,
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

Value Elaborator::typeOf(const Value &value) {
  if (value.is<DataType>())
    return value;
  if (const auto *number = value.get<Numeric>())
    return DataType{computedAs(number->element), number->shape};
  if (const auto *view = value.get<TensorView>())
    return DataType{computedAs(view->tensor->element), shapeOf(value)};
  const Aggregate *record = value.record();
  if (!record)
    return mismatch("a number, an array, a struct or a tuple", value);
  if (record->structure)
    return DataType{{}, shapeOf(value), record->structure};
  Aggregate types = *record;
  for (Value &item : types.items)
    item = typeOf(item);
  return types;
}

Value Elaborator::coerce(const Value &value, const Value &type,
                         const Twine &what) {
  if (!value || !type || type.is<None>())
    return type ? value : Value();
  auto refuse = [&](Diag kind, StringRef hint = "") {
    const auto *data = type.get<DataType>();
    return error(kind, what + " must be " +
                           (data ? spelling(*data) : describe(type)) +
                           ", not " + describe(value) + hint);
  };

  if (const Aggregate *members = type.aggregate()) {
    const Aggregate *tuple = value.aggregate(Aggregate::Kind::Tuple);
    // A tuple with one member may be written as that member.
    if (!tuple && members->items.size() == 1)
      return coerce(Aggregate{Aggregate::Kind::Tuple, {value}}, type, what);
    if (!tuple || tuple->items.size() != members->items.size())
      return refuse(Diag::TypeMismatch);
    Aggregate result = *members;
    for (size_t i = 0; i < result.items.size(); ++i) {
      size_t from = i;
      if (!tuple->names.empty() && !members->names.empty())
        from =
            llvm::find(tuple->names, members->names[i]) - tuple->names.begin();
      if (from == tuple->items.size())
        return refuse(Diag::TypeMismatch);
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
      return refuse(Diag::TypeMismatch);
    return shapeOf(value) == data.shape ? value : refuse(Diag::ShapeMismatch);
  }
  Element element = computedAs(data.element);
  const auto *view = value.get<TensorView>();
  if (view && data.shape.size() > 1 &&
      typeOf(value) == DataType{element, data.shape})
    return value;
  if (!value.isNumeric() && !value.aggregate(Aggregate::Kind::List))
    return refuse(Diag::TypeMismatch);
  MaybeNumeric number = numeric(value);
  if (!number)
    return {};
  if (number->shape != data.shape && !(number->known && number->isScalar()))
    return refuse(Diag::ShapeMismatch);
  if (!canAdapt(number->element, element))
    return refuse(Diag::TypeMismatch,
                  element == Element::Bool
                      ? ""
                      : "; " + spelling(DataType{element}) + "(x) converts");
  if (!checkArraySize(data.shape) || !(number = adapt(*number, element)))
    return {};
  return broadcast(*number, data.shape);
}

Value Elaborator::construct(const DataType &type,
                            ArrayRef<Argument> arguments) {
  if (type.structure) {
    Value made = constructStruct(*type.structure, arguments);
    if (type.shape.empty() || !shapeOf(made).empty())
      return type.shape.empty() ? made : coerce(made, type, "the array");
    for (int64_t extent : llvm::reverse(type.shape))
      if (made && checkArraySize(type.shape) && spend(extent))
        made = collect(std::vector<Value>(extent, made));
    return made;
  }
  if (type.element == Element::F16)
    return error(Diag::TypeMismatch, "f16 is only for storage; compute in f32");
  if (arguments.empty() || (type.shape.empty() && arguments.size() > 1))
    return error(Diag::ArgumentCount,
                 spelling(type) + " takes one argument" +
                     (type.shape.empty() ? "" : ", or its elements"));
  if (!checkArraySize(type.shape))
    return {};

  SmallVector<Value> parts;
  for (const Argument &argument : arguments) {
    if (!argument.name.empty())
      return errorAt(argument.loc, Diag::UnknownArgument,
                     spelling(type) + " takes no named arguments");
    MaybeNumeric part = numeric(argument.value);
    if (!part)
      return {};
    // `f32(n / 2)` says what it means, and `f32(1 / 2)` does not.
    if (part->truncation && part->truncation->look != Truncation::Look::Literal)
      part->truncation = nullptr;
    if (isFloat(type.element) && refusesAsFloat(*part))
      return {};
    parts.push_back(convertAsAsked(*part, type.element));
  }
  bool areRows = type.shape.size() > 1 &&
                 shapeOf(parts[0]).size() + 1 == type.shape.size();
  bool areScalars = llvm::all_of(
      parts, [](const Value &part) { return shapeOf(part).empty(); });
  MaybeNumeric whole = numeric(parts.size() == 1       ? parts[0]
                               : areRows || areScalars ? stack(parts)
                                                       : concat(parts));
  if (!whole || type.shape.empty() || whole->shape == type.shape)
    return whole;
  if (whole->isScalar())
    return broadcast(*whole, type.shape);
  return error(Diag::ShapeMismatch,
               "cannot make " + spelling(type) + " from " + describe(*whole));
}

Value Elaborator::constructStruct(const StructType &type,
                                  ArrayRef<Argument> arguments) {
  const ast::Struct &declaration = *type.declaration;
  Aggregate result{Aggregate::Kind::Struct};
  result.structure = &type;
  {
    Frame *callee = newFrame(declaration.name.text);
    if (!callee)
      return {};
    SaveAndRestore inCallee(frame, callee);
    SaveAndRestore inStruct(scope, type.scope);
    if (!bindArguments("'" + declaration.name.text + "'", declaration.members,
                       arguments, /*checksTypes=*/false))
      return {};
    for (const ast::Parameter &member : declaration.members) {
      result.names.push_back(member.name.text);
      result.items.push_back(lookup(member.name.text));
    }
  }

  // Members with axes beyond their types' make an array of structs.
  Shape leading;
  for (auto [item, memberType] : llvm::zip(result.items, type.memberTypes)) {
    Shape shape = shapeOf(item);
    size_t rank = shapeOf(memberType).size();
    if (memberType.is<DataType>() && shape.size() > rank + leading.size())
      leading.assign(shape.begin(), shape.end() - rank);
  }
  if (!checkArraySize(leading))
    return {};
  for (auto [item, name, memberType] :
       llvm::zip(result.items, result.names, type.memberTypes)) {
    Value expected = memberType;
    if (const auto *data = memberType.get<DataType>()) {
      DataType lifted = *data;
      lifted.shape.insert(lifted.shape.begin(), leading.begin(), leading.end());
      if (item.is<Numeric>() && data->shape.empty())
        item = broadcast(*item.get<Numeric>(), leading);
      expected = lifted;
    }
    item = coerce(item, expected,
                  "member '" + name + "' of " + declaration.name.text);
  }
  return checked(std::move(result));
}

Value Elaborator::declareStruct(const ast::Struct &declaration) {
  StructType &type = structs.emplace_back();
  type.declaration = &declaration;
  type.scope = scope;
  for (const ast::Parameter &member : declaration.members) {
    type.memberTypes.push_back(member.type ? evaluateType(*member.type)
                                           : Value(None()));
    if (!type.memberTypes.back())
      return {};
  }
  for (const ast::Function &function : declaration.functions)
    if (!type.functions.insert({function.name.text, {&function, scope}}).second)
      errorAt(function.name.loc, Diag::Duplicate,
              "'" + function.name.text + "' is declared twice");
  return DataType{{}, {}, &type};
}
