# --deterministic gives the same model file on every run, and across --resume.
# RUN: %python %s %t

import subprocess
from pathlib import Path

import numpy as np
from harness import EXAMPLES, close, phasec, read_model, source

program = source("""
import nn, optim
param table: f32[1 << 15, 2] = uniform(-1, 1)
state counts: f32[3]
let net = Mlp([2, 16, 1], biased: true)
update for i in 0..300 { counts[i % 3] += random(f32) }
train fit() batch 300 with Adam() {
    let x = random(f32)
    return square(net(table[i32(50 * x)])[0] - x)
}
""")
for device in "--device=cpu", "--device=cuda-sim":
    train = "train", program, device, "--seed=3"
    phasec(*train, "--deterministic", "--steps=6", "-o", "whole")
    phasec(*train, "--deterministic", "--steps=2", "-o", "parts")
    phasec(*train, "--deterministic", "--steps=4", "--resume", "-o", "parts")
    assert Path("whole").read_bytes() == Path("parts").read_bytes()
phasec(*train, "--steps=6", "-o", "usual")
for name, values in read_model("usual")[0].items():
    if name != "training.clean_steps":
        close(read_model("whole")[0][name], values, 2e-3)

# Lanes add each other's rows, here four wide, and some have none.
rows = source(
    """
import optim
param table: f32[1 << 14, 4]
train fit() batch 45 with Sgd(rate: 45) {
    let row = i32(40 * random(f32)) - 5
    return dot(table[row], f32(row) + vec4(1, 2, 4, 8))
}
""",
    "rows.phase",
)
for name, words in ("exact", ["--deterministic"]), ("rounded", []):
    phasec("train", rows, "--device=cuda-sim", *words, "--steps=1", "-o", name)
assert read_model("exact")[0]["table"].any()
close(read_model("exact")[0]["table"], read_model("rounded")[0]["table"])

# The simulator runs blocks in one order, so the sums are shown to be exact instead.
sums = source(
    """
import optim
param p: f32
state total: f32[2]
update for i in 0..3 { total[i32(random(f32))] += [1e30, 1e-30, -1e30][i] * f32(i % 2) + 0 }
update for i in 0..96 { if i % 32 == 0 { total[1 + i32(random(f32))] += [1e30, 3, -1e30][i / 32] } }
train fit() batch 1 with Sgd() { return p }
""",
    "sums.phase",
)
phasec("train", sums, "--device=cuda-sim", "--deterministic", "--steps=1", "-o", "sums")
assert list(read_model("sums")[0]["total"]) == [np.float32(1e-30), 3]

# An overflow still skips the step.
source(
    """
import optim
param table: f32[1 << 16]
train fit() batch 1 with Sgd() { return 1e5 * table[i32(random(f32))] }
""",
    "large.phase",
)
phasec("train", "large.phase", "--device=cuda-sim", "--deterministic", "--steps=6", "-o", "large")
tensors = read_model("large")[0]
assert tensors["training.applied"] == 3 and np.isfinite(tensors["table"]).all()

words = ["phasec", EXAMPLES / "image.phase", "--kernel=fit", "--emit=llvm", "--target=sm_90"]
assert "red.global.add" not in subprocess.check_output([*words, "--deterministic"], text=True)
