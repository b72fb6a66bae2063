// The passes that fit kernels to a machine and lower them.

include "mlir/Pass/PassBase.td"

def NarrowStoragePass : Pass<"narrow-storage", "::mlir::ModuleOp"> {
  let summary = "Gives products and large tables f16 copies to read";
  let description = [{
    Expects phase kernels, after autodiff. Every `phase.linear` becomes a
    `tile.mma` on a packed copy of its matrix, and reads of a large trained table
    at a computed index go to an `f16` copy. The `f32` tensors remain the masters:
    a kernel that sets one sets its copies too, any other write is followed by a
    kernel that renews them, and the program `@refresh` renews them all.

    Rejects a product with a matrix that the same kernel writes.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def ChooseSchedulesPass : Pass<"choose-schedules", "::mlir::ModuleOp"> {
  let summary = "Gives a schedule to each tile.kernel that has none";
  let description = [{
    A heuristic on the kernel's widest product, its weight gradients and its table
    accesses. Afterwards every schedule is legal for the machine: one that was
    given and is not is rejected, and so is a layer whose gradient does not fit in
    shared memory.
  }];
  let options = [
    Option<"sm", "sm", "int", "0", "The compute capability, or 0 for a CPU">,
    Option<"simd", "simd", "int", "8", "The CPU's f32 lanes">
  ];
}

def LowerKernelsPass : Pass<"lower-kernels", "::mlir::ModuleOp"> {
  let summary = "Turns each tile.kernel into an LLVM function";
  let description = [{
    Expects scheduled kernels, with `tile.mma` for a GPU and `phase.linear` for a
    CPU. Leaves one function for each kernel, in order, and nothing else of the
    program: in the LLVM, NVVM, arith, math and vector dialects, with the shared
    memory or the stack that it needs in `tile.local_bytes`.

    Rejects a kernel whose arrays do not fit on the stack.
  }];
  let options = [
    Option<"sm", "sm", "int", "0", "The compute capability, or 0 for a CPU">
  ];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::mlir::NVVM::NVVMDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerArithmeticPass : Pass<"lower-arithmetic", "::mlir::ModuleOp"> {
  let summary = "Converts the arith, math and vector dialects to LLVM";
  let description = [{
    Expects what `lower-kernels` leaves. Afterwards the module can be translated to
    LLVM IR.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
