// Reading and writing tensors.

class Phase_HandleOp<string mnemonic, Type handle> : Phase_Op<mnemonic, [Pure,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$tensor);
  let results = (outs handle:$result);
  let assemblyFormat = "$tensor attr-dict `:` qualified(type($result))";
}

def Phase_TableOp : Phase_HandleOp<"table", Phase_TableType> {
  let summary = "A tensor, for reading";
  let description = [{
    The view may have any shape with the tensor's number of elements. A kernel
    that also writes the tensor reads only elements that no other item writes, and
    reads them before it writes them.

    ```mlir
    %w = phase.table @weights : !phase.table<64x32xf32>
    ```
  }];
  let builders = [OpBuilder<(ins "TensorOp":$tensor)>];
}

def Phase_SinkOp : Phase_HandleOp<"sink", Phase_SinkType> {
  let summary = "A tensor, for writing";
  let description = [{
    The view may have any shape with the tensor's number of elements.

    ```mlir
    %g = phase.sink @weights.gradient : !phase.sink<64x32xf32>
    ```
  }];
  let builders = [OpBuilder<(ins "TensorOp":$tensor)>];
}

def Phase_GatherOp : Phase_Op<"gather", [Pure]> {
  let summary = "Reads the part of a table at some leading indices";
  let description = [{
    Gives zeros if an index is out of range.

    ```mlir
    %row = phase.gather %t[%i] : !phase.table<512x2xf32> -> tensor<2xf32>
    ```
  }];
  let arguments = (ins Phase_TableType:$table, Variadic<I32>:$indices);
  let results = (outs Phase_Value:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$table, "::mlir::ValueRange":$indices)>];
  let assemblyFormat = [{
    $table `[` $indices `]` attr-dict `:` qualified(type($table)) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Phase_ScatterOp : Phase_Op<"scatter", [MemoryEffects<[MemWrite]>]> {
  let summary = "Writes the part of a tensor at some leading indices";
  let description = [{
    `add` and `max` (signed, on integers) combine the writes of all items. Where
    several items `set` one element, one of them wins. Does nothing if an index is
    out of range.

    `append` takes no index. Its sink is a list of `i32` whose first element counts
    those after it, and the whole value is put at the list's end if there is room.

    ```mlir
    phase.scatter add %g[%i], %row : !phase.sink<512x2xf32>, tensor<2xf32>
    ```
  }];
  let arguments = (ins Phase_Combine:$combine, Phase_SinkType:$sink,
                       Variadic<I32>:$indices, Phase_Value:$value);
  let assemblyFormat = [{
    $combine $sink `[` $indices `]` `,` $value attr-dict `:`
    qualified(type($sink)) `,` type($value)
  }];
  let hasVerifier = 1;
}

def Phase_ClaimOp : Phase_Op<"claim", [MemoryEffects<[MemWrite]>]> {
  let summary = "Adds one to a counter, and gives what it held";
  let description = [{
    The items that claim from one counter each get another number, in no order.
    Gives zero if the index is out of range. It is not inside a loop.

    ```mlir
    %slot = phase.claim %counters[%cell] : !phase.sink<512xi32>
    ```
  }];
  let arguments = (ins Phase_SinkType:$sink, I32:$index);
  let results = (outs I32:$result);
  let assemblyFormat = "$sink `[` $index `]` attr-dict `:` qualified(type($sink))";
  let hasVerifier = 1;
}

def Phase_LinearOp : Phase_Op<"linear", [Pure]> {
  let summary = "A matrix that items share, times a vector";
  let description = [{
    The matrix is `[outputs, inputs]`, or the reverse if `transposed`.

    With indices, the product is *grouped*: they pick the matrix from the table's leading
    axes, and the items that pick the same one are a *group*. It gives zeros if an
    index is out of range.

    ```mlir
    %y = phase.linear %w, %x : !phase.table<64x32xf32>, tensor<32xf32> -> tensor<64xf32>
    %z = phase.linear %all[%e], %x : !phase.table<8x64x32xf32>, tensor<32xf32> -> tensor<64xf32>
    ```
  }];
  let arguments = (ins Phase_TableType:$matrix, Phase_Vector:$input,
                       Variadic<I32>:$indices, UnitAttr:$transposed);
  let results = (outs Phase_Vector:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$matrix, "::mlir::Value":$input,
                                 "::mlir::ValueRange":$indices, "bool":$transposed)>];
  let assemblyFormat = [{
    (`transposed` $transposed^)? $matrix (`[` $indices^ `]`)? `,` $input attr-dict `:`
    qualified(type($matrix)) `,` type($input) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Phase_OuterAddOp : Phase_Op<"outer_add", [MemoryEffects<[MemWrite]>]> {
  let summary = "Adds an outer product to a matrix";
  let description = [{
    `sink[r, c] += rows[r] * columns[c]`: the transpose of `phase.linear` in its
    matrix. Indices pick the matrix in the same way, and it does nothing if one is out of range.

    ```mlir
    phase.outer_add %g, %dy, %x : !phase.sink<64x32xf32>, tensor<64xf32>, tensor<32xf32>
    ```
  }];
  let arguments = (ins Phase_SinkType:$sink, Phase_Vector:$rows,
                       Phase_Vector:$columns, Variadic<I32>:$indices);
  let assemblyFormat = [{
    $sink (`[` $indices^ `]`)? `,` $rows `,` $columns attr-dict `:`
    qualified(type($sink)) `,` type($rows) `,` type($columns)
  }];
  let hasVerifier = 1;
}
