"""A model's tensors on their device."""

import functools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from phasec import _core
from phasec._arrays import NUMPY, from_numbers, library_of, view_of
from phasec._program import SEED, HostArray, Program, externs_read, refuse_unsupplied, to_numpy
from phasec._runner import Runner
from phasec._steps import Steps


class Shared:
    """What a model's kernels and tensors have in common."""

    def __init__(self, runner: Runner, request: _core.Request) -> None:
        self.runner = runner
        self.steps = Steps(runner)
        self.unsupplied = {spec.name for spec in runner.specs if spec.must_be_supplied}
        # A compiled kernel may read only an extern's f16 copy, so its plan cannot tell.
        self._externs = externs_read(request.outline()) if self.unsupplied else {}
        # Whether a tensor has been written since its f16 copies were made.
        self.is_stale = False
        self.writes = 0
        # Until its first step, the params and states that no longer have their initial values.
        self.assigned: set[str] | None = None
        # By kernel. Each has a copy of the externs.
        self.painters: dict[str, _core.Painter] = {}
        # Closing the runner waits for its last stream. Attributes are released in this order.
        self.stream_owner: object = None

    def supplied(self) -> list[str]:
        """The program's own externs that have values."""
        names = [spec.name for spec in self.runner.specs if spec.must_be_supplied]
        return [name for name in names if name not in self.unsupplied]

    def check_supplied(self, program: str) -> None:
        if self.unsupplied:
            missing = self.unsupplied & self._externs[program]
            refuse_unsupplied(program, missing, "assign model.tensors['{}']")


class Tensors(Mapping[str, HostArray]):
    """A model's tensors by name. Reading one gives a NumPy copy, and assigning writes it."""

    def __init__(self, shared: Shared, roles: Iterable[str]) -> None:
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
        shared.writes += 1
        if spec.must_be_supplied or name == SEED:
            shared.painters.clear()
        if shared.assigned is not None and spec.role != "extern":
            shared.assigned.add(name)
        if name in Steps.COUNTERS:
            shared.steps.restart()
        if library.waits:
            shared.runner.native.synchronize()


class Parameters(Tensors):
    """Assigning one also restarts what kernels read in its place, such as its average."""

    def __init__(self, shared: Shared, program: Program, tensors: Tensors) -> None:
        super().__init__(shared, ["param"])
        self._served, self._tensors = functools.cache(program.served), tensors

    def __setitem__(self, name: str, value: Any) -> None:
        super().__setitem__(name, value)
        if (state := self._served().get(name, "")) in self._tensors:
            self._tensors[state] = self[name].reshape(self._tensors[state].shape)
