"""What DLPack leaves to each array library: making arrays, and choosing a stream."""

import sys
from typing import Any

import numpy as np

from phasec import _core


class Library:
    """One that follows the array API standard, such as JAX.

    DLPack orders its arrays before the default stream. Its own stream is unknown, so a call waits.
    """

    waits = True

    def __init__(self, namespace: Any) -> None:
        self.namespace = namespace

    def view(self, array: Any) -> _core.View:
        return _core.View(array)

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return self.namespace.empty(shape, dtype=getattr(self.namespace, dtype), device=like.device)

    def convert(self, value: Any, dtype: str, like: Any) -> Any:
        xp = self.namespace
        return xp.asarray(value, dtype=getattr(xp, dtype), device=like.device)

    def dense_copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        xp = self.namespace
        flat = xp.reshape(xp.broadcast_to(array, shape), (-1,))
        return xp.asarray(flat, copy=True)

    def stream(self, like: Any) -> tuple[int, object]:
        """The handle of the stream to work in, and what keeps it alive."""
        return 0, None

    def check_untraced(self, kernel: str) -> None:
        """Refuses a call that a tracer would not see. One that has no real arrays needs no test."""

    def wants_derivative(self, array: Any) -> bool:
        return False


class NumPy(Library):
    waits = False

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        return self.namespace.empty(shape, dtype)

    def convert(self, value: Any, dtype: str, like: Any) -> Any:
        return self.namespace.asarray(value, dtype)

    def view(self, array: Any) -> _core.View:
        return _core.View(np.asarray(array))

    def dense_copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        return self.namespace.broadcast_to(array, shape).copy(order="C")


class CuPy(NumPy):
    def view(self, array: Any) -> _core.View:
        return _core.View(array.__dlpack__(stream=-1))

    def empty(self, shape: tuple[int, ...], dtype: str, like: Any) -> Any:
        with like.device:
            return super().empty(shape, dtype, like)

    def convert(self, value: Any, dtype: str, like: Any) -> Any:
        with like.device:
            return super().convert(value, dtype, like)

    def dense_copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        with array.device:
            return super().dense_copy(array, shape)

    def stream(self, like: Any) -> tuple[int, object]:
        current = self.namespace.cuda.get_current_stream(like.device.id)
        return current.ptr, current


class PyTorch(Library):
    waits = False

    def view(self, array: Any) -> _core.View:
        return _core.View(self.namespace.to_dlpack(array.resolve_neg()))

    def dense_copy(self, array: Any, shape: tuple[int, ...]) -> Any:
        return array.detach().expand(shape).clone(memory_format=self.namespace.contiguous_format)

    def stream(self, like: Any) -> tuple[int, object]:
        if not like.is_cuda:
            return 0, None
        return self.namespace._C._cuda_getCurrentRawStream(like.get_device()), None

    def check_untraced(self, kernel: str) -> None:
        torch = self.namespace
        tracers = sys.modules.get("torch.fx.experimental.proxy_tensor")
        has_modes = torch.utils._python_dispatch.is_in_torch_dispatch_mode()
        if torch.jit.is_tracing() or (has_modes and tracers and tracers.get_proxy_mode()):
            raise NotImplementedError(
                f"PyTorch cannot trace {kernel}; it can trace the calls of a phasec.torch.Module, "
                "with torch.compile or make_fx"
            )

    def wants_derivative(self, array: Any) -> bool:
        forward_ad = self.namespace.autograd.forward_ad
        if forward_ad._current_level >= 0 and forward_ad.unpack_dual(array).tangent is not None:
            return True
        return bool(array.requires_grad and self.namespace.is_grad_enabled())


NUMPY = NumPy(np)


def library_of(value: Any) -> Library | None:
    """None for what is not an array."""
    if isinstance(value, np.ndarray | np.generic):
        return NUMPY
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        return PyTorch(torch)
    if (cupy := sys.modules.get("cupy")) and isinstance(value, cupy.ndarray):
        return CuPy(cupy)
    if hasattr(value, "__dlpack__") and hasattr(value, "__array_namespace__"):
        return Library(value.__array_namespace__())
    return None


def view_of(name: str, library: Library, array: Any, dtype: str) -> _core.View:
    try:
        view = library.view(array)
    except (TypeError, BufferError, RuntimeError) as problem:
        raise TypeError(
            f"'{name}' must be a plain array of {dtype}, and DLPack cannot share this "
            f"{type(array).__name__} of {array.dtype}"
        ) from problem
    if view.dtype != dtype:
        raise TypeError(f"'{name}' must be {dtype}, not {view.dtype}")
    return view


def from_numbers(name: str, value: object, dtype: str) -> Any:
    """A Python number, or lists of them, as a NumPy array. An integer must keep its value."""
    given = np.asarray(value)
    if given.dtype.kind in "biuf":
        converted = given.astype(dtype)
        if converted.dtype.kind == "f" or (converted == given).all():
            return converted
    raise TypeError(f"'{name}' must be an array of {dtype}, or such numbers, not {value!r:.60}")
