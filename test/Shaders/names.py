"""Names that a shading language reserves, and file names of any kind, stay harmless."""
# REQUIRES: shader-tools
# RUN: %python %s %t

from pathlib import Path

import numpy as np
import shading
from harness import run, source

WORDS = "float half vec4f sample target gl_Position __x a_1 a k dot main linear self".split()
steps = "\n".join(f"let {new} = {old} * {old} % 7 + 1" for old, new in zip(WORDS, WORDS[1:]))
program = source(
    f"""
param weights: f32[2, 2] = 1
param word: f32[4] = 2
param Weights: f32 = 3
kernel cast(float: i32, out: vec2) -> (input: i32, a_1: vec2) {{
    {steps}
    print("no shader shows this", a)
    assert(self > 0)
    return ({" + ".join(WORDS)}, weights @ out * word[float] + Weights)
}}
""",
    'odd \\\n#error "name".phase',
)
arrays = {"float": np.arange(6, dtype=np.int32), "out": np.arange(12.0).reshape(6, 2)}
expected = run(program, "cast", **arrays)

for language, name, function in [
    ("glsl", "gl", "vgl_cast"),
    ("hlsl", "static", "static_cast_1"),
    ("wgsl", "3-d é__", "v3_d_cast"),
]:
    shader = shading.export(program, language, output=f"{name}.{language}")
    assert shading.description_of(shader)["function"] == function
    shading.compare(shading.call(shader, arrays), expected, 0, language)
    assert " target_1" in Path(shader).read_text()
