// The plan dialect: what the runtime does, in order.

#ifndef PHASEC_PLAN_OPS_TD
#define PHASEC_PLAN_OPS_TD

include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Plan_Dialect : Dialect {
  let name = "plan";
  let cppNamespace = "::phasec::plan";
  let summary = "Launches, and the lifetimes of the buffers between them";
  let description = [{
    The host's side of a program. Counts and conditions live in tensors and are
    read by the kernels themselves, so a plan is a straight list that can be
    replayed as one CUDA graph. Only chunks and micro-batches need the host to count.

    Two ops stand in a `phase.kernel` until it is divided into launches, and say what
    passes between the members of a *bundle*. A kernel with the attribute `bundle = n`
    runs its body `n` times for each item, once as each member.
  }];
}

class Plan_Op<string mnemonic, list<Trait> traits = []>
    : Op<Plan_Dialect, mnemonic,
         !listconcat([DeclareOpInterfaceMethods<SymbolUserOpInterface>], traits)>;

def Plan_ProgramOp : Plan_Op<"program", [HasParent<"::mlir::ModuleOp">, NoTerminator,
                                         SingleBlock, NoRegionArguments]> {
  let summary = "Steps that the runtime takes in order";
  let description = [{
    A program with a `call` tensor (`i32[3]`) is called with a number of items. The
    runtime sets the tensor's elements 0 and 1 to the first item and the number
    that remain. A `chunked` program may run only the first of those, but at least
    one; it sets element 2 to how many, and is run again for the rest. With
    `chunk_items` it always runs that many, or all that remain, and need not say so.

    A program with `max_items` is a training step whose items are given, and it runs
    them all: up to that many rows of its inputs, or without inputs exactly that many.

    ```mlir
    plan.program "f" inputs [@f.x] outputs [@f.y] attributes {call = @f.call} {
      plan.launch @f
    }
    ```
  }];
  let arguments = (ins StrAttr:$name, FlatSymbolRefArrayAttr:$inputs,
                       FlatSymbolRefArrayAttr:$outputs,
                       OptionalAttr<FlatSymbolRefAttr>:$call, UnitAttr:$chunked,
                       OptionalAttr<I64Attr>:$max_items, OptionalAttr<I64Attr>:$chunk_items);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $name `inputs` $inputs `outputs` $outputs attr-dict-with-keyword $region
  }];
}

def Plan_LaunchOp : Plan_Op<"launch", [HasParent<"ProgramOp">]> {
  let summary = "Runs a tile.kernel";
  let description = [{
    ```mlir
    plan.launch @f
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel);
  let assemblyFormat = "$kernel attr-dict";
}

def Plan_ClearOp : Plan_Op<"clear", [HasParent<"ProgramOp">]> {
  let summary = "Sets a tensor to zero";
  let description = [{
    ```mlir
    plan.clear @totals
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$tensor);
  let assemblyFormat = "$tensor attr-dict";
}

def Plan_RepeatOp : Plan_Op<"repeat", [HasParent<"ProgramOp">]> {
  let summary = "Takes the steps before it again";
  let description = [{
    The last `steps` launches and clears are taken `times` times in all. Scratch does
    not keep its contents from one time to the next.

    Without `times` they are taken until all the items of a program with `max_items`
    have run. Each time runs `least_items` of them, or all that are left. If it may run
    more, element 0 of `progress` counts those that have run.

    ```mlir
    plan.repeat 9 steps {times = 16}
    plan.repeat 9 steps {least_items = 48, progress = @fit.progress}
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$steps,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$times,
                       OptionalAttr<ConfinedAttr<I64Attr, [IntPositive]>>:$least_items,
                       OptionalAttr<FlatSymbolRefAttr>:$progress);
  let assemblyFormat = "$steps `steps` attr-dict";
}

def Plan_ReserveOp : Plan_Op<"reserve", [HasParent<"ProgramOp">]> {
  let summary = "Begins a scratch tensor's life, at a byte offset in the arena";
  let description = [{
    The contents are undefined until they are written.

    ```mlir
    plan.reserve @features at 4096
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$tensor, I64Attr:$offset);
  let assemblyFormat = "$tensor `at` $offset attr-dict";
}

def Plan_ReleaseOp : Plan_Op<"release", [HasParent<"ProgramOp">]> {
  let summary = "Ends a scratch tensor's life";
  let description = [{
    ```mlir
    plan.release @features
    ```
  }];
  let arguments = (ins FlatSymbolRefAttr:$tensor);
  let assemblyFormat = "$tensor attr-dict";
}

def Plan_MemberOp : Op<Plan_Dialect, "member", [Pure]> {
  let summary = "Which member of its item's bundle is running";
  let description = [{
    ```mlir
    %member = plan.member %item
    ```
  }];
  let arguments = (ins I32:$item);
  let results = (outs I32:$result);
  let assemblyFormat = "$item attr-dict";
  let hasVerifier = 1;
}

def Plan_ExchangeOp : Op<Plan_Dialect, "exchange", [MemoryEffects<[MemWrite]>]> {
  let summary = "A value as each of several members has it";
  let description = [{
    Take a member's number as having a digit of weight `stride`, whose base is the
    result's length. Row `j` is the input of the member that has `j` for that digit, and
    this member's other digits. It is read in a later launch than the one that computes it.

    ```mlir
    %all = plan.exchange %own stride 1 : tensor<3xf32> -> tensor<4x3xf32>
    ```
  }];
  let arguments = (ins AnyType:$input, ConfinedAttr<I64Attr, [IntPositive]>:$stride);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$input `stride` $stride attr-dict `:` type($input) `->` type($result)";
  let hasVerifier = 1;
}

#endif // PHASEC_PLAN_OPS_TD
