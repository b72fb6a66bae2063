// Instantiates fields, evaluates declarations, and names instances.

#include "Elaborate/Evaluate/Fields.h"

#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TensorOps.h"
#include "Elaborate/Evaluate/Constructors.h"
#include "Elaborate/Evaluate/Expressions.h"
#include "Elaborate/Evaluate/Inliner.h"
#include "Elaborate/Evaluate/Modules.h"
#include "Elaborate/Evaluate/Statements.h"

#include <array>

using namespace phasec;
using namespace phasec::frontend;
using phase::Role;

static constexpr int64_t stepsPerInstance = 200;

Value Fields::callField(FieldType type, ArrayRef<Argument> arguments) {
  const ast::Field &field = *type.field;
  Frame *callee = inliner.newFrame(field.name.text);
  if (!callee)
    return {};
  SaveAndRestore inCallee(calls.frame, callee);
  SaveAndRestore inField(scopes.innermost, type.scope);
  if (!inliner.bindArguments("'" + field.name.text + "'", field.parameters,
                             arguments))
    return {};
  inliner.applyPrecision(field.precision.get());
  if (field.isOptimizer)
    return Optimizer{&field, calls.frame, scopes.innermost};
  return instantiate(field, nullptr);
}

/// The field's arguments must be in scope.
Value Fields::instantiate(const ast::Field &field, Tensor *parameter) {
  if (!budget.spend(stepsPerInstance))
    return {};
  Instance &instance = instances.emplace_back();
  instance.field = &field;
  instance.parameter = parameter;
  for (const ast::Parameter &argument : field.parameters)
    if (argument.name.text != "_")
      instance.members[argument.name.text].value =
          modules.lookup(argument.name.text);
  SaveAndRestore inInstance(scopes.innermost);
  scopes.bind("", {})->instance = &instance;
  return declareMembers(instance, field.body) ? &instance : Value();
}

/// Returns false if an error has left it unclear what the members are.
bool Fields::declareMembers(Instance &instance, const ast::Block &body) {
  auto define = [&](const ast::Name &name, const Value &value) {
    if (!instance.members
             .insert({name.text, {expressions.observed(name.text, value)}})
             .second)
      reporter.errorAt(name.loc, Diag::Duplicate,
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
    SaveAndRestore at(calls.here, stmt.loc);
    if (stmt.isBroken && !isFunction(stmt)) {
      declare(stmt, instance, define);
      if (std::holds_alternative<ast::If>(stmt.node))
        return false;
    } else if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      MaybeNumeric holds = expressions.evaluateCondition(*choice->condition);
      if (holds && !holds->known)
        reporter.error(Diag::NotCompileTime,
                       "a field's 'if' must be decided at compile time");
      if (!holds || !holds->known ||
          !declareMembers(instance, holds->asInteger() ? choice->then
                                                       : choice->otherwise))
        return false;
    } else if (const auto *check = std::get_if<ast::ExprPtr>(&stmt.node)) {
      if (!expressions.evaluate(**check))
        return false;
    } else if (const auto *served = std::get_if<ast::Serve>(&stmt.node)) {
      serve(*served, instance);
    } else if (!isFunction(stmt)) {
      declare(stmt, instance, define);
    }
  }
  return true;
}

void Fields::declare(
    const ast::Stmt &stmt, Namespace &owner,
    function_ref<void(const ast::Name &, const Value &)> define) {
  SaveAndRestore at(calls.here, stmt.loc);
  const auto *tensor = std::get_if<ast::Tensor>(&stmt.node);
  const auto *update = std::get_if<ast::Update>(&stmt.node);
  if (stmt.isBroken) {
    expressions.observeNames(stmt);
    for (const ast::Name &name : namesDeclaredBy(stmt))
      define(name, {});
  } else if ((tensor || update) && mode.inKernel) {
    reporter.error(Diag::Misplaced,
                   "a field with tensors or updates must be made by a "
                   "module's 'let' or a field's member, not in a kernel");
    if (tensor)
      define(tensor->name, {});
  } else if (tensor) {
    define(tensor->name, declareTensor(*tensor, owner));
  } else if (update) {
    updates.push_back({update, calls.here, calls.frame, scopes.innermost,
                       &owner, owner.numUpdates++});
  } else if (const auto *binding = std::get_if<ast::Binding>(&stmt.node)) {
    executor.destructure(binding->pattern, evaluateGlobal(stmt, *binding),
                         define);
  } else if (const auto *function = std::get_if<ast::Function>(&stmt.node)) {
    define(function->name, Closure{function, scopes.innermost});
  } else if (const auto *structure = std::get_if<ast::Struct>(&stmt.node)) {
    define(structure->name, constructors.declareStruct(*structure));
  } else if (const auto *field = std::get_if<ast::Field>(&stmt.node)) {
    define(field->name, FieldType{field, scopes.innermost});
  } else if (const auto *check = std::get_if<ast::ExprPtr>(&stmt.node)) {
    expressions.evaluate(**check);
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
Value Fields::withTypesOf(const Value &usual, const Value &given) {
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
  return converter.adapt(*number, model->element);
}

Value Fields::evaluateGlobal(const ast::Stmt &stmt,
                             const ast::Binding &binding) {
  if (!scopes.innermost->module ||
      !scopes.innermost->module->overrides.contains(&stmt))
    return executor.evaluateBinding(binding, *binding.value);
  const ast::Expr &given = *scopes.innermost->module->overrides[&stmt];
  Value value = executor.evaluateBinding(binding, given);
  if (llvm::none_of(numbersIn(value), [](const Numeric &number) {
        return number.element == Element::Int;
      }))
    return value;
  // `-D rate=1` must not turn a float's divisions into an integer's.
  if (!spellsFloat(*binding.value) && isFirstEdition())
    return value;
  Value usual = spellsFloat(*binding.value)
                    ? Value(Numeric::real(0))
                    : executor.evaluateBinding(binding, *binding.value);
  SaveAndRestore at(calls.here, given.loc);
  return withTypesOf(usual, value);
}

void Fields::serve(const ast::Serve &serve, Instance &optimizer) {
  Value state = expressions.evaluate(*serve.state);
  const auto *view = state.get<TensorView>();
  Tensor &parameter = *optimizer.parameter;
  if (!view || !view->indices.empty() ||
      view->tensor->element != Element::F32 ||
      view->tensor->declaration.owner != &optimizer ||
      sizeOf(view->layout) != sizeOf(parameter.shape))
    reporter.mismatch("a state of this optimizer that is f32[size]", state);
  else if (!optimizer.served)
    optimizer.served = view->tensor;
  if (!parameter.served)
    parameter.served = optimizer.served;
}

/// Names the instances in `value` that have no name yet.
void Fields::givePaths(const Value &value, const std::string &path) {
  budget.charge(1 + path.size() / 16);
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
  if (!instance || (*instance)->path || !budget.spend(1))
    return;
  (*instance)->path = path;
  for (const auto &[name, member] : (*instance)->members)
    givePaths(member.value, pathOf(**instance, name));
}

/// Numbers the instances that only closures reach.
void Fields::giveRemainingPaths(size_t firstInstance, StringRef prefix) {
  size_t number = 0;
  for (Instance &instance : llvm::drop_begin(instances, firstInstance))
    if (!instance.path)
      givePaths(&instance, (prefix + "." + Twine(number++)).str());
}

Value Fields::declareTensor(const ast::Tensor &declaration, Namespace &owner) {
  using Kind = ast::Tensor::Kind;
  Value value = expressions.evaluateType(*declaration.type);
  const auto *type = value.get<DataType>();
  SaveAndRestore at(calls.here, declaration.name.loc);
  if (!type || type->structure)
    return reporter.mismatch("an array type of numbers for a tensor", value);
  if (declaration.kind == Kind::Param && type->element != Element::F32)
    return reporter.error(Diag::TypeMismatch,
                          "a param must hold f32, not " +
                              spelling(DataType{type->element}));
  Tensor &tensor = tensorOps.tensors.emplace_back();
  tensor.role = declaration.kind == Kind::Param   ? Role::Param
                : declaration.kind == Kind::State ? Role::State
                                                  : Role::Extern;
  tensor.element = type->element;
  tensor.shape = type->shape;
  tensor.declaration = {&declaration, calls.here, calls.frame, scopes.innermost,
                        &owner};
  return TensorView{&tensor, tensor.shape};
}
