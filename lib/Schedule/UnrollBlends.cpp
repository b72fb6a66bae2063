// unroll-blends: writes out the sums of long table rows that go into a product,
// so that they can be read and added in the layout of tensor cores.

#include "phasec/Schedule/Passes.h"

#include "RayLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"

namespace phasec::schedule {
#define GEN_PASS_DEF_UNROLLBLENDS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// A shorter row costs less than handing its address to four other lanes.
static constexpr int64_t shortestUnrolledRow = 24;
static constexpr int64_t mostUnrolledRows = 8;

static bool hasWholeTiles(Value array) {
  return sizeOf(array.getType()) % 8 == 0;
}

static bool worksByColumn(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() || isa<tile::ScaleOp>(op);
}

/// Whether only table rows and single numbers go into an array.
static bool followsFromRows(Value array, Block *body) {
  Operation *op = array.getDefiningOp();
  if (!isa<RankedTensorType>(array.getType()) || isa_and_present<SplatOp>(op))
    return true;
  if (!op || op->getBlock() != body)
    return false;
  return isa<GatherOp>(op) ||
         (worksByColumn(op) && llvm::all_of(op->getOperands(), [&](Value each) {
            return followsFromRows(each, body);
          }));
}

static bool isBlendOfLongRows(MapOp map) {
  if (map.getNumStacked() || map.getNumResults() != 1 ||
      !isMemoryEffectFree(map) || !map.getOps<MapOp>().empty() ||
      workOf(map).hasProduct() || map.getOps<GatherOp>().empty())
    return false;
  Value term = map.getYield()->getOperand(0);
  int64_t count = constantOf(map.getCount()).value_or(0);
  return count > 0 && count <= mostUnrolledRows && hasWholeTiles(term) &&
         getElementTypeOrSelf(term).isF32() &&
         sizeOf(term.getType()) >= shortestUnrolledRow &&
         followsFromRows(term, map.getBody());
}

/// Whether all that follows from an array goes into products, with each column
/// still in its place within a tile. Adds the stacks on the way to `stacks`.
static bool endsInProducts(Value array, SetVector<Operation *> &stacks) {
  SetVector<Value> reached;
  reached.insert(array);
  for (size_t next = 0; next < reached.size(); ++next)
    for (Operation *user : reached[next].getUsers()) {
      if (user->getBlock() != array.getParentBlock())
        return false;
      if (isa<tile::MmaOp>(user))
        continue;
      if (isa<StackOp>(user))
        stacks.insert(user);
      else if (isa<ConcatOp>(user)
                   ? !llvm::all_of(user->getOperands().drop_back(),
                                   hasWholeTiles)
                   : !worksByColumn(user) && !isa<ReshapeOp>(user))
        return false;
      reached.insert(user->getResult(0));
    }
  return true;
}

static void writeOutTerms(MapOp map) {
  ImplicitLocOpBuilder builder(map.getLoc(), map);
  Value sum;
  for (int64_t index = 0; index < constantOf(map.getCount()); ++index) {
    IRMapping mapping;
    mapping.map(map.getIndex(), createIndex(builder, map.getLoc(), index));
    for (Operation &op : map.getBody()->without_terminator())
      builder.clone(op, mapping);
    Value term = mapping.lookupOrDefault(map.getYield()->getOperand(0));
    sum = sum ? arith::AddFOp::create(builder, sum, term) : term;
  }
  map.getResult(0).replaceAllUsesWith(sum);
  map.erase();
}

/// Fragments pass through a concatenation, but not through a stack.
static void concatenateRows(Operation *stack) {
  ImplicitLocOpBuilder builder(stack->getLoc(), stack);
  Value whole = stack->getResult(0);
  auto flatLike = [](Value array) {
    return valueType({sizeOf(array.getType())}, getElementTypeOrSelf(array));
  };
  SmallVector<Value> rows;
  for (Value row : stack->getOperands())
    rows.push_back(builder.createOrFold<ReshapeOp>(flatLike(row), row));
  Value flat = ConcatOp::create(builder, flatLike(whole), rows);
  whole.replaceAllUsesWith(ReshapeOp::create(builder, whole.getType(), flat));
  stack->erase();
}

namespace {

struct UnrollBlendsPass : schedule::impl::UnrollBlendsBase<UnrollBlendsPass> {
  void runOnOperation() override {
    for (auto kernel : getOperation().getOps<tile::KernelOp>()) {
      tile::ScheduleAttr schedule = kernel.getScheduleAttr();
      if (!schedule || schedule.getColumns())
        continue;
      SmallVector<MapOp> blends;
      SetVector<Operation *> stacks;
      kernel.walk([&](MapOp map) {
        SetVector<Operation *> own;
        if (isBlendOfLongRows(map) && endsInProducts(map.getResult(0), own)) {
          blends.push_back(map);
          stacks.insert_range(own);
        }
      });
      llvm::for_each(blends, writeOutTerms);
      llvm::for_each(stacks, concatenateRows);
      if (!blends.empty())
        simplify(kernel);
    }
  }
};

} // namespace
