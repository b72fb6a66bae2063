"""A kernel's passes as PyTorch operators, for whatever traces or intercepts operations.

A pass that is launched directly is invisible to a tracer, which records only its empty results.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from phasec._passes import Entry, Passes


def of_floats(entry: Entry, outputs: Sequence[Any]) -> list[Any]:
    results = entry.signature.results
    return [x for spec, x in zip(results, outputs, strict=False) if spec.dtype.startswith("float")]


def save(ctx: Any, entry: Entry, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
    kept = outputs[len(entry.signature.results) :]
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs, *kept)
    if kept:
        ctx.mark_non_differentiable(*kept)


def _find_entry(key: str) -> Entry:
    if (entry := Entry.known.get(key)) is None:
        raise RuntimeError(
            "a traced graph runs a Phase kernel only while a module with that kernel exists in "
            "this process"
        )
    return entry


def _find(key: str, place: torch.device, wanted: list[bool], moving: Sequence[bool] = ()) -> Passes:
    return _find_entry(key).passes(place, tuple(wanted), tuple(moving))


def _count_rows(key: str, items: int, inputs: Sequence[Tensor]) -> int:
    """A graph may be run on other tensors than it was traced with, and nothing has checked them."""
    entry = _find_entry(key)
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
def forward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    frozen: bool,
    inputs: list[Tensor],
) -> list[Tensor]:
    return _find(key, place, wanted).forward(_count_rows(key, items, inputs), inputs, frozen)


@forward.register_fake
def _describe_forward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    frozen: bool,
    inputs: list[Tensor],
) -> list[Tensor]:
    results = _find(key, place, wanted).results
    items = inputs[0].shape[0] if _find_entry(key).rows else items
    return [torch.empty((items, *shape), dtype=dtype, device=place) for shape, dtype in results]


@torch.library.custom_op("phasec::backward", mutates_args=())
def _backward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    moving: list[bool],
    inputs: list[Tensor],
    kept: list[Tensor],
    cotangents: list[Tensor | None],
    directions: list[Tensor],
) -> list[Tensor]:
    items = _count_rows(key, items, inputs)
    if any(len(x) != items for x in (*kept, *cotangents) if x is not None):
        raise ValueError(f"the gradients of the results must have {items} rows, as the inputs do")
    passes = _find(key, place, wanted, moving if directions else ())
    return passes.backward(items, inputs, kept, cotangents, directions)


@_backward.register_fake
def _describe_backward(
    key: str,
    place: torch.device,
    items: int,
    wanted: list[bool],
    moving: list[bool],
    inputs: list[Tensor],
    kept: list[Tensor],
    cotangents: list[Tensor | None],
    directions: list[Tensor],
) -> list[Tensor]:
    shapes = [tuple(x.shape) for x, on in zip(inputs, wanted, strict=True) if on]
    if directions:
        entry = _find_entry(key)
        shapes += [(items, *spec.shape) for spec in of_floats(entry, entry.signature.results)]
    return [torch.empty(shape, dtype=torch.float32, device=place) for shape in shapes]


def backward(
    entry: Entry,
    place: torch.device,
    items: int,
    wanted: Sequence[bool],
    inputs: Sequence[Tensor],
    kept: Sequence[Tensor],
    cotangents: Sequence[Tensor | None],
    moving: Sequence[bool] = (),
    directions: Sequence[Tensor] = (),
) -> list[Tensor]:
    """See `Passes.backward`."""
    lists = wanted, moving or [False], inputs, kept, cotangents, directions
    outputs: list[Tensor] = _backward(entry.key, place, items, *map(list, lists))
    return outputs


def _save_traced(ctx: Any, inputs: Any, output: list[Tensor]) -> None:
    key, ctx.place, ctx.items, ctx.wanted, _, tensors = inputs
    ctx.entry = _find_entry(key)
    ctx.needed = [x.requires_grad for x in tensors]
    save(ctx, ctx.entry, tensors, output)


def _differentiate_traced(ctx: Any, cotangents: list[Tensor | None]) -> Any:
    entry, saved, wanted = ctx.entry, list(ctx.saved_tensors), ctx.wanted
    inputs, kept = saved[: len(wanted)], saved[len(wanted) :]
    if any(needed and not on for needed, on in zip(ctx.needed, wanted, strict=True)):
        # The graph was traced for other gradients, and so kept other values.
        wanted = ctx.needed
        outputs = forward(entry.key, ctx.place, ctx.items, wanted, False, inputs)
        kept = outputs[len(entry.signature.results) :]
    floats = of_floats(entry, cotangents)
    gradients = backward(entry, ctx.place, ctx.items, wanted, inputs, kept, floats)
    return None, None, None, None, None, entry.assign(wanted, gradients, floats)


forward.register_autograd(_differentiate_traced, setup_context=_save_traced)
