// The passes that take simt ops to a machine, or to the simulator.

include "mlir/Pass/PassBase.td"

def TargetOption : Option<"target", "target", "::phasec::TargetInfo",
                          "::phasec::TargetInfo::nvidia(90)", "The GPU, as `--target` spells it">;

def ExpandSimtPass : Pass<"expand-simt", "::mlir::ModuleOp"> {
  let summary = "Rewrites the simt ops that a GPU lacks with those that it has";
  let description = [{
    Expects what `lower-kernels` leaves. Afterwards each simt op is one that the machine has.

    | The machine has no | It gets |
    |---|---|
    | Reduction | A butterfly of shuffles, as deep as its subgroups need |
    | Product of depth 16 | Two of depth 8 |
    | `bf16` | Rounding in integers, and products in `f32` with operands from shuffles |
    | Asynchronous copies | A load and a store, and nothing to wait for |
    | Load of a matrix | A load for each pair, or if it is transposed, for each element |
    | Ops on pairs | One op for each half |
    | Vector atomics | One for each float |

    Rejects any other op that the machine lacks.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}

def LowerSimtToNvvmPass : Pass<"lower-simt-to-nvvm", "::mlir::ModuleOp"> {
  let summary = "Turns simt ops into NVVM ops and inline PTX";
  let description = [{
    Expects what `expand-simt` leaves for an NVIDIA GPU, and leaves no simt op.

    For a machine with a watchdog, each kernel gets two more parameters: the number of the
    launch's first block, and the number of all blocks. The runtime can then run one grid as
    several short launches.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::mlir::NVVM::NVVMDialect"];
}

def LowerSimtToSimulatorPass : Pass<"lower-simt-to-simulator", "::mlir::ModuleOp"> {
  let summary = "Turns simt ops into calls of the simulator";
  let description = [{
    Expects what `expand-simt` leaves, and leaves no simt op. Each kernel gets a last parameter,
    the simulated thread. An op that threads do together passes a number of its own, by which
    the simulator tells whether they all reached the same one.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
}
