// The ops of a block-tiled kernel. A *chunk* is an array in fragments whose size is a
// multiple of 16.

include "Tile/FragmentOps.td"

def Tile_Chunk : Type<And<[Phase_Array.predicate,
                           CPred<"::phasec::tile::isChunk($_self)">]>,
                      "chunk", "::mlir::RankedTensorType">;
class Tile_ChunkOf<Type element, string name>
    : Type<And<[Tile_Chunk.predicate, TensorOf<[element]>.predicate]>,
           "chunk of " # name, "::mlir::RankedTensorType">;
def Tile_Floats : Tile_ChunkOf<F32, "f32">;

class Tile_ChunkOp<string mnemonic, list<Trait> traits = []>
    : Op<Tile_Dialect, mnemonic, traits>;

def Tile_AllocOp : Tile_ChunkOp<"alloc", [MemoryEffects<[MemAlloc]>]> {
  let summary = "A buffer";
  let description = [{
    It lasts until its last use. In shared memory or on the stack, it begins `start`
    bytes into each item's share of the kernel's buffers there.

    ```mlir
    %h = tile.alloc {start = 1024} : !tile.buffer<512 x f16, shared>
    ```
  }];
  let arguments = (ins Tile_Offset:$start);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat = "attr-dict `:` qualified(type($result))";
  let extraClassDeclaration = [{
    /// Its size, rounded up to the chunks that are stored in it.
    int64_t getCapacity();
    /// For one item.
    int64_t getBytes();
  }];
}

def Tile_ViewOp : Tile_ChunkOp<"view", [Pure]> {
  let summary = "An item's row of halves in a columnar tensor, as a buffer";
  let description = [{
    It spares a copy of a layer that is stored anyway. A view of a sink can be read too,
    since a thread reads only what it wrote. The row is the buffer's size, rounded up to 8.

    ```mlir
    %h = tile.view %rows[%item] : !phase.table<4096x512xf16> -> !tile.buffer<512 x f16, tensor>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Phase_TableType, Phase_SinkType]>:$handle, I32:$index);
  let results = (outs Tile_BufferType:$result);
  let assemblyFormat = [{
    $handle `[` $index `]` attr-dict `:` qualified(type($handle)) `->` qualified(type($result))
  }];
  let hasVerifier = 1;
}

def Tile_CopyInOp : Tile_ChunkOp<"copy_in", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Starts to copy the item's own row of halves into shared memory";
  let description = [{
    The tensor is columnar, and its row is as for `tile.view`. It does nothing unless `when`
    holds, which is the same for all items. The row is there after the next `tile.await`.

    ```mlir
    tile.copy_in %rows, %h if %true : !phase.table<4096x512xf16>, !tile.buffer<512 x f16, shared>
    ```
  }];
  let arguments = (ins AnyTypeOf<[Phase_TableType, Phase_SinkType]>:$handle,
                       Tile_BufferType:$buffer, I1:$when);
  let assemblyFormat = [{
    $handle `,` $buffer `if` $when attr-dict `:`
    qualified(type($handle)) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_AwaitOp : Tile_ChunkOp<"await", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Waits for the rows that `tile.copy_in` has begun to copy";
  let description = [{
    ```mlir
    tile.await
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Tile_CopyOutOp : Tile_ChunkOp<"copy_out", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Copies halves from shared memory to the item's own row";
  let description = [{
    The tensor is as for `tile.copy_in`. It copies part number `part` out of `parts`.

    ```mlir
    tile.copy_out %h, %rows part %i of 4
        : !tile.buffer<512 x f16, shared>, !phase.sink<4096x512xf16>
    ```
  }];
  let arguments = (ins Tile_BufferType:$buffer, Phase_SinkType:$sink, I32:$part,
                       ConfinedAttr<I64Attr, [IntPositive]>:$parts);
  let assemblyFormat = [{
    $buffer `,` $sink `part` $part `of` $parts attr-dict `:`
    qualified(type($buffer)) `,` qualified(type($sink))
  }];
  let hasVerifier = 1;
}

def Tile_LoadOp : Tile_ChunkOp<"load", [MemoryEffects<[MemRead]>]> {
  let summary = "Reads a chunk from a buffer";
  let description = [{
    An offset that is no multiple of 8 costs a shuffle for each element.

    ```mlir
    %x = tile.load %h[%c] : !tile.buffer<512 x f32, stack> -> tensor<64xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Tile_BufferType:$buffer, I32:$column, Tile_Offset:$offset);
  let results = (outs Tile_Chunk:$result);
  let assemblyFormat = [{
    $buffer `[` $column `]` attr-dict `:` qualified(type($buffer)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_StoreOp : Tile_ChunkOp<"store", [MemoryEffects<[MemWrite]>]> {
  let summary = "Puts a chunk in a buffer";
  let description = [{
    A buffer of `f16` or `bf16` gets zeros past its size, which pad a stored row.

    ```mlir
    tile.store %x, %h[%c] : tensor<64xf32, #tile.fragments>, !tile.buffer<512 x f32, stack>
    ```
  }];
  let arguments = (ins Tile_Chunk:$value, Tile_BufferType:$buffer, I32:$column);
  let assemblyFormat = [{
    $value `,` $buffer `[` $column `]` attr-dict `:` type($value) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_PackOp : Tile_ChunkOp<"pack", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Narrows a chunk into a buffer";
  let description = [{
    `tile.narrow`, for an array that comes a chunk at a time. It takes the `unit` of the
    earlier columns, which is zero at first, and gives the unit of all so far. A new
    unit leaves room for later elements eight times as large. If those are larger still,
    the earlier columns are scaled down. Several ops may each fill a part of the buffer,
    in any order.

    ```mlir
    %next = tile.pack %x, %h[%c], %unit {top = 8}
        : tensor<64xf32, #tile.fragments>, !tile.buffer<512 x f16, shared>
    ```
  }];
  let arguments = (ins Tile_Floats:$value, Tile_BufferType:$buffer, I32:$column,
                       F32:$unit, I64Attr:$top, Tile_Offset:$offset);
  let results = (outs F32:$result);
  let assemblyFormat = [{
    $value `,` $buffer `[` $column `]` `,` $unit attr-dict `:`
    type($value) `,` qualified(type($buffer))
  }];
  let hasVerifier = 1;
}

def Tile_LookupOp : Tile_ChunkOp<"lookup", [Pure]> {
  let summary = "A chunk of a constant";
  let description = [{
    ```mlir
    %x = tile.lookup dense<[1, 2, 3]> : tensor<3xi32> at %c -> tensor<16xi32, #tile.fragments>
    ```
  }];
  let arguments = (ins ElementsAttr:$values, I32:$column, Tile_Offset:$offset);
  let results = (outs Tile_Chunk:$result);
  let assemblyFormat = "$values `at` $column attr-dict `->` type($result)";
  let hasVerifier = 1;
}

def Tile_BeforeOp : Tile_ChunkOp<"before", [Pure]> {
  let summary = "Whether each column of a chunk is below a limit";
  let description = [{
    It selects among the parts of a concatenation.

    ```mlir
    %first = tile.before 253 at %c : tensor<64xi1, #tile.fragments>
    ```
  }];
  let arguments = (ins I64Attr:$limit, I32:$column);
  let results = (outs Tile_ChunkOf<I1, "i1">:$result);
  let assemblyFormat = "$limit `at` $column attr-dict `:` type($result)";
}

def Tile_RequestOp : Tile_ChunkOp<"request", [MemoryEffects<[MemWrite]>]> {
  let summary = "Starts to copy the next product's weights to shared memory";
  let description = [{
    It names the matrix and the `width` outputs of the `tile.matmul` that runs next. It
    does nothing unless `when` holds, which is the same for all items.

    ```mlir
    tile.request %w[%c], %true {width = 128} : !phase.table<64x64x8x8xf16>
    ```
  }];
  let arguments = (ins Phase_TableType:$matrix, I32:$column, I1:$when, I64Attr:$width,
                       Tile_Offset:$offset);
  let assemblyFormat = [{
    $matrix `[` $column `]` `,` $when attr-dict `:` qualified(type($matrix))
  }];
}

def Tile_MatmulOp : Tile_ChunkOp<"matmul",
    [MemoryEffects<[MemRead, MemWrite]>, NoTerminator, SingleBlock]> {
  let summary = "A chunk of the outputs of a `tile.mma`";
  let description = [{
    A loop over the inputs, while the weights stream through shared memory. The whole
    block runs it together, after a `tile.request` for it. The region runs while the last
    weights are in use. It holds the request of the next product, and copies of rows.

    ```mlir
    %y = tile.matmul %w[%c], %h ahead {}
        : !phase.table<64x64x8x8xf16>, !tile.buffer<512 x f16, shared>
        -> tensor<128xf32, #tile.fragments>
    ```
  }];
  let arguments = (ins Phase_TableType:$matrix, I32:$column, Tile_BufferType:$input,
                       Tile_Offset:$offset);
  let results = (outs Tile_Floats:$result);
  let regions = (region MaxSizedRegion<1>:$ahead);
  let assemblyFormat = [{
    $matrix `[` $column `]` `,` $input (`ahead` $ahead^)? attr-dict `:`
    qualified(type($matrix)) `,` qualified(type($input)) `->` type($result)
  }];
  let extraClassDeclaration = "::mlir::OpBuilder atEndOfAhead();";
  let hasVerifier = 1;
}

def Tile_OuterSumOp : Tile_ChunkOp<"outer_sum",
    [MemoryEffects<[MemWrite]>, AttrSizedOperandSegments]> {
  let summary = "The weight gradient of a stored layer, for all items at once";
  let description = [{
    Does the `phase.outer_add` of each item's row in `rows` and in `columns`, which an
    earlier launch has stored, and adds the former to each of the `biases`. The `units`
    are one table for each of the two, or none. With `finite_rows` or `finite_columns`,
    elements that are not finite count as zero. With `sources`, an item's row in `columns` is
    the one whose number it has there.

    A kernel that has this op has no other work. A block takes a rectangle of the matrix
    and a range of the items.

    ```mlir
    tile.outer_sum %g, %dy, %x units() biases()
        : !phase.sink<512x512xf32>, !phase.table<4096x512xbf16>, !phase.table<4096x512xbf16>
    ```
  }];
  let arguments = (ins Phase_SinkType:$sink, Phase_TableType:$rows,
                       Phase_TableType:$columns, Variadic<Phase_TableType>:$units,
                       Variadic<Phase_SinkType>:$biases, Optional<Phase_TableType>:$sources,
                       UnitAttr:$finite_rows, UnitAttr:$finite_columns);
  let assemblyFormat = [{
    $sink `,` $rows `,` $columns `units` `(` ($units^ `:` type($units))? `)`
    `biases` `(` ($biases^ `:` type($biases))? `)`
    (`sources` `(` $sources^ `:` qualified(type($sources)) `)`)? attr-dict `:`
    qualified(type($sink)) `,` qualified(type($rows)) `,` qualified(type($columns))
  }];
  let extraClassDeclaration = [{
    /// A block's rows and columns, in tiles of eight.
    std::pair<int64_t, int64_t> getRectangle();
    int64_t countRectangles();
  }];
  let hasVerifier = 1;
}
