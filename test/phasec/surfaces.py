# Meshes as data and as output, and the examples that differentiate in source.
# RUN: %python %s %t

from collections import Counter
from pathlib import Path

import numpy as np
from harness import EXAMPLES, close, fails, phasec, run, source
from scans import fresh, transforms

# A cube from 10 to 12, in quads that face both ways, with each form of index.
corners = [f"v {10 + 2 * (c & 1)} {10 + (c & 2)} {10 + (c & 4) // 2}" for c in range(8)]
faces = [
    "1 2 4 3",
    "5/1 6/1 8/1 7/1",
    "1//1 2//1 6//1 5//1",
    "3 4 8 7 # top",
    "1 3 7 5",
    "-7 -5 -1 -3",
]
Path("cube.obj").write_text("\r\n".join(corners + [f"f {face}" for face in faces]))

box = source("""
import optim
param half: f32 = 0.45
fn box(x) {
    let q = abs(x - 0.5) - half
    return length(max(q, 0)) + min(max(q), 0)
}
train fit(x: vec3, distance: f32) with Sgd(rate: 0) { return abs(detach(box(x)) - distance) + 0 * half }
kernel surface(x: vec3) -> (distance: f32, color: vec3) { return (box(x), [2, 0.2, 0]) }
kernel ball(x: vec3) -> (distance: f32) { return length(x - 0.5) - 0.45 }
kernel empty(x: vec3) -> (distance: f32) { return 1 }
kernel unnamed(x: vec3) { return 1.0 }
""")
assert phasec("train", box, "--data=cube.obj", "--steps=1", "-o", "box.safetensors")["loss"] < 1e-6
assert phasec("eval", "box.safetensors", "--data=cube.obj")["iou"] > 0.9999
close(phasec("eval", "box.safetensors", "--data=cube.obj", "--kernel=ball")["iou"], np.pi / 6, 2e-3)

# The ball comes out closed, facing outward, and in the cube's own coordinates.
phasec("mesh", "box.safetensors", "--kernel=ball", "--resolution=40", "-o", "ball.obj")
rows = [line.split() for line in Path("ball.obj").read_text().splitlines()]
vertices = np.array([row[1:] for row in rows if row[0] == "v"], float) - 11
triangles = np.array([row[1:] for row in rows if row[0] == "f"], int) - 1
close(np.linalg.norm(vertices, axis=1), 1, 2e-3)
close(np.linalg.det(vertices[triangles]).sum() / 6, 4 / 3 * np.pi, 1e-2)
edges = Counter((t[i], t[(i + 1) % 3]) for t in triangles for i in range(3))
assert all(count == 1 == edges[b, a] for (a, b), count in edges.items())

report = phasec("mesh", "box.safetensors", "--resolution=8", "-o", "box.ply")
header, body = Path("box.ply").read_bytes().split(b"end_header\n")
assert b"uchar red" in header and len(body) == 15 * report["vertices"] + 13 * report["triangles"]
assert list(body[12:15]) == [255, 51, 0]

fails("nowhere negative", "mesh", box, "--kernel=empty", "--resolution=2", "-o", "none.ply")
fails("has no result 'distance'", "mesh", box, "--kernel=unnamed", "-o", "none.ply")
assert not Path("none.ply").exists()
for text, message in [
    ("v 0 0 0\nv 1 0,5 0", "bad.obj:2: a vertex needs three numbers, but '0,5' is not a number"),
    ("v 0 0 0\nv 1 nan 0\nf 1 1 2", "bad.obj:3: vertex 2 is not finite"),
    ("v 0 0 0\nf 1 1 2", "bad.obj:2: the corner '2' is none of the 1 vertices"),
    ("v 0 0 0\nf 1 1", "bad.obj:2: the file is truncated within a face"),
    ("solid a\nendsolid", "bad.obj: it is an STL mesh"),
    ("v 0 0 0\nf 1 1 1", "bad.obj has no face with an area"),
]:
    fails(message, "eval", box, "--data", source(text, "bad.obj"))
fails("a.glb: it is a glTF scene; ", "eval", box, "--data", source("glTF", "a.glb"))
fails(
    "cube.obj: it is an OBJ mesh, and not a model", "render", "cube.obj", "--orbit=1", "-o", "none"
)

phasec(
    "train",
    EXAMPLES / "sdf.phase",
    "--data=cube.obj",
    "--steps=300",
    "-Dpoints=512",
    "-o",
    "sdf.safetensors",
)
assert phasec("eval", "sdf.safetensors", "--data=cube.obj")["iou"] > 0.95

phasec("train", EXAMPLES / "poisson.phase", "--steps=1000", "-o", "poisson.safetensors")
p = np.random.default_rng(0).uniform(0, 1, (500, 2))
u = run("poisson.safetensors", "solution", p=p)["u"]
close(u, np.sin(2 * np.pi * p[:, 0]) * np.sin(3 * np.pi * p[:, 1]), 2e-2)

# NeuS explains a sky by its surroundings, which nothing in the cube could.
fresh()
transforms()
small = ["-Dsurroundings=true", "-Dlevels=2", "-Dlog2_size=10", "-Dfinest=64", "-Dsamples=1024"]
phasec("train", EXAMPLES / "neus.phase", *small, "--data=scan", "--steps=200", "-o", "sky")
assert phasec("eval", "sky", "--data=scan")["psnr"] > 22
