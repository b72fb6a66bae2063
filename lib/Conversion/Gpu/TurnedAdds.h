// Adds to the rows that a list names, with lanes and iterations turned round.
//
// To sum each term over the warp in each iteration takes many shuffles. So an
// iteration only stores the few numbers from which its terms follow. After a
// stretch of 16 iterations, each entry gets two lanes. Those compute its terms
// for half of the items each, and add them up in registers.

#ifndef PHASEC_CONVERSION_GPU_TURNEDADDS_H
#define PHASEC_CONVERSION_GPU_TURNEDADDS_H

#include "GpuEmitter.h"
#include "Recomputation.h"

namespace phasec::conversion {

class TurnedAdds {
public:
  TurnedAdds(GpuEmitter &emitter, ListTraversal &traversal);

  void emitAround(function_ref<void()> emitLoop);
  /// `fetch` stages the reads of a warp of entries.
  void beginIteration(function_ref<void()> fetch);
  void note(phase::ScatterOp add);

private:
  /// Rows of words in shared memory.
  struct Rows {
    SmallVector<Value> values;
    int64_t count;
    Value memory = {};
  };
  struct Plan {
    phase::ScatterOp op;
    const Turn::Add &add;
    Recomputation terms;
    /// What is stored for each item, and for each item and entry.
    Rows items, pairs;
    /// A variable with a bit for each item that adds to this lane's entry.
    Value adders = {};
  };

  Turn::Gap leaveGap();
  void fill(Turn::Gap gap, function_ref<void()> body);
  /// Nothing if shared memory has no room for it.
  std::optional<Plan> plan(phase::ScatterOp op, const Turn::Add &add);
  Value addressOf(const Rows &rows, Value row, int64_t first, int64_t run);
  void store(const Rows &rows, Value row);
  void load(const Rows &rows, Value row, llvm::DenseMap<Value, Value> &known);
  void record(const Plan &plan);
  void sumStretch(const Plan &plan);
  void write(const Plan &plan, Value slot, ArrayRef<Value> sums, Value active);

  GpuEmitter &emitter;
  IrBuilder &code;
  Warp &warp;
  ListTraversal &traversal;
  int64_t lanes, entries;
  /// The bytes of shared memory that each warp uses so far.
  int64_t used;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_TURNEDADDS_H
