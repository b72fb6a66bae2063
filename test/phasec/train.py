# Budgets, resuming, interrupts, progress and the output file.
# RUN: %python %s %t %S/Inputs/tiny.phase

import os
import pty
import signal
import subprocess
import sys
from pathlib import Path

from harness import close, fails, phasec, read_model, source

tiny = sys.argv[2]

# Each step halves the distance to the target.
report = phasec("train", tiny, "--steps=2", "-D", "slope=2", "--background=black", "-o", "m")
keys = "device steps train_seconds compile_seconds load_seconds loss peak_memory_bytes ms_per_step"
assert all(report[key] is not None for key in keys.split())
assert (report["device"], report["steps"], report["items_per_step"]) == ("cpu", 2, 4)
close(report["loss"], 0.56 / 4)
close(read_model("m")[0]["tint"], [0.15, 0.3, 0.45])

report = phasec("train", tiny, "--steps=1", "--resume", "-o", "m")
tensors, metadata = read_model("m")
assert (report["steps"], report["total_steps"]) == (1, 3)
close(tensors["tint"], [0.175, 0.35, 0.525])
assert (metadata["phasec.const.slope"], metadata["phasec.background"]) == ("2", "black")
fails("cannot resume", "train", tiny, "--resume", "-o", "absent")

assert 0.3 <= phasec("train", tiny, "--seconds=0.3", "-o", "m")["train_seconds"] < 5

# The host's values reach the program.
watcher = source("""
import optim
param x: f32 = uniform(0, 1)
state seen: f32[4]
update { seen[step] = progress + 10 * background.g }
train fit() batch 1 with Sgd(rate: 0) { return x }
""")
starts = []
for seed in 1, 2, 1:
    phasec("train", watcher, "--steps=4", "--seed", seed, "-o", "m")
    starts.append(read_model("m")[0]["x"])
assert starts[0] == starts[2] != starts[1]
close(read_model("m")[0]["seen"], [10, 10.25, 10.5, 10.75])

# The output is checked before the source or the data is read.
fails("no/folder/m", "train", "absent.phase", "--data=absent", "-o", "no/folder/m")
os.mkdir("folder")
fails("folder", "train", "absent.phase", "-o", "folder")

# Off a terminal there are plain lines, and Ctrl-C or a closed terminal saves.
command = ["phasec", "train", tiny, "--device=cpu", "--overwrite", "-o", "stopped"]
for stop in signal.SIGINT, signal.SIGHUP:
    with subprocess.Popen(
        [*command, "--seconds=20"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL),
    ) as training:
        line = next(line for line in training.stderr if b"step" in line)
        assert b"loss" in line and b"ms/step" in line and line.endswith(b" left\n")
        assert b"\r" not in line
        training.send_signal(stop)
        assert b"interrupted after" in training.stderr.read()
    assert training.returncode == 0
close(read_model("stopped")[0]["tint"], [0.2, 0.4, 0.6])

# On a terminal there is a bar.
screen, terminal = pty.openpty()
subprocess.run([*command, "--steps=1", "--profile"], stderr=terminal, check=True)
shown = os.read(screen, 1 << 16)
assert b"\r[#########] 100%" in shown and b"registers" in shown, shown

# A write that fails half way leaves the earlier model, and nothing else.
earlier, files = Path("stopped").read_bytes(), sorted(os.listdir())
limited = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", *command, "--steps=1"]
assert subprocess.run(limited, capture_output=True, check=False).returncode == 1
assert (Path("stopped").read_bytes(), sorted(os.listdir())) == (earlier, files)
