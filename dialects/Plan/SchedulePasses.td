// The passes that divide kernels into launches. docs/scheduling.md has the whole story.

include "mlir/Pass/PassBase.td"

def ChoosePartitions : Pass<"choose-partitions", "::mlir::ModuleOp"> {
  let summary = "Decides, by rule of thumb, how kernels with gradients are divided";
  let description = [{
    **Expects** a module before autodiff.

    **Guarantees** a `partition` attribute on every kernel with a `phase.backward`.
    One that is there already stays.

    **Rejects** nothing.
  }];
  let options = [Option<"gpu", "gpu", "bool", "false", "Choose for a GPU, not a CPU">];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def SplitRayLoops : Pass<"split-ray-loops", "::mlir::ModuleOp"> {
  let summary = "Divides ray loops into generate, evaluate and accumulate";
  let description = [{
    **Expects** a module before autodiff. Only kernels whose `partition` has `split`
    are changed.

    **Guarantees** the same results and gradients. Each matrix product or table read
    in a top-level ray loop is then in a top-level map, unless it depends on a result
    of its own from an earlier iteration. A scan before the map finds the samples,
    and a scan after it does the rest; each passes on as few words as it can. A ray
    loop in a branch without writes counts as top-level.

    **Rejects** nothing.
  }];
}

def CutMaps : Pass<"cut-maps", "::mlir::ModuleOp"> {
  let summary = "Divides sample maps into consecutive maps";
  let description = [{
    **Expects** the output of `split-ray-loops`.

    **Guarantees** the same results and gradients, but for rounding to `f16` where
    the `partition` has `half`. No sample map holds more than `cut_tables` and
    `activations` allow, unless one op does. A kernel without sample maps is cut in
    the same way, into maps of one iteration and a last piece that stays in place.

    **Rejects** nothing.
  }];
}

def FlattenKernels : Pass<"flatten-kernels", "::mlir::ModuleOp"> {
  let summary = "Turns kernels into launches, and programs into plans";
  let description = [{
    **Expects** a module after autodiff.

    **Guarantees** that only tensors, `tile.kernel`s and `plan.program`s remain. A
    kernel is one launch, unless it has a `partition` and a sample map: a top-level
    map that is a ray loop. Each of those is then a launch over samples, the ops
    between them are launches over items, and values travel in columnar scratch
    tensors. Only the first items whose samples all fit write outside scratch. An
    elastic kernel sets its report, and a divided kernel that is called makes its
    program `chunked`.

    **Rejects** a kernel that needs a scratch tensor of 2^31 elements or more.
  }];
  let dependentDialects = ["::phasec::plan::PlanDialect", "::phasec::tile::TileDialect"];
}

def PlaceScratch : Pass<"place-scratch", "::mlir::ModuleOp"> {
  let summary = "Gives each scratch tensor a lifetime and a place in the arena";
  let description = [{
    **Expects** the output of `flatten-kernels`.

    **Guarantees** a `plan.reserve` before a scratch tensor's first use in each
    program and a `plan.release` after its last. A tensor has one offset, a multiple
    of 256, and tensors that are live together do not overlap. Scratch tensors that
    nothing uses are removed.

    **Rejects** nothing.
  }];
}
