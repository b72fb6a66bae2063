// The passes that fit kernels to a machine and lower them.

include "Tile/TargetOption.td"

def NarrowStoragePass : Pass<"narrow-storage", "::mlir::ModuleOp"> {
  let summary = "Gives products and large tables f16 copies to read";
  let description = [{
    Expects phase kernels, after autodiff. But for `exact` tensors, every `phase.linear` becomes a
    `tile.mma` on a packed copy of its matrix, and reads of a large trained table
    at a computed index go to an `f16` copy. The `f32` tensors remain the masters.
    A copy counts in its master's unit, a power of two that follows from the largest
    element alone, and `tile.scale` multiplies what is read by that. A kernel that
    sets an element sets its copies too. After any other write, or one that may change
    the unit, two kernels measure the master and renew the copies; otherwise they
    have no items. The program `@refresh` renews them all.

    Rejects a product with a matrix that the same kernel writes.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def RollArraysPass : Pass<"roll-arrays", "::mlir::ModuleOp"> {
  let summary = "Turns arithmetic on long arrays into loops";
  let description = [{
    Expects tile kernels. Elementwise ops, sums and writes of more than 512 elements
    become maps over their rows, and neighbours with as many rows share one. Arrays of
    the size of a product's operand or result in the same kernel stay whole.
  }];
}

def CheckNumbersPass : Pass<"check-numbers", "::mlir::ModuleOp"> {
  let summary = "Makes kernels note where a NaN or an infinity arises";
  let description = [{
    Expects tile kernels, and changes them only in a module with `phase.checked`. An
    op that makes a value which is not finite, from values that are, sets the flag
    of a new `phase.message`; so does a read of such a value from the host's data or
    the model. Flag 0 is set when one is written to any tensor but scratch.
  }];
}

def ExpandProductsPass : Pass<"expand-products", "::mlir::ModuleOp"> {
  let summary = "Gives a GPU's matrix products the precision of f32";
  let description = [{
    Expects tile kernels for a GPU. Each `phase.linear` that is left becomes a scan over
    the rows of its matrix. Where `phase.narrow` is `f32` or the parameter is `exact`,
    each write that a block sums on tensor cores becomes a scan of such writes, whose
    operands have eight significant bits. On a machine without tensor cores, a weight
    gradient becomes a scan that adds its rows.
  }];
  let options = [TargetOption];
}

def ScaleScratchPass : Pass<"scale-scratch", "::mlir::ModuleOp"> {
  let summary = "Gives each stored row of f16 a unit";
  let description = [{
    Expects tile kernels and plans. A scratch tensor of `f16` gets a tensor of units
    beside it: its writes go through `tile.narrow`, and its reads through `tile.scale`.
    One that is not written a row at a time, or whose rows are short, becomes `f32`.
  }];
}

def ScaleProductsPass : Pass<"scale-products", "::mlir::ModuleOp"> {
  let summary = "Keeps the operands of tensor cores within the range of f16";
  let description = [{
    Expects tile kernels for a GPU, and changes them only in a module whose
    `phase.narrow` is `f16`. Afterwards the input of each `tile.mma` is in the range of
    `f16`, and so is each operand of a sum over a block, but for a `tile.scale`.

    A unit is carried past the products, rectifiers and other ops that commute with it,
    so a chain of layers multiplies its elements by it only once, at the end.
  }];
}

def SumExactlyPass : Pass<"sum-exactly", "::mlir::ModuleOp"> {
  let summary = "Makes floating-point adds to tensors independent of their order";
  let description = [{
    Expects tile kernels and plans for a GPU, and changes them only in a module with
    `phase.deterministic`. Adds that may meet then go to tensors with `bands`. A step's
    large gradient becomes such a tensor; any other tensor gets one beside it, which a new
    launch empties into it before its next use.

    Rejects adds to a tensor that is too large for that.
  }];
}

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
    Expects scheduled kernels, with `tile.mma` for a GPU and `phase.linear` for a
    CPU. Leaves one function for each kernel, in order, and nothing else of the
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
