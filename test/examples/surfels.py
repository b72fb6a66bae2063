# 2D Gaussians against the closed form of two planes, and their training.
# RUN: %python %s %t

import numpy as np
from gallery import draw, learn
from harness import EXAMPLES, close, initial_model, phasec, read_model, run, write_model

# The camera is at the origin and looks down -z. The second splat is tilted by 60 degrees about y.
text = (EXAMPLES / "surfels.phase").read_text().split("fn adam")[0].replace("= none ", "= 2 ", 1)
tensors, metadata = initial_model(
    text.replace("optim, ", "camera, ")
    + """
kernel probe(point: vec2) {
    let eye = Pinhole([[1, 0, 0], [0, 1, 0], [0, 0, 1]], vec3(0), vec2(40), vec2(24))
    let at = draw(View(eye, Optics(0, vec4(0), vec2(0)), [48, 48]), |_| vec3(1))
    let seen = at(point)
    return (color: seen.color, depth: seen.depth, normal: seen.normal, spread: seen.spread,
            cover: seen.cover, tilt: tilt(|x, y| at(point + vec2(x, y)), 0, 0))
}
"""
)
angles, sizes = np.radians([0, 60]), np.array([[0.06, 0.08], [0.4, 0.3]])
centers, colors = np.array([[-0.1, 0, -1], [0.2, 0.1, -2]]), np.array([[1, 0, 0.5], [0, 0.5, 1]])
tensors["cloud.count"][...] = 2
tensors["cloud.position"][:], tensors["cloud.opacity"][:] = centers, np.log(4)
tensors["cloud.log_size"][:, :2] = np.log(sizes)
tensors["cloud.turn"][:] = [[np.cos(a / 2), 0, np.sin(a / 2), 0] for a in angles]
tensors["cloud.color"][:] = (colors - 0.5) * np.sqrt(4 * np.pi)
points = np.array([(x, y) for x in range(48) for y in range(48)], np.float32) + 0.5
got = run(write_model("planes", tensors, metadata), "probe", point=points)

rays = np.c_[(points - 24) / 40 * [1, -1], -np.ones(len(points))]
rays /= np.linalg.norm(rays, axis=1, keepdims=True)
normals = np.c_[np.sin(angles), [0, 0], np.cos(angles)]
t = (centers * normals).sum(1) / (rays @ normals.T)
offsets = t[..., None] * rays[:, None] - centers
u = (offsets * np.c_[np.cos(angles), [0, 0], -np.sin(angles)]).sum(2)
alpha = 0.8 * np.exp(-((u / sizes[:, 0]) ** 2 + (offsets[..., 1] / sizes[:, 1]) ** 2) / 2)
alpha *= alpha >= 1 / 255
weights = alpha * np.c_[np.ones(len(points)), 1 - alpha[:, 0]]
close(got["color"], weights @ colors + 1 - weights.sum(1, keepdims=True), 1e-4)
close(got["depth"], (weights * t).sum(1), 1e-4)
close(got["normal"], weights @ normals, 1e-4)
close(1e4 * got["spread"], 1e4 * weights.prod(1) * (0.08 / t[:, 0] - 0.08 / t[:, 1]) ** 2, 1e-3)
# Where one plane shows alone, its normal is that of the depths; where they blend, it is not.
alone = (points[:, 0] > 30) & (got["cover"] > 0.02)
assert alone.sum() > 20 and abs(got["tilt"][alone]).max() < 1e-5 and got["tilt"].max() > 0.1

learn("surfels", draw("spheres"), 500, {"capacity": 300})
# A splat file holds them as ellipsoids with no thickness.
phasec("export", "surfels", "-o", "surfels.ply")
assert read_model("surfels")[0]["cloud.log_size"][:, 2].max() < -15
