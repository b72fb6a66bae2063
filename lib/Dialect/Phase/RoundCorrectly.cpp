// phase-round-correctly: follows each floor, conversion and comparison back to
// the quotients and roots whose last bit could change it.

#include "phasec/Dialect/Phase/Accuracy.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Dialect/Phase/Origins.h"

#include "mlir/IR/Matchers.h"

namespace phasec::phase {
#define GEN_PASS_DEF_ROUNDCORRECTLY
#include "Phase/SimplifyPasses.h.inc"
} // namespace phasec::phase

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// No target rounds these correctly, so they end a search.
static bool isApproximate(Operation *op) {
  return isa_and_present<math::ExpOp, math::LogOp, math::SinOp, math::CosOp,
                         math::TanhOp, math::Atan2Op>(op);
}

static bool roundsOperands(Operation *op) {
  auto product = dyn_cast<LinearOp>(op);
  return product && !narrowType(op).isF32() &&
         !tensorOf(product.getMatrix())->hasAttr(exact);
}

/// As in a sigmoid. Such a quotient is only a whole number or a short fraction
/// if it is a power of two, which a GPU gets exactly.
static bool invertsApproximation(arith::DivFOp quotient) {
  auto sum = quotient.getRhs().getDefiningOp<arith::AddFOp>();
  return sum && matchPattern(quotient.getLhs(), m_OneFloat()) &&
         isApproximate(sum.getLhs().getDefiningOp()) &&
         matchPattern(sum.getRhs(), m_Constant());
}

/// Whether the signs of the operands decide the sign of the result.
static bool followsSigns(Operation *op) {
  return !isa<arith::AddFOp, arith::SubFOp, SumOp, LinearOp>(op);
}

namespace {

/// What a decision needs to be right of a value.
enum class Need : uint8_t { Nothing, Sign, Bits };

class Tracer {
public:
  explicit Tracer(ModuleOp module) {
    for (KernelOp kernel : module.getOps<KernelOp>())
      findWrites(kernel);
    module.walk([&](Operation *op) {
      if (isa<math::FloorOp, arith::FPToSIOp, arith::FPToUIOp>(op))
        ask(op->getOperands(), Need::Bits);
      else if (auto compare = dyn_cast<arith::CmpFOp>(op))
        ask(op->getOperands(), needOf(compare));
    });
  }

  void run() {
    while (!pending.empty()) {
      Value value = pending.pop_back_val();
      trace(value, needs[value]);
    }
  }

private:
  static Need needOf(arith::CmpFOp compare) {
    // Either slope will do at a kink.
    if (!originOf(compare.getLoc()).empty())
      return Need::Nothing;
    for (Value side : compare->getOperands()) {
      if (matchPattern(side, m_PosInfFloat()) ||
          matchPattern(side, m_NegInfFloat()))
        return Need::Nothing;
      if (matchPattern(side, m_AnyZeroFloat()))
        return Need::Sign;
    }
    return Need::Bits;
  }

  /// What an optimiser makes of a parameter was never exact, so a kernel that
  /// both reads and writes one is left out.
  void findWrites(KernelOp kernel) {
    DenseSet<StringAttr> read;
    kernel.walk(
        [&](TableOp table) { read.insert(table.getTensorAttr().getAttr()); });
    kernel.walk([&](ScatterOp write) {
      auto sink = write.getSink().getDefiningOp<SinkOp>();
      StringAttr name = sink.getTensorAttr().getAttr();
      if (!read.contains(name) || tensorOf(sink).getRole() != Role::Param)
        writes[name].push_back(write);
    });
  }

  void ask(ValueRange values, Need need) {
    for (Value value : values)
      if ((isFloat(value.getType()) || isa<TableType>(value.getType())) &&
          needs[value] < need) {
        needs[value] = need;
        pending.push_back(value);
      }
  }

  void trace(Value value, Need need) {
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      Operation *owner = argument.getOwner()->getParentOp();
      unsigned number = argument.getArgNumber();
      if (isa<ScanOp>(owner))
        ask(owner->getResult(number - 1), need);
      else if (isa<CustomOp>(owner) && number < owner->getNumOperands())
        ask(owner->getOperand(number), need);
      return;
    }
    Operation *op = value.getDefiningOp();
    if (op->getNumRegions())
      return traceRegions(cast<OpResult>(value), need);
    if (auto table = dyn_cast<TableOp>(op)) {
      for (ScatterOp write : writes.lookup(table.getTensorAttr().getAttr()))
        ask(write.getValue(),
            write.getCombine() == Combine::Add ? Need::Bits : need);
      return;
    }
    auto quotient = dyn_cast<arith::DivFOp>(op);
    if (isApproximate(op) || roundsOperands(op) ||
        (quotient && invertsApproximation(quotient)))
      return;
    if (need == Need::Bits && (quotient || isa<math::SqrtOp>(op)))
      op->setAttr(correctlyRounded, UnitAttr::get(op->getContext()));
    ask(op->getOperands(), followsSigns(op) ? need : Need::Bits);
  }

  void traceRegions(OpResult result, Need need) {
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    if (auto map = dyn_cast<MapOp>(op); map && number >= map.getNumStacked())
      need = Need::Bits;
    if (auto scan = dyn_cast<ScanOp>(op);
        scan && number < scan.getInits().size())
      ask(scan.getInits()[number], need);
    for (Region &region : op->getRegions().drop_back(isa<CustomOp>(op)))
      ask(region.front().back().getOperand(number), need);
  }

  DenseMap<StringAttr, SmallVector<ScatterOp>> writes;
  DenseMap<Value, Need> needs;
  SmallVector<Value> pending;
};

struct RoundCorrectlyPass
    : phase::impl::RoundCorrectlyBase<RoundCorrectlyPass> {
  void runOnOperation() override { Tracer(getOperation()).run(); }
};

} // namespace

std::unique_ptr<Pass> phase::createRoundCorrectlyPass() {
  return std::make_unique<RoundCorrectlyPass>();
}
