// A shader's three kinds of memory, none of which has pointers like LLVM's.
//
// A global pointer is a 64-bit device address. A shared one is an offset in
// bytes into an array of words. One to the stack is an index into a variable,
// and which variable is known while compiling.

#ifndef PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H
#define PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H

#include "ShaderBuilder.h"

#include "phasec/TargetInfo/TargetInfo.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace phasec::conversion {

class ShaderMemory {
public:
  ShaderMemory(ShaderBuilder &code, const TargetInfo &machine,
               llvm::StringRef shader, int64_t sharedBytes)
      : code(code), machine(machine), shader(shader), sharedBytes(sharedBytes) {
  }

  mlir::LogicalResult translate(mlir::LLVM::AllocaOp op);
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
  Value sharedWord(Value index);
  /// One to a further word, which is no part of the kernel's own.
  Value sharedFlag();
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

  /// A pointer to the `offset`-th scalar after a kernel's pointer to the stack.
  Value onStack(Value pointer, Value offset);

private:
  Value pointerTo(Type type, Value address);
  /// The type in which `bytes` of global memory move at once.
  Type unitOf(int64_t bytes);
  Value load(Value pointer, mlir::spirv::MemoryAccess access,
             int64_t alignment);
  void store(Value pointer, Value value, mlir::spirv::MemoryAccess access,
             int64_t alignment);
  void maxFloat(Value address, Value value);

  ShaderBuilder &code;
  const TargetInfo &machine;
  llvm::StringRef shader;
  int64_t sharedBytes;
  /// For each pointer to the stack, its variable.
  llvm::DenseMap<Value, Value> variables;
};

} // namespace phasec::conversion

#endif // PHASEC_CONVERSION_SPIRV_SHADERMEMORY_H
