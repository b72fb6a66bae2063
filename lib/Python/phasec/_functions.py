"""A kernel's passes as autograd functions, with every derivative and torch.func's transforms.

`_launches` explains why each derivative of a backward pass is a sum of other backward passes.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active as is_transformed
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from phasec import _operators
from phasec._launches import Mask, chosen, spread
from phasec._passes import DTYPES, Entry, new_token

# One for each input or each float result, where None is zero.
Sparse = Sequence[Tensor | None]


@dataclass(slots=True)
class Call:
    """What a pass needs besides tensors."""

    entry: Entry
    place: torch.device
    items: int
    wanted: Mask
    frozen: bool = False
    # Tells a forward pass from all others.
    token: int = 0
    moving: tuple[Mask, ...] = ()

    def forward(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        entry, place, items, wanted = self.entry, self.place, self.items, self.wanted
        if is_in_torch_dispatch_mode():
            return _operators.forward(entry, place, items, wanted, self.frozen, inputs)
        return entry.passes(place, wanted).forward(items, inputs, self.frozen, self.token)

    def backward(
        self,
        inputs: Sequence[Tensor],
        cotangents: Sparse,
        directions: Sequence[Tensor],
        kept: Sequence[Tensor],
    ) -> list[Tensor]:
        tensors = inputs, cotangents, directions, kept
        if is_in_torch_dispatch_mode():
            facts = self.entry.key, self.place, self.items, self.wanted, self.moving
            return _operators.backward(*facts, *tensors)
        passes = self.entry.passes(self.place, self.wanted, self.moving)
        return passes.backward(self.items, *tensors, self.token)

    def split(self, operands: Sequence[Any]) -> tuple[Any, Any, list[list[Any]], Any]:
        """A backward pass's inputs, cotangents, sets of directions, and kept values."""
        count = len(self.wanted)
        first = count + len(self.entry.influences)
        rest = iter(operands[first:])
        sets = [spread(mask, rest) for mask in self.moving]
        return operands[:count], operands[count:first], sets, list(rest)


def _present(tensors: Sparse) -> list[Tensor | None]:
    return [None if x is None or x._is_zerotensor() else x for x in tensors]


def _add(first: Sparse, second: Sparse) -> list[Tensor | None]:
    return [
        a if b is None else b if a is None else a + b for a, b in zip(first, second, strict=True)
    ]


def _derive(
    call: Call,
    wanted: Sequence[bool],
    inputs: Sequence[Tensor],
    cotangents: Sparse,
    sets: Sequence[Sparse] = (),
) -> tuple[Sparse, Sparse]:
    """The gradients and the tangents of one backward pass, both differentiable."""
    sets = [[u if x.numel() else None for u, x in zip(_present(s), inputs)] for s in sets]
    moving = tuple(tuple(u is not None for u in each) for each in sets)
    if all(c is None for c in cotangents):
        wanted = [False] * len(inputs)
    nothing = [None] * len(cotangents)
    if not all(map(any, moving)) or not (moving or any(wanted)):
        return [None] * len(inputs), nothing
    call = Call(call.entry, call.place, call.items, tuple(wanted), moving=moving)
    directions = [u for each in sets for u in each if u is not None]
    outputs = _apply(_Backward, call, *inputs, *cotangents, *directions)
    return call.entry.assign(wanted, outputs, cotangents), outputs[sum(wanted) :] or nothing


def _save(ctx: Any, tensors: Sequence[Tensor | None]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors)
    if forward_ad._current_level >= 0:
        ctx.save_for_forward(*tensors)


def _map(
    function: Any,
    size: int,
    call: Call,
    operands: Sequence[tuple[Tensor | None, int | None, bool]],
) -> tuple[tuple[Tensor, ...], int]:
    """Each operand comes with its mapped axis, and whether it has rows."""
    tensors = [x if x is None or axis is None else x.movedim(axis, 0) for x, axis, _ in operands]
    mapped = [axis is not None for _, axis, _ in operands]
    rows = [has_rows for _, _, has_rows in operands]
    # A tensor's gradient would be summed over the axis, and random numbers follow an item's place.
    if call.entry.is_random or not all(chosen(mapped, rows) + call.entry.are_rows(call.wanted)):
        each = [
            _apply(
                function,
                call,
                *(x if x is None or not on else x[i] for x, on in zip(tensors, mapped)),
            )
            for i in range(size)
        ]
        return tuple(map(torch.stack, zip(*each))), 0
    folded = [
        (x if on else x.expand(size, *x.shape)).flatten(0, 1) if x is not None and has_rows else x
        for x, on, has_rows in zip(tensors, mapped, rows)
    ]
    outputs = _apply(function, replace(call, items=size * call.items), *folded)
    return tuple(x.unflatten(0, (size, call.items)) for x in outputs), 0


class _Forward(torch.autograd.Function):
    """Gives the kernel's results, and then what it keeps for `call.wanted`."""

    @staticmethod
    def forward(call: Call, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(call.forward(inputs))

    @staticmethod
    def setup_context(ctx: Any, operands: Any, outputs: tuple[Tensor, ...]) -> None:
        call = ctx.call = operands[0]
        kept = outputs[len(call.entry.floats) :]
        ctx.kept = len(kept)
        _save(ctx, (*operands[1:], *kept))
        if kept:
            ctx.mark_non_differentiable(*kept)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> Any:
        call, saved, wanted = ctx.call, ctx.saved_tensors, ctx.needs_input_grad[1:]
        inputs, kept = saved[: len(wanted)], saved[len(wanted) :]
        floats = chosen(call.entry.floats, cotangents)
        if wanted != call.wanted or is_transformed():
            return None, *_derive(call, wanted, inputs, floats)[0]
        if torch.is_grad_enabled() or forward_ad._current_level >= 0:
            gradients = _apply(_Backward, call, *inputs, *floats, *kept)
        else:
            gradients = call.backward(inputs, floats, (), kept)
        return None, *call.entry.assign(wanted, gradients, floats)

    @staticmethod
    def jvp(ctx: Any, _: None, *directions: Tensor | None) -> Any:
        call, entry = ctx.call, ctx.call.entry
        specs = chosen(entry.floats, entry.signature.results)
        inputs = ctx.saved_tensors[: len(directions)]
        _gradients, tangents = _derive(call, (), inputs, [None] * len(specs), [directions])
        filled = _fill(call, tangents, [(call.items, *spec.shape) for spec in specs])
        typed = [x.to(DTYPES[spec.dtype]) for x, spec in zip(filled, specs)]
        return *spread(entry.floats, typed), *[None] * ctx.kept

    @staticmethod
    def vmap(info: Any, axes: Any, call: Call, *inputs: Tensor) -> Any:
        rows = call.entry.are_rows((True,) * len(inputs))
        return _map(_Forward, info.batch_size, call, list(zip(inputs, axes[1:], rows)))


def _fill(call: Call, tensors: Sparse, shapes: Sequence[Sequence[int]]) -> list[Tensor]:
    return [
        torch.zeros(shape, dtype=torch.float32, device=call.place) if x is None else x
        for x, shape in zip(tensors, shapes, strict=True)
    ]


class _Backward(torch.autograd.Function):
    """Takes what `Call.split` divides, and gives the gradients and then any tangents."""

    @staticmethod
    def forward(call: Call, *operands: Any) -> tuple[Tensor, ...]:
        inputs, cotangents, sets, kept = call.split(operands)
        directions = [u for each in sets for u in each if u is not None]
        return tuple(call.backward(inputs, cotangents, directions, kept))

    @staticmethod
    def setup_context(ctx: Any, operands: Any, outputs: tuple[Tensor, ...]) -> None:
        ctx.call, ctx.shapes = operands[0], [x.shape for x in outputs]
        _save(ctx, operands[1:])

    @staticmethod
    def backward(ctx: Any, *outer: Tensor | None) -> Any:
        call = ctx.call
        inputs, cotangents, sets, kept = call.split(ctx.saved_tensors)
        for_inputs, for_cotangents, for_sets, _ = call.split(ctx.needs_input_grad[1:])
        # What meets a gradient is one more direction, and what meets a tangent is a cotangent.
        terms = [(cotangents, [spread(call.wanted, outer)])]
        if call.moving:
            terms.append((outer[sum(call.wanted) :], []))

        of_inputs: Sparse = [None] * len(inputs)
        of_cotangents: Sparse = [None] * len(cotangents)
        of_sets = [of_inputs] * len(sets)
        for seeds, more in terms:
            if all(seed is None for seed in seeds):
                continue
            if any(for_inputs) or (more and any(for_cotangents)):
                gradients, tangents = _derive(call, for_inputs, inputs, seeds, sets + more)
                of_inputs = _add(of_inputs, gradients)
                if more:
                    of_cotangents = [t if on else None for t, on in zip(tangents, for_cotangents)]
            for k, needed in enumerate(for_sets):
                if any(needed):
                    others = sets[:k] + sets[k + 1 :] + more
                    gradients, _ = _derive(call, list(map(bool, needed)), inputs, seeds, others)
                    of_sets[k] = _add(of_sets[k], gradients)
        of_directions = [x for mask, each in zip(call.moving, of_sets) for x in chosen(mask, each)]
        return None, *of_inputs, *of_cotangents, *of_directions, *[None] * len(kept)

    @staticmethod
    def jvp(ctx: Any, _: None, *changes: Tensor | None) -> Any:
        call, wanted = ctx.call, ctx.call.wanted
        inputs, cotangents, sets, _kept = call.split(ctx.saved_tensors)
        of_inputs, of_cotangents, of_sets, _kept = call.split(changes)
        variants = [[*sets, of_inputs]]
        variants += [[*sets[:k], change, *sets[k + 1 :]] for k, change in enumerate(of_sets)]
        gradients: Sparse = [None] * len(inputs)
        tangents: Sparse = [None] * len(cotangents)
        if any(wanted) and any(c is not None for c in of_cotangents):
            gradients, _tangents = _derive(call, wanted, inputs, of_cotangents, sets)
        for variant in variants:
            more = _derive(call, wanted, inputs, cotangents, variant)
            gradients, tangents = _add(gradients, more[0]), _add(tangents, more[1])
        return tuple(
            _fill(call, [*chosen(wanted, gradients), *(tangents if sets else ())], ctx.shapes)
        )

    @staticmethod
    def vmap(info: Any, axes: Any, call: Call, *operands: Tensor | None) -> Any:
        entry = call.entry
        rows = entry.are_rows((True,) * len(call.wanted)) + [True] * len(entry.influences)
        rows += [has_rows for mask in call.moving for has_rows in entry.are_rows(mask)]
        return _map(
            _Backward, info.batch_size, call, list(zip(operands, axes[1:], rows, strict=True))
        )


def _without_transforms(function: Any) -> Any:
    """PyTorch applies a function with `setup_context` some tens of microseconds more slowly."""

    def forward(ctx: Any, *operands: Any) -> Any:
        outputs = function.forward(*operands)
        function.setup_context(ctx, operands, outputs)
        return outputs

    methods = {"forward": forward, "backward": function.backward, "jvp": function.jvp}
    members = {name: staticmethod(method) for name, method in methods.items()}
    return type(function.__name__, (torch.autograd.Function,), members)


_PLAIN = {function: _without_transforms(function) for function in (_Forward, _Backward)}


def _apply(function: Any, call: Call, *operands: Tensor | None) -> Any:
    return (function if is_transformed() else _PLAIN[function]).apply(call, *operands)


class _Recorded(torch.autograd.Function):
    """`_Forward`, for `run_plainly`. Each Python call that it avoids saves half a microsecond."""

    @staticmethod
    def forward(ctx: Any, facts: tuple[Any, ...], *inputs: Tensor) -> tuple[Tensor, ...]:
        entry, place, items, wanted, frozen, token, addresses = ctx.facts = facts
        outputs = entry.passes(place, wanted).forward(items, inputs, frozen, token, addresses)
        if kept := outputs[len(entry.floats) :]:
            ctx.mark_non_differentiable(*kept)
            inputs += tuple(kept)
        ctx.to_save, ctx.materialize_grads = inputs, False
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> Any:
        ctx.call = Call(*ctx.facts[:-1])
        return _Forward.backward(ctx, *cotangents)


# `Function.apply` first looks for torch.func's wrappers, which takes microseconds.
_record: Any = super(torch.autograd.Function, _Recorded).apply
_requires_grad = attrgetter("requires_grad")


def run_plainly(entry: Entry, place: torch.device, inputs: list[Tensor], frozen: bool) -> Any:
    """The usual call: ordinary tensors of the kernel's own forms, with no tracer or transform.

    It gives the results as a caller gets them, or None for any other call.
    """
    if (
        is_transformed()
        or is_in_torch_dispatch_mode()
        or forward_ad._current_level >= 0
        or torch._C._is_tracing()
    ):
        return None
    items, addresses = entry.forms.locate(inputs, place.index)
    if items < 0:
        return None
    if torch.is_grad_enabled() and True in (wanted := tuple(map(_requires_grad, inputs))):
        outputs = _record((entry, place, items, wanted, frozen, new_token(), addresses), *inputs)
    else:
        outputs = entry.passes(place, ()).forward(items, inputs, frozen, 0, addresses)
    count = len(entry.floats)
    return outputs[0] if count == 1 else entry.signature.pack(outputs[:count])


def run(
    entry: Entry, place: torch.device, items: int, inputs: list[Tensor], frozen: bool
) -> Sequence[Tensor]:
    """Gives the kernel's results, without what it keeps."""
    wanted = tuple([x.requires_grad for x in inputs]) if torch.is_grad_enabled() else ()
    outputs: Sequence[Tensor]
    if torch.compiler.is_compiling():
        outputs = _operators.forward(entry, place, items, wanted, frozen, inputs)
    elif is_transformed():
        # Which gradients the transforms will ask for is not known yet.
        outputs = _Forward.apply(Call(entry, place, items, (), frozen), *inputs)
    elif any(wanted) or forward_ad._current_level >= 0:
        outputs = _PLAIN[_Forward].apply(
            Call(entry, place, items, wanted, frozen, new_token()), *inputs
        )
    else:
        return Call(entry, place, items, (), frozen).forward(inputs)
    return outputs[: len(entry.floats)]
