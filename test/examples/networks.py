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

# Far out, these outputs' activations are flat. They must still be drawn back.
for model, bias in ("nerf_w", "transient.layers.1.bias"), ("ref_nerf", "specular.bias"):
    tensors, metadata = read_model(model)
    for name in tensors:
        if name.endswith(".moment"):
            tensors[name][:] = 0
    tensors[bias][:] = -1e4
    words = ["train", EXAMPLES / f"{model}.phase", *spheres, "--resume", "--steps=100"]
    phasec(*words, "-o", write_model("far", tensors, metadata))
    assert (read_model("far")[0][bias] > -1e4).all()
