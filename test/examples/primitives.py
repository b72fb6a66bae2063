# The other primitives learn, and training on whole views takes COLMAP's points.
# RUN: %python %s %t

import json
import shutil
from pathlib import Path

import numpy as np
from gallery import draw, learn
from harness import EXAMPLES, close, fails, phasec, read_model

data = draw("spheres")
learn("discs", data, 700, {"capacity": 300})
learn("soft_raster", data, 200, {"rings": 6})

# The same views, and two points, as COLMAP would give them.
folder = Path("colmap/sparse/0")
folder.mkdir(parents=True)
Path("colmap/images").symlink_to(Path("spheres").resolve())
frames = json.loads(Path("spheres/transforms_train.json").read_text())["frames"][:9]
names = [f"{Path(frame['file_path']).as_posix().removesuffix('.png')}.png" for frame in frames]
(folder / "cameras.txt").write_text("1 PINHOLE 24 24 30 30 12 12\n")
rows = [f"{i} 1 0 0 0 {i / 4 - 1} 0 4 1 {name}\n\n" for i, name in enumerate(names)]
(folder / "images.txt").write_text("".join(rows))
(folder / "points3D.txt").write_text("1 0.5 0.25 0 255 0 51 0.1\n2 -1 0 0.5 0 0 0 0.1\n")
words = ["train", EXAMPLES / "gaussians.phase", "--data=colmap", "-Dcapacity=8", "-o", "seeded"]
phasec(*words, "--steps=0")
assert phasec("export", "seeded", "-o", "seeded.ply")["splats"] == 2
splats = np.frombuffer(Path("seeded.ply").read_bytes().split(b"end_header\n")[1], "<f4")
splats = splats.reshape(2, -1)
close(splats[:, :3], [[0.5, 0.25, 0], [-1, 0, 0.5]])
close(0.5 + 0.28209479 * splats[:, 6:9], [[1, 0, 0.2], [0, 0, 0]])
phasec(*words, "--steps=3")
assert np.isfinite(read_model("seeded")[0]["cloud.log_size"]).all()

# What is exported is what is drawn: here, the positions' average.
averaging = (
    (EXAMPLES / "gaussians.phase").read_text().replace("Adam(moving,", "Adam(0.1, average: 0.9,")
)
Path("averaging.phase").write_text(averaging)
phasec("train", "averaging.phase", "--data=spheres", "-Dcapacity=9", "--steps=5", "-o", "averaged")
phasec("export", "averaged", "-o", "averaged.ply")
splats = np.frombuffer(Path("averaged.ply").read_bytes().split(b"end_header\n")[1], "<f4")
average = read_model("averaged")[0]["cloud.position.averaged"].reshape(-1, 3)[:3]
close(splats.reshape(3, -1)[:, :3], 3 * (average - 0.5))

shutil.copytree("spheres", "panoramas")
poses = Path("panoramas/transforms_test.json")
poses.write_text(json.dumps(json.loads(poses.read_text()) | {"camera_model": "EQUIRECTANGULAR"}))
fails("cannot draw an equirectangular view", "eval", "averaged.ply", "--data=panoramas")

(folder / "points3D.txt").write_text("1 0.5 0.25 0 256 0 51 0.1\n")
fails("points3D.txt: line 1: a colour must lie between 0 and 255", *words)
