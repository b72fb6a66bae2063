// share-vectors: computes a vector that follows from parameters alone once a
// step, and differentiates it once.

#include "phasec/Transforms/Passes.h"

#include "SharedValues.h"
#include "Sweeps.h"
#include "phasec/Dialect/Phase/Marks.h"
#include "phasec/Dialect/Phase/Simplify.h"

#include "mlir/IR/Matchers.h"

namespace phasec::transforms {
#define GEN_PASS_DEF_SHAREVECTORSPASS
#include "Tile/TransformsPasses.h.inc"
} // namespace phasec::transforms

using namespace mlir;
using namespace phasec;
using namespace phasec::phase;

/// A shorter vector costs the items less than two launches would.
static constexpr int64_t shortestSharedVector = 32;

static bool isLongVector(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.getElementType().isF32() &&
         sizeOf(type) >= shortestSharedVector;
}

/// Whether the derivative of an elementwise op needs its operands.
static bool isCurved(Operation *op) {
  if (isa<arith::MulFOp, arith::DivFOp>(op))
    return !matchPattern(op->getOperand(1), m_Constant());
  return isa<math::MathDialect>(op->getDialect());
}

static void shareVector(Value vector, KernelOp kernel, SymbolTable &symbols) {
  ImplicitLocOpBuilder builder(vector.getLoc(), kernel);
  auto type =
      RankedTensorType::get(sizeOf(vector.getType()), builder.getF32Type());
  auto table = TensorOp::create(builder, Role::Scratch,
                                (kernel.getSymName() + ".vector").str(), type);
  symbols.insert(table);
  KernelOp sweep = transforms::addSweepBefore(
      kernel, table.getSymName() + ".fill", sizeOf(type), symbols);
  builder.setInsertionPointToStart(sweep.getBody());
  Value element = transforms::computeElement(builder, vector, sweep.getItem());
  ScatterOp::create(builder, Combine::Set, SinkOp::create(builder, table),
                    sweep.getItem(), element);
  simplify(sweep);
  builder.setInsertionPointAfterValue(vector);
  auto read =
      GatherOp::create(builder, TableOp::create(builder, table), ValueRange());
  read->setAttr(hidesPoles, builder.getUnitAttr());
  vector.replaceAllUsesWith(
      builder.createOrFold<ReshapeOp>(vector.getType(), read));
}

/// The last of each chain of such ops, and the last chains first, so that no
/// sweep needs another.
static SmallVector<Value> findCurvedVectors(KernelOp kernel) {
  transforms::SharedValues shared(kernel);
  SetVector<Value> curved;
  kernel.getBody()->walk([&](Operation *op) {
    if (op->hasTrait<OpTrait::Elementwise>() &&
        isLongVector(op->getResult(0)) && shared.isTrained(op->getResult(0)) &&
        (isCurved(op) || llvm::any_of(op->getOperands(), [&](Value operand) {
           return curved.contains(operand);
         })))
      curved.insert(op->getResult(0));
  });
  return llvm::filter_to_vector(llvm::reverse(curved), [&](Value vector) {
    return llvm::any_of(vector.getUsers(), [&](Operation *user) {
      return user->getNumResults() == 1 && !shared.isShared(user->getResult(0));
    });
  });
}

namespace {

struct ShareVectors : transforms::impl::ShareVectorsPassBase<ShareVectors> {
  void runOnOperation() override {
    // A check would report a vector whose branch is never taken.
    if (getOperation()->hasAttr(checkedName))
      return;
    SymbolTable symbols(getOperation());
    for (auto kernel : llvm::to_vector(getOperation().getOps<KernelOp>())) {
      if (kernel.getBody()->getOps<BackwardOp>().empty())
        continue;
      SmallVector<Value> vectors = findCurvedVectors(kernel);
      for (Value vector : vectors)
        shareVector(vector, kernel, symbols);
      if (!vectors.empty())
        simplify(kernel);
    }
  }
};

} // namespace
