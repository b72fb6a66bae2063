#!/usr/bin/env python3
"""Trains and scores the models of docs/gallery.md, and prints their table."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import scenes
import scores
from driver import EXAMPLES, Failure, Phasec, keep, new_parser, require, table
from scores import Figures, Trained

# The analytic scenes are simple, and a GPU learns them in seconds with these networks. The
# examples' sizes for a CPU are smaller still. At a rate of 5e-3, some runs fail to learn.
SMALL = {"width": 64, "depth": 4, "octaves": 6, "rays": 1024, "rate": 2e-3}
TWO_PASSES = SMALL | {"coarse_samples": 32, "fine_samples": 32}
WARPED = TWO_PASSES | {"warp_width": 64, "warp_depth": 3, "warp_octaves": 3}
GLOSSY = SMALL | {"samples": 32, "bottleneck": 16, "lobe_octaves": 4}


@dataclass(frozen=True)
class Run:
    model: str
    scene: str
    seconds: float
    score: Callable[[Trained], Figures] = scores.held_out
    constants: dict[str, Any] = field(default_factory=dict)
    block: str = "fit"

    @property
    def name(self) -> str:
        return f"{self.model}-{self.scene}"


def all_runs(scene: str) -> Iterator[Run]:
    for model in "nerf", "mip_nerf":
        yield Run(model, scene, 150, scores.two_sizes)
    for model, seconds in ("plenoxels", 60), ("dvgo", 120), ("nsvf", 60), ("tensorf", 120):
        yield Run(model, scene, seconds)
    for model in "nerf_w", "ngp":
        yield Run(model, "wild", 45)
    for moving in "moving", "splitting":
        for model in "nerf", "d_nerf":
            yield Run(model, moving, 8, constants=TWO_PASSES)
        for model in "nerfies", "hypernerf":
            yield Run(model, moving, 8, constants=WARPED)
    yield Run("ref_nerf", "glossy", 8, scores.normals, GLOSSY)
    yield Run("ngp", "glossy", 8, scores.normals)
    for photo in "kodim05", "kodim19", "kodim23":
        yield Run("texture", photo, 15, scores.texture)
        yield Run("bc1", photo, 0)
    yield Run("material", "ball", 5)
    yield Run("radiance_cache", "box", 5, scores.cache)
    yield Run("radiance_cache", "albedo", 5, scores.albedo, block="recover")


@dataclass(frozen=True)
class Gallery:
    phasec: Phasec
    folder: Path
    data: dict[str, Path]
    scale: float
    downscale: int
    seed: int

    def measure(self, run: Run) -> Any:
        data = self.data.get(run.scene)
        if run.model == "bc1":
            return scores.bc1(self.data[run.scene])
        print(run.name, file=sys.stderr, flush=True)
        model = self.folder / run.name / "model.safetensors"
        model.parent.mkdir(exist_ok=True)
        source = EXAMPLES / f"{run.model}.phase"
        if run.name == "ngp-glossy":
            text, source = source.read_text(), model.with_name(source.name)
            source.write_text(text + scores.NGP_NORMALS)
        downscale = 1 if run.scene in scenes.ANALYTIC or run.model == "texture" else self.downscale
        words = ["--kernel", run.block, "--seconds", self.scale * run.seconds, "-o", model]
        words += ["--overwrite", "--checkpoint", 3600, "--seed", self.seed]
        if data and run.model != "material":
            words += ["--data", data, "--downscale", downscale]
        constants = run.constants if self.phasec.device == "cuda" else {}
        report = self.phasec("train", source, *words, **constants)
        figures = {"seconds": report["train_seconds"], "steps": report["steps"]}
        trained = Trained(self.phasec, model, data, downscale, report["ms_per_step"])
        return figures | run.score(trained)

    def row(self, run: Run) -> list[str] | None:
        """A run that fails does not stop the others."""
        try:
            figures = keep(self.folder / f"{run.name}.json", lambda: self.measure(run))
        except Failure as failure:
            print(f"error: {failure}", file=sys.stderr, flush=True)
            return None
        cells = [f"{round(value, 2):,} {name}" for name, value in figures.items()]
        return [run.model, run.scene, "; ".join(cells)]


def main() -> None:
    parser = new_parser(__doc__, "gallery")
    parser.add_argument("runs", nargs="*", default=["*"], help="patterns of MODEL-SCENE")
    parser.add_argument("--scene", default="lego", help="of the first six models")
    parser.add_argument("--scale", type=float, default=1, help="a factor on all training times")
    parser.add_argument("--downscale", type=int, default=1, choices=[1, 2, 4, 8])
    parser.add_argument("--seed", type=int, default=0, help="of training, and not of the scenes")
    parser.add_argument("--jobs", type=int, default=1, help="runs that share the device's time")
    options = parser.parse_intermixed_args()
    runs = [
        run for run in all_runs(options.scene) if any(fnmatch(run.name, p) for p in options.runs)
    ]
    if not runs or not options.scale > 0:
        parser.error("--scale must be positive" if runs else "no run matches")
    require([options.phasec])

    phasec = Phasec(options.phasec, options.device)
    folder = options.output / f"{options.device}-{options.scale:g}-{options.downscale}"
    if options.seed:
        folder /= f"seed-{options.seed}"
    folder.mkdir(parents=True, exist_ok=True)
    names = sorted({run.scene for run in runs if run.model != "radiance_cache"})
    data = {name: scenes.prepare(phasec, name, options.data, options.output) for name in names}
    gallery = Gallery(phasec, folder, data, options.scale, options.downscale, options.seed)
    with ThreadPoolExecutor(options.jobs) as pool:
        rows = list(pool.map(gallery.row, runs))
    print(table(["Model", "Scene", "Figures"], [row for row in rows if row]))
    if None in rows:
        raise Failure(f"{rows.count(None)} of {len(runs)} runs failed")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
