// Reverse-mode differentiation, as linearisation and then transposition.

include "mlir/Pass/PassBase.td"

def ExpandDerivatives : Pass<"phase-expand-derivatives", "::mlir::ModuleOp"> {
  let summary = "Replaces `phase.jvp` and `phase.grad` by ordinary ops";
  let description = [{
    **Expects** `phase` kernels.

    **Guarantees** that neither op is left. Each `phase.custom` and `phase.detach`
    of the function stays, as does each one in a rule that was applied, so the
    result can be differentiated again.

    **Rejects** a custom rule that is not linear in its tangents, an op with no
    tangent rule, and a derivative of more than 2^17 ops.
  }];
}

def MergeTangents : Pass<"phase-merge-tangents", "::mlir::ModuleOp"> {
  let summary = "Adds up tangents before the linear ops that they share";
  let description = [{
    **Expects** simplified `phase` kernels, after `phase-expand-derivatives`.

    **Guarantees** the same results, but for rounding. `f(a) + f(b)` becomes `f(a + b)`
    where `f` is linear, holds a product of a derivative, and gives nothing else that is
    used. So a Laplacian over k axes takes k + 2 products for each layer, and not 2k + 1.

    **Rejects** nothing.
  }];
}

def PullBackSweeps : Pass<"phase-pull-back-sweeps", "::mlir::ModuleOp"> {
  let summary = "Carries a loss's derivatives back through the sweeps before it";
  let description = [{
    **Expects** `phase` kernels without dead reads. A sweep writes outside its
    loops and branches whatever depends on a trained tensor.

    **Guarantees** that every sweep's table is read. In a program with a
    `phase.backward`, each `scratch` tensor that depends on a trained one has a
    `gradient`, which is cleared before that kernel. After it, last sweep first, comes
    a copy of each such tensor's sweep, whose loss is what it wrote times that
    gradient.

    **Rejects** nothing.
  }];
}

def CheckpointLoops : Pass<"phase-checkpoint-loops", "::mlir::ModuleOp"> {
  let summary = "Nests long scans, so that their backward pass keeps few iterations";
  let description = [{
    **Expects** `phase` kernels. Those without a `phase.backward` are left alone.

    **Guarantees** the same results and gradients. A scan of more than 256 iterations
    that depends on a trained tensor becomes a scan over stretches of them, unless it
    stacks an array or reads a row of one on each iteration. Autodiff then keeps the
    carried values at the start of each stretch, and replays one stretch at a time.
    A scan that `phase-run-back` can serve is marked `runs_back` instead, unless its
    kernel's partition asks for `checkpoints`.

    **Rejects** nothing.
  }];
}

def RunBack : Pass<"phase-run-back", "::mlir::ModuleOp"> {
  let summary = "Recovers a scan's running products by division, where they were stacked";
  let description = [{
    **Expects** `phase` kernels after autodiff, without dead code.

    **Guarantees** the same results, but for rounding. A scan that is marked `runs_back`
    no longer stacks a carried `f32` that each iteration multiplies by a factor on which
    no carried value has any effect. The reverse scan that read it divides by that factor
    instead. Once a product has left the normal numbers, the final one stands for it.

    **Rejects** nothing.
  }];
}

def SaveReplays : Pass<"phase-save-replays", "::mlir::ModuleOp"> {
  let summary = "Keeps the results of a sweep's scan for its backward pass";
  let description = [{
    **Expects** `phase` kernels after `phase-run-back`, without dead code.

    **Guarantees** the same results. Where a sweep's backward kernel repeats one of the
    sweep's scans only to learn a few final numbers, the sweep's own scan computes those,
    and stores them for each item.

    **Rejects** nothing.
  }];
}

def TrimReplays : Pass<"phase-trim-replays", "::mlir::ModuleOp"> {
  let summary = "Skips the last stretch of a scan that only runs for its checkpoints";
  let description = [{
    **Expects** `phase` kernels after autodiff, without dead code.

    **Guarantees** the same results. In a scan whose last carried values are not
    used, an inner scan that leads only to those has a count of zero in the last
    iteration. So a level of checkpoints that has one stretch costs nothing.

    **Rejects** nothing.
  }];
}

def MakeTangents : Pass<"phase-make-tangents", "::mlir::ModuleOp"> {
  let summary = "Computes tangents beside the values that `phase.backward` needs";
  let description = [{
    **Expects** `phase` kernels. Those without a `phase.backward` are left alone.

    **Guarantees** that each `phase.backward` has become a `phase.pullback` of its
    value's tangent, or is gone if no tensor with a `gradient` affects the value.
    Tangents start at `phase.tangent` tables, and share the loops and branches of
    their values. A value that no such tensor affects, or that affects no
    `phase.backward`, has no tangent.

    **Rejects** a custom rule that is not linear in its tangents, a function with
    a custom rule that reads a trained tensor behind the rule's back, a `gradient`
    that is not an `f32` tensor of its owner's type, and an op with no tangent
    rule.
  }];
}

def SeparateLinear : Pass<"phase-separate-linear", "::mlir::ModuleOp"> {
  let summary = "Gives tangents loops and branches of their own";
  let description = [{
    **Expects** the output of `phase-make-tangents`.

    **Guarantees** that every op is *linear* (all its results depend on a
    `phase.tangent`, but for a scan's trips) or *primal* (nothing in it does). A
    linear loop or branch writes nothing, and recomputes the primal values that it
    needs. A linear scan has no guards: its count is the primal scan's trips, and it
    reads the primal's carried values from arrays that the primal now stacks. Each
    read of a tangent table lies just before its first use.

    **Rejects** nothing.
  }];
}

def Transpose : Pass<"phase-transpose", "::mlir::ModuleOp"> {
  let summary = "Replaces each `phase.pullback` by the linear ops, run backwards";
  let description = [{
    **Expects** the output of `phase-separate-linear`.

    **Guarantees** that no kernel has a `phase.pullback`, `phase.tangent`,
    `phase.custom` or `phase.detach`. Primal ops are where they were, and backward
    ops are where the `phase.pullback` was. A transposed region first recomputes
    what it needs, and a transposed scan runs the other way. An array that a loop
    reads at its own index gets its cotangent as a stacked result, which is in turn
    read by `phase.extract`, and is not added to other such arrays. A map whose
    cotangents are all zero from some smaller count on takes that count. A layer's
    `outer_add` and `scatter add` come before its `linear transposed`.

    **Rejects** an op that uses a tangent in a way that is not linear.
  }];
}

def GuardProducts : Pass<"phase-guard-products", "::mlir::ModuleOp"> {
  let summary = "Spells out the products in which zero absorbs infinity and NaN";
  let description = [{
    **Expects** `phase` kernels after autodiff. The later it runs, the fewer passes
    must see through what it adds.

    **Guarantees** that no op has the attribute `absorbs`. In such a product or
    quotient, the other operand is a constant where that one is zero. In such a
    `phase.outer_add`, the other operand is zero where it was not finite.

    **Rejects** nothing.
  }];
}
