# Under `precision f32`, a GPU's code takes differences of nearby values as the CPU's does.
# RUN: %python %s %t

import numpy as np
from harness import phasec, run, source

program = source("""
import grid, nn, optim
const wanted = f32
let encode = HashGrid(levels: 4, log2_size: 15, coarsest: 16, finest: 64)
let net = Mlp([11, 32, 1], activation: tanh)
fn shape(x) = net(concat(1000 * encode(x), x))[0]
fn curvature(x: vec3, h = 0.01) precision wanted {
    return (shape(x + [h, 0, 0]) + shape(x - [h, 0, 0]) - 2 * shape(x)) / (h * h)
}
kernel f(x: vec3) = curvature(x)
train fit(x: vec3) with Sgd() { return square(1e-2 * curvature(x)) }
""")
x = np.random.default_rng(0).uniform(0.1, 0.9, (64, 3)).astype(np.float32)
expected = run(program, "f", "--device=cpu", x=x)["result"]


def distance(*options):
    found = run(program, "f", "--device=cuda-sim", *options, x=x)["result"]
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


assert distance() < 2e-4 and distance("-Dwanted=none") > 2e-3
assert phasec("verify", program, "--items=32", "--device=cuda-sim")["agrees"]
