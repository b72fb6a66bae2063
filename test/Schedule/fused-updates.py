# Optimisers that share launches with each other and with the clearing of their gradients.
# RUN: %python %s %t

import numpy as np
from harness import close, phasec, read_model, source

# Each step touches one element of each tensor, and step 1 overflows.
program = source("""
import optim
param small: f32[3]
param odd: f32[45]
param frozen: f32[7]
train fit() batch 1 with Sgd(rate: 1) for [small, odd] {
    let gain = if step == 1 { 3e38 } else { 1.0 }
    return gain * (small[step % 3] + 2 * odd[44 - step] + frozen[step])
}
""")
for device in "cpu", "cuda-sim":
    phasec("train", program, "--steps=4", f"--device={device}", "-o", device)
    tensors = read_model(device)[0]
    close(tensors["small"], [-2, 0, -1])
    close(tensors["odd"], np.concatenate([np.zeros(41), [-2, -2, 0, -2]]))
    close(tensors["frozen"], 0)

# A GPU's item takes four elements of a large tensor. The rows have two, so some of the four move and others do not.
large = source("""
import optim
const sparse = true
param table: f32[1 << 19, 2] = |i, j| f32(i % 7 + j) / 8
train fit() batch 1 with Adam(0.25, sparse: sparse) {
    let gain = if step == 1 { 3e38 } else { 1.0 }
    return gain * dot(table[1000 + step], [2, -3] * table[999][1])
}
""")
for option in "-Dsparse=true", "-Dsparse=false":
    results = []
    for device in "cpu", "cuda-sim":
        phasec(
            "train", large, option, "--steps=3", f"--device={device}", "--overwrite", "-o", device
        )
        results.append(read_model(device)[0])
    assert np.flatnonzero(results[0]["table.moment"]).tolist() == [1999, 2000, 2001, 2004, 2005]
    for name in "table", "table.moment", "table.variance":
        close(results[1][name], results[0][name], 1e-3)
