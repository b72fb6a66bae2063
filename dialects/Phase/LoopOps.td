// Loops. Each has a static `bound`, and a `count` between zero and that bound.

def Phase_YieldOp : Phase_Op<"yield", [Pure, Terminator]> {
  let summary = "Ends a region and gives its values";
  let description = [{
    ```mlir
    phase.yield %x : f32
    ```
  }];
  let arguments = (ins Variadic<Phase_Value>:$values);
  let builders = [OpBuilder<(ins), [{}]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

def Phase_MapOp : Phase_Op<"map", [RecursiveMemoryEffects, RecursivelySpeculatable,
                                   SingleBlock]> {
  let summary = "A loop whose iterations are independent";
  let description = [{
    The body's argument is the index. The first `num_stacked` values that it
    yields are stacked into arrays of `bound` rows, with zeros from row `count`
    on. The others are summed.

    ```mlir
    %rows, %total = phase.map %n bound 8 stacks 1 -> (tensor<8xf32>, f32) {
    ^bb0(%i: i32):
      %x = arith.sitofp %i : i32 to f32
      phase.yield %x, %x : f32, f32
    }
    ```
  }];
  let arguments = (ins I32:$count, I64Attr:$bound, I64Attr:$num_stacked);
  let results = (outs Variadic<Phase_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $count `bound` $bound `stacks` $num_stacked (`->` `(` type($results)^ `)`)?
    $region attr-dict
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getIndex() { return getBody()->getArgument(0); }
    ::mlir::Operation *getYield() { return getBody()->getTerminator(); }
    ::mlir::ResultRange getStacked() { return getResults().take_front(getNumStacked()); }
    ::mlir::ResultRange getSummed() { return getResults().drop_front(getNumStacked()); }
    /// Whether its count is a constant, and equal to its bound.
    bool runsInFull();
  }];
  let hasRegionVerifier = 1;
}

def Phase_ScanOp : Phase_Op<"scan", [SingleBlock, AlwaysSpeculatable,
    DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let summary = "A loop that carries values from one iteration to the next";
  let description = [{
    The body's arguments are the index and the carried values. It yields the next
    carried values, and then values to stack. The results are the last carried
    values, the stacked arrays (`bound` rows, zeros where no iteration finished),
    and the number of iterations that finished. A `reverse` scan counts down from
    `count - 1`, stacks at its index all the same, and has no guards. `always_finds`
    promises that the scan is a search which succeeds before its count runs out.

    ```mlir
    %last, %all, %trips = phase.scan %n bound 8 from(%one : f32) -> (f32, tensor<8xf32>, i32) {
    ^bb0(%i: i32, %x: f32):
      %small = arith.cmpf olt, %x, %limit : f32
      phase.guard %small
      %next = arith.addf %x, %x : f32
      phase.yield %next, %x : f32, f32
    }
    ```
  }];
  let arguments = (ins I32:$count, Variadic<Phase_Value>:$inits, I64Attr:$bound,
                       UnitAttr:$reverse, UnitAttr:$always_finds);
  let results = (outs Variadic<Phase_Value>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    (`reverse` $reverse^)? $count `bound` $bound
    (`from` `(` $inits^ `:` type($inits) `)`)? `->` `(` type($results) `)`
    $region attr-dict
  }];
  let extraClassDeclaration = [{
    ::mlir::Value getIndex() { return getBody()->getArgument(0); }
    ::mlir::Block::BlockArgListType getCarried() {
      return getBody()->getArguments().drop_front();
    }
    ::mlir::Operation *getYield() { return getBody()->getTerminator(); }
    ::mlir::ResultRange getFinals() { return getResults().take_front(getInits().size()); }
    ::mlir::ResultRange getStacked() {
      return getResults().drop_front(getInits().size()).drop_back();
    }
    ::mlir::Value getTrips() { return getResults().back(); }
  }];
  let hasRegionVerifier = 1;
}

def Phase_GuardOp : Phase_Op<"guard", [HasParent<"ScanOp">]> {
  let summary = "Ends the scan, unless a condition holds";
  let description = [{
    An iteration whose guard fails does not count: nothing of it is carried or
    stacked. In a `phase.kernel`, no write but an `append` comes before a guard.
    `while` is a guard, and `break` is a carried flag that the next iteration guards on.

    ```mlir
    phase.guard %condition
    ```
  }];
  let arguments = (ins I1:$condition);
  let assemblyFormat = "$condition attr-dict";
}
