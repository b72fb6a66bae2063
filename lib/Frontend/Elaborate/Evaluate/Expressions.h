// Evaluates expressions.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_EXPRESSIONS_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_EXPRESSIONS_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct ExpressionsPeers {
  class Arithmetic &arithmetic;
  class ArrayOps &arrayOps;
  class Axes &axes;
  class Branches &branches;
  class Comprehensions &comprehensions;
  class Converter &converter;
  class Inliner &inliner;
  class IntegerChecks &integerChecks;
  class Modules &modules;
  class Statements &executor;
  class TensorOps &tensorOps;
  class TypeOps &typeOps;
};

class Expressions : Part<ExpressionsPeers> {
public:
  using Part::Part;

  Value evaluate(const ast::Expr &expr);
  /// Leaves a part of a tensor unread.
  Value evaluatePlace(const ast::Expr &expr);
  Value evaluateBase(const ast::Expr &base);
  MaybeNumeric evaluateCondition(const ast::Expr &expr);
  Value member(const Value &base, StringRef name);
  Value evaluateType(const ast::Expr &expr);
  /// Evaluates what a statement with a syntax error names, for the observer.
  void observeNames(const ast::Stmt &broken);
  Value observed(StringRef name, Value value);

private:
  Value evaluate(const ast::Literal &literal);
  Value evaluate(const ast::Name &name);
  Value evaluate(const ast::Unary &node);
  Value evaluate(const ast::Binary &node);
  Value evaluate(const ast::Range &range);
  Value evaluate(const ast::Index &node);
  Value evaluate(const ast::Member &node);
  Value evaluate(const ast::Tuple &tuple);
  Value evaluate(const ast::Array &array);
  Value evaluate(const ast::Function &node);
  Value evaluate(const ast::Call &node);
  Value evaluate(const ast::If &choice);
  Value evaluate(const ast::Comprehension &node);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_EXPRESSIONS_H
