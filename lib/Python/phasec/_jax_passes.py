"""A kernel's passes as a JAX primitive, with its derivatives, its transposes and its batching.

`_launches` explains why each derivative of a backward pass is a sum of other backward passes.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import jax
import jax.numpy as jnp
from jax.experimental.buffer_callback import buffer_callback
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from phasec import _core
from phasec._launches import HostEntry, Launches, Mask, chosen, spread
from phasec._runner import Device, check_items, open_device

Shapes = Sequence[jax.ShapeDtypeStruct]
# Takes the device, the stream, and the addresses of the operands and of the results.
Work = Callable[[Device, int, list[int], list[int]], None]

_shaped: Callable[..., jax.ShapeDtypeStruct] = jax.ShapeDtypeStruct


def run_natively(
    work: Work, home: Device, operands: Sequence[Any], fresh: Shapes, updated: Sequence[Any] = ()
) -> list[jax.Array]:
    """Calls `work` from XLA, on its buffers. Its results are `updated`, in place, and `fresh`."""

    def callback(context: Any, results: Any, *buffers: Any) -> None:
        views = [_core.View(buffer) for buffer in (*buffers[: len(operands)], *results)]
        place = views[-1].place
        device = home if place == home.place else open_device(place)
        addresses = [view.address for view in views]
        stream = context.stream if device.is_gpu else 0
        work(device, stream, addresses[: len(operands)], addresses[len(operands) :])

    shapes = [*(_shaped(x.shape, x.dtype) for x in updated), *fresh]
    aliases = {len(operands) + i: i for i in range(len(updated))}
    results: list[jax.Array] = buffer_callback(callback, shapes, input_output_aliases=aliases)(
        *operands, *updated
    )
    return results


class Entry(HostEntry):
    """It is compiled for `home` while it is traced, and again if XLA runs it elsewhere."""

    def __init__(self, home: Device, *facts: Any) -> None:
        super().__init__(*facts)
        self.home = home
        self._compiled: dict[tuple[str, Mask, tuple[Mask, ...]], Launches] = {}

    def launches(self, device: Device, wanted: Mask, moving: tuple[Mask, ...]) -> Launches:
        key = device.name, wanted, moving
        if key not in self._compiled:
            self._compiled[key] = Launches(self, device, wanted, moving)
        return self._compiled[key]


@dataclass(frozen=True)
class Call:
    """The operands are the inputs, cotangents for gradients, each set of directions, and kept values.

    Values keep what the gradients of `wanted` need. First tangents only pass that on, to their
    transpose.
    """

    entry: Entry
    items: int
    gives: Literal["values", "tangents", "gradients"] = "values"
    wanted: Mask = ()
    moving: tuple[Mask, ...] = ()

    @property
    def inputs(self) -> int:
        return self.entry.count + len(self.entry.slots)

    def split(self, operands: Sequence[Any]) -> tuple[Any, Any, list[list[Any]], Any]:
        first = self.inputs + len(self.entry.influences) * (self.gives == "gradients")
        rest = iter(operands[first:])
        sets = [spread(mask, rest) for mask in self.moving]
        return operands[: self.inputs], operands[self.inputs : first], sets, list(rest)

    def launches(self, device: Device | None = None) -> Launches:
        wanted = () if self.gives == "tangents" else self.wanted
        return self.entry.launches(device or self.entry.home, wanted, self.moving)


def _float_rows(call: Call) -> Shapes:
    specs = chosen(call.entry.floats, call.entry.signature.results)
    return [_shaped((call.items, *spec.shape), jnp.float32) for spec in specs]


def _describe(call: Call, inputs: Sequence[Any]) -> Shapes:
    if call.gives == "tangents":
        return _float_rows(call)
    if call.gives == "gradients":
        return [_shaped(x.shape, jnp.float32) for x in chosen(call.wanted, inputs)]
    return [_shaped((call.items, *s.shape), s.dtype) for s in call.launches().results]


def _compute(*operands: jax.Array, call: Call) -> list[jax.Array]:
    entry, items, launches = call.entry, call.items, call.launches()
    given, cotangents, sets, kept = call.split(operands)
    shapes = _describe(call, given)
    check_items(launches.name, items)
    if not items:
        return [jnp.zeros(shape.shape, shape.dtype) for shape in shapes]
    inputs = [x.astype(spec.dtype) for x, spec in zip(given, launches.arguments)]
    inputs += given[entry.count :]

    def forward(device: Device, stream: int, read: list[int], written: list[int]) -> None:
        call.launches(device).native.forward(items, read + written, stream, 0, 0)

    def backward(device: Device, stream: int, read: list[int], written: list[int]) -> None:
        call.launches(device).native.backward(items, read + written, stream, 0)

    if call.gives == "values":
        return run_natively(forward, entry.home, inputs, shapes)
    directions = [u for each in sets for u in each if u is not None]
    if call.gives == "tangents":
        return run_natively(backward, entry.home, inputs + directions, shapes)
    if launches.kept and not kept:
        kept = _compute(*given, call=replace(call, gives="values"))[len(entry.floats) :]
    seeds = [c.astype(s.dtype) for c, s in zip(cotangents, chosen(entry.floats, launches.results))]
    zeros = [jnp.zeros(shape.shape, shape.dtype) for shape in shapes]
    tangents = _float_rows(call) if sets else []
    read = [*inputs, *seeds, *directions, *kept]
    return run_natively(backward, entry.home, read, tangents, zeros)[: len(zeros)]


_pass: Any = Primitive("phasec")
_pass.multiple_results = True
_pass.def_impl(jax.jit(_compute, static_argnames="call"))
mlir.register_lowering(_pass, mlir.lower_fun(_compute, multiple_results=True))


def _evaluate_abstractly(*operands: Any, call: Call) -> Any:
    return [jax.core.ShapedArray(x.shape, x.dtype) for x in _describe(call, operands)]


def run(entry: Entry, items: int, inputs: Sequence[jax.Array]) -> list[jax.Array]:
    results: list[jax.Array] = _pass.bind(*inputs, call=Call(entry, items))
    return results


def _derive(
    call: Call,
    inputs: Sequence[Any],
    sets: Sequence[Sequence[Any]],
    cotangents: Sequence[Any] = (),
    wanted: Mask = (),
    kept: Sequence[Any] = (),
) -> Any:
    """Gradients if there are cotangents, or else tangents. None stands for a zero direction."""
    moving = tuple(tuple(u is not None for u in each) for each in sets)
    directions = [u.astype(jnp.float32) for each in sets for u in each if u is not None]
    call = Call(call.entry, call.items, "gradients" if cotangents else "tangents", wanted, moving)
    return _pass.bind(*inputs, *cotangents, *directions, *kept, call=call)


def _is_any(values: Sequence[Any]) -> bool:
    return any(value is not None for value in values)


def _instantiate(call: Call, rows: Sequence[Any]) -> list[Any]:
    pairs = zip(rows, _float_rows(call), strict=True)
    return [jnp.zeros(shape.shape, shape.dtype) if x is None else x for x, shape in pairs]


def _zero_like(value: Any) -> Any:
    return ad.Zero(jax.typeof(value).to_tangent_aval())


def _without_zeros(values: Sequence[Any]) -> list[Any]:
    return [None if isinstance(x, ad.Zero) or x.dtype == jax.dtypes.float0 else x for x in values]


def _differentiate_values(call: Call, inputs: Sequence[Any], directions: Sequence[Any]) -> Any:
    entry, moving = call.entry, tuple(u is not None for u in directions)
    if not any(moving) or not any(entry.floats):
        outputs = _pass.bind(*inputs, call=call)
        return outputs, list(map(_zero_like, outputs))
    outputs = _pass.bind(*inputs, call=replace(call, wanted=call.wanted or moving))
    kept = outputs[len(entry.floats) :] if call.wanted in ((), moving) else ()
    tangents = spread(entry.floats, _derive(call, inputs, [directions], (), moving, kept))
    if not call.wanted:
        outputs = outputs[: len(entry.floats)]
    tangents += [None] * (len(outputs) - len(tangents))
    return outputs, [
        _zero_like(x) if t is None else t.astype(x.dtype) for x, t in zip(outputs, tangents)
    ]


def _differentiate(primals: Sequence[Any], tangents: Sequence[Any], *, call: Call) -> Any:
    inputs, cotangents, sets, kept = call.split(primals)
    of_inputs, of_cotangents, of_sets, _ = call.split(_without_zeros(tangents))
    if call.gives == "values":
        return _differentiate_values(call, inputs, of_inputs)
    outputs = _pass.bind(*primals, call=call)
    wanted = call.wanted if cotangents else ()
    variants = [[*sets, of_inputs]]
    variants += [[*sets[:k], change, *sets[k + 1 :]] for k, change in enumerate(of_sets)]
    terms = [
        _derive(call, inputs, each, cotangents, wanted)
        for each in variants
        if all(map(_is_any, each))
    ]
    if _is_any(of_cotangents):
        terms.append(_derive(call, inputs, sets, _instantiate(call, of_cotangents), wanted, kept))
    if not terms:
        return outputs, list(map(_zero_like, outputs))
    return outputs, [functools.reduce(jnp.add, parts) for parts in zip(*terms)]


def _transpose(outer: Sequence[Any], *operands: Any, call: Call) -> Any:
    """A pass is linear in its cotangents, and in each set of directions."""
    inputs, cotangents, sets, kept = call.split(operands)
    _, in_cotangents, in_sets, _ = call.split(list(map(ad.is_undefined_primal, operands)))
    outer, more = _without_zeros(outer), []
    of_cotangents, of_sets = [None] * len(cotangents), [[None] * len(inputs) for _ in sets]
    if call.gives == "gradients":
        more = [spread(call.wanted, outer)]
    else:
        cotangents = _instantiate(call, outer)

    if _is_any(outer) and any(in_cotangents):
        tangents = _derive(call, inputs, sets + more)
        of_cotangents = [t if on else None for t, on in zip(tangents, in_cotangents)]
    for k, unknown in enumerate(in_sets):
        if _is_any(outer) and any(unknown):
            wanted, others = call.moving[k], sets[:k] + sets[k + 1 :] + more
            gradients = _derive(call, inputs, others, cotangents, wanted, () if others else kept)
            of_sets[k] = [x if on else None for x, on in zip(spread(wanted, gradients), unknown)]
    of_directions = [x for mask, each in zip(call.moving, of_sets) for x in chosen(mask, each)]
    return [None] * len(inputs) + of_cotangents + of_directions + [None] * len(kept)


def _map(operands: Sequence[Any], axes: Sequence[int | None], *, call: Call) -> Any:
    entry = call.entry
    _, cotangents, _, kept = call.split(operands)
    rows = entry.are_rows((True,) * call.inputs) + [True] * len(cotangents)
    rows += [has_rows for mask in call.moving for has_rows in entry.are_rows(mask)]
    rows += [True] * len(kept)
    mapped = [axis is not None for axis in axes]
    operands = [x if axis is None else jnp.moveaxis(x, axis, 0) for x, axis in zip(operands, axes)]
    size = chosen(mapped, operands)[0].shape[0]
    gives_rows = entry.are_rows(call.wanted) if call.gives == "gradients" else []

    def run_one(slices: Sequence[Any]) -> Any:
        merged = [x if part is None else part for x, part in zip(operands, spread(mapped, slices))]
        return _pass.bind(*merged, call=call)

    def fold(x: Any, is_mapped: bool) -> Any:
        x = x if is_mapped else jnp.broadcast_to(x, (size, *x.shape))
        return x.reshape(size * call.items, *x.shape[2:])

    # A tensor's gradient would be summed over the axis, and random numbers follow an item's place.
    if entry.is_random or not all(chosen(mapped, rows) + gives_rows):
        outputs = jax.lax.map(run_one, chosen(mapped, operands))
    else:
        folded = [fold(x, on) if has else x for x, on, has in zip(operands, mapped, rows)]
        outputs = _pass.bind(*folded, call=replace(call, items=size * call.items))
        outputs = [x.reshape(size, call.items, *x.shape[1:]) for x in outputs]
    return outputs, [0] * len(outputs)


_pass.def_abstract_eval(_evaluate_abstractly)
ad.primitive_jvps[_pass] = _differentiate
ad.primitive_transposes[_pass] = _transpose
batching.primitive_batchers[_pass] = _map
