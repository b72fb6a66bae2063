"""The examples as shaders give what the CPU gives."""
# REQUIRES: shader-tools
# RUN: %python %s %t %S/../phasec/Inputs/released

import sys
from pathlib import Path

import numpy as np
import shading
from harness import EXAMPLES, run

ITEMS = 24
rng = np.random.default_rng(0)
directions = rng.normal(size=(ITEMS, 3))
directions /= np.linalg.norm(directions, axis=1, keepdims=True)
rays = {
    "ray__origin": rng.uniform(0.4, 0.6, (ITEMS, 3)) - 1.3 * directions,
    "ray__direction": directions,
    "background": rng.random((ITEMS, 3)),
}

for program, kernel, arrays in [
    (EXAMPLES / "ngp.phase", "render", rays),
    (EXAMPLES / "sdf.phase", "surface", {"x": rng.random((ITEMS, 3))}),
    (Path(sys.argv[2]) / "1-volume.safetensors", "render", rays),
]:
    expected = run(program, kernel, **arrays)
    assert all(values.std() > 0.01 for values in expected.values())
    for language in shading.LANGUAGES:
        shader = shading.export(program, language, "--kernel", kernel)
        shading.compare(shading.call(shader, arrays), expected, 2e-3, (program.name, language))

# A second compiler takes the HLSL, and the GLSL also suits OpenGL.
Path("entry.hlsl").write_text(shading.with_entry("field.hlsl"))
shading.glslang("-V", "-D", "-S", "comp", "-e", "main", "entry.hlsl", "-o", "entry.spv")
shading.glslang("-G", "-S", "comp", "entry.glsl", "-o", "entry.spv")
