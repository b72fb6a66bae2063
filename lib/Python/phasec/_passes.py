"""A kernel's forward and backward passes, on tensors that PyTorch owns."""

import hashlib
import itertools
import json
import math
import os
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

import torch
from torch import Tensor

from phasec import _core
from phasec._blanks import is_blank
from phasec._launches import HostEntry, Launches, Lender, Mask, Slot, chosen, spread
from phasec._program import STEP, HostArray, Program, Spec, refuse_unsupplied
from phasec._runner import MAX_ITEMS, Device, Runner, check_items, open_device

DTYPES = {name: getattr(torch, name) for name in ("float32", "float16", "int32", "uint32", "bool")}

# Gives a number that names one forward pass, or one set of frozen tensors.
new_token = itertools.count(1).__next__


def slot_of(spec: Spec) -> Slot:
    """A u32 is held as an int32, since few of PyTorch's operations take a uint32."""
    held = spec._replace(dtype="int32") if spec.dtype == "uint32" else spec
    return Slot(held, {spec.name: 0})


def from_host(array: HostArray) -> Tensor:
    """As a slot holds it."""
    return torch.from_numpy(array.view("int32") if array.dtype == "uint32" else array)


def dtype_name(tensor: Tensor) -> str:
    return str(tensor.dtype).removeprefix("torch.")


def dense(tensor: Tensor) -> Tensor:
    """The tensor, or a copy of it if a kernel cannot read its memory as it is."""
    if tensor.is_contiguous() and not tensor.is_neg() and not tensor.data_ptr() % 16:
        return tensor
    return tensor.clone(memory_format=torch.contiguous_format)


def as_held(spec: Spec, tensor: Tensor) -> Tensor:
    """Undoes `module.half()` and the like."""
    return tensor.to(DTYPES[spec.dtype]) if spec.is_float and tensor.is_floating_point() else tensor


def forms_of(arguments: Iterable[Spec], slots: Iterable[Slot]) -> _core.Forms:
    forms = [(spec.dtype, spec.shape, True) for spec in arguments]
    forms += [(spec.dtype, spec.shape, False) for spec, _ in slots]
    return _core.Forms(Tensor.__dlpack_c_exchange_api__, forms)


def device_for(place: torch.device, simulates: bool) -> Device:
    if place.type not in ("cpu", "cuda"):
        raise ValueError(f"tensors must be on the CPU or a CUDA device, not on {place}")
    return open_device("cuda-sim" if simulates and place.type == "cpu" else place)


def streams_of(place: torch.device) -> Callable[[], int]:
    """What gives its current stream. The public way to that takes several microseconds."""
    return int if place.index is None else partial(torch._C._cuda_getCurrentRawStream, place.index)


def is_capturing(place: torch.device) -> bool:
    return place.type == "cuda" and torch.cuda.is_current_stream_capturing()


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


class Entry(HostEntry):
    """It keeps no values, so equal modules share one, and with it their compiled code."""

    # A traced graph names an entry by its key.
    _known: "weakref.WeakValueDictionary[str, Entry]" = weakref.WeakValueDictionary()
    # An exported one has its whole recipe, and no module that would keep it alive.
    _imported: "dict[str, Entry]" = {}

    def __init__(
        self,
        program: Program,
        outline: _core.Outline,
        name: str,
        slots: Iterable[Slot],
        training: bool,
        simulates: bool,
    ) -> None:
        super().__init__(program, outline, name, slots, training)
        self.simulates = simulates
        self.rows = [(DTYPES[spec.dtype], spec.shape) for spec in self.signature.arguments]
        self.held = [DTYPES[slot.spec.dtype] for slot in self.slots]
        self.forms = forms_of(self.signature.arguments, self.slots)
        self.paths = [*(slot.spec.name for slot in self.slots), STEP]
        """Of its slots, and then of a tensor that says where a module is."""
        self.recipe = json.dumps([dict(program.metadata), name, self.slots, training, simulates])
        # PyTorch keeps traced graphs on disk, and another compiler may keep other values.
        compiler = os.stat(_core.__file__).st_mtime_ns
        self.key = hashlib.sha256(f"{compiler}{self.recipe}".encode()).hexdigest()[:32]
        self._passes: dict[tuple[torch.device, Mask, tuple[Mask, ...]], Passes] = {}
        self._reached: dict[Mask, Mask] = {}

    def shared(self) -> "Entry":
        """The first one that was equal to this, if that still exists."""
        return Entry._known.setdefault(self.key, self)

    @staticmethod
    def find(key: str) -> "Entry":
        """By its key or its recipe."""
        if entry := Entry._known.get(key) or Entry._imported.get(key):
            return entry
        if not key.startswith("["):
            raise RuntimeError(
                "a traced graph runs a Phase kernel only while its module exists in this process; "
                "torch.export makes a graph that holds the kernel"
            )
        metadata, name, lists, training, simulates = json.loads(key)
        slots = [Slot(Spec._make([*spec[:3], tuple(spec[3])]), parts) for spec, parts in lists]
        program = Program(metadata)
        outline = program.host_request([name], training=training).outline()
        entry = Entry(program, outline, name, slots, training, simulates).shared()
        return Entry._imported.setdefault(key, entry)

    def passes(self, place: torch.device, wanted: Mask, moving: tuple[Mask, ...] = ()) -> "Passes":
        """Compiles them when they are first asked for."""
        wanted = wanted if True in wanted else ()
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
            masks = chosen(used, self.influences)
            reached = tuple(any(mask[i] for mask in masks) for i in range(len(wanted)))
            self._reached[used] = reached
        return [x if on else None for x, on in zip(spread(wanted, gradients), reached)]

    def thaw(self) -> None:
        for passes in list(self._passes.values()):
            passes.thaw()


class Passes:
    """`Launches` that take and give tensors."""

    def __init__(
        self, entry: Entry, place: torch.device, wanted: Mask, moving: tuple[Mask, ...]
    ) -> None:
        # The entry owns this, and a cycle would keep device memory until a collection.
        self.place, self._count, self._wanted = place, entry.count, wanted
        self._launches = launches = Launches(
            entry, device_for(place, entry.simulates), wanted, moving
        )
        self._inputs = launches.arguments + [spec for spec, _ in entry.slots]
        self._forms = forms_of(launches.arguments, entry.slots)
        self._stream = streams_of(place)
        self._widens = launches.arguments != entry.signature.arguments
        self.results = [(spec.shape, DTYPES[spec.dtype]) for spec in launches.results]
        self._floats = chosen(entry.floats, self.results)
        # A frozen module's token, its addresses, and what keeps other tensors from those.
        self._frozen: tuple[int, list[int], Sequence[Tensor]] | None = None
        slots = enumerate(entry.slots, entry.count)
        self._externs = [(i, spec) for i, (spec, _) in slots if spec.must_be_supplied]

    def _locate(self, inputs: Sequence[Tensor]) -> tuple[Sequence[Tensor], list[int]]:
        """The inputs as a kernel can read them, which must outlast the launch, and their addresses."""
        if (addresses := self._forms.locate(inputs, self.place.index)[1]) is not None:
            return inputs, addresses
        copies = []
        for spec, tensor in zip(self._inputs, inputs):
            check_tensor(spec, tensor, self.place)
            is_narrow = tensor.dtype is torch.float16 and spec.dtype == "float32"
            copies.append(dense(tensor.float() if is_narrow else tensor))
        return copies, [copy.data_ptr() for copy in copies]

    def _freeze(self, inputs: Sequence[Tensor], addresses: list[int]) -> int:
        """An address alone says nothing, since another tensor may have been given its memory."""
        held, own = self._frozen, addresses[self._count :]
        if held is None or held[1] != own:
            held = self._frozen = new_token(), own, inputs[self._count :]
        return held[0]

    def thaw(self) -> None:
        self._frozen = None

    def forward(
        self,
        items: int,
        inputs: Sequence[Tensor],
        frozen: bool,
        call: int = 0,
        addresses: list[int] | None = None,
    ) -> list[Tensor]:
        """`call` is a new token, by which the backward pass may name this one.

        `addresses` are the inputs', if the entry's forms have just located them.
        """
        launches, place, results = self._launches, self.place, []
        if items > MAX_ITEMS:
            check_items(launches.name, items)
        if self._externs:
            check_supplied(launches.name, [(spec, inputs[i]) for i, spec in self._externs])
        if addresses is None or self._widens:
            inputs, addresses = self._locate(inputs)
        written = []
        for shape, dtype in self.results:
            results.append(result := torch.empty(items, *shape, dtype=dtype, device=place))
            written.append(result.data_ptr())
        if items:
            weights = self._freeze(inputs, addresses) if frozen else 0
            launches.native.forward(items, addresses + written, self._stream(), call, weights)
        return results

    def backward(
        self,
        items: int,
        inputs: Sequence[Tensor],
        cotangents: Sequence[Tensor | None],
        directions: Sequence[Tensor],
        kept: Sequence[Tensor],
        call: int = 0,
    ) -> list[Tensor]:
        """The wanted inputs' gradients, and then, with directions, each float result's tangent.

        There is a cotangent for each float result. Without `kept`, it runs the forward pass again.
        """
        launches, place = self._launches, self.place
        # Clearing comes first, so that a GPU has work while the host does the rest.
        outputs = _zeros([x.shape for x in chosen(self._wanted, inputs)], place)
        if directions:
            for shape, _ in self._floats:
                outputs.append(torch.empty(items, *shape, dtype=torch.float32, device=place))
        if launches.kept and not kept:
            call = new_token()
            kept = self.forward(items, inputs, False, call)[-len(launches.kept) :]
        inputs, addresses = self._locate(inputs)
        others = []
        for (shape, dtype), seed in zip(self._floats if self._wanted else (), cotangents):
            if seed is None or seed._is_zerotensor():
                seed = torch.zeros(items, *shape, dtype=dtype, device=place)
            others.append(dense(seed if seed.dtype is dtype else seed.to(dtype)))
        others += [dense(direction.float()) for direction in directions]
        others += map(dense, kept)
        addresses += map(Tensor.data_ptr, others + outputs)
        if items:
            launches.native.backward(items, addresses, self._stream(), call)
        return outputs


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
    used = runner.plan.buffers_used(runner.programs[name], True)
    names = {runner.specs[i].name for i in used}
    with torch.no_grad():
        copies = []
        for (spec, _), tensor in zip(slots, tensors, strict=True):
            check_tensor(spec, held := as_held(spec, tensor), place)
            copies.append(dense(held))
        lent = Lender(runner, enumerate(slots))([copy.data_ptr() for copy in copies])
        runner.run(name, 0, (), lent, name != "@init", streams_of(place)())
        for slot, tensor, copy in zip(slots, tensors, copies, strict=True):
            if names.intersection(slot.parts):
                torch.autograd.graph.increment_version(tensor)
                if copy is not tensor:
                    tensor.copy_(copy)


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
    others = [slot_of(s) for s in runner.specs if s.is_tensor and s.name not in names]
    every = [*slots, *others]
    tensors = [torch.zeros(s.shape, dtype=DTYPES[s.dtype], device=place) for s, _ in every]
    for (spec, _), tensor in zip(every, tensors, strict=True):
        if spec.name in externs:
            tensor.copy_(externs[spec.name])
    run_once(runner, "@init", every, tensors, place)
    return tensors[: len(slots)]
