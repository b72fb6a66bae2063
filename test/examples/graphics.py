# The neural texture, material and radiance cache do their jobs.
# RUN: %python %s %t

import numpy as np
from gallery import draw, learn, psnr
from harness import EXAMPLES, close, phasec, read_model, run

phasec("render", EXAMPLES / "poisson.phase", "--size=48x32", "-o", "photo")
photo = ["--data", "photo/image.png"]
learn("texture", photo, 400, {"texels": 512, "width": 16, "detail_features": 3}, fall=0.1)
assert psnr("texture", *photo) > 25

# The grids take the image's size, and all that the picture depends on is counted.
tensors, _ = read_model("texture")
assert tensors["detail.values"].shape == (12 * 8, 3) and tensors["broad.values"].shape == (6 * 4, 2)
weights = sum(t.size for name, t in tensors.items() if name.endswith(("weights", "bias")))
close(run("texture", "storage")["bits"], (3 * 96 * 3 + 2 * 24 * 2 + 16 * weights) / (48 * 32))

# A texel's centre gives that texel, and the sampler is linear between texels and between levels.
uv = np.array([[10.5, 7.5], [11.5, 7.5], [11, 7.5], [11, 7.5], [11, 7.5]]) / [48, 32]
colors = run("texture", "sample", uv=uv, level=np.array([0, 0, 0, 1, 0.5]))["color"]
close(colors[:2], run("texture", "render", uv=uv[:2])["color"], 1e-4)
close(colors[2], colors[:2].mean(0), 1e-4)
close(colors[4], colors[2:4].mean(0), 1e-4)

ball = draw("ball", "material", "reference")
learn("material", [], 1600, {"side": 32, "width": 24, "points": 512})
assert psnr("material", *ball) > 23

cache = {"octaves": 2, "width": 16, "depth": 2, "records": 512}
learn("radiance_cache", ["--kernel=fit"], 600, cache, fall=0.8)
uv = np.random.default_rng(0).uniform(0, 1, (300, 2))
cached, plain = (
    run("radiance_cache", kernel, "-Dpaths=64", uv=uv)["color"]
    for kernel in ("render", "reference")
)
np.testing.assert_allclose(cached.mean(0), plain.mean(0), rtol=0.05)

phasec("train", EXAMPLES / "radiance_cache.phase", "--kernel=recover", "--steps=600", "-o", "guess")
np.testing.assert_allclose(read_model("guess")[0]["guess"], [0.25, 0.4, 0.8], rtol=0.03)
