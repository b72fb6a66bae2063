// A field's parameters as one array, and the field with other values for them.
// An item can thus adapt a network of its own, as in meta-learning.

#include "Elaborate/Build/Parameters.h"

#include "Elaborate/Build/ArrayOps.h"
#include "Elaborate/Build/Converter.h"
#include "Elaborate/Build/TypeOps.h"

using namespace phasec;
using namespace phasec::frontend;

void frontend::findParameters(const Value &value,
                              llvm::DenseSet<const void *> &reached,
                              llvm::SetVector<Tensor *> &parameters) {
  if (const auto *view = value.get<TensorView>()) {
    reached.insert(view->tensor);
    if (view->tensor->role == phase::Role::Param)
      parameters.insert(view->tensor);
  } else if (const Aggregate *aggregate = value.aggregate()) {
    for (const Value &item : aggregate->items)
      findParameters(item, reached, parameters);
  } else if (const auto *instance = value.get<Instance *>()) {
    if (reached.insert(*instance).second)
      for (const auto &[name, member] : (*instance)->members)
        findParameters(member.value, reached, parameters);
  }
}

static Instance *originalOf(const Value &field) {
  Instance *instance = *field.get<Instance *>();
  return instance->original ? instance->original : instance;
}

static int64_t countElements(const llvm::SetVector<Tensor *> &tensors) {
  int64_t count = 0;
  for (const Tensor *tensor : tensors)
    count += sizeOf(tensor->shape);
  return count;
}

llvm::SetVector<Tensor *> Parameters::tensorsOf(const Value &field) {
  llvm::SetVector<Tensor *> tensors;
  if (!field.is<Instance *>()) {
    reporter.mismatch("a field", field);
    return tensors;
  }
  llvm::DenseSet<const void *> reached;
  findParameters(originalOf(field), reached, tensors);
  int64_t count = countElements(tensors);
  if (!count)
    reporter.error(Diag::TypeMismatch,
                   "there is no param in " + describe(field));
  if (count <= maxArraySize)
    return tensors;
  reporter.error(Diag::TooLarge,
                 describe(field) + " has " + Twine(count) +
                     " parameters, and an item can hold at most " +
                     Twine(maxArraySize) + "; take a smaller part of it");
  return {};
}

Value Parameters::valuesOf(const Value &field) {
  SmallVector<Value> parts;
  for (Tensor *tensor : tensorsOf(field)) {
    const Copy *maker = makers.lookup(*field.get<Instance *>());
    MaybeNumeric part = converter.numeric(
        maker && maker->values.contains(tensor) ? maker->values.lookup(tensor)
                                                : Value(flatView(*tensor)));
    if (!part)
      return {};
    parts.push_back(arrayOps.reshape(*part, sizeOf(tensor->shape)));
  }
  return parts.empty() ? Value() : arrayOps.concat(parts);
}

Value Parameters::statesOf(const Value &param) {
  const auto *view = param.get<TensorView>();
  if (!view || view->tensor->role != phase::Role::Param ||
      view->shape().empty() || !view->indices.empty())
    return reporter.mismatch("a whole param that has rows", param);
  if (!mode.inKernel)
    return reporter.error(Diag::Misplaced,
                          "a param has no optimizer yet; ask for its states "
                          "inside an update");
  int64_t rows = view->shape()[0];
  Aggregate list{Aggregate::Kind::List};
  for (Tensor *state : view->tensor->states)
    list.items.emplace_back(
        TensorView{state, {rows, sizeOf(state->shape) / rows}});
  return list;
}

Value Parameters::withValues(const Value &field, const Value &values) {
  llvm::SetVector<Tensor *> tensors = tensorsOf(field);
  if (tensors.empty())
    return {};
  Value all =
      typeOps.coerce(values, DataType{Element::F32, {countElements(tensors)}},
                     "the parameters of " + describe(field));
  if (!all)
    return {};
  Copy &copy = copies.emplace_back();
  if (const Copy *maker = makers.lookup(*field.get<Instance *>()))
    copy.values = maker->values;
  int64_t end = 0;
  for (Tensor *tensor : tensors) {
    int64_t begin = std::exchange(end, end + sizeOf(tensor->shape));
    copy.values[tensor] = arrayOps.slice(all, begin, end);
  }
  return copyOf(Value(originalOf(field)), copy);
}

Value Parameters::copyOf(const Value &value, Copy &copy) {
  SaveAndRestore deeper(budget.nesting, budget.nesting + 1);
  if (!budget.mayNest())
    return {};
  if (const auto *view = value.get<TensorView>()) {
    auto found = copy.values.find(view->tensor);
    if (found == copy.values.end())
      return value;
    Value part = arrayOps.reshape(*found->second.get<Numeric>(), view->layout);
    for (const Numeric &index : view->indices)
      part = arrayOps.subscript(part, index);
    return part;
  }
  if (const Aggregate *aggregate = value.aggregate()) {
    Aggregate result = *aggregate;
    for (Value &item : result.items)
      item = copyOf(item, copy);
    return result;
  }
  if (const auto *closure = value.get<Closure>())
    return Closure{closure->function, copyOf(closure->scope, copy)};
  const auto *instance = value.get<Instance *>();
  if (!instance)
    return value;
  if (Instance *made = copy.instances.lookup(*instance))
    return made;
  Instance &made = instances.emplace_back(**instance);
  made.original = originalOf(value);
  copy.instances[*instance] = &made;
  makers[&made] = &copy;
  for (auto &[name, member] : made.members)
    member.value = copyOf(member.value, copy);
  return &made;
}

/// A function reads its field's members through its scope.
Variable *Parameters::copyOf(Variable *link, Copy &copy) {
  if (link->module)
    return link;
  if (Variable *made = copy.links.lookup(link))
    return made;
  SaveAndRestore deeper(budget.nesting, budget.nesting + 1);
  if (!budget.mayNest())
    return link;
  Variable *made = copy.links[link] = scopes.newVariable({});
  made->name = link->name;
  made->precision = link->precision;
  made->outer = copyOf(link->outer, copy);
  made->value = copyOf(link->value, copy);
  if (link->instance) {
    Value instance = copyOf(Value(link->instance), copy);
    made->instance = instance ? *instance.get<Instance *>() : link->instance;
  }
  return made;
}
