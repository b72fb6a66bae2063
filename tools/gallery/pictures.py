#!/usr/bin/env python3
"""Trains each model of docs/gallery.md briefly, and draws them all as OUTPUT/gallery.jpg."""

import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
import scenes
from driver import Failure, Phasec, new_parser, require
from PIL import Image, ImageDraw
from scores import Figures, Trained

from gallery import Gallery, Run, all_runs

SIDE = 560
MOST_SECONDS = 20
# The scene of each model that the gallery trains on several, or on a photograph.
SCENES = {
    "nerf": "chair",
    "d_nerf": "moving",
    "nerfies": "moving",
    "hypernerf": "splitting",
    "texture": "chair-photo",
    "radiance_cache": "box",
}


def pictured_runs() -> list[Run]:
    runs: dict[str, Run] = {}
    for run in all_runs("chair"):
        scene = SCENES.get(run.model, run.scene)
        if run.model not in ("ngp", "bc1") and (run.scene == scene or run.model == "texture"):
            seconds = min(run.seconds, MOST_SECONDS)
            runs[run.model] = replace(run, scene=scene, seconds=seconds, score=draw)
    return list(runs.values())


def cropped(image: Image.Image) -> Image.Image:
    """The square around all that is not nearly white."""
    shown = np.asarray(image).min(-1) < 200
    rows, columns = (np.flatnonzero(shown.sum(axis) > 3) for axis in (1, 0))
    if not len(rows) or not len(columns):
        return image
    x, y = (columns[0] + columns[-1]) // 2, (rows[0] + rows[-1]) // 2
    half = max(np.ptp(rows), np.ptp(columns)) // 2 + 20
    half = min(half, x, y, image.width - x, image.height - y)
    return image.crop((x - half, y - half, x + half, y + half))


def draw(trained: Trained) -> Figures:
    """Leaves picture.jpg beside the model."""
    folder, has_views = trained.beside("views"), trained.data and trained.data.is_dir()
    # The path tracer alone has no data, and needs more paths for a clean picture.
    words = ["--orbit=8"] if has_views else [] if trained.data else ["-Dpaths=64"]
    trained.phasec("render", trained.model, *words, "--size=800x800", "-o", folder)
    image = Image.open(folder / ("frame_0005.png" if has_views else "image.png")).convert("RGB")
    image = cropped(image).resize((SIDE, SIDE), Image.Resampling.LANCZOS)
    image.save(trained.beside("picture.jpg"), quality=90)
    return {}


def sheet(pictures: list[Path]) -> Image.Image:
    """Three to a row, each above its name."""
    pitch, rows = SIDE + 70, (len(pictures) + 2) // 3
    image = Image.new("RGB", (3 * (SIDE + 20), rows * pitch), "white")
    for i, path in enumerate(pictures):
        x, y = i % 3 * (SIDE + 20) + 10, i // 3 * pitch
        image.paste(Image.open(path), (x, y))
        middle = (x + SIDE // 2, y + SIDE + 28)
        ImageDraw.Draw(image).text(middle, path.stem, "black", anchor="mm", font_size=32)
    return image


def main() -> None:
    parser = new_parser(__doc__, "gallery-pictures")
    parser.add_argument("models", nargs="*", default=["*"], help="patterns of their names")
    parser.add_argument("--scale", type=float, default=1, help="a factor on all training times")
    parser.add_argument("--downscale", type=int, default=1, choices=[1, 2, 4, 8])
    parser.add_argument("--jobs", type=int, default=1, help="runs that share the device's time")
    options = parser.parse_intermixed_args()
    require([options.phasec])
    runs = [run for run in pictured_runs() if any(fnmatch(run.model, p) for p in options.models)]
    phasec, work = Phasec(options.phasec, options.device), options.output / "work"
    work.mkdir(parents=True, exist_ok=True)
    data: dict[str, Path] = {"chair-photo": options.data / "chair" / "train" / "r_0.png"}
    for name in {run.scene for run in runs} - {"chair-photo", "box"}:
        data[name] = scenes.prepare(phasec, name, options.data, work)
    gallery = Gallery(phasec, work, data, options.scale, options.downscale, seed=0)

    def picture(run: Run) -> None:
        gallery.measure(run)
        (work / run.name / "picture.jpg").replace(options.output / f"{run.model}.jpg")

    with ThreadPoolExecutor(options.jobs) as pool:
        futures = [pool.submit(picture, run) for run in runs]
    drawn = [options.output / f"{run.model}.jpg" for run in pictured_runs()]
    if drawn := [path for path in drawn if path.exists()]:
        sheet(drawn).save(options.output / "gallery.jpg", quality=88)
    if faults := [str(future.exception()) for future in futures if future.exception()]:
        raise Failure("\n".join(faults))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
