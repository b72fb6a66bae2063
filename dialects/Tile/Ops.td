// The tile dialect: kernels as they are launched, and their schedules.

#ifndef PHASEC_TILE_OPS_TD
#define PHASEC_TILE_OPS_TD

include "Phase/Base.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::phasec::tile";
  let summary = "One launch: a flat range of items, taken a block at a time";
  let description = [{
    A `tile.kernel` is what remains of a `phase.kernel` once ray loops have been
    flattened and cuts made. Its body is still written for one item; its schedule
    says how items share a warp and a block. The CPU and GPU lowerings both start
    here, and layouts exist only inside the GPU's.
  }];
  let dependentDialects = ["::phasec::phase::PhaseDialect"];
  let useDefaultAttributePrinterParser = 1;
}

def Tile_PartitionAttr : AttrDef<Tile_Dialect, "Partition"> {
  let mnemonic = "partition";
  let summary = "How a phase.kernel is divided into launches";
  let description = [{
    The `partition` attribute of a `phase.kernel`. What crosses a cut is stored;
    everything else is computed again by the backward pass.

    | Parameter | Meaning |
    |---|---|
    | `split` | Ray loops become generate, evaluate and accumulate |
    | `cut_tables` | Table reads and matrix products go in separate launches |
    | `activations` | Most product inputs, in values an item, between two cuts; 0 for no limit |
    | `half` | A stored value that only feeds products is kept as `f16` |
    | `items` | Most items in flight |
    | `samples` | Most samples in flight, for each round of each ray loop |
    | `weights` | Most weights whose gradients one launch adds up, unless one matrix has more; 0 for no limit |
    | `layered` | A network beyond `activations` or `weights` is not cut, but stores every layer |
    | `rounds` | The iterations at which a ray loop that stops on its field looks whether it has |
    | `turns` | How often an elastic kernel's launches run, each time on the next items |
  }];
  let parameters = (ins "bool":$split, "bool":$cut_tables, "int64_t":$activations,
                        "bool":$half, "int64_t":$items, "int64_t":$samples,
                        DefaultValuedParameter<"int64_t", "0">:$weights,
                        DefaultValuedParameter<"bool", "false">:$layered,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$rounds,
                        DefaultValuedParameter<"int64_t", "1">:$turns);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Tile_ScheduleAttr : AttrDef<Tile_Dialect, "Schedule"> {
  let mnemonic = "schedule";
  let summary = "How a tile.kernel's items are laid on the machine";
  let description = [{
    | Parameter | Meaning |
    |---|---|
    | `width` | Items that run in step: from 2 to 32 in a warp, and at least 16 with products, or the SIMD width |
    | `warps` | Such groups in a block |
    | `blocks` | GPU blocks that must fit on a multiprocessor, which limits their registers |
    | `unroll` | A loop of known length is unrolled if it then has at most this many operations |
    | `merge` | Neighbouring items that add to one address add up in the warp first |
    | `resident` | Registers a thread for weight gradients that stay there until the block ends |
    | `staged` | Bytes of shared memory for weights; what does not fit streams through it |
    | `warpgroups` | Products that a whole block reaches together use `wgmma` |
    | `passes` | Passes over the items, each with a part of the one loop that writes, so that what it touches stays in the cache |
    | `depth` | Parts of the weights, or of stored layers, that the stream holds: one in use, and the others on their way |
  }];
  let parameters = (ins "int64_t":$width, "int64_t":$warps, "int64_t":$blocks,
                        "int64_t":$unroll, "bool":$merge, "int64_t":$resident,
                        "int64_t":$staged, "bool":$warpgroups,
                        DefaultValuedParameter<"int64_t", "1">:$passes,
                        DefaultValuedParameter<"int64_t", "3">:$depth);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
}

def Tile_KernelOp : Op<Tile_Dialect, "kernel", [Symbol, IsolatedFromAbove,
    HasParent<"::mlir::ModuleOp">, SingleBlock]> {
  let summary = "One launch";
  let description = [{
    Runs the body for each index below the number that `count` yields. That number
    is computed on the device, so a launch never waits for the host, and the kernel
    does not write what `count` reads. `max_items` only sizes the grid; without it
    the call's number of items does.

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
