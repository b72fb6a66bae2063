"""The gallery's data sets: public ones, analytic ones, and one that is spoiled on purpose."""

import json
import shutil
from pathlib import Path

import numpy as np
from driver import EXAMPLES, Phasec, require
from PIL import Image, ImageDraw

# The source file and the kernel of each analytic data set.
ANALYTIC = {
    "spheres": ("spheres", "render"),
    "moving": ("scenes", "moving"),
    "splitting": ("scenes", "splitting"),
    "glossy": ("scenes", "glossy"),
    "ball": ("material", "reference"),
}


def spoil(clean: Path, folder: Path) -> None:
    """As in NeRF-W's paper, each training view but the first gets a tint and a striped square."""
    shutil.copytree(clean, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for each in [folder, *folder.glob("*/")]:
        each.chmod(0o755)
    random = np.random.default_rng(0)
    for frame in json.loads((folder / "transforms_train.json").read_text())["frames"][1:]:
        path = folder / f"{frame['file_path']}.png"
        pixels = np.array(Image.open(path).convert("RGBA"), float)
        tinted = pixels[..., :3] * random.uniform(0.8, 1.2, 3) + random.uniform(-51, 51, 3)
        pixels[..., :3] = np.clip(tinted, 0, 255)
        image = Image.fromarray(pixels.round().astype(np.uint8))
        stripe = image.width / 40
        left, top = random.uniform(0.25, 0.5, 2) * image.size
        for k in range(10):
            box = (left + k * stripe, top, left + (k + 1) * stripe, top + 10 * stripe)
            ImageDraw.Draw(image).rectangle(box, (*random.integers(0, 256, 3).tolist(), 255))
        image.save(path, compress_level=1)


def prepare(phasec: Phasec, name: str, data: Path, made: Path) -> Path:
    """The data set's path. One that has to be made is kept in `made`."""
    if name not in ANALYTIC and name != "wild":
        path = data / (f"images/{name}.png" if name.startswith("kodim") else name)
        require([path])
        return path
    folder, unfinished = made / name, made / f"{name}.part"
    if not folder.exists():
        if name == "wild":
            spoil(prepare(phasec, "chair", data, made), unfinished)
        else:
            file, kernel = ANALYTIC[name]
            orbit = ["--orbit=160", "--size=200x200", "--dataset", "--overwrite", "-o", unfinished]
            phasec("render", EXAMPLES / f"{file}.phase", "--kernel", kernel, *orbit)
        unfinished.rename(folder)
    return folder
