"""A program with its tensors on a device."""

import functools
import math
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phasec import _core
from phasec._arrays import NUMPY, Library, from_numbers, library_of, view_of
from phasec._program import (
    BACKGROUND,
    PROGRESS,
    SEED,
    Consts,
    HostArray,
    Program,
    Source,
    check_progress,
    externs_read,
    refuse_unsupplied,
    take_stored,
    to_numpy,
)
from phasec._runner import Device, Runner, check_items, open_device
from phasec._signature import Signature
from phasec._steps import Steps


class _Shared:
    """What a model's kernels and tensors have in common."""

    def __init__(self, runner: Runner, request: _core.Request) -> None:
        self.runner = runner
        self.steps = Steps(runner)
        self.unsupplied = {spec.name for spec in runner.specs if spec.must_be_supplied}
        # A compiled kernel may read only an extern's f16 copy, so its plan cannot tell.
        self._externs = externs_read(request.outline()) if self.unsupplied else {}
        # Whether a tensor has been written since its f16 copies were made.
        self.is_stale = False
        # Closing the runner waits for its last stream. Attributes are released in this order.
        self.stream_owner: object = None

    def check_supplied(self, program: str) -> None:
        if self.unsupplied:
            missing = self.unsupplied & self._externs[program]
            refuse_unsupplied(program, missing, "assign model.tensors['{}']")


class Kernel:
    """A kernel, or one step of a train block.

    Each argument has the shape `[..., row]`. Results are arrays of the arguments' library, in a
    named tuple if there are several. A step gives None, and also takes `progress`: the part of
    the training that is done, from 0 to 1.
    """

    def __init__(self, shared: _Shared, program: _core.Program) -> None:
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


class Tensors(Mapping[str, HostArray]):
    """A model's tensors by name. Reading one gives a NumPy copy, and assigning writes it."""

    def __init__(self, shared: _Shared, roles: Iterable[str]) -> None:
        self._shared = shared
        self._indices = {s.name: i for i, s in enumerate(shared.runner.specs) if s.role in roles}

    def __iter__(self) -> Iterator[str]:
        return iter(self._indices)

    def __len__(self) -> int:
        return len(self._indices)

    def __contains__(self, name: object) -> bool:
        return name in self._indices

    def _index(self, name: str) -> int:
        if name not in self._indices:
            raise KeyError(f"there is no '{name}'; the model has {', '.join(self)}")
        return self._indices[name]

    def __getitem__(self, name: str) -> HostArray:
        self._index(name)
        return to_numpy(self._shared.runner.native.read(name))

    def __setitem__(self, name: str, value: Any) -> None:
        shared, index = self._shared, self._index(name)
        spec, place = shared.runner.specs[index], shared.runner.device.place
        if (library := library_of(value)) is None:
            library, value = NUMPY, from_numbers(name, value, spec.dtype)
        view = view_of(name, library, value, spec.dtype)
        spec.check(view.dtype, view.shape)
        if view.place not in ("cpu", place):
            raise ValueError(f"'{name}' must be on the host or on {place}, not on {view.place}")
        if not view.dense:
            view = library.view(library.dense_copy(value, spec.shape))
        stream, owner = library.stream(value)
        shared.runner.native.write(index, view, view.place == "cpu", stream)
        shared.stream_owner = owner
        shared.is_stale |= spec.role != "extern" or len(spec.shape) > 1
        shared.unsupplied.discard(name)
        if name in Steps.COUNTERS:
            shared.steps.restart()
        if library.waits:
            shared.runner.native.synchronize()


class Parameters(Tensors):
    """Assigning one also restarts what kernels read in its place, such as its average."""

    def __init__(self, shared: _Shared, program: Program, tensors: Tensors) -> None:
        super().__init__(shared, ["param"])
        self._served, self._tensors = functools.cache(program.served), tensors

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if (state := self._served().get(name, "")) in self._tensors:
            self._tensors[state] = self[name].reshape(self._tensors[state].shape)


class Model:
    """What `compile` and `load` give. Its kernels and train blocks are also its attributes."""

    kernels: dict[str, Kernel]
    parameters: Tensors
    tensors: Tensors
    """Every param, state and extern."""

    def __init__(self, program: Program, device: Device, names: Iterable[str] | None) -> None:
        if names is None:
            names = program.entries()
        request = program.request([names] if isinstance(names, str) else names)
        runner = Runner(device, request)
        self._program, self._shared = program, _Shared(runner, request)
        self.kernels = {
            each.name: Kernel(self._shared, each)
            for each in runner.plan.programs
            if not each.name.startswith("@")
        }
        self.tensors = Tensors(self._shared, ["param", "state", "extern"])
        self.parameters = Parameters(self._shared, program, self.tensors)

    def __getattr__(self, name: str) -> Kernel:
        kernels: dict[str, Kernel] = self.__dict__.get("kernels", {})
        if name not in kernels:
            raise AttributeError(f"the model has no kernel '{name}'; it has {list(kernels)}")
        return kernels[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has every tensor that has a value, and is compiled for the same device."""
        tensors = {n: self.tensors[n] for n in self.tensors if n not in self._shared.unsupplied}
        return _restore, (self._program, self.device, list(self.kernels), tensors)

    def __repr__(self) -> str:
        return f"<phasec.Model {self._program.path} on {self.device}: {', '.join(self.kernels)}>"

    @property
    def device(self) -> str:
        return self._shared.runner.device.name

    @property
    def source(self) -> str:
        return self._program.text

    @property
    def loss(self) -> float:
        """The last step's mean loss. This waits for the device."""
        return float(self.tensors["training.loss"].item())

    @property
    def progress(self) -> float:
        """The part of the training that is done, from 0 to 1. Schedules follow it."""
        return float(self.tensors[PROGRESS].item())

    @progress.setter
    def progress(self, value: float) -> None:
        self._shared.runner.native.set(PROGRESS, check_progress(value))

    @property
    def steps(self) -> int:
        """The steps that have been taken, also before the model was saved."""
        return self._shared.steps.read()[0]

    @property
    def skipped_steps(self) -> int:
        """Those of them that moved nothing, since their gradients were not finite."""
        return self._shared.steps.read()[1]

    def synchronize(self) -> None:
        """Waits for the work that has been queued, and reports its faults."""
        self._shared.runner.native.synchronize()

    def save(self, path: Source) -> None:
        """Writes a model file, atomically. `load` and the command line read it."""
        externs = {name: self.tensors[name] for name in (SEED, PROGRESS, BACKGROUND)}
        metadata = dict(self._program.with_externs(externs).metadata)
        if self._shared.steps.queued:
            # Nobody has timed these steps.
            metadata["phasec.seconds"] = "0"
        self._shared.runner.native.save(os.fspath(path), metadata)
        self._shared.steps.check()

    def _write(self, arrays: Mapping[str, HostArray]) -> None:
        for name, array in arrays.items():
            if name in self.tensors:
                self.tensors[name] = array

    def _supply(self, externs: Mapping[str, Any]) -> None:
        declared = Tensors(self._shared, ["extern"])
        for name, value in externs.items():
            declared[name] = value

    def _initialize(self) -> None:
        self._shared.runner.run("@init")
        self._refresh()

    def _refresh(self) -> None:
        self._shared.runner.native.refresh()
        self._shared.is_stale = False


def _restore(
    program: Program, device: str, kernels: list[str], tensors: Mapping[str, HostArray]
) -> Model:
    model = Model(program, open_device(device), kernels)
    model._write(tensors)
    model._refresh()
    return model


def start(
    program: Program,
    device: Device,
    kernels: Iterable[str] | None,
    seed: int,
    externs: Mapping[str, Any] | None,
) -> Model:
    model = Model(program, device, kernels)
    model._write(program.first_externs(seed, trained=False))
    model._supply(externs or {})
    model._shared.check_supplied("@init")
    model._initialize()
    return model


def compile(
    source: Source,
    consts: Consts | None = None,
    device: object = None,
    *,
    kernels: Iterable[str] | None = None,
    seed: int = 0,
    precision: str | None = None,
    externs: Mapping[str, Any] | None = None,
) -> Model:
    """Compiles Phase source, or the file at a path, and gives its tensors their initial values.

    `device` is "cuda", "cuda:N", "cpu" or "cuda-sim"; by default a GPU if there is one. `kernels`
    names the kernels and train blocks to compile; by default all. `precision` is what a GPU rounds
    to: "f16", "bf16" or "f32"; by default f16, or a model file's own. `externs` has values for the
    program's externs, by path.
    """
    opened = open_device(device)
    program = Program.of(source, consts, opened.is_gpu).with_precision(precision)
    return start(program, opened, kernels, seed, externs)


def load(
    path: Source,
    consts: Consts | None = None,
    device: object = None,
    *,
    kernels: Iterable[str] | None = None,
    seed: int | None = None,
    precision: str | None = None,
    externs: Mapping[str, Any] | None = None,
) -> Model:
    """Opens a model file. The other arguments are those of `compile`; the seed is the file's."""
    program, tensors = Program.read(path, consts)
    defaults = program.first_externs(seed, trained=True)
    model = Model(program.with_precision(precision), open_device(device), kernels)
    model._write(take_stored(path, model._shared.runner.specs, tensors) | defaults)
    model._supply(externs or {})
    model._refresh()
    return model
