# A sine or a cosine is right far from zero too, as for an angle that is a time in seconds.
# RUN: %python %s %t

import numpy as np
from harness import run, source

program = source("kernel f(x: f32) { return (sine: sin(x), cosine: cos(x)) }")
random = np.random.default_rng(0)
x = (random.choice([-1, 1], 2000) * 10 ** random.uniform(-3, 11, 2000)).astype(np.float32)
angles = x.astype(np.float64)
for device, least in ("cpu", 4e-7), ("cuda-sim", 2e-6):
    actual = run(program, "f", f"--device={device}", x=x)
    allowed = least + 4e-14 * abs(angles)
    assert np.all(abs(actual["sine"] - np.sin(angles)) <= allowed), device
    assert np.all(abs(actual["cosine"] - np.cos(angles)) <= allowed), device
