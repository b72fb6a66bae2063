// Runs blocks, bindings and jumps.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_STATEMENTS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_STATEMENTS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

/// The start of a scan's iteration, where a `break` can still be a guard.
struct IterationStart {
  size_t changes, variables;
  /// Whether it is the loop in which a generator yields.
  bool yields;
};

struct StatementsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Assignments &assignments;
  class Branches &branches;
  class Converter &converter;
  class Expressions &expressions;
  class Inliner &inliner;
  class Loops &loops;
  class Scans &scans;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Statements : Part<StatementsPeers> {
public:
  using Part::Part;

  void execute(ArrayRef<ast::Stmt> statements,
               std::optional<IterationStart> start = std::nullopt,
               int earlierJumps = 0);
  Value evaluateBlock(const ast::Block &block);
  Value evaluateBinding(const ast::Binding &binding, const ast::Expr &value);
  void
  destructure(const ast::Pattern &pattern, const Value &value,
              function_ref<void(const ast::Name &, const Value &)> bindOne);
  void bindPattern(const ast::Pattern &pattern, const Value &value);

private:
  /// Runs the rest of a block, on the paths that took none of its `jumps`.
  void executeAfterJumps(ArrayRef<ast::Stmt> statements, int jumps);
  /// The variables bound since `before`, if a branch that began there, and at
  /// `firstChange`, can end here and forget nothing that is known in it.
  std::optional<std::vector<Variable *>> bindingsToPassOn(Variable *before,
                                                          size_t firstChange);
  void execute(const ast::Stmt &stmt);
  void execute(const ast::Jump &jump);
  bool isGuardable(const ast::Stmt &stmt, IterationStart start);
  void execute(const ast::If &choice);
  void execute(const ast::Yield &yield);
  /// Goes on after a statement that has a syntax error.
  void skip(const ast::Stmt &broken);
  /// Makes unknown whatever the function does from here on.
  void giveUp();
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_STATEMENTS_H
