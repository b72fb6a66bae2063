// Emits the sums over a block's items: the gradients of weights and biases.

#ifndef PHASEC_CONVERSION_GPU_SUMS_BLOCKSUMEMITTER_H
#define PHASEC_CONVERSION_GPU_SUMS_BLOCKSUMEMITTER_H

#include "../Fragments/FragmentEmitter.h"

#include "phasec/Analysis/BlockSums.h"

namespace phasec::conversion {

using analysis::BlockSum;
using analysis::operandBytes;
using analysis::sumsOverBlock;
using analysis::withoutWidening;

/// How much each of a block's items counts in a sum whose operands have units.
/// The sum is kept in a unit of its own, which only grows, and each item's rows
/// are multiplied by its share of that.
struct Shares {
  /// The factors of the operands' units that differ between items, and the
  /// others.
  SmallVector<Value> own, common;
  /// The product of the first kind. Null if the shares are there already.
  Value weight;
  /// Which of each warp's two places holds the shares.
  int64_t place = 0;
  /// The largest share, and the operands that have room for it.
  double largest = 1;
  bool fitsRows = true, fitsColumns = true;
  /// A variable that is no less than any weight so far.
  Value top;
  /// Whether that has just grown, and then its last value over the new one.
  Value grew, shrinkage;
};

/// A vector of each of the block's items, in blocks of sixteen `f16`. Each tile
/// of eight is there for all items before the next. With no blocks, it is all
/// ones.
struct OperandTile {
  int64_t blocks = 0;
  /// The first blocks are in a slot of the pipeline buffer, and the rest at
  /// `offset`.
  int64_t copied = 0;
  Value slot;
  int64_t offset = 0;
};

/// The first blocks of the item's row in a table.
struct StoredBlocks {
  Value table;
  int64_t count = 0;
};

/// One slot is summed while the others are on their way.
struct PipelineBuffer {
  struct Part {
    Operation *op;
    StoredBlocks rows, columns;
  };

  /// In the order of their use. Empty if the kernel has no pipeline buffer.
  SmallVector<Part> parts;
  int64_t start = 0, slotBytes = 0, slots = 0;
  /// A variable with the slot that was used last.
  Value current;
};

class BlockSumEmitter {
public:
  explicit BlockSumEmitter(GpuEmitter &emitter);

  bool isUsed() const { return hasSums; }
  /// Whether a sum that has been emitted stays in registers.
  bool holdsRegisters() const { return residentLeft < schedule.getResident(); }

  /// Before the block's first items, which begin at `first`. The operands have
  /// the shared memory from `offset` on.
  void begin(int64_t offset, Value first);
  void emit(tile::BlockSumOp op);
  /// After its last.
  void finish();

  /// Blocks take turns at the rows of a weight gradient that is too large for
  /// one. This one has number `slice`.
  int64_t slices = 1;
  Value slice;

private:
  // OuterProducts.cpp

  /// Into how many slices of rows this launch divides its weight gradients.
  int64_t countSlices();
  struct Tiles;
  /// Adds `left * right` over the block's items to this block's slice of the
  /// matrix that lies `offset` elements into `target`.
  void sumOverBlock(Value sink, int64_t offset, const OperandTile &left,
                    const OperandTile &right, int64_t height, int64_t breadth,
                    std::optional<Shares> shares);
  void accumulate(const OperandTile &rows, const OperandTile &columns,
                  const Tiles &tiles, Value firstItem, int64_t items);
  void flush(Value target, int64_t rows, int64_t columns, const Tiles &tiles);

  // Shares.cpp

  /// Takes scalars of the source.
  Shares weigh(Operation *op, ArrayRef<Value> units, int64_t place);
  Value unitOfSum(const Shares &shares);
  /// The barrier before a sum's operands are stored, and then its shares.
  void meet(llvm::MutableArrayRef<Shares> all);
  Value largestInBlock(Value weight);
  Value placeOfShares(const Shares &shares, Value warpIndex, Value bytes);
  /// This lane's two pairs of the sixteen items from `first + item` on.
  std::pair<Value, Value> sharesOf(const Shares &shares, Value first,
                                   int64_t item);

  // OperandTiles.cpp

  void planPipeline();
  void request(int64_t ahead, Value first, Value slot);
  /// The eight `f16` of an item in one of a block's two tiles.
  Value rowInOperand(const OperandTile &operand, Value block, Value tile,
                     Value item);
  /// Stores the blocks that were not copied, and gives the offset past them.
  int64_t store(const OperandTile &operand,
                function_ref<Fragment(int64_t tile)> pairsOf);
  /// Of this block's slice of a vector of rows.
  Fragment pairsOfSlice(Value vector, int64_t tile);
  void clearIdleRows(int64_t start, int64_t end);
  std::optional<int64_t> placeBesideLast(Operation *op);
  /// Puts the operands of `op` where the whole block can read them.
  std::pair<OperandTile, OperandTile>
  shareOperands(Operation *op, llvm::MutableArrayRef<Shares> shares);

  GpuEmitter &emitter;
  IrBuilder &code;
  Warp &warp;
  tile::KernelOp kernel;
  tile::ScheduleAttr schedule;
  int64_t width, residentLeft, operandsStart = 0;
  bool hasSums = false;
  PipelineBuffer pipeline;
  /// The last sum, and where the operands that it stored begin and end.
  std::tuple<Operation *, int64_t, int64_t> lastOperands{};
  /// What each place for shares holds, and the sum that put them there.
  std::array<std::pair<Operation *, Shares>, 2> lastShares{};
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_SUMS_BLOCKSUMEMITTER_H
