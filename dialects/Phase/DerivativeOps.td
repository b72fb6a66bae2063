// Ops that ask for derivatives or change them. None outlives autodiff.

def Phase_BackwardOp : Phase_Op<"backward", [HasParent<"KernelOp">,
                                             MemoryEffects<[MemWrite]>]> {
  let summary = "Adds a value's derivatives to the gradients";
  let description = [{
    For every tensor that has a `gradient`, adds `seed` times the derivative of
    `value` with respect to that tensor.

    ```mlir
    phase.backward %loss, %scale
    ```
  }];
  let arguments = (ins F32:$value, F32:$seed);
  let assemblyFormat = "$value `,` $seed attr-dict";
}

def Phase_DetachOp : Phase_Op<"detach", [Pure, AllTypesMatch<["input", "result"]>]> {
  let summary = "A value, with no derivative";
  let description = [{
    ```mlir
    %y = phase.detach %x : f32
    ```
  }];
  let arguments = (ins Phase_Value:$input);
  let results = (outs Phase_Value:$result);
  let assemblyFormat = "$input attr-dict `:` type($input)";
}

def Phase_CustomOp : Phase_Op<"custom", [Pure, IsolatedFromAbove, SingleBlock]> {
  let summary = "A function with a tangent rule of its own";
  let description = [{
    `primal` takes the inputs and yields the results. `tangent` takes the inputs
    and then a tangent for each floating-point input, and yields a tangent for
    each floating-point result. It must be linear in the tangents.

    ```mlir
    %y = phase.custom %x : (f32) -> f32 primal {
    ^bb0(%a: f32):
      %r = math.floor %a : f32
      phase.yield %r : f32
    } tangent {
    ^bb0(%a: f32, %da: f32):
      phase.yield %da : f32
    }
    ```
  }];
  let arguments = (ins Variadic<Phase_Value>:$inputs);
  let results = (outs Variadic<Phase_Value>:$results);
  let regions = (region SizedRegion<1>:$primal, SizedRegion<1>:$tangent);
  let assemblyFormat = [{
    $inputs attr-dict `:` functional-type($inputs, $results)
    `primal` $primal `tangent` $tangent
  }];
  let hasRegionVerifier = 1;
}

def Phase_TangentOp : Phase_Op<"tangent", [Pure, AllTypesMatch<["table", "result"]>]> {
  let summary = "A direction in which a trained tensor moves";
  let description = [{
    The unknown that a linearised kernel is linear in. It exists only between the
    passes of autodiff, and transposes to the sink of the tensor's `gradient`.

    ```mlir
    %dw = phase.tangent %w : !phase.table<64x32xf32>
    ```
  }];
  let arguments = (ins Phase_TableType:$table);
  let results = (outs Phase_TableType:$result);
  let assemblyFormat = "$table attr-dict `:` qualified(type($table))";
}

def Phase_PullbackOp : Phase_Op<"pullback", [HasParent<"KernelOp">,
                                             MemoryEffects<[MemWrite]>]> {
  let summary = "Adds a tangent's coefficients to the gradients";
  let description = [{
    What `phase.backward` is between the passes of autodiff. `tangent` is a linear
    function of the kernel's `phase.tangent` tables; this adds the transpose of
    that function, applied to `seed`, to the gradients.

    ```mlir
    phase.pullback %dloss, %scale
    ```
  }];
  let arguments = (ins F32:$tangent, F32:$seed);
  let assemblyFormat = "$tangent `,` $seed attr-dict";
}
