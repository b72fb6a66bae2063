# What --resume carries on, and what it does when the source has changed.
# RUN: %python %s %t

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
from harness import close, fails, phasec, read_model, run, source, write_model

# The seed and --deterministic are the model's, unless they are given.
noisy = source("""
import optim
param w: f32[2]
state seen: f32[2] = [9, -9]
update when step >= 20 { seen = [min(seen[0], progress), max(seen[1], progress)] }
kernel spent() { return progress }
train fit() batch 64 with Adam(0.1) { return sum(square(w - random(vec2))) }
""")
first = ["train", noisy, "--seed=4000000000", "--deterministic"]
again = ["train", noisy, "--resume", "-o", "m"]
phasec(*first, "--steps=12", "-o", "whole")
phasec(*first, "--steps=5", "-o", "m")
phasec(*again, "--steps=7")
assert Path("m").read_bytes() == Path("whole").read_bytes()
phasec(*again, "--steps=1", "--seed=0", "--no-deterministic")
assert not {"phasec.seed", "phasec.deterministic"} & read_model("m")[1].keys()

# After a run that ended, `progress` is as if both were one run, even if no clock timed the first.
phasec(*first, "--steps=20", "-o", "m")
phasec(*again, "--steps=20")
close(read_model("m")[0]["seen"], [20 / 40, 39 / 40])
phasec(*first, "--steps=20", "-o", "m")
tensors, metadata = read_model("m")
write_model("m", tensors | {"training.step": np.array(10**7, np.int32)}, metadata)
phasec(*again, "--seconds=0.1")
assert read_model("m")[0]["seen"][0] > 0.9

# After one that was cut short, it goes on from where it stood.
write_model("m", tensors, metadata | {"phasec.progress": "0.25"})
close(run("m", "spent")["result"], [0.25])
phasec(*again, "--steps=3")
close(read_model("m")[0]["seen"], [0.25, 0.75])
assert "phasec.progress" not in read_model("m")[1]


def start(*words):
    """A run that has begun to train."""
    command = ["phasec", "train", noisy, "--device=cpu", "--json", *words]
    child = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    next(line for line in child.stderr if "ms/step" in line)
    return child


with start("--seconds=15", "-o", "stopped") as child:
    child.send_signal(signal.SIGINT)
    child.communicate()
tensors, metadata = read_model("stopped")
assert 0.05 <= tensors["seen"][1] <= float(metadata["phasec.progress"]) + 1e-6 < 1

# Suspended time is not spent, so the run outlasts a stop that is longer than what is left of it.
with start("--seconds=2", "--checkpoint=9", "-o", "suspended") as child:
    child.send_signal(signal.SIGSTOP)
    time.sleep(1.5)
    child.send_signal(signal.SIGCONT)
    child.communicate()
assert child.returncode == 0 and read_model("suspended")[0]["seen"][1] > 0.85


def program(optimizer, tensors="param extra: f32[3] = 7", term="sum(square(extra))"):
    return source(f"""
import optim
param w: f32[4]
{tensors}
kernel served() {{ return w[0] }}
train fit() batch 1 with {optimizer} {{ return sum(square(w - 8)) + {term} }}
""")


def resumed(*words):
    phasec("train", *words, "--resume", "-o", "m")
    return read_model("m")[0]


# Another optimiser starts afresh, from the trained values. A const that has gone is forgotten.
first = program("Sgd(rate)", "param extra: f32[3] = 7\nconst rate = 1.0")
phasec("train", first, "-Drate=0.25", "--steps=2", "-o", "m")
close(resumed(program("Adam(0.5, average: 0.9)"), "--steps=0")["w.averaged"], [6] * 4)
close(resumed(program("Adam(0.5, average: 0.9)"), "--steps=1")["w"], [6.5] * 4, 1e-4)
tensors = resumed(program("Sgd(0.25)"), "--steps=1")
close(tensors["w"], [7.25] * 4, 1e-4)
assert not [name for name in tensors if name.startswith("w.")]

# No other tensor is dropped or reshaped unasked.
before = Path("m").read_bytes()
for message, changed in [
    ("no longer has 'extra'", ("", "0")),
    ("no longer has 'extra'", ("param renamed: f32[3]", "sum(renamed)")),
    ("'extra' is f32[3], but the program declares f32[5]", ("param extra: f32[5]", "sum(extra)")),
]:
    fails(message, "train", program("Sgd()", *changed), "--steps=1", "--resume", "-o", "m")
    assert Path("m").read_bytes() == before
tensors = resumed(program("Sgd()", "state twice: f32 = 2 * w[0]", "0"), "--steps=0", "--overwrite")
assert "extra" not in tensors
close([tensors["w"][0], tensors["twice"]], [7.25, 14.5], 1e-4)
