// cut-maps: divides sample maps into consecutive maps. The backward pass
// recomputes what is inside a map and reads what crosses a cut, so this is also
// the choice between storing and recomputing.

#include "phasec/Schedule/Passes.h"

#include "FlatBlock.h"
#include "RayLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/MapVector.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_CUTMAPS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A sum this narrow, such as a slope, is stored in one request.
static constexpr int64_t widestSum = 4;

/// Reads of other samples wait for memory as a table's do, and so want many
/// warps.
static Work workIn(Operation *op, MapOp map) {
  Work work = workOf(op);
  work.table |= readsOtherSamples(op, map);
  return work;
}

static bool mixesKinds(Work work, tile::PartitionAttr partition) {
  return partition.getCutTables() && work.table && work.hasProduct();
}

static bool needsCut(Work work, tile::PartitionAttr partition) {
  return mixesKinds(work, partition) || isTooWide(work, partition);
}

/// Whether a map's products stay together however many they are, for
/// store-layers to divide. That cannot reach into loops and branches.
static bool isLayered(MapOp map, tile::PartitionAttr partition) {
  return partition.getLayered() && isTooWide(workOf(map), partition) &&
         llvm::none_of(*map.getBody(), [](Operation &op) {
           return op.getNumRegions() && workOf(&op).hasProduct();
         });
}

/// Lifts products out of a map's branches, if only those keep it from being
/// layered. Cut apart, each such layer would be a launch of unrolled code.
static void liftProducts(MapOp map, tile::PartitionAttr partition) {
  auto hasProduct = [](Operation *op) { return workOf(op).hasProduct(); };
  if (!partition.getLayered() || !isTooWide(workOf(map), partition) ||
      map.getBody()
          ->walk([&](Operation *op) {
            return Loop(op) && hasProduct(op) ? WalkResult::interrupt()
                                              : WalkResult::advance();
          })
          .wasInterrupted())
    return;
  FlatBlock flat(*map.getBody(), hasProduct);
  for (Operation &op : map.getBody()->without_terminator())
    if (!workOf(&op).table)
      flat.speculate(&op, [](Value) { return false; });
  flat.close();
}

namespace {

class Cutter {
public:
  Cutter(MapOp map, tile::PartitionAttr partition)
      : map(map), partition(partition), layered(isLayered(map, partition)),
        flat(*map.getBody(),
             [](scf::IfOp branch) { return workOf(branch).isHeavy(); }) {
    for (Operation &op : map.getBody()->without_terminator())
      assign(&op);
    passOnSums();
  }

  /// Replaces the map by its pieces, and returns the last.
  MapOp cut() {
    findCrossings();
    IRMapping stacks;
    MapOp made;
    for (unsigned piece = 0; piece < pieces.size(); ++piece)
      made = createPiece(piece, stacks);
    map.erase();
    return made;
  }

private:
  /// The first piece that can have a value. Nothing if no heavy op leads to it,
  /// in which case each piece computes it afresh.
  std::optional<unsigned> pieceOf(Value value) const {
    auto found = pieceOfOp.find(value.getDefiningOp());
    return found == pieceOfOp.end() ? std::nullopt
                                    : std::optional(found->second);
  }

  std::optional<unsigned> latestPieceOf(ArrayRef<Value> values) const {
    std::optional<unsigned> latest;
    for (Value value : values)
      latest = std::max(latest, pieceOf(value));
    return latest;
  }

  /// The first piece from `first` on that can take this work too.
  unsigned findRoom(unsigned first, Work work) {
    for (unsigned piece = first; piece < pieces.size(); ++piece) {
      Work both = pieces[piece];
      both += work;
      if (layered ? !mixesKinds(both, partition) : !needsCut(both, partition)) {
        pieces[piece] = both;
        return piece;
      }
    }
    pieces.push_back(work);
    return pieces.size() - 1;
  }

  void assign(Operation *op) {
    Work work = workIn(op, map);
    if (onlyRearranges(op) || (!work.isHeavy() && !latestPieceOf(inputsOf(op))))
      flat.speculate(op, [&](Value predicate) { return !pieceOf(predicate); });
    std::optional<unsigned> piece = latestPieceOf(flat.getInputs(op));
    if (work.isHeavy())
      piece = findRoom(piece.value_or(0), work);
    if (piece)
      pieceOfOp[op] = *piece;
  }

  /// Moves what follows from a narrow sum of table rows to the products after
  /// it. The backward pass then reads the sum, and not all of its rows again.
  void passOnSums() {
    auto isMovable = [&](unsigned piece) {
      return piece + 1 < pieces.size() && !pieces[piece].hasProduct() &&
             pieces[piece + 1].hasProduct();
    };
    DenseSet<Operation *> narrow;
    SmallVector<Operation *> followers;
    for (Operation &op : map.getBody()->without_terminator()) {
      auto found = pieceOfOp.find(&op);
      if (found == pieceOfOp.end() || !isMovable(found->second))
        continue;
      if (workIn(&op, map).isHeavy()) {
        if (Loop(&op) && llvm::all_of(op.getResultTypes(), [](Type type) {
              return sizeOf(type) <= widestSum;
            }))
          narrow.insert(&op);
      } else if (llvm::all_of(flat.getInputs(&op), [&](Value input) {
                   return pieceOf(input) != found->second ||
                          narrow.contains(input.getDefiningOp());
                 })) {
        narrow.insert(&op);
        followers.push_back(&op);
      }
    }

    DenseSet<Operation *> neededHere;
    for (Operation &op : llvm::reverse(map.getBody()->without_terminator())) {
      auto found = pieceOfOp.find(&op);
      if (found == pieceOfOp.end())
        continue;
      if (!followers.empty() && followers.back() == &op) {
        followers.pop_back();
        found->second += !neededHere.contains(&op);
      }
      for (Value input : flat.getInputs(&op))
        if (pieceOf(input) == found->second)
          neededHere.insert(input.getDefiningOp());
    }
  }

  /// Notes that an op in `piece` uses a value.
  void noteUse(Value value, unsigned piece, bool isProduct) {
    if (pieceOf(value).value_or(piece) == piece)
      return;
    if (Operation *op = value.getDefiningOp(); onlyRearranges(op)) {
      for (Value operand : op->getOperands())
        noteUse(operand, piece, isProduct);
      return;
    }
    // Rounding would keep all of attention's heads waiting for the last.
    crossings.insert({value, true}).first->second &=
        isProduct && !(Loop(value.getDefiningOp()) &&
                       readsOtherSamples(value.getDefiningOp(), map));
  }

  void findCrossings() {
    for (Operation &op : map.getBody()->without_terminator()) {
      if (!pieceOfOp.contains(&op))
        continue;
      unsigned piece = pieceOfOp.at(&op);
      for (Value input : flat.getInputs(&op))
        noteUse(input, piece, feedsOnlyProducts(&op));
    }
    for (Value row :
         map.getYield()->getOperands().take_front(map.getNumStacked()))
      crossings[row] = false;
  }

  MapOp createPiece(unsigned piece, IRMapping &stacks) {
    auto isHere = [&](Value value) {
      return pieceOf(value).value_or(pieces.size() - 1) == piece;
    };
    FlatBlock::Part part;
    part.yields =
        llvm::filter_to_vector(llvm::make_first_range(crossings), isHere);
    size_t numStacked = part.yields.size();
    OperandRange yields = map.getYield()->getOperands();
    SmallVector<Value> sums;
    for (OpResult sum : map.getSummed())
      if (Value term = yields[sum.getResultNumber()]; isHere(term)) {
        part.yields.push_back(term);
        sums.push_back(sum);
      }

    std::unique_ptr<Block> body = flat.copy(part, stacks);
    ImplicitLocOpBuilder builder(map.getLoc(), &body->back());
    for (auto [value, row] :
         llvm::zip(ArrayRef(part.yields).take_front(numStacked),
                   body->back().getOpOperands()))
      if (partition.getHalf() && crossings.lookup(value) &&
          getElementTypeOrSelf(value).isF32())
        row.set(arith::TruncFOp::create(
            builder, valueType(shapeOf(value.getType()), narrowType(map)),
            row.get()));
    builder.setInsertionPoint(map);
    MapOp made = createMap(builder, map.getLoc(), map.getCount(),
                           map.getBound(), numStacked, std::move(body));
    // Or a short piece that only reads tables would pass for a lookup.
    if (hasSamples(map).value_or(false))
      setHasSamples(made, true);

    stacks.map(ArrayRef(part.yields).take_front(numStacked), made.getStacked());
    for (auto [sum, total] : llvm::zip_equal(sums, made.getSummed()))
      sum.replaceAllUsesWith(total);
    for (auto [array, row] : llvm::zip(map.getStacked(), yields))
      if (isHere(row))
        array.replaceAllUsesWith(stacks.lookup(row));
    return made;
  }

  MapOp map;
  tile::PartitionAttr partition;
  bool layered;
  FlatBlock flat;
  SmallVector<Work> pieces;
  DenseMap<Operation *, unsigned> pieceOfOp;
  /// The values to stack, and whether only products read each from its array.
  llvm::MapVector<Value, bool> crossings;
};

} // namespace

/// The top-level ops to put in a map: the heavy ones, and the ops without
/// writes that follow from them. Moves the ops that need neither to the front,
/// and returns in `rest` the first of the others.
static SetVector<Operation *> gatherHeavyOps(Block &body, Operation *&rest) {
  SetVector<Operation *> heavy;
  DenseSet<Operation *> late;
  rest = nullptr;
  for (Operation &op : llvm::make_early_inc_range(body)) {
    SmallVector<Value> inputs = inputsOf(&op);
    auto follows = [&](const auto &ops) {
      return llvm::any_of(inputs, [&](Value input) {
        return ops.contains(input.getDefiningOp());
      });
    };
    if (&op == &body.back() || !isMemoryEffectFree(&op) || follows(late)) {
      late.insert(&op);
    } else if (workOf(&op).isHeavy() || follows(heavy)) {
      heavy.insert(&op);
    } else {
      if (rest)
        op.moveBefore(rest);
      continue;
    }
    if (!rest)
      rest = &op;
  }
  return heavy;
}

/// Whether an op reads the item's data, rather than the model or a shared
/// table.
static bool readsData(Operation *op) {
  auto read = dyn_cast<GatherOp>(op);
  return read && !llvm::is_contained({Role::Param, Role::Scratch},
                                     tensorOf(read.getTable()).getRole());
}

/// Puts a kernel's heavy ops in a map of one iteration. The light ops that lead
/// to them are copied in too, so that pieces recompute them; but the item's
/// data are read only once, outside.
static MapOp wrapInMap(KernelOp kernel) {
  Block &body = *kernel.getBody();
  Operation *rest = nullptr;
  SetVector<Operation *> heavy = gatherHeavyOps(body, rest);

  DenseSet<Operation *> feed, inside(heavy.begin(), heavy.end());
  for (Operation &op : llvm::reverse(body)) {
    if (!heavy.contains(&op) && (feed.contains(&op) || readsData(&op))) {
      inside.erase(&op);
      for (Value input : inputsOf(&op))
        if (op.isBeforeInBlock(rest))
          feed.insert(input.getDefiningOp());
    } else if (inside.contains(&op)) {
      for (Value input : inputsOf(&op))
        inside.insert(input.getDefiningOp());
    }
  }

  auto block = std::make_unique<Block>();
  ImplicitLocOpBuilder builder(kernel.getLoc(), kernel.getContext());
  block->addArgument(builder.getI32Type(), kernel.getLoc());
  builder.setInsertionPointToEnd(block.get());
  IRMapping mapping;
  for (Operation &op : body)
    if (inside.contains(&op))
      builder.clone(op, mapping);
  SmallVector<Value> results, rows;
  for (Operation *op : heavy)
    for (Value result : op->getResults()) {
      results.push_back(result);
      rows.push_back(mapping.lookup(result));
    }
  YieldOp::create(builder, rows);

  builder.setInsertionPoint(rest);
  MapOp map = createMap(builder, kernel.getLoc(),
                        createIndex(builder, kernel.getLoc(), 1), 1,
                        rows.size(), std::move(block));
  Value zero = createIndex(builder, kernel.getLoc(), 0);
  for (auto [result, array] : llvm::zip_equal(results, map.getResults()))
    result.replaceAllUsesWith(ExtractOp::create(builder, array, zero));
  for (Operation *op : llvm::reverse(heavy))
    op->erase();
  return map;
}

/// Replaces a map of one iteration by its body.
static void unwrap(MapOp map) {
  OpBuilder builder(map);
  IRMapping mapping;
  mapping.map(map.getIndex(), createIndex(builder, map.getLoc(), 0));
  for (Operation &op : map.getBody()->without_terminator())
    builder.clone(op, mapping);
  for (auto [array, row] :
       llvm::zip_equal(map.getResults(), map.getYield()->getOperands()))
    array.replaceAllUsesWith(StackOp::create(
        builder, map.getLoc(), ValueRange(mapping.lookupOrDefault(row))));
  map.erase();
}

static SmallVector<MapOp> findSampleMaps(KernelOp kernel) {
  return llvm::filter_to_vector(kernel.getBody()->getOps<MapOp>(), isSampleMap);
}

static void cutMaps(KernelOp kernel, tile::PartitionAttr partition) {
  bool wraps =
      findSampleMaps(kernel).empty() && needsCut(workOf(kernel), partition);
  if (wraps) {
    wrapInMap(kernel);
    simplify(kernel);
  }
  for (MapOp map : findSampleMaps(kernel)) {
    if (isMemoryEffectFree(map) && needsCut(workIn(map, map), partition)) {
      liftProducts(map, partition);
      map = Cutter(map, partition).cut();
    }
    // Left among the item's own ops, the last piece runs forward and backward
    // in one launch.
    if (wraps && !isLayered(map, partition))
      unwrap(map);
  }
  simplify(kernel);
}

namespace {

struct CutMapsPass : schedule::impl::CutMapsBase<CutMapsPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (tile::PartitionAttr partition = partitionOf(kernel))
        cutMaps(kernel, partition);
  }
};

} // namespace
