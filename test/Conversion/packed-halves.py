# Arithmetic on arrays under `precision f16`, against NumPy's float16.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import phasec, run, source

program = source("""
import optim
const outer = none
fn halves(x, y) precision f16 = min(max(x * y + x, -y), 40) - y
kernel f(x: f32[5], y: f32[5]) precision outer { return (array: halves(x, y), scalar: halves(x[0], y[0])) }

param p: f32[5] = uniform(0.5, 1)
train fit(x: f32[5]) with Sgd() { return 1e-9 * sum(square(halves(p, x))) }
""")
x, y = np.random.default_rng(0).uniform(-9, 9, (2, 40, 5)).astype(np.float32)


def expected(kind):
    a, b = x.astype(kind), y.astype(kind)
    return np.minimum(np.maximum((a.astype(float) * b + a).astype(kind), -b), kind(40)) - b


got = run(program, "f", "--device=cuda-sim", x=x, y=y)
assert (got["array"] == expected(np.float16)).all()
assert abs(got["scalar"] - expected(np.float32)[:, 0]).max() < 1e-5
for options in ["--device=cpu"], ["--device=cuda-sim", "-Douter=f32"]:
    assert abs(run(program, "f", *options, x=x, y=y)["array"] - expected(np.float32)).max() < 1e-5

# Five elements are three pairs, and only the arguments are converted.
ptx = subprocess.check_output(["phasec", program, "--kernel=f", "--emit=ptx", "--target=sm_90"])
assert ptx.count(b"fma.rn.ftz.f16x2") in (2, 3) and ptx.count(b"cvt.rn.f16x2.f32") <= 9

# A gradient that f16 could not hold stays f32.
assert phasec("verify", program, "--device=cuda-sim")["agrees"]
