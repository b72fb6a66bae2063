// Building arrays and taking them apart. Each op works on the first axis.

class Phase_ArrayOp<string mnemonic, list<Trait> traits = []>
    : Phase_Op<mnemonic, !listconcat([Pure], traits)> {
  let hasVerifier = 1;
}

def Phase_SplatOp : Phase_ArrayOp<"splat"> {
  let summary = "An array of one scalar";
  let description = [{
    ```mlir
    %a = phase.splat %x : f32 -> tensor<3xf32>
    ```
  }];
  let arguments = (ins Phase_Scalar:$input);
  let results = (outs Phase_Array:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Phase_SumOp : Phase_ArrayOp<"sum"> {
  let summary = "The sum of all elements of an array";
  let description = [{
    ```mlir
    %x = phase.sum %a : tensor<3xf32> -> f32
    ```
  }];
  let arguments = (ins Phase_Array:$input);
  let results = (outs AnyTypeOf<[F32, I32]>:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$input)>];
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Phase_StackOp : Phase_ArrayOp<"stack"> {
  let summary = "An array of values of one type";
  let description = [{
    ```mlir
    %a = phase.stack %x, %y : (f32, f32) -> tensor<2xf32>
    ```
  }];
  let arguments = (ins Variadic<Phase_Value>:$inputs);
  let results = (outs Phase_Array:$result);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs)>];
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result)";
}

def Phase_ConcatOp : Phase_ArrayOp<"concat"> {
  let summary = "Arrays end to end";
  let description = [{
    ```mlir
    %c = phase.concat %a, %b : (tensor<2xf32>, tensor<3xf32>) -> tensor<5xf32>
    ```
  }];
  let arguments = (ins Variadic<Phase_Array>:$inputs);
  let results = (outs Phase_Array:$result);
  let builders = [OpBuilder<(ins "::mlir::ValueRange":$inputs)>];
  let assemblyFormat = "$inputs attr-dict `:` functional-type($inputs, $result)";
}

def Phase_SliceOp : Phase_ArrayOp<"slice"> {
  let summary = "A run of an array's elements";
  let description = [{
    ```mlir
    %b = phase.slice %a from 1 : tensor<4xf32> -> tensor<3xf32>
    ```
  }];
  let arguments = (ins Phase_Array:$input, I64Attr:$offset);
  let results = (outs Phase_Array:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$input, "int64_t":$offset,
                                 "int64_t":$length)>];
  let assemblyFormat = "$input `from` $offset attr-dict `:` type($input) `->` type($result)";
}

def Phase_ReshapeOp : Phase_ArrayOp<"reshape"> {
  let summary = "The same elements, in row-major order, in another shape";
  let description = [{
    ```mlir
    %b = phase.reshape %a : tensor<16x2xf32> -> tensor<32xf32>
    ```
  }];
  let arguments = (ins Phase_Array:$input);
  let results = (outs Phase_Array:$result);
  let assemblyFormat = "$input attr-dict `:` type($input) `->` type($result)";
}

def Phase_ExtractOp : Phase_ArrayOp<"extract"> {
  let summary = "One element or row of an array";
  let description = [{
    Gives zeros if the index is out of range.

    ```mlir
    %row = phase.extract %a[%i] : tensor<16x2xf32> -> tensor<2xf32>
    ```
  }];
  let arguments = (ins Phase_Array:$array, I32:$index);
  let results = (outs Phase_Value:$result);
  let builders = [OpBuilder<(ins "::mlir::Value":$array, "::mlir::Value":$index)>];
  let assemblyFormat = "$array `[` $index `]` attr-dict `:` type($array) `->` type($result)";
}

def Phase_InsertOp : Phase_ArrayOp<"insert", [AllTypesMatch<["array", "result"]>]> {
  let summary = "An array with one element or row replaced";
  let description = [{
    Gives the array unchanged if the index is out of range.

    ```mlir
    %b = phase.insert %x, %a[%i] : f32 into tensor<3xf32>
    ```
  }];
  let arguments = (ins Phase_Value:$value, Phase_Array:$array, I32:$index);
  let results = (outs Phase_Array:$result);
  let assemblyFormat = [{
    $value `,` $array `[` $index `]` attr-dict `:` type($value) `into` type($array)
  }];
}
