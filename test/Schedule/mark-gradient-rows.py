# A gradient whose rows each come from one item of a table's backward pass.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, read_model, source

# Row 5 has a gradient in the first step alone, and step 1 overflows in row 6.
program = source("""
import optim, sweeps
const twice = false
param rows: f32[1 << 16, 16] = |i, j| f32(i % 5 + j) / 8
train fit() batch 1 with Sgd(1) {
    let table = tabulate(100, |i| sum(square(rows[i])) / 4)
    let gain = if step == 1 { infinity } else { 1.0 }
    return gain * table(5 + step) + table(99) + if twice { rows[7][0] } else { 0 }
}
""")
for twice in False, True:
    option = f"-Dtwice={str(twice).lower()}"
    listing = subprocess.check_output(["phasec", program, option, "--emit=tile", "--target=sm_90"])
    assert (b"rows.gradient.marks" in listing) != twice
    phasec("train", program, option, "--steps=3", "--device=cuda-sim", "--overwrite", "-o", "model")
    expected = (np.arange(1 << 16)[:, None] % 5 + np.arange(16)) / 8
    expected[7, 0] -= twice
    expected[[5, 7, 99]] *= [[0.5], [0.5], [0.25]]
    expected[7, 0] -= twice
    close(read_model("model")[0]["rows"], expected)
