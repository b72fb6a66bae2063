# What Vulkan leaves open, shaders compute as NumPy does.
# REQUIRES: lavapipe
# RUN: %python %s %t

import numpy as np
from harness import close, run, source

VULKAN = "--device=vulkan"
same = np.testing.assert_array_equal
many = [f"a{i}" for i in range(20)]
program = source(f"""
import sweeps

param weights: f32[9, 11] = |r, c| f32((7 * r + 3 * c) % 11 - 5) / 7e20

kernel halves(h: f16, x: f32) -> (wide: f32, narrow: f16) {{ return (h, x) }}

kernel decided(x: f32, y: f32) {{
    let all = [x / y, x / 255, sqrt(x)]
    return (all: all, floors: floor(all))
}}

kernel ends(x: f32, n: i32) {{
    return (
        floats: [log(x), sqrt(x), exp(x), min(x, 1), max(x, 1), sin(x)],
        whole: [i32(x), n % 3, n / 3], unsigned: u32(x)
    )
}}

kernel waves(x: f32) {{ return [sin(x), cos(x)] }}

kernel product(x: f32[11]) {{ return weights @ x }}

kernel many({", ".join(f"{name}: f32" for name in many)}) {{ return [{", ".join(many)}] }}
""")
random = np.random.default_rng(0)
special = np.float32([0, 1, -2, np.inf, -np.inf, np.nan])
np.seterr(all="ignore")

# Every f16, and the tie between it and the next.
h = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
x = (h.astype(np.float32) + np.roll(h, -1)) / 2
x[::3] *= np.float32(1.0001)
x[:3] = 65519, 65520, 1e30
got = run(program, "halves", VULKAN, h=h, x=x)
same(got["wide"], h)
same(got["narrow"], x.astype(np.float16))

a, b = np.exp(random.uniform(-30, 30, (2, 50000))).astype(np.float32)
a[:36], b[:36] = (grid.ravel() for grid in np.meshgrid(special, special))
wanted = np.stack([a / b, a / np.float32(255), np.sqrt(a)], 1)
same(run(program, "decided", VULKAN, x=a, y=b)["all"], wanted)

got = run(program, "ends", VULKAN, x=special, n=np.int32([-7, -3, -1, 0, 4, 8]))
functions = [np.log, np.sqrt, np.exp, lambda x: np.fmin(x, 1), lambda x: np.fmax(x, 1), np.sin]
close(got["floats"], np.stack([function(special) for function in functions], 1), 1e-6)
same(
    got["whole"].T, [[0, 1, -2, 2**31 - 1, -(2**31), 0], [-1, 0, -1, 0, 1, 2], [-2, -1, 0, 0, 1, 2]]
)
same(got["unsigned"], [0, 1, 0, 2**32 - 1, 0, 0])

x = random.uniform(-1e4, 1e4, 1000).astype(np.float32)
close(
    run(program, "waves", VULKAN, x=x)["result"].T,
    [np.sin(np.float64(x)), np.cos(np.float64(x))],
    5e-7,
)

# Each item has a scale of its own, far outside the range of f16, and a NaN stays in its item.
weights = np.fromfunction(lambda r, c: (7 * r + 3 * c) % 11 - 5, (9, 11)) / 7e20
scales = 10.0 ** np.arange(-10, 38)[:, None]
x = (random.uniform(-1, 1, (len(scales), 11)) * scales).astype(np.float32)
x[3, 4], x[5] = np.nan, 0
got = run(program, "product", VULKAN, x=x)["result"]
close(got * (1e20 / scales), x @ weights.T * (1e20 / scales), 2e-6)

# There are more tensors than push constants.
x = random.uniform(size=(len(many), 5)).astype(np.float32)
same(run(program, "many", VULKAN, **dict(zip(many, x)))["result"], x.T)
