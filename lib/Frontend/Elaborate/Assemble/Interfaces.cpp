// An entry's arguments and results, which are tensors with a row for each item.

#include "Elaborate/Assemble/Interfaces.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

static std::string joinLabel(const std::string &label, const Twine &member) {
  return (label + (label.empty() ? "" : ".") + member).str();
}

/// Declares an argument or a result, and gives the item's row of it.
TensorView Interfaces::addRows(Interface &interface, Role role,
                               const std::string &label, const DataType &type) {
  Tensor &tensor = tensorOps.tensors.emplace_back();
  bool isStored = !interface.stored.empty();
  tensor.role = isStored ? Role::Extern : role;
  tensor.element = type.element;
  tensor.shape =
      isStored ? interface.stored : Shape{mlir::ShapedType::kDynamic};
  tensor.shape.append(type.shape);
  tensorOps.createTensorOp(tensor, joinLabel(interface.kernel.str(), label));
  if (isStored)
    return {&tensor, tensor.shape, {interface.set, interface.item}};

  tensor.op.setLabel(label);
  (role == Role::Argument ? interface.inputs : interface.outputs)
      .push_back(mlir::FlatSymbolRefAttr::get(tensor.op.getSymNameAttr()));
  return {&tensor, tensor.shape, {interface.item}};
}

/// The types of the members of a tuple, a struct or an array of structs.
static Aggregate membersOf(const Value &type) {
  const auto *data = type.get<DataType>();
  if (!data)
    return *type.aggregate();
  const StructType &structure = *data->structure;
  Aggregate members{
      Aggregate::Kind::Struct, structure.memberTypes, {}, &structure};
  for (const ast::Parameter &member : structure.declaration->members)
    members.names.push_back(member.name.text);
  for (Value &member : members.items) {
    if (const auto *inner = member.get<DataType>()) {
      Shape shape = data->shape;
      shape.append(inner->shape);
      member = DataType{inner->element, shape, inner->structure};
    }
  }
  return members;
}

static std::string labelOf(const std::string &whole, const Aggregate &record,
                           size_t i) {
  return record.names.empty()
             ? joinLabel(whole.empty() ? "result" : whole, Twine(i))
             : joinLabel(whole, record.names[i]);
}

Value Interfaces::readArgument(Interface &interface, const std::string &label,
                               const Value &type) {
  if (!type || !budget.spend(1))
    return {};
  if (type.is<None>())
    return reporter.error(Diag::TypeMismatch,
                          "argument '" + label +
                              "' comes from the host, so it needs a type");
  const auto *data = type.get<DataType>();
  if (data && !data->structure) {
    int64_t rows = sizeOf(interface.stored);
    if (sizeOf(data->shape) > maxTensorSize / rows)
      return reporter.error(
          Diag::TooLarge,
          "argument '" + label + "' is too large" +
              (rows > 1 ? " for " + Twine(rows) + " stored rows" : Twine()));
    // A large argument is read element by element, like any tensor.
    return tensorOps.readIfSmall(
        addRows(interface, Role::Argument, label, *data));
  }
  Aggregate members = membersOf(type);
  for (size_t i = 0; i < members.items.size(); ++i)
    members.items[i] =
        readArgument(interface, labelOf(label, members, i), members.items[i]);
  return arrayOps.checked(std::move(members));
}

/// `type` is what the source declares, if anything: it may ask for f16.
void Interfaces::writeResult(Interface &interface, const std::string &label,
                             const Value &value, const Value &type) {
  if (const Aggregate *record = value.record()) {
    Value known = record->structure ? typeOps.typeOf(value) : type;
    for (auto [i, item] : llvm::enumerate(record->items))
      writeResult(interface, labelOf(label, *record, i), item,
                  known.is<None>() ? known : membersOf(known).items[i]);
    return;
  }
  MaybeNumeric number = converter.numeric(value);
  if (!number || !(number = converter.withType(*number)))
    return;
  const auto *declared = type.get<DataType>();
  DataType stored{declared ? declared->element : number->element,
                  number->shape};
  SaveAndRestore writing(mode.mayWrite, true);
  tensorOps.write(addRows(interface, Role::Result,
                          label.empty() ? "result" : label, stored),
                  std::nullopt, *number);
}

Value Interfaces::callEntry(Closure closure, const Value &feed,
                            Interface &interface, Value *resultType) {
  const ast::Function &function = *closure.function;
  Value data =
      feed.is<None>() ? feed : inliner.callWith(feed, Value(interface.item));
  const Aggregate *offered = data.record();
  if (!data.is<None>() && (!offered || offered->names.empty()))
    return reporter.mismatch("a named tuple from the data's feed", data);

  SaveAndRestore inFunction(scopes.innermost, closure.scope);
  auto takeData = [&](const Value &given, const Value &type, StringRef name) {
    return typeOps.coerce(given, type, "the data's '" + name + "'",
                          "; declare the argument as " + describe(given));
  };
  bool isBound = true;
  for (const ast::Parameter &parameter : function.parameters) {
    StringRef name = parameter.name.text;
    SaveAndRestore at(calls.here, parameter.name.loc);
    Value type = parameter.type ? expressions.evaluateType(*parameter.type)
                                : Value(None());
    Value value;
    if (!offered)
      value = readArgument(interface, name.str(), type);
    else if (llvm::is_contained(offered->names, name))
      value = takeData(expressions.member(data, name), type, name);
    else if (parameter.fallback)
      value = typeOps.coerce(expressions.evaluate(*parameter.fallback), type,
                             "'" + name + "'");
    else
      reporter.error(Diag::MissingData, "the data has no '" + name +
                                            "'; it offers " +
                                            listNames(offered->names));
    isBound &= bool(value);
    scopes.bind(name, value);
  }
  SaveAndRestore ownPrecision(calls.frame->precision);
  inliner.applyPrecision(function.precision.get());
  Value result =
      isBound ? inliner.runBody(function.body, function.result.get()) : Value();
  if (resultType)
    *resultType = calls.frame->resultType;
  return result;
}
