// Instantiates fields, evaluates declarations, and names instances.

#include "Elaborate/Elaborator.h"

#include <array>

using namespace phasec;
using namespace phasec::frontend;

static constexpr int64_t stepsPerInstance = 200;

Value Elaborator::callField(FieldType type, ArrayRef<Argument> arguments) {
  const ast::Field &field = *type.field;
  Frame *callee = newFrame(field.name.text);
  if (!callee)
    return {};
  SaveAndRestore inCallee(frame, callee);
  SaveAndRestore inField(scope, type.scope);
  if (!bindArguments("'" + field.name.text + "'", field.parameters, arguments))
    return {};
  applyPrecision(field.precision.get());
  if (field.isOptimizer)
    return Optimizer{&field, frame, scope};
  return instantiate(field, nullptr);
}

/// The field's arguments must be in scope.
Value Elaborator::instantiate(const ast::Field &field, Tensor *parameter) {
  if (!spend(stepsPerInstance))
    return {};
  Instance &instance = instances.emplace_back();
  instance.field = &field;
  instance.parameter = parameter;
  for (const ast::Parameter &argument : field.parameters)
    if (argument.name.text != "_")
      instance.members[argument.name.text].value = lookup(argument.name.text);
  SaveAndRestore inInstance(scope);
  bind("", {})->instance = &instance;
  return declareMembers(instance, field.body) ? &instance : Value();
}

/// Returns false if an error has left it unclear what the members are.
bool Elaborator::declareMembers(Instance &instance, const ast::Block &body) {
  auto define = [&](const ast::Name &name, const Value &value) {
    if (!instance.members.insert({name.text, {value}}).second)
      errorAt(name.loc, Diag::Duplicate,
              "'" + name.text + "' is declared twice");
  };
  // Functions come first, so that any member can call them.
  auto isFunction = [](const ast::Stmt &stmt) {
    return std::holds_alternative<ast::Function>(stmt.node);
  };
  for (const ast::Stmt &stmt :
       llvm::make_filter_range(body.statements, isFunction))
    declare(stmt, instance, define);

  for (const ast::Stmt &stmt : body.statements) {
    SaveAndRestore at(here, stmt.loc);
    if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      MaybeNumeric holds = evaluateCondition(*choice->condition);
      if (holds && !holds->known)
        error(Diag::NotCompileTime,
              "a field's 'if' must be decided at compile time");
      if (!holds || !holds->known ||
          !declareMembers(instance, holds->asInteger() ? choice->then
                                                       : choice->otherwise))
        return false;
    } else if (const auto *check = std::get_if<ast::ExprPtr>(&stmt.node)) {
      if (!evaluate(**check))
        return false;
    } else if (const auto *served = std::get_if<ast::Serve>(&stmt.node)) {
      serve(*served, instance);
    } else if (!isFunction(stmt)) {
      declare(stmt, instance, define);
    }
  }
  return true;
}

void Elaborator::declare(
    const ast::Stmt &stmt, Namespace &owner,
    function_ref<void(const ast::Name &, const Value &)> define) {
  SaveAndRestore at(here, stmt.loc);
  const auto *tensor = std::get_if<ast::Tensor>(&stmt.node);
  const auto *update = std::get_if<ast::Update>(&stmt.node);
  if ((tensor || update) && mode.inKernel) {
    error(Diag::Misplaced,
          "a field with tensors or updates must be made by a "
          "module's 'let' or a field's member, not in a kernel");
    if (tensor)
      define(tensor->name, {});
  } else if (tensor) {
    define(tensor->name, declareTensor(*tensor, owner));
  } else if (update) {
    updates.push_back({update, here, frame, scope, &owner, owner.numUpdates++});
  } else if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
    destructure(binding->pattern, evaluateGlobal(stmt, *binding), define);
  } else if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
    define(function->name, Closure{function, scope});
  } else if (const auto *structure = std::get_if<ast::Struct>(&stmt.node)) {
    define(structure->name, declareStruct(*structure));
  } else if (const auto *field = std::get_if<ast::Field>(&stmt.node)) {
    define(field->name, FieldType{field, scope});
  } else if (const auto *check = std::get_if<ast::ExprPtr>(&stmt.node)) {
    evaluate(**check);
  }
}

/// Whether it is a float's literal, or an `if` that may give one.
static bool spellsFloat(const ast::Expr &expr) {
  if (const auto *choice = std::get_if<ast::If>(&expr.node))
    return llvm::any_of(std::array{&choice->then, &choice->otherwise},
                        [](const ast::Block *side) {
                          return spellsFloat(*std::get<ast::ExprPtr>(
                              side->statements.back().node));
                        });
  const auto *literal = std::get_if<ast::Literal>(&expr.node);
  return literal && std::holds_alternative<double>(literal->value);
}

/// `given`, with its untyped integers in the types that `usual` has there.
Value Elaborator::withTypesOf(const Value &usual, const Value &given) {
  const Aggregate *a = usual.aggregate(), *b = given.aggregate();
  if (a && b && a->items.size() == b->items.size()) {
    Aggregate result = *b;
    for (auto [model, item] : llvm::zip(a->items, result.items))
      item = withTypesOf(model, item);
    return result;
  }
  const auto *model = usual.get<Numeric>(), *number = given.get<Numeric>();
  if (!model || !number || number->element != Element::Int ||
      model->element == Element::Bool)
    return given;
  return adapt(*number, model->element);
}

Value Elaborator::evaluateGlobal(const ast::Stmt &stmt,
                                 const ast::Binding &binding) {
  if (!scope->module || !scope->module->overrides.contains(&stmt))
    return evaluateBinding(binding, *binding.value);
  const ast::Expr &given = *scope->module->overrides[&stmt];
  Value value = evaluateBinding(binding, given);
  if (llvm::none_of(numbersIn(value), [](const Numeric &number) {
        return number.element == Element::Int;
      }))
    return value;
  // `-D rate=1` must not turn a float's divisions into an integer's.
  if (!spellsFloat(*binding.value) && isFirstEdition())
    return value;
  Value usual = spellsFloat(*binding.value)
                    ? Value(Numeric::real(0))
                    : evaluateBinding(binding, *binding.value);
  SaveAndRestore at(here, given.loc);
  return withTypesOf(usual, value);
}

void Elaborator::serve(const ast::Serve &serve, Instance &optimizer) {
  Value state = evaluate(*serve.state);
  const auto *view = state.get<TensorView>();
  Tensor &parameter = *optimizer.parameter;
  if (!view || !view->indices.empty() ||
      view->tensor->element != Element::F32 ||
      view->tensor->declaration.owner != &optimizer ||
      sizeOf(view->layout) != sizeOf(parameter.shape))
    mismatch("a state of this optimizer that is f32[size]", state);
  else if (!optimizer.served)
    optimizer.served = view->tensor;
  if (!parameter.served)
    parameter.served = optimizer.served;
}

std::string Elaborator::pathOf(const Namespace &owner, StringRef member) {
  return (*owner.path + (owner.path->empty() ? "" : ".") + member).str();
}

/// Names the instances in `value` that have no name yet.
void Elaborator::givePaths(const Value &value, const std::string &path) {
  stepsLeft -= 1 + path.size() / 16;
  if (const Aggregate *aggregate = value.aggregate()) {
    for (auto [i, item] : llvm::enumerate(aggregate->items))
      if (item.aggregate() || item.is<Instance *>())
        givePaths(item,
                  path + "." +
                      (aggregate->names.empty() ? std::to_string(i)
                                                : aggregate->names[i].str()));
    return;
  }
  const auto *instance = value.get<Instance *>();
  if (!instance || (*instance)->path || !spend(1))
    return;
  (*instance)->path = path;
  for (const auto &[name, member] : (*instance)->members)
    givePaths(member.value, pathOf(**instance, name));
}

/// Numbers the instances that only closures reach.
void Elaborator::giveRemainingPaths(size_t firstInstance, StringRef prefix) {
  size_t number = 0;
  for (Instance &instance : llvm::drop_begin(instances, firstInstance))
    if (!instance.path)
      givePaths(&instance, (prefix + "." + Twine(number++)).str());
}
