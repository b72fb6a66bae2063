"""A kernel's passes as PyTorch operators, for whatever traces or intercepts operations.

A pass that is launched directly is invisible to a tracer, which records only its empty results.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from phasec._launches import Mask, chosen
from phasec._passes import Entry


def _count_rows(entry: Entry, items: int, inputs: Sequence[Tensor]) -> int:
    """A graph may be run on other tensors than it was traced with, and nothing has checked them."""
    if len(inputs) != entry.count + len(entry.slots):
        raise ValueError(f"the graph was traced with other tensors than {entry.signature} reads")
    items = len(inputs[0]) if entry.rows else items
    for spec, (dtype, row), value in zip(entry.signature.arguments, entry.rows, inputs):
        if value.dtype is not dtype and (value.dtype, dtype) != (torch.int32, torch.uint32):
            raise TypeError(f"'{spec.name}' must be {spec.dtype}, not {value.dtype}")
        if value.shape != (items, *row):
            raise ValueError(
                f"'{spec.name}' must have the shape {[items, *row]}, not {list(value.shape)}"
            )
    return items


@torch.library.custom_op("phasec::forward", mutates_args=())
def _forward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    frozen: bool,
    inputs: list[Tensor],
) -> list[Tensor]:
    entry = Entry.find(key)
    items = _count_rows(entry, items, inputs)
    return entry.passes(place, tuple(wanted)).forward(items, inputs, frozen)


@_forward.register_fake
def _describe_forward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    frozen: bool,
    inputs: list[Tensor],
) -> list[Tensor]:
    entry = Entry.find(key)
    items = inputs[0].shape[0] if entry.rows else items
    results = entry.passes(place, tuple(wanted)).results
    return [torch.empty((items, *shape), dtype=dtype, device=place) for shape, dtype in results]


def forward(
    entry: Entry,
    place: torch.device,
    items: int,
    wanted: Mask,
    frozen: bool,
    inputs: Sequence[Tensor],
) -> list[Tensor]:
    """See `Passes.forward`."""
    key = entry.key
    # The graph may be run by another process and compiler, so it must keep nothing.
    if torch.compiler.is_exporting():
        key, wanted, frozen = entry.recipe, (), False
    mask = list(wanted) or [False] * len(inputs)
    outputs: list[Tensor] = _forward(key, place, items, mask, frozen, list(inputs))
    return outputs


@torch.library.custom_op("phasec::backward", mutates_args=())
def _backward(
    key: str,
    place: torch.device,
    items: int,
    masks: list[bool],
    inputs: list[Tensor],
    cotangents: list[Tensor | None],
    directions: list[Tensor],
    kept: list[Tensor],
) -> list[Tensor]:
    """`masks` has the wanted inputs, and then the moving ones of each set."""
    entry, count = Entry.find(key), len(inputs)
    items = _count_rows(entry, items, inputs)
    wanted, *moving = (tuple(masks[i : i + count]) for i in range(0, len(masks), count))
    moved = [x for mask in moving for x in chosen(mask, inputs)]
    shapes = [(items, *spec.shape) for spec in chosen(entry.floats, entry.signature.results)]
    if (
        any(c is not None and c.shape != shape for c, shape in zip(cotangents, shapes, strict=True))
        or any(u.shape != x.shape for u, x in zip(directions, moved, strict=True))
        or any(len(x) != items for x in kept)
    ):
        raise ValueError("a gradient must have the shape of the tensor that it belongs to")
    passes = entry.passes(place, wanted, tuple(moving))
    return passes.backward(items, inputs, cotangents, directions, kept)


@_backward.register_fake
def _describe_backward(
    key: str,
    place: torch.device,
    items: int,
    masks: list[bool],
    inputs: list[Tensor],
    cotangents: list[Tensor | None],
    directions: list[Tensor],
    kept: list[Tensor],
) -> list[Tensor]:
    entry = Entry.find(key)
    shapes = [tuple(x.shape) for x in chosen(masks, inputs)]
    if directions:
        shapes += [(items, *spec.shape) for spec in chosen(entry.floats, entry.signature.results)]
    return [torch.empty(shape, dtype=torch.float32, device=place) for shape in shapes]


def backward(
    key: str,
    place: torch.device,
    items: int,
    wanted: Sequence[bool],
    moving: Sequence[Mask],
    *tensors: Sequence[Tensor | None],
) -> list[Tensor]:
    """`tensors` are as for `Passes.backward`."""
    masks = [on for mask in (wanted, *moving) for on in mask]
    outputs: list[Tensor] = _backward(key, place, items, masks, *map(list, tensors))
    return outputs


def _save(ctx: Any, inputs: Any, output: list[Tensor]) -> None:
    ctx.key, ctx.place, ctx.items, wanted, _, tensors = inputs
    kept = output[len(Entry.find(ctx.key).floats) :]
    if kept:
        ctx.mark_non_differentiable(*kept)
    needed = [x.requires_grad for x in tensors]
    # A graph that was traced for other gradients keeps other values.
    if not all(chosen(needed, wanted)):
        wanted, kept = needed, []
    ctx.wanted = wanted
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors, *kept)


def _differentiate(ctx: Any, cotangents: list[Tensor | None]) -> Any:
    entry, saved, wanted = Entry.find(ctx.key), ctx.saved_tensors, ctx.wanted
    inputs, kept = saved[: len(wanted)], saved[len(wanted) :]
    floats = chosen(entry.floats, cotangents)
    gradients = backward(ctx.key, ctx.place, ctx.items, wanted, (), inputs, floats, (), kept)
    return None, None, None, None, None, entry.assign(wanted, gradients, floats)


_forward.register_autograd(_differentiate, setup_context=_save)
