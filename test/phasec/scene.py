# The whole path: draw the spheres as a data set, learn them, score them and draw them again.
# RUN: %python %s %t

import os
from pathlib import Path

from harness import EXAMPLES, errors_of, fails, phasec, source

spheres, ngp = EXAMPLES / "spheres.phase", EXAMPLES / "ngp.phase"
assert (
    phasec("render", spheres, "--orbit=32", "--size=48x40", "--dataset", "-o", "d")["frames"] == 32
)

# The data's cameras and alpha are the ones that drew it, so only rounding is left.
for background in "white", "black":
    score = phasec("eval", spheres, "--data=d", "--background", background)
    assert score["psnr"] > 50 and score["ssim"] > 0.999, score
    assert (score["views"], score["background"]) == (4, background)

small = ["-Dfinest=64", "-Dlevels=4", "-Dlog2_size=12", "-Dsamples=2048"]
report = phasec("train", ngp, *small, "--data=d", "--steps=600", "--background=black", "-o", "m")
assert report["samples_per_step"] > report["items_per_step"] > 0
score = phasec("eval", "m", "--data=d")
assert score["psnr"] > 24 and score["background"] == "black", score

# The GPU's code draws the same pictures.
cpu, gpu = (
    phasec("eval", "m", "--data=d", "--downscale=4", f"--device={device}")["psnr"]
    for device in ("cpu", "cuda-sim")
)
assert abs(cpu - gpu) < 0.1

phasec("render", "m", "--data=d", "-o", "held-out")
assert sorted(os.listdir("held-out")) == sorted(os.listdir("d/test"))
report = phasec("render", "m", "--orbit=2", "--downscale=2", "-o", "deep/orbit")
assert (report["frames"], report["width"], report["height"]) == (2, 24, 20)
assert sorted(os.listdir("deep/orbit")) == ["frame_0000.png", "frame_0001.png"]

small = ["-Doctaves=3", "-Dwidth=24", "-Dsamples=16"]
phasec("train", EXAMPLES / "phase_ray.phase", *small, "--data=d", "--steps=400", "-o", "ray")
assert phasec("eval", "ray", "--data=d")["psnr"] > 20

photo = "d/test/r_8.png"
phasec("train", EXAMPLES / "image.phase", "--data", photo, "--steps=150", "-o", "image")
assert phasec("eval", "image", "--data", photo)["psnr"] > 30
assert "untrained" in errors_of(0, "eval", EXAMPLES / "image.phase", "--data", photo)
assert "untrained" not in errors_of(0, "eval", "image", "--data", photo)
phasec("render", "image", "-o", ".")
assert phasec("eval", "image", "--data=image.png")["psnr"] > 50

# Bad data and bad outputs leave the earlier model alone.
earlier = Path("m").read_bytes()
train = ["train", ngp, "-o", "m", "--steps=1", "--data"]
fails("absent: No such file", *train, "absent")
fails(f"'fit' takes 'ray', but {photo} is a single image", *train, photo)
fails("'render' takes 'uv', but an orbit is", "render", "image", "--orbit=1", "-o", "x")
fails("but d/test is a folder; name an image file", "eval", "image", "--data=d/test")
rgb = source("kernel render(uv: vec3) -> (color: vec3) { return uv }")
fails("declare the argument as f32[2]", "render", rgb, "-o", "x")
fails("would overwrite", "render", "m", "--data=d", "-o", "d/test")
fails("cannot make the folder m/x", "render", "m", "--orbit=1", "-o", "m/x")

image = Path("d/train/r_3.png")
image.write_bytes(image.read_bytes()[:100])
fails("d/transforms_train.json: frame 2: d/train/r_3.png: damaged PNG", *train, "d")
Path("d/test/r_8.png").unlink()
fails("d/transforms_test.json: frame 1: ", "eval", "m", "--data=d")
Path("d/transforms_test.json").write_text('{"frames": [')
fails("d/transforms_test.json: not valid JSON", "eval", "m", "--data=d")
assert Path("m").read_bytes() == earlier
