# Every camera model of COLMAP and of instant-ngp, against its formula.
# RUN: %python %s %t

from pathlib import Path

import numpy as np
from harness import fails, phasec, source
from PIL import Image
from scans import FOCAL, RAYS, SEEN, X, Y, colmap, colors, fresh, transforms


def series(terms, u):
    return 1 + sum(k * u ** (i + 1) for i, k in enumerate(terms))


def decentre(x, y, gain, p1, p2):
    u = x * x + y * y
    return (
        gain * x + 2 * p1 * x * y + p2 * (u + 2 * x * x),
        gain * y + 2 * p2 * x * y + p1 * (u + 2 * y * y),
    )


def angles(x, y):
    r = np.hypot(x, y) + 1e-12
    return x * np.arctan(r) / r, y * np.arctan(r) / r


def full(x, y, k1, k2, p1, p2, k3, k4, k5, k6):
    u = x * x + y * y
    return decentre(x, y, series([k1, k2, k3], u) / series([k4, k5, k6], u), p1, p2)


def fov(x, y, omega):
    stretch = 2 * np.tan(omega / 2)
    return np.array(angles(stretch * x, stretch * y)) / omega


def prism(x, y, k1, k2, p1, p2, k3, k4, sx, sy):
    x, y = angles(x, y)
    u = x * x + y * y
    a, b = decentre(x, y, series([k1, k2, k3, k4], u), p1, p2)
    return a + sx * u, b + sy * u


def aria(x, y, *k):
    x, y = angles(x, y)
    x, y = np.array([x, y]) * series(k[:6], x * x + y * y)
    u = x * x + y * y
    a, b = decentre(x, y, 1, k[7], k[6])
    return a + k[8] * u + k[9] * u * u, b + k[10] * u + k[11] * u * u


def division(x, y, k):
    return np.array([x, y]) * 2 / (1 + np.sqrt(1 - 4 * k * (x * x + y * y)))


def eucm(x, y, alpha, beta):
    return np.array([x, y]) / (alpha * np.sqrt(beta * (x * x + y * y) + 1) + 1 - alpha)


def photograph(lens, terms):
    ideal = SEEN.copy()
    for _ in range(300):
        ideal += 0.5 * (SEEN - np.stack(lens(ideal[..., 0], ideal[..., 1], *terms), -1))
    fresh(colors(np.dstack([ideal, np.ones_like(X)])))


def score(*options):
    return phasec("eval", RAYS, "--data=scan", *options)["psnr"]


ARIA = [0.1, -0.05, 0.02, 0, 0.01, -0.01, 0.02, -0.01, 0.05, -0.02, -0.04, 0.01]
FULL = [0.6, 0.1, 0.01, -0.02, 0.02, 0.9, 0.2, 0.03]
for name, focals, lens, terms in [
    ("FULL_OPENCV", 2, full, [0.1, -0.05, 0.01, 0.02, 0.03, 0, 0, 0]),
    ("FULL_OPENCV", 2, full, FULL),
    ("FOV", 2, fov, [0.9]),
    ("THIN_PRISM_FISHEYE", 2, prism, [0.1, 0.02, 0.01, -0.02, 0.03, 0.01, 0.08, -0.06]),
    ("RAD_TAN_THIN_PRISM_FISHEYE", 2, aria, ARIA),
    ("SIMPLE_DIVISION", 1, division, [-0.3]),
    ("DIVISION", 2, division, [0.15]),
    ("SIMPLE_FISHEYE", 1, angles, []),
    ("FISHEYE", 2, angles, []),
    ("EUCM", 2, eucm, [0.6, 1.1]),
]:
    photograph(lens, terms)
    colmap(" ".join(map(str, [name, 32, 24, *[FOCAL] * focals, 16, 12, *terms])))
    assert score() > 55, name

photograph(lambda x, y: (x + 1.5 / FOCAL * y, y), [])
colmap(f"SKEWED_PINHOLE 32 24 {FOCAL} {FOCAL} 16 12 1.5")
assert score() > 55

lon, lat = (X / 32 - 0.5) * 2 * np.pi, (Y / 24 - 0.5) * np.pi
fresh(colors(np.dstack([np.sin(lon) * np.cos(lat), np.sin(lat), np.cos(lon) * np.cos(lat)])))
colmap("EQUIRECTANGULAR 32 24 32 24")
assert score() > 55
colmap("FULL_OPENCV 32 24 3 3 16 12 -9 0 0 0 0 0 0 1e-3")
fails("FULL_OPENCV camera folds the image over", "eval", RAYS, "--data=scan")

# The same in JSON, and instant-ngp's other ways to state a camera.
photograph(aria, ARIA)
transforms(camera_model="FISHEYE624", distortion_params=ARIA)
assert score() > 55
photograph(full, FULL)
transforms(**dict(zip(["k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"], FULL)))
assert score() > 55
fresh()
transforms(fl_x=None, x_fov=np.degrees(2 * np.arctan(16 / FOCAL)), offset=0.5, n_frames=2)
assert score() > 55
assert len(phasec("cameras", "--data=scan")["frames"]) == 2
pose = [[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -1, 0]]
transforms(each=lambda i: {"transform_matrix_start": pose}, aabb=[[0, 1, 2], [4, 2, 3]])
found = phasec("cameras", "--data=scan")
assert (found["low"], found["high"]) == ([0, -0.5, 0.5], [4, 3.5, 4.5])
assert found["frames"][2]["pose"][3] == 0

# The pose is the first, unless a shutter's timing says otherwise.
end = {"transform_matrix_end": [[1, 0, 0, 8], *pose[1:]], "transform_matrix_start": pose}
for shutter, x in (None, 0), ([0.25, 0, 0.5, 0.5], 6):
    transforms(each=lambda i: end, rolling_shutter=shutter)
    assert phasec("cameras", "--data=scan")["frames"][0]["pose"][3] == x
mitsuba = {"transform_matrix": [[-1, 0, 0, 0], [0, -1, 0, 0], [0, 0, 1, 0]]}
transforms(each=lambda i: mitsuba, from_mitsuba=True)
assert score() > 55
transforms(each=lambda i: {"file_path": f"r_{i}.png"}, count=12, n_frames=3)
kept = [frame["image"] for frame in phasec("cameras", "--data=scan")["frames"]]
assert kept == [f"scan/r_{i}.png" for i in range(3)], kept
transforms()
Path("scan/images/rays_01.dat").touch()
fails("rays_01.dat gives each pixel a ray", "eval", RAYS, "--data=scan")

# An f-theta lens, also where the images are half the size that it was calibrated at.
x, y = X - 15, Y - 13
r = np.hypot(x, y)
factors = [0, 0.05, 6e-4, -2e-5, 3e-7]
angle = np.polyval(factors[::-1], r)
fresh(colors(np.dstack([x / r * np.sin(angle), y / r * np.sin(angle), np.cos(angle)])))
for k in 1, 2:
    terms = {f"ftheta_p{i}": factor / k**i for i, factor in enumerate(factors)}
    transforms(w=32 * k, h=24 * k, cx=15 * k, cy=13 * k, **terms)
    assert score() > 55

# instant-ngp's `equirectangular` has rows of equal area. They are resampled, which is coarse at the poles.
down = 2 * Y / 24 - 1
level = np.sqrt(1 - down**2)
fresh(colors(np.dstack([np.sin(lon) * level, down, np.cos(lon) * level])))
transforms(equirectangular=True)
assert score() > 30
transforms(latlong=True)
assert score() < 27

# Orthographic rays are parallel, and `fl_x` pixels span the unit cube.
origins = source("""
kernel render(ray: Ray) = vec3(0.5 * ray.origin.xy + 0.25, 0.2 + 0.4 * ray.direction.z)
""")
fresh(np.dstack([0.5 + 0.5 * SEEN, 0.6 + 0 * X]))
for box in {"scale": 0.1}, {"aabb": [[-2, -2, -2], [2, 2, 2]]}:
    transforms(orthographic=True, **box)
    assert phasec("eval", origins, "--data=scan")["psnr"] > 55

# The black corners of a fisheye's image are not the scene.
photograph(angles, [])
inside = np.hypot(X - 16, Y - 12) <= 11
fresh(np.asarray(Image.open("scan/images/00.png")) * inside[..., None] / 255)
transforms(camera_model="OPENCV_FISHEYE", fisheye_crop_radius=11)
assert score() > 55
