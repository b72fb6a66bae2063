// Variables: which are in scope, and what has been assigned to them.

#ifndef PHASEC_FRONTEND_ELABORATE_CONTEXT_SCOPES_H
#define PHASEC_FRONTEND_ELABORATE_CONTEXT_SCOPES_H

#include "Elaborate/Context/Budget.h"
#include "Elaborate/Context/CallStack.h"

namespace phasec::frontend {

class Observer;

class Scopes {
public:
  Scopes(const CallStack &calls, Budget &budget, const Mode &mode,
         Observer *observer)
      : calls(calls), budget(budget), mode(mode), observer(observer) {}

  /// It is in no scope.
  Variable *newVariable(Value value);
  Variable *bind(StringRef name, Value value);
  /// Null for a member of a field or of a module.
  Variable *findVariable(StringRef name);
  std::vector<Variable *> variablesAssignedIn(const ast::Block &block);
  /// The number that the next variable gets.
  size_t numVariables() const { return variables.size(); }

  /// Assigns, and notes the old value for `undo`.
  void assign(Variable &variable, Value value);
  void undo(size_t firstChange);

  Variable *innermost = nullptr;
  /// The module whose names every other sees.
  Module *prelude = nullptr;
  /// An expression cannot assign the variables that are older than it.
  size_t firstAssignable = 0;
  /// Assignments, with the values that they replaced.
  std::vector<std::pair<Variable *, Value>> changes;

private:
  const CallStack &calls;
  Budget &budget;
  const Mode &mode;
  Observer *observer;
  std::deque<Variable> variables;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_CONTEXT_SCOPES_H
