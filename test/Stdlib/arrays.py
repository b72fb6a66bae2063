# The prelude's functions of arrays, and module linalg, agree with NumPy and with closed forms.
# RUN: %python %s %t

import math
from pathlib import Path

import numpy as np
from harness import close, run, slopes, source

INF, NAN = np.inf, np.nan
random = np.random.default_rng(0)

program = source("""
import linalg
kernel smooth(x: f32) {
    return (erf: erf(x), gelu: gelu(x), slopes: [grad(erf, x), grad(gelu, x), grad(|x| grad(gelu, x), x)])
}
kernel rows(m: f32[3, 7]) {
    fn loss(m) = sum(sin(softmax(m) + 2 * sort(m) + cumsum(m, axis: 0))) + logsumexp(m)
    return (softmax: softmax(m), down: softmax(m, axis: 0), logsumexp: logsumexp(m, axis: 1),
            cumsum: cumsum(m), sort: sort(m), argsort: argsort(m), columns: argsort(m, axis: 0),
            argmax: argmax(m, axis: 1), argmin: argmin(m, axis: 0), flat: argmax(m), slope: grad(loss, m))
}
kernel long(v: i32[100]) = (sort: sort(v), one: sort(v[..1]), cumsum: cumsum(v), argmin: argmin(v))
kernel systems(a: f32[5, 5], b: f32[5]) {
    return (solve: solve(a, b), inverse: inverse(a), slope: grad(|a| sum(solve(a, b)), a),
            determinants: [determinant(a[..n, ..n]) for n in 1..6], cofactors: grad(determinant, a))
}
require(all(sort([3, 1, 2]) == cumsum([1, 1, 1])) and argmax([1, 5, 5]) == 1, "at compile time")
require(abs(determinant(inverse(2 * eye(4))) - 1.0 / 16) < 1e-12, "at compile time")
""")

x = np.float32([*np.linspace(-9, 9, 181), 0.499, -0.501, 1e-20, -1e-4, 1e4, -1e4, 1e30, -1e30])
got, x = run(program, "smooth", x=x), x.astype(float)
below = np.array([math.erfc(-each / math.sqrt(2)) / 2 for each in x])
bell = np.exp(-x * x / 2) / math.sqrt(2 * math.pi)
np.testing.assert_allclose(got["erf"], [math.erf(each) for each in x], rtol=1e-6)
np.testing.assert_allclose(got["gelu"], x * below, rtol=2e-5, atol=1e-30)
expected = [2 / math.sqrt(math.pi) * np.exp(-x * x), below + x * bell, bell * (2 - x * x)]
close(got["slopes"].T, expected)


def softmax(m: np.ndarray, axis: int) -> np.ndarray:
    e = np.exp(m - m.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


def loss(m: np.ndarray) -> float:
    return np.sin(softmax(m, 1) + 2 * np.sort(m) + m.cumsum(0)).sum() + np.log(np.exp(m).sum())


m = random.normal(size=(5, 3, 7)).astype(np.float32)
m[1] = m[1].round()
m[2] *= 1e30
m[3, 0, :3], m[3, 1] = -INF, -INF
m[4, 0, [2, 5]], m[4, 0, 1] = NAN, INF
for device in "--device=cpu", "--device=cuda-sim":
    got = run(program, "rows", device, m=m)
    with np.errstate(invalid="ignore"):
        close(got["softmax"], softmax(m, 2))
        close(got["down"], softmax(m, 1))
        close(got["logsumexp"], np.logaddexp.reduce(m, 2))
        close(got["cumsum"], m.cumsum(2))
    close(got["sort"], np.sort(m), 0)
    close(got["argsort"], m.argsort(2, kind="stable"), 0)
    close(got["columns"], m.argsort(1, kind="stable"), 0)
    close(got["argmax"], m.argmax(2), 0)
    close(got["argmin"], m.argmin(1), 0)
    close(got["flat"], m.reshape(5, -1).argmax(1), 0)
    close(got["slope"][0], slopes(loss, m[0].astype(float)), 1e-4)

v = random.integers(-40, 40, (4, 100))
got = run(program, "long", v=v)
close(got["sort"], np.sort(v), 0)
close(got["one"], v[:, :1], 0)
close(got["cumsum"], v.cumsum(1), 0)
close(got["argmin"], v.argmin(1), 0)

# The second needs pivoting, the third has a column of zeros, and the last has two.
a, b = random.normal(size=(4, 5, 5)), random.normal(size=(4, 5))
a[1] = np.eye(5)[[2, 0, 1, 4, 3]] + 1e-12
a[2:, :, 1], a[3, :, 3] = 0, 0
got = run(program, "systems", a=a, b=b)
inverses = np.linalg.inv(a[:2])
solutions = np.einsum("nij,nj->ni", inverses, b[:2])
close(got["solve"][:2], solutions, 1e-4)
close(got["inverse"][:2], inverses, 1e-4)
close(got["slope"][:2], -inverses.sum(1)[:, :, None] * solutions[:, None], 1e-3)
assert not np.isfinite(got["solve"][2:]).all(1).any()
close(got["determinants"].T, [np.linalg.det(a[:, :n, :n]) for n in range(1, 6)], 1e-4)
close(got["cofactors"], [slopes(np.linalg.det, each) for each in a], 1e-4)

# A program's own names hide the prelude's, and those of its own modules hide the library's.
Path("layers.phase").write_text("fn dropout(x) = x + 1\nfn gelu(x) = 10 * x")
own = source("""
import layers, nn
const sort = 100
fn argsort(x) = 1000
kernel f(x: f32) = dropout(x) + gelu(x) + sort + argsort(x) + prelude_erf(x)
fn prelude_erf(erf) = erf
""")
close(run(own, "f", x=np.ones(1))["result"], [1113])
