// The GPU's half of the emitter.
//
// A warp runs 32 items, one a lane, or fewer, each on several lanes. This class
// emits the ops on the plain layout, in which a lane has all of its own item's
// elements. It hands the others to the classes that are its friends.

#ifndef PHASEC_CONVERSION_GPU_GPUEMITTER_H
#define PHASEC_CONVERSION_GPU_GPUEMITTER_H

#include "../Emitter.h"
#include "Chunks/ChunkEmitter.h"
#include "CommonVectors.h"
#include "LaneLoops.h"
#include "ListTraversals.h"
#include "Pool.h"
#include "Sums/BlockSumEmitter.h"
#include "Weights.h"
#include "Windows.h"

namespace phasec::conversion {

/// Whether a pair of lanes can share this map's iterations. With neighbouring
/// table rows on neighbouring lanes, one memory request serves both.
bool spreadsOverLanes(phase::MapOp map);

/// The loop that holds all of a kernel's writes, if its iterations can be done
/// in several passes over the items.
phase::MapOp divisibleLoop(tile::KernelOp kernel);

class GpuEmitter final : public Emitter {
public:
  /// Declares a kernel with a pointer for each tensor.
  static mlir::LLVM::LLVMFuncOp declare(mlir::OpBuilder &builder,
                                        tile::KernelOp kernel,
                                        llvm::StringRef name);

  GpuEmitter(tile::KernelOp kernel, mlir::LLVM::LLVMFuncOp function,
             const TargetInfo &machine);

  int64_t emitKernel() override;

private:
  friend class BlockSumEmitter;
  friend class ChunkEmitter;
  friend class CommonVectors;
  friend class FragmentEmitter;
  friend class GroupedProducts;
  friend class Pool;
  friend class Rows;
  friend class TurnedAdds;
  friend class Windows;

  // GpuEmitter.cpp

  /// Divides shared memory, and fills what all items use.
  void prepareProducts(Value first);
  /// The block's share of the items from `first` on.
  void emitBlockItems(Value block, Value blocks, Value first);
  /// Emits `body` before those, each time that the block begins on some.
  void beforeItems(function_ref<void()> body);
  /// Each warp takes the block's next group of items when it is free.
  void emitTakenItems(Value block, Value blocks);
  void emitWarpItems(Value first);
  Value tensorPointer(unsigned parameter) override;
  Lockstep lockstepOf(Operation *op) override;
  Value any(Value condition, Lockstep lockstep) override;
  Value ofOneItem(Value value, Value condition) override;
  void reconverge() override { warp.pin(); }
  int64_t wordsOfFragments(Type array) override {
    return fragments.countWords(array);
  }
  Value maskOfWord(int64_t word) override {
    return rows.of(mask, word / 2 % rows.count);
  }
  Value exponential(Value x) override;
  Value quotient(Value x, Value y) override;
  Value fastMath(Operation *op, ArrayRef<Value> operands) override;

  /// Each warp's staging area has two gaps of 64 bytes. In the first warp's lie
  /// a ring's signals, or the count of the items that have been taken.
  Value gapInStaging(int64_t which);
  /// Shared memory from `offset` bytes on, of which `bytes` will be used.
  Value sharedMemory(int64_t offset, int64_t bytes);

  // Segments.cpp

  void emitSegments();

  // LaneLoops.cpp

  bool sharesIterations(Operation *op);
  void hideRepeatedInputs(phase::MapOp map);
  void emitOp(Operation *op) override;
  void dispatch(Operation *op);
  LazyValue sumOverLanes(const LazyValue &array);
  void finishSums(phase::MapOp map, ArrayRef<LazyValue> sums);
  void emitShared(phase::MapOp map);
  void emitPass(phase::MapOp map);

  // Filters.cpp

  void emitFilter(Filter filter);
  SmallVector<Value> advance(Filter &filter, ArrayRef<Value> state,
                             Value position);

  // Lookahead.cpp

  void emitLookahead(Filter filter);

  // ListTraversals.cpp

  void findTraversals();
  /// Whether `op` was a traversal, or a read or an add that a traversal's lanes
  /// share.
  bool emitInTraversal(Operation *op);
  void emitTraversal(Operation *loop, ListTraversal &traversal);
  Value spanOfGroups(ArrayRef<Value> inputs);
  void emitBothSides(mlir::scf::IfOp branch);
  Value longest(Value count) override;
  bool exitsAtStart(Operation *loop) override {
    return traversals.contains(loop);
  }
  void beginIteration(Operation *loop, Value done, Value index) override;
  Value stagedRun(const ListTraversal &traversal, Operation *read,
                  int64_t first, Value slot);
  SmallVector<Value> readStaged(const ListTraversal &traversal, Operation *read,
                                Value slot);
  void addAcrossWarp(const ListTraversal &traversal, phase::ScatterOp add);
  /// All lanes have the same place. Those that are not `active` add nothing.
  void addSumsOfLanes(const Address &place, ArrayRef<Value> values,
                      Value active);

  // SubgroupProducts.cpp

  /// Whether a subgroup does `op` together, if all of its lanes reach it.
  bool isSubgroupProduct(Operation *op) const;
  /// False if `op` is left for each lane to do alone.
  bool emitSubgroupProduct(Operation *op);

  // Memory.cpp

  void findOrderedAccesses();
  Value addressOf(const VectorAccess &run, Value start);
  Value isWriter() override;
  /// Null where a read outside the tensor has to select its zeros.
  Value zerosFor(const Address &place, int64_t size);
  LazyValue read(const Address &given, int64_t size, Type element) override;
  SmallVector<Value> load(const VectorAccess &run) override;
  void write(const VectorAccess &run, ArrayRef<Value> values,
             phase::Combine combine) override;
  void scatter(phase::ScatterOp op, const Address &place,
               LazyValue value) override;
  Value claim(phase::ClaimOp op) override;
  SmallVector<Value> loadIf(const VectorAccess &run, Value active);
  void writeIf(const VectorAccess &run, ArrayRef<Value> values,
               phase::Combine combine, Value active);
  void writeAt(Value pointer, ArrayRef<Value> values, phase::Combine combine);
  Value mergeNeighbours(Value key, Value active,
                        llvm::MutableArrayRef<Value> values);
  void addAcrossLanes(const VectorAccess &run,
                      llvm::MutableArrayRef<Value> values, Value active);
  void keepTotal(const VectorAccess &run, ArrayRef<Value> values,
                 phase::Combine combine, Value active);

  // GroupAdds.cpp

  void addInGroups(Address place, Array &row, int64_t items);

  // Units.cpp

  LazyValue scaled(const LazyValue &array, const LazyValue &unit);
  void emitNarrow(tile::NarrowOp op);

  // Prefetch.cpp

  void prefetch(const Address &place, int64_t size);
  /// For the row of bits that is read after this one.
  void prefetchNextBits(tile::ReadOp read);
  /// Before a block brings in its weights.
  void warmScalars();
  /// Before a pass.
  void warmTables(int64_t number);

  mlir::LLVM::LLVMFuncOp function;
  TargetInfo machine;
  Warp warp;
  int64_t width, lanesPerItem;
  /// Shared memory holds each warp's staging area, a pool's slots, the weights,
  /// and the operand tiles.
  int64_t stagingBytes, sharedBytes = 0;
  /// The warps beyond the schedule's.
  int64_t copiers;
  std::optional<WeightRing> ring;
  std::optional<Weights> weights;
  /// For a block-tiled kernel.
  std::optional<ChunkEmitter> chunks;
  std::optional<Pool> pool;
  Rows rows;
  FragmentEmitter fragments;
  BlockSumEmitter sums;
  CommonVectors vectors;
  Windows windows{*this};
  bool hasProducts;
  /// The traversal that a loop is, or that a read or an add is shared by.
  llvm::DenseMap<Operation *, std::shared_ptr<ListTraversal>> traversals;
  /// The most words that any of them stages for an iteration.
  int64_t traversalWords = 0;
  /// The ops that all of a warp's lanes finish before any goes on.
  llvm::DenseSet<Operation *> ordered;
  /// Maps whose sums are still divided among an item's lanes.
  llvm::DenseSet<Operation *> partlySummed;
  /// The small values that this pass's nested loops over tables have used.
  llvm::DenseSet<Value> loopInputs;
  /// The launch's items, and the distance between one of a lane's and the next.
  Value numItems, roundItems;
  /// The index of this lane's item, and of its warp's and its block's first.
  Value item, firstOfWarp, firstOfBlock;
  /// The item that is as far ahead as a round is long, or the last of all.
  Value nextItem;
  /// In a launch with segments, whether the block's group has a matrix.
  Value isInGroup;
  /// Its terminator is where the block begins on its items.
  Block *prologue = nullptr;
  /// The tensors, offsets and sizes that have been asked for.
  llvm::DenseSet<std::tuple<Value, int64_t, int64_t>> prefetched;
  /// Values that are known to be the same for all items.
  llvm::DenseSet<Value> common;
  /// Which of the schedule's passes over the items is being emitted.
  Value pass;
  /// True while the lanes of an item run different iterations.
  bool spread = false;
  /// What to emit once the block has run all of its items.
  SmallVector<std::function<void()>> epilogue;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_GPUEMITTER_H
