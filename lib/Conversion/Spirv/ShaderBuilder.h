// Appends SPIR-V ops to one compute shader.

#ifndef PHASEC_CONVERSION_SPIRV_SHADERBUILDER_H
#define PHASEC_CONVERSION_SPIRV_SHADERBUILDER_H

#include "phasec/TargetInfo/TargetInfo.h"

#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
#include "mlir/IR/Builders.h"
#include "llvm/ADT/SetVector.h"

namespace phasec::conversion {

using mlir::Type;
using mlir::Value;

/// What a kernel's value becomes: one scalar, or the elements of a vector.
/// Those of sixteen bits stay in pairs, as words.
using Scalars = llvm::SmallVector<Value, 4>;
using Capabilities = llvm::SetVector<mlir::spirv::Capability>;

class ShaderBuilder {
public:
  /// Adds what the shader turns out to need to its module's `capabilities`.
  ShaderBuilder(mlir::spirv::FuncOp function, const TargetInfo &machine,
                Capabilities &capabilities);

  const TargetInfo &machine;
  mlir::OpBuilder builder;
  mlir::Location loc;
  const Type boolean, i32, i64, f32;
  /// The kernel's values that have been translated.
  llvm::DenseMap<Value, Scalars> values;

  Value scalar(Value source) const { return values.at(source).front(); }
  /// The type of each of the `Scalars` for a kernel's type.
  Type scalarType(Type source);
  static int64_t countScalars(Type source);
  /// A value's elements, each by itself, and their type. Without the machine's
  /// `hasHalves`, an `f16` is its bits.
  Scalars elementsOf(Value source);
  Type elementType(Type source);
  void require(mlir::spirv::Capability needed) { capabilities.insert(needed); }

  template <typename Op, typename... Args>
  Op create(Args &&...args) {
    return Op::create(builder, loc, std::forward<Args>(args)...);
  }
  /// An op without attributes.
  template <typename Op>
  Value compute(Type result, llvm::ArrayRef<Value> operands) {
    mlir::OperationState state(loc, Op::getOperationName(), operands, result);
    return builder.create(state)->getResult(0);
  }
  /// One whose result is like its first operand.
  template <typename Op, typename... Rest>
  Value apply(Value first, Rest... rest) {
    return compute<Op>(first.getType(), {first, operand(first, rest)...});
  }
  template <typename Op, typename... Rest>
  Value test(Value first, Rest... rest) {
    return compute<Op>(boolean, {first, operand(first, rest)...});
  }

  /// An array needs its `type`.
  Value constant(mlir::TypedAttr value, Type type = {});
  Value zero(Type type) { return constant(builder.getZeroAttr(type)); }
  Value word(int64_t value) { return number(i32, value); }
  Value real(double value) { return number(f32, value); }
  Value select(Value condition, Value a, Value b);
  Value bitcast(Type type, Value value);
  /// An integer or a truth value at another width, without a sign.
  Value resize(Type type, Value value);
  /// The elements of one of SPIR-V's vectors, and a vector of some. A single
  /// one stands for itself.
  Scalars split(Value vector);
  Value join(llvm::ArrayRef<Value> scalars);
  /// The same bits as scalars of another type, the lowest first.
  Scalars repack(Type type, llvm::ArrayRef<Value> scalars);

  /// A pointer to memory of the thread's own, which may start as a constant.
  Value variable(Type type, Value initial = {});
  /// A pointer to a variable of the module, which is declared at its first use.
  Value global(llvm::StringRef name, Type type, mlir::spirv::StorageClass space,
               std::optional<mlir::spirv::BuiltIn> meaning = std::nullopt);
  /// Lets a variable of the module lie over the others of its storage class.
  void overlay(llvm::StringRef name);
  llvm::ArrayRef<mlir::Attribute> globalsUsed() const {
    return globals.getArrayRef();
  }
  /// A truth value that is false unless the runtime sets it for a pipeline.
  Value option(llvm::StringRef name, uint32_t number);
  Value element(Value pointer, llvm::ArrayRef<Value> indices);
  Value read(Value pointer);
  void write(Value pointer, Value value);
  Value builtIn(mlir::spirv::BuiltIn which);
  /// One of the three that describe the grid.
  Value builtIn(mlir::spirv::BuiltIn which, int axis);

  using Body = llvm::function_ref<void()>;
  void branch(Value condition, Body then, Body otherwise = nullptr);
  /// Runs `body` until it gives false. `between` comes before each repeat.
  void doWhile(llvm::function_ref<Value()> body, Body between = nullptr);
  /// A loop of at least one trip, whose body takes the trip's number.
  void repeat(Value trips, llvm::function_ref<void(Value)> body);

private:
  Value number(Type type, int64_t value);
  Value number(Type type, double value);
  static Value operand(Value, Value given) { return given; }
  Value operand(Value like, std::integral auto given) {
    return number(like.getType(), static_cast<int64_t>(given));
  }
  Value operand(Value like, double given) {
    return number(like.getType(), given);
  }

  mlir::spirv::FuncOp function;
  Capabilities &capabilities;
  llvm::DenseMap<mlir::Attribute, Value> constants;
  llvm::SetVector<mlir::Attribute> globals;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_SHADERBUILDER_H
