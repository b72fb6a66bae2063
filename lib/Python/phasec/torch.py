"""Phase kernels as PyTorch modules."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from phasec import _core
from phasec._arrays import PyTorch, from_numbers, library_of
from phasec._autograd import Base, call, choose_place
from phasec._blanks import is_blank, mark_blank
from phasec._functions import run_plainly
from phasec._hosted import Hosted, choose_kernel, save_hosted
from phasec._messages import listen
from phasec._passes import (
    Entry,
    as_held,
    check_supplied,
    device_for,
    dtype_name,
    from_host,
    initial_values,
    is_capturing,
    run_once,
    slot_of,
)
from phasec._program import (
    BACKGROUND,
    PROGRESS,
    SEED,
    STEP,
    Consts,
    Program,
    Source,
    Spec,
    check_progress,
    externs_read,
    is_model_file,
    refuse_unsupplied,
    to_numpy,
)
from phasec._runner import Runner
from phasec._steps import INTERVAL, warn_of_still_progress

__all__ = ["Module"]


def _as_tensor(spec: Spec, value: Any) -> Tensor:
    """As the tensor's slot holds it."""
    if library_of(value) is None:
        value = from_numbers(spec.name, value, spec.dtype)
    tensor = torch.as_tensor(value).detach()
    if (spec.dtype, tensor.dtype) != ("uint32", torch.int32):
        spec.check(dtype_name(tensor), tensor.shape)
    return tensor.view(torch.int32) if spec.dtype == "uint32" else tensor


def _run_pre_hooks(module: nn.Module, args: tuple[Any, ...]) -> None:
    for key, hook in list(module._forward_pre_hooks.items()):
        if key in module._forward_pre_hooks_with_kwargs:
            hook(module, args, {})
        else:
            hook(module, args)


class Items(nn.Module):
    """A list in the source, such as a network's `layers`. An item without tensors is left out."""

    def _numbers(self) -> list[int]:
        return sorted(
            map(int, filter(str.isdigit, (*self._modules, *self._parameters, *self._buffers)))
        )

    def __len__(self) -> int:
        return len(self._numbers())

    def __iter__(self) -> Iterator[Any]:
        return (getattr(self, str(number)) for number in self._numbers())

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice) or index < 0:
            return list(self)[index]
        if index not in self._numbers():
            raise IndexError(f"there is no item {index} with tensors; there are {self._numbers()}")
        return getattr(self, str(index))


class Module(Base):
    """A program's tensors as parameters and buffers, with one of its kernels as `forward`.

    `source` is Phase source, its path, or the path of a model file. `kernel` may also name a train
    block, which then gives each item's loss; by default it is the only kernel, or `render`.
    `device` and `precision` are as for `phasec.compile`, and the first decides `device.gpu` for
    good. Without a `seed`, the initial values follow `torch.manual_seed`. `externs` has first values
    for the program's externs, by path.
    """

    # A state_dict of version 1 has neither `progress` nor `background`.
    _version = 2

    def __init__(
        self,
        source: Source,
        kernel: str | None = None,
        consts: Consts | None = None,
        device: object = None,
        seed: int | None = None,
        precision: str | None = None,
        externs: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__()
        place, self._simulates = choose_place(device)
        stored = None
        if is_model_file(source):
            self._program, stored = listen(lambda heard: Program.read(source, consts, heard))
        else:
            self._program = Program.of(source, consts, place.type == "cuda")
        self._program = self._program.with_precision(precision)
        self._kernel = choose_kernel(self._program, kernel)
        self._describe()

        if seed is None and stored is None:
            seed = int(torch.randint(1 << 31, (), device="cpu"))
        given = self._first_externs(seed, stored is not None, externs or {})
        if stored is None and any(spec.must_be_supplied for spec in self._specs):
            read = externs_read(self._program.host_request().outline())
            refuse_unsupplied("@init", read["@init"] - set(given), "")
        values = initial_values(self._program, self._slots, given, place, self._simulates)
        # Where kernels read another tensor for a param, such as its average, that is the value.
        saved = {}
        if stored is not None:
            matched = stored.match(self._hosted.outlines[True].plan)
            saved = {name: name for name in matched} | self._program.served()
        self._paths: dict[str, tuple[list[str], str]] = {}
        for spec, value in zip(self._specs, values, strict=True):
            if stored is not None and spec.name in saved:
                value.copy_(from_host(to_numpy(stored.take(saved[spec.name]))).view(spec.shape))
            self._register(spec, value)
        self._mark_blanks([spec.name for spec in self._specs if spec.name not in given])

    def _first_externs(
        self, seed: int | None, trained: bool, externs: Mapping[str, Any]
    ) -> dict[str, Tensor]:
        given = {n: from_host(x) for n, x in self._program.first_externs(seed, trained).items()}
        declared = {spec.name: spec for spec in self._specs if spec.role == "extern"}
        for name, value in externs.items():
            if name not in declared:
                raise KeyError(f"there is no extern '{name}'; the module has {list(declared)}")
            given[name] = _as_tensor(declared[name], value)
        return given

    def _describe(self) -> None:
        self._hosted = hosted = Hosted(self._program, self._kernel)
        self._specs = hosted.specs
        self._slots = [slot_of(spec) for spec in self._specs]
        self._entries = {
            (name, training): Entry(
                self._program, outline, name, self._slots, training, self._simulates
            ).shared()
            for training, outline in hosted.outlines.items()
            for name in hosted.kernels
        }
        self._updaters: dict[torch.device, Runner] = {}
        self._updates = 0

    def _register(self, spec: Spec, value: Tensor) -> None:
        """At its path. A part of that which is already an attribute gets an underscore."""
        name = spec.name
        taken = {*dir(self.__class__), *vars(self)}
        parts = name.removeprefix("training.").split(".")
        parts = [f"{part}_" if part in taken else part for part in parts]
        # The source's own `step` or `seed` keeps its name.
        if name.startswith("training.") and any(
            other.name.split(".")[0] == parts[0] for other in self._specs
        ):
            parts[0] += "_"
        owner: Any = self
        for part, following in itertools.pairwise(parts):
            if part not in owner._modules:
                owner.add_module(part, Items() if following.isdigit() else nn.Module())
            owner = owner._modules[part]
        if spec.role == "param":
            owner.register_parameter(parts[-1], nn.Parameter(value))
        else:
            owner.register_buffer(parts[-1], value, persistent=not spec.must_be_supplied)
        self._paths[name] = parts[:-1], parts[-1]

    def _find_blanks(self) -> list[str]:
        externs = [spec.name for spec in self._specs if spec.must_be_supplied]
        return [name for name in externs if is_blank(self._tensor(name))]

    def _mark_blanks(self, blanks: list[str]) -> None:
        for spec in self._specs:
            if spec.must_be_supplied:
                mark_blank(self._tensor(spec.name), spec.name in blanks)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> "Module":
        blanks = self._find_blanks()
        super()._apply(fn, recurse)  # type: ignore[no-untyped-call]
        self._mark_blanks(blanks)
        return self

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_blanks": self._find_blanks()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        blanks = state.pop("_blanks", [])
        super().__setstate__(state)
        self._mark_blanks(blanks)

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, metadata: Any, *rest: Any
    ) -> None:
        for name in PROGRESS, BACKGROUND:
            if metadata.get("version", 1) < 2 and name in self._paths:
                state_dict.setdefault(prefix + self._paths[name][1], self._tensor(name))
        super()._load_from_state_dict(state_dict, prefix, metadata, *rest)

    def _tensor(self, name: str, hooked: list[nn.Module] | None = None) -> Tensor:
        """With `hooked`, it first runs the pre-hooks on the path, but for those of that list.

        The parts of a module only hold tensors, and are never called. But a pre-hook may compute
        a part's tensor, as those of `spectral_norm`, `weight_norm` and `prune` do.
        """
        owner: Any = self
        modules, last = self._paths[name]
        for part in modules:
            owner = owner._modules[part]
            if owner._forward_pre_hooks and hooked is not None and owner not in hooked:
                hooked.append(owner)
                _run_pre_hooks(owner, ())
        # An attribute is slow to find, and is needed only where something has replaced the tensor.
        tensor: Tensor | None = owner._parameters.get(last)
        if tensor is None:
            tensor = owner._buffers[last] if last in owner._buffers else getattr(owner, last)
        return tensor

    def _run_own_hooks(self, args: tuple[Any, ...] = ()) -> None:
        """Outside `forward`, they are needed only if one computes a tensor."""
        if self._forward_pre_hooks and any(
            not modules and last in vars(self) for modules, last in self._paths.values()
        ):
            _run_pre_hooks(self, args)

    def _current_tensors(self) -> list[Tensor]:
        hooked: list[nn.Module] = []
        with torch.no_grad():
            self._run_own_hooks()
            return [self._tensor(spec.name, hooked) for spec in self._specs]

    def _place(self) -> torch.device:
        return self._tensor(STEP).device

    @property
    def source(self) -> str:
        return self._program.text

    def extra_repr(self) -> str:
        return str(self._entries[self._kernel, False].signature)

    def forward(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._call(self._kernel, args, kwargs)

    def call(self, kernel: str, /, *args: Any, **kwargs: Any) -> Any:
        """Runs any of the program's kernels, as `forward` runs one."""
        self._run_own_hooks(args)
        return self._call(kernel, args, kwargs)

    def _call(self, kernel: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        entry = self._entries.get((kernel, self.training))
        if entry is None:
            names = [name for name, training in self._entries if training]
            raise ValueError(f"`kernel` must be one of {names}, not {kernel!r}")
        paths, is_traced = entry.paths, torch.compiler.is_dynamo_compiling()
        tensors = None if is_traced else _core.find_tensors(self, self._paths, paths)
        if tensors is None:
            hooked: list[nn.Module] = []
            tensors = [self._tensor(name, hooked) for name in paths]
        place = tensors.pop().device
        if entry.is_random and entry.training:
            seed = torch.randint(1 << 31, (), dtype=torch.int32, device=place)
            tensors[paths.index(SEED)] = seed
        if not (kwargs or is_traced):
            results = run_plainly(entry, place, [*args, *tensors], self._frozen)
            if results is not None:
                return results
        return call(entry, args, kwargs, tensors, place, self._frozen)

    def update(self, progress: float | None = None) -> None:
        """Runs the program's update blocks and counts a step. Call it after the optimiser's.

        `progress` is the part of the training that is done, from 0 to 1.
        """
        PyTorch(torch).check_untraced("a module's update")
        if progress is not None:
            progress = check_progress(progress)
        place, tensors = self._place(), self._current_tensors()
        pairs, read = zip(self._specs, tensors, strict=True), self._hosted.read_by_updates
        check_supplied("@update", [pair for pair in pairs if pair[0].name in read])
        self._updates += 1
        if PROGRESS in self._paths:
            if progress is not None:
                self._tensor(PROGRESS).detach().fill_(progress)
            elif (
                self._updates == INTERVAL and not is_capturing(place) and not self._tensor(PROGRESS)
            ):
                warn_of_still_progress("module.update(", stacklevel=2)
        if place not in self._updaters:
            request = self._program.host_request(updates=True)
            self._updaters[place] = Runner(device_for(place, self._simulates), request)
        run_once(self._updaters[place], "@update", self._slots, tensors, place)
        self._thaw()

    def named_tensors(self) -> Iterator[tuple[str, Tensor]]:
        """Every parameter and buffer, by its path in the source."""
        return ((name, self._tensor(name)) for name in self._paths)

    def save(self, path: Source) -> None:
        """Writes a model file, in which the source's own optimisers have not yet begun."""
        arrays = {
            spec.name: as_held(spec, tensor.detach()).cpu().numpy().view(spec.dtype)
            for spec, tensor in zip(self._specs, self._current_tensors(), strict=True)
            if not spec.must_be_supplied
        }
        save_hosted(self._program, arrays, path)
