"""examples/vulkan draws from a fragment shader what the CPU computes."""
# REQUIRES: shader-tools
# RUN: %python %s %t

import subprocess
from pathlib import Path

import numpy as np
from harness import EXAMPLES, run, source
from PIL import Image

SIZE, TEXELS = 48, 256


def with_random_latents(path: Path, declaration: str, name: str) -> str:
    """Latents start as zeros, which would hide a wrong lookup. Sizes are a GPU's everywhere."""
    text = path.read_text()
    assert declaration in text
    text = text.replace(declaration, f"{declaration} = uniform(-1, 1)")
    return source(text.replace("device.gpu", "true"), name)


material = with_random_latents(EXAMPLES / "material.phase", "f32[side * side, 8]", "material.phase")
library = EXAMPLES.parent / "lib/Stdlib/textures.phase"
with_random_latents(library, "f32[sum(cells), features]", "textures.phase")
texture = source((EXAMPLES / "texture.phase").read_text(), "texture.phase")
subprocess.run([EXAMPLES / "vulkan/run.sh", material, texture, str(TEXELS), str(SIZE)], check=True)
drawn = np.asarray(Image.open("scene.ppm"), float)

back, right = np.array([np.cos(0.5), 0, np.sin(0.5)]), np.array([0, 1, 0])
x, y = np.meshgrid(*2 * [(np.arange(SIZE) + 0.5) / SIZE * 2 - 1])
directions = np.tan(0.35) * (x[..., None] * right - y[..., None] * np.cross(back, right)) - back
directions /= np.linalg.norm(directions, axis=2, keepdims=True)
eye = 2.4 * back


def check(where: np.ndarray, colors: np.ndarray, tolerance: float) -> None:
    wanted = 255 * colors.clip(0, 1)
    miss = abs(drawn[where] - wanted)
    print(where.sum(), "pixels, spread", wanted.std(), "off by", miss.mean(), miss.max())
    assert where.sum() > 200 and wanted.std() > 10 and miss.mean() < tolerance


# The example's own `render` lights the same ball, at the middle of the unit cube.
closest = np.linalg.norm(np.cross(eye, directions), axis=2)
ball = closest < 0.41
rays = {"ray__origin": np.tile(eye + 0.5, (ball.sum(), 1)), "ray__direction": directions[ball]}
check(ball, run(material, "render", **rays, background=np.ones((ball.sum(), 3)))["color"], 1.5)

ground = eye - (eye[2] + 0.42) / directions[..., 2:] * directions
uv = ground[..., 1::-1] / 2 + 0.5
# A derivative is the difference within a pair of pixels.
steps = [
    np.linalg.norm(np.diff(uv, axis=axis), axis=2).take(np.arange(SIZE) & ~1, axis)
    for axis in (0, 1)
]
level = np.log2(TEXELS * np.maximum(*steps))
lamp = np.array([0.5, -0.3, 0.8]) / np.linalg.norm([0.5, -0.3, 0.8])
lit = np.linalg.norm(np.cross(ground, lamp), axis=2) > 0.43
floor = (closest > 0.43) & lit & (abs(uv - 0.5) < 0.49).all(2)
check(floor, run(texture, "sample", uv=uv[floor], level=level[floor])["color"], 1.5)
