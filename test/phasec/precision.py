# --precision chooses a GPU's number format, and the loss scale follows overflows.
# RUN: %python %s %t

import numpy as np
from harness import close, phasec, read_model, run, source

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
large = source("""
import optim
param w: f32[1, 1] = 1
kernel f(x: f32) = (w @ [x])[0]
train fit() batch 1 with Sgd(rate: 0) { return 1000 * f(1) }
""")
x = np.array([1e10], np.float32)
assert not np.isfinite(run(large, "f", SIM, x=x)["result"])
phasec("train", large, SIM, "--steps=0", "--precision=bf16", "-o", "model")
phasec("train", large, SIM, "--steps=2", "--resume", "-o", "model")
close(run("model", "f", SIM, x=x)["result"], x, 2**-8)
assert read_model("model")[0]["training.applied"] == 2

# In f16, 1000 times the scale overflows until the scale is 64.
phasec("train", large, SIM, "--steps=8", "-o", "model")
tensors = read_model("model")[0]
assert (tensors["training.scale"], tensors["training.applied"]) == (64, 4)
