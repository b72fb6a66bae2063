# A run that is killed leaves a model that opens, and a log that goes on when it is resumed.
# RUN: %python %s %t %examples/image.phase

import csv
import shutil
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

from harness import phasec, source

ramp = source("kernel render(uv: vec2) { return vec3(uv, 0.5) }")
phasec("render", ramp, "--size=16x16", "-o", ".")
train = ["train", sys.argv[2], "--data=image.png", "--device=cpu", "-o", "m"]

with subprocess.Popen(["phasec", *train, "--seconds=60", "--checkpoint=0.1"]) as training:
    while len(list(Path().glob("m.run/preview_*.png"))) < 2:
        assert training.poll() is None
        time.sleep(0.05)
    training.kill()

report = phasec(*train, "--resume", "--steps=3")
assert report["total_steps"] > 3
with open("m.run/log.csv") as log:
    rows = list(csv.DictReader(log))
steps = [int(row["step"]) for row in rows]
assert len(steps) >= 3 and steps == sorted(set(steps)) and steps[-1] == report["total_steps"]
assert abs(float(rows[-1]["loss"]) / report["loss"] - 1) < 1e-4
assert ElementTree.parse("m.run/plot.svg").findall("{*}polyline")

# The last preview is what the model draws.
assert phasec("eval", "m", "--data", max(Path("m.run").glob("preview_*.png")))["psnr"] > 50

# A preview reads the trainer's tensors where they are, and leaves them as they were.
for steps in (100 << k for k in range(8)):
    short = [*train[:-1], "short", f"--steps={steps}", "--deterministic"]
    previewed = phasec(*short, "--checkpoint=0.001")
    if len(list(Path().glob("short.run/preview_*.png"))) >= 2:
        break
    shutil.rmtree("short.run")
else:
    raise AssertionError("no run was long enough for a preview on the way")
model = Path("short").read_bytes()
plain = phasec(*short)
assert Path("short").read_bytes() == model
assert previewed["peak_memory_bytes"] - plain["peak_memory_bytes"] < len(model) / 8

# A new run, however short, replaces the log.
phasec(*train, "--steps=1")
assert len(Path("m.run/log.csv").read_text().splitlines()) == 2

# Checkpoints that cannot be written do not stop training, or spoil the model before them.
earlier = Path("m").read_bytes()
limited = [
    "sh",
    "-c",
    'ulimit -f 1; exec "$@"',
    "sh",
    "phasec",
    *train,
    "--overwrite",
    "--seconds=1",
    "--checkpoint=0.1",
]
done = subprocess.run(limited, capture_output=True, text=True, check=False)
assert done.returncode == 1 and "a checkpoint was skipped" in done.stderr and "100%" in done.stderr
assert Path("m").read_bytes() == earlier
