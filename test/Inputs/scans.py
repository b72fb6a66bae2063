"""Small captures for tests. A pixel's colour is its ray's direction, which `RAYS` draws."""

import json
import shutil
from pathlib import Path

import numpy as np
from harness import source
from PIL import Image

RAYS = source("kernel render(ray: Ray) = 0.5 + 0.5 * ray.direction", "rays.phase")
WIDTH, HEIGHT, FOCAL = 32, 24, 30.0
X, Y = np.meshgrid(np.arange(WIDTH) + 0.5, np.arange(HEIGHT) + 0.5)
SEEN = np.stack([X - WIDTH / 2, Y - HEIGHT / 2], -1) / FOCAL
PINHOLE = np.dstack([SEEN, np.ones_like(X)])


def save(path, pixels, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.round(255 * np.asarray(pixels, float)).astype(np.uint8)).save(
        path, **options
    )


def colors(directions=PINHOLE):
    return 0.5 + 0.5 * directions / np.linalg.norm(directions, axis=-1, keepdims=True)


def colmap(camera=f"PINHOLE {WIDTH} {HEIGHT} {FOCAL} {FOCAL} 16 12", count=3, place="sparse/0"):
    """The cameras look along +z with y down, from points of the x axis."""
    folder = Path("scan", place)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cameras.txt").write_text(f"1 {camera}\n")
    lines = [f"{i + 1} 1 0 0 0 {-i} 0 0 1 {i:02}.png\n\n" for i in range(count)]
    (folder / "images.txt").write_text("".join(lines))


def transforms(count=3, each=lambda i: {}, name="transforms.json", **top):
    """The same cameras."""
    frames = [
        {
            "file_path": f"images/{i:02}.png",
            "transform_matrix": [[1, 0, 0, i], [0, -1, 0, 0], [0, 0, -1, 0]],
            **each(i),
        }
        for i in range(count)
    ]
    keys = {"w": WIDTH, "h": HEIGHT, "fl_x": FOCAL, **top, "frames": frames}
    Path("scan", name).write_text(json.dumps({k: v for k, v in keys.items() if v is not None}))


def fresh(pixels=None, count=3):
    """Leaves only images in the folder `scan`."""
    shutil.rmtree("scan", ignore_errors=True)
    for i in range(count):
        save(f"scan/images/{i:02}.png", colors() if pixels is None else pixels)
