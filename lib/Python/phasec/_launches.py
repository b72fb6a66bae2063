"""A kernel and its derivatives, on memory that PyTorch or JAX owns.

Every derivative comes from one function. With a cotangent c for each float result, and n sets of
directions u, it is the scalar `c . D^n f(x)[u1, ..., un]`. A backward pass gives its gradients by
the inputs x, and its gradients by c, which are the results' tangents. A derivative of either is
again one of the two, with a set of directions added or left out.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from phasec import _core
from phasec._program import SEED, Inputs, Program, Spec, specs_of
from phasec._runner import Device, Runner
from phasec._signature import Signature

T = TypeVar("T")

# For each input of an entry: its arguments, and then its slots. An empty one chooses none.
Mask = tuple[bool, ...]
Lent = list[tuple[int, int]]
# For each tensor: its buffer, the position of its slot, and its offset in that.
Places = list[tuple[int, int, int]]


def spread(mask: Iterable[bool], values: Iterable[T]) -> list[T | None]:
    """The values where the mask is true, and None elsewhere."""
    rest = iter(values)
    return [next(rest) if on else None for on in mask]


def chosen(mask: Iterable[bool], values: Iterable[T]) -> list[T]:
    return [value for on, value in zip(mask, values) if on]


class Slot(NamedTuple):
    """A caller's array, and the program's tensors that lie in it, at their offsets in bytes."""

    spec: Spec
    parts: Mapping[str, int]


class Lender:
    """Finds the addresses of a plan's tensors in a list, which has each slot's at its position."""

    def __init__(self, runner: Runner, slots: Iterable[tuple[int, Slot]], prefix: str = "") -> None:
        indices = {b.name: i for i, b in enumerate(runner.plan.buffers) if b.is_kept_by_host}
        self.places = [
            (indices[prefix + name], position, offset)
            for position, slot in slots
            for name, offset in slot.parts.items()
            if prefix + name in indices
        ]

    def __call__(self, addresses: Sequence[int]) -> Lent:
        return [(i, addresses[at] + offset) for i, at, offset in self.places]


class HostEntry:
    """A kernel in one mode. Its inputs are its arguments, as rows, and then its slots' arrays.

    It takes the slots that the kernel reads, and any that is empty: that one gets an empty
    gradient, which DistributedDataParallel waits for.
    """

    def __init__(
        self,
        program: Program,
        outline: _core.Outline,
        name: str,
        slots: Iterable[Slot],
        training: bool,
    ) -> None:
        plan, specs = outline.plan, specs_of(outline.plan)
        index, described = next((i, p) for i, p in enumerate(plan.programs) if p.name == name)
        read = {specs[i].name for i in plan.buffers_used(index, False) if specs[i].is_tensor}
        self.program, self.training = program, training
        self.signature = Signature(described, specs)
        self.slots = [slot for slot in slots if not slot.parts or read.intersection(slot.parts)]
        self.count = len(described.arguments)
        """The number of its arguments."""
        self.floats = tuple(spec.is_float for spec in self.signature.results)
        """Which of its results have derivatives."""
        self.is_random = SEED in read
        """Whether an item's results depend on its place among the items."""
        self.influences: list[Mask] = []
        """For each float result, the inputs that its derivatives can reach."""
        for result in chosen(self.floats, described.results):
            reached = outline.influences[result]
            paths = {specs[i].name for i in reached if specs[i].is_tensor}
            tensors = [not s.parts or not paths.isdisjoint(s.parts) for s in self.slots]
            self.influences.append((*(i in reached for i in described.arguments), *tensors))

    def names(self, mask: Mask) -> Inputs:
        arguments = [spec.name for spec in chosen(mask, self.signature.arguments)]
        return arguments, [name for s in chosen(mask[self.count :], self.slots) for name in s.parts]

    def are_rows(self, mask: Mask) -> list[bool]:
        """For each input that a mask chooses, whether it has a row for each item."""
        return [i < self.count for i, on in enumerate(mask) if on]


class Launches:
    """An entry on a device, with gradients for the `wanted` inputs.

    Its backward pass takes a set of directions for each mask in `moving`.
    """

    def __init__(
        self, entry: HostEntry, device: Device, wanted: Mask, moving: Sequence[Mask]
    ) -> None:
        self.name = entry.signature.name
        request = entry.program.host_request(
            [self.name],
            training=entry.training,
            wanted=entry.names(wanted),
            moving=[entry.names(mask) for mask in moving],
        )
        self.runner = runner = Runner(device, request)
        rows = self._rows_of(self.name)
        self.arguments = rows[: entry.count]
        """An f16 one that has a gradient or a direction is passed as f32."""
        self.results = rows[entry.count :]
        """The kernel's results, and then the values that it keeps for its backward pass."""
        self.kept = self.results[len(entry.floats) :]
        inputs = entry.count + len(entry.slots)
        positions = [*range(entry.count), *range(inputs, inputs + len(self.results))]
        tensors = Lender(runner, enumerate(entry.slots, entry.count)).places
        forward, backward = _core.Route(runner.programs[self.name], positions, tensors), None
        if "@backward" in runner.programs:
            backward = self._route_backward(entry, wanted, moving, tensors)
        self.native = _core.Launcher(runner.native, forward, backward)
        """Its `forward` takes the addresses of the inputs and the results.

        `backward` takes the inputs, the cotangents if any gradient is wanted, the f32 directions,
        and the kept values. Then come the gradients, which it adds to, and with directions the
        tangents.
        """

    def _rows_of(self, name: str) -> list[Spec]:
        program = self.runner.plan.programs[self.runner.programs[name]]
        return [self.runner.specs[i] for i in program.arguments + program.results]

    def _route_backward(
        self, entry: HostEntry, wanted: Mask, moving: Sequence[Mask], read: Places
    ) -> _core.Route:
        inputs = [spec.name for spec in self.arguments] + [""] * len(entry.slots)
        names, tensors = inputs.copy(), read.copy()
        floats = chosen(entry.floats, entry.signature.results)

        def add(prefix: str, mask: Mask) -> None:
            first = len(names) + sum(mask[: entry.count])
            slots = enumerate(chosen(mask[entry.count :], entry.slots), first)
            tensors.extend(Lender(self.runner, slots, prefix).places)
            names.extend(prefix + name for name in chosen(mask, inputs))

        names += [f"cotangent:{spec.name}" for spec in floats if any(wanted)]
        for number, mask in enumerate(moving):
            add(f"direction{number}:", mask)
        names += [spec.name for spec in self.kept]
        add("gradient:", wanted)
        names += [f"tangent:{spec.name}" for spec in floats if moving]
        positions = [names.index(spec.name) for spec in self._rows_of("@backward")]
        return _core.Route(self.runner.programs["@backward"], positions, tensors)
