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
