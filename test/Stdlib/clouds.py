# How a cloud of splats starts and grows, and how it is trained on reduced and corrected views.
# RUN: %python %s %t

import json
from pathlib import Path

import numpy as np
from harness import EXAMPLES, close, phasec, read_model, run, source, write_model

# A coloured wall that is far outside the unit cube, at z = -1.5, from nine cameras that face it.
wall = source(
    """
const gain = 1.0
kernel render(ray: Ray) -> (color: vec3) {
    let p = ray.at((-1.5 - ray.origin.z) / ray.direction.z)
    return gain / 4 * (2 + sin(2 * vec3(p.x, p.y, p.x + p.y)) + sin(3 * vec3(p.y, p.x - p.y, p.x)))
}
""",
    "wall.phase",
)
places = [(x, y) for x in (-2, 0, 2) for y in (-2, 0, 2)]
frames = [
    {
        "file_path": f"frame_{i:04}.png",
        "transform_matrix": [[1, 0, 0, x], [0, 1, 0, y], [0, 0, 1, 3], [0, 0, 0, 1]],
    }
    for i, (x, y) in enumerate(places)
]
poses = {"camera_angle_x": 1.2, "w": 32, "h": 32, "frames": frames}
Path("path.json").write_text(json.dumps(poses))
phasec("render", wall, "--path=path.json", "--size=32x32", "-o", "wall")
Path("wall/transforms.json").write_text(json.dumps(poses))
DATA = ["--data=wall", "--holdout=none"]

# Without rates, only growth changes the cloud. The loss sees the left of each view alone.
growing = source("""
import losses, optim, raster, splats
let cloud = Splats(300, bands: 1, grow_every: 4)
train fit(pixel_center: vec2, pixel: vec4) with Tally() for cloud.error {
    let color = cloud.draw(trained_view(), vec3(1))(pixel_center).color
    return select(pixel_center.x < 8, l2(color, pixel.rgb), 0)
}
""")


def grown(steps):
    phasec("train", growing, *DATA, f"--steps={steps}", "-o", "grown")
    tensors = read_model("grown")[0]
    live = tensors["cloud.opacity"] > -9
    return {name[6:]: tensors[name][live] for name in tensors if tensors[name].shape[:1] == (300,)}


seeds = grown(0)
assert len(seeds["position"]) == 100
assert np.mean(abs(seeds["position"][:, 2] + 1.5) < 0.3) > 0.7


# One round at most doubles the cloud, and a split keeps the weight and the first two moments.
def moments(cloud):
    w, *axis = (cloud["turn"] / np.linalg.norm(cloud["turn"], axis=1, keepdims=True)).T
    cross = np.cross(np.eye(3), np.transpose(axis)[:, None])
    rotation = np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross
    axes, at = rotation * np.exp(cloud["log_size"])[:, None], cloud["position"]
    weight = np.exp(cloud["log_size"].sum(1)) / (1 + np.exp(-cloud["opacity"]))
    second = axes @ axes.transpose(0, 2, 1) + at[:, None] * at[..., None]
    return np.concatenate([[weight.sum()], weight @ at, weight @ second.reshape(-1, 9)])


once = grown(6)
assert 120 < len(once["position"]) <= 200
close(moments(once) / moments(seeds), 1, 1e-4)

# The members within 11 times 0.3 of a camera go. Sorting keeps the others whole, and brings neighbours together.
text = Path(growing).read_text().replace("grow_every: 4", "clear: 11, order_every: 2")
phasec("train", source(text, "ordered.phase"), *DATA, "--steps=2", "-o", "ordered")
tensors = read_model("ordered")[0]
eyes = np.array([(x, y, 3) for x, y in places]) / 3 + 0.5
far = np.linalg.norm(seeds["position"][:, None] - eyes, axis=2).min(1) > 3.3
names, live = ("position", "log_size", "turn", "color"), tensors["cloud.opacity"] > -9
before = np.hstack([seeds[name][far] for name in names])
after = np.hstack([tensors[f"cloud.{name}"][live] for name in names])
assert 20 < len(before) < 90 and sorted(before.tolist()) == sorted(after.tolist())
strides = [np.median(np.linalg.norm(np.diff(x[:, :3], axis=0), axis=1)) for x in (before, after)]
assert strides[1] < 0.5 * strides[0]

# A short run and a long one both fill the cloud, where the loss is.
for steps in 50, 150:
    x = grown(steps)["position"][:, 0]
    assert len(x) > 290 and np.mean(x > 0.5) < 0.5 * np.mean(seeds["position"][:, 0] > 0.5)

# Without a capacity, a longer run has a larger cloud, and the tensors follow it.
unbounded = source(Path(growing).read_text().replace("300, ", ""), "unbounded.phase")
counts = []
for steps in 50, 200:
    options = ["-Dgrowth.first_rows=300", "--deterministic", f"--steps={steps}", "--overwrite"]
    phasec("train", unbounded, *DATA, *options, "-o", "unbounded")
    tensors = read_model("unbounded")[0]
    counts.append(np.sum(tensors["cloud.opacity"] > -9))
    assert len(tensors["cloud.opacity"]) < max(1.6 * counts[-1], 301)
assert 100 < counts[0] < 300 < counts[1] < 2.2 * counts[0], counts

# A reduced step has the loss of a step on reduced photographs.
reduced = source("""
import losses, optim, raster
const factor = 1
state shrink: i32 = factor
param gain: f32 = 1
train fit(pixel_center: vec2) with Sgd(1) {
    let view = trained_view(shrink)
    let image = picture(|point| gain * abs(view.eye.ray(point).direction), shrink)
    let (photo, at) = (photograph(background, shrink), i32(pixel_center) / shrink)
    return l1(image(at.x, at.y), photo(at.x, at.y)) - ssim(image, photo, at.x, at.y, shrink)
}
""")
results = []
for option in "-Dfactor=2", "--downscale=2":
    loss = phasec("train", reduced, *DATA, option, "--steps=1", "-o", "reduced")["loss"]
    results.append([loss, read_model("reduced")[0]["gain"]])
close(*np.array(results), 2e-3)

# A corrected view projects its corrected rays to their own pixels, and the resolution rises to the full one.
corrected = source("""
import camera, raster
let poses = PoseCorrections(2)
kernel f(point: vec2) {
    let eye = Pinhole([[0, 0, 1], [1, 0, 0], [0, 1, 0]], vec3(1, 2, 3), vec2(90, 80), vec2(52, 48))
    let view = View(eye, Optics(0, vec4(0), vec2(0)), [100, 100])
    let moved = with_parameters(poses, 0.03 * sin(f32(iota(12))))
    let position = moved(1, eye.ray(point)).at(2)
    return (seen: view.corrected(moved, 1).project(position).point, before: view.project(position).point)
}
""")
corners = np.array([[11, 22], [52, 48], [87, 30]], np.float32)
got = run(corrected, "f", point=corners)
close(got["seen"], corners, 1e-2)
assert abs(got["before"] - corners).max() > 1

rising = source("""
import optim, raster
param p: f32
state shrinks: i32[10]
update { shrinks[step] = rising_resolution(0.5, coarsest: 8) }
train fit(pixel_center: vec2) with Sgd() { return p }
""")
phasec("train", rising, *DATA, "--steps=10", "-o", "rising")
assert read_model("rising")[0]["shrinks"].tolist() == [4, 4, 3, 2, 2, 1, 1, 1, 1, 1]

# The noise behind an opaque photograph has a mean of a half.
noisy = source("""
import optim, raster
param p: f32
train fit(pixel_center: vec2) with Sgd() { return p + mean(backdrop(vec3(9))(pixel_center)) }
""")
close(phasec("train", noisy, *DATA, "--steps=1", "-o", "noisy")["loss"], 0.5, 0.02)

# The example learns the gain of one photograph that is darker than the others.
phasec("render", wall, "--path=path.json", "--size=32x32", "-Dgain=0.8", "-o", "dark")
Path("dark/frame_0004.png").replace("wall/frame_0004.png")
options = ["-Dcapacity=300", "-Dbands=1", "-Dexpose=true", "-Drefine=true", "--steps=900"]
phasec("train", EXAMPLES / "gaussians.phase", *DATA, *options, "-o", "exposed")
tensors = read_model("exposed")[0]
gains = np.exp(tensors["gains.log_gain"][:9] - tensors["gains.middle"]).mean(1)
close(gains[4] / np.delete(gains, 4).mean(), 0.8, 0.03)
close(gains.prod(), 1, 1e-2)
assert tensors["poses.turn"][:9].all() and not tensors["poses.turn"][9:].any()

# A plain red card is close before the cameras, and the capture has points on the wall alone.
carded = (
    Path(wall)
    .read_text()
    .replace(
        "    let p =",
        """    let q = ray.at((1.2 - ray.origin.z) / ray.direction.z)
    if all(abs(q.xy - 0.5) < 0.06) { return vec3(1, 0, 0) }
    let p =""",
    )
)
for frame in frames:
    for row in frame["transform_matrix"][:2]:
        row[3] /= 6
Path("path.json").write_text(json.dumps(poses))
phasec("render", source(carded, "card.phase"), "--path=path.json", "--size=32x32", "-o", "card")
Path("card/transforms.json").write_text(json.dumps(poses))
header = ["ply", "format ascii 1.0", "element vertex 400", *(f"property float {x}" for x in "xyz")]
spots = [f"{x} {y} -6" for x in np.linspace(-7, 7, 20) for y in np.linspace(-7, 7, 20)]
Path("card/points3D.ply").write_text("\n".join([*header, "end_header", *spots, ""]))
options = [
    EXAMPLES / "gaussians.phase",
    "--data=card",
    "-Dcapacity=600",
    "-Dbands=1",
    "-o",
    "card.st",
]
phasec("train", *options, "--steps=700")
assert phasec("eval", "card.st", "--data=card")["psnr"] > 26

# A splat between a camera and that card still goes.
tensors, metadata = read_model("card.st")
tensors["cloud.position"][0], tensors["cloud.opacity"][0] = [0.5, 0.5, 1.45], 3
tensors["cloud.log_size"][0] = -12
write_model("card.st", tensors, metadata)
phasec("train", *options, "--resume", "--steps=11")
tensors = read_model("card.st")[0]
z = tensors["cloud.position"][tensors["cloud.opacity"] > -5, 2]
assert z.max() < 1.35 and np.sum(abs(z - 1.2) < 0.1) > 10

# An export is antialiased as its model is.
small = ["-Dcapacity=300", "-Dbands=1", "--steps=1"]
phasec("train", EXAMPLES / "gaussians.phase", *DATA, *small, "-o", "model")
phasec("export", "model", "-o", "model.ply")
Path("plain.ply").write_bytes(Path("model.ply").read_bytes().replace(b"phasec cam", b"former cam"))
model, export, plain = (
    phasec("eval", name, *DATA, "--downscale=2")["psnr"]
    for name in ("model", "model.ply", "plain.ply")
)
assert abs(export - model) < 0.01 < abs(plain - model), (model, export, plain)

# Where a lens has no ray for a point, the ray is still finite. Many of `verify`'s lenses are such.
folded = source("""
import camera
kernel f(point: vec2) = Optics(0, vec4(0.3), vec2(0.9)).ray(Pinhole(eye, vec3(0), vec2(1), vec2(0)), point).direction
const eye = [[1, 0, 0], [0, 1, 0], [0, 0, 1]]
""")
assert np.isfinite(run(folded, "f", point=30 * corners)["result"]).all()
assert phasec("verify", EXAMPLES / "gaussians.phase", "-Dcapacity=300", "--device=cpu")["agrees"]
