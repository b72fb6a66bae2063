# Broadcasting, axes, slices and products give NumPy's values and gradients.
# RUN: %python %s %t

import numpy as np
from harness import close, fails, run, slopes, source

# a is [2, 3, 4], m is its first matrix, v is [4], and j is 2.
CASES = {
    "a * v": lambda a, m, v: a * v,
    "m[.., 0, none] / (3 + v)": lambda a, m, v: m[:, 0, None] / (3 + v),
    "a[.., ..1] - m": lambda a, m, v: a[:, :1] - m,
    "max(m[none], a[.., none, 1, 2..3], 0.1)": lambda a, m, v: np.maximum(
        np.maximum(m[None], a[:, None, 1, 2:3]), 0.1
    ),
    "select(v > 0, m, a[.., .., ..1])": lambda a, m, v: np.where(v > 0, m, a[:, :, :1]),
    "select(m > 0, [1, 2, 3, 4], v[..1])": lambda a, m, v: np.where(m > 0, [1, 2, 3, 4], v[:1]),
    "m * [[1], [2], [3]]": lambda a, m, v: m * [[1], [2], [3]],
    "(complex(m, 1) * complex(v, v)).im": lambda a, m, v: m * v + v,
    "a[.., j]": lambda a, m, v: a[:, 2],
    "a[1.., ..2, 1..3]": lambda a, m, v: a[1:, :2, 1:3],
    "m[.., j + 2] + 1": lambda a, m, v: np.ones(3),
    "sum(a, axis: 0)": lambda a, m, v: a.sum(0),
    "product(a, axis: 1, keepdims: true)": lambda a, m, v: a.prod(1, keepdims=True),
    "min(a, axis: -1)": lambda a, m, v: a.min(-1),
    "max(a, axis: -3)": lambda a, m, v: a.max(0),
    "mean(a, axis: 1)": lambda a, m, v: a.mean(1),
    "sum(m, keepdims: true)": lambda a, m, v: m.sum(keepdims=True),
    "sum(complex(m, a[1]), axis: 0).im": lambda a, m, v: a[1].sum(0),
    "normalize(a, axis: 1)": lambda a, m, v: a / np.linalg.norm(a, axis=1, keepdims=True),
    "distance(m, v, axis: 1)": lambda a, m, v: np.linalg.norm(m - v, axis=1),
    "f32(any(a > 1, axis: 2)) + 2 * f32(all(a > -1, axis: 2))": lambda a, m, v: (
        (a > 1).any(2) + 2 * (a > -1).all(2)
    ),
    "concat(a, a[.., .., 1..2], axis: -1)": lambda a, m, v: np.concatenate([a, a[..., 1:2]], -1),
    "v @ m[1]": lambda a, m, v: v @ m[1],
    "v[1..] @ m": lambda a, m, v: v[1:] @ m,
    "a @ v": lambda a, m, v: a @ v,
    "a @ transpose(m)": lambda a, m, v: a @ m.T,
    "transpose(m) @ a": lambda a, m, v: m.T @ a,
    "a[..1, .., 1..] @ a": lambda a, m, v: a[:1, :, 1:] @ a,
    "assigned(a, v, j)": lambda a, m, v: assigned(a.copy(), v),
}


def assigned(a: np.ndarray, v: np.ndarray) -> np.ndarray:
    a[:, :, 2] *= v[1:]
    a[1:, :2, :2] = a[0, 1:, 2:]
    a[0, :, 3] = 7
    a[1, 1:] += v
    a[0, :2] = v
    return a


def loss(a: np.ndarray, v: np.ndarray) -> float:
    return sum(np.sin(f(a, a[0], v)).sum() for f in CASES.values())


random = np.random.default_rng(0)
a, v = random.normal(size=(3, 2, 3, 4)), random.normal(size=(3, 4))
program = source(f"""
fn assigned(given, v, j) {{
    var a = given
    a[.., .., j] *= v[1..]
    a[1.., ..2, ..2] = a[0, 1.., 2..]
    a[0, .., 3] = 7
    a[1, 1..] += v
    a[0, ..2] = v
    return a
}}
fn cases(a, v, j) {{
    let m = a[0]
    return [{", ".join(f"flatten({case})" for case in CASES)}]
}}
fn joined(parts) {{
    var whole = []
    for part in parts {{ whole = concat(whole, part) }}
    return whole
}}
kernel f(a: f32[2, 3, 4], v: vec4, j: i32) {{
    fn loss(a) = sum(sin(joined(cases(a, v, j))))
    return (values: joined(cases(a, v, j)), slope: grad(loss, a))
}}
""")
expected = [np.concatenate([np.ravel(f(x, x[0], y)) for f in CASES.values()]) for x, y in zip(a, v)]
for device in "--device=cpu", "--device=cuda-sim":
    got = run(program, "f", device, a=a, v=v, j=np.full(3, 2))
    close(got["values"], expected)
    close(got["slope"][0], slopes(lambda x: loss(x, v[0]), a[0]), 1e-4)

# The compiler computes the same of constants.
constant = source("""
const m = iota(2)[.., none] * 10 + iota(3)
const column = sum(m, axis: 1)
require(all(column == [3, 33]) and all(m[.., 1] == [1, 11]) and all(max(m, axis: 0) == m[1]), "values")
require(all([1, 2] @ m == [20, 23, 26]) and len(concat(m, m, axis: 1)[0]) == 6, "products")
kernel f(bits: u32[2]) = bits[.., none] ^ [0xffffffff, 1]
""")
close(run(constant, "f", bits=np.uint32([[1, 2]]))["result"], [[[2**32 - 2, 0], [2**32 - 3, 3]]], 0)

for code, message in {
    "m + m[.., 0]": "f32[2, 3] and f32[2]; broadcasting matches their last axes",
    "sum(m, axis: 2)": "there is no axis 2 among 2",
    "sum(m, axis: i)": "an axis must be known at compile time",
    "max(m, m, axis: 0)": "takes one array",
    "m[.., 3]": "index 3 is out of range for a length of 3",
    "m[.., 0, 0]": "expected an array or a list",
    "m @ m": "the left side has 3 columns, and the right side 2 rows",
    "concat(m, m[..1], axis: 1)": "cannot join f32[2, 3] and f32[1, 3]",
    "var n = m; n[.., 0] = m[0]": "cannot assign f32[3] to a part that is f32[2]",
    "w[.., 0] = 1": "not in slices",
}.items():
    text = f"state w: f32[2, 2]\nkernel f(m: f32[2, 3], i: i32) {{ {code} }}"
    fails(message, "check", source(text))
