// Variables: which are in scope, and what has been assigned to them.

#include "Elaborate/Context/Scopes.h"

#include "Elaborate/Context/Observer.h"

using namespace phasec;
using namespace phasec::frontend;

Variable *Scopes::newVariable(Value value) {
  budget.charge(2);
  Variable &variable = variables.emplace_back();
  variable.value = std::move(value);
  variable.number = variables.size() - 1;
  return &variable;
}

Variable *Scopes::bind(StringRef name, Value value) {
  if (observer)
    observer->sawValue(name, value);
  Variable *variable = newVariable(std::move(value));
  variable->name = name == "_" ? "" : name;
  variable->outer = innermost;
  variable->precision = calls.frame->precision;
  return innermost = variable;
}

Variable *Scopes::findVariable(StringRef name) {
  for (Variable *link = innermost; link; link = link->outer) {
    if (link->name == name)
      return link;
    if (link->instance && link->instance->members.contains(name))
      break;
  }
  return nullptr;
}

std::vector<Variable *> Scopes::variablesAssignedIn(const ast::Block &block) {
  std::vector<Variable *> assigned;
  for (StringRef name : block.assigned) {
    Variable *variable = findVariable(name);
    if (variable && variable->owner == calls.frame)
      assigned.push_back(variable);
  }
  llvm::sort(assigned, [](auto *a, auto *b) { return a->number < b->number; });
  return assigned;
}

void Scopes::assign(Variable &variable, Value value) {
  std::swap(variable.value, value);
  // Only run-time control flow has to look back.
  if (mode.inKernel)
    changes.emplace_back(&variable, std::move(value));
}

void Scopes::undo(size_t firstChange) {
  for (; changes.size() > firstChange; changes.pop_back())
    changes.back().first->value = std::move(changes.back().second);
}
