# The radiance fields that are one large network learn the spheres. A white picture scores 11 dB.
# RUN: %python %s %t

from gallery import SMALL_NERF, TWO_PASSES, draw, learn, psnr
from harness import EXAMPLES, phasec, read_model, write_model

spheres = draw("spheres")
for name, constants in [
    ("nerf", TWO_PASSES),
    ("mip_nerf", {"samples": 10, "octaves": 4}),
    ("nerf_w", {**TWO_PASSES, "views": 40, "lighting": 2, "passing": 2}),
    ("ref_nerf", {"samples": 10, "lobe_octaves": 2}),
]:
    learn(name, spheres, 600, SMALL_NERF | constants)
    assert psnr(name, *spheres) > 18

# Far out, the transient field's activations are flat. Its outputs must still be drawn back.
tensors, metadata = read_model("nerf_w")
for name in tensors:
    if name.startswith("transient.") and name.endswith(".moment"):
        tensors[name][:] = 0
tensors["transient.layers.1.bias"][:] = -1e4
words = ["train", EXAMPLES / "nerf_w.phase", *spheres, "--resume", "--steps=100"]
phasec(*words, "-o", write_model("far", tensors, metadata))
assert (read_model("far")[0]["transient.layers.1.bias"] > -1e4).all()
