// phase-transpose: applies each linear op's transpose rule, from last to first.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "EditRegions.h"
#include "Rules.h"
#include "Transposer.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_TRANSPOSE
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

Transposer::Transposer(Block &source, const Dependence &linear,
                       const Usage &usage, IRMapping &copies,
                       const ImplicitLocOpBuilder &builder)
    : builder(builder), source(source), linear(linear), usage(usage),
      copies(copies) {
  auto canWait = [&](Operation *user) {
    return user->getBlock() == &source && user->getNumRegions() == 0 &&
           (coefficients.contains(user) ||
            linear.containsAny(user->getResults()));
  };
  for (Operation &op : llvm::reverse(source))
    if (op.hasTrait<OpTrait::Elementwise>() && !isLinear(op.getResult(0)) &&
        llvm::all_of(op.getUsers(), canWait))
      coefficients.insert(&op);
}

Transposer Transposer::enter(Block &inner, Block &target) {
  Transposer nested(inner, linear, usage, copies, builder);
  nested.builder.setInsertionPointToEnd(&target);
  if (inner.getNumArguments())
    copies.map(inner.getArgument(0),
               target.addArgument(builder.getI32Type(), builder.getLoc()));
  for (Operation &op : inner.without_terminator())
    if (!linear.containsAny(op.getResults()) &&
        !nested.coefficients.contains(&op))
      nested.builder.clone(op, copies);
  return nested;
}

void Transposer::run() {
  auto hasCotangent = [&](Value value) {
    auto *entry = cotangents.find(value);
    return entry != cotangents.end() && !entry->second.isZero();
  };
  Location start = builder.getLoc();
  for (Operation &op : llvm::reverse(source))
    if (llvm::any_of(op.getResults(), hasCotangent)) {
      builder.setLoc(op.getLoc());
      cast<TransposeRule>(op).transpose(*this);
    }
  builder.setLoc(start);
}

Value Transposer::primal(Value value) {
  Operation *op = value.getDefiningOp();
  if (op && coefficients.erase(op)) {
    for (Value operand : op->getOperands())
      primal(operand);
    builder.clone(*op, copies);
  }
  return copies.lookupOrDefault(value);
}

void Transposer::add(Value value, Value term, Place place) {
  if (isLinear(value))
    cotangents[value].add(term, place);
}

void Transposer::add(Value value, const Cotangent &terms) {
  for (auto [term, place] : terms.terms())
    add(value, term, place);
}

Cotangent Transposer::take(Value value) {
  return std::exchange(cotangents[value], {});
}

Value Transposer::takeTotal(Value value) {
  return take(value).total(builder, value.getType());
}

static LogicalResult transposePullbacks(KernelOp kernel) {
  Dependence linear = Dependence::onTangents(kernel);
  Block &body = *kernel.getBody();
  if (Operation *culprit = findNonlinear(body, linear))
    return emitError(culprit->getLoc())
           << "'" << culprit->getName() << "' is not linear in its tangents";
  for (PullbackOp pullback :
       llvm::make_early_inc_range(body.getOps<PullbackOp>())) {
    IRMapping copies;
    Usage usage = findUsage(body, linear, pullback.getTangent());
    Transposer transposer(body, linear, usage, copies,
                          ImplicitLocOpBuilder(pullback.getLoc(), pullback));
    transposer.add(pullback.getTangent(), pullback.getSeed());
    transposer.run();
  }
  return success();
}

/// Returns whether the kernel had any op that only autodiff understands.
static bool eraseDerivativeOps(KernelOp kernel) {
  bool found = false;
  kernel.walk([&](Operation *op) {
    op->removeAttr(clipsName);
    found |= isa<CustomOp, DetachOp, PullbackOp>(op);
    if (auto custom = dyn_cast<CustomOp>(op))
      return inlinePrimal(custom);
    if (auto detach = dyn_cast<DetachOp>(op))
      detach.replaceAllUsesWith(detach.getInput());
    if (isa<DetachOp, PullbackOp>(op))
      op->erase();
  });
  return found;
}

namespace {
struct TransposePass : autodiff::impl::TransposeBase<TransposePass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerRules(registry);
  }

  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      if (failed(transposePullbacks(kernel)))
        return signalPassFailure();
      // The linear ops go with their pullbacks.
      if (eraseDerivativeOps(kernel))
        simplify(kernel);
    }
  }
};
} // namespace
