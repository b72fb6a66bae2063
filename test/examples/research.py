# The examples that are built on the research library learn.
# RUN: %python %s %t

import numpy as np
from gallery import defines, draw, psnr
from harness import EXAMPLES, phasec, run


def train(name: str, steps: int, constants: dict[str, float], *options: str) -> None:
    program = EXAMPLES / f"{name}.phase"
    phasec("train", program, f"--steps={steps}", *defines(constants), *options, "-o", name)


def unexplained(got: dict[str, np.ndarray]) -> float:
    """The share of the truth's variance that a model misses."""
    share = float(np.square(got["found"] - got["exact"]).mean() / got["exact"].var())
    print("unexplained", share)
    return share


x = np.random.default_rng(0).uniform(size=(2000, 3))
train("naf", 200, {"levels": 3, "finest": 32, "samples": 24, "rays": 64, "rate": 0.03})
assert unexplained(run("naf", "volume", x=x)) < 0.4
train("pinn", 1200, {"width": 16, "depth": 1, "points": 64})
assert unexplained(run("pinn", "solution", p=x)) < 0.03
train("deepsdf", 400, {"shapes": 4, "latent": 5, "width": 32, "depth": 2, "points": 256})
got = run("deepsdf", "query", x=x, shape=np.arange(2000) % 4)
assert unexplained({name: np.clip(gaps, -0.1, 0.1) for name, gaps in got.items()}) < 0.1

# A white picture scores 11 dB.
spheres = draw("spheres")
small = {
    "levels": 2,
    "finest": 32,
    "width": 16,
    "proposed": 8,
    "refined": 6,
    "samples": 1408,
    "far": 4.0,
    "rate": 0.03,
}
train("zipnerf", 300, small, *spheres)
assert psnr("zipnerf", *spheres) > 17
train("kilo", 150, {"side": 2, "width": 16, "octaves": 2, "samples": 4096, "rate": 0.03}, *spheres)
assert psnr("kilo", *spheres) > 17
