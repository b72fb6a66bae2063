"""Opens devices, and compiles and runs programs in a way that Ctrl-C can stop."""

import functools
import os
import re
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, TypeVar

from phasec import _core
from phasec._program import specs_of

T = TypeVar("T")

MAX_ITEMS = (1 << 31) - (1 << 24)


class Device(NamedTuple):
    name: str
    # Where its arrays are: "cpu" or "cuda:N".
    place: str
    native: _core.Device

    @property
    def is_gpu(self) -> bool:
        return self.place != "cpu"


@functools.cache
def _open(name: str, process: int) -> Device:
    if name in ("cpu", "cuda-sim"):
        return Device(name, "cpu", _core.Device(name, 0))
    if match := re.fullmatch(r"cuda:(\d{1,4})", name):
        return Device(name, name, _core.Device("cuda", int(match[1])))
    raise ValueError(f"the device must be 'cuda', 'cuda:N', 'cpu' or 'cuda-sim', not {name!r}")


def warn_of_cpu(reason: str) -> None:
    warnings.warn(
        f"phasec runs on the CPU, although there is an NVIDIA driver: {reason}", stacklevel=4
    )


def open_device(name: object) -> Device:
    """None is the first GPU if there is one that can be used, and else the CPU."""
    if name is None:
        try:
            return open_device("cuda")
        except _core.Error as problem:
            # A driver that is there and does not load has another message.
            if "libcuda.so.1: cannot open" not in str(problem):
                warn_of_cpu(str(problem))
            return open_device("cpu")
    return _open("cuda:0" if str(name) == "cuda" else str(name), os.getpid())


def interruptibly(work: Callable[[], T]) -> T:
    """Native work cannot be stopped, so Ctrl-C leaves it to end on a thread of its own."""
    pool = ThreadPoolExecutor(1, "phasec")
    try:
        return pool.submit(work).result()
    finally:
        pool.shutdown(wait=False)


class Runner:
    """A compiled request on a device."""

    def __init__(self, device: Device, request: _core.Request) -> None:
        self.device = device
        self.native = interruptibly(lambda: _core.Instance(device.native, request))
        self.plan = self.native.plan
        self.specs = specs_of(self.plan)
        self.programs = {program.name: i for i, program in enumerate(self.plan.programs)}

    def run(
        self,
        name: str,
        items: int = 0,
        arrays: Sequence[int] = (),
        lent: Sequence[tuple[int, int]] = (),
        refresh: bool = False,
        stream: int = 0,
    ) -> None:
        """`arrays` are addresses, and `lent` pairs a buffer's index with its address."""
        self.native.run(self.programs[name], items, arrays, lent, refresh, stream)


def check_items(name: str, items: int) -> None:
    if items > MAX_ITEMS:
        raise ValueError(f"'{name}' takes at most {MAX_ITEMS} items, not {items}")
