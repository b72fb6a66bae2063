// The types and functions that cannot be written in Phase.

#include "Elaborate/Evaluate/Builtins.h"

#include "Elaborate/Build/Arithmetic.h"
#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Axes.h"
#include "Elaborate/Build/BatchMeans.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/CustomRules.h"
#include "Elaborate/Build/Derivatives.h"
#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/Messages.h"
#include "Elaborate/Build/Parameters.h"
#include "Elaborate/Build/Reductions.h"
#include "Elaborate/Build/Sweeps.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Evaluate/Cursors.h"

using namespace phasec;
using namespace phasec::frontend;

namespace phasec::frontend {
struct Builtin {
  using Values = ArrayRef<Value>;
  static constexpr size_t any = SIZE_MAX;

  llvm::StringLiteral name;
  size_t minArguments, maxArguments;
  Value (*run)(Builtins &, Values);
  /// What it does with `name(f(x) for x in xs)`.
  std::optional<BinaryOp> reduction;

  static ArrayRef<Builtin> all();

  template <UnaryOp op>
  static Value elementwise(Builtins &e, Values x) {
    return e.arithmetic.unary(op, x[0]);
  }

  /// Reduces one array, or combines several arguments.
  template <BinaryOp op>
  static Value combine(Builtins &e, Values x) {
    if (x.size() == 1)
      return e.reductions.reduceElements(op, x[0]);
    Value result = x[0];
    for (const Value &next : x.drop_front())
      result = e.arithmetic.binary(op, result, next);
    return result;
  }

  static Value len(Builtins &e, Values x) {
    std::optional<int64_t> length = e.arrayOps.length(x[0]);
    return length ? Numeric::integer(*length) : Value();
  }

  static Value reshape(Builtins &e, Values x) {
    MaybeNumeric array = e.converter.numeric(x[0]);
    std::optional<int64_t> rank =
        array ? e.arrayOps.length(x[1]) : std::nullopt;
    if (!rank)
      return {};
    SmallVector<Value> extents;
    for (int64_t axis = 0; axis < *rank; ++axis)
      extents.push_back(e.arrayOps.subscript(x[1], Numeric::integer(axis)));
    Value type = e.typeOps.arrayType({array->element}, extents);
    if (!type)
      return {};
    if (frontend::sizeOf(frontend::shapeOf(type)) !=
        frontend::sizeOf(array->shape))
      return e.reporter.error(Diag::ShapeMismatch,
                              "cannot reshape " + describe(*array) + " to " +
                                  spelling(*type.get<DataType>()));
    return e.arrayOps.reshape(*array, frontend::shapeOf(type));
  }

  static Value unroll(Builtins &e, Values x) {
    std::optional<Cursor> cursor = e.cursors.openSource(x[0], std::nullopt);
    if (!cursor)
      return {};
    if (cursor->unrolling == Cursor::Unrolling::Never)
      return e.reporter.mismatch("a range, an array or a list", x[0]);
    std::vector<Value> items;
    for (int64_t i = 0; i < cursor->bound && e.budget.spend(8); ++i)
      items.push_back(cursor->next(
          e.integerChecks.withReach(Numeric::integer(i), double(i))));
    return e.arrayOps.checked({Aggregate::Kind::List, std::move(items)});
  }

  static Value toInteger(Builtins &e, Values x) {
    MaybeNumeric number = e.converter.numeric(x[0]);
    if (!number)
      return {};
    return e.converter.convertAsAsked(*number, number->known ? Element::Int
                                                             : Element::I32);
  }

  static Value dataType(Builtins &e, const Value &x) {
    Value type = e.typeOps.typeOf(x);
    return type.is<DataType>() || !type
               ? type
               : e.reporter.mismatch("a number, an array or a struct", x);
  }

  static Value shapeOf(Builtins &e, Values x) {
    Value type = dataType(e, x[0]);
    std::vector<Value> extents;
    for (int64_t extent : frontend::shapeOf(type))
      extents.emplace_back(Numeric::integer(extent));
    return type ? e.arrayOps.collect(std::move(extents)) : type;
  }

  static Value sizeOf(Builtins &e, Values x) {
    Value type = dataType(e, x[0]);
    return type ? Numeric::integer(frontend::sizeOf(frontend::shapeOf(type)))
                : type;
  }

  static Value elementOf(Builtins &e, Values x) {
    Value type = dataType(e, x[0]);
    const auto *data = type.get<DataType>();
    return data ? DataType{data->element, {}, data->structure} : type;
  }

  static Value isFunction(Builtins &, Values x) {
    const auto *instance = x[0].get<Instance *>();
    return Numeric::boolean(
        x[0].is<Closure>() || x[0].is<const Builtin *>() ||
        (instance && (*instance)->members.contains("call")));
  }

  static Value require(Builtins &e, Values x) {
    Value holds =
        e.typeOps.coerce(x[0], DataType{Element::Bool}, "a requirement");
    if (!x[1].is<StringRef>())
      return e.reporter.mismatch("a string as the message", x[1]);
    if (holds && !holds.isKnown())
      return e.reporter.error(Diag::NotCompileTime,
                              "a requirement must be known at compile time");
    if (holds.isAlways(false))
      return e.reporter.error(Diag::Requirement, *x[1].get<StringRef>());
    return holds ? Value::nothing() : holds;
  }

  static Value randomCounters(Builtins &e, Values) {
    Aggregate list{Aggregate::Kind::List,
                   {Numeric::integer(e.calls.frame->path, Element::U32)}};
    for (const Numeric &counter : e.calls.frame->counters)
      list.items.emplace_back(e.converter.convert(counter, Element::U32));
    return list;
  }
};
} // namespace phasec::frontend

ArrayRef<Builtin> Builtin::all() {
  using E = Builtins;
  static constexpr Builtin builtins[] = {
      {"exp", 1, 1, elementwise<UnaryOp::Exp>},
      {"log", 1, 1, elementwise<UnaryOp::Log>},
      {"sin", 1, 1, elementwise<UnaryOp::Sin>},
      {"cos", 1, 1, elementwise<UnaryOp::Cos>},
      {"tanh", 1, 1, elementwise<UnaryOp::Tanh>},
      {"sqrt", 1, 1, elementwise<UnaryOp::Sqrt>},
      {"abs", 1, 1, elementwise<UnaryOp::Abs>},
      {"floor", 1, 1, elementwise<UnaryOp::Floor>},
      {"atan2", 2, 2, combine<BinaryOp::Atan2>},
      {"min", 1, any, combine<BinaryOp::Min>, BinaryOp::Min},
      {"max", 1, any, combine<BinaryOp::Max>, BinaryOp::Max},
      {"sum", 1, 1, combine<BinaryOp::Add>, BinaryOp::Add},
      {"product", 1, 1, combine<BinaryOp::Multiply>, BinaryOp::Multiply},
      {"select", 3, 3,
       [](E &e, Values x) { return e.arithmetic.select(x[0], x[1], x[2]); }},
      {"int", 1, 1, toInteger},
      {"len", 1, 1, len},
      {"concat", 1, any, [](E &e, Values x) { return e.arrayOps.concat(x); }},
      {"reshape", 2, 2, reshape},
      {"unroll", 1, 1, unroll},
      {"detach", 1, 1,
       [](E &e, Values x) { return e.customRules.detach(x[0]); }},
      {"with_tangent", 3, any,
       [](E &e, Values x) {
         return e.customRules.withTangent(x[0], x[1], x.drop_front(2));
       }},
      {"jvp", 3, 3,
       [](E &e, Values x) { return e.derivatives.jvp(x[0], x[1], x[2]); }},
      {"value_and_grad", 2, 2,
       [](E &e, Values x) { return e.derivatives.valueAndGrad(x[0], x[1]); }},
      {"parameters", 1, 1,
       [](E &e, Values x) { return e.parameters.valuesOf(x[0]); }},
      {"with_parameters", 2, 2,
       [](E &e, Values x) { return e.parameters.withValues(x[0], x[1]); }},
      {"optimizer_states", 1, 1,
       [](E &e, Values x) { return e.parameters.statesOf(x[0]); }},
      {"batch_mean", 1, 2,
       [](E &e, Values x) {
         return e.batchMeans.mean(x[0], x.size() > 1 ? x[1] : None());
       }},
      {"shape_of", 1, 1, shapeOf},
      {"size_of", 1, 1, sizeOf},
      {"type_of", 1, 1, [](E &e, Values x) { return e.typeOps.typeOf(x[0]); }},
      {"element_of", 1, 1, elementOf},
      {"is_const", 1, 1,
       [](E &, Values x) -> Value { return Numeric::boolean(x[0].isKnown()); }},
      {"is_function", 1, 1, isFunction},
      {"is_inference", 0, 0,
       [](E &e, Values) -> Value {
         return Numeric::boolean(e.mode.readsServed);
       }},
      {"require", 2, 2, require},
      {"print", 0, any, [](E &e, Values x) { return e.messages.print(x); }},
      {"assert", 1, any,
       [](E &e, Values x) {
         return e.messages.assertThat(x[0], x.drop_front());
       }},
      {"random_counters", 0, 0, randomCounters},
      {"scratch", 1, 1,
       [](E &e, Values x) { return e.sweeps.declareScratch(x[0]); }},
      {"sweep", 3, 3,
       [](E &e, Values x) { return e.sweeps.sweep(x[0], x[1], x[2]); }},
      {"claim", 2, 2,
       [](E &e, Values x) { return e.sweeps.claim(x[0], x[1]); }},
      {"map_members", 2, 2,
       [](E &e, Values x) { return e.sweeps.mapMembers(x[0], x[1]); }},
      {"pack", 1, 1, [](E &e, Values x) { return e.sweeps.pack(x[0]); }},
      {"unpack", 3, 3,
       [](E &e, Values x) { return e.sweeps.unpack(x[0], x[1], x[2]); }}};
  return builtins;
}

static constexpr std::pair<llvm::StringLiteral, Element> scalarTypes[] = {
    {"bool", Element::Bool},
    {"i32", Element::I32},
    {"u32", Element::U32},
    {"f32", Element::F32},
    {"f16", Element::F16}};

std::optional<Value> Builtins::findBuiltin(StringRef name) {
  for (auto [typeName, element] : scalarTypes)
    if (name == typeName)
      return DataType{element};
  for (const Builtin &builtin : Builtin::all())
    if (name == builtin.name)
      return &builtin;
  if (name == "device")
    return Aggregate{Aggregate::Kind::Tuple,
                     {Numeric::boolean(request.gpuDefaults)},
                     {"gpu"}};
  return std::nullopt;
}

std::vector<StringRef> Builtins::builtinNames() {
  std::vector<StringRef> names{"device"};
  llvm::append_range(names, llvm::make_first_range(scalarTypes));
  for (const Builtin &builtin : Builtin::all())
    names.push_back(builtin.name);
  return names;
}

std::optional<BinaryOp> Builtins::reductionOf(const Value &callee) {
  const auto *builtin = callee.get<const Builtin *>();
  return builtin ? (*builtin)->reduction : std::nullopt;
}

Value Builtins::callAlongAxis(const Builtin &builtin, ArrayRef<Value> values,
                              const Value &axis, const Value &keepdims) {
  if (!builtin.reduction) {
    std::optional<size_t> position =
        axes.checkAxis(axis, std::max<size_t>(shapeOf(values[0]).size(), 1));
    return position ? axes.concat(values, *position) : Value();
  }
  if (values.size() > 1)
    return reporter.error(Diag::ArgumentCount,
                          "along an axis, '" + builtin.name +
                              "' takes one array, not " + Twine(values.size()));
  if (!keepdims.isAlways(true) && !keepdims.isAlways(false))
    return reporter.mismatch("true or false for 'keepdims'", keepdims);
  return reductions.reduceAlong(*builtin.reduction, values[0], axis,
                                keepdims.isAlways(true));
}

Value Builtins::callBuiltin(const Builtin &builtin,
                            ArrayRef<Argument> arguments) {
  static constexpr StringRef optionNames[] = {"axis", "keepdims"};
  ArrayRef<StringRef> names =
      ArrayRef(optionNames)
          .take_front(builtin.reduction ? 2 : builtin.name == "concat");
  std::optional<Value> options[2];
  SmallVector<Value, 3> values;
  for (const Argument &argument : arguments) {
    size_t position = llvm::find(names, argument.name) - names.begin();
    if (argument.name.empty())
      values.push_back(argument.value);
    else if (position == names.size())
      return reporter.errorAt(argument.loc, Diag::UnknownArgument,
                              "'" + builtin.name + "' has no argument '" +
                                  argument.name + "'" +
                                  hintForArgument(argument.name, names));
    else if (std::exchange(options[position], argument.value))
      return reporter.errorAt(argument.loc, Diag::Duplicate,
                              "argument '" + argument.name +
                                  "' is given twice");
  }
  if (values.size() < builtin.minArguments ||
      values.size() > builtin.maxArguments)
    return reporter.error(
        Diag::ArgumentCount,
        "'" + builtin.name + "' takes " +
            (builtin.maxArguments == Builtin::any ? "at least " : "") +
            Twine(builtin.minArguments) + " argument" +
            (builtin.minArguments == 1 ? "" : "s") + ", not " +
            Twine(values.size()));
  if (options[0] || options[1])
    return callAlongAxis(builtin, values, options[0].value_or(None()),
                         options[1].value_or(Numeric::boolean(false)));
  return builtin.run(*this, values);
}
