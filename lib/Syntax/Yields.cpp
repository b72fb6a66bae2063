// Checks that a function with `yield` has the form of a generator: set-up, and
// then one loop whose iteration yields at most once.

#include "Parser.h"

using namespace phasec;
using namespace phasec::syntax;

namespace {
/// What the paths through some statements do.
struct Paths {
  bool mayYield = false;
  /// Whether one can reach their end without a yield.
  bool maySkip = true;
  /// Whether one can reach their end after a yield.
  bool mayEndYielded = false;
  /// Whether one can `continue` without a yield.
  bool mayContinueEmpty = false;
};

class YieldChecker {
public:
  explicit YieldChecker(Diagnostics &diagnostics) : diagnostics(diagnostics) {}

  Paths follow(ArrayRef<ast::Stmt> statements, Paths paths = {});
  void report(SourceLoc loc, const Twine &message) {
    diagnostics.push_back({Diag::InvalidGenerator, {loc}, message.str()});
  }

  std::optional<SourceLoc> returnedValue;
  bool hasLeft = false;

private:
  Diagnostics &diagnostics;
};
} // namespace

Paths YieldChecker::follow(ArrayRef<ast::Stmt> statements, Paths paths) {
  for (const ast::Stmt &stmt : statements) {
    if (std::holds_alternative<ast::Yield>(stmt.node)) {
      if (paths.mayEndYielded)
        report(stmt.loc, "an iteration may yield only once");
      paths.mayYield = paths.mayEndYielded = true;
      paths.maySkip = false;
    } else if (const auto *jump = std::get_if<ast::Jump>(&stmt.node)) {
      if (jump->value)
        returnedValue = stmt.loc;
      if (jump->kind == ast::Jump::Kind::Continue)
        paths.mayContinueEmpty |= paths.maySkip;
      else
        hasLeft = true;
      paths.maySkip = paths.mayEndYielded = false;
    } else if (const auto *choice = std::get_if<ast::If>(&stmt.node)) {
      Paths a = follow(choice->then.statements, paths);
      Paths b = follow(choice->otherwise.statements, paths);
      paths = {a.mayYield || b.mayYield, a.maySkip || b.maySkip,
               a.mayEndYielded || b.mayEndYielded,
               a.mayContinueEmpty || b.mayContinueEmpty};
    } else if (const auto *loop = std::get_if<ast::Loop>(&stmt.node)) {
      if (follow(loop->body.statements).mayYield)
        report(stmt.loc, "only the loop that ends a generator may yield");
    }
  }
  return paths;
}

void syntax::analyzeYields(ast::Function &function, Diagnostics &diagnostics) {
  YieldChecker checker(diagnostics);
  ArrayRef<ast::Stmt> body = function.body.statements;
  const ast::Loop *loop =
      body.empty() ? nullptr : std::get_if<ast::Loop>(&body.back().node);
  if (checker.follow(body.drop_back(loop ? 1 : 0)).mayYield)
    return checker.report(function.name.loc,
                          "a generator yields only inside its last loop");

  checker.hasLeft = false;
  Paths iteration = loop ? checker.follow(loop->body.statements) : Paths();
  function.generates = iteration.mayYield;
  function.mayEndEarly = checker.hasLeft;
  function.alwaysYields = !iteration.maySkip && !iteration.mayContinueEmpty;
  if (!function.generates && function.limit)
    checker.report(function.limit->loc, "only a generator has a 'limit'");
  if (function.generates && checker.returnedValue)
    checker.report(*checker.returnedValue, "a generator returns no value");
  if (function.generates && function.kind != ast::Function::Kind::Plain)
    checker.report(function.name.loc, "only an 'fn' can be a generator");
}
