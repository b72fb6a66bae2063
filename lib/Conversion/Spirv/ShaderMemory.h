// A shader's three kinds of memory, none of which has pointers like LLVM's.
//
// A global pointer is a 64-bit device address. A shared one is an offset in
// bytes into an array of words, or into views of that with other types. One to
// the stack is an offset into a variable, and which variable is known while
// compiling.

#ifndef PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H
#define PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H

#include "ShaderBuilder.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace phasec::conversion {

class ShaderMemory {
public:
  ShaderMemory(ShaderBuilder &code, mlir::LLVM::LLVMFuncOp kernel,
               int64_t sharedBytes);

  mlir::LogicalResult translate(mlir::LLVM::AllocaOp op);
  mlir::LogicalResult translate(mlir::LLVM::AddressOfOp op);
  mlir::LogicalResult translate(mlir::LLVM::GEPOp op);
  mlir::LogicalResult translate(mlir::LLVM::LoadOp op);
  mlir::LogicalResult translate(mlir::LLVM::StoreOp op);
  mlir::LogicalResult translate(mlir::LLVM::AtomicRMWOp op);

  /// A word of the push constants.
  Value pushed(uint32_t place);
  /// The address that a kernel's parameter holds.
  Value parameter(uint32_t number);

  /// Loads from global memory that no thread writes during the launch.
  Value loadGlobal(Type type, Value address);
  /// A pointer to a word of shared memory.
  Value sharedWord(Value index) { return sharedUnit(4, index); }
  /// Whether a condition holds in any thread of the block. Its subgroups have
  /// voted already.
  Value anySubgroup(Value vote);
  /// These are ordered with other threads' accesses by a barrier.
  Value loadShared(Value pointer);
  void storeShared(Value pointer, Value word);
  void barrier(mlir::spirv::Scope scope);

  /// An atomic op of SPIR-V on global memory. Gives the old value.
  template <typename Op>
  Value combine(Value address, Value value) {
    return code.create<Op>(pointerTo(value.getType(), address),
                           mlir::spirv::Scope::Device,
                           mlir::spirv::MemorySemantics::None, value);
  }
  Value addFloat(Value address, Value value);
  void prefetch(Value address);
  /// Comes last in the shader.
  void finish();

  /// A pointer to the `offset`-th scalar after a kernel's pointer to the stack.
  Value onStack(Value pointer, Value offset);
  /// The variable that such a pointer is into; null for any other value.
  Value variableOf(Value pointer) const { return variables.lookup(pointer); }
  void setVariable(Value pointer, Value variable) {
    if (variable)
      variables[pointer] = variable;
  }

private:
  Value pointerTo(Type type, Value address);
  /// The type in which `bytes` of memory move at once.
  Type unitOf(int64_t bytes);
  /// A pointer into shared memory, as an array of such units.
  Value sharedUnit(int64_t bytes, Value index);
  /// Pointers to the units of a load or a store, in order. None if it cannot be
  /// done.
  template <typename Access>
  Scalars locate(Access op, Type type, bool isInvariant = false);
  Value load(Value pointer, mlir::spirv::MemoryAccess access,
             int64_t alignment);
  void store(Value pointer, Value value, mlir::spirv::MemoryAccess access,
             int64_t alignment);
  void maxFloat(Value address, Value value);

  ShaderBuilder &code;
  llvm::StringRef shader;
  /// The kernel's own. Two words for each of `voters` subgroups come after it.
  int64_t sharedBytes, voters = 0;
  /// A variable that says which of those words the last vote used.
  Value turn;
  /// Variables with what prefetches have read: all the earlier words together,
  /// and then each one's last.
  Scalars prefetched;
  /// For each pointer to the stack, its variable.
  llvm::DenseMap<Value, Value> variables;
  llvm::DenseMap<mlir::Attribute, Value> constants;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H
