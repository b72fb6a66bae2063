// A builder with short names for the ops that find and fill slots.

#ifndef PHASEC_SCHEDULE_FLATTEN_SLOTBUILDER_H
#define PHASEC_SCHEDULE_FLATTEN_SLOTBUILDER_H

#include "phasec/Dialect/Phase/Ops.h"
#include "phasec/Schedule/LaunchKind.h"

namespace phasec::schedule {

/// Integers are unsigned.
class SlotBuilder : public mlir::ImplicitLocOpBuilder {
  using Value = mlir::Value;
  using Predicate = mlir::arith::CmpIPredicate;

public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;

  Value index(int64_t value) {
    return phase::createIndex(*this, getLoc(), value);
  }
  Value add(Value a, Value b) {
    return mlir::arith::AddIOp::create(*this, a, b);
  }
  Value subtract(Value a, Value b) {
    return mlir::arith::SubIOp::create(*this, a, b);
  }
  Value multiply(Value a, int64_t b) {
    return b == 1 ? a : mlir::arith::MulIOp::create(*this, a, index(b));
  }
  Value divide(Value a, int64_t b) {
    return b == 1 ? a : mlir::arith::DivUIOp::create(*this, a, index(b));
  }
  Value remainder(Value a, int64_t b) {
    return mlir::arith::RemUIOp::create(*this, a, index(b));
  }
  Value less(Value a, Value b) {
    return mlir::arith::CmpIOp::create(*this, Predicate::ult, a, b);
  }
  Value atMost(Value a, Value b) {
    return mlir::arith::CmpIOp::create(*this, Predicate::ule, a, b);
  }

  Value load(phase::TensorOp tensor, mlir::ValueRange indices) {
    return phase::GatherOp::create(*this, phase::TableOp::create(*this, tensor),
                                   indices);
  }
  void store(phase::TensorOp tensor, Value at, Value value,
             phase::Combine combine = phase::Combine::Set) {
    phase::ScatterOp::create(*this, combine,
                             phase::SinkOp::create(*this, tensor), at, value);
  }

  /// Makes a launch of so many items, and moves into it.
  tile::KernelOp beginLaunch(const llvm::Twine &name, int64_t items,
                             LaunchKind kind, mlir::SymbolTable &symbols) {
    auto launch = tile::KernelOp::create(*this, name.str(),
                                         getI64IntegerAttr(items), nullptr);
    symbols.insert(launch);
    setKind(launch, kind);
    createBlock(&launch.getCount());
    phase::YieldOp::create(*this, index(items));
    createBlock(&launch.getBodyRegion(), {}, getI32Type(), getLoc());
    setInsertionPoint(phase::YieldOp::create(*this));
    return launch;
  }

  /// Makes a branch, and moves into it.
  void enterIf(Value condition) {
    setInsertionPoint(mlir::scf::IfOp::create(*this, condition,
                                              /*withElseRegion=*/false)
                          .thenYield());
  }

  /// A map of what `body` gives for each index, which may be null for nothing.
  phase::MapOp map(Value count, int64_t bound, bool stacks,
                   llvm::function_ref<Value(Value)> body) {
    auto block = std::make_unique<mlir::Block>();
    {
      InsertionGuard guard(*this);
      setInsertionPointToEnd(block.get());
      Value result = body(block->addArgument(getI32Type(), getLoc()));
      phase::YieldOp::create(*this, llvm::ArrayRef(&result, result ? 1 : 0));
    }
    return phase::createMap(*this, getLoc(), count, bound, stacks,
                            std::move(block));
  }
};

} // namespace phasec::schedule

#endif // PHASEC_SCHEDULE_FLATTEN_SLOTBUILDER_H
