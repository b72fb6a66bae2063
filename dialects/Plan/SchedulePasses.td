// The passes that divide kernels into launches. docs/scheduling.md has the whole story.

include "Tile/TargetOption.td"
include "mlir/Pass/PassBase.td"

def MarkLoops : Pass<"mark-loops", "::mlir::ModuleOp"> {
  let summary = "Says which loops have samples, and which tensors hold lists";
  let description = [{
    **Expects** a simplified module before autodiff.

    **Guarantees** the attribute `samples` on each loop that evaluates the model,
    true or false by the rules of docs/language.md, except on one whose evaluations
    each wait for the one before. A tensor of integers has `holds_lists` if a loop
    of varying length reads consecutive elements of it, and uses each as an index.

    **Rejects** nothing.
  }];
}

def BundleRays : Pass<"bundle-rays", "::mlir::ModuleOp"> {
  let summary = "Makes the ray loops inside another loop top-level";
  let description = [{
    **Expects** the output of `mark-loops`. Only kernels with a `phase.backward` are
    changed.

    **Guarantees** the same results and gradients. If all of a kernel's ray loops are
    inside one loop over rays, or are copies of one another, the kernel gets a `bundle`
    attribute: each item runs as that many members, with one ray each, which then
    `plan.exchange` their results. Any other loop over at most 8 rays is unrolled.

    **Rejects** nothing.
  }];
  let dependentDialects = ["::phasec::plan::PlanDialect"];
}

def CompactLoops : Pass<"compact-loops", "::mlir::ModuleOp"> {
  let summary = "Turns a branch around a loop's heavy work into a filter";
  let description = [{
    **Expects** the output of `mark-loops`.

    **Guarantees** the same results and gradients, except that an iteration which skips
    the heavy work takes a product with a constant zero to be zero. A ray loop whose
    heavy ops are all in branches has the form of a loop over a generator: an inner scan
    searches for the next iteration that may need them, and a guard ends the loop if
    there is none. A loop is left alone if it stacks an array, if it writes in the
    iterations that it would skip, or if the conditions follow from heavy ops.

    **Rejects** nothing.
  }];
}

def BlendRows : Pass<"blend-rows", "::mlir::ModuleOp"> {
  let summary = "Makes each weighted sum of table rows one map";
  let description = [{
    **Expects** the output of `mark-loops`.

    **Guarantees** the same results and gradients, but for the order of a sum. A short
    array of table rows that only one loop reads is computed in that loop. A sum that is
    written out term by term becomes a map, which a GPU shares among lanes.

    **Rejects** nothing.
  }];
}

def ChoosePartitions : Pass<"choose-partitions", "::mlir::ModuleOp"> {
  let summary = "Decides, by heuristic, how kernels with gradients are divided";
  let description = [{
    **Expects** a module before autodiff.

    **Guarantees** a `partition` attribute on every kernel with a `phase.backward`, and for
    a GPU on a call that keeps many tokens. One that is there already stays.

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
    loop in a branch without writes counts as top-level. One that stops on its
    field is first divided into the `partition`'s `rounds`.

    **Rejects** nothing.
  }];
}

def CutMaps : Pass<"cut-maps", "::mlir::ModuleOp"> {
  let summary = "Divides sample maps into consecutive maps";
  let description = [{
    **Expects** the output of `split-ray-loops`.

    **Guarantees** the same results and gradients, but for rounding to `f16` where
    the `partition` has `half`. No sample map holds more than `cut_tables`,
    `activations` and `weights` allow, unless one op does or the partition is
    `layered`. A kernel without sample maps is cut in the same way, into maps of one
    iteration and a last piece that stays in place.

    **Rejects** nothing.
  }];
}

def StoreLayers : Pass<"store-layers", "::mlir::ModuleOp"> {
  let summary = "Makes a wide network's backward pass read what it would recompute";
  let description = [{
    **Expects** a module after autodiff. Only kernels whose `partition` is `layered`
    are changed, and in them only maps whose outer products exceed `activations` or
    `weights`.

    **Guarantees** the same gradients, but for rounding to `f16` where the
    `partition` has `half`. Such a map reads each layer's input from the earlier map
    that computed it, and stacks each layer's cotangent. Its outer products, and the
    biases' adds, are in later maps of at most `weights` each, or of one matrix.

    **Rejects** nothing.
  }];
}

def HoldCounts : Pass<"hold-counts", "::mlir::ModuleOp"> {
  let summary = "Stores a count that its own kernel would change";
  let description = [{
    **Expects** `phase` kernels and programs.

    **Guarantees** that no kernel writes a tensor that its `count` reads. One that did
    now reads its count from a tensor, which a kernel of one item sets just before.

    **Rejects** nothing.
  }];
}

def CheckAdds : Pass<"check-adds", "::mlir::ModuleOp"> {
  let summary = "Finds an overflow in a large gradient as it is added to";
  let description = [{
    **Expects** a module after autodiff, whose checks have the mark `checks_gradient`.

    **Guarantees** that a step with an infinity or a NaN in a gradient is still
    flagged. The check of a gradient of 2^20 elements or more, that is only scattered
    to, is gone. Each add sets the flag instead, if it is NaN or at least 2^80.

    **Rejects** nothing.
  }];
}

def MarkGradientRows : Pass<"mark-gradient-rows", "::mlir::ModuleOp"> {
  let summary = "Makes a large gradient sparse by rows";
  let description = [{
    **Expects** `phase` kernels and programs, after `check-adds`.

    **Guarantees** the same parameters and states. It changes a gradient of at least
    2^20 elements in rows of at least 8, if one program adds to it once, at the row of
    the item's number, then reads its elements, and then clears it. The add becomes a
    store, which also marks the row. Only marked rows are read, and only the marks are
    cleared.

    **Rejects** nothing.
  }];
}

def FuseGradientRows : Pass<"fuse-gradient-rows", "::mlir::ModuleOp"> {
  let summary = "Moves the end of a backward pass into the optimizer";
  let description = [{
    **Expects** `phase` kernels and programs, after `mark-gradient-rows` and
    `vectorize-kernels`.

    **Guarantees** the same parameters and states, up to rounding. It changes a gradient
    whose rows are each stored by one item, if a row follows from at most a quarter as
    many numbers by a little arithmetic. The gradient then holds those numbers, and each
    read computes its own part of the row from them. The backward pass still checks
    the row for an overflow.

    **Rejects** nothing.
  }];
}

def FuseKernels : Pass<"fuse-kernels", "::mlir::ModuleOp"> {
  let summary = "Merges the light kernels of each program";
  let description = [{
    **Expects** `phase` kernels and programs, after autodiff.

    **Guarantees** the same results. A kernel with a count, and without loops or
    products, joins an earlier one of as many items if it only overwrites what the
    item of the same number touched. Small ones that are independent then share a
    launch, each with a range of the index.

    **Rejects** nothing.
  }];
}

def VectorizeKernels : Pass<"vectorize-kernels", "::mlir::ModuleOp"> {
  let summary = "Gives each item of a large elementwise kernel four elements";
  let description = [{
    **Expects** `phase` kernels, after `fuse-kernels`.

    **Guarantees** the same results. It changes a short kernel of at least 2^20 items,
    if that reads and sets only the elements of the item's number, and those that four
    neighbours share. An item then moves four elements in one access. Where it writes
    none, it reads only what says so.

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
    tensors. Only the first items whose samples all fit write outside scratch. A
    kernel with a report sets it, and a called kernel that is divided or has grouped
    products makes its program `chunked`.

    **Rejects** a kernel that needs a scratch tensor of 2^31 elements or more.
  }];
  let options = [Option<"sortsRows", "sort-rows", "bool", "false",
                        "Sort items that add much to the same rows, as a GPU wants">];
  let dependentDialects = ["::phasec::plan::PlanDialect", "::phasec::tile::TileDialect"];
}

def SortGroups : Pass<"sort-groups", "::mlir::ModuleOp"> {
  let summary = "Runs a launch's items in the order of the weights that they choose";
  let description = [{
    **Expects** the output of `flatten-kernels`.

    **Guarantees** that a launch with grouped products takes its items from a list, which
    earlier launches sort by the indices that pick the most weights. Those must follow from
    the item without a loop's index or another grouped product, and `max_items` must be at
    least twice the number of matrices. A launch whose branches choose among enough weights
    is sorted by their conditions instead. Nothing changes in a `phase.deterministic` module.

    With `segments`, a launch whose matrices each have many items is divided into those. Its products
    become `tile.mma` and plain weight gradients, on handles that are `of_group`, and earlier
    launches make their narrow copies.

    **Rejects** nothing.
  }];
  let options = [Option<"segments", "segments", "bool", "false",
                        "Whether a block may keep to one group, as on tensor cores">];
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

def PoolSamples : Pass<"pool-samples", "::mlir::ModuleOp"> {
  let summary = "Lets a warp's running rays use the lanes of those that have ended";
  let description = [{
    **Expects** launches with their schedules, before `scale-products`.

    **Guarantees** that a loop with products, whose length differs between items, runs in
    windows. Each begins with a `tile.deal`, and is split as `split-ray-loops` would, with
    a `tile.pool` to evaluate. Products that no guard or write needs, and that a branch skips
    or a weight of zero cancels, get a pool of their own, which `tile.enqueue` feeds. A loop
    stays whole if it stacks an array, if any other product or a branch around one waits for
    an earlier iteration's, or if a sample or its ray has too many numbers. So do the loops
    of a launch that is block-tiled, or sums weight gradients.

    **Rejects** nothing.
  }];
  let options = [TargetOption];
}

def UnrollBlends : Pass<"unroll-blends", "::mlir::ModuleOp"> {
  let summary = "Writes out the sums of long table rows that go into a product";
  let description = [{
    **Expects** launches with their schedules, before `assign-layouts`.

    **Guarantees** that no `phase.map` adds up at most 8 rows of 24 or more elements, in
    whole tiles, if only elementwise ops and concatenations lie between its sum and products.
    `assign-layouts` then reads and adds those rows in fragments. Block-tiled launches are
    left alone.

    **Rejects** nothing.
  }];
}
