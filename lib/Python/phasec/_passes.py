"""A kernel's forward and backward passes, on tensors that PyTorch owns."""

import hashlib
import json
import math
import os
import threading
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from phasec import _core
from phasec._blanks import is_blank
from phasec._program import NOTHING, HostArray, Inputs, Program, Spec, refuse_unsupplied, specs_of
from phasec._copies import Copies
from phasec._runner import Device, Runner, check_items, open_device
from phasec._signature import Signature

Mask = tuple[bool, ...]

DTYPES = {name: getattr(torch, name) for name in ("float32", "float16", "int32", "uint32", "bool")}


class Slot(NamedTuple):
    """A PyTorch tensor, and the program's tensors that lie in it, at their offsets in bytes."""

    spec: Spec
    parts: Mapping[str, int]

    @staticmethod
    def of(spec: Spec) -> "Slot":
        """A u32 is held as an int32, since few of PyTorch's operations take a uint32."""
        held = spec._replace(dtype="int32") if spec.dtype == "uint32" else spec
        return Slot(held, {spec.name: 0})


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def dense(tensor: Tensor) -> Tensor:
    """The tensor, or a copy of it if a kernel cannot read its memory as it is."""
    if tensor.is_contiguous() and not tensor.is_neg() and not tensor.data_ptr() % 16:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def device_for(place: torch.device, simulates: bool) -> Device:
    if place.type not in ("cpu", "cuda"):
        raise ValueError(f"tensors must be on the CPU or a CUDA device, not on {place}")
    return open_device("cuda-sim" if simulates and place.type == "cpu" else place)


def stream_of(place: torch.device) -> int:
    # The public way to the same handle takes several microseconds.
    return 0 if place.index is None else torch._C._cuda_getCurrentRawStream(place.index)


def check_tensor(spec: Spec, tensor: Tensor, place: torch.device) -> None:
    """An argument's type and shape are checked when it is bound."""
    if spec.role != "argument":
        spec.check(dtype_name(tensor), tensor.shape)
    if tensor.device != place:
        raise ValueError(f"'{spec.name}' must be on {place}, not on {tensor.device}")
    if tensor.layout != torch.strided or (tensor.numel() and not tensor.data_ptr()):
        raise ValueError(f"'{spec.name}' must be a strided tensor with memory of its own")


def check_supplied(program: str, externs: Iterable[tuple[Spec, Tensor]]) -> None:
    blanks = [spec.name for spec, tensor in externs if is_blank(tensor)]
    refuse_unsupplied(program, blanks, "assign or copy to the module's buffer '{}'")


class Lender:
    """Finds the addresses of a plan's tensors in a list, which has each slot's at its position."""

    def __init__(self, runner: Runner, slots: Iterable[tuple[int, Slot]], prefix: str = "") -> None:
        indices = {b.name: i for i, b in enumerate(runner.plan.buffers) if b.is_kept_by_host}
        self._places = [
            (indices[prefix + name], position, offset)
            for position, slot in slots
            for name, offset in slot.parts.items()
            if prefix + name in indices
        ]

    def __call__(self, addresses: Sequence[int]) -> list[tuple[int, int]]:
        return [(i, addresses[at] + offset) for i, at, offset in self._places]


class Entry:
    """A kernel in one mode. Its inputs are its arguments, as rows, and then its slots' tensors.

    It keeps no values, so equal modules share one, and with it their compiled code.
    """

    # A traced graph names an entry by its key.
    known: "weakref.WeakValueDictionary[str, Entry]" = weakref.WeakValueDictionary()

    def __init__(
        self,
        key: str,
        program: Program,
        signature: Signature,
        slots: Sequence[Slot],
        influences: Sequence[Mask],
        training: bool,
        simulates: bool,
    ) -> None:
        self.key, self.program, self.signature, self.slots = key, program, signature, slots
        self.training, self.simulates = training, simulates
        self._influences = influences
        """For each float result, the inputs that its derivatives can reach."""
        self._reached: dict[Mask, Mask] = {}
        self.rows = [(DTYPES[spec.dtype], spec.shape) for spec in signature.arguments]
        self._passes: dict[tuple[torch.device, Mask, Mask], Passes] = {}

    @staticmethod
    def of(
        program: Program,
        outline: _core.Outline,
        index: int,
        slots: Iterable[Slot],
        training: bool,
        simulates: bool,
    ) -> "Entry":
        """For a program of an outline. It takes only the slots that the kernel reads."""
        plan, specs = outline.plan, specs_of(outline.plan)
        signature = Signature(plan.programs[index], specs)
        names = {specs[i].name for i in plan.buffers_used(index, False) if is_tensor(specs[i])}
        read = [slot for slot in slots if names.intersection(slot.parts)]
        influences = []
        for result in plan.programs[index].results:
            if specs[result].dtype.startswith("float"):
                reached = outline.influences[result]
                paths = {specs[i].name for i in reached if is_tensor(specs[i])}
                arguments = [i in reached for i in plan.programs[index].arguments]
                influences.append((*arguments, *(not paths.isdisjoint(s.parts) for s in read)))
        # PyTorch keeps traced graphs on disk, and another compiler may keep other values.
        compiler = os.stat(_core.__file__).st_mtime_ns
        facts = [compiler, dict(program.metadata), signature.name, read, training, simulates]
        key = hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:32]
        return Entry.known.setdefault(
            key, Entry(key, program, signature, read, influences, training, simulates)
        )

    def passes(self, place: torch.device, wanted: Mask, moving: Mask = ()) -> "Passes":
        """Compiles them when they are first asked for."""
        wanted = wanted if any(wanted) else ()
        found = self._passes.get((place, wanted, moving))
        if found is None:
            found = self._passes[place, wanted, moving] = Passes(self, place, wanted, moving)
        return found

    def assign(
        self,
        wanted: Sequence[bool],
        gradients: Iterable[Tensor],
        cotangents: Sequence[Tensor | None],
    ) -> list[Tensor | None]:
        """A gradient for each input. As in PyTorch, one that no cotangent reaches gets None."""
        used = tuple([cotangent is not None for cotangent in cotangents])
        reached = self._reached.get(used)
        if reached is None:
            masks = [mask for mask, on in zip(self._influences, used, strict=True) if on]
            reached = tuple(any(mask[i] for mask in masks) for i in range(len(wanted)))
            self._reached[used] = reached
        rest = iter(gradients)
        spread = [next(rest) if on else None for on in wanted]
        return [gradient if on else None for gradient, on in zip(spread, reached)]

    def thaw(self) -> None:
        for passes in list(self._passes.values()):
            passes.copies.thaw()


def is_tensor(spec: Spec) -> bool:
    return spec.role in ("param", "state", "extern")


class Passes:
    """An entry on a device, with gradients for the `wanted` inputs.

    If any are `moving`, its backward pass is that of the derivative along their directions.
    """

    def __init__(self, entry: Entry, place: torch.device, wanted: Mask, moving: Mask) -> None:
        # The entry owns this, and a cycle would keep device memory until a collection.
        self.signature, self.slots = entry.signature, entry.slots
        self.place, self.count = place, len(entry.signature.arguments)
        request = entry.program.host_request(
            [self.signature.name],
            training=entry.training,
            wanted=self._names(wanted),
            moving=self._names(moving),
        )
        self.runner = runner = Runner(device_for(place, entry.simulates), request)
        self._lend = Lender(runner, enumerate(self.slots, self.count))
        rows = _rows_of(runner, self.signature.name)
        self._inputs: list[tuple[Spec, torch.dtype, tuple[int, ...] | None]]
        self._inputs = [(spec, DTYPES[spec.dtype], None) for spec in rows[: self.count]] + [
            (spec, DTYPES[spec.dtype], spec.shape) for spec, _ in self.slots
        ]
        self.results = [(spec.shape, DTYPES[spec.dtype]) for spec in rows[self.count :]]
        """The kernel's results, and then the values that it keeps for its backward pass."""
        self.copies = Copies("@refresh" in runner.programs, place)
        self._externs = [
            (i, spec) for i, (spec, _) in enumerate(self.slots, self.count) if spec.must_be_supplied
        ]
        self._lock = threading.Lock()
        self._lay_out_backward(wanted, moving)

    def _lay_out_backward(self, wanted: Mask, moving: Mask) -> None:
        """`backward` lists addresses in this order; names are too slow to look up in each call."""
        runner, arguments = self.runner, self.signature.arguments
        self._wanted = [i for i, on in enumerate(wanted) if on]
        self._moving = [i for i, on in enumerate(moving) if on]
        floats = [spec for spec in self.signature.results if spec.dtype.startswith("float")]
        self._seeds = [(spec.shape, DTYPES[spec.dtype]) for spec in floats]
        names = [spec.name for spec in arguments] + [""] * len(self.slots)

        def add(prefix: str, chosen: list[int]) -> Lender:
            slots = [
                (position, self.slots[i - self.count])
                for position, i in enumerate(chosen, len(names))
                if i >= self.count
            ]
            names.extend([prefix + names[i] for i in chosen])
            return Lender(runner, slots, prefix)

        self._lend_directions = add("direction:", self._moving)
        self._lend_gradients = add("gradient:", self._wanted)
        self._peak = [(i, len(names)) for i, s in enumerate(runner.specs) if s.name == "@peak"]
        names += ["@peak"] * len(self._peak)
        names += [f"cotangent:{spec.name}" for spec in floats]
        names += [f"tangent:{spec.name}" for spec in floats if moving]
        names += [f"kept:{i}" for i in range(len(self.results) - len(self.signature.results))]
        self._launches = [
            (name, [names.index(spec.name) for spec in _rows_of(runner, name)])
            for name in ("@measure", "@backward", "@unscale")
            if name in runner.programs
        ]

    def _names(self, mask: Mask) -> Inputs:
        if not mask:
            return NOTHING
        arguments = [s.name for s, on in zip(self.signature.arguments, mask, strict=False) if on]
        slots = [slot for slot, on in zip(self.slots, mask[self.count :], strict=True) if on]
        return arguments, [name for slot in slots for name in slot.parts]

    def _locate(self, inputs: Sequence[Tensor]) -> tuple[list[int], list[Tensor]]:
        """Each input's address, and the copies that were needed, which must outlast the launch."""
        place, addresses, copies = self.place, [], []
        for (spec, dtype, shape), tensor in zip(self._inputs, inputs):
            if not (
                tensor.dtype is dtype
                and tensor.device == place
                and (shape is None or tensor.shape == shape)
                and tensor.is_contiguous()
                and not tensor.is_neg()
                and (address := tensor.data_ptr())
                and not address % 16
            ):
                check_tensor(spec, tensor, place)
                # An f16 argument that gets a gradient is passed as f32.
                is_narrow = tensor.dtype is torch.float16 and dtype is torch.float32
                copies.append(dense(tensor.float() if is_narrow else tensor))
                address = copies[-1].data_ptr()
            addresses.append(address)
        return addresses, copies

    def forward(
        self, items: int, inputs: Sequence[Tensor], frozen: bool, call: object = None
    ) -> list[Tensor]:
        """`call` is a new object, by which the backward pass may name this one."""
        name, place = self.signature.name, self.place
        check_items(name, items)
        if self._externs:
            check_supplied(name, [(spec, inputs[i]) for i, spec in self._externs])
        addresses, copies = self._locate(inputs)
        lent, rows, results = self._lend(addresses), addresses[: self.count], []
        for shape, dtype in self.results:
            results.append(result := torch.empty(items, *shape, dtype=dtype, device=place))
            rows.append(result.data_ptr())
        if items:
            with self._lock:
                refresh = self.copies.begin_forward(lent, frozen)
                self.runner.run(name, items, rows, lent, refresh, stream_of(place))
                self.copies.end(call, lent, (inputs[self.count :], copies) if frozen else None)
        return results

    def backward(
        self,
        items: int,
        inputs: Sequence[Tensor],
        kept: Sequence[Tensor],
        cotangents: Sequence[Tensor | None],
        directions: Sequence[Tensor] = (),
        call: object = None,
    ) -> list[Tensor]:
        """The wanted inputs' gradients, and then, with directions, each float result's tangent.

        There is a cotangent for each float result, and an f32 direction for each moving input.
        """
        place = self.place
        # Clearing comes first, so that a GPU has work while the host does the rest.
        # The peak is an i32, and zero has the same bits in both.
        zeros = _zeros([inputs[i].shape for i in self._wanted] + [()] * len(self._peak), place)
        addresses, _copies = self._locate(inputs)
        others, tangents = zeros.copy(), []
        for (shape, dtype), seed in zip(self._seeds, cotangents, strict=True):
            if seed is None or seed._is_zerotensor():
                seed = torch.zeros(items, *shape, dtype=dtype, device=place)
            others.append(dense(seed if seed.dtype is dtype else seed.to(dtype)))
        if directions:
            tangents = [zeros[0].new_empty((items, *shape)) for shape, _ in self._seeds]
            others = [*map(dense, directions), *others, *tangents]
        others += map(dense, kept)
        addresses += map(Tensor.data_ptr, others)

        lent = (
            self._lend(addresses)
            + self._lend_directions(addresses)
            + self._lend_gradients(addresses)
        )
        lent += [(i, addresses[at]) for i, at in self._peak]
        if items:
            with self._lock:
                refresh = made = self.copies.begin_backward(call)
                stream = stream_of(place)
                for name, positions in self._launches:
                    rows = [addresses[at] for at in positions]
                    self.runner.run(name, items if rows else 0, rows, lent, refresh, stream)
                    lent, refresh = [], False
                if made:
                    self.copies.end(call)
        return zeros[: len(self._wanted)] + tangents


def _rows_of(runner: Runner, name: str) -> list[Spec]:
    program = runner.plan.programs[runner.programs[name]]
    return [runner.specs[i] for i in program.arguments + program.results]


def _zeros(shapes: Sequence[tuple[int, ...]], place: torch.device) -> list[Tensor]:
    """The small ones are cleared in one launch, which would be slow for a large one."""
    tensors, small = [], []
    for shape in shapes:
        is_small = math.prod(shape) <= 1 << 16
        make = torch.empty if is_small else torch.zeros
        tensors.append(tensor := make(tuple(shape), dtype=torch.float32, device=place))
        if is_small:
            small.append(tensor)
    if small:
        torch._foreach_zero_(small)
    return tensors


def run_once(
    runner: Runner, name: str, slots: Sequence[Slot], tensors: Sequence[Tensor], place: torch.device
) -> None:
    """Runs "@init" or "@update", which write the tensors in place."""
    for slot, tensor in zip(slots, tensors, strict=True):
        check_tensor(slot.spec, tensor, place)
    used = runner.plan.buffers_used(runner.programs[name], True)
    names = {runner.specs[i].name for i in used}
    with torch.no_grad():
        copies = [dense(tensor) for tensor in tensors]
        lent = Lender(runner, enumerate(slots))([copy.data_ptr() for copy in copies])
        runner.run(name, 0, (), lent, name != "@init", stream_of(place))
        for slot, tensor, copy in zip(slots, tensors, copies, strict=True):
            if names.intersection(slot.parts):
                torch.autograd.graph.increment_version(tensor)
                if copy is not tensor:
                    tensor.copy_(copy)


def from_host(array: HostArray) -> Tensor:
    """As a slot holds it."""
    return torch.from_numpy(array.view("int32") if array.dtype == "uint32" else array)


def initial_values(
    program: Program,
    slots: Sequence[Slot],
    externs: Mapping[str, Tensor],
    place: torch.device,
    simulates: bool,
) -> list[Tensor]:
    """A tensor for each slot. The program's other tensors last only as long as this call."""
    runner = Runner(device_for(place, simulates), program.host_request())
    names = {name for slot in slots for name in slot.parts}
    others = [Slot.of(s) for s in runner.specs if is_tensor(s) and s.name not in names]
    every = [*slots, *others]
    tensors = [torch.zeros(s.shape, dtype=DTYPES[s.dtype], device=place) for s, _ in every]
    for (spec, _), tensor in zip(every, tensors, strict=True):
        if spec.name in externs:
            tensor.copy_(externs[spec.name])
    run_once(runner, "@init", every, tensors, place)
    return tensors[: len(slots)]
