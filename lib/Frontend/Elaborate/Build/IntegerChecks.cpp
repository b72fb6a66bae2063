// Where whole numbers would silently give what their author did not mean: 2^18,
// 1/3 as a float, and loops whose arithmetic needs more than 32 bits.

#include "Elaborate/Build/IntegerChecks.h"

#include "Sources.h"

#include <cmath>

using namespace phasec;
using namespace phasec::frontend;

static const Numeric *untypedInteger(const Value &value) {
  const auto *number = value.get<Numeric>();
  return number && number->element == Element::Int && number->isScalar()
             ? number
             : nullptr;
}

bool IntegerChecks::refusesAsPower(const ast::Binary &node, const Value &left,
                                   const Value &right) {
  const Numeric *a = untypedInteger(left), *b = untypedInteger(right);
  bool isSpeltAsPower =
      !node.touchesHex && (node.isTight || (node.before && node.after) ||
                           node.after == 2 || node.after == 3);
  auto liesIn = [](const Numeric *x, int64_t low, int64_t high) {
    return x->asInteger() >= low && x->asInteger() <= high;
  };
  bool isKnownPower = isSpeltAsPower && a && b && !a->reach && !b->reach &&
                      !liesIn(a, -1, 1) && !liesIn(b, 0, 1) &&
                      liesIn(b, -63, 63);
  auto isBase = [](std::optional<int64_t> x) { return x == 2 || x == 10; };
  bool hasBase =
      isBase(node.before) &&
      (node.isTight || std::holds_alternative<ast::Literal>(node.left->node));
  auto isDigit = [](std::optional<int64_t> x) { return x >= 2 && x <= 9; };
  bool hasDigit = node.isTight && (isDigit(node.before) || isDigit(node.after));
  if (!left || !right || !(isKnownPower || hasBase || hasDigit))
    return false;
  std::string power = node.after ? std::to_string(*node.after) : "n";
  std::string base = node.before ? std::to_string(*node.before) : "x";
  return reporter.refuse(
      Diag::Misleading,
      "'^' is exclusive or, not a power; write " +
          (node.before == 2 ? "1 << " + power + " or " : std::string()) +
          "pow(" + base + ", " + power +
          "), or for exclusive or a hexadecimal number and spaces: x ^ 0x2");
}

Value IntegerChecks::noteTruncation(const ast::Binary &node, const Value &left,
                                    const Value &right, const Value &quotient) {
  const Numeric *a = untypedInteger(left), *b = untypedInteger(right);
  if (!a || !b || !quotient || a->reach || b->reach || isFirstEdition() ||
      a->asInteger() % b->asInteger() == 0 || isLibraryFile(*calls.here.file))
    return quotient;
  auto isLiteral = [](const ast::Expr *expr) {
    if (const auto *negated = std::get_if<ast::Unary>(&expr->node))
      expr = negated->operand.get();
    return std::holds_alternative<ast::Literal>(expr->node);
  };
  // 1024 / 3 is likelier a size than a fraction.
  constexpr int64_t largestFraction = 8;
  Numeric result = *quotient.get<Numeric>();
  bool isSpelt = isLiteral(node.left.get()) &&
                 (isLiteral(node.right.get()) || !result.asInteger()) &&
                 std::abs(result.asInteger()) < largestFraction;
  result.truncation = &truncations.emplace_back(
      a->asInteger(), b->asInteger(), calls.here,
      isSpelt               ? Truncation::Look::Literal
      : !result.asInteger() ? Truncation::Look::Vanished
                            : Truncation::Look::Size);
  return result;
}

bool IntegerChecks::refusesAsFloat(const Numeric &number) {
  if (!number.known && number.reach > INT32_MAX &&
      !isLibraryFile(*calls.here.file))
    return reporter.refuse(
        Diag::Arithmetic,
        "a whole number that follows from a loop's index may not fit "
        "in i32 before it becomes a float here; convert the index "
        "with f32(i), or with i32(i) to let it wrap");
  if (!number.truncation)
    return false;
  auto [a, b, loc, look] = *number.truncation;
  SourceLoc use = calls.here;
  for (Frame *call = calls.frame; isLibraryFile(*use.file) && call->caller;
       call = call->caller)
    use = call->callSite;
  std::string division = (Twine(a) + " / " + Twine(b)).str();
  std::string where = use.file == loc.file && use.line != loc.line
                          ? " on line " + std::to_string(use.line)
                          : "";
  reporter.diagnostics.push_back(
      {Diag::Misleading,
       {loc},
       (division + " is the whole number " + Twine(a / b) +
        ", which then meets a float" + where + "; write " + Twine(a) + ".0 / " +
        Twine(b) + " for the fraction, or int(" + division + ") to drop it")
           .str()});
  budget.abandonFolding();
  return true;
}

Value IntegerChecks::asArgument(const Value &value,
                                ArrayRef<Argument> arguments) {
  const auto *number = value.get<Numeric>();
  if (!number || !number->truncation)
    return value;
  // The prelude's functions are the language's own, as operators are.
  Variable *link = scopes.innermost;
  while (!link->module)
    link = link->outer;
  auto holdsFloats = [](const Argument &argument) {
    const auto *view = argument.value.get<TensorView>();
    return view ? isFloat(view->tensor->element)
                : llvm::any_of(numbersIn(argument.value),
                               [](auto &x) { return isFloat(x.element); });
  };
  if (link->module == scopes.prelude &&
      (number->truncation->look == Truncation::Look::Literal ||
       llvm::any_of(arguments, holdsFloats))) {
    refusesAsFloat(*number);
    return {};
  }
  Numeric passed = *number;
  passed.truncation = lastingTruncation(passed);
  return passed;
}

/// A bound on the magnitude of a number that would have no type if its loops
/// were unrolled.
static std::optional<double> reachOf(const Numeric &number) {
  if (!number.known)
    return number.reach;
  if (number.element != Element::Int)
    return std::nullopt;
  double most = 0;
  for (Scalar x : *number.known)
    most = std::max(most, std::abs(double(x.integer)));
  return most;
}

Numeric IntegerChecks::withReach(Numeric number, std::optional<double> reach) {
  if (number.element != Element::Int && number.element != Element::I32)
    return number;
  number.reach = reach;
  mayHaveWrapped |= !number.known && reach > INT32_MAX;
  return number;
}

Numeric IntegerChecks::asOneOf(Numeric number, ArrayRef<Numeric> choices) {
  double most = 0;
  for (const Numeric &choice : choices) {
    std::optional<double> reach = reachOf(choice);
    if (!reach)
      return number;
    most = std::max(most, *reach);
  }
  return withReach(std::move(number), most);
}

Numeric IntegerChecks::asResultOf(Numeric number, BinaryOp op, const Numeric &a,
                                  const Numeric &b) {
  if (!isInteger(number.element))
    return number;
  if (op >= BinaryOp::Add && op <= BinaryOp::Multiply)
    for (const Numeric *operand : {&a, &b})
      if (!number.truncation)
        number.truncation = number.known && !a.reach && !b.reach
                                ? operand->truncation
                                : lastingTruncation(*operand);
  if (op == BinaryOp::Divide)
    number.truncation = lastingTruncation(a);
  if (!a.reach && !b.reach)
    return number;
  std::optional<double> x = reachOf(a), y = reachOf(b);
  if (!x || !y)
    return number;
  switch (op) {
  case BinaryOp::Add:
  case BinaryOp::Subtract:
  case BinaryOp::BitOr:
  case BinaryOp::BitXor:
    return withReach(number, *x + *y);
  case BinaryOp::Multiply:
    return withReach(number, *x * *y);
  case BinaryOp::ShiftLeft:
    return withReach(number, *x * std::exp2(std::min(*y, 64.0)));
  case BinaryOp::Divide:
    return withReach(number,
                     b.known && b.isScalar() ? *x / std::max(*y, 1.0) : *x);
  case BinaryOp::ShiftRight:
    return withReach(number, x);
  case BinaryOp::Remainder:
  case BinaryOp::BitAnd:
    return withReach(number, std::min(*x, *y));
  default:
    return withReach(number, std::max(*x, *y));
  }
}

bool IntegerChecks::refusesCount(int64_t count, int64_t limit) {
  return count > limit &&
         reporter.refuse(
             Diag::OutOfRange,
             "a count of " + Twine(count) + " is above its limit of " +
                 Twine(limit) +
                 "; raise the limit, or leave it out where the count is "
                 "known at compile time");
}
