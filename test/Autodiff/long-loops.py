# A long loop's backward pass is right, and takes little more memory than a short one's.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, read_model, source

# Each iteration needs the last one's product, so the loop stays whole and gets checkpoints.
recurrent = source(
    """
import nn, optim
const steps = 300
let net = Linear(4, 4)
fn flow(start, x) {
    var h = start
    for i in 0..steps {
        h += 2.0 / steps * sin(net(h) + f32(i % 3))
        if f32(i) > (0.3 + x) * steps { break }
    }
    return h
}
kernel slope(x: vec4) = grad(|h| sum(flow(h, x.x)), x)
train fit(x: vec4) with Sgd() { return sum(square(flow(x, x.x))) }
""",
    "recurrent.phase",
)
assert phasec("verify", recurrent, "--items=9")["agrees"]
assert phasec("verify", recurrent, "fit", "--items=9", "--device=cuda-sim")["agrees"]
subprocess.run(["phasec", "check", recurrent, "--gradients"], check=True)


def stack_bytes(steps):
    words = ["phasec", recurrent, "--kernel=fit", "--emit=tile", f"-Dsteps={steps}"]
    return subprocess.check_output(words, text=True)


assert "tensor<256x4xf32>" in stack_bytes(256)
for steps in 4096, 1 << 18:
    assert "tensor<64x4xf32>" in stack_bytes(steps) and f"tensor<{steps}x" not in stack_bytes(steps)

# A ray loop is divided into launches, and its rays take turns.
RAYS = """
import nn, optim
const samples = 256
param density: f32 = 1
let net = Linear(1, 1)
fn shade(x) {
    var light = 1.0
    for i in 0..samples { light *= exp(-(density * x + 0 * net([f32(i)])[0]) / samples) }
    return light
}
"""
fixed = source(RAYS + "train fit(x: f32) with Sgd(rate: 1) { return shade(x) }", "fixed.phase")
drawn = source(
    RAYS + "train fit() batch 70 * samples with Sgd() { return shade(1) }", "drawn.phase"
)
x = np.linspace(0, 1, 70, dtype=np.float32)
np.savez("rows.npz", x=x)
for words in (fixed, "--data=rows.npz", "--steps=1"), (drawn, "--steps=8"):
    short, long = (
        phasec("train", *words, f"-Dsamples={n}", "-o", f"{words[0]}.{n}") for n in (256, 4096)
    )
    assert long["peak_memory_bytes"] <= 2 * short["peak_memory_bytes"]
    assert list(read_model(f"{words[0]}.4096")[0]["training.report"][:2]) == [70, 70 * 4096]
close(read_model("fixed.phase.4096")[0]["density"], 1 + np.mean(x * np.exp(-x)), 1e-3)

# A wide state has shorter stretches, of 60 iterations here. The longer loop needs three levels.
wide = source("""
import optim
const steps = 250
param w: f32[272] = uniform(0, 1)
train fit(x: f32) with Sgd() {
    var u = w * x
    for i in 0..steps { u += 1e-3 * sin(u * w) }
    return sum(u)
}
""")
for steps in 250, 4000:
    assert phasec("verify", wide, f"-Dsteps={steps}", "--items=3")["agrees"]
