// Inlines calls.

#ifndef PHASEC_FRONTEND_ELABORATE_EVALUATE_INLINER_H
#define PHASEC_FRONTEND_ELABORATE_EVALUATE_INLINER_H

#include "Elaborate/Context/Context.h"

namespace phasec::frontend {

struct InlinerPeers {
  class Builtins &builtins;
  class Comprehensions &comprehensions;
  class Constructors &constructors;
  class Expressions &expressions;
  class Fields &fields;
  class IntegerChecks &integerChecks;
  class Statements &executor;
  class TypeOps &typeOps;
};

class Inliner : Part<InlinerPeers> {
public:
  using Part::Part;

  Value evaluateCall(const ast::Call &node);
  Value callWith(const Value &callee, ArrayRef<Value> values);
  Frame *newFrame(StringRef callee);
  /// Extends `scope` by the arguments, from within the callee's frame.
  bool bindArguments(const Twine &callee, ArrayRef<ast::Parameter> parameters,
                     ArrayRef<Argument> arguments, bool checksTypes = true);
  /// Applies a `precision` clause, which may be null, to the current call.
  void applyPrecision(const ast::Expr *precision);
  void beginFunction(const ast::Expr *resultType);
  Value runBody(const ast::Block &body, const ast::Expr *resultType);

private:
  Value call(const Value &callee, ArrayRef<Argument> arguments);
  Value callClosure(Closure closure, ArrayRef<Argument> arguments);
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_EVALUATE_INLINER_H
