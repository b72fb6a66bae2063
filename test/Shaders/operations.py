"""The cases in which a shading language's own operations differ from Phase's."""
# REQUIRES: shader-tools
# RUN: %python %s %t

import numpy as np
import shading
from harness import run, source

PROGRAM = """
state counts: i32[5, 3] = |i, j| 7 * i - 9 * j
state masks: u32[6] = |i| u32(i + 1) * 0x9e3779b9
state flags: bool[7] = |i| i % 3 == 0
state small: f16[5, 3] = |i, j| f32(i) - 0.25 * f32(j)
state pairs: f16[4, 6] = |i, j| f32(i * j) - 2.5
param rows: f32[4, 9] = |i, j| f32(i - j)
param experts: f32[3, 17, 33] = |e, i, j| f32((e + 2 * i + j) % 5 - 2)

kernel integers(a: i32, b: i32, u: u32, v: u32[3], x: f32, c: bool) {
    return (
        quotient: a / b, rest: a % b, wrapped: a * b + a, shifted: [a << b, a >> b, -a, ~a],
        unsigned: concat(u / v, u % v, v >> u, min(v, u), max(v, u)), below: v < u,
        truncated: i32(x), positive: u32(x), floats: [f32(a), f32(u), f32(c)],
        logic: [c and a < b, c or a > b, c ^ (a == b), not c, c == (x < 0)],
        least: select(c, -2147483648, a), random: random(u32), ends: min(x, [infinity, 3.4028235e38, 1, 2, 3])
    )
}

kernel arrays(i: i32, j: i32, x: f32[6], m: f32[2, 2]) {
    var changed = x
    changed[i] = 9
    var grid = f32[3, 2](1)
    grid[j] = x[..2]
    var (p, q, r) = (x[0], x[1], x)
    var marks = f32[8](0)
    for k in 0..j limit 6 {
        let old = p
        p = q
        q = old + q
        marks[k + i] += marks[k] + q
        r = concat(r[1..], r[0] + p)
        if q > 6 { break }
    }
    let spread = concat(x, x, x, x, x, x[..3])
    return (
        read: [x[i], m[i][j], rows[i][j], small[i][j]], row: rows[i], pair: pairs[i], odd: small[j],
        whole: counts[i], mask: masks[i], flag: flags[j], constant: [3, 1, 4, 1, 5, 9][i],
        changed: changed, grid: grid, swapped: [p, q], marks: marks, turned: r,
        some: [x[k] * 2 for k in 0..j limit 5], picked: experts[i] @ spread,
        slope: grad(|y| sum(experts[j] @ y), spread)
    )
}

kernel floats(n: f32) {
    var kept = 0.0
    for _ in 0..i32(n) limit 3 { kept = kept }
    return (
        whole: [mod(n, n), floor(sqrt(n * n)), floor(3 * n / n), tanh(1000 * n), atan2(n - n, n - n)],
        literals: [sum(min(1 / [n, 0], 9)), sum(f32([i32(n), 1] << 31 < 0)), max(log(kept), -5)],
        unused: grad(|y| select(y > 0, y, sqrt(-y)), n)
    )
}
"""

rng = np.random.default_rng(0)
edges = np.array([0, 1, -1, 7, -7, 33, -3, 2**31 - 1, -(2**31)], np.int32)
a, b = (each.ravel() for each in np.meshgrid(edges, edges))
far = np.array([0.9, -0.9, -5.5, 3e9, -3e9, 5e9, 2**31, 1e30, -1e30], np.float32)
i, j = (each.ravel() for each in np.meshgrid(*2 * [np.arange(-2, 10, dtype=np.int32)]))
INPUTS = {
    "integers": {
        "a": a,
        "b": b,
        "u": a.view(np.uint32),
        "v": np.stack([b, a, b + 5], 1).view(np.uint32),
        "x": np.resize(far, len(a)),
        "c": rng.random(len(a)) < 0.5,
    },
    "arrays": {
        "i": i,
        "j": j,
        "x": rng.integers(-3, 4, (len(i), 6)).astype(np.float32),
        "m": rng.integers(1, 9, (len(i), 2, 2)).astype(np.float32),
    },
    "floats": {"n": np.arange(1, 200, dtype=np.float32)},
}

program = source(PROGRAM)
for kernel, arrays in INPUTS.items():
    expected = run(program, kernel, **arrays)
    for language in shading.LANGUAGES:
        found = shading.call(shading.export(program, language, "--kernel", kernel), arrays)
        shading.compare(found, expected, 1e-7 if kernel == "floats" else 0, (kernel, language))
