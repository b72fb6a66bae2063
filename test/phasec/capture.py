# A capture through a real lens, with masks and mixed sizes: from `cameras` to a flight.
# RUN: %python %s %t

import json
import os
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from harness import EXAMPLES, close, errors_of, fails, phasec, read_model, source

spheres = EXAMPLES / "spheres.phase"
phasec("render", spheres, "--orbit=24", "--size=32x32", "--dataset", "-o", "d")
frames = [
    f
    for s in ("train", "test")
    for f in json.loads(Path(f"d/transforms_{s}.json").read_text())["frames"]
]
for split in "train", "test":
    os.remove(f"d/transforms_{split}.json")


def describe(frames, **top):
    Path("d/transforms.json").write_text(json.dumps({"frames": frames, **top}))


# The scene is far from the origin, and a hundred times as large.
for frame in frames:
    pose = np.array(frame["transform_matrix"])
    pose[:3, 3] = 100 * pose[:3, 3] + [5000, 0, 0]
    frame["transform_matrix"] = pose.tolist()
lens = {"w": 32, "h": 32, "fl_x": 16 / np.tan(0.35), "k1": 1e-3}
describe(frames, **lens)
found = phasec("cameras", "--data=d", "-o", "cameras.svg")
assert (found["format"], found["frames"][0]["lens"]) == ("instant-ngp", "radial")
close(found["low"], [4800, -200, -200])
assert len(ElementTree.parse("cameras.svg").findall("{*}polyline")) == 3 * 25
fails("there is no poses_bounds.npy in this folder", "cameras", "--data=d", "--format=llff")
fails("photographs need their cameras", "cameras", "--data=d/train")

small = [
    "-Dfinest=64",
    "-Dlevels=2",
    "-Dlog2_size=12",
    "-Dsamples=4096",
    "-Dsteps=96",
    "-Dviews=32",
]
phasec(
    "train",
    EXAMPLES / "capture.phase",
    *small,
    "-Drefine=true",
    "--data=d",
    "--steps=200",
    "-o",
    "m",
)
assert phasec("eval", "m", "--data=d")["psnr"] > 20
assert "other frames" not in errors_of(0, "eval", "m", "--data=d")
describe(frames[:-1], **lens)
assert "other frames are held out" in errors_of(0, "eval", "m", "--data=d")
describe(frames, **lens)
turns = read_model("m")[0]["poses.turn"]
assert turns[:21].all() and not turns[21:].any() and abs(turns).max() < 0.05

# Depth is in the data's units: the middle sphere is 68 across and 400 away.
phasec("render", "m", "--orbit=2", "--depth", "-o", "flight")
assert 250 < np.load("flight/frame_0000.depth.npy")[16, 16] < 420
assert Path("flight/frame_0001.depth.png").exists()
if shutil.which("ffmpeg"):
    phasec("render", "m", "--orbit=3", "--size=15x9", "-o", "100%", "--video=a b.mp4")
    assert b"ftyp" in Path("a b.mp4").read_bytes()[:16]
else:
    fails("--video needs ffmpeg", "render", "m", "--orbit=3", "-o", "x", "--video=a.mp4")

# Two views of one colour each, of different sizes. Half of the first is spoiled, and masked.
paint = source(
    """
const left = vec3(1)
const right = left
kernel render(uv: vec2) { return if uv.x < 0.5 { left } else { right } }
""",
    "paint.phase",
)
for name, size, left, right in [
    ("a", "8x4", "0.4", "0.0"),
    ("mask", "8x4", "1.0", "0.0"),
    ("b", "3x5", "0.8", "0.8"),
    ("c", "700x700", "0.2", "0.6"),
]:
    phasec(
        "render", paint, f"-Dleft=vec3({left})", f"-Dright=vec3({right})", "--size", size, "-o", "d"
    )
    os.rename("d/image.png", f"d/{name}.png")
pose = {"transform_matrix": np.eye(4).tolist()}
masked = {"file_path": "a", "mask_path": "mask.png", "time": 0.5, **pose}
fitter = source("""
import optim
param shade: f32[2]
param moment: f32[2]
kernel render(background: vec3) { return vec3(shade[0]) }
train fit(pixel: vec4, frame: i32, time: f32) batch 4096 with Sgd(rate: 0.4) {
    return square(shade[frame] - pixel.r) + square(moment[frame] - time)
}
""")
shutil.copy("d/a.png", "d/a2.png")
describe([masked, {**masked, "file_path": "a2"}, {"file_path": "b", **pose}], camera_angle_x=1)
phasec("train", fitter, "--data=d", "--steps=40", "-o", "m")
close(read_model("m")[0]["shade"], [0.4, 0.8], 1e-3)
close(read_model("m")[0]["moment"], [0.5, 0], 1e-3)
assert phasec("eval", "m", "--data=d")["psnr"] > 55

# An image of 2 MB trains in 1 MB.
describe([masked, {"file_path": "c", **pose}], camera_angle_x=1)
report = phasec("train", fitter, "--data=d", "--data-memory=1", "--seconds=0.6", "-o", "m")
close(read_model("m")[0]["shade"][0], 0.4, 0.02)
assert report["peak_memory_bytes"] < 700 * 700 * 4
