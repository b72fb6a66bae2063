// Emits the simt ops: what a thread does beyond arithmetic, loads and stores.

#ifndef PHASEC_CONVERSION_GPU_WARP_H
#define PHASEC_CONVERSION_GPU_WARP_H

#include "../IrBuilder.h"

#include "phasec/Dialect/Simt/Kinds.h"
#include "phasec/TargetInfo/TargetInfo.h"

namespace phasec::conversion {

/// Of every machine that has matrix ops, whose layouts depend on it. IrBuilder
/// that may run without them asks the machine for its `subgroupWidth`.
inline constexpr int64_t warpSize = 32;
using simt::globalSpace;
using simt::sharedSpace;
using simt::ShuffleKind;

inline bool isShared(Value pointer) {
  return mlir::cast<mlir::LLVM::LLVMPointerType>(pointer.getType())
             .getAddressSpace() == sharedSpace;
}

/// How the right matrix of `Warp::multiplyGroup` lies in shared memory.
struct GroupOperand {
  /// Whether a block's row is 8 outputs of one input, and not the reverse.
  bool transposed = false;
  /// The bytes between adjacent blocks. Zero: a whole row of blocks.
  int64_t alongInputs = 128, alongOutputs = 0;
};

/// Instructions that involve the warp or the block need all of its lanes.
class Warp {
public:
  /// With `isBf16`, what is said below of `f16` holds for `bf16`.
  Warp(IrBuilder &code, const TargetInfo &machine, bool isBf16);

  /// The type of a product's operands: `f16`, or `i16` for the bits of `bf16`.
  Type half;

  Value thread, lane, index, block, blocks;

  Value sharedMemory();

  /// Takes any scalar.
  Value shuffle(ShuffleKind kind, Value value, Value source);
  /// Over all lanes, of `i32` or `f32`.
  Value combineLanes(simt::ReduceKind kind, Value value);
  Value any(Value condition);
  Value ballot(Value condition);
  /// Keeps LLVM from threading jumps through this block.
  void pin();
  /// Keeps LLVM from moving the work that gives a scalar into a later branch.
  void keep(Value value);
  /// Asks for a line of global memory to be brought into the second-level
  /// cache.
  void prefetch(Value pointer);
  void synchronize();
  void synchronizeBlock();
  Value anyInBlock(Value condition);

  /// Two floats as a pair of `f16`, optionally with negative ones made zero.
  Value round(Value low, Value high, bool rectified = false);
  /// Of two pairs of `f16`. LLVM's own would flush subnormal numbers.
  Value times(Value a, Value b);
  /// Of two words that each hold two magnitudes of sixteen bits.
  Value larger(Value a, Value b);
  /// A word with ones in each half in which such a pair is above zero.
  Value positive(Value pair);
  /// A word with each half filled with that half's bit number `bit`.
  Value spreadBits(Value word, int64_t bit);
  /// Each hexadecimal digit of `selector` picks one of the words' eight bytes.
  Value permute(Value low, Value high, int64_t selector);

  /// Starts to copy 16 bytes from global to shared memory. The offsets are
  /// apart, or each copy would have instructions for its addresses.
  void copyAsync(Value to, int64_t toOffset, Value from, int64_t fromOffset,
                 Value wanted);
  void commitCopies();
  /// Waits until the whole block's copies have landed, but for the last
  /// `pending` commits.
  void awaitCopies(int64_t pending);
  /// The same for this thread's copies. A barrier must follow, and before that
  /// `publish` if `multiplyGroup` is to read them.
  void awaitOwnCopies(int64_t pending);
  void publish();

  /// Four 8 by 8 blocks of `f16`, from rows that the lanes name.
  SmallVector<Value, 4> loadBlocks(Value row, bool transposed);
  /// The reverse, which not every machine has.
  bool storesBlocks() const { return machine.hasMatrixStores; }
  void storeBlocks(Value row, ArrayRef<Value> pairs);
  /// `sums += a * b`, for 16 by 16 and 16 by 8 `f16` fragments.
  void multiply(ArrayRef<Value> a, ArrayRef<Value> b,
                llvm::MutableArrayRef<Value> sums);
  /// The same by four warps together, for any number of steps of sixteen
  /// inputs: `a` has four words a step, and the result four sums a tile. `b` is
  /// `tiles` rows of 8 by 8 blocks, in shared memory. It adds to `sums`, if
  /// there are any. `meanwhile` emits what runs while the tensor cores work.
  SmallVector<Value> multiplyGroup(ArrayRef<Value> a, Value b, int64_t tiles,
                                   ArrayRef<Value> sums = {},
                                   GroupOperand layout = {},
                                   function_ref<void()> meanwhile = {});
  /// Adds 1, 2 or 4 floats to aligned global memory.
  void reduce(Value pointer, ArrayRef<Value> values);

private:
  IrBuilder &code;
  TargetInfo machine;
};

/// One of a GPU's special functions, to about 22 bits.
Value approximate(IrBuilder &code, simt::Function function, Value x);
Value approximateQuotient(IrBuilder &code, Value x, Value y);
/// Rounds towards zero, and saturates.
Value toInteger(IrBuilder &code, Value x, bool isUnsigned);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_WARP_H
