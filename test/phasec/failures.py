# A run whose result would be silently wrong fails instead, and says what its output holds.
# RUN: %python %s %t

import os
import subprocess
from pathlib import Path

import numpy as np
from harness import close, errors_of, fails, phasec, read_model, run, source
from scans import fresh, transforms

# An extern comes from the data by its name, or from --extern, before any initial value reads it.
scaled = source("""
import optim
extern gain: f32[2]
extern unused: f32
param s: f32
state first: f32 = gain[1]
kernel render(uv: vec2) { return vec3(gain[0] / 10) }
kernel start() { return first }
train fit(x: f32, y: f32) with Sgd(0.125) { return square(gain[0] * s * x - y) }
""")
rows = {"x": np.ones(4), "y": np.full(4, 6.0)}
np.savez("with.npz", **rows, gain=[2, 5])
np.savez("without.npz", **rows)
np.savez("long.npz", **rows, gain=[1, 2, 3])
np.save("gain.npy", [2, 7])
train = ["train", scaled, "--steps=2", "-o", "m", "--data"]
fails("'fit' needs 'gain', an extern that nothing supplies", *train, "without.npz")
fails("long.npz holds i64[3], but 'gain' needs f32[2]", *train, "long.npz")
fails("no such extern", *train, "with.npz", "--extern=gian=gain.npy")
for words, first in (["with.npz"], 5), (["without.npz", "--extern=gain=gain.npy"], 7):
    phasec(*train, *words)
    close([read_model("m")[0][name] for name in ("s", "first")], [3, first])
for program in scaled, "m":
    fails("'render' needs 'gain'", "render", program, "--size=2x2", "-o", "frames")
phasec("render", "m", "--size=2x2", "--extern=gain=gain.npy", "-o", "frames")
close(run(scaled, "start", gain=np.array([0, 9]))["result"], [9])
close(run("m", "start")["result"], [7])

# A picture with one NaN is not written, and not scored.
holed = source("kernel render(uv: vec2) { return vec3(0, 0, sqrt(1.4 - uv.x - uv.y)) }")
fails("is NaN, first at pixel (1, 1)", "render", holed, "--size=2x2", "-o", "holed")
fails("is NaN", "eval", holed, "--data=frames/image.png")
assert not list(Path("holed").iterdir())


def training(declarations="", term="0"):
    text = f"""import optim
param w: f32
{declarations}
train fit() batch 1 with Sgd(0.1) {{ return square(w - 1) + {term} }}
"""
    return "train", source(text), "-o", "out"


# The slope of a root is infinite at zero, though its value is finite.
def skipping(count):
    return *training(term=f"sqrt(w - detach(w) + f32(step % 10 >= {count}))"), "--steps=20"


fails("12 of 20 steps were skipped, since their gradients were not finite", *skipping(6))
fails(
    "NaN in the state 'odd'",
    *training("state odd: f16[3]\nupdate { odd[2] = sqrt(-w) }"),
    "--steps=3",
)
assert not Path("out").exists()
assert phasec(*skipping(3))["skipped_steps"] == 6
assert phasec(*training("state least: f32 = infinity"), "--steps=1")["skipped_steps"] == 0

# The message of a run that diverges tells of its last checkpoint.
Path("out").unlink()
late = training(term="sqrt(0.7 - progress)")
assert "nothing was saved" in errors_of(1, *late, "--steps=200")
assert not Path("out").exists()
errors = errors_of(1, *late, "--seconds=1.5", "--checkpoint=0.01")
assert f"out holds the checkpoint of step {read_model('out')[0]['training.step']};" in errors

# Saving takes no copy of the tensors, so a model that fits in memory can be saved.
large = source(
    "import optim\nparam t: f32[1 << 24]\ntrain fit() batch 1 with Adam() { return t[0] }"
)
command = ["phasec", "train", large, "--steps=1", "--device=cpu", "-o", "/dev/null"]
with subprocess.Popen(command) as saving:
    _, status, usage = os.wait4(saving.pid, 0)
tensor_bytes = 4 << 24
assert status == 0 and usage.ru_maxrss * 1024 < 7 * tensor_bytes

# Nor does the host hold all images twice, as they go to a device whose memory is its own.
fresh(np.zeros((128, 128, 3)), count=1)
tint = source(
    "import optim\nparam a: f32\ntrain fit(ray: Ray, pixel: vec4) with Sgd() { return a * pixel.x }"
)
peaks = []
for count in 100, 2100:
    transforms(count, lambda i: {"file_path": "images/00.png"}, w=128, h=128)
    words = [tint, "--data=scan", "--holdout=none", "--steps=0", "--device=cpu"]
    with subprocess.Popen(["phasec", "train", *words, "-o", "/dev/null"]) as loading:
        _, status, usage = os.wait4(loading.pid, 0)
    assert status == 0
    peaks.append(usage.ru_maxrss * 1024)
assert peaks[1] - peaks[0] < 1.6 * 2000 * 4 * 128 * 128, peaks
