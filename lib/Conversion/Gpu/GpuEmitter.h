// The GPU's half of the emitter.
//
// A warp runs 32 items, one a lane, or fewer, each on several lanes. An array
// is in one of two layouts. In *lanes*, each lane has all of its own item's
// elements. In *fragments*, items are the rows of a matrix that `mma.sync`
// spreads over the warp. Products ask their operands for fragments, elementwise
// ops pass the request on, and what is only in the other layout goes through
// shared memory. So from one layer to the next, activations stay in registers.

#ifndef PHASEC_CONVERSION_GPU_GPUEMITTER_H
#define PHASEC_CONVERSION_GPU_GPUEMITTER_H

#include "../Emitter.h"
#include "Chunks/ChunkEmitter.h"
#include "LaneLoops.h"
#include "ListTraversals.h"
#include "OperandTiles.h"
#include "Pool.h"
#include "Weights.h"

#include "llvm/ADT/MapVector.h"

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
  friend class ChunkEmitter;
  friend class GroupedProducts;
  friend class Pool;
  friend class TurnedAdds;

  // GpuEmitter.cpp

  void emitBlockItems(Value block, Value blocks);
  /// Each warp takes the block's next group of items when it is free.
  void emitTakenItems(Value block, Value blocks);
  void emitWarpItems(Value first);
  Value tensorPointer(unsigned parameter) override;
  Lockstep lockstepOf(Operation *op) override;
  Value any(Value condition, Lockstep lockstep) override;
  Value ofOneItem(Value value, Value condition) override;
  void reconverge() override { warp.pin(); }
  Value exponential(Value x) override;
  Value quotient(Value x, Value y) override;
  Value fastMath(Operation *op, ArrayRef<Value> operands) override;

  /// Shared memory from `offset` bytes on, of which `bytes` will be used.
  Value sharedMemory(int64_t offset, int64_t bytes);

  // LaneLoops.cpp

  bool sharesIterations(Operation *op);
  void hideRepeatedInputs(phase::MapOp map);
  void emitOp(Operation *op) override;
  LazyValue sumOverLanes(const LazyValue &array);
  void finishSums(phase::MapOp map, ArrayRef<LazyValue> sums);
  void emitShared(phase::MapOp map);
  void emitPass(phase::MapOp map);

  // Filters.cpp

  void emitFilter(Filter filter);
  SmallVector<Value> advance(Filter &filter, ArrayRef<Value> state,
                             Value position);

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

  Value addressOf(const VectorAccess &run, Value start);
  Value isWriter() override;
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

  /// How many neighbouring items are sure to add to the same row; 0 for few.
  int64_t groupOfAdd(Operation *op);
  void addInGroups(Address place, Array &row, int64_t items);

  // Fragments.cpp

  Value zerosFor(const Address &place, int64_t size);
  LazyValue read(const Address &given, int64_t size, Type element) override;
  void describe(Operation *op, ArrayRef<LazyValue> operands,
                Array &result) override;
  void describeElementwise(Operation *op, ArrayRef<LazyValue> operands,
                           Array &result);
  Fragment fragmentOf(Array &array, int64_t tile);
  /// With zeros past the array's end.
  Fragment paddedFragmentOf(Array &array, int64_t tile);
  /// The same as a pair of `f16` for each row.
  Fragment halvesOf(Array &array, int64_t tile);
  Fragment fromLanes(Array &array, int64_t tile);
  /// Puts a tile where all of the warp's lanes can read it.
  void stage(const Fragment &fragment);
  void toLanes(Array &array, int64_t tile);
  /// An array that has yet to be given its `fragment`.
  LazyValue inFragments(int64_t size);
  Value stagingSlot(Value item, Value column);
  /// A value of each item, for the item that is this lane's `row`-th row.
  Value ofRow(Value value, int64_t row);
  bool followsFromItem(Value value, int depth = 6);
  /// Such a value, for another item.
  Value forItem(Value value, Value other);
  /// The item that is this lane's `row`-th row, counted within the warp.
  Value itemOfRow(int64_t row);
  /// This lane's first column in a tile.
  Value columnOf(int64_t tile);
  /// The runs that make up a tile of an array at `place`, in fragment order.
  SmallVector<VectorAccess> runsOfTile(ArrayRef<Address> rows, int64_t size,
                                       int64_t tile);
  SmallVector<Address> placesOfRows(const Address &place);
  void storeFragments(const Address &place, Array &array,
                      phase::Combine combine);

  // RowSums.cpp

  void emitSum(phase::SumOp op);

  // CommonVectors.cpp

  Value elementOf(Value vector, Value position,
                  llvm::DenseMap<Value, Value> &known);
  /// Uses at most `room` bytes of shared memory from `offset` on, and gives how
  /// many.
  int64_t computeCommonVectors(int64_t offset, int64_t room);
  /// The same for the scalars that the kernel's own ops read, such as units.
  int64_t stageScalars(int64_t offset, int64_t room);
  LazyValue readCommonVector(Value pointer, int64_t size);

  // Masks.cpp

  void describeRelu(Operation *op, ArrayRef<LazyValue> operands, Array &result);
  /// This lane's word of the bits that hold a tile.
  VectorAccess wordOfTile(const Address &row, int64_t tile);
  void describeBits(const Address &place, Array &array);
  void writeBits(const Address &place, Array &array) override;

  // Narrowing.cpp

  LazyValue scaled(const LazyValue &array, const LazyValue &unit);
  bool isInFragments(const Array &array) const;
  /// 0 for an item whose array rounds to zeros, and else 1.
  LazyValue liveness(Array &array);
  void emitNarrow(tile::NarrowOp op);
  void emitShrink(tile::ShrinkOp op);
  LazyValue fromHalves(int64_t size, ArrayRef<Fragment> halves);
  void narrowInLanes(tile::NarrowOp op, Array &given);
  /// A pair of `f16` for each tile and row, and a unit for each row.
  struct Narrowed {
    SmallVector<Fragment> halves;
    Fragment units;
  };
  Value largestInRows(Value pair);
  Narrowed narrowFloats(Array &array, int64_t first, int64_t end);
  Narrowed narrowFloats(Array &array);
  Narrowed narrowHalves(Array &array, bool isRectified);
  LazyValue rowwise(ArrayRef<Value> rows);

  // Prefetch.cpp

  void prefetch(const Address &place, int64_t size);
  /// For the row of bits that is read after this one.
  void prefetchNextBits(phase::GatherOp read);
  /// Before a block brings in its weights.
  void warmScalars();
  /// Before a pass.
  void warmTables(int64_t number);

  // Products.cpp

  LazyValue product(Operation *op, Value matrix, LazyValue input) override;
  /// The sums of `tiles` tiles of outputs, by `mma.sync` or by `wgmma`.
  SmallVector<Fragment> multiplyByWarp(ArrayRef<Fragment> halves, Value weights,
                                       int64_t tiles);
  SmallVector<Fragment> multiplyByGroup(ArrayRef<Fragment> halves,
                                        Value weights, int64_t tiles);

  // OuterProducts.cpp

  /// Into how many slices of rows this launch divides its weight gradients.
  int64_t countSlices();
  /// This block's slice of a vector of rows.
  LazyValue sliceOf(const LazyValue &rows);
  /// Brings sums over the block together, so that they share their work.
  void gatherSums();
  struct Tiles;
  void outerAdd(phase::OuterAddOp op) override;
  void addVector(phase::ScatterOp op, const Address &place);
  /// Adds `left * right` over the block's items to this block's slice of the
  /// matrix that lies `offset` elements into `target`.
  void sumOverBlock(Value target, int64_t offset, const OperandTile &left,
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
  /// Before the block's first items, which begin at `first`.
  void fillPipeline(Value first);
  /// The eight `f16` of an item in one of a block's two tiles.
  Value rowInOperand(const OperandTile &operand, Value block, Value tile,
                     Value item);
  int64_t store(Array &array, const OperandTile &operand);
  void clearIdleRows(int64_t start, int64_t end);
  std::optional<int64_t> placeBesideLast(Operation *op);
  /// Puts the operands of `op` where the whole block can read them.
  std::pair<OperandTile, OperandTile>
  shareOperands(Operation *op, Array &rows, Array *columns,
                llvm::MutableArrayRef<Shares> shares);

  mlir::LLVM::LLVMFuncOp function;
  TargetInfo machine;
  Warp warp;
  int64_t width, lanesPerItem;
  /// A lane holds this many rows of a fragment.
  int64_t numRows;
  /// Shared memory holds each warp's staging area, a pool's slots, the weights,
  /// and the operand tiles.
  int64_t stagingBytes, operandsStart = 0, sharedBytes = 0;
  std::optional<Weights> weights;
  /// For a block-tiled kernel.
  std::optional<ChunkEmitter> chunks;
  std::optional<Pool> pool;
  int64_t residentLeft;
  bool hasProducts = false, hasSums = false;
  PipelineBuffer pipeline;
  /// The last sum, and where the operands that it stored begin and end.
  std::tuple<Operation *, int64_t, int64_t> lastOperands{};
  /// What each place for shares holds, and the sum that put them there.
  std::array<std::pair<Operation *, Shares>, 2> lastShares{};
  /// The traversal that a loop is, or that a read or an add is shared by.
  llvm::DenseMap<Operation *, std::shared_ptr<ListTraversal>> traversals;
  /// The most words that any of them stages for an iteration.
  int64_t traversalWords = 0;
  /// Where the results of these ops lie in shared memory.
  llvm::DenseMap<Operation *, Value> commonVectors;
  /// Maps whose sums are still divided among an item's lanes.
  llvm::DenseSet<Operation *> partlySummed;
  /// The small values that this pass's nested loops over tables have used.
  llvm::DenseSet<Value> loopInputs;
  /// The adds of an outer product's rows to a vector, which are done with it,
  /// each with its outer product.
  llvm::MapVector<Operation *, Operation *> foldedBiases;
  /// The launch's items, and the distance between one of a lane's and the next.
  Value numItems, roundItems;
  /// The index of this lane's item, and of its warp's and its block's first.
  Value item, firstOfWarp, firstOfBlock;
  /// The item that is as far ahead as a round is long, or the last of all.
  Value nextItem;
  /// The tensors, offsets and sizes that have been asked for.
  llvm::DenseSet<std::tuple<Value, int64_t, int64_t>> prefetched;
  /// Blocks take turns at the rows of a weight gradient that is too large for
  /// one.
  int64_t slices = 1;
  Value slice;
  /// Values that are known to be the same for all items.
  llvm::DenseSet<Value> common;
  llvm::DenseMap<std::pair<Value, int64_t>, Value> rowValues;
  /// Which of the schedule's passes over the items is being emitted.
  Value pass;
  /// True while the lanes of an item run different iterations.
  bool spread = false;
  /// What to emit once the block has run all of its items.
  SmallVector<std::function<void()>> epilogue;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_GPU_GPUEMITTER_H
