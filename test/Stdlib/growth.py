# Tensors that gain rows while they are trained.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, read_model, run, source

# Each step moves one element, and asks for room well ahead of it.
TEXT = """
import growth, optim
param list: f32[growth.rows, 2] = |i| vec2(f32(i), 7)
extern gain: f32
update { growth.ask(step + 20, later: step + 30) }
train fit() batch 1 with Sgd(1, momentum: 0.5) { return gain * list[step][0] }
kernel rows() = len(list)
"""
np.save("gain.npy", np.float32(2))
OPTIONS = ["--extern=gain=gain.npy", "-Dgrowth.first_rows=20", "--deterministic"]
program = source(TEXT)


def check(model, steps, rows):
    tensors, metadata = read_model(model)
    assert metadata["phasec.const.growth.rows"] == str(rows)
    assert run(model, "rows")["result"] == rows
    moves = np.maximum(steps - np.arange(rows), 0)
    close(tensors["list"], np.stack([np.arange(rows) - 4 * (1 - 0.5**moves), [7] * rows], 1))


for device in "cpu", "cuda-sim":
    phasec("train", program, *OPTIONS, f"--device={device}", "--steps=40", "-o", device)
    check(device, 40, 52)
phasec("train", program, "--extern=gain=gain.npy", "--resume", "--steps=30", "-o", "cpu")
check("cpu", 70, 124)

# A run that stops where it would have looked at the request grows as an unbroken one does.
late = source(TEXT.replace("step + 20", "step + 10").replace("list[step][0]", "sum(list)"))
phasec("train", late, *OPTIONS, "--steps=40", "-o", "whole")
phasec("train", late, *OPTIONS, "--steps=16", "-o", "broken")
phasec("train", late, *OPTIONS, "--resume", "--steps=24", "-o", "broken")
assert np.array_equal(read_model("whole")[0]["list"], read_model("broken")[0]["list"])

# A tensor that cannot keep its values ends the growth, but not the run.
across = source(TEXT + "state across: f32[2, growth.rows]\n")
words = ["phasec", "train", across, *OPTIONS, "--steps=40", "-o", "across"]
said = subprocess.run(words, capture_output=True, text=True, check=True).stderr
assert said.count("cannot grow to 52 rows: 'across' would change") == 1, said
assert read_model("across")[0]["list"].shape == (20, 2)
