# Expressions on tensors that no item could hold give NumPy's values, and their gradients pass.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, fails, initial_model, phasec, run, source

TEXT = """
import linalg
param w: f32[288, 240] = uniform(-0.3, 0.3)
param gain: f32[288] = uniform(0.5, 1)
param volume: f32[41, 42, 43] = uniform(0, 1)
state kept: bool[288, 240] = |i, j| (i + j) % 3 == 0
fn products(x) = (
    rows: (gain[.., none] * normalize(w, axis: 1)) @ x,
    columns: transpose(select(kept, sigmoid(w), 0) - mean(w, axis: 0)) @ (w @ x),
    tokens: [x, 2 * x] @ transpose(w)
)
fn penalties() = [
    max(abs(w)),
    min(sum(volume, axis: 1)),
    mean(square(volume[.., 1..] - volume[.., ..41])),
    mean(abs(volume[.., .., 1..] - volume[.., .., ..42])),
    mean(volume[1.., 2..40, 1..] * volume[..40, ..38, 1..]) + mean(volume[.., .., ..41]),
    mean(square(w @ transpose(w) - eye(288)))
]
kernel f(x: f32[240], i: i32) {
    let (rows, columns, tokens) = products(x)
    return (rows: rows, columns: columns, tokens: tokens, penalties: penalties(), row: exp(w)[i, 3..7])
}
"""
tensors, _ = initial_model(TEXT)
w, gain, volume = (tensors[name].astype(float) for name in ("w", "gain", "volume"))
x = np.random.default_rng(0).normal(size=(3, 240))
masked = np.where(tensors["kept"], 1 / (1 + np.exp(-w)), 0)
got = run("initial.safetensors", "f", x=x, i=np.array([5, 288, -1]))
close(got["rows"], x @ (gain[:, None] * w / np.linalg.norm(w, axis=1, keepdims=True)).T, 1e-4)
close(got["columns"], x @ w.T @ (masked - w.mean(0)), 1e-4)
close(got["tokens"], np.stack([x, 2 * x], 1) @ w.T, 1e-4)
close(got["row"], [np.exp(w[5, 3:7]), np.zeros(4), np.zeros(4)])
penalties = [
    abs(w).max(),
    volume.sum(1).min(),
    np.square(np.diff(volume, axis=1)).mean(),
    abs(np.diff(volume, axis=2)).mean(),
    (volume[1:, 2:40, 1:] * volume[:40, :38, 1:]).mean() + volume[..., :41].mean(),
    np.square(w @ w.T - np.eye(288)).mean(),
]
close(got["penalties"][0], penalties, 1e-4)

# Smaller arrays take the same paths, and are quick enough for finite differences and the simulator.
small = source("""
import optim
param w: f32[35, 17] = uniform(-1, 1)
train fit(x: f32[17]) with Sgd() {
    let h = tanh((w / length(w, axis: 0)) @ x)
    return dot(h @ w, max(w, axis: 0)) + mean(square(w @ transpose(w)))
}
""")
subprocess.run(["phasec", "check", small, "--gradients", "--items=2"], check=True)
assert phasec("verify", small, "--items=5", "--device=cuda-sim")["agrees"]

# Weight normalisation at 512 wide is one product on the matrix units, in no more code than at 300.
normed = source("""
import nn
const width = 512
let layer = WeightNorm(width, width)
kernel f(x: f32[width]) = layer(x)
""")
wide, narrow = (
    subprocess.check_output(["phasec", normed, f"-Dwidth={n}", "--emit=phase"]) for n in (512, 300)
)
assert wide.count(b"phase.linear") == 1 and wide.count(b"\n") == narrow.count(b"\n")

# Numbers that meet the largest array that an item may hold do not use up the compiler's budget.
terms = " + ".join(f"sum(softplus(w + {k}) / 2)" for k in range(12))
got = run(source(f"param w: f32[256, 256]\nkernel f(x: f32) = x + {terms}"), "f", x=np.zeros(1))
close(got["result"], np.logaddexp(0, np.arange(12)).sum() * 256**2 / 2, 1e-3)

for code in "sum(x * w)", "transpose(w)":
    text = f"param w: f32[300, 300]\nkernel f(x: f32) = {code}"
    fails("an array of shape [300, 300] is too large", "check", source(text))
