"""A program with its tensors on a device."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from phasec._cameras import transform_of
from phasec._kernel import Kernel
from phasec._messages import listen
from phasec._program import PROGRESS, Consts, HostArray, Program, Source, check_progress
from phasec._runner import Device, Runner, open_device
from phasec._scene import Scene
from phasec._tensors import Parameters, Shared, Tensors


class Model(Scene):
    """What `compile` and `load` give. Its kernels and train blocks are also its attributes."""

    parameters: Tensors

    def __init__(self, program: Program, device: Device, names: Iterable[str] | None) -> None:
        if names is None:
            names = program.entries()
        request = program.request([names] if isinstance(names, str) else names)
        self.kernels, self.history = {}, {}
        self._shared = Shared(Runner(device, request), request)
        self.tensors = Tensors(self._shared, ["param", "state", "extern"])
        self.parameters = Parameters(self._shared, program, self.tensors)
        self._describe(program)

    def _describe(self, program: Program) -> None:
        self._program, self.transform = program, transform_of(program)
        for each in self._shared.runner.plan.programs:
            if not each.name.startswith("@"):
                self.kernels[each.name] = Kernel(self._shared, each)
        # A kernel hides a member that is not needed to call, save and train a model.
        for name in {"evaluate", "export", "history", "mesh", "orbit", "transform", "view"}:
            if name in self.kernels:
                setattr(self, name, self.kernels[name])

    def _recompile(self, program: Program) -> None:
        """Only the externs keep their values. What the user holds of the model stays in use."""
        shared, request = self._shared, program.request(self.kernels)
        externs = {name: self.tensors[name] for name in shared.supplied()}
        vars(shared).update(vars(Shared(Runner(shared.runner.device, request), request)))
        vars(self.tensors).update(vars(Tensors(shared, ["param", "state", "extern"])))
        vars(self.parameters).update(vars(Parameters(shared, program, self.tensors)))
        self._write(externs)

    def __getattr__(self, name: str) -> Kernel:
        kernels: dict[str, Kernel] = self.__dict__.get("kernels", {})
        if name not in kernels:
            raise AttributeError(f"the model has no kernel '{name}'; it has {list(kernels)}")
        return kernels[name]

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy has every tensor that has a value, and is compiled for the same device."""
        tensors = {n: self.tensors[n] for n in self.tensors if n not in self._shared.unsupplied}
        state = list(self.kernels), tensors, self._shared.assigned
        return _restore, (self._program, self.device, *state)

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
        if os.fspath(path).endswith(".phase"):
            raise ValueError(f"{path} names a source file, and a model would replace it")
        self._shared.runner.native.save(os.fspath(path), dict(self._current().metadata))
        self._shared.steps.check()

    def _supply(self, externs: Mapping[str, Any]) -> None:
        declared = Tensors(self._shared, ["extern"])
        for name, value in externs.items():
            declared[name] = value

    def _initialize(self) -> None:
        self._shared.runner.run("@init")
        self._shared.assigned = set()
        self._refresh()

    def _refresh(self) -> None:
        self._shared.runner.native.refresh()
        self._shared.is_stale = False


def _restore(
    program: Program,
    device: str,
    kernels: list[str],
    tensors: Mapping[str, HostArray],
    assigned: Iterable[str] | None = None,
) -> Model:
    model = Model(program, open_device(device), kernels)
    model._write(tensors)
    model._shared.assigned = None if assigned is None else set(assigned)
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
    """Opens a model or splat file. Other arguments are as for `compile`; the seed is the file's."""
    program, stored = listen(lambda listener: Program.read(path, consts, listener))
    defaults = program.first_externs(seed, trained=True)
    model = Model(program.with_precision(precision), open_device(device), kernels)
    model._shared.runner.native.restore(stored)
    model._shared.steps.restart()
    model._write(defaults)
    model._supply(externs or {})
    model._refresh()
    return model
