# The highest octaves of the positional encodings, and their derivatives, against f64.
# RUN: %python %s %t

import numpy as np
from harness import close, run, source

program = source("""
import frequency, tcnn

kernel f(x: vec2) {
    fn slopes(x) = jvp(|x| frequency(x, 24), x, vec2(1)).tangent
    return (waves: frequency(x, 24), slopes: slopes(x), bends: jvp(slopes, x, vec2(1)).tangent,
            last: grad(|x| frequency(x, 24)[94], x).y, faded: faded(x, 24), windowed: windowed(x, 24, 1),
            integrated: integrated(x, vec2(0), 24), triangles: triangle_wave(x, 24))
}
""")
x = np.random.default_rng(0).uniform(-3, 3, (64, 2)).astype(np.float32)
x[0], x[1] = [0, 0.99999994], [-1e-9, 1000.3]
rates = np.pi * 2.0 ** np.arange(24)
angles = x.astype(np.float64)[:, :, None] * rates
sin, cos = np.sin(angles), np.cos(angles)
by_octave = np.stack([sin, cos], 1).transpose(0, 1, 3, 2).reshape(64, -1)
for device in "--device=cpu", "--device=cuda-sim":
    got = run(program, "f", device, x=x)
    waves, slopes, bends = (got[key].reshape(64, 2, 24, 2) for key in ("waves", "slopes", "bends"))
    close(waves, np.stack([sin, cos], 3), 5e-6)
    close(slopes / rates[:, None], np.stack([cos, -sin], 3), 5e-6)
    close(bends / rates[:, None] ** 2, -np.stack([sin, cos], 3), 5e-6)
    close(got["last"] / rates[-1], cos[:, 1, -1], 5e-6)
    for name in "faded", "windowed", "integrated":
        close(got[name], by_octave, 5e-6)
    turns = angles / (2 * np.pi) + np.arange(24) / 4
    close(got["triangles"], 4 * abs(turns.reshape(64, -1) % 1 - 0.5) - 1, 5e-6)
