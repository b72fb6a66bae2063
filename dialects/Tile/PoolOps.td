// The ops by which a warp's rays share its lanes.
//
// A warp has a *slot* for each of its items: the lanes of that item, and a few words of
// shared memory. A ray that is still running borrows the slots of those that have ended.
// The warp also has a *queue*, for samples that wait until they can fill its slots.

include "Tile/Base.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tile_DealOp : Op<Tile_Dialect, "deal", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Divides a warp's slots among its running items";
  let description = [{
    Each gets `share` slots from `first` on: at least one, and at most `most`. A slot has
    `words` words, which hold anything until they are put there.

    With `queued`, the slots go to the queue's oldest entries instead, which leave it. An
    item's share is then its own entries, in order, and may be none. Their values are in the
    slots' first words. `most` is the number of slots. All items with entries must be
    running, and the entries are those of a `tile.enqueue` in the scan around the deal.

    ```mlir
    %first, %share = tile.deal {most = 8, words = 5}
    ```
  }];
  let arguments = (ins ConfinedAttr<I64Attr, [IntPositive]>:$most, I64Attr:$words,
                       UnitAttr:$queued);
  let results = (outs I32:$first, I32:$share);
  let assemblyFormat = "attr-dict";
  let hasVerifier = 1;
}

def Tile_EnqueueOp : Op<Tile_Dialect, "enqueue", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Adds an entry to the warp's queue, for each item whose condition holds";
  let description = [{
    The queue has room for two entries for each slot.

    ```mlir
    tile.enqueue %seen (%t, %weight : f32, f32)
    ```
  }];
  let arguments = (ins I1:$condition, Variadic<Phase_Value>:$values);
  let assemblyFormat = "$condition (` ` `(` $values^ `:` type($values) `)`)? attr-dict";
}

def Tile_BacklogOp : Op<Tile_Dialect, "backlog", [MemoryEffects<[MemRead]>]> {
  let summary = "The number of entries in the warp's queue";
  let description = [{
    ```mlir
    %waiting = tile.backlog
    ```
  }];
  let results = (outs I32:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_PutOp : Op<Tile_Dialect, "put", [MemoryEffects<[MemWrite]>]> {
  let summary = "Stores a value in one of an item's slots";
  let description = [{
    It goes to slot `first + turn`, from `word` on. Only the body of a later `tile.pool`,
    or what follows one, can get it.

    ```mlir
    tile.put %first[%turn], %t {word = 0} : f32
    ```
  }];
  let arguments = (ins I32:$first, I32:$turn, Phase_Value:$value, I64Attr:$word);
  let assemblyFormat = "$first `[` $turn `]` `,` $value attr-dict `:` type($value)";
  let hasVerifier = 1;
}

def Tile_GetOp : Op<Tile_Dialect, "get", [MemoryEffects<[MemRead]>]> {
  let summary = "Loads what `tile.put` stored";
  let description = [{
    ```mlir
    %t = tile.get %first[%turn] {word = 0} : f32
    ```
  }];
  let arguments = (ins I32:$first, I32:$turn, I64Attr:$word);
  let results = (outs Phase_Value:$result);
  let assemblyFormat = "$first `[` $turn `]` attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_PoolOp : Op<Tile_Dialect, "pool", [MemoryEffects<[MemRead, MemWrite]>,
                                            SingleBlock]> {
  let summary = "A loop whose iterations run at once, each in a slot";
  let description = [{
    The body's argument is the turn, from 0 to `count`, which is at most the item's share.
    The lanes of slot `first + turn` run it, with that item's values. It writes only to
    its slot, and its deal is in the same block.

    ```mlir
    tile.pool %first, %count {
    ^bb0(%turn: i32):
      %t = tile.get %first[%turn] {word = 0} : f32
      tile.put %first[%turn], %t {word = 1} : f32
      phase.yield
    }
    ```
  }];
  let arguments = (ins I32:$first, I32:$count);
  let regions = (region SizedRegion<1>:$body_region);
  let assemblyFormat = "$first `,` $count attr-dict-with-keyword $body_region";
  let hasVerifier = 1;
}
