// The passes that take simt ops to Vulkan's SPIR-V.

include "mlir/Pass/PassBase.td"
include "Tile/TargetOption.td"

def StructureBranchesPass : Pass<"structure-branches", "::mlir::ModuleOp"> {
  let summary = "Turns each kernel's branches into nested `scf` ops";
  let description = [{
    Expects what `expand-simt` leaves. Afterwards a kernel is one block, whose branches are
    `scf.if` and `scf.index_switch`, and whose loops are `scf.while` with the test at the end.
    No code is copied, so threads that met at a block still meet there.
  }];
}

def LowerSimtToSpirvPass : Pass<"lower-simt-to-spirv", "::mlir::ModuleOp"> {
  let summary = "Turns kernels into the compute shaders of one `spirv.module`";
  let description = [{
    Expects what `structure-branches` leaves for a Vulkan machine, and leaves nothing but the
    `spirv.module`.

    | In a kernel | In its shader |
    |---|---|
    | A parameter | A buffer's device address, from the push constants |
    | A pointer to shared memory | An offset into one array of words, or into views of it |
    | A vector | Its elements, but for a load or a store. Pairs stay in words. |
    | `f16` | Its bits, unless the machine keeps subnormal numbers (`hasHalves`) |
    | `simt.mma` | Cooperative matrices, which each lane makes of its own elements |

    Where Vulkan leaves a result undefined, or allows a larger error than a simt op does, the
    shader computes it from what is defined. Rejects an access to shared memory that is not of
    whole words, unless the machine `hasSharedViews`.
  }];
  let options = [TargetOption];
}
