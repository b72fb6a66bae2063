"""Binds a caller's tensors to an entry, and holds what all of the package's modules share."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _are_functorch_transforms_active as is_transformed
from torch.utils import _pytree
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from phasec._functions import run
from phasec._passes import Entry, as_held, dtype_name, is_capturing
from phasec._program import Spec
from phasec._runner import open_device, warn_of_cpu


class Results(tuple[Tensor, ...]):
    """Named results in an exported graph. Another process could not find a named tuple's type."""

    _names: list[str]

    @staticmethod
    def of(values: Any, names: list[str]) -> "Results":
        results = Results(values)
        results._names = names
        return results

    def __getattr__(self, name: str) -> Tensor:
        if name not in vars(self).get("_names", ()):
            raise AttributeError(f"there is no result '{name}'")
        return self[self._names.index(name)]


_pytree.register_pytree_node(
    Results,
    lambda results: (list(results), results._names),
    Results.of,
    serialized_type_name="phasec.Results",
)


def _narrow(spec: Spec, value: Tensor) -> Tensor:
    """To 32 bits. A tracer cannot look at the values, so there they saturate."""
    low, high = (0, (1 << 32) - 1) if spec.dtype == "uint32" else (-(1 << 31), (1 << 31) - 1)
    clamped = value.long().clamp(low, high)
    is_traced = torch.compiler.is_compiling() or is_in_torch_dispatch_mode() or is_transformed()
    if not (is_traced or is_capturing(value.device) or torch.equal(clamped, value.long())):
        raise ValueError(f"'{spec.name}' must lie from {low} to {high}, as {spec.dtype} does")
    return clamped.int()


def _convert(spec: Spec, dtype: torch.dtype, value: Any, place: torch.device) -> Tensor:
    """Takes any number that the argument's type can stand for."""
    if isinstance(value, (int, float, list)):
        value = torch.tensor(value, dtype=dtype if spec.is_float else None, device=place)
    if not isinstance(value, Tensor):
        raise TypeError(
            f"'{spec.name}' must be a torch.Tensor or a number, not {type(value).__name__}"
        )
    if value.dtype is dtype or (value.dtype, dtype) == (torch.int32, torch.uint32):
        return value
    if spec.is_float and not value.is_complex():
        return value.to(dtype)
    if value.is_floating_point() or value.is_complex() or dtype is torch.bool:
        raise TypeError(f"'{spec.name}' must be {spec.dtype}, not {dtype_name(value)}")
    return _narrow(spec, value)


def _bind_and_run(
    entry: Entry, values: list[Any], tensors: list[Tensor], place: torch.device, frozen: bool
) -> Sequence[Tensor]:
    signature = entry.signature
    values = [
        _convert(spec, dtype, value, place)
        for spec, (dtype, _), value in zip(signature.arguments, entry.rows, values, strict=True)
    ]
    batch = signature.batch_shape([value.shape for value in values])
    items, inputs = math.prod(batch), []
    for spec, value in zip(signature.arguments, values, strict=True):
        if len(batch) != 1 or value.dim() == len(spec.shape):
            value = value.expand(batch + spec.shape).reshape(items, *spec.shape)
        inputs.append(value)
    results = run(entry, place, items, inputs + tensors, frozen)
    if len(batch) != 1:
        results = [x.view(batch + spec.shape) for spec, x in zip(signature.results, results)]
    return results


def call(
    entry: Entry,
    args: Sequence[Any],
    kwargs: dict[str, Any],
    tensors: list[Tensor],
    place: torch.device,
    frozen: bool,
) -> Any:
    """Runs the kernel on a caller's arguments, with a tensor for each of the entry's slots.

    It takes all that `run_plainly` does not. Its f32 results take the type that the tensors
    have been cast to, or else that of an f64 argument.
    """
    signature, cast = entry.signature, None
    if torch.jit.is_tracing():  # type: ignore[attr-defined,no-untyped-call]
        raise NotImplementedError(
            "torch.jit.trace cannot record a Phase kernel; use torch.export or torch.compile"
        )
    if [x.dtype for x in tensors] != entry.held:
        cast = next(x.dtype for x, dtype in zip(tensors, entry.held) if x.dtype is not dtype)
        tensors = [as_held(slot.spec, x) for slot, x in zip(entry.slots, tensors)]
    if not signature.arguments:
        results = run(entry, place, signature.count_items(args, kwargs), tensors, frozen)
    else:
        values = signature.bind(args, kwargs)
        results = _bind_and_run(entry, values, tensors, place, frozen)
        if not cast and any(isinstance(x, Tensor) and x.dtype is torch.float64 for x in values):
            cast = torch.float64
    if cast:
        results = [x.to(cast) if x.dtype is torch.float32 else x for x in results]
    packed = signature.pack(results)
    if len(results) > 1 and torch.compiler.is_exporting():
        return Results.of(packed, list(packed._fields))
    return packed


class Base(torch.nn.Module):
    """What the modules of `phasec.torch` and `phasec.tcnn` share."""

    _entries: dict[Any, Entry]
    _frozen = False

    def _describe(self) -> None:
        """Sets `_entries`, which cannot be pickled."""
        raise NotImplementedError

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = super().__getstate__()  # type: ignore[no-untyped-call]
        return {
            k: v
            for k, v in state.items()
            if k not in ("_entries", "_hosted", "_updaters", "_frozen")
        }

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
