// Orders the ops of a loop over chunks, so that few chunks are in registers.
//
// Only a product, and an op that takes a whole chunk, need whole chunks there.
// Other ops are emitted eight columns at a time, on their way to one of those.
// Neighbours that take whole chunks get their columns together.

#include "OrderChunks.h"

#include "phasec/Transforms/Tiling.h"

using namespace mlir;
using namespace phasec;
using tile::MatmulOp;

using Order = SmallVector<Operation *>;

static int64_t countLiveChunks(ArrayRef<Operation *> order) {
  DenseSet<Value> live;
  SmallVector<Value> bits;
  size_t most = 1;
  auto need = [&](Value value) {
    if (tile::isChunk(value.getType()) &&
        !isa<tile::BroadcastOp, tile::BeforeOp>(value.getDefiningOp()))
      live.insert(value);
  };
  for (Operation *op : llvm::reverse(order)) {
    // Bits are collected as they are made.
    if (tile::writesBits(op)) {
      bits.push_back(tile::chunkTakenBy(op));
      continue;
    }
    if (!tile::takesWholeChunk(op))
      llvm::for_each(std::exchange(bits, {}), need);
    for (Value result : op->getResults())
      live.erase(result);
    llvm::for_each(op->getOperands(), need);
    if (isa<MatmulOp>(op) || tile::takesWholeChunk(op))
      most = std::max<size_t>(most, live.size() + isa<MatmulOp>(op));
  }
  return most;
}

/// Brings together the ops that take whole chunks, before each product.
static Order withTakersTogether(ArrayRef<Operation *> order) {
  Order result, takers;
  for (Operation *op : order) {
    if (isa<MatmulOp>(op))
      result.append(std::exchange(takers, {}));
    (tile::takesWholeChunk(op) ? takers : result).push_back(op);
  }
  result.append(takers);
  return result;
}

namespace {

/// The order in which all products come first. Between them stand only ops
/// that take the place of an operand, such as the sum of two products.
class ProductsFirst {
public:
  ProductsFirst(ArrayRef<Operation *> given, ArrayRef<MatmulOp> products)
      : ops(llvm::from_range, given) {
    for (MatmulOp product : products) {
      place(product);
      for (Operation *op : given)
        if (!placed.contains(op) && replacesOperand(op))
          place(op);
    }
    placed.insert_range(given);
  }

  Order take() { return placed.takeVector(); }

private:
  void place(Operation *op) {
    for (Value operand : op->getOperands())
      if (Operation *source = operand.getDefiningOp();
          ops.contains(source) && !placed.contains(source))
        place(source);
    placed.insert(op);
  }

  /// Whether it needs no other product, and nothing else would wait for it.
  bool isAtHand(Value value) const {
    Operation *op = value.getDefiningOp();
    if (!ops.contains(op) || placed.contains(op) ||
        !tile::isChunk(value.getType()) ||
        isa<tile::BroadcastOp, tile::BeforeOp>(op))
      return true;
    return !isa<MatmulOp>(op) && value.hasOneUse() &&
           llvm::all_of(op->getOperands(),
                        [&](Value operand) { return isAtHand(operand); });
  }

  bool replacesOperand(Operation *op) const {
    auto diesHere = [&](Value operand) {
      Operation *source = operand.getDefiningOp();
      return placed.contains(source) && tile::isChunk(operand.getType()) &&
             !isa<tile::BroadcastOp, tile::BeforeOp>(source) &&
             llvm::all_of(operand.getUsers(), [&](Operation *user) {
               return user == op || placed.contains(user);
             });
    };
    return op->hasTrait<OpTrait::Elementwise>() &&
           llvm::any_of(op->getOperands(), diesHere) &&
           llvm::all_of(op->getOperands(),
                        [&](Value operand) { return isAtHand(operand); });
  }

  DenseSet<Operation *> ops;
  SetVector<Operation *, Order> placed;
};

} // namespace

/// With those that have the same weights side by side.
static SmallVector<MatmulOp> groupedByWeights(SmallVector<MatmulOp> products) {
  for (auto *next = products.begin(); next != products.end();)
    next = std::stable_partition(next + 1, products.end(), [&](MatmulOp other) {
      return transforms::haveSameWeights(*next, other);
    });
  return products;
}

static int64_t countFetches(ArrayRef<Operation *> order) {
  int64_t fetches = 0;
  MatmulOp last;
  for (Operation *op : order)
    if (auto product = dyn_cast<MatmulOp>(op)) {
      fetches += !last || !transforms::haveSameWeights(last, product);
      last = product;
    }
  return fetches;
}

int64_t transforms::orderChunks(scf::ForOp loop,
                                function_ref<int64_t(int64_t)> widthFor) {
  Order given = llvm::to_vector(
      llvm::make_pointer_range(loop.getBody()->without_terminator()));
  auto products = llvm::to_vector(loop.getOps<MatmulOp>());
  Order orders[] = {
      withTakersTogether(given),
      withTakersTogether(ProductsFirst(given, products).take()),
      withTakersTogether(
          ProductsFirst(given, groupedByWeights(products)).take())};
  const Order &best = std::ranges::min(orders, {}, [&](const Order &order) {
    int64_t live = countLiveChunks(order);
    return std::tuple(-widthFor(live), countFetches(order), live);
  });
  for (Operation *op : best)
    op->moveBefore(loop.getBody()->getTerminator());
  return widthFor(countLiveChunks(best));
}
