# A step trains on every row that it is given, however many samples those take.
# RUN: %python %s %t

from pathlib import Path

import numpy as np
from harness import close, phasec, read_model, source

ROWS = 300
# A ray finds its samples in the first of these ways by searching, and has a fixed number in the last.
LOOPS = {
    "searches": "for s in space.samples(ray) { let x = s.position.x",
    "varies": "for i in 0..id % 90 limit 90 { let x = f32(i) / 90",
    "even": "for i in 0..40 { let x = f32(i) / 40",
}
PROGRAM = """
import occupancy, optim
const rate = 1.0
param seen: f32[{rows}]
param cells: f32[8] = 0.01
let space = Occupancy(|x| 10.0, resolution: 8, steps: 64)
train fit(ray: Ray, id: i32) batch {batch} with Sgd(rate) {{
    var light = 1.0
    {loop}
        light *= 1 - cells[clamp(i32(8 * x), 0, 7)]
        if light < 1e-4 {{ break }}
    }}
    return square(light - 0.2) + square(seen[id] - 1)
}}
"""

random = np.random.default_rng(0)
origin = np.float32(random.uniform(0.1, 0.9, (ROWS, 3)) * [0, 1, 1] - [1, 0, 0])
direction = np.tile(np.float32([1, 0, 0]), (ROWS, 1))
np.savez("rays.npz", **{"ray.origin": origin, "ray.direction": direction}, id=np.arange(ROWS))


def step(loop, batch, *options):
    program = source(PROGRAM.format(rows=ROWS, batch=batch, loop=loop))
    name = f"{len(list(Path().iterdir()))}.safetensors"
    report = phasec("train", program, "--data=rays.npz", "--steps=1", "-o", name, *options)
    assert report["items_per_step"] == ROWS
    return read_model(name)[0], report["samples_per_step"]


for kind, loop in LOOPS.items():
    # With a large batch, all the samples are in flight at once.
    whole, samples = step(loop, 1 << 16)
    assert samples > 6 * ROWS and abs(whole["cells"] - 0.01).min() > 1e-3
    others = [["--device=cuda-sim"], ["--device=cuda-sim", "--deterministic"]]
    for options in [[], *others * (kind == "searches")]:
        tensors, kept = step(loop, 16, *options)
        assert kept == samples
        close(tensors["seen"], np.full(ROWS, 2 / ROWS))
        close(tensors["cells"], whole["cells"], 1e-4)
        close(tensors["training.loss"], whole["training.loss"], 1e-4)

# Many rays are cut into smaller sets than many points are, but into no more than there are steps.
many = 20_000
rays = {"ray.origin": np.zeros((many, 3)), "ray.direction": np.ones((many, 3))}
np.savez("many.npz", **rays, id=np.arange(many))
program = source(PROGRAM.format(rows=many, batch=4096, loop=LOOPS["varies"]))
for steps, items in (100, 500), (4, 5000):
    name = f"many-{steps}.safetensors"
    report = phasec(
        "train", program, "--data=many.npz", "-Drate=1e-3", "--steps", steps, "-o", name
    )
    assert report["items_per_step"] == items
    assert read_model(name)[0]["seen"].all()
