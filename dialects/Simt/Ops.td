// The simt dialect: what one thread of a GPU does, beyond arithmetic and memory.

#ifndef PHASEC_SIMT_OPS_TD
#define PHASEC_SIMT_OPS_TD

include "Simt/Kinds.td"
include "mlir/Dialect/LLVMIR/LLVMOpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Simt_Dialect : Dialect {
  let name = "simt";
  let cppNamespace = "::phasec::simt";
  let summary = "What one thread of a GPU does, alone and with its neighbours";
  let description = [{
    A kernel at this level is an `llvm.func` with the attributes `simt.threads`, the size
    of a block, and `simt.blocks`, how many must fit on a multiprocessor. Its arithmetic is
    in the `arith`, `math` and `vector` dialects, and its branches, loads, stores and scalar
    atomics in `llvm`. Address space 1 is global memory, and 3 is the block's shared memory.
    This dialect adds everything else, and names no vendor's instruction.

    A block's threads form *subgroups* of the machine's width, which NVIDIA calls warps. All
    threads of a subgroup, or of a block, must reach an op that involves it together.

    A *pair* is two narrow floats in one register: `vector<2xf16>`, or `vector<2xi16>` for the
    bits of `bf16`. Matrices are made of 8 by 8 *blocks*. Of each block, lane `l` holds the
    pair in row `l / 4` that starts at column `2 * (l % 4)`, so matrix ops need subgroups of 32.

    Upstream's `gpu` dialect is not used. Its indices have the type `index`, its memory is
    `memref`s, and its matrices have an opaque layout, which would force each layer's result
    through memory on its way to the next.
  }];
  let dependentDialects = ["::mlir::LLVM::LLVMDialect"];
}

class Simt_Op<string mnemonic, list<Trait> traits = []> : Op<Simt_Dialect, mnemonic, traits>;

def Simt_Global : LLVM_PointerInAddressSpace<1>;
def Simt_Shared : LLVM_PointerInAddressSpace<3>;
def Simt_Word : AnyTypeOf<[I32, F32]>;
def Simt_Pair : FixedVectorOfLengthAndType<[2], [F16, I16]>;

// Threads and subgroups

def Simt_IndexOp : Simt_Op<"index", [Pure]> {
  let summary = "The thread's number in its block, the block's number, or the number of blocks";
  let description = [{
    ```mlir
    %thread = simt.index thread
    ```
  }];
  let arguments = (ins Simt_IndexKind:$kind);
  let results = (outs I32:$result);
  let assemblyFormat = "$kind attr-dict";
}

def Simt_SharedMemoryOp : Simt_Op<"shared_memory", [Pure]> {
  let summary = "The start of the block's shared memory";
  let description = [{
    It is aligned to 128 bytes, and holds nothing in particular when a block starts.

    ```mlir
    %start = simt.shared_memory
    ```
  }];
  let results = (outs Simt_Shared:$result);
  let assemblyFormat = "attr-dict";
}

def Simt_BarrierOp : Simt_Op<"barrier"> {
  let summary = "Waits for the subgroup or the block";
  let description = [{
    What its threads wrote to shared memory before the barrier, they can all read after it.

    ```mlir
    simt.barrier block
    ```
  }];
  let arguments = (ins Simt_Scope:$scope);
  let assemblyFormat = "$scope attr-dict";
}

def Simt_PartOp : Simt_Op<"part"> {
  let summary = "Parts a block into workers and copiers";
  let description = [{
    The block's first threads, the *workers*, run one such op, and the others one with `copies`. Each
    gives the threads of its part, which is a whole number of subgroups. The two ops are one barrier
    for the block. From then on, the block's barriers and votes are the workers' alone.

    ```mlir
    simt.part 128 {copies}
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntPositive]>:$threads, UnitAttr:$copies);
  let assemblyFormat = "$threads attr-dict";
}

def Simt_AnyOp : Simt_Op<"any"> {
  let summary = "Whether a condition holds in any thread of the subgroup or the block";
  let description = [{
    For a block, it is also a barrier.

    ```mlir
    %goes_on = simt.any subgroup %active
    ```
  }];
  let arguments = (ins Simt_Scope:$scope, I1:$condition);
  let results = (outs I1:$result);
  let assemblyFormat = "$scope $condition attr-dict";
}

def Simt_BallotOp : Simt_Op<"ballot"> {
  let summary = "A bit for each lane of the subgroup, set where a condition holds";
  let description = [{
    Bits beyond the subgroup's width are zero.

    ```mlir
    %lanes = simt.ballot %active
    ```
  }];
  let arguments = (ins I1:$condition);
  let results = (outs I32:$result);
  let assemblyFormat = "$condition attr-dict";
}

def Simt_ShuffleOp : Simt_Op<"shuffle", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Another lane's value";
  let description = [{
    With `n` the operand `source` modulo the subgroup's width, lane `l` reads lane `n`
    (`index`), `l ^ n` (`xor`), `l - n` (`up`) or `l + n` (`down`). If there is no such
    lane, it keeps its own value.

    ```mlir
    %neighbour = simt.shuffle xor %x, %one : f32
    ```
  }];
  let arguments = (ins Simt_ShuffleKind:$kind, Simt_Word:$value, I32:$source);
  let results = (outs Simt_Word:$result);
  let assemblyFormat = "$kind $value `,` $source attr-dict `:` type($value)";
}

def Simt_ReduceOp : Simt_Op<"reduce", [AllTypesMatch<["value", "result"]>]> {
  let summary = "The sum or the maximum over the subgroup, in every lane";
  let description = [{
    `max` passes over NaN, and takes integers as signed. `umax` takes them as unsigned.

    ```mlir
    %total = simt.reduce add %x : f32
    ```
  }];
  let arguments = (ins Simt_ReduceKind:$kind, Simt_Word:$value);
  let results = (outs Simt_Word:$result);
  let assemblyFormat = "$kind $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

// Hints, which compute nothing

def Simt_PinOp : Simt_Op<"pin"> {
  let summary = "Keeps a basic block from being bypassed";
  let description = [{
    Lanes that took different branches join again at a block that they all reach. LLVM would
    thread their jumps past an empty one, and they would then run a loop's iterations apart.

    ```mlir
    simt.pin
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_KeepOp : Simt_Op<"keep"> {
  let summary = "Makes a value be computed by this point";
  let description = [{
    LLVM would sink a load into the branch that uses it, where its latency is exposed.

    ```mlir
    simt.keep %x : f32
    ```
  }];
  let arguments = (ins AnyTypeOf<[I16, I32, F32]>:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}

def Simt_PrefetchOp : Simt_Op<"prefetch"> {
  let summary = "Asks for a line of global memory to be brought into L2";
  let description = [{
    The address must be inside a tensor, since some machines read from it.

    ```mlir
    simt.prefetch %row
    ```
  }];
  let arguments = (ins Simt_Global:$address);
  let assemblyFormat = "$address attr-dict";
}

// Memory

def Simt_AtomicAddOp : Simt_Op<"atomic_add"> {
  let summary = "Adds 1, 2 or 4 floats to global memory, and does not wait";
  let description = [{
    The address is aligned to the size of them all. Each float is added atomically by itself.

    ```mlir
    simt.atomic_add %row, %x, %y
    ```
  }];
  let arguments = (ins Simt_Global:$address, Variadic<F32>:$values);
  let assemblyFormat = "$address `,` $values attr-dict";
  let hasVerifier = 1;
}

def Simt_CopyAsyncOp : Simt_Op<"copy_async"> {
  let summary = "Starts to copy 16 bytes from global to shared memory";
  let description = [{
    Nothing is copied unless `wanted` holds. The bytes land at any time up to the
    `simt.await_copies` that covers them. The offsets, in bytes, are part of the instruction,
    so that many copies share two address registers.

    ```mlir
    simt.copy_async %to + 128, %from + 512 if %wanted
    ```
  }];
  let arguments = (ins Simt_Shared:$to, I32Attr:$to_offset, Simt_Global:$from,
                       I32Attr:$from_offset, I1:$wanted);
  let assemblyFormat = "$to `+` $to_offset `,` $from `+` $from_offset `if` $wanted attr-dict";
}

def Simt_CommitCopiesOp : Simt_Op<"commit_copies"> {
  let summary = "Makes a group of the copies that this thread has started since the last group";
  let description = [{
    ```mlir
    simt.commit_copies
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_AwaitCopiesOp : Simt_Op<"await_copies"> {
  let summary = "Waits for this thread's groups of copies, but for the last `pending`";
  let description = [{
    Other threads may read the bytes after a barrier.

    ```mlir
    simt.await_copies 2
    ```
  }];
  let arguments = (ins ConfinedAttr<I32Attr, [IntNonNegative]>:$pending);
  let assemblyFormat = "$pending attr-dict";
}

// Bulk copies

def Simt_PublishOp : Simt_Op<"publish"> {
  let summary = "Shows this thread's writes to shared memory to the units that work on their own";
  let description = [{
    `simt.group_mma` and bulk copies reach shared memory by another path than threads do. The op
    waits for all of the thread's stores, also those to global memory.

    ```mlir
    simt.publish
    ```
  }];
  let assemblyFormat = "attr-dict";
}

def Simt_InitSignalOp : Simt_Op<"init_signal"> {
  let summary = "Makes a signal of eight aligned bytes of shared memory";
  let description = [{
    A *signal* goes through numbered phases, from 0 on. A phase ends when `arrivals` subgroups
    have arrived, and all the bytes that they announced have been copied.

    ```mlir
    simt.init_signal %signal for 8
    ```
  }];
  let arguments = (ins Simt_Shared:$signal, ConfinedAttr<I32Attr, [IntPositive]>:$arrivals);
  let assemblyFormat = "$signal `for` $arrivals attr-dict";
}

def Simt_ArriveOp : Simt_Op<"arrive"> {
  let summary = "Counts a subgroup towards a signal's phase, and announces its bulk copies' bytes";
  let description = [{
    All lanes give the same operands. The op is also a barrier for them.

    ```mlir
    simt.arrive %signal, %bytes
    ```
  }];
  let arguments = (ins Simt_Shared:$signal, I32:$bytes);
  let assemblyFormat = "$signal `,` $bytes attr-dict";
}

def Simt_AwaitSignalOp : Simt_Op<"await_signal"> {
  let summary = "Has a subgroup wait for the end of a signal's phase";
  let description = [{
    Only the phase's lowest bit is given, so it must be the current phase or the one before.

    ```mlir
    simt.await_signal %signal, %parity
    ```
  }];
  let arguments = (ins Simt_Shared:$signal, I32:$parity);
  let assemblyFormat = "$signal `,` $parity attr-dict";
}

def Simt_LoadBulkOp : Simt_Op<"load_bulk"> {
  let summary = "Has a subgroup start one copy from global to shared memory";
  let description = [{
    All lanes give the same operands. The bytes are a multiple of 16, and nothing is copied if
    there are none. They may be read, by any path, once the signal's phase has been awaited.

    ```mlir
    simt.load_bulk %to, %from, %bytes, %signal
    ```
  }];
  let arguments = (ins Simt_Shared:$to, Simt_Global:$from, I32:$bytes, Simt_Shared:$signal);
  let assemblyFormat = "$to `,` $from `,` $bytes `,` $signal attr-dict";
}

// Matrices

def Simt_LoadMatrixOp : Simt_Op<"load_matrix",
    [AllTypesMatch<["first", "second", "third", "fourth"]>]> {
  let summary = "Loads four blocks from shared memory";
  let description = [{
    Lane `l` gives the address of row `l % 8` of block `l / 8`, which is 16 aligned bytes.
    With `transposed`, those are the block's columns.

    ```mlir
    %b:4 = simt.load_matrix %row {transposed} : vector<2xf16>
    ```
  }];
  let arguments = (ins Simt_Shared:$row, UnitAttr:$transposed);
  let results = (outs Simt_Pair:$first, Simt_Pair:$second, Simt_Pair:$third, Simt_Pair:$fourth);
  let assemblyFormat = "$row attr-dict `:` type($first)";
}

def Simt_StoreMatrixOp : Simt_Op<"store_matrix"> {
  let summary = "Stores four blocks to shared memory";
  let description = [{
    The reverse of `simt.load_matrix`, for a machine with `hasMatrixStores`.

    ```mlir
    simt.store_matrix %row, (%a, %b, %c, %d : vector<2xf16>)
    ```
  }];
  let arguments = (ins Simt_Shared:$row, Variadic<Simt_Pair>:$blocks);
  let assemblyFormat = [{
    $row `,` `(` $blocks `:` custom<OneType>(ref($blocks), type($blocks)) `)` attr-dict
  }];
  let hasVerifier = 1;
}

def Simt_MmaOp : Simt_Op<"mma", [AttrSizedOperandSegments]> {
  let summary = "A subgroup's matrix product: 16 by k, times k by 8, plus 16 by 8";
  let description = [{
    `k` is 8 or 16. `a` has the blocks of the left matrix, column by column, and `b` those
    of the right one's transpose. The sums are two blocks, one above the other, of `f32`.

    ```mlir
    %d:4 = simt.mma (%a0, %a1, %a2, %a3 : vector<2xf16>) * (%b0, %b1 : vector<2xf16>)
                    + (%c0, %c1, %c2, %c3)
    ```
  }];
  let arguments = (ins Variadic<Simt_Pair>:$a, Variadic<Simt_Pair>:$b, Variadic<F32>:$sums);
  let results = (outs F32:$first, F32:$second, F32:$third, F32:$fourth);
  let assemblyFormat = [{
    ` ` `(` $a `:` custom<OneType>(ref($a), type($a)) `)` `*`
    ` ` `(` $b `:` custom<OneType>(ref($b), type($b)) `)` `+` ` ` `(` $sums `)` attr-dict
  }];
  let extraClassDeclaration = [{
    int64_t getDepth() { return 8 * static_cast<int64_t>(getB().size()); }
  }];
  let hasVerifier = 1;
}

def Simt_GroupMmaOp : Simt_Op<"group_mma", [AttrSizedOperandSegments]> {
  let summary = "A product by four subgroups together, whose right matrix is in shared memory";
  let description = [{
    For a machine with `hasWarpgroups`. Each subgroup has sixteen rows of the left matrix: `a`
    holds four blocks for each sixteen inputs, as in `simt.mma`. The results are four sums for
    each tile of 8 outputs, up to 32 tiles. They start from `sums`, if there are any.

    The right matrix is blocks of 128 bytes from `b` on. `along_inputs` and `along_outputs` are
    the bytes from a block to its neighbours. A block's row of 16 bytes is 8 inputs of one
    output, or with `transposed` 8 outputs of one input.

    The op includes its fences. With `async` it only starts the product, and nothing but a
    `simt.await_mma` may then take its results.

    ```mlir
    %d:8 = simt.group_mma (%a0, %a1, %a2, %a3 : vector<2xf16>) * %b
               {along_inputs = 128 : i32, along_outputs = 256 : i32} : 8 x f32
    ```
  }];
  let arguments = (ins Variadic<Simt_Pair>:$a, Simt_Shared:$b, Variadic<F32>:$sums,
                       I32Attr:$along_inputs, I32Attr:$along_outputs, UnitAttr:$transposed,
                       UnitAttr:$async);
  let results = (outs Variadic<F32>:$results);
  let assemblyFormat = [{
    ` ` `(` $a `:` custom<OneType>(ref($a), type($a)) `)` `*` $b (`+` ` ` `(` $sums^ `)`)? attr-dict
    `:` custom<Repeated>(type($results))
  }];
  let extraClassDeclaration = [{
    int64_t getSteps() { return static_cast<int64_t>(getA().size() / 4); }
    int64_t getTiles() { return getNumResults() / 4; }
  }];
  let hasVerifier = 1;
}

def Simt_AwaitMmaOp : Simt_Op<"await_mma"> {
  let summary = "Waits for a `simt.group_mma` that is `async`, and gives its results";
  let description = [{
    Until then, the product may still be reading its matrix in shared memory.

    ```mlir
    %e:4 = simt.await_mma %d#0, %d#1, %d#2, %d#3 : 4 x f32
    ```
  }];
  let arguments = (ins Variadic<F32>:$sums);
  let results = (outs Variadic<F32>:$results);
  let assemblyFormat = "$sums attr-dict `:` custom<Repeated>(type($results))";
  let hasVerifier = 1;
}

def Simt_ProductOp : Simt_Op<"product"> {
  let summary = "A matrix times each lane's vector, on matrix units whose layout is unknown";
  let description = [{
    For a machine with an `opaqueMatrix`. `matrix` is the address of `outputs` rows of `f32`, or
    with `transposed` of that many columns, and is the same in all lanes. Each lane's results go
    to an array on its stack. `scratch` is shared memory of the subgroup's own, with
    `simt::productBytes` for each lane.

    Each operand is split into two `f16`, so an input is good to 2^-22 of itself, or at worst to
    2^-28 of the largest in its vector or matrix. An infinity gives NaN.

    ```mlir
    simt.product %results, %weights * (%x0, %x1, %x2) in %scratch {outputs = 64 : i32}
    ```
  }];
  let arguments = (ins LLVM_PointerInAddressSpace<0>:$array, Simt_Global:$matrix,
                       Simt_Shared:$scratch, Variadic<F32>:$inputs,
                       ConfinedAttr<I32Attr, [IntPositive]>:$outputs, UnitAttr:$transposed);
  let assemblyFormat = "$array `,` $matrix `*` ` ` `(` $inputs `)` `in` $scratch attr-dict";
}

// Numbers

def Simt_RoundOp : Simt_Op<"round", [Pure]> {
  let summary = "Rounds two floats to a pair";
  let description = [{
    Ties go to even. With `relu`, negative numbers become zero. Whether a NaN does too depends on
    the machine.

    ```mlir
    %pair = simt.round %low, %high {relu} : vector<2xf16>
    ```
  }];
  let arguments = (ins F32:$low, F32:$high, UnitAttr:$relu);
  let results = (outs Simt_Pair:$result);
  let assemblyFormat = "$low `,` $high attr-dict `:` type($result)";
}

def Simt_PairMulOp : Simt_Op<"pair_mul", [Pure]> {
  let summary = "Multiplies the halves of two words, as f16";
  let description = [{
    Unlike `arith.mulf` in a kernel, it keeps subnormal numbers.

    ```mlir
    %products = simt.pair_mul %a, %b
    ```
  }];
  let arguments = (ins I32:$a, I32:$b);
  let results = (outs I32:$result);
  let assemblyFormat = "$a `,` $b attr-dict";
}

def Simt_PairMaxOp : Simt_Op<"pair_max", [Pure]> {
  let summary = "The larger halves of two words, as f16 without a sign";
  let description = [{
    Whether a NaN wins depends on the machine.

    ```mlir
    %peaks = simt.pair_max %a, %b
    ```
  }];
  let arguments = (ins I32:$a, I32:$b);
  let results = (outs I32:$result);
  let assemblyFormat = "$a `,` $b attr-dict";
}

def Simt_PairPositiveOp : Simt_Op<"pair_positive", [Pure]> {
  let summary = "Ones in each half of a word that is above zero, as f16";
  let description = [{
    ```mlir
    %mask = simt.pair_positive %word
    ```
  }];
  let arguments = (ins I32:$word);
  let results = (outs I32:$result);
  let assemblyFormat = "$word attr-dict";
}

def Simt_PermuteOp : Simt_Op<"permute", [Pure]> {
  let summary = "Picks four of the eight bytes of two words";
  let description = [{
    Each hexadecimal digit of the selector gives a byte of the result: 0 to 3 a byte of `low`,
    and 4 to 7 one of `high`. With 8 added, it gives that byte's top bit, eight times.

    ```mlir
    %lower_halves = simt.permute %low, %high by 0x5410
    ```
  }];
  let arguments = (ins I32:$low, I32:$high,
                       ConfinedAttr<I32Attr, [IntNonNegative, IntMaxValue<65535>]>:$selector);
  let results = (outs I32:$result);
  let assemblyFormat = "$low `,` $high `by` $selector attr-dict";
}

def Simt_ApproximateOp : Simt_Op<"approximate", [Pure]> {
  let summary = "A function from the hardware's tables";
  let description = [{
    The error is about 2^-22: relative for `exp2`, roots and `reciprocal`, and absolute for
    `log2` near 1. That of `sin` and `cos` is 2^-21, within a turn of zero.

    ```mlir
    %y = simt.approximate exp2 %x
    ```
  }];
  let arguments = (ins Simt_Function:$function, F32:$x);
  let results = (outs F32:$result);
  let assemblyFormat = "$function $x attr-dict";
}

def Simt_DivideOp : Simt_Op<"divide", [Pure]> {
  let summary = "A number times the approximate reciprocal of another";
  let description = [{
    ```mlir
    %quotient = simt.divide %x, %y
    ```
  }];
  let arguments = (ins F32:$x, F32:$y);
  let results = (outs F32:$result);
  let assemblyFormat = "$x `,` $y attr-dict";
}

def Simt_ToIntegerOp : Simt_Op<"to_integer", [Pure]> {
  let summary = "Rounds a float towards zero";
  let description = [{
    Unlike `arith.fptosi`, it is total: it saturates, and NaN gives zero.

    ```mlir
    %cell = simt.to_integer %x {is_unsigned}
    ```
  }];
  let arguments = (ins F32:$x, UnitAttr:$is_unsigned);
  let results = (outs I32:$result);
  let assemblyFormat = "$x attr-dict";
}

#endif // PHASEC_SIMT_OPS_TD
