// Turns a tile.kernel into an LLVM function. This is the part that the CPU and
// the GPU share: arrays, addresses, and control flow for items that run in
// step.

#ifndef PHASEC_CONVERSION_EMITTER_H
#define PHASEC_CONVERSION_EMITTER_H

#include "Array.h"
#include "Constants.h"

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::conversion {

/// The part of a tensor that one gather or scatter touches.
struct Address {
  Value base;
  /// The type of an element in memory.
  Type storage;
  /// The item's offset, in elements.
  Value start;
  /// For a columnar tensor: the rows that lie together, the elements in a word,
  /// and the place's offset within a row.
  int64_t panel = 0, word = 1;
  Value first;
  /// Whether the source's elements are the bits of those in memory.
  bool bits = false;
  /// A power of two that divides the offset within the row-major order.
  int64_t alignment = 1;
  Value valid;
  /// What the whole kernel does to the tensor.
  bool readOnly = false, addOnly = false;
  /// Whether what is read should not stay in the cache.
  bool isStreamed = false;
  /// If set, as many zeros as the place has elements, to read unless `valid`.
  Value zeros;
};

/// Adjacent elements, at `place.base + place.start + column`.
struct VectorAccess {
  Address place;
  Value column;
  int64_t length = 1;
};

/// A stack array with room for each item.
struct Local {
  Value pointer;
  Type element;
  int64_t size = 0;
  /// Whether it has a lane's words of an array in fragments.
  bool holdsFragments = false;
};

/// Which items must reach an op together.
enum class Lockstep : uint8_t { None, Warp, Block };

/// The operand of a sine or a cosine, which has been emitted as `x`, less about
/// all of its whole turns.
Value withoutTurns(IrBuilder &code, Operation *op, Value x);

class Emitter {
public:
  /// An array of this many elements is never held whole just to be stored. On a
  /// CPU it is always made by a loop.
  static constexpr int64_t longArray = 96;

  virtual ~Emitter() = default;

  /// Fills the function. Gives the shared memory or the stack that it needs.
  virtual int64_t emitKernel() = 0;
  int64_t stackBytes() const { return code.stackBytes(); }

protected:
  Emitter(tile::KernelOp kernel, mlir::LLVM::LLVMFuncOp function, int64_t simd);

  // What a target provides.

  virtual Value tensorPointer(unsigned parameter) = 0;
  /// Zeros where the place is not valid; anything for items outside the mask.
  virtual SmallVector<Value> load(const VectorAccess &run) = 0;
  virtual void write(const VectorAccess &run, ArrayRef<Value> values,
                     phase::Combine combine) = 0;
  virtual Value claim(phase::ClaimOp op) = 0;
  virtual Lockstep lockstepOf(Operation *op) = 0;
  /// Whether the condition holds for any of the items that run in step.
  virtual Value any(Value condition, Lockstep lockstep) = 0;
  /// The value of one of the items in step for which the condition holds.
  virtual Value ofOneItem(Value value, Value condition) = 0;
  /// Where a loop that counts down starts.
  virtual Value longest(Value count) { return count; }
  /// Whether a loop's last iteration may run to its end with no item left,
  /// which spares the others a test.
  virtual bool exitsAtStart(Operation *loop) { return false; }
  /// Before the body of a loop that is not unrolled, after `done` iterations.
  virtual void beginIteration(Operation *loop, Value done, Value index) {}
  /// Where the items of a warp that have branched apart should meet again.
  virtual void reconverge() {}
  /// One element of a local, at an offset that varies between SIMD lanes.
  virtual Value gatherLocal(const Local &local, Value offset);

  // What a target may refine.

  virtual void emitOp(Operation *op);
  /// Whether this lane makes its item's writes.
  virtual Value isWriter() { return code.boolean(true); }
  /// The words of a lane for an array in fragments.
  virtual int64_t wordsOfFragments(Type array) { return 0; }
  /// Whether the item that one of those belongs to is running.
  virtual Value maskOfWord(int64_t word) { return mask; }
  virtual Value exponential(Value x);
  virtual Value quotient(Value x, Value y);
  /// An elementwise op by the machine's own instruction, or null.
  virtual Value fastMath(Operation *op, ArrayRef<Value> operands) { return {}; }
  virtual LazyValue read(const Address &place, int64_t size, Type element);
  virtual void scatter(phase::ScatterOp op, const Address &place,
                       LazyValue value);

  // Emitter.cpp

  Value emitCount();
  void emitItem(Value index, Value active);
  /// Emits a block's ops and gives what it yields, or stops after `last`.
  SmallVector<LazyValue> emitBlock(Block &block, ArrayRef<LazyValue> arguments,
                                   Operation *last = nullptr);
  LazyValue held(Value source) { return arrays.at(source); }
  Value scalar(Value source) { return held(source)->at(0); }
  /// The type that an element of `type` has in registers.
  Type registerType(Type type);
  /// Makes a small array's elements now, which keeps their lives short.
  void bind(Value source, const LazyValue &array);
  void bindLazily(Value source, LazyValue array);

  /// Whether every item of a block reaches the code being emitted, exactly
  /// once.
  bool isTopLevel() const { return converged && lockstep == Lockstep::None; }

  // Elementwise.cpp

  Value apply(Operation *op, ArrayRef<Value> operands);

  // Arrays.cpp

  /// Null if `op` is not an array op.
  LazyValue emitArrayOp(Operation *op, ArrayRef<LazyValue> operands);
  LazyValue filled(int64_t size, Value value);
  LazyValue join(ArrayRef<LazyValue> parts);
  LazyValue part(const LazyValue &array, int64_t first, int64_t size);
  LazyValue row(LazyValue array, Value index, int64_t size);
  Local allocate(Type source);
  Local zeros(Type source);
  void initialize(const Local &local, ArrayRef<Value> values);
  /// Changes only the running items.
  void assign(const Local &local, Value first, ArrayRef<Value> values);
  /// Reads for the running items, and changes those for which `changes` holds.
  void assign(const Local &local, Value first, Array &array, Value changes);
  /// Whether an array is copied by a loop: a long one in a CPU's memory.
  bool isCopiedInLoop(const Array &array) const {
    return code.isSimd() && array.window && array.size >= longArray;
  }
  /// Elements from `end` on read as zero.
  LazyValue view(const Local &local, Value first, int64_t size, Value end);
  LazyValue view(const Local &local);
  SmallVector<LazyValue> views(ArrayRef<Local> locals);
  LazyValue readConstant(mlir::DenseElementsAttr values);
  LazyValue spill(const LazyValue &array);

  // Tensors.cpp

  Value pointerOf(Value handle);
  /// From here on, its tensor begins so many elements past its parameter.
  void moveTensor(Value handle, Value offset);
  Address placeOf(Value handle, mlir::ValueRange indices);
  /// The same for indices that have been emitted. With `hasRow`, the first is
  /// known to be in range.
  Address placeAt(Value handle, ArrayRef<Value> indices, bool hasRow = false);
  VectorAccess runAt(const Address &place, Value position, int64_t length);
  int64_t runLength(const Address &place, int64_t size);
  Value fromStorage(Value value, Type element);
  Value toStorage(Value value, Type storage);
  Value identity(phase::Combine combine, Type element);
  /// Gives what was there.
  Value combineAtomically(Value pointer, Value value, phase::Combine combine);

  // Bits.cpp

  VectorAccess wordOfBits(Address place, Value word);
  Value readBit(const Address &place, int64_t position);
  Value bitOf(Value word, Value bit);
  Value withBit(Value word, Value condition, int64_t bit);
  void writeBits(const Address &place, Array &row);

  // Lists.cpp
  void append(phase::ScatterOp op);

  // ControlFlow.cpp

  /// Calls `body` to emit an op's region into basic blocks of its own.
  void within(Operation *op, Lockstep needed, function_ref<void()> body);
  /// Calls `body` with each matrix that a running item picks for a grouped
  /// product, and with whether this item does.
  void forEachMatrix(Operation *product,
                     function_ref<void(Value matrix, Value isMember)> body);
  void emitIf(mlir::scf::IfOp op);

  // Loops.cpp

  void emitMap(phase::MapOp op);
  void emitScan(phase::ScanOp op);
  /// The count of a loop that is to be unrolled.
  std::optional<int64_t> unrolledCount(Operation *loop);
  /// Adds one iteration's values to the sums so far.
  void addInto(SmallVector<LazyValue> &sums, ArrayRef<LazyValue> terms);
  /// A short array is computed now. A long one waits, so that its terms are
  /// read a few columns at a time, on their way to where the sum goes.
  static LazyValue piecemeal(int64_t size, Array::Compute compute);

  tile::KernelOp kernel;
  tile::ScheduleAttr schedule;
  IrBuilder code;
  Constants constants;
  /// The items that are running. Writes happen only for them.
  Value mask;
  /// False inside a region that the items of a warp take each on its own.
  bool converged = true;

private:
  class Nested;

  void require(Value condition, Block *exit);
  void emitGuard(phase::GuardOp op);
  Value emitRolled(Operation *op, ArrayRef<Local> carried,
                   mlir::ResultRange stacked,
                   function_ref<SmallVector<LazyValue>(Value index)> iteration);
  phase::ScanOp coalescible(Operation *loop);
  /// Gives one of a loop's variables its first value.
  void begin(Operation *loop, const Local &local, Array &first);
  /// Gives its variables their next values, where those are not null. The short
  /// ones have been read.
  void advance(ArrayRef<Local> carried, ArrayRef<LazyValue> next);
  /// Gives the next value of a map's `total`, which is now `sum`, or null if it
  /// has been changed in place.
  LazyValue addTo(const Local &total, const LazyValue &sum,
                  const LazyValue &term);
  void bindRows(mlir::ResultRange results,
                ArrayRef<SmallVector<LazyValue>> rows);
  int64_t costOf(Operation *op);
  int64_t bodyCost(Operation *op);

  struct Tensor {
    Value pointer;
    unsigned parameter = 0;
    bool columnar = false, readOnly = true, addOnly = true;
  };
  Tensor &tensorOf(Value handle);

  llvm::DenseMap<mlir::StringAttr, Tensor> tensors;
  llvm::DenseMap<Value, LazyValue> arrays;
  llvm::DenseMap<Operation *, int64_t> costs;
  Lockstep lockstep = Lockstep::None;
  Block *loopExit = nullptr;

  /// A loop that takes one iteration for each time round the loop that holds
  /// it.
  struct Coalesced {
    Operation *inner = nullptr;
    /// Whether it has yet to begin, and the variable that will say so next
    /// time.
    Value fresh, nextFresh;
    Block *latch = nullptr;
  };
  Coalesced coalesced;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_EMITTER_H
