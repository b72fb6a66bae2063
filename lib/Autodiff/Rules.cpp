// Registers the rules, and checks with them that code is linear.

#include "Rules.h"

#include "Dependence.h"

#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;

#include "Phase/AutodiffRules.cpp.inc"

void autodiff::registerRules(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, phase::PhaseDialect *) {
    attachTangentRules(*context);
    attachTransposeRules(*context);
    attachRegionTransposeRules(*context);
  });
}

static bool isZero(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<phase::SplatOp, phase::StackOp, phase::ConcatOp>(op))
    return llvm::all_of(op->getOperands(), isZero);
  if (isa_and_present<arith::MulFOp>(op))
    return llvm::any_of(op->getOperands(), [](Value factor) {
      return matchPattern(factor, m_AnyZeroFloat());
    });
  return matchPattern(value, m_AnyZeroFloat());
}

bool autodiff::isLinearOrZero(Value value, const Dependence &linear) {
  return linear.contains(value) || isZero(value);
}

/// The first op that touches `linear` and has no rule, or one that `fails`.
static Operation *find(Block &block, const Dependence &linear,
                       function_ref<bool(TransposeRule)> fails) {
  Operation *found = nullptr;
  block.walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>() ||
        isa<phase::TangentOp, phase::PullbackOp>(op) ||
        !(linear.containsAny(op->getOperands()) ||
          linear.containsAny(op->getResults())))
      return WalkResult::advance();
    if (auto rule = dyn_cast<TransposeRule>(op); rule && !fails(rule))
      return WalkResult::advance();
    found = op;
    return WalkResult::interrupt();
  });
  return found;
}

Operation *autodiff::findNonlinear(Block &block, const Dependence &linear) {
  return find(block, linear,
              [&](TransposeRule rule) { return !rule.isLinearIn(linear); });
}

Operation *autodiff::findAffine(Block &block, const Dependence &linear) {
  return find(block, linear, [&](TransposeRule rule) {
    return !llvm::all_of(rule.getTerms(linear), [&](Value term) {
      return isLinearOrZero(term, linear);
    });
  });
}
