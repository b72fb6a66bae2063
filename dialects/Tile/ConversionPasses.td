// The passes that choose schedules and lower kernels.

include "Tile/TargetOption.td"

def ChooseSchedulesPass : Pass<"choose-schedules", "::mlir::ModuleOp"> {
  let summary = "Gives a schedule to each tile.kernel that has none";
  let description = [{
    A heuristic on the kernel's widest product, its weight gradients and its table
    accesses. Afterwards every schedule is legal for the machine: one that was
    given and is not is rejected, and so is a layer whose gradient does not fit in
    shared memory.
  }];
  let options = [TargetOption];
}

def LowerKernelsPass : Pass<"lower-kernels", "::mlir::ModuleOp"> {
  let summary = "Turns each tile.kernel into an LLVM function";
  let description = [{
    Expects scheduled kernels, which for a GPU have been through `assign-layouts`.
    Leaves one function for each kernel, in order, and nothing else of the
    program: in the LLVM, simt, arith, math and vector dialects, with the shared
    memory or the stack that it needs in `tile.local_bytes`.

    Rejects a kernel whose arrays do not fit on the stack.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect", "::phasec::simt::SimtDialect",
                           "::mlir::vector::VectorDialect"];
}

def LowerArithmeticPass : Pass<"lower-arithmetic", "::mlir::ModuleOp"> {
  let summary = "Converts the arith, math and vector dialects to LLVM";
  let description = [{
    Expects what `lower-kernels` leaves, without simt ops. Afterwards the module can be translated to
    LLVM IR.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}
