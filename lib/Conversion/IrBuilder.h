// Appends instructions to one LLVM function.

#ifndef PHASEC_CONVERSION_IRBUILDER_H
#define PHASEC_CONVERSION_IRBUILDER_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"

namespace phasec::conversion {

using mlir::ArrayRef;
using mlir::Block;
using mlir::function_ref;
using mlir::Operation;
using mlir::SmallVector;
using mlir::Type;
using mlir::Value;

/// Arithmetic folds as it is built, which is what specialises the iterations of
/// an unrolled loop. With SIMD, a value that all items share is a scalar, any
/// other is a vector, and operands are broadcast where the two meet.
class IrBuilder {
public:
  /// `simd` is zero where each item has a thread of its own.
  IrBuilder(mlir::LLVM::LLVMFuncOp function, int64_t simd);

  mlir::OpBuilder builder;
  mlir::Location loc;

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }
  template <typename Op, typename... Args>
  Value fold(Args &&...args) {
    return builder.createOrFold<Op>(loc, std::forward<Args>(args)...);
  }
  Value intrinsic(llvm::StringRef name, Type result, mlir::ValueRange operands);

  Value constant(mlir::TypedAttr value);
  Value zero(Type type) { return constant(builder.getZeroAttr(type)); }
  Value i32(int64_t value);
  Value f32(double value) { return constant(builder.getF32FloatAttr(value)); }
  Value boolean(bool value) { return constant(builder.getBoolAttr(value)); }
  static std::optional<int64_t> asInteger(Value value);
  static bool isConstant(Value value);
  static bool isTrue(Value value);

  bool isSimd() const { return simd; }
  /// Whether the value may differ between SIMD lanes.
  bool varies(Value value) const;
  /// Whether the value is known to be the same for all items.
  bool isShared(Value value) const {
    return simd ? !varies(value) : isConstant(value);
  }
  /// The type that holds one `element` for each item.
  Type perItem(Type element) const;
  /// `element`, in the shape of `value`.
  static Type like(Value value, Type element);
  Value broadcast(Value value);
  /// Broadcasts all of the values if one of them varies.
  void unify(llvm::MutableArrayRef<Value> values);

  template <typename Op>
  Value binary(Value a, Value b) {
    Value operands[] = {a, b};
    unify(operands);
    return fold<Op>(operands[0], operands[1]);
  }
  template <typename Op>
  Value convert(Value value, Type element) {
    return fold<Op>(like(value, element), value);
  }

  /// These take integers or floats. A product from the same basic block is
  /// fused with its sum here and nowhere later, so that two launches that run
  /// the same loop round alike and agree on its length.
  Value add(Value a, Value b);
  Value sub(Value a, Value b);
  Value mul(Value a, Value b);
  Value fma(Value a, Value b, Value c);
  /// An `fma` whose two terms nearly cancel.
  Value residual(Value a, Value b, Value c);
  Value add(Value a, int64_t b);
  Value mul(Value a, int64_t b);
  /// Unsigned.
  Value div(Value a, int64_t b);
  Value rem(Value a, int64_t b);
  Value less(Value a, Value b);
  Value less(Value a, int64_t b) { return less(a, i32(b)); }
  Value compare(mlir::arith::CmpIPredicate predicate, Value a, Value b);
  Value compare(mlir::arith::CmpFPredicate predicate, Value a, Value b);
  Value equal(Value a, Value b);
  Value both(Value a, Value b);
  Value negate(Value condition);
  Value select(Value condition, Value a, Value b);
  /// `value` where `condition` holds, and zero elsewhere.
  Value orZero(Value condition, Value value);

  Value pack(ArrayRef<Value> elements);
  Value unpack(Value vector, int64_t position);

  /// Stack memory. What is only indexed by constants ends up in registers.
  Value allocate(Type type, int64_t count = 1);
  /// A stack slot that holds `initial`.
  Value variable(Value initial);
  int64_t stackBytes() const { return allocated; }
  /// `pointer` plus an unsigned number of `element`s.
  Value advance(Value pointer, Type element, Value offset);
  Value load(Type type, Value pointer, unsigned alignment = 0);
  void store(Value value, Value pointer, unsigned alignment = 0);

  Block *newBlock();
  void jump(Block *target);
  void resumeAt(Block *block);
  /// Goes on in a new block if `condition` holds, and at `exit` if not.
  void exitUnless(Value condition, Block *exit);
  void ifThen(Value condition, function_ref<void()> body);
  /// `usual`, or what `body` gives instead if `condition` holds, which is rare.
  SmallVector<Value> unless(Value condition, ArrayRef<Value> usual,
                            function_ref<SmallVector<Value>()> body);
  /// With `rolled`, no later compiler may unroll the loop.
  void forRange(Value begin, Value end, Value step,
                function_ref<void(Value)> body, bool isRolled = false);
  static constexpr bool rolled = true;
  /// A rolled loop of at least one trip, whose body takes the trip's number and
  /// the values that the last one gave.
  SmallVector<Value>
  repeat(Value trips, ArrayRef<Value> initial,
         function_ref<SmallVector<Value>(Value, SmallVector<Value>)> body);
  void forRange(int64_t end, function_ref<void(Value)> body);
  /// Emits `body` once, before anything else that the function does.
  void atEntry(function_ref<void()> body);

private:
  mlir::LLVM::LLVMFuncOp function;
  int64_t simd;
  int64_t allocated = 0;
  llvm::DenseMap<mlir::Attribute, Value> constants;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_IRBUILDER_H
