# --check-numerics names the line where a NaN or an infinity first arises.
# RUN: %python %s %t

import numpy as np
from harness import errors_of, fails, source

np.save("x.npy", np.arange(40, dtype=np.float32))
np.save("nan.npy", np.array([1, np.nan], np.float32))
CHECK = "--check-numerics"


def train(loss, *lines):
    head = ["import nn, optim", "param p: f32 = 0", "param w: f32[16, 16] = 1"]
    text = "\n".join([*head, "train fit() batch 8 with Sgd() {", *lines, f"return {loss}", "}"])
    return "train", source(text), "--steps=2", "-o", "model", CHECK


for device in "--device=cpu", "--device=cuda-sim":
    program = source("kernel f(x: f32) {\nlet y = 3 * x\nlet z = log(100 - y)\nreturn exp(z) + 1 }")
    run = "run", program, "f", "-o", "out", CHECK, device
    fails("test.phase:3:9: error: this log gave NaN or infinity", *run, "x=x.npy")
    fails("error: 'x' holds NaN or infinity", *run, "x=nan.npy")

    source("kernel f(x: f32) = select(x > 0, 1 / x, 0)")
    assert "warning: this division gave NaN or infinity, but no result has it" in errors_of(
        0, *run, "x=x.npy"
    )

    message = "test.phase:5:9: error: the backward pass of this gave NaN or infinity"
    fails(message, *train("2 * r", "let r = sqrt(p * p)"), device)
    fails(":5:", *train("exp(-(p + 1) * select(random(f32) > 0.5, 1, infinity))"), device)

    source("kernel f(x: f32) -> f16 { return 1e7 * (1 + x) }")
    fails("a value here is too large for f16", *run, "x=x.npy")

unchecked = *train("sqrt(p * p)")[:-1], "--steps=40"
assert "40 of 40 steps were skipped" in errors_of(1, *unchecked)

sim = "--device=cuda-sim"
# The range of f16 is no fault, but that of f32 is.
large = train("1e-9 * sum(h)", "let h = w @ f32[16](1e5 + p)")
assert "warning" not in errors_of(0, *large, sim)
huge = train("sum(h)", "let h = w @ f32[16](1e38 + p)")
fails("test.phase:5:11: error: this product gave NaN or infinity", *huge, sim)
