// The syntax tree. Its names point into the source text, and so does each
// node's `text`, which is the range that the node covers.

#ifndef PHASEC_SYNTAX_AST_H
#define PHASEC_SYNTAX_AST_H

#include "phasec/Syntax/Lexer.h"

#include "llvm/ADT/STLFunctionalExtras.h"

#include <memory>
#include <optional>
#include <variant>

namespace phasec::syntax {

enum class UnaryOp : uint8_t {
  Negate,
  Not,
  Complement,
  // These are spelt as functions.
  Exp,
  Log,
  Sin,
  Cos,
  Tanh,
  Sqrt,
  Abs,
  Floor
};

enum class BinaryOp : uint8_t {
  Or,
  And,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  BitOr,
  BitXor,
  BitAnd,
  ShiftLeft,
  ShiftRight,
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  MatrixProduct,
  // These are spelt as functions.
  Min,
  Max,
  Atan2
};

StringRef spelling(UnaryOp op);
StringRef spelling(BinaryOp op);

inline bool isComparison(BinaryOp op) {
  return op >= BinaryOp::Equal && op <= BinaryOp::GreaterEqual;
}

namespace ast {

struct Expr;
struct Stmt;
/// Null where the source leaves an optional part out.
using ExprPtr = std::unique_ptr<Expr>;

struct Name {
  StringRef text;
  SourceLoc loc;
};

struct Block {
  std::vector<Stmt> statements;
  /// The names that are assigned anywhere inside.
  std::vector<StringRef> assigned;
  /// With its braces. One that is never closed reaches to what follows it.
  StringRef text;
};

struct File : Block {
  std::vector<Token> tokens, comments;
  /// An error for each statement that can never run.
  Diagnostics unreachable;
};

/// A name, or a tuple of patterns.
struct Pattern {
  Name name;
  std::vector<Pattern> parts;
};

struct Parameter {
  Name name;
  ExprPtr type;
  ExprPtr fallback;
  StringRef text;
};

/// The name is empty if the argument goes by its position.
struct Argument {
  Name name;
  ExprPtr value;
};

/// `for pattern in source`, or `while condition`.
struct LoopHead {
  Pattern pattern;
  ExprPtr source;
  ExprPtr condition;
  ExprPtr limit;
};

/// `optimizer for target`, in a train block's `with` clause.
struct Group {
  ExprPtr optimizer;
  ExprPtr target;
};

struct Function {
  enum class Kind : uint8_t { Plain, Kernel, Train };
  Kind kind = Kind::Plain;
  /// A closure's is empty.
  Name name;
  std::vector<Parameter> parameters;
  ExprPtr result;
  ExprPtr precision;
  Block body;

  /// A generator's body ends with the loop that yields.
  bool generates = false;
  /// Whether each iteration of that loop yields, unless it ends the loop.
  bool alwaysYields = false;
  /// Whether that loop has a `break` or a `return`.
  bool mayEndEarly = false;
  ExprPtr limit;

  ExprPtr batch;
  std::vector<Group> groups;
  StringRef text;
};

/// As an expression, each of its blocks ends with one.
struct If {
  ExprPtr condition;
  Block then;
  Block otherwise;
};

struct Imaginary {
  double value;
};
struct Literal {
  /// `monostate` is `none`.
  std::variant<std::monostate, bool, int64_t, double, Imaginary, StringRef>
      value;
};
struct Unary {
  UnaryOp op;
  ExprPtr operand;
};
struct Binary {
  BinaryOp op;
  ExprPtr left, right;
  /// How it is spelt: the decimal literals that are next to the operator,
  /// whether a hexadecimal one is, and whether no space is.
  std::optional<int64_t> before, after;
  bool touchesHex = false, isTight = false;
};
struct Range {
  ExprPtr begin, end;
};
struct Call {
  ExprPtr callee;
  std::vector<Argument> arguments;
};
struct Index {
  ExprPtr base;
  std::vector<ExprPtr> indices;
};
struct Member {
  ExprPtr base;
  StringRef name;
};
struct Tuple {
  std::vector<Argument> members;
};
struct Array {
  std::vector<ExprPtr> elements;
};
struct Comprehension {
  ExprPtr element;
  LoopHead head;
  /// Without brackets, as in `sum(x for x in xs)`.
  bool isBare = false;
};

struct Expr {
  SourceLoc loc;
  std::variant<Literal, Name, Unary, Binary, Range, Call, Index, Member, Tuple,
               Array, Comprehension, If, Function>
      node;
  StringRef text;
};

/// A field's `name = value` is a `Let`.
struct Binding {
  enum class Kind : uint8_t { Let, Var, Const };
  Kind kind = Kind::Let;
  Pattern pattern;
  ExprPtr type;
  ExprPtr value;
};
struct Assignment {
  ExprPtr target;
  std::optional<BinaryOp> op;
  ExprPtr value;
};
struct Loop {
  LoopHead head;
  Block body;
};
struct Jump {
  enum class Kind : uint8_t { Break, Continue, Return };
  Kind kind;
  ExprPtr value;
};
struct Yield {
  ExprPtr value;
};
struct Import {
  std::vector<Name> modules;
};
struct Struct {
  Name name;
  std::vector<Parameter> members;
  std::vector<Function> functions;
};
struct Field {
  Name name;
  bool isOptimizer = false;
  std::vector<Parameter> parameters;
  ExprPtr precision;
  Block body;
};
struct Tensor {
  enum class Kind : uint8_t { Param, State, Extern };
  Kind kind;
  Name name;
  ExprPtr type;
  ExprPtr initializer;
};
/// Without a range, it has one item.
struct Update {
  Name index;
  ExprPtr range;
  ExprPtr condition;
  Block body;
};
struct Serve {
  ExprPtr state;
};

struct Stmt {
  SourceLoc loc;
  std::variant<ExprPtr, Binding, Assignment, If, Loop, Jump, Yield, Function,
               Import, Struct, Field, Tensor, Update, Serve>
      node;
  StringRef text;
  /// Whether it has a syntax error of its own. It then holds what came before
  /// the error, with empty names and `none` in place of the rest.
  bool isBroken = false;
};

std::vector<Name> importsOf(const Block &file);
std::vector<Name> namesDeclaredBy(const Stmt &stmt);
std::vector<Name> namesIn(const Pattern &pattern);
/// The `b` of `b` or of `a.b`; empty for any other expression.
StringRef lastNameOf(const Expr &expr);

/// Calls `visit` with the expressions that are directly in a node, in the order
/// of the text. It enters no block and no function.
using Visitor = llvm::function_ref<void(const Expr &)>;
void forEachOperand(const Expr &expr, Visitor visit);
void forEachOperand(const Stmt &stmt, Visitor visit);

/// The `//` lines directly above a line, or else the comment at its end,
/// without their slashes.
std::string commentOn(const File &file, uint32_t line);

} // namespace ast
} // namespace phasec::syntax

#endif // PHASEC_SYNTAX_AST_H
