// Builds the kernels that look after narrow copies, and their arithmetic.

#ifndef PHASEC_TRANSFORMS_UPKEEPBUILDER_H
#define PHASEC_TRANSFORMS_UPKEEPBUILDER_H

#include "phasec/Dialect/Tile/Ops.h"

namespace phasec::transforms {

class UpkeepBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Value = mlir::Value;

  Value number(int64_t value) {
    return phase::createIndex(*this, getLoc(), value);
  }
  template <typename Op>
  Value with(Value x, int64_t value) {
    return Op::create(*this, x, number(value));
  }
  Value compare(mlir::arith::CmpIPredicate predicate, Value x, int64_t value) {
    return mlir::arith::CmpIOp::create(*this, predicate, x, number(value));
  }
  Value negate(Value condition) {
    return mlir::arith::XOrIOp::create(
        *this, condition, mlir::arith::ConstantIntOp::create(*this, 1, 1));
  }
  Value orZero(Value condition, Value x) {
    return mlir::arith::SelectOp::create(*this, condition, x, number(0));
  }

  Value load(phase::TensorOp scalar) {
    return phase::GatherOp::create(*this, phase::TableOp::create(*this, scalar),
                                   mlir::ValueRange());
  }
  void store(phase::Combine combine, phase::TensorOp tensor, Value value,
             mlir::ValueRange indices = {}) {
    phase::ScatterOp::create(
        *this, combine, phase::SinkOp::create(*this, tensor), indices, value);
  }
  /// What is built next runs only under the condition.
  void enterIf(Value condition) {
    setInsertionPoint(mlir::scf::IfOp::create(*this, condition).thenYield());
  }

  /// Leaves the builder in the kernel's body. With `isDue`, it has its items
  /// only if that builds a true value.
  phase::KernelOp openKernel(const llvm::Twine &name, int64_t items,
                             llvm::function_ref<Value()> isDue = nullptr) {
    clearInsertionPoint();
    auto kernel = phase::KernelOp::create(
        *this, name.str(), getI64IntegerAttr(items), nullptr, nullptr);
    kernel->setAttr(tile::upkeepName, getUnitAttr());
    createBlock(&kernel.getCount());
    Value count = number(items);
    phase::YieldOp::create(*this, isDue ? orZero(isDue(), count) : count);
    createBlock(&kernel.getBodyRegion(), {}, getI32Type(), getLoc());
    setInsertionPoint(phase::YieldOp::create(*this));
    return kernel;
  }
};

} // namespace phasec::transforms

#endif // PHASEC_TRANSFORMS_UPKEEPBUILDER_H
