# An item computes only what it reads of an array that follows from tensors alone, at any size.
# RUN: %python %s %t

import re
import subprocess

import numpy as np
from harness import close, initial_model, phasec, read_model, run, source


def softmax(a, axis):
    return np.exp(a) / np.exp(a).sum(axis, keepdims=True)


def tile_code(program, *options):
    words = ["phasec", program, "--emit=tile", "--target=sm_90", *options]
    return subprocess.check_output(words, text=True)


# For a row number `i`. The matrix has 24 rows of 28.
PARTS = {
    "sum(abs(w), axis: 1)": lambda w, i: abs(w).sum(1),
    "length(w, axis: 0)": lambda w, i: np.linalg.norm(w, axis=0),
    "max(square(w - mean(w, axis: 0)), axis: 1)": lambda w, i: np.square(w - w.mean(0)).max(1),
    "softmax(w)[i]": lambda w, i: softmax(w, 1)[i],
    "softmax(w, axis: 0)[i][3..9]": lambda w, i: softmax(w, 0)[i, 3:9],
    "transpose(exp(w))[i]": lambda w, i: np.exp(w)[:, i],
    "tanh(w)[2.., i]": lambda w, i: np.tanh(w)[2:, i],
    "cumsum(w, axis: 1)[i]": lambda w, i: w.cumsum(1)[i],
    "reshape(sin(w), [42, 16])[i]": lambda w, i: np.sin(w).reshape(42, 16)[i],
    "[cos(w)[k][i] for k in 0..24]": lambda w, i: np.cos(w)[:, i],
    "exp(w)[i + 24] + exp(w)[i - 24]": lambda w, i: np.zeros(28),
}
TEXT = f"""
import optim
param w: f32[24, 28] = uniform(-1, 1)
fn parts(i) = concat({", ".join(PARTS)})
kernel f(i: i32) = parts(i)
"""
w = initial_model(TEXT)[0]["w"].astype(float)
rows = np.array([0, 7, 23])
expected = [np.concatenate([part(w, i) for part in PARTS.values()]) for i in rows]
close(run("initial.safetensors", "f", i=rows)["result"], expected)

trained = source(
    TEXT + "train fit(x: f32) with Sgd() { return sum(sin(parts(i32(abs(x) * 23) % 24))) }"
)
subprocess.run(["phasec", "check", trained, "--gradients", "--items=2"], check=True)
assert not re.search(r"%.*tensor<(24x28|28x24|672)xf32>", tile_code(trained))

# Each row here needs two of the array before, so parts alone would double at each link.
CHAIN = """
const links = 5
param w: f32[24, 28] = uniform(-1, 1)
kernel f(i: i32) {
    var a = 1 * w
    for _ in unroll(0..links) { a = [sin(a[k]) - 0.5 * a[(k + 1) % 24] for k in 0..24] }
    return a[i]
}
"""
a = initial_model(CHAIN)[0]["w"].astype(float)
for _ in range(5):
    a = np.sin(a) - 0.5 * np.roll(a, -1, 0)
close(run("initial.safetensors", "f", i=rows)["result"], a[rows])
assert tile_code(source(CHAIN), "-Dlinks=30").count("math.sin") < 1000

# An array keeps the values from before a later write.
WRITES = """
import optim
param idle: f32
state w: f32[2, 30, 30] = 2
state seen: f32[2, 30]
update for i in 0..2 {
    let before = square(w[i])
    w[i][3] = f32[30](5)
    seen[i] = before[3]
}
train fit() batch 1 with Sgd() { return idle }
"""
phasec("train", source(WRITES), "--steps=1", "-o", "written.safetensors")
tensors, _ = read_model("written.safetensors")
close(tensors["w"][:, 3], 5)
close(tensors["seen"], 4)
