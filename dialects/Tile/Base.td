// The tile dialect, its attributes and its types.

#ifndef PHASEC_TILE_BASE_TD
#define PHASEC_TILE_BASE_TD

include "Phase/Base.td"
include "Tile/Memory.td"

def Tile_Dialect : Dialect {
  let name = "tile";
  let cppNamespace = "::phasec::tile";
  let summary = "One launch: a flat range of items, taken a block at a time";
  let description = [{
    A `tile.kernel` is what remains of a `phase.kernel` once ray loops have been
    flattened and cuts made. Its body is still written for one item; its schedule
    says how items share a warp and a block. The CPU and GPU lowerings both start
    here.

    On a GPU, an array's type says whether it has the layout of tensor cores. In a
    *block-tiled* kernel, a wide array is never whole. Loops work through it a *chunk* of
    columns at a time, and what passes from one loop to the next lies in a buffer.
  }];
  let dependentDialects = ["::phasec::phase::PhaseDialect"];
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = "void addChunkOperations();";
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
    | `micro_batches` | How often the launches of a kernel with a dynamic batch run, each time on the next items |
    | `checkpoints` | A long scan keeps checkpoints for its backward pass, even if that could run back from the final state |
  }];
  let parameters = (ins "bool":$split, "bool":$cut_tables, "int64_t":$activations,
                        "bool":$half, "int64_t":$items, "int64_t":$samples,
                        DefaultValuedParameter<"int64_t", "0">:$weights,
                        DefaultValuedParameter<"bool", "false">:$layered,
                        OptionalParameter<"::mlir::DenseI64ArrayAttr">:$rounds,
                        DefaultValuedParameter<"int64_t", "1">:$micro_batches,
                        DefaultValuedParameter<"bool", "false">:$checkpoints);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    static constexpr ::llvm::StringLiteral nameOnKernel = "partition";
  }];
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
    | `columns` | If not 0, the kernel is block-tiled, and a chunk has at most so many columns |
    | `turned` | Adds to the rows that a list names are turned round: a lane holds an entry, and sums over the warp's items. Otherwise each iteration sums by shuffles. |
  }];
  let parameters = (ins "int64_t":$width, "int64_t":$warps, "int64_t":$blocks,
                        "int64_t":$unroll, "bool":$merge, "int64_t":$resident,
                        "int64_t":$staged, "bool":$warpgroups,
                        DefaultValuedParameter<"int64_t", "1">:$passes,
                        DefaultValuedParameter<"int64_t", "3">:$depth,
                        DefaultValuedParameter<"int64_t", "0">:$columns,
                        DefaultValuedParameter<"bool", "false">:$turned);
  let assemblyFormat = "`<` struct(params) `>`";
  let genVerifyDecl = 1;
  let extraClassDeclaration = [{
    ScheduleAttr withStaged(int64_t bytes) const {
      return get(getContext(), getWidth(), getWarps(), getBlocks(), getUnroll(), getMerge(),
                 getResident(), bytes, getWarpgroups(), getPasses(), getDepth(), getColumns(),
                 getTurned());
    }
  }];
}

def Tile_FragmentsAttr : AttrDef<Tile_Dialect, "Fragments"> {
  let mnemonic = "fragments";
  let summary = "The layout of a tensor core's sums";
  let description = [{
    The encoding of a vector, as in `tensor<64xf32, #tile.fragments>`. A warp's items
    are the rows of a matrix. Lane `4g + t` holds columns `2t` and `2t + 1` of every
    eight, for the items `g`, `g + 8` and so on. Rounded to `f16`, that is also the
    layout of a product's input, so nothing moves between lanes from layer to layer.

    Without an encoding, each lane holds all the elements of its own item. A scalar has
    no layout: it stays in the lanes that made it until others need it.
  }];
}

def Tile_BufferType : TypeDef<Tile_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "room for one array of each item";
  let description = [{
    `!tile.buffer<512 x f16, shared>` holds chunks in their own layout. Each warp
    reads only what it wrote itself, so a buffer needs no barrier across the block.
  }];
  let parameters = (ins "int64_t":$size, "::mlir::Type":$elementType,
                        EnumParameter<Tile_Memory>:$memory);
  let assemblyFormat = "`<` $size `x` $elementType `,` $memory `>`";
}

#endif // PHASEC_TILE_BASE_TD
