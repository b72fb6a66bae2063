"""Calls of a model's kernels and train blocks."""

import math
from typing import Any

from phasec import _core
from phasec._arrays import NUMPY, Library, from_numbers, library_of, view_of
from phasec._program import PROGRESS, check_progress
from phasec._runner import check_items
from phasec._signature import Signature
from phasec._tensors import Shared


class Kernel:
    """A kernel, or one step of a train block.

    Each argument has the shape `[..., row]`. Results are arrays of the arguments' library, in a
    named tuple if there are several. A step gives None, and also takes `progress`: the part of
    the training that is done, from 0 to 1.
    """

    def __init__(self, shared: Shared, program: _core.Program) -> None:
        self._shared = shared
        self._signature = Signature(program, shared.runner.specs)
        self._is_step = not program.is_call
        self._gives_floats = any(spec.is_float for spec in self._signature.results)

    def __repr__(self) -> str:
        return f"<{'train block' if self._is_step else 'kernel'} {self._signature}>"

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        signature, shared, progress = self._signature, self._shared, None
        shared.check_supplied(signature.name)
        if self._is_step and "progress" in kwargs and not signature.takes("progress"):
            progress = check_progress(kwargs.pop("progress"))
        if signature.arguments:
            values = signature.bind(args, kwargs)
            library, like = self._choose_library(values)
            library.check_untraced("a model's kernel")
            batch, views = self._view_arguments(values, library)
        elif self._is_step:
            signature.bind(args, kwargs)
            library, like, views, batch = NUMPY, None, [], (0,)
        else:
            like, views = kwargs.pop("like", None), []
            library, batch = library_of(like) or NUMPY, (signature.count_items(args, kwargs),)
            library.check_untraced("a model's kernel")

        items = math.prod(batch)
        check_items(signature.name, items)
        results = []
        for spec in signature.results:
            results.append(library.empty(batch + spec.shape, spec.dtype, like))
            views.append(library.view(results[-1]))
        if not signature.arguments and views:
            self._check_place("like", views[0])
        if items or self._is_step:
            stream, owner = library.stream(like)
            addresses = [view.address for view in views]
            if progress is not None:
                shared.runner.native.set(PROGRESS, progress, stream)
            shared.runner.run(signature.name, items, addresses, (), shared.is_stale, stream)
            shared.is_stale, shared.stream_owner = False, owner
            if library.waits:
                shared.runner.native.synchronize()
            if self._is_step:
                shared.assigned, shared.writes = None, shared.writes + 1
                shared.steps.count(signature.name, stream)
        return None if self._is_step else signature.pack(results)

    def _choose_library(self, values: list[Any]) -> tuple[Library, Any]:
        """That of the first array. Numbers and lists are converted to it."""
        chosen, like = None, None
        for value in values:
            if chosen := library_of(value):
                like = value
                break
        library = chosen or NUMPY
        for i, spec in enumerate(self._signature.arguments):
            if type(values[i]) is type(like) is not type(None):
                continue
            own = library_of(values[i])
            if own is None:
                numbers = from_numbers(spec.name, values[i], spec.dtype)
                values[i] = library.convert(numbers, spec.dtype, like)
            elif own.namespace is not library.namespace:
                raise TypeError(
                    f"'{spec.name}' must be an array of {library.namespace.__name__}, as the "
                    f"first is, not of {own.namespace.__name__}"
                )
        return library, like

    def _view_arguments(
        self, values: list[Any], library: Library
    ) -> tuple[tuple[int, ...], list[_core.View]]:
        signature, views = self._signature, []
        batch = signature.batch_shape([value.shape for value in values])
        check_items(signature.name, math.prod(batch))
        for spec, value in zip(signature.arguments, values, strict=True):
            if self._gives_floats and library.wants_derivative(value):
                raise ValueError(
                    f"'{spec.name}' asks for a derivative, and a model's kernel has none; call it "
                    "through a phasec.torch.Module, or detach the argument"
                )
            view = view_of(spec.name, library, value, spec.dtype)
            self._check_place(spec.name, view)
            is_whole = len(value.shape) == len(batch) + len(spec.shape)
            if not (is_whole and view.dense and self._is_aligned(view, spec.dtype, spec.shape)):
                view = library.view(library.dense_copy(value, batch + spec.shape))
            views.append(view)
        return batch, views

    def _is_aligned(self, view: _core.View, dtype: str, row: tuple[int, ...]) -> bool:
        """A GPU reads a row in the widest words that divide it."""
        size = 1 if dtype == "bool" else 2 if dtype == "float16" else 4
        if self._shared.runner.device.name != "cpu":
            size = math.gcd(size * math.prod(row), 16)
        return view.address % size == 0

    def _check_place(self, name: str, view: _core.View) -> None:
        place = self._shared.runner.device.place
        if view.place != place:
            raise ValueError(
                f"'{name}' must be on {place}, where the model is, not on {view.place}"
            )
