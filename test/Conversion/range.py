# The range of f16 changes no answer: only its digits are lost.
# RUN: %python %s %t

import numpy as np
from harness import phasec, read_model, run, source

SIM = "--device=cuda-sim"
random = np.random.default_rng(1)


def assert_rows_close(actual, expected, tolerance):
    size = np.abs(expected).max(axis=-1, keepdims=True)
    assert np.all(np.abs(actual - expected) <= tolerance * size), (actual, expected)


# Each item has a size of its own, and so do the two ends of a wide layer.
rows = source("""
import nn
let plain = Mlp([40, 150, 24, 8])
let biased = Mlp([3, 32, 8], biased: true, activation: |x| x * x)
param tiny: f32[20, 40] = uniform(-1e-9, 1e-9)
param huge: f32[8, 20] = uniform(-1e7, 1e7)
param wide: f32[8, 150] = uniform(-1, 1)
param faint: f32[130, 40] = uniform(-1e-30, 1e-30)
param strong: f32[130, 130] = uniform(-1e3, 1e3)
param bias: f32[130] = uniform(-1, 1)
kernel f(x: f32[40], ends: vec2) {
    let spread = concat([ends[0] * sin(f32(i)) for i in 0..100], [ends[1] * cos(f32(i)) for i in 0..50])
    let deep = strong @ relu(strong @ relu(strong @ relu(faint @ x + bias) + 1e9 * bias) + bias)
    let skipping = wide @ concat(relu(tiny @ x), relu(faint @ x))
    return (deep: deep, skipping: skipping, plain: plain(x), squared: biased(sqrt(abs(x[..3]))), through: huge @ relu(tiny @ x),
            ends: wide @ spread, slope: grad(|x| ends[0] * sum(huge @ (tiny @ x)), x))
}
""")
sizes = 10.0 ** random.integers(-20, 21, (70, 3))
sizes[5] = sizes[6, 1] = sizes[7, 2] = 0
x = (sizes[:, :1] * random.uniform(-1, 1, (70, 40))).astype(np.float32)
ends = sizes[:, 1:].astype(np.float32)
expected, actual = run(rows, "f", x=x, ends=ends), run(rows, "f", SIM, x=x, ends=ends)
for name in expected:
    assert_rows_close(actual[name], expected[name], 4e-3)

# What an item gets does not depend on its neighbours.
order = random.permutation(70)[:9]
alone = run(rows, "f", SIM, x=x[order], ends=ends[order])
for name in alone:
    np.testing.assert_array_equal(alone[name], actual[name][order])

# Gradients: of fused layers, of stored ones, and across a cut, with a second derivative.
training = source("""
import grid, nn, optim
const input = 1.0
const gain = 1.0
const weight = 1.0
const width = 32
param table: f32[1 << 14, 8] = uniform(-input, input)
let first = Linear(24, width, gain: gain)
let net = Mlp([width, width, width, 4], activation: |x| x * sigmoid(x), biased: true, skips: [1])
let head = Mlp([24, 16, 1], activation: |x| x * x)
train fit(x: f32[3], y: vec4) with Sgd() {
    let features = flatten([table[i32(abs(x[d]) * 9)] for d in 0..3])
    let uneven = exp(-20 * abs(y[0]))
    let slope = grad(|u| head(u * features / input)[0], x[0])
    return weight * (uneven * sum(square(net(first(features)) - y)) + 1e-9 * square(slope))
}
""")
for constants in [
    "input=1e6 gain=1e-6 weight=1e-12",
    "input=1e-9 gain=1e9 weight=1e12",
    "input=1e-8 gain=1e8 weight=1e-15 width=144",
]:
    options = [f"-D{constant}" for constant in constants.split()]
    report = phasec("verify", training, SIM, "--items=150", *options)
    assert max(each["unrounded_error"] for each in report["comparisons"]) < 4e-3, report

# The terms of a gradient are alike, though their factors are not.
balanced = source("""
import optim
param w: f32[1, 32] = 1
train fit() batch 200 with Sgd(rate: 1) {
    return log((w @ f32[32](exp(40 * random(f32) - 20)))[0])
}
""")
phasec("train", balanced, SIM, "--steps=1", "-o", "balanced")
np.testing.assert_allclose(1 - read_model("balanced")[0]["w"], 1 / 32, rtol=1e-3)

# An output that counts a millionth as much as its neighbour still learns.
faint = source("""
import nn, optim
let net = Mlp([4, 32, 32, 2], activation: softplus)
train fit() batch 200 with Adam(rate: 1e-3, epsilon: 1e-20) {
    let x = random(vec4)
    return dot(square(net(x) - 4 * x.xy - 4), [1, 1e-6])
}
""")
moments = []
for device in "cpu", "cuda-sim":
    phasec("train", faint, f"--device={device}", "--steps=1", "-o", "faint")
    moments.append(read_model("faint")[0]["net.layers.2.weights.moment"].reshape(2, 32))
assert_rows_close(moments[1], moments[0], 4e-3)

# A dead layer adds nothing, however large its item's cotangent, and hides nothing.
dead = source("""
import optim
const width = 4
param first: f32[width, 3] = uniform(0.1, 1)
param second: f32[width, width] = uniform(0.1, 1)
param last: f32[1, width] = uniform(0.1, 1)
param masking: f32[width] = |i| select(i == 0, -1e9, 1e-3)
fn input(x: vec4) = (x.xyz + 0.1) * select(x.w < 0.2, -1e6, 1)
kernel masked(x: vec4) = last @ relu(second @ relu(first @ abs(input(x))) + masking)
param faint: f32[width] = 1e-3
kernel biased(x: vec4) = last @ relu(second @ relu(first @ (-1e6 * abs(input(x)))) + faint)
param joined: f32[2, width + 40] = uniform(0.1, 1)
kernel skipping(x: vec4) = joined @ concat(relu(first @ (-1e6 * abs(input(x)))), f32[40](1e-3 * x.x))
train fit(x: vec4) with Sgd() { return log((last @ relu(second @ relu(first @ input(x))))[0] + 1e-9) }
""")
for width in 4, 48, 176:
    report = phasec("verify", dead, SIM, "--items=70", f"-Dwidth={width}")
    assert max(each["unrounded_error"] for each in report["comparisons"]) < 4e-3, report

# Copies follow their masters far up and down, whether all is written or a part.
moving = source("""
import optim, training
param idle: f32
param matrix: f32[4, 16] = uniform(1, 2)
param table: f32[1 << 16] = uniform(1, 2)
state seen: f32[8, 3]
fn factor() = [1e7, 1e7, 1e-20, 1e-9, 1.0, 1e15, 3.0, 1.0][training.step]
update for i in 0..4 { matrix[i] = factor() * matrix[i] }
update for i in 0..65536 { table[i] = factor() * table[i] }
update for i in 0..65536 { if i == 9 and training.step >= 6 { table[i] = [1e20, 1.0][training.step - 6] } }
update {
    seen[training.step] = [(matrix @ f32[16](1))[0], table[training.step], table[training.step + 3]]
}
train fit() batch 1 with Sgd() for idle { return idle }
""")
phasec("train", moving, "--steps=8", "-o", "cpu")
phasec("train", moving, SIM, "--steps=8", "-o", "gpu")
expected, actual = read_model("cpu")[0]["seen"], read_model("gpu")[0]["seen"]
assert_rows_close(actual[6], [expected[6, 0], 0, 1e20], 1e-3)
np.testing.assert_allclose(np.delete(actual, 6, 0), np.delete(expected, 6, 0), rtol=1e-3)
