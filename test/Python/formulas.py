"""A kernel with an encoding, two heads and an integer, and its formula for any array library."""

import numpy as np

SOURCE = """
param table: f32[6, 16] = uniform(-1, 1)
param first: f32[16, 16] = uniform(-0.5, 0.5)
param second: f32[2, 16] = uniform(-0.5, 0.5)
param gain: f32 = 0.7
kernel render(x: vec2, cell: i32) -> (y: vec2, next: i32, z: f32) {
    let h = tanh(first @ (table[cell] * x.x + table[5 - cell] * sin(x.y)))
    return (second @ h, cell + 1, exp(gain * x.x) * x.y)
}
kernel noisy(x: f32) { return square(x * gain) * if is_inference() { 0.5 } else { random(f32) } }
"""
X = np.random.default_rng(0).uniform(-1, 1, (5, 2)).astype(np.float32)
CELLS = np.int32([0, 3, 5, 3, 1])


def formula(xp, p, x, cell):
    """Gives `y` and `z`."""
    rows = p["table"][cell] * x[..., :1] + p["table"][5 - cell] * xp.sin(x[..., 1:])
    return xp.tanh(rows @ p["first"].T) @ p["second"].T, xp.exp(p["gain"] * x[..., 0]) * x[..., 1]
