"""An entry as a differentiable function, both eagerly and under `torch.compile`."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from phasec import _operators
from phasec._passes import Entry, Mask, dtype_name
from phasec._runner import open_device, warn_of_cpu


class _Call(NamedTuple):
    entry: Entry
    place: torch.device
    items: int
    wanted: Mask
    frozen: bool
    # Tells this call from all others.
    token: object = None

    def forward(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        entry, place, items, wanted, frozen, token = self
        if torch.compiler.is_compiling() or is_in_torch_dispatch_mode():
            mask = list(wanted) or [False] * len(inputs)
            outputs: list[Tensor]
            outputs = _operators.forward(entry.key, place, items, mask, frozen, list(inputs))
            return outputs
        return entry.passes(place, wanted).forward(items, inputs, frozen, token)

    def backward(
        self,
        inputs: Sequence[Tensor],
        kept: Sequence[Tensor],
        cotangents: Sequence[Tensor | None],
        moving: Mask = (),
        directions: Sequence[Tensor] = (),
    ) -> list[Tensor]:
        entry, place, items, wanted, _, token = self
        if is_in_torch_dispatch_mode():
            return _operators.backward(
                entry, place, items, wanted, inputs, kept, cotangents, moving, directions
            )
        passes = entry.passes(place, wanted, moving)
        return passes.backward(
            items, inputs, kept, cotangents, directions, None if moving else token
        )


class _Forward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: _Call, *inputs: Tensor) -> tuple[Tensor, ...]:
        ctx.call = call
        outputs = call.forward(inputs)
        _operators.save(ctx, call.entry, inputs, outputs)
        return tuple(outputs)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor | None) -> Any:
        call, saved = ctx.call, ctx.saved_tensors
        inputs, kept = saved[: len(call.wanted)], saved[len(call.wanted) :]
        floats = _operators.of_floats(call.entry, cotangents)
        if torch.is_grad_enabled():
            gradients = _Backward.apply(call, kept, *inputs, *floats)
        else:
            gradients = call.backward(inputs, kept, floats)
        return None, *call.entry.assign(call.wanted, gradients, floats)


class _Backward(torch.autograd.Function):
    """The backward pass, as a function of the inputs and the cotangents."""

    @staticmethod
    def forward(ctx: Any, call: _Call, kept: Any, *tensors: Any) -> tuple[Tensor, ...]:
        ctx.call = call
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return tuple(call.backward(tensors[: len(call.wanted)], kept, tensors[len(call.wanted) :]))

    @staticmethod
    def backward(ctx: Any, *directions: Tensor | None) -> Any:
        """u . (J^T c) is c . (J u), whose derivative by c is the tangent J u."""
        call, saved = ctx.call, ctx.saved_tensors
        inputs, cotangents = saved[: len(call.wanted)], saved[len(call.wanted) :]
        rest = iter(directions)
        moving = tuple(on and next(rest) is not None for on in call.wanted)
        given = [u for u in directions if u is not None]
        if not given or not call.items:
            return (None,) * (2 + len(saved))
        with torch.no_grad():
            # Tangents enter products as f16 too, so directions are brought near 1.
            peak = torch.stack([u.abs().max() for u in given]).max().clamp(min=1e-30)
            outputs = call.backward(inputs, (), cotangents, moving, [u / peak for u in given])
            torch._foreach_mul_(outputs, peak)
        if torch.is_grad_enabled():
            sources = [x for x in (*saved, *directions) if x is not None]
            outputs = [_Last.apply(x, *sources) for x in outputs]
        tangents = outputs[len(directions) :]
        of_cotangents = [
            None if c is None else t for c, t in zip(cotangents, tangents, strict=True)
        ]
        return None, None, *call.entry.assign(call.wanted, outputs, cotangents), *of_cotangents


class _Last(torch.autograd.Function):
    """Makes a further derivative an error, where it would otherwise be taken as zero."""

    @staticmethod
    def forward(ctx: Any, value: Tensor, *sources: Tensor) -> Tensor:
        return value.detach()

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> Any:
        raise NotImplementedError(
            "PyTorch can differentiate a Phase kernel twice; take any further derivative in "
            "the kernel, with grad or jvp"
        )


def _check_arguments(entry: Entry, values: list[Any], place: torch.device) -> list[Tensor]:
    checked = []
    for spec, (dtype, _), value in zip(entry.signature.arguments, entry.rows, values, strict=True):
        if not isinstance(value, Tensor):
            raise TypeError(f"'{spec.name}' must be a torch.Tensor, not {type(value).__name__}")
        if value.dtype is not dtype and (value.dtype, dtype) != (torch.int32, torch.uint32):
            floats = value.is_floating_point() and dtype.is_floating_point
            if not (floats and torch.is_autocast_enabled(place.type)):
                raise TypeError(f"'{spec.name}' must be {spec.dtype}, not {dtype_name(value)}")
            value = value.to(dtype)
        checked.append(value)
    return checked


def _are_rows(entry: Entry, args: Sequence[Any]) -> bool:
    """Whether the arguments are already what the kernel takes, as most are."""
    if not args or len(args) != len(entry.rows):
        return False
    for (dtype, row), value in zip(entry.rows, args):
        if not isinstance(value, Tensor) or value.dtype is not dtype or not value.ndim:
            return False
        if value.shape != (args[0].shape[0], *row):
            return False
    return True


def _run(
    entry: Entry, place: torch.device, items: int, inputs: list[Tensor], frozen: bool
) -> Sequence[Tensor]:
    """Gives the kernel's results, without what it keeps."""
    wanted = tuple([x.requires_grad for x in inputs]) if torch.is_grad_enabled() else ()
    outputs: Sequence[Tensor]
    # In forward mode, PyTorch refuses a tangent only if it sees the call.
    if not torch.compiler.is_compiling() and (any(wanted) or forward_ad._current_level >= 0):
        outputs = _Forward.apply(_Call(entry, place, items, wanted, frozen, object()), *inputs)
    else:
        outputs = _Call(entry, place, items, wanted if any(wanted) else (), frozen).forward(inputs)
    return outputs[: len(entry.signature.results)]


def call(
    entry: Entry,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    tensors: list[Tensor],
    place: torch.device,
    frozen: bool,
) -> Any:
    """Runs the kernel on a caller's arguments, with a tensor for each of the entry's slots."""
    signature = entry.signature
    if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        raise NotImplementedError(
            "torch.jit.trace cannot record a Phase kernel; use torch.compile or make_fx"
        )
    if not kwargs and _are_rows(entry, args):
        return signature.pack(_run(entry, place, args[0].shape[0], [*args, *tensors], frozen))
    if not signature.arguments:
        items = signature.count_items(args, kwargs)
        return signature.pack(_run(entry, place, items, tensors, frozen))

    values = _check_arguments(entry, signature.bind(args, kwargs), place)
    batch = signature.batch_shape([value.shape for value in values])
    items, inputs = math.prod(batch), []
    for spec, value in zip(signature.arguments, values, strict=True):
        if len(batch) != 1 or value.dim() == len(spec.shape):
            value = value.expand(batch + spec.shape).reshape(items, *spec.shape)
        inputs.append(value)
    results = _run(entry, place, items, inputs + tensors, frozen)
    if len(batch) != 1:
        results = [x.view(batch + spec.shape) for spec, x in zip(signature.results, results)]
    return signature.pack(results)


class Base(torch.nn.Module):
    """What the modules of `phasec.torch` and `phasec.tcnn` share."""

    _entries: dict[Any, Entry]
    _frozen = False

    def _describe(self) -> None:
        """Sets `_entries`, which cannot be pickled."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return {k: v for k, v in state.items() if k not in ("_entries", "_updaters", "_frozen")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)  # type: ignore[no-untyped-call]
        self._describe()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        """Promises that no tensor changes meanwhile, so a GPU makes its f16 copies only once."""
        before, self._frozen = self._frozen, True
        self._thaw()
        try:
            yield
        finally:
            self._frozen = before
            self._thaw()

    def _thaw(self) -> None:
        for entry in self._entries.values():
            entry.thaw()


def choose_place(device: object) -> tuple[torch.device, bool]:
    """Where a new module's tensors go, and whether the GPU is simulated."""
    if device == "cuda-sim":
        return torch.device("cpu"), True
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        if device == "cpu" and open_device(None).is_gpu:
            warn_of_cpu(f"PyTorch {torch.__version__} cannot use the GPU")
    if str(device) == "cuda" and torch.cuda.is_available():
        device = f"cuda:{torch.cuda.current_device()}"
    return torch.device(open_device(device).place), False
