# Block-tiled launches compute what the interpreter does, whatever their layers are made of.
# RUN: %python %s %t

import numpy as np
from harness import phasec, run, source
from Inputs.tiling import tile_all

# Sizes that fill no chunk, parts that begin at odd columns, sums along rows and over items, maxima,
# random numbers, comprehensions, and a table's rows.
ragged = source("""
import nn, optim
param codes: f32[9, 44] = normal(0, 1)
param gain: f32[131] = uniform(0.5, 1.5)
let first = Linear(47, 203, biased: true)
let second = Linear(200 + 47, 131, biased: true)
let last = Linear(130, 3, biased: true)

fn net(which: f32, x: vec3) {
    let input = concat(codes[i32(9 * abs(which)) % 9], x)
    let h = first(input)
    let d = h[3..] - mean(h[3..])
    let normed = d * rsqrt(mean(d * d) + 1e-5) * [1 + f32(i) / 200 for i in 0..200]
    let ends = detach(max(-1 - abs(h)) + min(1 + square(d[i]) for i in 0..200))
    let g = [gain[i] for i in 0..131] * relu(second(concat(normed, input)))
    let dropped = select(random(f32[131]) < 0.3, 0, g)
    return last(dropped[1..]) * h[0] + dropped[0] + h[..3] + ends + 100 * softmax(h)[5..8]
}
kernel f(which: f32, x: vec3) -> vec3 { return net(which, x) }
train fit(which: f32, x: vec3, y: vec3) with Sgd() { return mean(square(net(which, x) - y)) }
""")
phasec("verify", ragged, "--items=150", *tile_all(ragged, "sm_90", columns=64))
phasec("verify", ragged, "--items=70", *tile_all(ragged, "sm_75", columns=32, width=32, warps=4))
bf16 = tile_all(ragged, "sm_80", "--precision=bf16", columns=128)
phasec("verify", ragged, "--items=20", *bf16)
phasec("verify", ragged, "--items=20", *tile_all(ragged, "vulkan_mma", columns=32, warps=4))

# Two products for each layer, the halves of one as gates, and products in a loop and a branch.
gated = source("""
import nn, optim
let film = Linear(40, 256, gain: 0.3)
let layers = [Linear(128, 128, biased: true) for _ in 0..2]
let last = Linear(128, 2)

fn net(z, h0) {
    var h = h0
    let m = film(z)
    for layer in layers { h = sin((1 + m[..128]) * layer(h) + m[128..]) }
    return last(h)
}
kernel f(z: f32[40], h: f32[128], n: i32) -> vec2 {
    let shared = tanh(layers[0](h))
    var total = vec2(0)
    for i in 0..n % 4 limit 4 {
        if z[i] < 0.7 { total += net(z, shared * f32(i + 1)) }
    }
    return total
}
train fit(z: f32[40], h: f32[128], y: vec2) with Sgd() { return mean(square(net(z, h) - y)) }
""")
phasec("verify", gated, "--items=140", *tile_all(gated, "sm_90", columns=64))
exact = tile_all(gated, "sm_86", "--deterministic", columns=128)
phasec("verify", gated, "fit", "--items=40", *exact)

# A large gradient in a loop that stays whole, of a kernel without products.
faint = source("""
import optim
param t: f32[32] = uniform(-1, 1)
train fit(x: f32[40], n: i32) with Sgd() {
    var v = x
    for i in 0..n limit 16 { v += tanh(0.1 * sum(t[k] * v[0] for k in 0..32)) }
    return 1e7 * sum(square(v))
}
""")
phasec("verify", faint, "--items=15", *tile_all(faint, "sm_90", columns=128))

# A row's later chunks may be far larger or smaller than its first, or the first all zeros.
spread = source("""
param wide: f32[8, 256] = uniform(-1, 1)
kernel f(sizes: vec4) {
    let wave = [sin(f32(i)) for i in 0..64]
    let halves = concat(sizes[0] * concat(wave, wave), sizes[3] * concat(wave, -wave))
    return (quarters: wide @ concat(sizes[0] * wave, sizes[1] * wave, sizes[2] * wave, sizes[3] * wave),
            halves: wide @ halves)
}
""")
random = np.random.default_rng(3)
sizes = (10.0 ** random.integers(-25, 26, (60, 4))).astype(np.float32)
sizes[:20] = 8.0 ** random.uniform(0, 3, (20, 4))
sizes[20] = sizes[21, :2] = sizes[22, 1:] = 0
expected = run(spread, "f", sizes=sizes)
actual = run(spread, "f", *tile_all(spread, "sm_90", columns=32), sizes=sizes)
for name, rows in expected.items():
    largest = np.abs(rows).max(axis=-1, keepdims=True)
    assert np.all(np.abs(actual[name] - rows) <= 4e-3 * largest), name
