# The gallery's command trains and scores the runs that it is asked for, and keeps their figures.
# RUN: %python %s %t

import json
import shutil
import subprocess
import sys
from pathlib import Path

from harness import EXAMPLES


def gallery(*words):
    program = EXAMPLES.parent / "tools" / "gallery" / "gallery.py"
    options = ["--phasec", shutil.which("phasec"), "--device=cpu", "--scale=0.01", "-o", "out"]
    return subprocess.run(
        [sys.executable, program, "data", *options, *words],
        capture_output=True,
        text=True,
        check=False,
    )


first = gallery("*-albedo")
assert first.returncode == 0, first.stderr
figures = json.loads(Path("out/cpu-0.01-1/radiance_cache-albedo.json").read_text())
# The guess starts at twice the true red.
assert figures["steps"] > 0 and figures["% from the albedo"] < 100
assert "| radiance_cache | albedo |" in first.stdout and first.stdout.count("\n") == 3

again = gallery("*-albedo")
assert again.stdout == first.stdout and not again.stderr

# Another seed is another run.
assert "radiance_cache-albedo" in gallery("*-albedo", "--seed=1").stderr
assert Path("out/cpu-0.01-1/seed-1/radiance_cache-albedo.json").exists()

assert "there is no data/lego" in gallery("dvgo-*").stderr
assert "no run matches" in gallery("dvgoo-*").stderr
