// Moves values between an item's own lanes and those that hold its row.
//
// In fragments, lane `4g + t` holds columns `2t` and `2t + 1` of each *tile* of
// eight, for the items `g`, `g + 8`, and so on: its *rows*.

#ifndef PHASEC_CONVERSION_GPU_FRAGMENTS_ROWS_H
#define PHASEC_CONVERSION_GPU_FRAGMENTS_ROWS_H

#include "../../Emitter.h"
#include "Columns.h"

namespace phasec::conversion {

class GpuEmitter;

class Rows {
public:
  explicit Rows(GpuEmitter &items);

  /// The rows of a lane.
  const int64_t count;

  /// The item that is this lane's `row`-th row, counted within the warp.
  Value itemOfRow(int64_t row);
  /// This lane's first column in a tile.
  Value columnOf(int64_t tile);

  /// A value of each item, for the item that is this lane's `row`-th row.
  Value of(Value value, int64_t row);
  SmallVector<Address> placesOf(const Address &place);
  Value toLanes(ArrayRef<Value> scalars);

  Fragment fromLanes(Array &array, int64_t tile);
  /// The item's first `columns` elements of a tile.
  SmallVector<Value, 8> toLanes(const Fragment &tile, int64_t columns);
  /// Puts a tile where all of the warp's lanes can read it.
  void stage(const Fragment &fragment);
  Value stagingSlot(Value item, Value column);

  bool followsFromItem(Value value, int depth = 6);
  /// Such a value, for another item.
  Value forItem(Value value, Value other);

private:
  GpuEmitter &items;
  IrBuilder &code;
  Warp &warp;
  llvm::DenseMap<std::pair<Value, int64_t>, Value> values;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_FRAGMENTS_ROWS_H
