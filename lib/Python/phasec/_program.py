"""A program before it is compiled: its source, consts and signatures."""

import numbers
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from phasec import _core

Source = str | os.PathLike[str]
Consts = Mapping[str, object]
HostArray = NDArray[np.generic]
# Arguments by label, and tensors by path.
Inputs = tuple[Sequence[str], Sequence[str]]
NOTHING: Inputs = ((), ())

SEED, PROGRESS, BACKGROUND = "training.seed", "training.progress", "training.background"
STEP = "training.step"


class Spec(NamedTuple):
    """A tensor, or one item's row of an argument or a result."""

    name: str
    role: str
    dtype: str
    shape: tuple[int, ...]

    @property
    def is_tensor(self) -> bool:
        return self.role in ("param", "state", "extern")

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")

    @property
    def must_be_supplied(self) -> bool:
        """Whether this is an extern without a default."""
        return self.role == "extern" and self.name not in (SEED, PROGRESS, BACKGROUND)

    def check(self, dtype: str, shape: Sequence[int]) -> None:
        if dtype != self.dtype:
            raise TypeError(f"'{self.name}' must be {self.dtype}, not {dtype}")
        if tuple(shape) != self.shape:
            raise ValueError(
                f"'{self.name}' must have the shape {list(self.shape)}, not {list(shape)}"
            )


def specs_of(plan: _core.Plan) -> list[Spec]:
    return [Spec(b.name, b.role, b.dtype, tuple(b.shape)) for b in plan.buffers]


def externs_read(outline: _core.Outline) -> dict[str, set[str]]:
    """For each program, the externs without a default that it reads."""
    plan, specs = outline.plan, specs_of(outline.plan)
    return {
        program.name: {
            specs[i].name for i in plan.buffers_used(index, False) if specs[i].must_be_supplied
        }
        for index, program in enumerate(plan.programs)
    }


def refuse_unsupplied(program: str, externs: Iterable[str], remedy: str) -> None:
    """`remedy` has `{}` for the name of an extern."""
    for name in sorted(externs):
        reader = {"@init": "an initial value", "@update": "an update"}.get(program, f"'{program}'")
        if program == "@init":
            remedy = "give it as externs={{'{}': ...}}"
        raise _core.Error(
            f"{reader} reads the extern '{name}', which nobody supplied; {remedy.format(name)}"
        )


def to_numpy(array: _core.Array) -> HostArray:
    return np.frombuffer(array.to_bytes(), np.dtype(array.dtype)).reshape(array.shape)


def spell(name: str, value: object) -> str:
    """A const's value as Phase source. A string already is."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str):
        return value
    if value is None or isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, numbers.Integral):
        return str(value)
    if isinstance(value, numbers.Real):
        if not abs(float(value)) <= float(np.finfo(np.float32).max):
            raise ValueError(f"the const '{name}' must be finite as an f32, not {value}")
        return repr(float(value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(spell(name, item) for item in value)}]"
    raise TypeError(
        f"the const '{name}' must be a number, a bool, None, a list of those, or Phase source, "
        f"not {type(value).__name__}"
    )


@dataclass(frozen=True)
class Program:
    """All that a model file has but its tensors."""

    metadata: Mapping[str, str]

    @staticmethod
    def of(source: Source, consts: Consts | None, gpu: bool) -> "Program":
        """`source` is a path if it is a path object, or one line that ends in ".phase"."""
        if is_model_file(source):
            raise ValueError(f"{source} is a model and not source; use phasec.load")
        if is_path(source, ".phase") or not isinstance(source, str):
            metadata = _core.read_source(os.fspath(source))
        else:
            metadata = _core.wrap_source("source.phase", source)
        metadata["phasec.defaults"] = "gpu" if gpu else "cpu"
        return Program(metadata).with_consts(consts)

    @staticmethod
    def read(
        path: Source, consts: Consts | None, listener: _core.Listener
    ) -> tuple["Program", _core.Stored]:
        stored = _core.open_model(path_of("the model", path), listener)
        return Program(stored.metadata).with_consts(consts), stored

    def differs_from(self, other: "Program") -> bool:
        """Whether they may compile to different code."""
        keys = {*self.metadata, *other.metadata}
        return any(
            self.metadata.get(key) != other.metadata.get(key)
            for key in keys
            if _core.describes_program(key) or key == "phasec.precision"
        )

    def with_consts(self, consts: Consts | None) -> "Program":
        given = {f"phasec.const.{name}": spell(name, v) for name, v in (consts or {}).items()}
        return Program({**self.metadata, **given})

    def with_precision(self, precision: str | None) -> "Program":
        """None leaves it as it is. A model file has no entry for f16."""
        if precision is None:
            return self
        if precision not in ("f16", "bf16", "f32"):
            raise ValueError(f"the precision must be 'f16', 'bf16' or 'f32', not {precision!r}")
        metadata = {**self.metadata, "phasec.precision": precision}
        if precision == "f16":
            del metadata["phasec.precision"]
        return Program(metadata)

    @property
    def text(self) -> str:
        return self.metadata["phasec.source"]

    @property
    def path(self) -> str:
        return self.metadata["phasec.path"]

    def entries(self) -> dict[str, bool]:
        """Each kernel and train block, and whether it trains."""
        return dict(_core.Request(self.metadata).list_entries())

    def request(self, names: Iterable[str]) -> _core.Request:
        """For a model that keeps its own tensors, and takes steps of its train blocks."""
        request, entries = _core.Request(self.metadata), self.entries()
        for name in names:
            request.add_entry(name, entries.get(name, False))
        return request

    def host_request(
        self,
        names: Iterable[str] = (),
        *,
        training: bool = False,
        updates: bool = False,
        wanted: Inputs = NOTHING,
        moving: Sequence[Inputs] = (),
    ) -> _core.Request:
        """For tensors that the caller keeps and trains."""
        request = _core.Request(self.metadata)
        for name in names:
            request.add_entry(name, False)
        request.set_host(training, updates, wanted, moving)
        return request

    def served(self) -> dict[str, str]:
        """The optimiser's state, such as an average, that kernels read for a parameter."""
        kernels = [name for name, trains in self.entries().items() if not trains]
        outline = self.request(kernels).outline()
        params = [spec.name for spec in specs_of(outline.plan) if spec.role == "param"]
        return {p: state for p in params for state in outline.served if state.startswith(f"{p}.")}

    def first_externs(self, seed: int | None, trained: bool) -> dict[str, HostArray]:
        """As the command line sets them. Without a seed, it is the model file's."""
        if seed is None:
            seed = int(self.metadata.get("phasec.seed", 0))
        if not isinstance(seed, numbers.Integral) or not 0 <= seed < 1 << 32:
            raise ValueError(f"a seed must be an integer from 0 to 2^32 - 1, not {seed!r}")
        progress = float(self.metadata.get("phasec.progress", 1)) if trained else 0
        level = self.metadata["phasec.background"] == "white"
        return {
            SEED: np.array(seed, np.uint32),
            PROGRESS: np.array(progress, np.float32),
            BACKGROUND: np.full(3, level, np.float32),
        }

    def with_externs(self, values: Mapping[str, HostArray]) -> "Program":
        """Makes `first_externs` give these. A file's background is either black or white."""
        progress = check_progress(values[PROGRESS].item())
        metadata = {**self.metadata, "phasec.progress": repr(progress)}
        metadata["phasec.seed"] = str(values[SEED].item())
        for level, name in enumerate(["black", "white"]):
            if (values[BACKGROUND] == level).all():
                metadata["phasec.background"] = name
        return Program(metadata)


def check_progress(progress: object) -> float:
    if not isinstance(progress, numbers.Real) or not 0 <= float(progress) <= 1:
        raise ValueError(f"`progress` must be a number from 0 to 1, not {progress!r}")
    return float(progress)


def path_of(name: str, path: object) -> str:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"{name} must be a path, not {path!r:.60}")
    text = os.fsdecode(path)
    if not text or "\0" in text:
        raise ValueError(f"{name} must be a path, not {text!r}")
    return text


def is_path(source: Source, suffix: str) -> bool:
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected Phase source or a path, not {type(source).__name__}")
    text = os.fspath(source)
    return text.endswith(suffix) and "\n" not in text


def is_model_file(source: Source) -> bool:
    return is_path(source, ".safetensors")
