# Products whose items pick their matrices, on each kind of machine and in any order of the items.
# RUN: %python %s %t

import subprocess
from pathlib import Path

import numpy as np
from harness import close, phasec, read_model, run, source

# Sizes that fill no tile, two indices, some out of range, a matrix whose loops are rolled, shared
# layers on both sides, a branch, and a derivative in the source.
mixed = source("""
import nn, optim
param small: f32[3, 2, 9, 13] = uniform(-0.5, 0.5)
param bias: f32[3, 2, 9] = uniform(-0.5, 0.5)
param large: f32[2, 70, 66] = uniform(-0.2, 0.2)
let first = Linear(3, 13)
let middle = Linear(9, 66)
let last = Linear(70, 2)

fn net(which: vec2, x: vec3) {
    let at = i32(floor(4 * abs(which)))
    var h = tanh(small[at.x, at.y] @ first(x) + bias[at.x, at.y])
    if which.x > 0.3 { h += small[2 - at.x, 0] @ concat(h, x, 1) }
    return last(sin(large[at.y % 2] @ middle(h)))
}
kernel f(which: vec2, x: vec3) { return (net(which, x), grad(|x| net(which, x)[0], x)) }
train fit(which: vec2, x: vec3, y: vec2) with Sgd() { return mean(square(net(which, x) - y)) }
""")
phasec("verify", mixed, "--items=90")
phasec("verify", mixed, "--items=50", "--device=cuda-sim:sm_90")
phasec("verify", mixed, "fit", "--items=20", "--device=cuda-sim:sm_75")
Path("wide.schedule").write_text("phasec schedule 1\nstep fit on sm_86\nlaunch fit width=32\n")
wide = ["--device=cuda-sim:sm_86", "--schedule=wide.schedule", "--deterministic"]
phasec("verify", mixed, "fit", "--items=40", *wide)

# The matrices of a hypernetwork, and experts along a ray.
made = source("""
import nn, optim, sweeps
param codes: f32[3, 8] = normal(0, 1)
param experts: f32[4, 8, 16] = uniform(-0.5, 0.5)
let maker = Linear(8, 16 * 20)

train fit(which: f32, x: f32[20], n: i32) with Sgd() {
    let nets = tabulate(3, |s| (weights: reshape(maker(codes[s]), [16, 20]), odd: s % 2 == 1))
    let net = nets(i32(4 * which))
    let h = select(net.odd, 1, -1) * (net.weights @ x)
    var total = 0.0
    for k in 0..n % 6 limit 6 { total = 0.5 * total + sum(tanh(experts[(n + k) % 4] @ h)) }
    return total
}
""")
for device in "cpu", "cuda-sim":
    phasec("verify", made, "--items=40", f"--device={device}")

# Experts behind branches, of which an item takes one, two or none.
branches = source("""
import nn, optim
let experts = [Linear(48, 48) for _ in 0..4]
fn net(e: i32, x: f32[48]) {
    var y = x
    for k in unroll(0..4) { if e % 5 == k or e == 12 + k { y += tanh(experts[k](x)) } }
    return y
}
kernel f(e: i32, x: f32[48]) { return net(e, x) }
train fit(e: i32, x: f32[48]) with Sgd() { return mean(square(net(e, x))) }
""")
for device in "cpu", "cuda-sim":
    phasec("verify", branches, "--items=100", f"--device={device}")

# Wide ones run on all items, and the root of a negative number must leave no trace.
wide_branches = source("""
import nn, optim
param codes: f32[5, 160] = uniform(-1, 1)
let experts = [Mlp([160, 160, 2], biased: true) for _ in 0..2]
train fit(e: i32, x: f32) with Sgd() {
    let y = if x > 0.5 { experts[0](sqrt(x - 0.5) * codes[e % 5]) } else if e > 4 { experts[1](codes[0]) } else { vec2(x) }
    return mean(square(y))
}
""")
phasec("verify", wide_branches, "--items=40", "--device=cuda-sim")
explained = subprocess.check_output(["phasec", "explain", wide_branches], text=True)
assert "weight gradients from stored layers" in explained

# Against NumPy. Matrices of any size keep their digits, and a NaN stays in its own item.
given = source("""
const experts = 100
extern w: f32[experts, 8, 8]
kernel f(e: i32, x: f32[8]) { return w[e] @ x }
""")
random = np.random.default_rng(0)


def check(experts, items, device, tolerance=2e-4):
    sizes = 10.0 ** random.integers(-20, 21, (experts, 1, 1))
    w = (sizes * random.normal(size=(experts, 8, 8))).astype(np.float32)
    e = random.integers(-1, experts + 1, items, np.int32)
    x = random.normal(size=(items, 8)).astype(np.float32)
    x[3, 0], e[3] = np.nan, 0
    options = [f"-Dexperts={experts}", f"--device={device}"]
    actual = run(given, "f", *options, w=w, e=e, x=x)["result"]
    inside, at = (e >= 0) & (e < experts), e.clip(0, experts - 1)
    expected = np.where(inside[:, None], np.einsum("nij,nj->ni", w[at], x), 0)
    close(actual / sizes[at, 0], expected / sizes[at, 0], tolerance)


check(600, 300, "cuda-sim")
# A few matrices are rounded to f16, each in a unit of its own.
check(1, 70, "cuda-sim", 5e-3)
check(100, 300, "cuda-sim", 5e-3)
# Several windows of the sort, and several chunks of the call.
check(70, (1 << 20) + 99, "cpu")

# An expert that no item picks does not move, and all items may pick one.
lonely = source("""
import optim
param w: f32[3, 8, 8] = 0.25
train fit() batch 100 with Sgd(rate: 1) { return sum(w[1 + i32(random(f32))] @ f32(iota(8))) }
""")
for device in "cpu", "cuda-sim":
    phasec("train", lonely, "--steps=1", f"--device={device}", "-o", "lonely.safetensors")
    moved = 0.25 - read_model("lonely.safetensors")[0]["w"]
    assert not moved[[0, 2]].any()
    close(moved[1], np.tile(np.arange(8), (8, 1)), 1e-4)
