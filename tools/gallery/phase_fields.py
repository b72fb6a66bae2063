#!/usr/bin/env python3
"""Compares the forms of phase modulation, and makes the tables and plots of docs/phase-fields.md."""

import itertools
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from driver import EXAMPLES, Failure, Phasec, keep, new_parser, read_params, require, table
from matplotlib.figure import Figure
from scenes import prepare

FORMS = ["plain", "literal", "wave", "fixed_wave", "encoded", "encoded_wave"]
SEEDS = [0, 1, 2]
SCENES = ["kodim23", "spheres", "lego", "fern"]


@dataclass(frozen=True)
class Scene:
    name: str
    data: Path
    dims: int
    octaves: int
    points: int
    downscale: int

    def source(self) -> Path:
        return EXAMPLES / ("phase_image.phase" if self.dims == 2 else "phase_ray.phase")

    def parameters(self, form: str, width: int) -> int:
        inputs = 2 * self.dims * self.octaves if "encoded" in form else self.dims
        trunk = (inputs + 1) * width + 2 * (width + 1) * width
        phases = width * (1 + self.dims if "wave" in form else "literal" in form)
        head = 3 * (width + 1) if self.dims == 2 else 16 * (width + 1) + 26 * 32 + 33 * 3
        return trunk + phases + head

    def width(self, form: str, encoded_width: int) -> int:
        """The width that comes nearest to the parameters of the encoded form."""
        wanted = self.parameters("encoded", encoded_width)
        widths = range(1, 2 * encoded_width + 32)
        return min(widths, key=lambda width: abs(self.parameters(form, width) - wanted))


@dataclass
class Result:
    parameters: int
    psnr: float
    train_psnr: float
    # Steps, and the training PSNR at each.
    curve: list[list[float]]
    # The rows of W in cycles across the cube; empty without a W.
    waves: list[list[float]]


Results = dict[tuple[Scene, str], list[Result]]


@dataclass(frozen=True)
class Study:
    phasec: Phasec
    folder: Path
    steps: int
    width: int

    def result(self, seed: int, scene: Scene, form: str) -> Result:
        model = self.folder / f"{scene.name}-{form}-{seed}.safetensors"
        kept = keep(
            model.with_suffix(".json"), lambda: asdict(self.measure(scene, form, seed, model))
        )
        return Result(**kept)

    def measure(self, scene: Scene, form: str, seed: int, model: Path) -> Result:
        print(model.stem, file=sys.stderr, flush=True)
        width = scene.width(form, self.width)
        data = ["--data", scene.data, "--downscale", scene.downscale]

        words = [*data, "--steps", self.steps, "--seed", seed, "--checkpoint", 3600, "-o", model]
        sizes = {"width": width, "octaves": scene.octaves, "points": scene.points}
        report = self.phasec("train", scene.source(), *words, "--overwrite", form=form, **sizes)
        params = read_params(model)
        waves = params.get("scene.modulate.frequencies", np.empty(0)) * 2.0 ** (scene.octaves - 4)
        log = np.genfromtxt(f"{model}.run/log.csv", delimiter=",", names=True, ndmin=1)
        result = Result(
            sum(values.size for values in params.values()),
            self.phasec("eval", model, *data)["psnr"],
            report["train_psnr"],
            [log["step"].tolist(), log["psnr"].tolist()],
            waves.tolist(),
        )
        if result.parameters != scene.parameters(form, width):
            raise Failure(f"{model} has {result.parameters} parameters, which was not expected")
        return result


def summarize(scenes: list[Scene], forms: list[str], results: Results) -> str:
    def spread(values: list[float]) -> str:
        return f"{statistics.mean(values):.2f} ± {statistics.stdev(values):.2f}"

    rows = []
    for form in forms:
        runs = [results[scene, form] for scene in scenes]
        scores = [spread([run.psnr for run in seeds]) for seeds in runs]
        held_out = statistics.mean(run.psnr for seeds in runs for run in seeds)
        training = statistics.mean(run.train_psnr for seeds in runs for run in seeds)
        sizes = "; ".join(dict.fromkeys(f"{seeds[0].parameters:,}" for seeds in runs))
        rows.append([f"`{form}`", sizes, *scores, f"{held_out:.2f}", f"{training:.2f}"])
    names = [scene.name for scene in scenes]
    return table(["Form", "Parameters", *names, "Mean", "Mean in training"], rows)


def plot(scenes: list[Scene], forms: list[str], results: Results, steps: int, folder: Path) -> None:
    curves, spectra = (Figure(figsize=(12, 3), layout="constrained") for _ in range(2))
    at = np.linspace(steps / 20, steps, 100)
    for scene, axes in zip(scenes, curves.subplots(1, len(scenes), squeeze=False)[0], strict=True):
        for form in forms:
            seeds = np.array(
                [np.interp(at, run.curve[0], run.curve[1]) for run in results[scene, form]]
            )
            axes.plot(at, seeds.mean(0), label=form, linewidth=1)
            axes.fill_between(at, seeds.min(0), seeds.max(0), alpha=0.2)
        axes.set(title=scene.name, xlabel="step")
    curves.axes[0].set_ylabel("training PSNR, dB")
    curves.legend(*curves.axes[0].get_legend_handles_labels(), loc="outside right center")
    curves.savefig(folder / "phase-curves.png", dpi=80)

    row = spectra.subplots(1, len(scenes), sharey=True, squeeze=False)[0]
    for scene, axes in zip(scenes, row, strict=True):
        bins = np.geomspace(1 / 8, 2**scene.octaves, 2 * (scene.octaves + 3) + 1)
        for form in [form for form in ("fixed_wave", "wave", "encoded_wave") if form in forms]:
            label = "wave, at first" if form == "fixed_wave" else form
            rows = [run.waves for run in results[scene, form]]
            cycles = np.clip(np.linalg.norm(rows, axis=-1).ravel(), bins[0], bins[-1])
            share = np.histogram(cycles, bins)[0] / len(cycles)
            axes.stairs(share, bins, label=label, fill="first" in label, alpha=0.7, linewidth=1.5)
        axes.vlines(2.0 ** np.arange(-1, scene.octaves - 1), 0, 0.02, "k", label="the encoding's")
        axes.set(title=scene.name, xscale="log", xlabel="cycles across the field")
    spectra.axes[0].set_ylabel("share of W's rows")
    spectra.legend(*spectra.axes[0].get_legend_handles_labels(), loc="outside right center")
    spectra.savefig(folder / "phase-spectra.png", dpi=80)


def main() -> None:
    parser = new_parser(__doc__, "phase-fields")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=SCENES)
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--steps", type=int, default=8000)
    parser.add_argument("--points", type=int, default=1 << 18, help="the samples of a step")
    parser.add_argument("--width", type=int, default=128, help="of the form `encoded`")
    parser.add_argument("--octaves", type=int, default=8, help="the image has two more")
    parser.add_argument("--downscale", type=int, default=2, choices=[1, 2, 4, 8])
    parser.add_argument("--jobs", type=int, default=6, help="runs that share the device")
    options = parser.parse_args()
    require([options.phasec])
    phasec = Phasec(options.phasec, options.device)

    def scene(name: str) -> Scene:
        data = prepare(phasec, name, options.data, options.output)
        dims, octaves = (2, options.octaves + 2) if name == "kodim23" else (3, options.octaves)
        # The photograph and the spheres are small already.
        is_small = name in ("kodim23", "spheres")
        downscale = max(options.downscale // 4, 1) if is_small else options.downscale
        return Scene(name, data, dims, octaves, options.points, downscale)

    scenes = [scene(name) for name in options.scenes]
    settings = [
        getattr(options, name)
        for name in ("device", "steps", "points", "width", "octaves", "downscale")
    ]
    folder = options.output / "-".join(map(str, settings))
    folder.mkdir(parents=True, exist_ok=True)
    study = Study(phasec, folder, options.steps, options.width)

    runs = list(itertools.product(SEEDS, scenes, options.forms))
    results: Results = {}
    with ThreadPoolExecutor(options.jobs) as pool:
        measured = pool.map(lambda run: study.result(*run), runs)
        for (_, each, form), result in zip(runs, measured, strict=True):
            results.setdefault((each, form), []).append(result)
    print(summarize(scenes, options.forms, results))
    plot(scenes, options.forms, results, options.steps, folder)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
