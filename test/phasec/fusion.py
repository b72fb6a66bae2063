# Meshes from rendered depth, against the analytic spheres.
# RUN: %python %s %t

import base64
import json
import struct
from collections import Counter
from pathlib import Path

import numpy as np
from harness import EXAMPLES, close, fails, phasec, source

CENTERS = (
    3
    * np.array(
        [
            [0.5, 0.5, 0.5],
            [0.78, 0.56, 0.42],
            [0.36, 0.76, 0.44],
            [0.34, 0.26, 0.4],
            [0.56, 0.46, 0.76],
        ]
    )
    - 1.5
)
RADII = 3 * np.array([0.17, 0.1, 0.11, 0.12, 0.08])


def mesh(*options, output="out.obj"):
    report = phasec("mesh", EXAMPLES / "spheres.phase", "-Drays=1", *options, "-o", output)
    if not output.endswith(".obj"):
        return report
    rows = [line.split() for line in Path(output).read_text().splitlines()]
    vertices = np.array([row[1:] for row in rows if row[0] == "v"], float)
    return (
        vertices[:, :3],
        vertices[:, 3:],
        np.array([row[1:] for row in rows if row[0] == "f"], int) - 1,
    )


def gaps(vertices):
    return np.linalg.norm(vertices[:, None] - CENTERS, axis=2) - RADII


vertices, colors, triangles = mesh("--resolution=96")
first, second = np.sort(gaps(vertices))[:, :2].T * 96 / 3
assert abs(first).max() < 0.5
close(np.linalg.det(vertices[triangles]).sum() / 6, 4 / 3 * np.pi * (RADII**3).sum(), 2e-2)
edges = Counter((t[i], t[(i + 1) % 3]) for t in triangles for i in range(3))
# It is closed, but for the narrow gaps between spheres, into which no view sees.
assert all(count == edges[b, a] or second[a] < 4 for (a, b), count in list(edges.items()))
nearest = gaps(vertices).argmin(1)
assert colors[nearest == 0].mean(0).argmax() == 0 and colors[nearest == 3].mean(0).argmax() == 2

# The box keeps the top sphere whole and only a cap of the middle one, which is then an island.
crop = ["--resolution=32", "--crop=-0.3,-0.5,0.47,0.6,0.3,1.1"]
vertices = mesh(*crop)[0]
assert set(gaps(vertices).argmin(1)) == {0, 4} and vertices[:, 2].min() >= 0.47
vertices, colors, triangles = mesh(*crop, "--islands=50")
assert set(gaps(vertices).argmin(1)) == {4}
upright = mesh(*crop, "--islands=50", "--upright")[0]
close(upright, (vertices - [0.15, -0.1, 0.785])[:, [0, 2, 1]] * [1, 1, -1])

# glTF holds the same, with linear colours.
for name in "out.glb", "out.gltf":
    mesh(*crop, "--islands=50", output=name)
    raw = Path(name).read_bytes()
    if name == "out.glb":
        magic, version, size, length = struct.unpack("<4s3I", raw[:16])
        assert (magic, version, size, length % 4) == (b"glTF", 2, len(raw), 0)
        scene, buffer = json.loads(raw[20 : 20 + length]), raw[28 + length :]
    else:
        scene = json.loads(raw)
        buffer = base64.b64decode(scene["buffers"][0]["uri"].split(",")[1])
    primitive = scene["meshes"][0]["primitives"][0]
    numbers = [*map(primitive["attributes"].get, ["POSITION", "COLOR_0"]), primitive["indices"]]
    for number, kind, expected in zip(
        numbers, ["<f4", "<f4", "<u4"], [vertices, colors**2.2, triangles]
    ):
        view = scene["bufferViews"][scene["accessors"][number]["bufferView"]]
        values = np.frombuffer(buffer, kind, view["byteLength"] // 4, view["byteOffset"])
        assert abs(values.reshape(-1, 3) - expected).max() < 0.01

blank = source("kernel render(ray: Ray, background: vec3) = (color: background, depth: 0.0)")
fails("shows no surface", "mesh", blank, "--resolution=8", "-o", "none.ply")
