// Emits the products whose items pick their matrices, and their gradients.

#ifndef PHASEC_CONVERSION_GPU_FRAGMENTS_GROUPEDPRODUCTS_H
#define PHASEC_CONVERSION_GPU_FRAGMENTS_GROUPEDPRODUCTS_H

#include "Rows.h"

namespace phasec::conversion {

/// A warp multiplies all its items by each matrix that one of them picks, and
/// an item keeps the result of its own.
///
/// Few items share such a matrix, so an `f16` copy would cost more to keep up
/// than it saves. The `f32` matrix is read instead, and each operand is split
/// into two pieces of `bf16`. Three products of pieces then have 16 significant
/// bits, and the range of `f32` with no units.
class GroupedProducts {
public:
  explicit GroupedProducts(GpuEmitter &items);

  /// Gives the stack of its tiles, for `loadTile`.
  Value multiply(phase::LinearOp op);
  Fragment loadTile(Value results, int64_t tile);
  void add(phase::OuterAddOp op);

private:
  /// The registers of a matrix instruction's operand, for each piece.
  struct Pieces {
    SmallVector<Value, 4> high, low;
  };

  void split(Pieces &pieces, Value first, Value second);
  void accumulate(const Pieces &a, const Pieces &b,
                  llvm::MutableArrayRef<Value> sums);

  /// Lays a tile's pieces on the stack. They have a register for each row.
  void save(Value stack, int64_t tile, const Pieces &pieces);
  /// Appends one of those registers, less the halves that `kept` clears.
  void restore(Pieces &pieces, Value stack, Value tile, int64_t row,
               Value kept = {});
  /// The stack of an array, with two columns of one item in a register.
  Value saveByItem(Value array);
  /// The same with one column of two items.
  Value saveByColumn(Value array);

  /// Operand B, for eight outputs and sixteen inputs.
  Pieces readWeights(phase::LinearOp op, Value matrix, Value tile, Value step);
  void addSums(phase::OuterAddOp op, Value matrix, Value block, Value tile,
               ArrayRef<Value> sums);

  /// Whether `first + within` is below `size`, for `within` below `reach`.
  Value isInside(Value first, Value within, int64_t reach, int64_t size);
  /// Whether a ballot holds for one of the warp's items.
  Value isAmong(Value item, Value ballot);
  void loop(int64_t count, function_ref<void(Value)> body);

  GpuEmitter &items;
  Rows &rows;
  IrBuilder &code;
  /// The emitter's own, but for `bf16`.
  Warp warp;
  /// Whether the matrix is so large that loops over it stay loops.
  bool isRolled = false;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FRAGMENTS_GROUPEDPRODUCTS_H
