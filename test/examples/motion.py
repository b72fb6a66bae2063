# The deforming radiance fields learn a moving scene, whose data set carries times, better than a
# static one of their size, and do not jump after time 0.
# RUN: %python %s %t

import json
import shutil
from pathlib import Path

from gallery import SMALL_NERF, TWO_PASSES, defines, draw, learn, psnr
from harness import EXAMPLES, phasec

moving = draw("moving", "scenes", "moving")
times = [
    frame["time"]
    for frame in json.loads(Path("moving/transforms_train.json").read_text())["frames"]
]
assert times[0] == 0 and len(set(times)) == 35 and 0.9 < max(times) < 1
assert psnr(EXAMPLES / "scenes.phase", *moving, "--kernel=moving") > 50

small = SMALL_NERF | TWO_PASSES | {"rate": 1e-2}
static = [EXAMPLES / "nerf.phase", *moving, *defines(small), "--steps=1500", "-o", "static"]
phasec("train", *static)
still = psnr("static", *moving)


def stopped_at(time):
    """The same views and pictures, all said to be of one time."""
    folder = shutil.copytree("moving", f"at-{time}", dirs_exist_ok=True)
    for path in Path(folder).glob("*.json"):
        views = json.loads(path.read_text())
        views["frames"] = [frame | {"time": time} for frame in views["frames"]]
        path.write_text(json.dumps(views))
    return ["--data", folder]


def jump(model):
    return abs(psnr(model, *stopped_at(0)) - psnr(model, *stopped_at(1e-6)))


warp = {"warp_octaves": 1, "warp_width": 12, "keys": 4}
for name, constants in [("d_nerf", {}), ("nerfies", warp), ("hypernerf", warp)]:
    learn(name, moving, 1500, small | constants)
    assert psnr(name, *moving) > still + 1
    assert jump(name) <= 2e-3

# The paper's D-NeRF, whose deformation is off at time 0 alone, does jump.
learn("d_nerf", moving, 1500, small | {"anchored": "true"})
assert jump("d_nerf") > 0.05

# The slopes of many octaves must not drive the deformation away, which leaves an empty picture.
learn("d_nerf", moving, 1500, small | {"octaves": 10})
assert psnr("d_nerf", *moving) > still
