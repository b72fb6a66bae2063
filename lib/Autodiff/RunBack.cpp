// phase-run-back: recovers a running product by division, last factor first, so
// that the backward pass of a long scan stores nothing.

#include "RunBack.h"

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/EditLoops.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/ADT/MapVector.h"

#include <limits>

namespace phasec::autodiff {
#define GEN_PASS_DEF_RUNBACK
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

static constexpr StringLiteral runsBack = "runs_back";

namespace {

/// The factor by which an iteration multiplies a carried number.
class Factor {
public:
  /// Nothing unless the next value is this one times what no carried value
  /// affects.
  static std::optional<Factor> of(ScanOp scan, BlockArgument carried) {
    Factor factor(scan, carried);
    if (!carried.getType().isF32() || !factor.isMultiple(factor.next))
      return std::nullopt;
    return factor;
  }

  /// Computes it without branches, and so with the same bits in any loop.
  Value create(ImplicitLocOpBuilder &builder, Value index, Value one) const {
    IRMapping copies;
    copies.map(carried.getOwner()->getArgument(0), index);
    copies.map(carried, one);
    for (Value value : order) {
      auto branch = value.getDefiningOp<scf::IfOp>();
      if (!branch || !multiples.contains(value)) {
        builder.clone(*value.getDefiningOp(), copies);
        continue;
      }
      auto [taken, other] = sidesOf(branch, value);
      copies.map(value,
                 arith::SelectOp::create(
                     builder, copies.lookupOrDefault(branch.getCondition()),
                     copies.lookup(taken), copies.lookup(other)));
    }
    return copies.lookup(next);
  }

private:
  Factor(ScanOp scan, BlockArgument carried)
      : carried(carried),
        next(scan.getYield()->getOperand(carried.getArgNumber() - 1)) {}

  static std::pair<Value, Value> sidesOf(scf::IfOp branch, Value result) {
    unsigned number = cast<OpResult>(result).getResultNumber();
    return {branch.thenYield().getOperand(number),
            branch.elseYield().getOperand(number)};
  }

  /// Asks once, and notes the values that pass after their operands.
  bool settle(Value value, DenseSet<Value> &passed, DenseSet<Value> &refused,
              function_ref<bool(Operation *)> test) {
    Operation *op = value.getDefiningOp();
    if (passed.contains(value) || refused.contains(value) || !op)
      return passed.contains(value);
    bool passes = test(op);
    (passes ? passed : refused).insert(value);
    if (passes)
      order.push_back(value);
    return passes;
  }

  bool isFree(Value value) {
    Block *body = carried.getOwner();
    if (value == body->getArgument(0) ||
        !body->getParent()->isAncestor(value.getParentRegion()))
      return true;
    return settle(value, frees, unfree, [&](Operation *op) {
      SetVector<Value> inputs(llvm::from_range, op->getOperands());
      getUsedValuesDefinedAbove(op->getRegions(), inputs);
      return isMemoryEffectFree(op) &&
             llvm::all_of(inputs, [&](Value input) { return isFree(input); });
    });
  }

  bool isMultiple(Value value) {
    if (value == carried || isFree(value))
      return value == carried;
    return settle(value, multiples, others, [&](Operation *op) {
      if (auto branch = dyn_cast<scf::IfOp>(op)) {
        auto [taken, other] = sidesOf(branch, value);
        return isFree(branch.getCondition()) && isMultiple(taken) &&
               isMultiple(other);
      }
      auto free = [&](unsigned at) { return isFree(op->getOperand(at)); };
      auto scaled = [&](unsigned at) { return isMultiple(op->getOperand(at)); };
      if (isa<arith::MulFOp>(op))
        return (scaled(0) && free(1)) || (free(0) && scaled(1));
      if (isa<arith::DivFOp>(op))
        return scaled(0) && free(1);
      if (isa<arith::SelectOp>(op))
        return free(0) && scaled(1) && scaled(2);
      return isa<arith::AddFOp, arith::SubFOp>(op) && scaled(0) && scaled(1);
    });
  }

  BlockArgument carried;
  Value next;
  DenseSet<Value> frees, unfree, multiples, others;
  SmallVector<Value> order;
};

} // namespace

/// Whether a carried value is only added to and tested for the loop's end. No
/// derivative needs it then.
static bool onlyAccumulates(Value carried) {
  SetVector<Value> reached;
  reached.insert(carried);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      Operation *user = use.getOwner();
      unsigned number = use.getOperandNumber();
      if (isa<scf::YieldOp>(user))
        reached.insert(user->getParentOp()->getResult(number));
      else if (isa<arith::AddFOp, arith::SubFOp>(user) ||
               (isa<arith::SelectOp>(user) && number > 0) ||
               (user->hasTrait<OpTrait::Elementwise>() &&
                !isFloat(user->getResult(0).getType())))
        reached.insert(user->getResult(0));
      else if (!isa<GuardOp, YieldOp>(user) ||
               user->getBlock() != carried.getParentBlock())
        return false;
    }
  return true;
}

bool autodiff::canRunBack(ScanOp scan) {
  return !scan.getReverse() &&
         llvm::all_of(scan.getCarried(), [&](BlockArgument carried) {
           return onlyAccumulates(carried) || Factor::of(scan, carried);
         });
}

void autodiff::markToRunBack(ScanOp scan) {
  scan->setAttr(runsBack, UnitAttr::get(scan.getContext()));
}

static void setNext(ScanOp scan, BlockArgument carried, Value next) {
  scan.getYield()->setOperand(carried.getArgNumber() - 1, next);
}

/// The reads of a stacked array, by the reverse scan at whose index they are.
/// Empty if it has any other use.
static llvm::MapVector<Block *, SmallVector<ExtractOp>>
readsGoingBack(Value rows) {
  llvm::MapVector<Block *, SmallVector<ExtractOp>> reads;
  for (Operation *user : rows.getUsers()) {
    auto read = dyn_cast<ExtractOp>(user);
    Block *body = read ? read.getIndex().getParentBlock() : nullptr;
    auto back = body ? dyn_cast<ScanOp>(body->getParentOp()) : nullptr;
    if (!back || !back.getReverse() || read.getIndex() != back.getIndex() ||
        back.getCount() != rows.getDefiningOp<ScanOp>().getTrips())
      return {};
    reads[body].push_back(read);
  }
  return reads;
}

/// A factor of zero cannot be divided out, nor can an underflow. So the scan
/// keeps the last product that is a normal number, and that product's place.
/// All later ones are as good as the final one: zero, or not finite.
static ScanOp runBack(ScanOp scan, BlockArgument carried, Value rows) {
  std::optional<Factor> factor = Factor::of(scan, carried);
  auto reads = readsGoingBack(rows);
  if (!factor || reads.empty())
    return scan;
  using Is = arith::CmpIPredicate;
  ImplicitLocOpBuilder builder(scan.getLoc(), scan);
  auto real = [&](float value) {
    return arith::ConstantOp::create(builder, builder.getF32FloatAttr(value));
  };
  auto select = [&](Value condition, Value a, Value b) {
    return arith::SelectOp::create(builder, condition, a, b);
  };
  Value one = real(1), first = createIndex(builder, scan.getLoc(), 0);
  unsigned number = carried.getArgNumber() - 1;
  // Their next values follow from the new arguments, and so are set below.
  SmallVector<Value> inits{scan.getInits()[number], first};
  scan = carryAlso(scan, inits, inits);
  BlockArgument product = scan.getCarried().end()[-2],
                place = scan.getCarried().back();

  builder.setInsertionPointToStart(scan.getBody());
  Value next = arith::MulFOp::create(
      builder, product, factor->create(builder, scan.getIndex(), one));
  Value size = math::AbsFOp::create(builder, next);
  Value goesOn = arith::CmpIOp::create(builder, Is::eq, place, scan.getIndex());
  using Limits = std::numeric_limits<float>;
  for (auto [is, limit] : {std::pair(arith::CmpFPredicate::OGE, Limits::min()),
                           {arith::CmpFPredicate::OLE, Limits::max()}})
    goesOn = arith::AndIOp::create(
        builder, goesOn, arith::CmpFOp::create(builder, is, size, real(limit)));
  Value following = arith::AddIOp::create(
      builder, place, createIndex(builder, scan.getLoc(), 1));
  setNext(scan, product, select(goesOn, next, product));
  setNext(scan, place, select(goesOn, following, place));

  Value lastProduct = scan.getFinals().drop_back().back(),
        lastPlace = scan.getFinals().back();
  for (auto &[body, each] : reads) {
    ScanOp back =
        carryAlso(cast<ScanOp>(body->getParentOp()), lastProduct, lastProduct);
    BlockArgument later = back.getCarried().back();
    builder.setInsertionPointToStart(body);
    auto quotient = arith::DivFOp::create(
        builder, later, factor->create(builder, back.getIndex(), one));
    // An approximate quotient errs the same way each time, which would add up.
    quotient->setAttr(correctlyRounded, builder.getUnitAttr());
    auto placeIs = [&](Is is) {
      return arith::CmpIOp::create(builder, is, back.getIndex(), lastPlace);
    };
    Value earlier = select(placeIs(Is::slt), quotient, later);
    setNext(back, later, earlier);
    Value row = select(placeIs(Is::sgt), scan.getFinals()[number], earlier);
    for (ExtractOp read : each) {
      read.replaceAllUsesWith(row);
      read.erase();
    }
  }
  return scan;
}

namespace {

struct RunBackPass : autodiff::impl::RunBackBase<RunBackPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      // Scans are replaced as they grow, but their bodies stay.
      SmallVector<Block *> marked;
      kernel.walk([&](ScanOp scan) {
        if (scan->removeAttr(runsBack))
          marked.push_back(scan.getBody());
      });
      for (Block *body : marked) {
        auto scan = cast<ScanOp>(body->getParentOp());
        for (size_t at = 0; at < scan.getStacked().size(); ++at) {
          auto row = dyn_cast<BlockArgument>(
              scan.getYield()->getOperand(scan.getInits().size() + at));
          if (row && row.getOwner() == body && row != scan.getIndex())
            scan = runBack(scan, row, scan.getStacked()[at]);
        }
      }
      if (!marked.empty())
        simplify(kernel);
    }
  }
};

} // namespace
