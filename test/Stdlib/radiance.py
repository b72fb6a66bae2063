# `nerf_adam` warms up for a tenth of the run, but for 100 to 1000 steps.
# RUN: %python %s %t

import numpy as np
from harness import close, phasec, read_model, source

# Under a constant gradient, Adam moves a value by its rate.
program = source("""
import optim, radiance
param value: f32
state trail: f32[2000]
update { if step < 2000 { trail[step] = value } }
train fit() batch 1 with nerf_adam(1e-3) { return -value }
""")

for steps, warming in (500, 100), (4000, 400), (20000, 1000):
    phasec("train", program, f"--steps={steps}", "-o", "model.safetensors")
    rates = np.diff(read_model("model.safetensors")[0]["trail"][: min(steps, 2000)]) / 1e-3
    step = np.arange(len(rates))
    decay = 0.01 + 0.99 * (0.5 + 0.5 * np.cos(np.pi * step / steps))
    close(rates, np.minimum(step / warming, 1) * decay, 0.025)
