// Launches, and the ops that a GPU's arithmetic in f16 needs.

#ifndef PHASEC_TILE_OPS_TD
#define PHASEC_TILE_OPS_TD

include "Tile/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_KernelOp : Op<Tile_Dialect, "kernel", [Symbol, IsolatedFromAbove,
    HasParent<"::mlir::ModuleOp">, SingleBlock]> {
  let summary = "One launch";
  let description = [{
    Runs the body for each index below the number that `count` yields. That number
    is computed on the device, so a launch never waits for the host, and the kernel
    does not write what `count` reads. It is at most `max_items`, which sizes the grid;
    without that, the call's number of items does.

    ```mlir
    tile.kernel @clear attributes {max_items = 8} count {
      %n = arith.constant 8 : i32
      phase.yield %n : i32
    } body {
    ^bb0(%index: i32):
      phase.yield
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<I64Attr>:$max_items,
                       OptionalAttr<Tile_ScheduleAttr>:$schedule);
  let regions = (region SizedRegion<1>:$count, SizedRegion<1>:$body_region);
  let assemblyFormat = "$sym_name attr-dict-with-keyword `count` $count `body` $body_region";
  let extraClassDeclaration = [{
    ::mlir::Block *getBody() { return &getBodyRegion().front(); }
    ::mlir::Value getIndex() { return getBody()->getArgument(0); }
    /// The tensors that the kernel touches, in the order of its parameters.
    ::llvm::SmallVector<::mlir::StringAttr, 0> getTensors();
  }];
  let hasVerifier = 1;
}

def Tile_MmaOp : Op<Tile_Dialect, "mma", [Pure]> {
  let summary = "A matrix product on tensor cores";
  let description = [{
    `phase.linear` with its input rounded to `f16`, and its matrix padded to
    multiples of 16 and stored in blocks of 8 outputs by 8 inputs, which is what
    `mma.sync`, `ldmatrix` and `wgmma` all take.

    ```mlir
    %y = tile.mma %w, %x : !phase.table<8x4x8x8xf16>, tensor<27xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins Phase_TableType:$matrix, Phase_Vector:$input);
  let results = (outs Phase_Vector:$result);
  let assemblyFormat = [{
    $matrix `,` $input attr-dict `:`
    qualified(type($matrix)) `,` type($input) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_GreatestOp : Op<Tile_Dialect, "greatest", [Pure]> {
  let summary = "The greatest element of an array";
  let description = [{
    NaNs do not count, and without a number the result is minus infinity. `widen-maps`
    makes it of a loop, for `tile-layers` to divide into chunks.

    ```mlir
    %most = tile.greatest %x : tensor<512xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$input);
  let results = (outs F32:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Tile_NarrowOp : Op<Tile_Dialect, "narrow", [Pure,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Rounds an array to the digits of f16, whatever its size";
  let description = [{
    Gives numbers that `f16` holds exactly, all below 2^`top`, and their `unit`. A unit is
    a power of two, or zero for an array of zeros. `result * unit` differs from
    `input * given` by `f16`'s rounding of each element, or by a far smaller part of the
    largest. What an item gets does not depend on the other items.

    `fits` says that the input can be rounded as it is, and be measured afterwards.

    ```mlir
    %h, %unit = tile.narrow %x, %given {top = 5} : tensor<64xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$input, Optional<F32>:$given,
                       I64Attr:$top, UnitAttr:$fits);
  let results = (outs RankedTensorOf<[F32]>:$result, F32:$unit);
  let assemblyFormat = "$input (`,` $given^)? attr-dict `:` type($input)";
}

def Tile_ShrinkOp : Op<Tile_Dialect, "shrink", [Pure,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Rounds an array to f16, and brings it to a larger unit";
  let description = [{
    The input can be rounded as it is. The `ratio` is a power of two, up to 1, and for a
    wide array it is expected to be 1.

    ```mlir
    %y = tile.shrink %h, %ratio : tensor<64xf32>
    ```
  }];
  let arguments = (ins RankedTensorOf<[F32]>:$input, F32:$ratio);
  let results = (outs RankedTensorOf<[F32]>:$result);
  let assemblyFormat = "$input `,` $ratio attr-dict `:` type($input)";
}

def Tile_ScaleOp : Op<Tile_Dialect, "scale", [Pure,
    AllTypesMatch<["input", "result"]>]> {
  let summary = "Multiplies by a unit";
  let description = [{
    The `unit` is a power of two, or zero if the input is all zeros, so the product is
    exact and can be put off. With a `top`, the input was narrowed to that.

    The operands of a sum over a block's items are never multiplied out: the sum takes
    their units as each item's weight.

    ```mlir
    %y = tile.scale %h, %unit : tensor<64xf32>
    ```
  }];
  let arguments = (ins Phase_Value:$input, F32:$unit, OptionalAttr<I64Attr>:$top);
  let results = (outs Phase_Value:$result);
  let assemblyFormat = "$input `,` $unit attr-dict `:` type($input)";
}

#endif // PHASEC_TILE_OPS_TD
