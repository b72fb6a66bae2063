// The ops on arrays in the layout of tensor cores, beside the elementwise ones.
//
// An op with a `column` works on the columns from `column + offset` on. The column is 0,
// or the index of an `scf.for` that goes from 0 by the width of its chunks.
// Columns outside an array read as anything, and are not written.

include "Tile/Base.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Fragments : Type<And<[Phase_Array.predicate,
                               CPred<"::phasec::tile::isInFragments($_self)">]>,
                          "array in fragments", "::mlir::RankedTensorType">;
def Tile_FloatFragments : Type<And<[Tile_Fragments.predicate, TensorOf<[F32]>.predicate]>,
                               "f32 array in fragments", "::mlir::RankedTensorType">;

defvar Tile_Offset = DefaultValuedAttr<I64Attr, "0">;

def Tile_ReadOp : Op<Tile_Dialect, "read", [Pure]> {
  let summary = "Columns of what `phase.gather` would give";
  let description = [{
    The kernel does not write the tensor. A row of bits is read at offset 0.

    ```mlir
    %b = tile.read %bias[] at %c : !phase.table<512xf32> -> tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_TableType:$table, Variadic<I32>:$indices, I32:$column,
                       Tile_Offset:$offset);
  let results = (outs Tile_Fragments:$result);
  let assemblyFormat = [{
    $table `[` $indices `]` `at` $column attr-dict `:`
    qualified(type($table)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_WriteOp : Op<Tile_Dialect, "write", [MemoryEffects<[MemWrite]>]> {
  let summary = "Columns of a `phase.scatter` that sets or adds";
  let description = [{
    Adds at constant indices are summed in each warp until the launch ends.

    ```mlir
    tile.write add %g[] at %c, %x : !phase.sink<512xf32>, tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_Combine:$combine, Phase_SinkType:$sink,
                       Variadic<I32>:$indices, I32:$column, Tile_Fragments:$value);
  let assemblyFormat = [{
    $combine $sink `[` $indices `]` `at` $column `,` $value attr-dict `:`
    qualified(type($sink)) `,` type($value)
  }];
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Op<Tile_Dialect, "broadcast", [Pure]> {
  let summary = "An item's scalar in every column";
  let description = [{
    ```mlir
    %x = tile.broadcast %unit : f32 -> tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_Scalar:$input);
  let results = (outs Tile_Fragments:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_ConvertOp : Op<Tile_Dialect, "convert", [Pure]> {
  let summary = "Changes the layout of an array";
  let description = [{
    One side is in fragments, with the size of the other or that rounded up to 16. The
    elements go through shared memory, eight columns at a time.

    ```mlir
    %y = tile.convert %x : tensor<3xf32> -> tensor<16xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_Array:$input);
  let results = (outs Phase_Array:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

def Tile_RowSumOp : Op<Tile_Dialect, "row_sum", [Pure]> {
  let summary = "Adds an array's columns to an item's sum";
  let description = [{
    Columns from `size` on do not count.

    ```mlir
    %next = tile.row_sum %x at %c, %sum {size = 500} : tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Tile_FloatFragments:$value, I32:$column, F32:$sum, I64Attr:$size);
  let results = (outs F32:$result);
  let assemblyFormat = "$value `at` $column `,` $sum attr-dict `:` type($value)";
}

def Tile_RowMaxOp : Op<Tile_Dialect, "row_max", [Pure]> {
  let summary = "Raises an item's maximum to an array's greatest column";
  let description = [{
    Columns from `size` on do not count, nor do NaNs.

    ```mlir
    %next = tile.row_max %x at %c, %most {size = 500} : tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Tile_FloatFragments:$value, I32:$column, F32:$most, I64Attr:$size);
  let results = (outs F32:$result);
  let assemblyFormat = "$value `at` $column `,` $most attr-dict `:` type($value)";
}

def Tile_SpliceOp : Op<Tile_Dialect, "splice", [Pure]> {
  let summary = "Runs of columns from several arrays, one after the other";
  let description = [{
    A slice or a concatenation in which nothing moves between lanes. So each run begins
    at a multiple of 8, both in its input and in the result. Columns after the last are
    anything.

    ```mlir
    %y = tile.splice %a, %b from [8, 0] take [16, 3]
        : (tensor<64xf32, #tile.fragments>, tensor<3xf32, #tile.fragments>)
        -> tensor<19xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Variadic<Tile_Fragments>:$inputs, DenseI64ArrayAttr:$offsets,
                       DenseI64ArrayAttr:$lengths);
  let results = (outs Tile_Fragments:$result);
  let assemblyFormat = [{
    $inputs `from` $offsets `take` $lengths attr-dict `:` functional-type($inputs, $result)
  }];
  let hasVerifier = 1;
}

def Tile_BlockSumOp : Op<Tile_Dialect, "block_sum",
    [MemoryEffects<[MemWrite]>, AttrSizedOperandSegments]> {
  let summary = "Adds a vector or an outer product of each item, summed on tensor cores";
  let description = [{
    The whole block runs it together. With `columns` it is a `phase.outer_add`, and also
    adds `rows` to each of the `biases`. Without, it adds `rows` to the sink's elements from
    `offset` on. An operand that a `tile.scale` gives is never multiplied out.

    ```mlir
    tile.block_sum %g, %dy, %x biases(%b : !phase.sink<64xf32>)
        : !phase.sink<64x27xf32>, tensor<64xf32, #tile.fragments>, tensor<27xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_SinkType:$sink, Tile_FloatFragments:$rows,
                       Optional<Tile_FloatFragments>:$columns,
                       Variadic<Phase_SinkType>:$biases, Tile_Offset:$offset);
  let assemblyFormat = [{
    $sink `,` $rows (`,` $columns^)? (`biases` `(` $biases^ `:` type($biases) `)`)?
    attr-dict `:` qualified(type($sink)) `,` type($rows) (`,` type($columns)^)?
  }];
  let hasVerifier = 1;
}
