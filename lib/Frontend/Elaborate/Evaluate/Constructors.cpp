// Declares structs, and calls types to make their values.

#include "Elaborate/Evaluate/Constructors.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"

using namespace phasec;
using namespace phasec::frontend;

Value Constructors::construct(const DataType &type,
                              ArrayRef<Argument> arguments) {
  if (type.structure) {
    Value made = constructStruct(*type.structure, arguments);
    if (type.shape.empty() || !shapeOf(made).empty())
      return type.shape.empty() ? made
                                : typeOps.coerce(made, type, "the array");
    for (int64_t extent : llvm::reverse(type.shape))
      if (made && arrayOps.checkArraySize(type.shape) && budget.spend(extent))
        made = arrayOps.collect(std::vector<Value>(extent, made));
    return made;
  }
  if (type.element == Element::F16)
    return reporter.error(Diag::TypeMismatch,
                          "f16 is only for storage; compute in f32");
  if (arguments.empty() || (type.shape.empty() && arguments.size() > 1))
    return reporter.error(Diag::ArgumentCount,
                          spelling(type) + " takes one argument" +
                              (type.shape.empty() ? "" : ", or its elements"));
  if (!arrayOps.checkArraySize(type.shape))
    return {};

  SmallVector<Value> parts;
  for (const Argument &argument : arguments) {
    if (!argument.name.empty())
      return reporter.errorAt(argument.loc, Diag::UnknownArgument,
                              spelling(type) + " takes no named arguments");
    MaybeNumeric part = converter.numeric(argument.value);
    if (!part)
      return {};
    // `f32(n / 2)` says what it means, and `f32(1 / 2)` does not.
    if (part->truncation && part->truncation->look != Truncation::Look::Literal)
      part->truncation = nullptr;
    if (isFloat(type.element) && integerChecks.refusesAsFloat(*part))
      return {};
    parts.push_back(converter.convertAsAsked(*part, type.element));
  }
  bool areRows = type.shape.size() > 1 &&
                 shapeOf(parts[0]).size() + 1 == type.shape.size();
  bool areScalars = llvm::all_of(
      parts, [](const Value &part) { return shapeOf(part).empty(); });
  MaybeNumeric whole =
      converter.numeric(parts.size() == 1       ? parts[0]
                        : areRows || areScalars ? arrayOps.stack(parts)
                                                : arrayOps.concat(parts));
  if (!whole || type.shape.empty() || whole->shape == type.shape)
    return whole;
  if (whole->isScalar())
    return converter.broadcast(*whole, type.shape);
  return reporter.error(Diag::ShapeMismatch, "cannot make " + spelling(type) +
                                                 " from " + describe(*whole));
}

Value Constructors::constructStruct(const StructType &type,
                                    ArrayRef<Argument> arguments) {
  const ast::Struct &declaration = *type.declaration;
  Aggregate result{Aggregate::Kind::Struct};
  result.structure = &type;
  {
    Frame *callee = inliner.newFrame(declaration.name.text);
    if (!callee)
      return {};
    SaveAndRestore inCallee(calls.frame, callee);
    SaveAndRestore inStruct(scopes.innermost, type.scope);
    if (!inliner.bindArguments("'" + declaration.name.text + "'",
                               declaration.members, arguments,
                               /*checksTypes=*/false))
      return {};
    for (const ast::Parameter &member : declaration.members) {
      result.names.push_back(member.name.text);
      result.items.push_back(modules.lookup(member.name.text));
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
  if (!arrayOps.checkArraySize(leading))
    return {};
  for (auto [item, name, memberType] :
       llvm::zip(result.items, result.names, type.memberTypes)) {
    Value expected = memberType;
    if (const auto *data = memberType.get<DataType>()) {
      DataType lifted = *data;
      lifted.shape.insert(lifted.shape.begin(), leading.begin(), leading.end());
      if (item.is<Numeric>() && data->shape.empty())
        item = converter.broadcast(*item.get<Numeric>(), leading);
      expected = lifted;
    }
    item = typeOps.coerce(item, expected,
                          "member '" + name + "' of " + declaration.name.text);
  }
  return arrayOps.checked(std::move(result));
}

Value Constructors::declareStruct(const ast::Struct &declaration) {
  StructType &type = structs.emplace_back();
  type.declaration = &declaration;
  type.scope = scopes.innermost;
  for (const ast::Parameter &member : declaration.members) {
    type.memberTypes.push_back(
        member.type ? expressions.evaluateType(*member.type) : Value(None()));
    if (!type.memberTypes.back())
      return {};
  }
  for (const ast::Function &function : declaration.functions)
    if (!type.functions
             .insert({function.name.text, {&function, scopes.innermost}})
             .second)
      reporter.errorAt(function.name.loc, Diag::Duplicate,
                       "'" + function.name.text + "' is declared twice");
  return DataType{{}, {}, &type};
}
