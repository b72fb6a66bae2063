// Inlines calls.

#include "Elaborate/Elaborator.h"

#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr unsigned maxCallDepth = 64;

Value Elaborator::evaluate(const ast::Call &node) {
  SmallVector<Argument> arguments;
  Value callee;
  if (const auto *access = std::get_if<ast::Member>(&node.callee->node)) {
    Value base = evaluateBase(*access->base);
    const Aggregate *self = base.aggregate(Aggregate::Kind::Struct);
    if (self && self->structure->functions.contains(access->name)) {
      callee = self->structure->functions.lookup(access->name);
      arguments.push_back({base, "", access->base->loc});
    } else {
      callee = member(base, access->name);
    }
  } else {
    callee = evaluate(*node.callee);
  }

  std::optional<BinaryOp> reduction = reductionOf(callee);
  if (node.arguments.size() == 1) {
    const ast::Expr &argument = *node.arguments[0].value;
    const auto *terms = std::get_if<ast::Comprehension>(&argument.node);
    if (terms && terms->isBare && reduction)
      return comprehend(*terms, reduction);
    if (terms && terms->isBare)
      if (std::optional<Value> result = reduceUnpadded(callee, *terms))
        return *result;
  }
  for (const auto &[name, value] : node.arguments)
    arguments.push_back({evaluate(*value), name.text, name.loc});
  return call(callee, arguments);
}

Value Elaborator::call(const Value &callee, ArrayRef<Argument> arguments) {
  if (!callee ||
      llvm::any_of(arguments, [](auto &each) { return !each.value; }))
    return {};
  if (const auto *closure = callee.get<Closure>())
    return callClosure(*closure, arguments);
  if (const auto *builtin = callee.get<const Builtin *>())
    return callBuiltin(**builtin, arguments);
  if (const auto *type = callee.get<DataType>())
    return construct(*type, arguments);
  if (const auto *field = callee.get<FieldType>())
    return callField(*field, arguments);
  const auto *instance = callee.get<Instance *>();
  if (!instance)
    return error(Diag::TypeMismatch, "cannot call " + describe(callee));
  if (!(*instance)->members.contains("call"))
    return error(Diag::TypeMismatch, "cannot call " + describe(callee) +
                                         ", which has no 'fn call'");
  return call((*instance)->members["call"].value, arguments);
}

Value Elaborator::callWith(const Value &callee, ArrayRef<Value> values) {
  return call(callee, llvm::map_to_vector(values, [&](const Value &value) {
                return Argument{value, "", here};
              }));
}

Frame *Elaborator::newFrame(StringRef callee) {
  if (frame->depth >= maxCallDepth) {
    error(Diag::Recursion,
          "calls nest more than " + Twine(maxCallDepth) +
              " deep; recursion must end on a condition that is known at "
              "compile time");
    // Each enclosing call might otherwise try the same again.
    isExhausted |= !foldingUntil;
    return nullptr;
  }
  stepsLeft -= 4 + frame->counters.size();
  Frame &inner = frames.emplace_back();
  inner.caller = frame;
  inner.callSite = here;
  inner.depth = frame->depth + 1;
  inner.isExact = frame->isExact;
  std::string place = isFirstEdition()
                          ? (Twine(here.line) + ":" + Twine(here.column)).str()
                          : std::to_string(here.site);
  inner.path = llvm::xxh3_64bits(
      (Twine(frame->path) + ":" + place + ":" + callee).str());
  inner.counters = frame->counters;
  return &inner;
}

bool Elaborator::bindArguments(const Twine &callee,
                               ArrayRef<ast::Parameter> parameters,
                               ArrayRef<Argument> arguments, bool checksTypes) {
  auto blame = [&](SourceLoc loc, Diag kind, const Twine &message) {
    SaveAndRestore inCaller(frame, frame->caller);
    errorAt(loc, kind, message);
    return false;
  };
  SmallVector<StringRef> names = llvm::map_to_vector(
      parameters, [](const ast::Parameter &each) { return each.name.text; });
  SmallVector<const Argument *> given(parameters.size());
  size_t nextPosition = 0;
  for (const Argument &argument : arguments) {
    size_t position = argument.name.empty()
                          ? nextPosition++
                          : llvm::find(names, argument.name) - names.begin();
    if (position >= names.size() && argument.name.empty())
      return blame(argument.loc, Diag::ArgumentCount,
                   "too many arguments: " + callee + " takes " +
                       listNames(names));
    if (position >= names.size()) {
      std::string hint = suggest(argument.name, names);
      return blame(
          argument.loc, Diag::UnknownArgument,
          callee + " has no argument '" + argument.name + "'" +
              (hint.empty() ? "; it takes " + listNames(names) : hint));
    }
    if (std::exchange(given[position], &argument))
      return blame(argument.loc, Diag::Duplicate,
                   "argument '" + names[position] + "' is given twice");
  }

  bool isBound = true;
  for (auto [parameter, argument] : llvm::zip(parameters, given)) {
    StringRef name = parameter.name.text;
    if (!argument && !parameter.fallback)
      return blame(frame->callSite, Diag::ArgumentCount,
                   callee + " needs its argument '" + name + "'");
    Value value = argument ? argument->value : evaluate(*parameter.fallback);
    if (parameter.type && checksTypes) {
      Value type = evaluateType(*parameter.type);
      SaveAndRestore inCaller(frame, argument ? frame->caller : frame);
      SaveAndRestore at(here, argument ? argument->loc : parameter.name.loc);
      value = coerce(value, type, "argument '" + name + "' of " + callee);
    }
    value = asArgument(value, arguments);
    isBound &= bool(value);
    bind(name, std::move(value));
  }
  return isBound;
}

Value Elaborator::callClosure(Closure closure, ArrayRef<Argument> arguments) {
  const ast::Function &function = *closure.function;
  StringRef name = function.name.text;
  Frame *callee = newFrame(name);
  if (!callee)
    return {};
  SaveAndRestore inCallee(frame, callee);
  SaveAndRestore inClosure(scope, closure.scope);
  SaveAndRestore at(here, function.name.loc);
  frame->isExact |= scope->isExact;
  if (!bindArguments(name.empty() ? "the closure" : ("'" + name + "'").str(),
                     function.parameters, arguments))
    return {};
  applyPrecision(function.precision.get());
  if (function.generates)
    return Generator{&function, frame, scope};
  return runBody(function.body, function.result.get());
}

void Elaborator::applyPrecision(const ast::Expr *precision) {
  if (!precision)
    return;
  SaveAndRestore at(here, precision->loc);
  Value type = evaluate(*precision);
  if (type == DataType{Element::F32}) {
    frame->isExact = true;
    bind("", {});
  } else if (!type.is<None>()) {
    mismatch("f32 as a precision, or none for the program's", type);
  }
}

void Elaborator::beginFunction(const ast::Expr *resultType) {
  Numeric no = Numeric::boolean(false);
  for (Variable **flag : {&frame->skipping, &frame->leaving, &frame->returned})
    *flag = newVariable(no);
  frame->result = newVariable(Unset());
  if (resultType)
    frame->resultType = evaluateType(*resultType);
}

Value Elaborator::runBody(const ast::Block &body, const ast::Expr *resultType) {
  size_t errors = diagnostics.size();
  beginFunction(resultType);
  execute(body.statements);
  Value result = frame->result->value;
  if (isHalted() || frame->skipping->value.isAlways(true))
    return isHalted() ? Value() : result;
  // Poison from an earlier error may have hidden a return.
  if (diagnostics.size() > errors || !frame->resultType ||
      !frame->skipping->value)
    return {};
  if ((result.is<Unset>() || result.isNothing()) && !resultType)
    return Value::nothing();
  return result ? error(Diag::MissingReturn,
                        "this function can end without returning a value")
                : Value();
}
