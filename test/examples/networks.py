# The radiance fields that are one large network learn the spheres. A white picture scores 11 dB.
# RUN: %python %s %t

from gallery import SMALL_NERF, TWO_PASSES, draw, learn, psnr, resumed

spheres = draw("spheres")
for name, constants in [
    ("nerf", TWO_PASSES),
    ("mip_nerf", {"samples": 10, "octaves": 4}),
    ("nerf_w", {**TWO_PASSES, "views": 40, "lighting": 2, "passing": 2}),
    ("ref_nerf", {"samples": 10, "lobe_octaves": 2}),
]:
    learn(name, spheres, 600, SMALL_NERF | constants)
    assert psnr(name, *spheres) > 18

# Far out, the specular sigmoid is flat. Its input must still be drawn back.
bias = "specular.bias"
assert (resumed("ref_nerf", spheres, 100, {bias: -1e4})[bias] > -1e4).all()
