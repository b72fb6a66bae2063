// The passes that work on kernels at any stage of autodiff.

include "mlir/Pass/PassBase.td"

def Simplify : Pass<"phase-simplify", "::mlir::ModuleOp"> {
  let summary = "Folds, merges equal ops, and removes what no write depends on";
  let description = [{
    **Expects** kernels of the `phase` or the `tile` dialect, at any stage.

    **Guarantees** that every result of a loop or a branch, and every carried
    value, reaches a write, a count or the guard of a loop that does; that no
    carried value is constant; and that no op repeats one that dominates it.
    Nothing is moved into or out of a loop, but that a `gather` whose only use is
    an `extract` becomes a narrower `gather` there. So a recomputation in another
    region stays one. A short `scan` that only adds or subtracts terms which
    read a table becomes a `map`. The only other kinds of op that it adds are
    constants, `addf`, `subf`, `select`, `gather` and the array ops. `x + 0` and `x * 1` are
    `x`; `x * 0` and a value rounded through `f16` are left alone.

    **Rejects** nothing.
  }];
}

def CheckSweeps : Pass<"phase-check-sweeps", "::mlir::ModuleOp"> {
  let summary = "Rejects a use of scratch whose result or derivative would be wrong";
  let description = [{
    **Expects** a module from the front end.

    **Guarantees** no change.

    **Rejects** scratch that is written outside a sweep or inside a derivative, that is
    read before all its writes, or that gets a value with a derivative in a way that
    `phase-pull-back-sweeps` cannot reverse.
  }];
}

def RoundCorrectly : Pass<"phase-round-correctly", "::mlir::ModuleOp"> {
  let summary = "Says which quotients and roots a GPU may not approximate";
  let description = [{
    **Expects** `phase` kernels without dead code, before their loops are divided,
    so that all copies of an op round alike.

    **Guarantees** the attribute `correctly_rounded` on each `arith.divf` and
    `math.sqrt` that reaches a floor, a conversion to an integer or a comparison:
    through arithmetic, arrays, branches, loops and tensors, but not through a
    product that rounds its operands, a transcendental function or an optimiser. A
    comparison with zero needs only a sign, and one with infinity nothing.

    **Rejects** nothing.
  }];
}
