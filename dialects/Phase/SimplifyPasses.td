// The pass that tidies kernels between the others.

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
    region stays one. A short `scan` that only adds up terms which read a
    parameter becomes a `map`. The only other kinds of op that it adds are
    constants, `addf`, `select`, `gather` and the array ops. `x + 0` and `x * 1` are
    `x`; `x * 0` and a value rounded through `f16` are left alone.

    **Rejects** nothing.
  }];
}
