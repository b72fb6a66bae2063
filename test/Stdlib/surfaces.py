# GGX conserves energy, cosine sampling has its moments, and latents round to their bits.
# RUN: %python %s %t

import numpy as np
from harness import close, initial_model, phasec, read_model, run, source, write_model

program = source("""
import surfaces
kernel draw() {
    let light = random_direction()
    return (mirror: 4 * pi * ggx([0, 0, 1], light, [0, 0, 1], 0.3, 1), matte: cosine_direction([0.6, 0, 0.8]))
}
""")
got = run(program, "draw", "--items=400000")
close(got["matte"].mean(0), [0.4, 0, 0.8 * 2 / 3], 3e-3)

# Seen head on, a facet at θ reflects to 2θ, and Smith's term is all that loses light.
theta = (np.arange(10000) + 0.5) * np.pi / 4 / 10000
facets = 0.09 / (np.pi * (1 - 0.91 * np.cos(theta) ** 2) ** 2)
unmasked = 2 / (1 + np.sqrt(1 + 0.09 * np.tan(2 * theta) ** 2))
close(got["mirror"].mean(), (facets * unmasked * np.sin(2 * theta)).mean() * np.pi**2 / 4, 5e-3)

tensors, metadata = initial_model("""
import textures
let latents = Latents([[4, 2], [16, 8]], 1, bits: 3, frozen: || false)
kernel read(cell: i32[2]) { return latents.at(1, cell)[0] }
""")
tensors["latents.values"][8:, 0] = values = np.linspace(-2, 2, 128)
cells = np.stack(np.divmod(np.arange(128), 16)[::-1], 1)
read = run(write_model("m", tensors, metadata), "read", cell=cells)["result"]
close(read, np.clip(np.round(4 * values) / 4, -0.75, 1))
assert len(set(read)) == 8


def in_training(hardness):
    """What a latent reads as, if it is a fifth of a step from 0."""
    program = source(f"""
import optim, textures
let latents = Latents([[1, 1]], 1, bits: 3, frozen: || false, hardness: {hardness})
train fit() with Sgd() {{ return latents.at(0, [0, 0])[0] }}
""")
    phasec("train", program, "--steps=0", "-o", "untrained")
    tensors, metadata = read_model("untrained")
    tensors["latents.values"][:] = 0.05
    return run(write_model("m", tensors, metadata), "fit", "--items=4000")["loss"]


for hardness in "none", "|| 0.0":
    noisy = in_training(hardness)
    close([noisy.mean(), noisy.std()], [0.05, 0.25 / 12**0.5], 5e-3)
assert abs(in_training("|| 1.0")).max() < 0.014
