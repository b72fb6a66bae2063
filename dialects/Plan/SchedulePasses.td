// The passes that divide kernels into launches. docs/scheduling.md has the whole story.

include "mlir/Pass/PassBase.td"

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
