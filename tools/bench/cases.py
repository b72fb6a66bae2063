"""What the suite times, and the figures that other systems reached on the same work."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

Work = Literal["inference", "step"]


@dataclass(frozen=True)
class Run:
    work: Work
    items: int
    # tiny-cuda-nn's microseconds, on the card that STATED names.
    stated: float | None = None


@dataclass(frozen=True)
class Case:
    name: str
    source: Path
    kernel: str
    gpu_runs: list[Run]
    cpu_runs: list[Run]
    # As many as the interpreter gets through in a second or two.
    verified_items: int = 131
    constants: dict[str, object] = field(default_factory=dict)
    # Set for a case that is compared by its cost a table read, and not with PyTorch.
    reads_per_item: int = 0
    # torch.compile has no double backward.
    compiles: bool = True
    # Set for a model that nothing was tuned for. Its compile time and memory are shown too.
    is_untuned: bool = False


STATED_CARD = "NVIDIA H100 80GB HBM3"
STATED = f"""\
Stated, and not measured in this run; on one {STATED_CARD}, driver 580.178.04, CUDA 13.0:

- tiny-cuda-nn (6ee3546): the column above. Each figure is the better of its JIT on and off.
- PyTorch 2.11, `nerf256` under `torch.compile` with padded widths: 17,700 µs a step.
- instant-ngp (abe236e, JIT on), lego: 1,850 µs a step of 2^18 samples, 2,700 µs a frame of 800x800,
  and 34.52 dB on white after 10 s. `phasec train` and `phasec eval` give the figures to compare."""


def network(name: str, stated: list[float], cpu_items: int, verified_items: int = 131) -> Case:
    works: list[Work] = ["inference", "step"]
    sizes = [(work, items) for work in works for items in (1 << 18, 1 << 21)]
    gpu = [Run(work, items, us) for (work, items), us in zip(sizes, stated, strict=True)]
    cpu = [Run(work, cpu_items) for work in works]
    return Case(name, EXAMPLES / "bench" / f"{name}.phase", "infer", gpu, cpu, verified_items)


def grid(library: bool, dims: int, features: int, log2_size: int) -> Case:
    """Tables of either shape have about the same size, and so miss the caches alike."""
    return Case(
        f"{'library' if library else 'user'}_grid_{dims}x{features}",
        EXAMPLES / "bench" / "user_grid.phase",
        "infer",
        [Run("inference", 1 << 20), Run("step", 1 << 20)],
        [Run("inference", 1 << 16), Run("step", 1 << 16)],
        constants={"library": library, "dims": dims, "features": features, "log2_size": log2_size},
        reads_per_item=16 << dims,
    )


def untuned(name: str, kernel: str, gpu_items: int, cpu_items: int, verified_items: int) -> Case:
    source = EXAMPLES / "bench" / f"{name}.phase"
    runs = [Run("step", gpu_items)], [Run("step", cpu_items)]
    return Case(name, source, kernel, *runs, verified_items, is_untuned=True)


CASES = [
    network("mlp64", [16.5, 106, 108, 709], 1 << 18),
    network("mlp128", [70.1, 496, 743, 5556], 1 << 16),
    network("hashgrid", [183, 1357, 897, 5508], 1 << 18),
    network("mlp256", [1448, 11127, 4030, 32771], 1 << 14),
    Case(
        "nerf256",
        EXAMPLES / "bench" / "nerf256.phase",
        "render",
        [Run("step", 4096)],
        [Run("step", 64)],
        verified_items=2,
    ),
    Case(
        "phase_ray",
        EXAMPLES / "phase_ray.phase",
        "render",
        [Run("step", 2048)],
        [Run("step", 128)],
        verified_items=5,
        constants={"form": "encoded_literal", "octaves": 8, "width": 128, "samples": 128},
    ),
    Case(
        "eikonal",
        EXAMPLES / "bench" / "eikonal.phase",
        "infer",
        [Run("step", 1 << 18)],
        [Run("step", 1 << 14)],
        compiles=False,
    ),
    untuned("naf", "project", 4096, 256, 5),
    untuned("deepsdf", "query", 1 << 16, 1 << 12, 5),
    untuned("functa", "decode", 1 << 18, 1 << 14, 35),
    untuned("pinn", "infer", 1 << 16, 1 << 12, 5),
    untuned("kilo", "query", 1 << 18, 1 << 14, 35),
    untuned("ibr", "query", 1 << 15, 1 << 12, 5),
    untuned("hyper", "decode", 1 << 18, 1 << 14, 35),
    untuned("wire", "infer", 1 << 18, 1 << 14, 35),
    untuned("vecset", "infer", 1 << 16, 1 << 14, 5),
    grid(True, 3, 2, 19),
    grid(False, 3, 2, 19),
    grid(True, 4, 3, 18),
    grid(False, 4, 3, 18),
]
