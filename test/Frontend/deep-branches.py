# Deeply nested branches give the right values and slopes, in code that grows only with the source.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, run, source


def works_after(level):
    return level % 10 in (0, 1, 2, 3, 9)


def nest(depth):
    """Each level works before the next, which lies on either side of its `if`."""
    code = "y = sin(y)"
    for k in reversed(range(depth)):
        inner = f"let a{k} = sin(y + w[{k}])\ny = a{k} + x\n{code}"
        if works_after(k):
            inner += f"\ny = sin(y) + 0.5 * a{k} * y"
        other = f"y = y * w[{k}]"
        code = (
            f"if x > {k} {{\n{inner}\n}} else {{\n{other}\n}}"
            if k % 3
            else f"if x <= {k} {{\n{other}\n}} else {{\n{inner}\n}}"
        )
    return source(
        f"""import optim
param w: f32[{depth}] = |k| cos(f32(k))
fn f(x) {{\nvar y = x\n{code}\nreturn y\n}}
kernel k(x: f32) = value_and_grad(f, x)
train fit(x: f32) with Sgd() = f(8 * x + 8)
""",
        f"nest{depth}.phase",
    )


def expected(x, y, k, depth):
    if k == depth:
        return np.sin(y)
    if x.real <= k:
        return y * np.cos(k)
    a = np.sin(y + np.cos(k))
    y = expected(x, a + x, k + 1, depth)
    return np.sin(y) + 0.5 * a * y if works_after(k) else y


x = np.arange(-1, 20, dtype=np.float32) + 0.25
# A tiny imaginary step gives the slope.
exact = np.array([expected(z, z, 0, 19) for z in x.astype(complex) + 1e-20j])
found = run(nest(19), "k", "--device=cpu", x=x)
close(found["value"], exact.real, 1e-4)
close(found["gradient"], exact.imag * 1e20, 1e-4)
assert phasec("verify", nest(14), "fit", "--items=32", "--device=cuda-sim")["agrees"]


def size(depth):
    return subprocess.check_output(["phasec", nest(depth), "--kernel=fit", "--emit=tile"]).count(
        b"\n"
    )


assert size(80) < 20 * size(8), (size(8), size(80))
