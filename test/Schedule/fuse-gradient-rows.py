# An optimizer that computes a gradient's rows from the few numbers behind them.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, read_model, source

# A row's gradient is an outer product of 4 by 8, or has no such form. It depends on the step, on a row that the
# optimizer changes, and overflows in step 1.
program = source("""
import optim, sweeps
const plain = false
param rows: f32[1 << 15, 32] = |i, j| f32(i % 5 + j) / 32
train fit() batch 1 with Sgd(1) {
    let table = tabulate(100, |i| {
        let basis = [cos(f32(k + step) * rows[i][0]) for k in unroll(0..8)]
        let mixed = sum(detach(basis[k]) * rows[i][4 * k..4 * k + 4] for k in unroll(0..8))
        return if plain { square(rows[i])[..4] + sum(square(rows[i])) } else { mixed }
    })
    let gain = if step == 1 { infinity } else { 1.0 }
    return gain * dot(table(5 + step), [1, 2, 0, -1]) + sum(square(table(99))) / 64
}
""")
for plain, length in ("false", 8), ("true", 32):
    options = [f"-Dplain={plain}", "--emit=tile", "--target=sm_90"]
    listing = subprocess.check_output(["phasec", program, *options], text=True)
    assert f"@rows.gradient : tensor<32768x{length}xf32>" in listing

result = phasec("train", program, "--steps=3", "--device=cuda-sim", "-o", "model")
assert result["skipped_steps"] == 1
expected = (np.arange(1 << 15)[:, None] % 5 + np.arange(32)) / 32
for step in 0, 2:
    for row in 5 + step, 99:
        basis = np.cos((np.arange(8) + step) * expected[row, 0])
        slope = basis @ expected[row].reshape(8, 4) / 32 if row == 99 else [1, 2, 0, -1]
        expected[row] -= np.outer(basis, slope).ravel()
close(read_model("model")[0]["rows"], expected, 1e-4)
