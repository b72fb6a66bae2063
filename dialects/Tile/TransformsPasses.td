// The passes that reshape launches, and make them block-tiled.

include "Tile/TargetOption.td"

def AccumulateSumsPass : Pass<"accumulate-sums", "::mlir::ModuleOp"> {
  let summary = "Adds the terms of a large sum to memory, one by one";
  let description = [{
    Expects tile kernels and plans for a GPU. Where a launch only sums the large rows of
    each item's samples, the launch that made those rows adds them up in their place.

    Each such add is taken apart, through sums, loops and the zeros around a row, into
    adds of the rows that it is made of. So the gradient of
    `tokens[j][h]` never exists as an array of all tokens.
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

def WidenMapsPass : Pass<"widen-maps", "::mlir::ModuleOp"> {
  let summary = "Turns a loop over an array's elements into ops on the array";
  let description = [{
    Expects scheduled kernels, and changes those with `columns`. A long map of known
    length becomes whole-array ops, if its body is arithmetic on the elements at its
    index. So a comprehension is tiled as the same arithmetic on arrays would be.
  }];
}

def TileLayersPass : Pass<"tile-layers", "::mlir::ModuleOp"> {
  let summary = "Turns products and wide arrays into loops over chunks";
  let description = [{
    Expects scheduled kernels, and changes those with `columns`. Afterwards they have no
    `tile.mma`. A loop ends in the ops that need a whole array: the next product's input,
    a sum, or a write. It computes what leads to them, back to products and reads. Ops
    that share work share a loop, and what a later loop needs too goes into a buffer.

    Ops that have no form for chunks get their operands through `tile.convert`.
  }];
  let options = [TargetOption];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}

def RequestWeightsPass : Pass<"request-weights", "::mlir::ModuleOp"> {
  let summary = "Asks for each product's weights while the one before runs";
  let description = [{
    Expects what `tile-layers` leaves. Afterwards exactly one `tile.request` takes effect
    before each `tile.matmul`, and none is left waiting at a guard or a block's end.
  }];
}

def PlaceBuffersPass : Pass<"place-buffers", "::mlir::ModuleOp"> {
  let summary = "Puts each buffer in registers, in shared memory or on the stack";
  let description = [{
    Expects what `tile-layers` leaves. Shared memory goes first to the inputs of
    products, which are read most often. Buffers that are not in use at the same time
    share their room. One that finds none there, and is the copy of a stored row,
    becomes a view of that row.
  }];
  let options = [TargetOption];
}

def TileGradientsPass : Pass<"tile-gradients", "::mlir::ModuleOp"> {
  let summary = "Makes one matrix product of a stored layer's weight gradient";
  let description = [{
    Expects scheduled kernels, and changes those with `columns` that only add outer
    products of stored rows. Each becomes a `tile.outer_sum`, with its biases.
  }];
  let dependentDialects = ["::phasec::tile::TileDialect"];
}
