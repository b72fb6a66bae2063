// The ops at the top of a module: tensors, kernels and programs.

def Phase_TensorOp : Phase_Op<"tensor", [Symbol, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Named device memory, zero until it is written";
  let description = [{
    | Role | Holds |
    |---|---|
    | `param` | Trained values, saved with the model |
    | `state` | Untrained values, saved with the model |
    | `extern` | Values that the host supplies |
    | `derived` | Gradients and narrow copies: they persist, but are not saved |
    | `scratch` | Values on their way from one launch to another |
    | `argument`, `result` | A row for each item of a call; the first size is `?` |

    `gradient` names the tensor that `phase.backward` adds to. `label` is the
    name by which a caller knows an argument or a result. `is_unsigned` tells the
    host how to read `i32`. A `served` state is read in place of a parameter.
    A `columnar` tensor has the same word of adjacent rows in adjacent memory: words
    of 4 bytes, or on a GPU of 16 if its rows are multiples of that. A GPU does so
    within panels of 32 rows. Its rows of 32 booleans or more are bits.

    A tensor with `bands` keeps each element as that many 64-bit fixed-point numbers,
    so that adds to it commute exactly. It reads as their sum. Only a GPU has these.

    ```mlir
    phase.tensor param @weights : tensor<64x32xf32> {gradient = @weights.gradient}
    phase.tensor argument @f.x : tensor<?x3xf32> {label = "x"}
    ```
  }];
  let arguments = (ins Phase_Role:$role, SymbolNameAttr:$sym_name,
                       TypeAttrOf<AnyRankedTensor>:$type,
                       OptionalAttr<FlatSymbolRefAttr>:$gradient,
                       OptionalAttr<StrAttr>:$label,
                       UnitAttr:$is_unsigned, UnitAttr:$columnar, UnitAttr:$served,
                       OptionalAttr<I64Attr>:$bands);
  let builders = [OpBuilder<(ins "Role":$role, "::llvm::StringRef":$name,
                                 "::mlir::RankedTensorType":$type), [{
    build($_builder, $_state, role, name, type, nullptr, nullptr, false, false,
          false, nullptr);
  }]>];
  let assemblyFormat = "$role $sym_name `:` $type attr-dict";
  let hasVerifier = 1;
}

def Phase_KernelOp : Phase_Op<"kernel", [Symbol, IsolatedFromAbove,
    HasParent<"::mlir::ModuleOp">, SingleBlock]> {
  let summary = "Runs its body once for each item, in no order";
  let description = [{
    The body's argument is the item's index. The `count` region yields the number
    of items, which is at most `max_items`. Without one, the caller of the
    program gives the number.

    A kernel with a `report` has a *dynamic batch*: when a buffer fills, it may run only
    the first of its items, each of them whole. It then sets that `i32[3]` tensor
    to the items that ran, the samples that they kept (the iterations of ray
    loops that get a backward pass, or the items again where there are none), and
    the demand on the fullest buffer in 1024ths of its capacity. `batch` is the
    number of kept samples that buffers should be sized for.

    ```mlir
    phase.kernel @clear attributes {max_items = 8} count {
      %n = arith.constant 8 : i32
      phase.yield %n : i32
    } body {
    ^bb0(%item: i32):
      phase.yield
    }
    ```
  }];
  let arguments = (ins SymbolNameAttr:$sym_name, OptionalAttr<I64Attr>:$max_items,
                       OptionalAttr<FlatSymbolRefAttr>:$report,
                       OptionalAttr<I64Attr>:$batch);
  let regions = (region MaxSizedRegion<1>:$count, SizedRegion<1>:$body_region);
  let assemblyFormat = [{
    $sym_name attr-dict-with-keyword (`count` $count^)? `body` $body_region
  }];
  let extraClassDeclaration = [{
    /// The items or samples of a step. Of a call it is a guess.
    int64_t getExpectedItems() {
      return static_cast<int64_t>(getBatch().value_or(getMaxItems().value_or(1 << 18)));
    }
    ::mlir::Block *getBody() { return &getBodyRegion().front(); }
    ::mlir::Value getItem() { return getBody()->getArgument(0); }
  }];
  let hasVerifier = 1;
}

def Phase_ProgramOp : Phase_Op<"program", [HasParent<"::mlir::ModuleOp">,
    DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Kernels that the host runs in order";
  let description = [{
    A program that is called with a number of items has exactly one kernel without
    a `count` region. A kernel that writes only `scratch` is a *sweep*, which
    computes a table for later kernels of its program.

    ```mlir
    phase.program "f" [@f] inputs [@f.x] outputs [@f.y]
    ```
  }];
  let arguments = (ins StrAttr:$name, FlatSymbolRefArrayAttr:$kernels,
                       FlatSymbolRefArrayAttr:$inputs,
                       FlatSymbolRefArrayAttr:$outputs);
  let assemblyFormat = "$name $kernels `inputs` $inputs `outputs` $outputs attr-dict";
}

def Phase_MessageOp : Phase_Op<"message", [HasParent<"::mlir::ModuleOp">]> {
  let summary = "A text that the host shows when a kernel asks for it";
  let description = [{
    Messages are numbered from 1, in their order. `parts` holds strings, and the
    types of the values between them. For a `print` or an `assert`, a kernel appends
    the number, its item, and those values' bits to the tensor `@printed` or
    `@failed`. Otherwise it sets the number's element of `@non_finite`.

    ```mlir
    phase.message print ["x is ", tensor<3xf32>]
    ```
  }];
  let arguments = (ins Phase_Occasion:$occasion, ArrayAttr:$parts);
  let assemblyFormat = "$occasion $parts attr-dict";
  let hasVerifier = 1;
}
