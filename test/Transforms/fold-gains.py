# A gain that has moved into its matrix gives the gradients of the formula. The interpreter runs
# that pass too, so the reference here is NumPy.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import phasec, read_model, source

program = source("""
import optim
param v: f32[200, 180] = uniform(-0.1, 0.1)
param log_gain: f32[200] = uniform(-1, 1)
param own: f32[200, 180] = uniform(-0.1, 0.1)
train fit(x: f32[180], y: f32[200]) with Sgd(rate: 1.0) {
    return sum(sin(exp(log_gain) * (v @ x) + y)) + sum(y * (own @ x))
}
""")
words = ["phasec", program, "--print-ir-after=fold-gains"]
folded = subprocess.run(words, capture_output=True, text=True, check=True).stdout
assert "@fit.v.scaled" in folded and "own.scaled" not in folded

random = np.random.default_rng(0)
x, y = (random.normal(size=(9, size)).astype(np.float32) for size in (180, 200))
np.savez("data.npz", x=x, y=y)
for device, tolerance in [("cpu", 1e-4), ("cuda-sim", 5e-3)]:
    models = []
    for steps in (0, 1):
        options = ["--data=data.npz", f"--steps={steps}", f"--device={device}"]
        phasec("train", program, *options, "-o", "model.safetensors")
        models.append(read_model("model.safetensors")[0])
    before, after = models
    gain, product = np.exp(before["log_gain"]), x @ before["v"].T
    slope = np.cos(gain * product + y) / len(x)
    expected = {"v": (gain * slope).T @ x, "log_gain": (gain * slope * product).sum(axis=0)}
    for name, gradient in expected.items():
        error = np.linalg.norm(before[name] - after[name] - gradient)
        assert error < tolerance * np.linalg.norm(gradient), (device, name, error)
