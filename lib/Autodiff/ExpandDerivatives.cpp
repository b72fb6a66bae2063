// phase-expand-derivatives: replaces `phase.jvp` and `phase.grad` by ordinary
// ops. The innermost goes first, so that an outer derivative only ever sees
// plain code, and cannot mistake an inner one's tangents for its own.

#include "phasec/Autodiff/Passes.h"
#include "phasec/Dialect/Phase/Origins.h"
#include "phasec/Dialect/Phase/Simplify.h"
#include "phasec/Dialect/Phase/Transforms.h"

#include "Checkpoints.h"
#include "Linear.h"
#include "Rules.h"
#include "Tangents.h"
#include "Transposer.h"

#include "mlir/IR/OwningOpRef.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

namespace phasec::autodiff {
#define GEN_PASS_DEF_EXPANDDERIVATIVES
#include "Phase/AutodiffPasses.h.inc"
} // namespace phasec::autodiff

using namespace mlir;
using namespace phasec;
using namespace phasec::autodiff;
using namespace phasec::phase;

/// Each level of nesting multiplies a function's size.
static constexpr int64_t maxOps = 1 << 17;

namespace {

/// An op's region, moved to a kernel where it can be simplified by itself. The
/// block takes the inputs, their tangents, and what the region captured.
class Function {
public:
  explicit Function(Operation *op);

  Block &body() { return *kernel->getBody(); }
  ValueRange inputs() { return body().getArguments().take_front(arity); }
  ValueRange tangents() { return body().getArguments().slice(arity, arity); }

  /// Also yields the tangents of the first `count` values.
  LogicalResult pushForward(size_t count);
  /// A tangent that is zero stays so at a pole.
  void guardPoles();
  /// Yields the gradient of the last value, a tangent, in its place.
  LogicalResult pullBack();
  LogicalResult replaceOp(ValueRange directions);

private:
  Operation *op;
  size_t arity;
  SmallVector<Value> captured;
  OwningOpRef<KernelOp> kernel;
};

} // namespace

Function::Function(Operation *op)
    : op(op), arity(op->getRegion(0).getNumArguments()) {
  SetVector<Value> outside;
  getUsedValuesDefinedAbove(op->getRegions(), outside);
  OpBuilder builder(op->getParentOfType<KernelOp>());
  kernel = KernelOp::create(builder, op->getLoc(), "derivative", nullptr,
                            nullptr, nullptr);
  Region &region = kernel->getBodyRegion();
  region.takeBody(op->getRegion(0));
  for (size_t i = 0; i < arity; ++i)
    body().addArgument(inputs()[i].getType(), op->getLoc());

  builder.setInsertionPointToStart(&body());
  for (Value value : outside) {
    Operation *source = value.getDefiningOp();
    bool isCopied = isa_and_present<arith::ConstantOp, TableOp>(source);
    if (!isCopied)
      captured.push_back(value);
    replaceAllUsesInRegionWith(
        value,
        isCopied ? builder.clone(*source)->getResult(0)
                 : Value(body().addArgument(value.getType(), value.getLoc())),
        region);
  }
  simplify(*kernel);
}

LogicalResult Function::pushForward(size_t count) {
  Tangents forward(op->getContext(), inputs(), derivativeOrigin);
  for (auto [input, tangent] : llvm::zip_equal(inputs(), tangents()))
    forward.set(input, tangent);
  if (failed(forward.differentiate(body())))
    return failure();
  Operation &yield = body().back();
  forward.builder.setLoc(op->getLoc());
  forward.builder.setInsertionPoint(&yield);
  for (size_t i = 0; i < count; ++i)
    yield.insertOperands(yield.getNumOperands(),
                         forward.orZero(yield.getOperand(i)));
  simplify(*kernel);
  return success();
}

void Function::guardPoles() {
  Dependence linear(tangents());
  body().walk([&](Operation *op) {
    if (isa<arith::MulFOp, arith::DivFOp>(op) &&
        linear.contains(op->getResult(0)))
      absorbIfNeeded(op, !linear.contains(op->getOperand(0)), Unused::Clipped);
  });
}

LogicalResult Function::pullBack() {
  Dependence mixed(tangents());
  separate(body(), mixed);
  simplify(*kernel);
  Dependence linear(tangents());
  if (Operation *culprit = findNonlinear(body(), linear))
    return emitError(culprit->getLoc())
           << "'" << culprit->getName() << "' is not linear in its tangents";

  Operation &yield = body().back();
  unsigned last = yield.getNumOperands() - 1;
  ImplicitLocOpBuilder builder(op->getLoc(), &yield);
  IRMapping copies;
  Usage usage = findUsage(body(), linear, yield.getOperand(last));
  Transposer transposer(body(), linear, usage, copies, builder);
  transposer.add(
      yield.getOperand(last),
      arith::ConstantOp::create(builder, builder.getF32FloatAttr(1)));
  transposer.run();
  yield.setOperands(last, 1, llvm::map_to_vector(tangents(), [&](Value input) {
                      return transposer.takeTotal(input);
                    }));
  simplify(*kernel);
  return success();
}

LogicalResult Function::replaceOp(ValueRange directions) {
  int64_t size = 0;
  kernel->walk([&](Operation *) { ++size; });
  if (size > maxOps)
    return emitError(op->getLoc())
           << "this derivative takes more than " << maxOps
           << " operations; nest fewer derivatives, or unroll less";
  SmallVector<Value> arguments(op->getOperands().take_front(arity));
  llvm::append_range(arguments, directions);
  arguments.append(captured);
  Operation *yield = body().getTerminator();
  IRRewriter rewriter(op);
  rewriter.inlineBlockBefore(&body(), op, arguments);
  rewriter.replaceOp(op, yield->getOperands());
  rewriter.eraseOp(yield);
  return success();
}

static LogicalResult expand(JvpOp op) {
  Function function(op);
  if (failed(function.pushForward(op.getNumResults() / 2)))
    return failure();
  function.guardPoles();
  return function.replaceOp(op.getDirections());
}

static LogicalResult expand(GradOp op) {
  Function function(op);
  checkpointLoops(function.body(), function.inputs());
  // Nothing reads the tangents any more, so any values of their types will do.
  return success(succeeded(function.pushForward(1)) &&
                 succeeded(function.pullBack()) &&
                 succeeded(function.replaceOp(op.getInputs())));
}

namespace {
struct ExpandDerivativesPass
    : autodiff::impl::ExpandDerivativesBase<ExpandDerivativesPass> {
  void getDependentDialects(DialectRegistry &registry) const override {
    registerRules(registry);
  }

  void runOnOperation() override {
    SmallVector<Operation *> innermostFirst;
    getOperation().walk([&](Operation *op) {
      if (isa<JvpOp, GradOp>(op))
        innermostFirst.push_back(op);
    });
    for (Operation *op : innermostFirst)
      if (failed(isa<JvpOp>(op) ? expand(cast<JvpOp>(op))
                                : expand(cast<GradOp>(op))))
        return signalPassFailure();
  }
};
} // namespace
