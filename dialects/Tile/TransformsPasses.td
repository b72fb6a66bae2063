// The passes that fit kernels to a machine, within the phase and tile dialects.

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

def ScaleProductsPass : Pass<"scale-products", "::mlir::ModuleOp"> {
  let summary = "Keeps the operands of tensor cores within the range of f16";
  let description = [{
    Expects tile kernels for a GPU, and changes them only in a module whose
    `phase.narrow` is `f16`. Afterwards the input of each `tile.mma` is in the range of
    `f16`, and so is each operand of a sum over a block, but for a `tile.scale`.

    A unit is carried past the products, ReLUs and other ops that commute with it,
    so a chain of layers multiplies its elements by it only once, at the end.
  }];
}

def CarryFragmentsPass : Pass<"carry-fragments", "::mlir::ModuleOp"> {
  let summary = "Lets wide vectors stay in fragments across loops and branches";
  let description = [{
    Expects scheduled kernels for a GPU. A vector of 32 floats or more that is beside a
    product gets `#tile.fragments` where a loop with products carries it, a branch gives it,
    or either uses it from outside. It is converted on both sides, and `assign-layouts`
    then removes those conversions that are not needed.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def AssignLayoutsPass : Pass<"assign-layouts", "::mlir::ModuleOp"> {
  let summary = "Gives the arrays around products the layout of tensor cores";
  let description = [{
    Expects scheduled kernels for a GPU, and changes those with products. Afterwards the
    operands and results of each product are `#tile.fragments`, and each write that a block
    sums together is a `tile.block_sum`.

    The layout spreads back from an operand through elementwise ops, slices and
    concatenations, as far as an earlier product or a read. So nothing moves between lanes
    from one layer to the next. Where it ends, there is a `tile.convert`. An op whose result
    is needed in both layouts is done in both. Each block is taken by itself.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def SinkOpsPass : Pass<"sink-ops", "::mlir::ModuleOp"> {
  let summary = "Computes what is needed only after products, after them";
  let description = [{
    Expects kernels with layouts. Where many numbers wait in registers while a product runs,
    the pure ops that follow from no product move to their first uses, if fewer wait then.
  }];
}

def ScaleScratchPass : Pass<"scale-scratch", "::mlir::ModuleOp"> {
  let summary = "Gives each stored row of f16 a unit";
  let description = [{
    Expects tile kernels and plans. A scratch tensor of `f16` gets a tensor of units
    beside it: its writes go through `tile.narrow`, and its reads through `tile.scale`.
    One that is not written a row at a time, or whose rows are short, becomes `f32`.
  }];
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

def AccumulateSumsPass : Pass<"accumulate-sums", "::mlir::ModuleOp"> {
  let summary = "Adds the terms of a large sum to memory, one by one";
  let description = [{
    Expects tile kernels and plans for a GPU. Where a launch only sums the large rows of
    each item's samples, the launch that made those rows adds them up in their place.

    Each such add is taken apart, through sums, loops and the zeros around a row, into
    adds of the rows that it is made of. So the gradient of
    `tokens[j][h]` never exists as an array of all tokens. Nothing changes in a
    `phase.deterministic` module.
  }];
}

def HoistPaddingPass : Pass<"hoist-padding", "::mlir::ModuleOp"> {
  let summary = "Sums a row in a loop, and puts the zeros around it afterwards";
  let description = [{
    Expects any kernels. The gradient of a part of an array is that array, with zeros
    elsewhere. Where a map sums such terms and the part is the same in each iteration,
    it then sums only the part.
  }];
}

def StoreRowsEarlyPass : Pass<"store-rows-early", "::mlir::ModuleOp"> {
  let summary = "Stores each row of a loop's result in the iteration that makes it";
  let description = [{
    Expects launches. Where a map makes a wide array a row at a time, and the launch only stores that
    for a later one, the map stores the rows. They then take no registers while it goes on.

    Rejects nothing.
  }];
}

def SplitLongLaunchesPass : Pass<"split-long-launches", "::mlir::ModuleOp"> {
  let summary = "Keeps the code of a launch within a GPU's instruction cache";
  let description = [{
    Expects tile kernels and plans. A launch of many wide layers ends at one that it
    stores anyway, near its middle, and a new launch reads that and goes on. If it has
    no such layer and is longer still, it ends where the fewest values pass on, and
    stores those.
  }];
  let options = [TargetOption];
}

def FoldGainsPass : Pass<"fold-gains", "::mlir::ModuleOp"> {
  let summary = "Moves a trained gain of a layer's outputs into its matrix";
  let description = [{
    Expects `phase` kernels, before `phase-pull-back-sweeps`, and changes those with a
    gradient. `gain * (weights @ x)` becomes a product with a shared table, if the gain is
    the same for all items and the matrix is large. The gain's gradient then follows from
    the table's, and no item has to compute `weights @ x` again for it.
  }];
}

def ShareVectorsPass : Pass<"share-vectors", "::mlir::ModuleOp"> {
  let summary = "Computes a vector that follows from parameters alone once a step";
  let description = [{
    Expects kernels with a `phase.backward`, whose other derivatives have been expanded. An array of 32
    elements or more that all items have alike, such as `exp(log_scale)`, becomes a shared table, unless
    it is linear in the parameters. The items then only add up its cotangent, and one small launch takes
    that back to the parameters.
  }];
}

def SpreadSweepsPass : Pass<"spread-sweeps", "::mlir::ModuleOp"> {
  let summary = "Gives a large product of a few items to many";
  let description = [{
    Expects `phase` kernels, before `phase-pull-back-sweeps`. A sweep of a few items fills one block
    of a GPU, however large its matrices are. So a row that follows elementwise from a large product
    is made by a further sweep, with an item for each 32 of its elements. Those multiply by their
    part of the matrix, as a grouped product.

    Rejects nothing.
  }];
}

def ShareRowsPass : Pass<"share-rows", "::mlir::ModuleOp"> {
  let summary = "Applies a network to each row of a small table, and not to each item's copy";
  let description = [{
    Expects kernels with a `phase.backward`, whose other derivatives have been expanded. Where products
    depend on the item only through the table rows at one index, as those of a signal's code do, their
    results become shared tables. Those have a further row, for an index that is out of range. The items
    read their row, and add to its gradient.

    Rejects nothing.
  }];
}

def SplitColumnsPass : Pass<"split-columns", "::mlir::ModuleOp"> {
  let summary = "Writes out the short vectors in a loop over a layer's units";
  let description = [{
    Expects `phase` kernels, before `phase-pull-back-sweeps`. It changes a map that gives
    numbers, is as long as one of its kernel's products is wide, and works on vectors of
    up to 9 elements. Its body becomes arithmetic on numbers, which `widen-maps` can turn
    into ops on whole arrays. Each column of a table that it reads becomes a shared table.
  }];
}

def WidenMapsPass : Pass<"widen-maps", "::mlir::ModuleOp"> {
  let summary = "Turns a loop over an array's elements into ops on the array";
  let description = [{
    Expects scheduled kernels, and changes those with `columns`. A long map of known
    length becomes whole-array ops, if its body is arithmetic on the elements at its
    index. So a comprehension is tiled as the same arithmetic on arrays would be.
    A scan that only finds the greatest or the least of such elements becomes a
    `tile.greatest`.
  }];
}

def TileLayersPass : Pass<"tile-layers", "::mlir::ModuleOp"> {
  let summary = "Turns products and wide arrays into loops over chunks";
  let description = [{
    Expects scheduled kernels, and changes those with `columns`. Afterwards they have no
    `tile.mma`. A loop ends in the ops that need a whole array: the next product's input,
    a sum, a maximum or a write. It computes what leads to them, back to products and reads. Ops
    that share work share a loop, and what a later loop needs too goes into a buffer. A loop's
    ops are ordered to keep few chunks in registers, and its chunks are as wide as then fit.

    Ops that have no form for chunks get their operands through `tile.convert`.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def RequestWeightsPass : Pass<"request-weights", "::mlir::ModuleOp"> {
  let summary = "Asks for each product's weights while the one before runs";
  let description = [{
    Expects what `tile-layers` leaves. Afterwards exactly one `tile.request` takes effect
    before each `tile.matmul`, and none is left waiting at a guard or a block's end. A
    product gets none if all its weights are still there from the one before it.
  }];
}

def PlaceBuffersPass : Pass<"place-buffers", "::mlir::ModuleOp"> {
  let summary = "Puts each buffer in registers, in shared memory or on the stack";
  let description = [{
    Expects what `tile-layers` leaves. Shared memory goes first to the inputs of
    products, which are read most often. Buffers that are not in use at the same time
    share their room. One that finds none there, and is the copy of a stored row,
    becomes a view of that row. Between shared memory and a stored row, a loop that only
    copies becomes a `tile.copy_in` or a `tile.copy_out`.
  }];
  let options = [TargetOption];
}

def OverlapCopiesPass : Pass<"overlap-copies", "::mlir::ModuleOp"> {
  let summary = "Moves the copies of whole rows into the loops around them";
  let description = [{
    Expects what `request-weights` leaves. A `tile.copy_in` moves up to just after the last
    product before it, if its buffer's place is free by then. A `tile.copy_out` moves down
    into the next product, if that reads the same buffer, and copies a part in each chunk.
  }];
}

def StoreSourcesPass : Pass<"store-sources", "::mlir::ModuleOp"> {
  let summary = "Stores which row of a layer's inputs each cotangent is for";
  let description = [{
    Expects launches for a GPU, before `place-scratch`. Only the samples that a ray keeps have a
    backward pass, so a cotangent and its input lie in different rows. The launch that stores the
    cotangent now stores the other row's number too, so that `tile-gradients` applies.
  }];
}

def TileGradientsPass : Pass<"tile-gradients", "::mlir::ModuleOp"> {
  let summary = "Makes one matrix product of a stored layer's weight gradient";
  let description = [{
    Expects scheduled kernels, and changes those with `columns` that only add outer
    products of stored rows. Each becomes a `tile.outer_sum`, with its biases.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}
