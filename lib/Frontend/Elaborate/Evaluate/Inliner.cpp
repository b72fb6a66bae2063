// Inlines calls.

#include "Elaborate/Evaluate/Inliner.h"

#include "Elaborate/Build/IntegerChecks.h"
#include "Elaborate/Build/TypeOps.h"
#include "Elaborate/Context/Observer.h"
#include "Elaborate/Evaluate/Builtins.h"
#include "Elaborate/Evaluate/Comprehensions.h"
#include "Elaborate/Evaluate/Constructors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Fields.h"
#include "Elaborate/Evaluate/Statements.h"
#include "llvm/Support/xxhash.h"

using namespace phasec;
using namespace phasec::frontend;

static constexpr unsigned maxCallDepth = 64;

Value Inliner::evaluateCall(const ast::Call &node) {
  SmallVector<Argument> arguments;
  Value callee;
  if (const auto *access = std::get_if<ast::Member>(&node.callee->node)) {
    Value base = expressions.evaluateBase(*access->base);
    const Aggregate *self = base.aggregate(Aggregate::Kind::Struct);
    if (self && self->structure->functions.contains(access->name)) {
      callee = self->structure->functions.lookup(access->name);
      arguments.push_back({base, "", access->base->loc});
      if (observer)
        observer->sawOwner(access->name, base);
    } else {
      callee = expressions.member(base, access->name);
    }
    expressions.observed(access->name, callee);
  } else {
    callee = expressions.evaluate(*node.callee);
  }

  std::optional<BinaryOp> reduction = builtins.reductionOf(callee);
  if (node.arguments.size() == 1) {
    const ast::Expr &argument = *node.arguments[0].value;
    const auto *terms = std::get_if<ast::Comprehension>(&argument.node);
    if (terms && terms->isBare && reduction)
      return comprehensions.comprehend(*terms, reduction);
    if (terms && terms->isBare)
      if (std::optional<Value> result =
              comprehensions.reduceUnpadded(callee, *terms))
        return *result;
  }
  for (const auto &[name, value] : node.arguments)
    arguments.push_back({expressions.evaluate(*value), name.text, name.loc});
  size_t errors = reporter.diagnostics.size();
  Value result = call(callee, arguments);
  if (reporter.diagnostics.size() > errors &&
      (callee.isNumeric() ||
       reporter.diagnostics.back().kind == Diag::ArgumentCount))
    reporter.diagnostics.back().message +=
        hintForCall(ast::lastNameOf(*node.callee));
  if (observer)
    observer->sawCall(ast::lastNameOf(*node.callee), arguments, result);
  return result;
}

Value Inliner::call(const Value &callee, ArrayRef<Argument> arguments) {
  if (!callee ||
      llvm::any_of(arguments, [](auto &each) { return !each.value; }))
    return {};
  if (const auto *closure = callee.get<Closure>())
    return callClosure(*closure, arguments);
  if (const auto *builtin = callee.get<const Builtin *>())
    return builtins.callBuiltin(**builtin, arguments);
  if (const auto *type = callee.get<DataType>())
    return constructors.construct(*type, arguments);
  if (const auto *field = callee.get<FieldType>())
    return fields.callField(*field, arguments);
  const auto *instance = callee.get<Instance *>();
  if (!instance)
    return reporter.error(
        Diag::TypeMismatch,
        "cannot call " + describe(callee) +
            (callee.is<StringRef>()
                 ? "; pass the function itself, without quotes"
                 : ""));
  if (!(*instance)->members.contains("call"))
    return reporter.error(Diag::TypeMismatch, "cannot call " +
                                                  describe(callee) +
                                                  ", which has no 'fn call'");
  return call((*instance)->members["call"].value, arguments);
}

Value Inliner::callWith(const Value &callee, ArrayRef<Value> values) {
  return call(callee, llvm::map_to_vector(values, [&](const Value &value) {
                return Argument{value, "", calls.here};
              }));
}

Frame *Inliner::newFrame(StringRef callee) {
  if (calls.frame->depth >= maxCallDepth) {
    reporter.error(
        Diag::Recursion,
        "calls nest more than " + Twine(maxCallDepth) +
            " deep; recursion must end on a condition that is known at "
            "compile time");
    // Each enclosing call might otherwise try the same again.
    budget.isExhausted |= !budget.isFolding();
    return nullptr;
  }
  budget.charge(4 + calls.frame->counters.size());
  Frame &inner = calls.add({});
  inner.caller = calls.frame;
  inner.callSite = calls.here;
  inner.depth = calls.frame->depth + 1;
  inner.precision = calls.frame->precision;
  std::string place =
      isFirstEdition()
          ? (Twine(calls.here.line) + ":" + Twine(calls.here.column)).str()
          : std::to_string(calls.here.site);
  inner.path = llvm::xxh3_64bits(
      (Twine(calls.frame->path) + ":" + place + ":" + callee).str());
  inner.counters = calls.frame->counters;
  return &inner;
}

bool Inliner::bindArguments(const Twine &callee,
                            ArrayRef<ast::Parameter> parameters,
                            ArrayRef<Argument> arguments, bool checksTypes) {
  auto blame = [&](SourceLoc loc, Diag kind, const Twine &message) {
    SaveAndRestore inCaller(calls.frame, calls.frame->caller);
    reporter.errorAt(loc, kind, message);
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
      std::string hint = hintForArgument(argument.name, names);
      return blame(
          argument.loc, Diag::UnknownArgument,
          callee + " has no argument '" + argument.name + "'" +
              (hint.empty() ? "; it takes " + listNames(names) : hint));
    }
    if (std::exchange(given[position], &argument))
      return blame(argument.loc, Diag::Duplicate,
                   "argument '" + names[position] + "' is given twice; " +
                       callee + " takes " + listNames(names) +
                       ", in that order");
  }

  bool isBound = true;
  for (auto [parameter, argument] : llvm::zip(parameters, given)) {
    StringRef name = parameter.name.text;
    if (!argument && !parameter.fallback)
      return blame(calls.frame->callSite, Diag::ArgumentCount,
                   callee + " needs its argument '" + name + "'" +
                       (names[0] == "self"
                            ? "; a field's function takes no 'self'"
                            : ""));
    Value value =
        argument ? argument->value : expressions.evaluate(*parameter.fallback);
    if (parameter.type && checksTypes) {
      Value type = expressions.evaluateType(*parameter.type);
      SaveAndRestore inCaller(calls.frame,
                              argument ? calls.frame->caller : calls.frame);
      SaveAndRestore at(calls.here,
                        argument ? argument->loc : parameter.name.loc);
      value =
          typeOps.coerce(value, type, "argument '" + name + "' of " + callee);
    }
    value = integerChecks.asArgument(value, arguments);
    isBound &= bool(value);
    scopes.bind(name, std::move(value));
  }
  return isBound;
}

Value Inliner::callClosure(Closure closure, ArrayRef<Argument> arguments) {
  const ast::Function &function = *closure.function;
  StringRef name = function.name.text;
  Frame *callee = newFrame(name);
  if (!callee)
    return {};
  SaveAndRestore inCallee(calls.frame, callee);
  SaveAndRestore inClosure(scopes.innermost, closure.scope);
  SaveAndRestore at(calls.here, function.name.loc);
  calls.frame->precision =
      std::max(calls.frame->precision, scopes.innermost->precision);
  if (!bindArguments(name.empty() ? "the closure" : ("'" + name + "'").str(),
                     function.parameters, arguments))
    return {};
  applyPrecision(function.precision.get());
  Variable *bound = scopes.innermost;
  Value result = function.generates
                     ? Generator{&function, calls.frame, scopes.innermost}
                     : runBody(function.body, function.result.get());
  if (observer)
    observer->sawSpecialization(name, bound, closure.scope, result);
  return result;
}

void Inliner::applyPrecision(const ast::Expr *precision) {
  if (!precision)
    return;
  SaveAndRestore at(calls.here, precision->loc);
  Value type = expressions.evaluate(*precision);
  bool isF32 = type == DataType{Element::F32};
  if (isF32 || type == DataType{Element::F16}) {
    calls.frame->precision =
        std::max(calls.frame->precision,
                 isF32 ? AskedPrecision::F32 : AskedPrecision::F16);
    scopes.bind("", {});
  } else if (!type.is<None>()) {
    reporter.mismatch("f32 or f16 as a precision, or none for the program's",
                      type);
  }
}

void Inliner::beginFunction(const ast::Expr *resultType) {
  Numeric no = Numeric::boolean(false);
  for (Variable **flag :
       {&calls.frame->skipping, &calls.frame->leaving, &calls.frame->returned})
    *flag = scopes.newVariable(no);
  calls.frame->result = scopes.newVariable(Unset());
  if (resultType)
    calls.frame->resultType = expressions.evaluateType(*resultType);
}

Value Inliner::runBody(const ast::Block &body, const ast::Expr *resultType) {
  size_t errors = reporter.diagnostics.size();
  beginFunction(resultType);
  executor.execute(body.statements);
  Value result = calls.frame->result->value;
  if (budget.isHalted() || calls.frame->skipping->value.isAlways(true))
    return budget.isHalted() ? Value() : result;
  // Poison from an earlier error may have hidden a return.
  if (reporter.diagnostics.size() > errors || !calls.frame->resultType ||
      !calls.frame->skipping->value)
    return {};
  if ((result.is<Unset>() || result.isNothing()) && !resultType)
    return Value::nothing();
  return result
             ? reporter.error(Diag::MissingReturn,
                              "this function can end without returning a value")
             : Value();
}
