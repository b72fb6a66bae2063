# Matrices that are the same for all items are computed once, and multiply on tensor cores.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, initial_model, phasec, read_model, run, source

TEXT = """
import optim
param w: f32[24, 32] = uniform(-0.3, 0.3)
param layers: f32[3, 24, 24] = uniform(-0.3, 0.3)
param gain: f32[24] = uniform(0.5, 1)
kernel f(x: f32[32]) {
    var h = tanh([gain[r] * normalize(w[r]) for r in 0..24] @ x)
    for l in 0..3 { h = tanh(layers[l] @ h) }
    return transpose(exp(w) - 1) @ h + mean(square(layers[1]))
}
train fit(x: f32[32]) with Sgd() {
    return sum(square(f(x))) + sum(square(grad(|y| sum(sin((w / 2) @ y)), x)))
}
"""
program = source(TEXT, "shared.phase")
code = subprocess.check_output(["phasec", program, "--kernel=f", "--emit=tile", "--target=sm_90"])
assert code.count(b"tile.mma") == 5
subprocess.run(["phasec", "check", program, "--gradients"], check=True)

tensors, _ = initial_model(TEXT.split("train")[0].replace("import optim", ""))
w, layers, gain = (tensors[name] for name in ("w", "layers", "gain"))
x = np.random.default_rng(0).normal(size=(37, 32)).astype(np.float32)
h = np.tanh(x @ (gain[:, None] * w / np.linalg.norm(w, axis=1, keepdims=True)).T)
for layer in layers:
    h = np.tanh(h @ layer.T)
expected = h @ (np.exp(w) - 1) + np.square(layers[1]).mean()
for device, tolerance in ("--device=cpu", 1e-4), ("--device=cuda-sim", 5e-3):
    close(run("initial.safetensors", "f", device, x=x)["result"], expected, tolerance)
    assert phasec("verify", program, "--items=37", device)["agrees"]

# Each step multiplies by the matrix as it is then.
rising = source("""
import optim
param w: f32[32, 16] = 0
train fit() batch 4 with Sgd(rate: 1.0 / 256) { return sum(square((2 * w) @ f32[16](1) - 1)) }
""")
for device in "--device=cpu", "--device=cuda-sim":
    assert phasec("train", rising, device, "--steps=12", "-o", "model")["loss"] < 1e-3

# A tensor that no item could hold still has a sum, whatever its shape, and that has a gradient.
penalised = source("""
import optim
param w: f32[300, 256] = |i, j| f32(i % 2)
param line: f32[65539] = 2
param stack: f32[2, 33001, 2] = |i, j| vec2(i + 1)
state norm: f32
update { norm = dot(line, line) }
kernel f(x: f32) {
    let each = sum(sum(stack[i]) for i in 0..2)
    return [sum(square(3 * w)), mean(abs(flatten(w) - 1)), each, ((2 * w) @ f32[256](x))[1],
            sum(square(w[1..] - w[..299]))]
}
train fit(x: f32) batch 2 with Sgd(rate: 0.25) {
    return sum(square(w)) + sum(abs(line)) + sum(pow(stack[1] - detach(stack[0]), 2))
}
""")
ones = np.ones(2, np.float32)
np.savez("ones.npz", x=ones)
for device in "--device=cpu", "--device=cuda-sim":
    sums = run(penalised, "f", device, x=ones)["result"][1]
    close(sums, [9 * 38400, 0.5, 6 * 33001, 512, 299 * 256])
    phasec("train", penalised, device, "--data=ones.npz", "--steps=1", "-o", device[9:])
    tensors, _ = read_model(device[9:])
    close(tensors["w"][:2], [[0] * 256, [0.5] * 256])
    close(tensors["line"], np.full(65539, 1.75))
    close(tensors["stack"][:, -1], [[1, 1], [1.5, 1.5]])
    close(tensors["norm"], 65539 * 1.75**2, 1e-3)
