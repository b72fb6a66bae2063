"""The programs whose kernels the cost model learns from, by family."""

import importlib
import itertools
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import models

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
# An occupancy grid's kernels are the same in every program. This step does not run them.
NO_REFRESH = "--steps=321"
# Rays that skip no space do the same work in every step.
FEW_STEPS = "--steps=16"
# The gallery's models.
SPARSE = ["tensorf", "dvgo", "plenoxels", "nsvf"]
DENSE = ["nerf", "mip_nerf"]
FULL = ["nerfies", "ref_nerf", "nerf_w", *DENSE, "d_nerf", "material", "radiance_cache", "texture"]


@dataclass
class Program:
    # It begins with its family and a dash.
    name: str
    source: str
    words: list[str]
    # Unless it is empty, the partition of `fit` on a GPU, which then has other launches.
    partition: str = ""
    # Its part of the time that one program may take.
    share: float = 1


def example(family: str, path: str, *words: str) -> Program:
    name = "_".join([path.split("/")[-1], *(word.split("=")[-1] for word in words)])
    return Program(f"{family}-{name}", (EXAMPLES / f"{path}.phase").read_text(), [*words])


def examples() -> list[Program]:
    """The slowest to compile are first, so that the workers end together."""
    grid = "-Ddims=3", "-Dfeatures=2", "-Dlog2_size=19"
    ray = "-Doctaves=8", "-Dwidth=128", "-Dsamples=128", "--batch=2048", "--kernel=fit"
    fit = FEW_STEPS, "--kernel=fit"
    return [
        example("marching", "ngp"),
        example("tokens", "bench/ibr", "--batch=32768"),
        example("derivatives", "bench/pinn", "--kernel=fit"),
        example("layers", "bench/functa"),
        example("layers", "bench/deepsdf", "--batch=65536"),
        example("experts", "bench/kilo"),
        example("experts", "bench/hyper"),
        example("rays", "bench/naf", "--batch=4096", "--kernel=fit"),
        example("gallery", "zipnerf", *fit),
        # Rays that skip space are typical only once a scene has been learned.
        *(example("gallery", name) for name in SPARSE),
        example("marching", "neus", NO_REFRESH),
        example("marching", "capture", NO_REFRESH),
        example("derivatives", "poisson"),
        example("derivatives", "bench/eikonal"),
        example("networks", "bench/mlp256"),
        example("networks", "bench/mlp128"),
        example("networks", "bench/mlp64"),
        example("grids", "bench/hashgrid"),
        *(example("gallery", name, *fit) for name in FULL),
        example("rays", "bench/nerf256", "--batch=4096", "--kernel=fit"),
        example("rays", "phase_ray", '-Dform="encoded_literal"', *ray),
        example("layers", "bench/wire"),
        example("tokens", "bench/vecset", "--batch=65536"),
        example("derivatives", "pinn", "--kernel=fit"),
        example("experts", "kilo", NO_REFRESH),
        example("splats", "gaussians"),
        example("splats", "gaussians", "-Dcapacity=1000000", "--kernel=fit"),
        example("splats", "surfels"),
        example("splats", "soft_raster"),
        example("grids", "bench/user_grid"),
        example("grids", "bench/user_grid", *grid),
        example("grids", "image"),
        example("networks", "phase_image"),
        example("derivatives", "sdf"),
        example("marching", "spheres"),
        # A whole picture would take too long.
        *(example("gallery", name, "--kernel=render", "--batch=16384") for name in DENSE),
    ]


def generated() -> Iterator[Program]:
    """Without end, and from each writer in turn."""
    sys.path.append(str(ROOT / "test" / "Pipeline"))
    fuzzer = importlib.import_module("Inputs.generator")

    def fuzzed(rng: random.Random) -> str:
        return str(fuzzer.Program(rng.randrange(1 << 30), size=3).source())

    few = ["--batch=65536"]
    writers: list[tuple[str, Callable[[random.Random], str], list[str]]] = [
        ("networks", models.networks, []),
        ("grids", models.grids, []),
        ("layers", models.layers, []),
        ("derivatives", models.equations, []),
        ("rays", models.rays, [FEW_STEPS]),
        ("fuzzed", fuzzed, few),
        ("marching", models.marching, [NO_REFRESH]),
        ("experts", models.experts, []),
        ("derivatives", models.derivatives, []),
        ("tokens", models.steps, few),
        ("layers", models.layers, few),
        ("marching", models.planes, [NO_REFRESH]),
        ("tokens", models.tokens, few),
    ]
    partitions = [
        "cut_tables=false",
        "activations=128 layered=true",
        "activations=160 weights=12288",
    ]
    partitions += ["activations=640 weights=49152", *[""] * 12]
    for seed, (family, writer, words) in enumerate(itertools.cycle(writers)):
        rng = random.Random(seed)
        yield Program(f"{family}-{seed}", writer(rng), words, rng.choice(partitions), 0.5)
        if seed % len(writers) == 0:
            yield Program(f"lists-{seed}", models.lists(rng), [], share=0.5)


def programs(gpu: bool) -> Iterator[Program]:
    """Batches and steps are sized for a GPU, so a CPU has its defaults."""
    for program in itertools.chain(examples(), generated()):
        if not gpu:
            program.words = [w for w in program.words if not w.startswith(("--batch", "--steps"))]
        yield program


def families() -> list[str]:
    first = itertools.chain(examples(), itertools.islice(generated(), 20))
    return sorted({program.name.split("-")[0] for program in first})
