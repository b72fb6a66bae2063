// The things that values refer to. They live as long as the elaborator.

#ifndef PHASEC_FRONTEND_ELABORATE_ENTITIES_H
#define PHASEC_FRONTEND_ELABORATE_ENTITIES_H

#include "Elaborate/Value.h"
#include "phasec/Dialect/Phase/Ops.h"

#include "llvm/ADT/MapVector.h"

namespace phasec::frontend {

/// The members of a module or of a field's instance.
struct Namespace {
  struct Member {
    Value value;
    /// In a module, where members are evaluated when they are first needed.
    const ast::Stmt *declaration = nullptr;
  };
  llvm::MapVector<StringRef, Member> members;
  /// What the names of its tensors start with.
  std::optional<std::string> path;
  size_t numUpdates = 0;
};

inline std::string pathOf(const Namespace &owner, StringRef member) {
  return (*owner.path + (owner.path->empty() ? "" : ".") + member).str();
}

/// What a `precision` clause asks for. Where several apply, the last of these
/// wins.
enum class AskedPrecision : uint8_t { None, F16, F32 };

/// A scope is a chain of these, innermost first. A link holds one name, or all
/// those of an instance or a module. Control flow is tracked in variables too,
/// which are in no chain.
struct Variable {
  StringRef name;
  Value value;
  Variable *outer = nullptr;
  Instance *instance = nullptr;
  Module *module = nullptr;
  /// The call that may assign it, if it is a `var`.
  const Frame *owner = nullptr;
  /// Older variables have smaller numbers.
  size_t number = 0;
  /// What it was bound under, which closures keep.
  AskedPrecision precision = AskedPrecision::None;
};

/// A call that is being inlined.
struct Frame {
  Frame *caller = nullptr;
  SourceLoc callSite;
  /// The chain of calls, once an op has needed it.
  mlir::LocationAttr location;
  unsigned depth = 0;
  /// What this call, or one around it, has asked for.
  AskedPrecision precision = AskedPrecision::None;

  /// What random numbers depend on: a hash of the chain of calls, and the item
  /// and the indices of the loops around this point.
  uint32_t path = 0;
  std::vector<Numeric> counters;

  /// Jumps are flags, which may be known only at run time. Each implies those
  /// before it: the iteration is over, the loop is over, the call is over.
  Variable *skipping = nullptr, *leaving = nullptr, *returned = nullptr;
  /// What has been returned, or yielded.
  Variable *result = nullptr;
  Variable *yielded = nullptr;
  Value resultType = None();
};

struct Module : Namespace {
  StringRef name;
  const SourceFile *file = nullptr;
  ast::File syntax;
  llvm::MapVector<StringRef, Module *> imports;
  Variable *scope = nullptr;
  /// The declarations that are being evaluated (false) or have been (true).
  llvm::DenseMap<const ast::Stmt *, bool> progress;
  /// Consts' replacements.
  llvm::DenseMap<const ast::Stmt *, ast::ExprPtr> overrides;
  bool isEvaluated = false;
};

struct Instance : Namespace {
  const ast::Field *field = nullptr;
  /// The parameter of an optimizer.
  Tensor *parameter = nullptr;
  /// The state that an optimizer offers in its place.
  Tensor *served = nullptr;
  /// Of a copy that has an item's values in place of its params.
  Instance *original = nullptr;
};

struct StructType {
  const ast::Struct *declaration = nullptr;
  /// `None` for a member without one.
  std::vector<Value> memberTypes;
  llvm::DenseMap<StringRef, Closure> functions;
  Variable *scope = nullptr;
};

/// Code that runs in a kernel of its own, and where it was declared.
template <typename Node>
struct Pending {
  const Node *node = nullptr;
  SourceLoc loc;
  Frame *frame = nullptr;
  Variable *scope = nullptr;
  const Namespace *owner = nullptr;
  /// Of an update: how many its owner has declared before.
  size_t number = 0;
};

struct Tensor {
  phase::Role role = phase::Role::State;
  Element element = Element::F32;
  Shape shape;
  Pending<ast::Tensor> declaration;
  /// Made once the owner has a path.
  phase::TensorOp op;
  Tensor *gradient = nullptr;
  /// What kernel entries read in its place.
  Tensor *served = nullptr;
  /// What a parameter's optimizers keep for each of its elements.
  std::vector<Tensor *> states;
};

inline TensorView flatView(Tensor &tensor) {
  return {&tensor, {sizeOf(tensor.shape)}};
}

using Update = Pending<ast::Update>;

/// What kind of code is being evaluated.
struct Mode {
  /// Outside a kernel there are no run-time values.
  bool inKernel = false;
  /// The kernel before which a sweep would run; null in a count.
  phase::KernelOp sweepsFor;
  bool unrollsLoops = false;
  bool foldsLongLoops = false;
  bool mayWrite = false;
  bool mayPrint = true;
  bool readsServed = false;
  /// Where this holds, the code runs although its function has returned.
  Value isSpeculated = Numeric::boolean(false);
};

struct Argument {
  Value value;
  StringRef name;
  SourceLoc loc;
};

/// What a loop runs over.
struct Cursor {
  /// An i32 in [0, bound].
  Numeric count;
  int64_t bound = 0;
  /// Gives an iteration's element. It may emit guards.
  std::function<Value(const Numeric &index)> next;
  /// The variables that `next` assigns.
  std::vector<Variable *> state;
  enum class Unrolling : uint8_t { Never, Possible, Always };
  Unrolling unrolling = Unrolling::Never;
  /// The rows of an array of its elements, where a known count is below
  /// `limit`.
  int64_t paddedRows = 0;
  /// Whether it gives `count` elements, with nothing to end it sooner.
  bool isCounted = false;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ENTITIES_H
