# A mean over the step's items has the value and the gradient that it has on a whole batch.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, fails, phasec, read_model, run, slopes, source

program = source("""
import nn, optim
param w: f32[2, 3] = [[0.5, -1, 0.3], [1, 0.2, 0.7]]
let norm = BatchNorm(2, momentum: 0.5)
train fit(x: vec3) with Sgd(1) for w {
    let h = norm(w @ x + 100)
    let balance = sum(square(batch_mean(softmax(w @ x))))
    return sum(sin(h + x.xy)) + balance
}
kernel normed(h: vec2) = norm(h)
""")
start = np.array([[0.5, -1, 0.3], [1, 0.2, 0.7]])
x = np.random.default_rng(0).normal(size=(50, 3))
np.savez("rows.npz", x=x)


def loss(w: np.ndarray) -> float:
    h = x @ w.T
    shares = np.exp(h) / np.exp(h).sum(1, keepdims=True)
    normed = (h - h.mean(0)) / np.sqrt(h.var(0) + 1e-5)
    return np.sin(normed + x[:, :2]).sum(1).mean() + np.square(shares.mean(0)).sum()


h = x @ start.T + 100
for options in ["--device=cpu"], ["--device=cuda-sim", "--precision=f32", "--deterministic"]:
    report = phasec("train", program, "--data=rows.npz", "--steps=1", *options, "-o", "model")
    close(report["loss"], loss(start), 1e-4)
    close(start - read_model("model")[0]["w"], slopes(loss, start), 1e-4)
center, variance = h.mean(0) / 2, (1 + h.var(0)) / 2
close(run("model", "normed", h=h)["result"], (h - center) / np.sqrt(variance + 1e-5), 1e-4)
assert phasec("verify", program, "fit", "--items=9")["agrees"]
subprocess.run(["phasec", "check", program, "--gradients", "--items=4"], check=True)

# Drawn items get the same random numbers in the mean, also when the step needs micro-batches.
# The first steps draw more items than they have room for.
drawn = source("""
import optim
param w: f32[1, 1] = 1
param p: f32
train fit() batch 1 << 16 with Sgd(1) for p {
    let u = random(f32)
    let ray = sum((w @ [u * f32(i)])[0] for i in 0..1024)
    return p * f32(step > 1) * (u - batch_mean(u)) + 1e-12 * ray
}
""")
remarks = subprocess.check_output(
    ["phasec", "check", drawn, "--remarks", "--target=cpu"], stderr=subprocess.STDOUT
)
assert b"micro-batches" in remarks
phasec("train", drawn, "--steps=8", "-o", "drawn")
close(read_model("drawn")[0]["p"], 0)

for code, message in {
    "kernel f(x: f32) = batch_mean(x)": "only a step of phasec's own training",
    "state s: f32\nupdate { s = batch_mean(1) }": "only a step of phasec's own training",
    "train f(x: f32) = if x > 0 { batch_mean(x) } else { 0 }": "every item must reach",
    "train f(x: f32) = sum(batch_mean(x * f32(i)) for i in 0..9)": "every item must reach",
    "train f(x: f32) = grad(|y| batch_mean(y), x)": "every item must reach",
    "param p: f32\ntrain f(x: f32) = batch_mean(x, p)": "a state of type f32",
}.items():
    fails(message, "check", source(code))
