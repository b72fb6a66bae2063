// bundle-rays: makes the ray loops inside another loop top-level.
//
// An item with n rays runs as n members, each of which traces one. They then
// exchange what they found, and each computes the item's whole loss from that.
// A member differentiates only its own ray. So that what all of them repeat
// counts once, each has a share of about 1/n in the loss, which its own ray's
// derivative is divided by.

#include "phasec/Schedule/Passes.h"

#include "../RayLoops.h"
#include "../Splitter.h"
#include "RollCopies.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"

#include <bit>

namespace phasec::schedule {
#define GEN_PASS_DEF_BUNDLERAYS
#include "Plan/SchedulePasses.h.inc"
} // namespace phasec::schedule

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;
using namespace phasec::schedule;

/// Each member reads all the others' results, and keeps them on its stack.
static constexpr int64_t mostMembers = 1024, mostExchanged = 1 << 14;

/// Each copy of a ray loop has launches of its own.
static constexpr int64_t mostUnrolledRays = 8;

/// A member's share in the loss, or its inverse. Shares are powers of two, so
/// they change no rounding: those of three members are 1/2, 1/4 and 1/4.
static Value createShare(ImplicitLocOpBuilder &builder, Value digit,
                         int64_t size, bool isInverse) {
  auto power = int64_t(std::bit_floor(uint64_t(size)));
  auto number = [&](int64_t value) -> Value {
    return arith::ConstantOp::create(
        builder,
        builder.getF32FloatAttr(isInverse ? float(value) : 1 / float(value)));
  };
  if (power == size)
    return number(size);
  Value isLarger = arith::CmpIOp::create(
      builder, arith::CmpIPredicate::ult, digit,
      createIndex(builder, builder.getLoc(), 2 * power - size));
  return arith::SelectOp::create(builder, isLarger, number(power),
                                 number(2 * power));
}

/// The same value, with a derivative that is `factor` times its own.
static Value createBoosted(ImplicitLocOpBuilder &builder, Value value,
                           Value factor) {
  Type type = value.getType(), f32 = factor.getType();
  SmallVector<Location> locs(4, builder.getLoc());
  auto custom = CustomOp::create(builder, type, ValueRange{value, factor});
  OpBuilder::InsertionGuard guard(builder);
  Block *primal = builder.createBlock(&custom.getPrimal(), {}, {type, f32},
                                      ArrayRef(locs).take_front(2));
  YieldOp::create(builder, primal->getArgument(0));
  Block *rule = builder.createBlock(&custom.getTangent(), {},
                                    {type, f32, type, f32}, locs);
  factor = rule->getArgument(1);
  if (type != f32)
    factor = SplatOp::create(builder, type, factor);
  YieldOp::create(
      builder,
      arith::MulFOp::create(builder, rule->getArgument(2), factor).getResult());
  return custom.getResult(0);
}

/// Copies a loop's body for one iteration, and gives what it yields.
static SmallVector<Value> copyIteration(OpBuilder &builder, Block &body,
                                        ValueRange arguments) {
  IRMapping mapping;
  mapping.map(body.getArguments(), arguments);
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(body.back().getOperands(), [&](Value value) {
    return mapping.lookupOrDefault(value);
  });
}

/// Runs iteration `index` of a map, or gives zeros if it has none such.
static SmallVector<Value> runOwnIteration(ImplicitLocOpBuilder &builder,
                                          MapOp map, Value index) {
  if (map.runsInFull())
    return copyIteration(builder, *map.getBody(), index);
  auto branch = scf::IfOp::create(
      builder, map.getYield()->getOperandTypes(),
      arith::CmpIOp::create(builder, arith::CmpIPredicate::ult, index,
                            map.getCount()),
      /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(branch.thenBlock());
  scf::YieldOp::create(builder, copyIteration(builder, *map.getBody(), index));
  builder.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(
      builder, llvm::map_to_vector(branch.getResultTypes(), [&](Type type) {
        return createZero(builder, map.getLoc(), type);
      }));
  return branch.getResults();
}

/// All members repeat what is outside the map. Only the first of them writes.
static void shareTheRest(KernelOp kernel, MapOp map, Value isFirst,
                         Value share) {
  SmallVector<Operation *> rest;
  kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    rest.push_back(op);
    return op == map ? WalkResult::skip() : WalkResult::advance();
  });
  for (Operation *op : rest) {
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    if (Loop(op))
      setHasSamples(op, false);
    else if (auto backward = dyn_cast<BackwardOp>(op))
      backward.getSeedMutable().assign(
          arith::MulFOp::create(builder, backward.getSeed(), share));
    else if (isa<ScatterOp>(op))
      op->moveBefore(
          scf::IfOp::create(builder, isFirst, /*withElseRegion=*/false)
              .thenYield());
  }
}

/// Gives each of the kernel's members as many again as the map has iterations.
static void spreadOverMembers(KernelOp kernel, MapOp map) {
  int64_t stride = plan::bundleOf(kernel), size = map.getBound();
  auto builder =
      ImplicitLocOpBuilder::atBlockBegin(map.getLoc(), kernel.getBody());
  kernel->setAttr(plan::bundleName, builder.getI64IntegerAttr(stride * size));
  auto number = [&](int64_t value) {
    return createIndex(builder, map.getLoc(), value);
  };
  auto equal = [&](Value a, Value b) {
    return arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, a, b);
  };
  Value member =
      plan::MemberOp::create(builder, builder.getI32Type(), kernel.getItem());
  Value digit = arith::RemUIOp::create(
      builder, arith::DivUIOp::create(builder, member, number(stride)),
      number(size));
  Value inverseShare = createShare(builder, digit, size, /*isInverse=*/true);
  shareTheRest(kernel, map, equal(digit, number(0)),
               createShare(builder, digit, size, /*isInverse=*/false));

  builder.setInsertionPoint(map);
  SmallVector<Value> own = runOwnIteration(builder, map, digit), all;
  for (Value &value : own) {
    bool varies = isFloat(value.getType());
    all.push_back(plan::ExchangeOp::create(
        builder, stackedType(value.getType(), size),
        varies ? DetachOp::create(builder, value.getType(), value) : value,
        stride));
    if (varies)
      value = createBoosted(builder, value, inverseShare);
  }

  // The map now only stacks or sums what the members found.
  Block *body = map.getBody();
  while (!body->empty())
    body->back().erase();
  builder.setInsertionPointToEnd(body);
  Value isOwn = equal(map.getIndex(), digit);
  for (auto [value, array] : llvm::zip_equal(own, all))
    value = arith::SelectOp::create(
        builder, isOwn, value,
        ExtractOp::create(builder, array, map.getIndex()));
  YieldOp::create(builder, own);
}

static bool fitsBundle(KernelOp kernel, MapOp map) {
  int64_t size = map.getBound(), scalars = 0;
  for (Type type : map.getYield()->getOperandTypes())
    scalars += size * sizeOf(type);
  return size > 1 && plan::bundleOf(kernel) * size <= mostMembers &&
         scalars <= mostExchanged;
}

static bool unrollRays(Operation *op) {
  Loop loop(op);
  int64_t count = constantOf(loop.getLength()).value_or(0);
  if (count != loop.getBound() || count > mostUnrolledRays)
    return false;
  ImplicitLocOpBuilder builder(op->getLoc(), op);
  SmallVector<Value> results(op->getOperands().drop_front());
  size_t numCarried = results.size();
  SmallVector<SmallVector<Value>> rows(loop.getBody()->back().getNumOperands() -
                                       numCarried);
  bool isReverse = isa<ScanOp>(op) && cast<ScanOp>(op).getReverse();
  for (int64_t done = 0; done < count; ++done) {
    int64_t at = isReverse ? count - 1 - done : done;
    results.insert(results.begin(), createIndex(builder, op->getLoc(), at));
    results = copyIteration(builder, *loop.getBody(), results);
    for (SmallVector<Value> &each : llvm::reverse(rows))
      each.insert(isReverse ? each.begin() : each.end(),
                  results.pop_back_val());
  }
  for (auto [at, each] : llvm::enumerate(rows)) {
    bool stacks = at < loop.getStacked().size();
    Value whole = stacks ? StackOp::create(builder, each) : each[0];
    for (Value term : ArrayRef(each).drop_front(stacks ? count : 1))
      whole = isFloat(term.getType())
                  ? arith::AddFOp::create(builder, whole, term).getResult()
                  : arith::AddIOp::create(builder, whole, term);
    results.push_back(whole);
  }
  if (isa<ScanOp>(op))
    results.push_back(loop.getCount());
  op->replaceAllUsesWith(results);
  op->erase();
  return true;
}

/// Takes one step towards top-level ray loops, if there is one to take.
static bool flattenOnce(KernelOp kernel) {
  Block &body = *kernel.getBody();
  SmallVector<Operation *> loops = findRayLoops(body);
  llvm::erase_if(loops, [](Operation *loop) {
    return !hasSamples(loop).value_or(holdsRays(loop));
  });
  // A kernel that may drop no item would need room for its longest rays.
  bool mayBundle = !kernel.getMaxItems() || kernel.getReport();
  if (mayBundle && loops.size() > 1 &&
      plan::bundleOf(kernel) * std::ssize(loops) <= mostMembers &&
      loops[0]->getParentOp() == kernel &&
      Loop(loops[0]).getBound() > std::ssize(loops))
    if (MapOp map = rollCopies(loops)) {
      spreadOverMembers(kernel, map);
      return true;
    }

  if (mayBundle && loops.size() == 1 && holdsRays(loops[0])) {
    Operation *loop = loops[0];
    if (loop->getParentOp() != kernel)
      liftOutOfBranches(body);
    auto map = dyn_cast<MapOp>(loop);
    if (loop->getParentOp() == kernel && map && fitsBundle(kernel, map)) {
      spreadOverMembers(kernel, map);
      return true;
    }
    if (auto scan = dyn_cast<ScanOp>(loop);
        scan && loop->getParentOp() == kernel &&
        scan.getBound() <= mostMembers && canSplit(scan)) {
      splitScan(scan, SmallVector<bool>(scan.getInits().size()));
      return true;
    }
  }
  return llvm::any_of(loops, [](Operation *loop) {
    return holdsRays(loop) && unrollRays(loop);
  });
}

namespace {

struct BundleRaysPass : schedule::impl::BundleRaysBase<BundleRaysPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      if (!kernel.getBody()->getOps<BackwardOp>().empty())
        while (flattenOnce(kernel))
          simplify(kernel);
  }
};

} // namespace
