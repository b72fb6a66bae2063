// Builds the ops that replace one simt op.

#ifndef PHASEC_CONVERSION_SIMT_REWRITER_H
#define PHASEC_CONVERSION_SIMT_REWRITER_H

#include "phasec/Dialect/Simt/Ops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/TypeSwitch.h"

namespace phasec::conversion {

/// Inserts before the op, at its location.
class SimtRewriter {
public:
  using Value = mlir::Value;

  explicit SimtRewriter(mlir::Operation *op)
      : builder(op), i32(builder.getI32Type()), f32(builder.getF32Type()),
        op(op) {}

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, op->getLoc(), std::forward<Args>(args)...);
  }
  Value integer(int64_t value) {
    return create<mlir::arith::ConstantOp>(
        builder.getI32IntegerAttr(static_cast<int32_t>(value)));
  }
  Value bitcast(mlir::Type type, Value value) {
    return value.getType() == type
               ? value
               : create<mlir::LLVM::BitcastOp>(type, value).getResult();
  }
  /// The two halves of a word, as `element`s.
  Value halves(Value word, mlir::Type element) {
    return bitcast(mlir::VectorType::get(2, element), word);
  }
  /// By a constant or a value.
  Value advance(Value pointer, mlir::LLVM::GEPArg bytes) {
    return create<mlir::LLVM::GEPOp>(pointer.getType(), builder.getI8Type(),
                                     pointer,
                                     llvm::ArrayRef<mlir::LLVM::GEPArg>{bytes});
  }

  /// What `simt.round` gives, from ops on one number at a time.
  Value roundApart(simt::RoundOp round);
  /// What `simt.pair_max` gives, by comparing integers.
  Value maxOfIntegers(simt::PairMaxOp max);

  /// Erases the op.
  void replace(mlir::ValueRange results = {}) {
    op->replaceAllUsesWith(results);
    std::exchange(op, nullptr)->erase();
  }
  bool isDone() const { return !op; }

  mlir::OpBuilder builder;
  mlir::Type i32, f32;

private:
  Value roundToBf16(Value value);

  mlir::Operation *op;
};

/// Calls the rewriter's `lower` for the kind of op. A back end that lacks one
/// does not compile.
template <typename Rewriter>
mlir::LogicalResult dispatchSimt(mlir::Operation *any, Rewriter rewriter) {
  using namespace simt;
  return llvm::TypeSwitch<mlir::Operation *, mlir::LogicalResult>(any)
      .template Case<IndexOp, SharedMemoryOp, BarrierOp, PartOp, AnyOp,
                     BallotOp, ShuffleOp, PinOp, KeepOp, PrefetchOp,
                     AtomicAddOp, CopyAsyncOp, CommitCopiesOp, AwaitCopiesOp,
                     PublishOp, InitSignalOp, ArriveOp, AwaitSignalOp,
                     LoadBulkOp, LoadMatrixOp, StoreMatrixOp, MmaOp, GroupMmaOp,
                     AwaitMmaOp, RoundOp, PairMulOp, PairMaxOp, PairPositiveOp,
                     PermuteOp, ApproximateOp, DivideOp, ToIntegerOp>(
          [&](auto op) {
            rewriter.lower(op);
            return mlir::success();
          })
      .Default([](mlir::Operation *op) {
        return op->emitOpError("needs expand-simt first");
      });
}

/// Adds a last parameter to a kernel.
mlir::Value appendParameter(mlir::LLVM::LLVMFuncOp kernel, mlir::Type type);

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SIMT_REWRITER_H
