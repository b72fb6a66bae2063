// Runs a program at compile time, and emits ops for what cannot be known then.
//
// Specialisation, inlining, and the checking of types and shapes are all this
// one evaluation. A function that fails reports why and gives poison, or an
// empty optional. One that is given poison gives poison, and reports nothing.

#ifndef PHASEC_FRONTEND_ELABORATE_ELABORATOR_H
#define PHASEC_FRONTEND_ELABORATE_ELABORATOR_H

#include "Elaborate/Entities.h"

#include "llvm/Support/SaveAndRestore.h"

#include <deque>

namespace phasec::frontend {

namespace arith = mlir::arith;
using llvm::function_ref;
using llvm::SaveAndRestore;
using MaybeNumeric = std::optional<Numeric>;

/// Arrays live in registers or on a stack.
inline constexpr int64_t maxArraySize = 1 << 16;
/// Tensors are indexed by i32.
inline constexpr int64_t maxTensorSize = INT32_MAX;
inline constexpr size_t maxRank = 8;

/// The message for an array beyond these limits.
std::string tooLarge(ArrayRef<int64_t> shape);

class Elaborator;

/// Sends new ops to a block of no region, until it is closed. Values may refer
/// to a block that is not taken, so the elaborator keeps it to the end.
class OpenBlock {
public:
  explicit OpenBlock(Elaborator &elaborator);
  ~OpenBlock();

  mlir::Block *operator->() { return block.get(); }
  mlir::Block *get() { return block.get(); }
  Numeric addArgument(Element element, ArrayRef<int64_t> shape = {});
  void close() { guard.reset(); }
  std::unique_ptr<mlir::Block> take();

private:
  Elaborator &elaborator;
  std::unique_ptr<mlir::Block> block;
  std::optional<mlir::OpBuilder::InsertionGuard> guard;
};

class Elaborator {
public:
  Elaborator(const Request &request, mlir::ModuleOp module);
  ~Elaborator();

  /// Fills the module, or else `diagnostics`.
  void run();

  Diagnostics diagnostics;

private:
  friend class OpenBlock;
  friend class ScanBuilder;
  friend struct Builtin;

  // Elaborator.cpp: errors, limits and ops.
  Poison error(Diag kind, const Twine &message);
  Poison errorAt(SourceLoc loc, Diag kind, const Twine &message);
  bool isFirstEdition() const { return request.edition == 1; }
  /// An error that the first edition lets pass. Returns whether it is one.
  bool refuse(Diag kind, const Twine &message);
  Poison mismatch(const Twine &expected, const Value &found);
  /// Takes from the budget. False if evaluation must not go on.
  bool spend(int64_t steps);
  bool isHalted() const { return isExhausted || isAbandoned; }
  /// Whether the evaluation may nest as deeply as `nesting` now is.
  bool mayNest();
  mlir::Location location();
  mlir::Location locationForNewOp();
  template <typename Op, typename... Operands>
  Op create(Operands &&...operands) {
    return Op::create(builder, locationForNewOp(),
                      std::forward<Operands>(operands)...);
  }

  // Modules.cpp
  Module *loadModule(StringRef name, bool fromLibrary);
  Module &parseModule(StringRef name, const SourceFile &file);
  void applyOverride(const std::string &name, const std::string &text);
  void evaluateModule(Module &module);
  void evaluateDeclaration(Module &module, const ast::Stmt &stmt);
  std::optional<Value> findMember(Module &module, StringRef name);
  /// In `a.b`, a module `a` comes before the `a` that a module exports.
  Value lookup(StringRef name, bool prefersModule = false);
  std::optional<Value> findImported(Module &module, StringRef name);
  Value unknownName(StringRef name);
  Value libraryMember(StringRef module, StringRef name);
  Variable *newVariable(Value value);
  Variable *bind(StringRef name, Value value);
  Variable *findVariable(StringRef name);

  // Expressions.cpp
  Value evaluate(const ast::Expr &expr);
  /// Leaves a part of a tensor unread.
  Value evaluatePlace(const ast::Expr &expr);
  Value evaluate(const ast::Literal &literal);
  Value evaluate(const ast::Name &name) { return lookup(name.text); }
  Value evaluate(const ast::Unary &node);
  Value evaluate(const ast::Binary &node);
  Value evaluate(const ast::Range &range);
  Value evaluate(const ast::Index &node);
  Value evaluate(const ast::Member &node);
  Value evaluate(const ast::Tuple &tuple);
  Value evaluate(const ast::Array &array);
  Value evaluate(const ast::Function &node) { return Closure{&node, scope}; }
  Value evaluateBase(const ast::Expr &base);
  MaybeNumeric evaluateCondition(const ast::Expr &expr);
  Value member(const Value &base, StringRef name);
  Value checked(Aggregate aggregate);

  // Numbers.cpp
  MaybeNumeric numeric(const Value &value);
  std::optional<int64_t> knownInteger(const Value &value, const Twine &what);
  /// Converts if `canAdapt`, and if an untyped integer fits.
  MaybeNumeric adapt(const Numeric &number, Element element);
  Numeric convert(const Numeric &number, Element element);
  /// A conversion that the source writes out, which settles what is meant.
  Numeric convertAsAsked(const Numeric &number, Element element);
  MaybeNumeric withType(const Numeric &number);
  Numeric broadcast(const Numeric &number, ArrayRef<int64_t> shape);
  /// Gives all the numbers one element type, and one shape if `broadcasts`.
  bool unify(llvm::MutableArrayRef<Numeric> numbers, const Twine &what,
             bool broadcasts = true);
  mlir::Type irType(Element element, ArrayRef<int64_t> shape);
  /// An untyped integer must be known to fit in 32 bits.
  mlir::Value toIr(const Numeric &number);

  // Integers.cpp
  bool refusesAsPower(const ast::Binary &node, const Value &left,
                      const Value &right);
  Value noteTruncation(const ast::Binary &node, const Value &left,
                       const Value &right, const Value &quotient);
  bool refusesAsFloat(const Numeric &number);
  /// What the function whose scope this is gets for one of its `arguments`.
  Value asArgument(const Value &value, ArrayRef<Argument> arguments);
  /// These give `number` its `truncation` and `reach`.
  Numeric withReach(Numeric number, std::optional<double> reach);
  Numeric asOneOf(Numeric number, ArrayRef<Numeric> choices);
  Numeric asResultOf(Numeric number, BinaryOp op, const Numeric &a,
                     const Numeric &b);

  // Arithmetic.cpp
  Value unary(UnaryOp op, const Value &operand);
  Value binary(BinaryOp op, const Value &left, const Value &right);
  /// For operands that are known to suit the operator.
  Numeric compute(BinaryOp op, const Numeric &left, const Numeric &right);
  Numeric negation(const Numeric &condition);
  Value select(const Value &condition, const Value &a, const Value &b);
  MaybeNumeric foldElements(BinaryOp op, const Numeric &a, const Numeric &b);
  Numeric safeOperand(BinaryOp op, const Numeric &a, const Numeric &b);
  mlir::Value emitBinary(BinaryOp op, Element element, mlir::Value a,
                         mlir::Value b);
  std::optional<Value> callOverload(StringRef name, ArrayRef<Value> operands);

  // Arrays.cpp
  bool checkArraySize(ArrayRef<int64_t> shape);
  /// `value`, if none of its arrays is too large.
  Value heldByItem(const Value &value);
  /// An array if the items can form one, and a list if not.
  Value collect(std::vector<Value> items);
  Value stack(ArrayRef<Value> items);
  Value concat(ArrayRef<Value> parts);
  Numeric reshape(const Numeric &array, ArrayRef<int64_t> shape);
  std::optional<int64_t> length(const Value &value);
  MaybeNumeric checkIndex(const Value &index, int64_t length);
  std::optional<std::pair<int64_t, int64_t>> checkSlice(const Aggregate &range,
                                                        int64_t length);
  Value subscript(const Value &base, const Value &index);
  Value slice(const Value &base, int64_t begin, int64_t end);
  Value withElement(const Value &base, const Value &index, const Value &part);
  Value swizzle(const Value &vector, StringRef name);

  // Types.cpp
  Value evaluateType(const ast::Expr &expr);
  Value arrayType(DataType type, ArrayRef<Value> extents);
  Value typeOf(const Value &value);
  Value coerce(const Value &value, const Value &type, const Twine &what);
  Value construct(const DataType &type, ArrayRef<Argument> arguments);
  Value constructStruct(const StructType &type, ArrayRef<Argument> arguments);
  Value declareStruct(const ast::Struct &declaration);

  // Calls.cpp
  Value evaluate(const ast::Call &call);
  Value call(const Value &callee, ArrayRef<Argument> arguments);
  Value callWith(const Value &callee, ArrayRef<Value> values);
  Value callClosure(Closure closure, ArrayRef<Argument> arguments);
  Frame *newFrame(StringRef callee);
  /// Extends `scope` by the arguments, from within the callee's frame.
  bool bindArguments(const Twine &callee, ArrayRef<ast::Parameter> parameters,
                     ArrayRef<Argument> arguments, bool checksTypes = true);
  /// Applies a `precision` clause, which may be null, to the current call.
  void applyPrecision(const ast::Expr *precision);
  void beginFunction(const ast::Expr *resultType);
  Value runBody(const ast::Block &body, const ast::Expr *resultType);

  // Builtins.cpp
  static std::optional<Value> findBuiltin(StringRef name, bool gpuDefaults);
  static std::vector<StringRef> builtinNames();
  Value callBuiltin(const Builtin &builtin, ArrayRef<Argument> arguments);
  static std::optional<BinaryOp> reductionOf(const Value &callee);

  // CustomRules.cpp
  Value withTangent(const Value &function, const Value &rule,
                    ArrayRef<Value> inputs);
  Value detach(const Value &value);

  // Derivatives.cpp
  Value differentiablePoint(const Value &value);
  /// Calls `function` on arguments of `block` that have the form of `point`.
  Value trace(OpenBlock &block, const Value &function, const Value &point);
  Value jvp(const Value &function, const Value &point, const Value &direction);
  Value valueAndGrad(const Value &function, const Value &point);

  // Messages.cpp
  Value print(ArrayRef<Value> parts);
  Value assertThat(const Value &condition, ArrayRef<Value> parts);
  Value emitMessage(phase::Occasion occasion, const Value &condition,
                    ArrayRef<Value> parts);
  /// Returns its number.
  Numeric declareMessage(phase::Occasion occasion, mlir::Location loc,
                         ArrayRef<mlir::Attribute> phrases);
  Value appendRecord(StringRef list, const Numeric &condition,
                     const Numeric &message, const Numeric &item,
                     ArrayRef<Numeric> values);

  // Lapses.cpp
  bool notesLapses(bool evenInLibrary = false) const;
  void noteLapse(const Value &happens, const Twine &before,
                 const Numeric &shown, const Twine &after);
  void noteStrayIndex(const Numeric &index, int64_t length);
  void noteZeroDivisor(const Numeric &divisor);
  void noteClamp(const Numeric &count, int64_t limit);
  void reportLapses(phase::KernelOp kernel);

  // Statements.cpp
  /// The start of a scan's iteration, where a `break` can still be a guard.
  struct IterationStart {
    size_t changes, variables;
    /// Whether it is the loop in which a generator yields.
    bool yields;
  };
  void execute(ArrayRef<ast::Stmt> statements,
               std::optional<IterationStart> start = std::nullopt,
               int earlierJumps = 0);
  /// Runs the rest of a block, on the paths that took none of its `jumps`.
  void executeAfterJumps(ArrayRef<ast::Stmt> statements, int jumps);
  /// The variables bound since `before`, if a branch that began there, and at
  /// `firstChange`, can end here and forget nothing that is known in it.
  std::optional<std::vector<Variable *>> bindingsToPassOn(Variable *before,
                                                          size_t firstChange);
  void execute(const ast::Stmt &stmt);
  void execute(const ast::Jump &jump);
  bool isGuardable(const ast::Stmt &stmt, IterationStart start);
  Value evaluateBlock(const ast::Block &block);
  Value evaluateBinding(const ast::Binding &binding, const ast::Expr &value);
  void
  destructure(const ast::Pattern &pattern, const Value &value,
              function_ref<void(const ast::Name &, const Value &)> bindOne);
  void bindPattern(const ast::Pattern &pattern, const Value &value);

  // Assignments.cpp
  void execute(const ast::Assignment &assignment);
  /// Assigns, and notes the old value for `undo`.
  void assign(Variable &variable, Value value);
  void undo(size_t firstChange);
  Value replacePart(const Value &whole, ArrayRef<Argument> path,
                    function_ref<Value(const Value &)> replace);
  std::vector<Variable *> variablesAssignedIn(const ast::Block &block);

  // Branches.cpp
  void execute(const ast::If &choice);
  Value evaluate(const ast::If &choice);
  Value branch(const Numeric &condition, function_ref<Value()> then,
               function_ref<Value()> otherwise);
  /// Runs `body` on the paths that have not jumped, and gives its value.
  Value unlessSkipping(function_ref<Value()> body);
  using PairFunction = function_ref<Value(const Numeric &, const Numeric &)>;
  /// Combines the numbers of two values of one form, where they differ.
  Value zipNumbers(const Value &a, const Value &b, const Twine &what,
                   PairFunction combine);

  // Loops.cpp
  void execute(const ast::Loop &loop);
  std::optional<int64_t> evaluateLimit(const ast::Expr &limit);
  std::optional<Cursor> openCursor(const ast::LoopHead &head);
  std::optional<Cursor> openSource(const Value &source,
                                   std::optional<int64_t> limit);
  bool refusesCount(int64_t count, int64_t limit);
  void shorten(Cursor &cursor, int64_t limit);
  std::optional<Cursor> openRange(const Aggregate &range,
                                  std::optional<int64_t> limit);
  /// Chooses between folding, a loop op and unrolling. `unrolled` says whether
  /// its result is good enough to keep when it was only asked to fold.
  void elaborateLoop(const Cursor &cursor, function_ref<bool()> unrolled,
                     function_ref<void()> rolled);
  enum class Folding : uint8_t { Done, Impossible, TooLong };
  /// Unless it is done, it leaves no trace.
  Folding foldLoop(function_ref<bool()> unrolled, int64_t steps);
  /// Calls `body` with the loop's pattern bound to the element at `index`.
  void withElementBound(const Cursor &cursor, const ast::Pattern &pattern,
                        const Numeric &index, function_ref<void()> body);
  bool unrollIteration(function_ref<void()> body);
  void unrollWhile(const ast::Loop &loop);
  void unrollLoop(const ast::Loop &loop, const Cursor &cursor);
  void emitLoop(const ast::Loop &loop, const Cursor &cursor);
  void runIteration(const ast::Loop &loop, const Cursor &cursor,
                    const Numeric &index, Variable &running, bool yields);
  void guard(const Value &condition);
  bool hasWritten();

  // Comprehensions.cpp
  Value evaluate(const ast::Comprehension &node) {
    return comprehend(node, {});
  }
  Value comprehend(const ast::Comprehension &node,
                   std::optional<BinaryOp> reduction);
  Value comprehend(const ast::Comprehension &node, Cursor cursor,
                   std::optional<BinaryOp> reduction);
  Value elementAt(const ast::Comprehension &node, const Cursor &cursor,
                  const Numeric &index);
  Value unrollComprehension(const ast::Comprehension &node,
                            const Cursor &cursor,
                            std::optional<BinaryOp> reduction);
  Value padRows(const Value &array, int64_t rows);
  using Term = function_ref<Value(const Numeric &index)>;
  Value emitMap(const Cursor &cursor, Term term, bool sums);
  /// `mean` and `all` of the terms that there are, without rows of padding.
  std::optional<Value> reduceUnpadded(const Value &callee,
                                      const ast::Comprehension &node);

  // Reductions.cpp
  /// Whether `+` adds such values member by member, as phase.map does.
  bool addsByMember(const Value &value);
  Value accumulate(BinaryOp op, const Value &total, const Value &term);
  Value emitReduction(const Cursor &cursor, BinaryOp op, Term term);
  Value sumStructs(const Value &array, bool isOutermost = true);
  Value reduceElements(BinaryOp op, const Value &array);

  // Generators.cpp
  std::optional<Cursor> openGenerator(const Generator &generator);
  void searchForYield(const ast::Loop &loop, const Cursor &inner,
                      ArrayRef<Variable *> state, Variable &place,
                      Variable &running);
  void execute(const ast::Yield &yield);

  // Fields.cpp
  Value callField(FieldType type, ArrayRef<Argument> arguments);
  Value instantiate(const ast::Field &field, Tensor *parameter);
  Value withTypesOf(const Value &usual, const Value &given);
  Value evaluateGlobal(const ast::Stmt &stmt, const ast::Binding &binding);
  bool declareMembers(Instance &instance, const ast::Block &body);
  void declare(const ast::Stmt &stmt, Namespace &owner,
               function_ref<void(const ast::Name &, const Value &)> define);
  void serve(const ast::Serve &serve, Instance &optimizer);
  void givePaths(const Value &value, const std::string &path);
  void giveRemainingPaths(size_t firstInstance, StringRef prefix);
  static std::string pathOf(const Namespace &owner, StringRef member);

  // Tensors.cpp
  Value declareTensor(const ast::Tensor &declaration, Namespace &owner);
  void createTensorOp(Tensor &tensor, const std::string &name);
  void createTensorOps();
  mlir::Value tableOf(const TensorView &view);
  MaybeNumeric read(const TensorView &view);
  /// Reads a scalar or a short row, and leaves other views as they are.
  Value readIfSmall(const Value &value);
  Value readAll(const Value &value);
  /// The value with its tensors read, and a type for each of its numbers.
  Value materialize(const Value &value);
  void write(const TensorView &view, std::optional<BinaryOp> op,
             const Value &value);
  Value matrixProduct(const Value &left, const Value &right);

  // Updates.cpp
  Frame *resume(const Frame &declaration, const Twine &name);
  std::optional<phase::KernelOp> emitInitializer(Tensor &tensor);
  std::optional<phase::KernelOp> emitUpdate(const Update &update,
                                            bool needsCleanStep);

  // Hazards.cpp
  void checkHazards(phase::KernelOp kernel);
  /// Makes the kernel's reads of a tensor read a copy that a sweep has made.
  void readFromCopy(phase::KernelOp kernel, ArrayRef<mlir::Operation *> reads);

  // SharedMatrices.cpp
  /// Whether it is a large matrix that a sweep could compute. With `mayUnroll`,
  /// a loop whose index alone prevents that is asked to unroll.
  bool isSharedMatrix(const Value &value, bool mayUnroll = false);
  /// The sum of an array that is the same for all items, if a sweep suits it.
  std::optional<Value> sumOnce(const Value &array);
  static void computeOnlyOwnRows(phase::KernelOp sweep, int64_t items);

  // Sweeps.cpp
  Value declareScratch(const Value &type, bool holdsLists);
  /// Runs `body` for each index below `count`, before the kernel's own items.
  /// What it gives must hold no run-time value.
  Value sweep(const Value &count, const Value &limit, const Value &body);
  Value claim(const Value &counters, const Value &index);
  /// A value's form, its floats in one array, and its other numbers in another.
  Value pack(const Value &value);
  Value unpack(const Value &form, const Value &floats, const Value &integers);
  /// Stops a kernel's sweeps in a step in which it has no items.
  void gateSweeps(phase::KernelOp kernel);

  // Kernels.cpp
  phase::KernelOp emitKernel(const Twine &name,
                             function_ref<void(const Numeric &item)> body);
  void emitCount(phase::KernelOp kernel, int64_t maxItems,
                 function_ref<Value()> count);
  void discard(phase::KernelOp kernel);
  /// Finds the errors that show only in a whole kernel, and in its sweeps.
  void checkKernel(phase::KernelOp kernel);
  void tidyKernels();
  void emitProgram(StringRef name, ArrayRef<phase::KernelOp> kernels,
                   ArrayRef<mlir::Attribute> inputs = {},
                   ArrayRef<mlir::Attribute> outputs = {});
  std::optional<Closure> findEntry(const Entry &entry);
  Value findFeed(const Entry &entry);
  struct Interface;
  TensorView addRows(Interface &interface, phase::Role role,
                     const std::string &label, const DataType &type);
  Value readArgument(Interface &interface, const std::string &label,
                     const Value &type);
  void writeResult(Interface &interface, const std::string &label,
                   const Value &value, const Value &type);
  /// Calls an entry's function with arguments from its feed, or its caller.
  Value callEntry(Closure function, const Value &feed, Interface &interface,
                  Value *resultType);
  void emitCall(const Entry &entry, Closure function, const Value &feed);
  void emitEntries();

  // Training.cpp
  struct Training {
    const ast::Function *function;
    int64_t batch;
    /// The optimizers'.
    std::vector<Update> updates;
    /// One for each parameter that it trains.
    std::vector<const Instance *> optimizers;
    /// Their instances of `training.Clock`.
    std::vector<Value> clocks;
  };
  void prepareTraining(Closure function);
  Tensor &gradientOf(Tensor &parameter);
  void createGradients();
  std::pair<Value, Value> lossAndError(const Value &result);
  std::vector<phase::KernelOp> emitUpdates(const Training *training);
  void emitStep(const Entry &entry, Closure function, const Value &feed,
                const Training &training);

  // Optimizers.cpp
  /// Which optimizer of the `with` clause each parameter has.
  llvm::DenseMap<Tensor *, Optimizer>
  assignOptimizers(const ast::Function &function);
  void instantiateOptimizers(Training &training);

  const Request &request;
  mlir::ModuleOp module;
  mlir::SymbolTable symbols;
  mlir::OpBuilder builder;

  // Where the evaluation is.
  SourceLoc here;
  Frame *frame = nullptr;
  Variable *scope = nullptr;
  unsigned nesting = 0;
  /// An expression cannot assign the variables that are older than it.
  size_t firstAssignable = 0;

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
  } mode;
  /// Where this holds, the code runs although its function has returned.
  Value isSpeculated = Numeric::boolean(false);
  int64_t numMessages = 0;

  // An attempt to fold a loop is abandoned at its first op or error.
  int64_t stepsLeft;
  std::optional<int64_t> foldingUntil;
  bool isAbandoned = false;
  bool isExhausted = false;
  bool hasRunOutOfSteps = false;
  /// Whether the latest loop may have overflowed an i32 where folding would
  /// not.
  bool mayHaveWrapped = false;

  /// What `isSharedMatrix` asks for, and whether the latest loop's index was
  /// among it.
  llvm::DenseSet<mlir::Value> indicesOfMatrices;
  bool choosesMatrices = false;

  /// Assignments, with the values that they replaced.
  std::vector<std::pair<Variable *, Value>> changes;

  std::deque<Variable> variables;
  std::deque<Frame> frames;
  std::deque<Module> modules;
  std::deque<Instance> instances;
  std::deque<StructType> structs;
  std::deque<Tensor> tensors, gradients, scratch;
  std::deque<SourceFile> overrideTexts;
  std::deque<Truncation> truncations;
  llvm::DenseSet<mlir::Operation *> whileLoops;
  /// The errors that `checkKernel` has found, which leave the IR whole.
  size_t numKernelErrors = 0;
  std::vector<Update> updates;
  std::vector<Training> trainings;
  /// The sweeps of each kernel, in their order.
  llvm::DenseMap<phase::KernelOp, std::vector<phase::KernelOp>> sweeps;
  std::vector<std::unique_ptr<mlir::Block>> discarded;
  int64_t numSweeps = 0;
  Module *mainModule = nullptr;
};

/// The arguments and results of the kernel that is being emitted.
struct Elaborator::Interface {
  StringRef kernel;
  Numeric item;
  SmallVector<mlir::Attribute> inputs, outputs;
  /// For a step on stored arguments: `[sets, items]`, and the set that it
  /// reads.
  Shape stored;
  Numeric set;
};

} // namespace phasec::frontend

#endif // PHASEC_FRONTEND_ELABORATE_ELABORATOR_H
