# --precision chooses a GPU's number format, and the scale of fixed-point sums follows overflows.
# RUN: %python %s %t

import numpy as np
from harness import phasec, read_model, run, source

SIM = "--device=cuda-sim"
program = source("""
import nn, optim
param table: f32[1 << 15, 2] = uniform(-1, 1)
let net = Mlp([19, 24, 3], biased: true)
kernel f(x: f16[17]) = net(concat(x, table[i32(30000 * x[0])]))
train fit(x: f16[17]) with Sgd() { return sum(square(f(x))) }
""")
for precision, tolerance in ("bf16", 1e-1), ("f32", 1e-4):
    report = phasec("verify", program, SIM, "--items=33", f"--precision={precision}")
    assert {each["tolerance"] for each in report["comparisons"]} == {tolerance}
assert max(each["error"] for each in report["comparisons"]) < 1e-6

# A model keeps its precision.
third = source("""
import optim
param w: f32[1, 1] = 1
kernel f(x: f32) = (w @ [x])[0]
train fit() batch 1 with Sgd(rate: 0) { return f(1) }
""")
x = np.array([1 / 3], np.float32)
assert run(third, "f", SIM, x=x)["result"] == np.float16(1 / 3)
phasec("train", third, SIM, "--steps=0", "--precision=bf16", "-o", "model")
phasec("train", third, SIM, "--steps=2", "--resume", "-o", "model")
assert run("model", "f", SIM, x=x)["result"] == 171 / 512

# 1000 times the scale is too much for a table's fixed-point sums, until the scale is 8.
large = source("""
import optim
param table: f32[1 << 20]
train fit() batch 1 with Sgd() { return 1000 * table[i32(random(f32) * 9)] }
""")
phasec("train", large, SIM, "--steps=16", "--deterministic", "-o", "scaled")
tensors = read_model("scaled")[0]
assert (tensors["training.scale"], tensors["training.applied"]) == (8, 9)

# After 500 good steps it doubles.
phasec("train", third, "--steps=500", "--deterministic", "-o", "grown")
assert read_model("grown")[0]["training.scale"] == 2048
