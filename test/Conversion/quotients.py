# Quotients, roots and powers that decide something are exact, though a GPU's instructions are not.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, run, source

program = source("""
import sweeps

state stored: f32[200] = |i| f32(41 * i) / f32(41 + i / 200)

fn carried(x, y) {
    var next = 0.0
    var now = 0.0
    for i in 0..i32(y) limit 300 { now = next; next = x / y }
    return now
}

kernel decide(n: f32, y: f32) {
    let x = n * y
    let shared = tabulate(200, |i| f32(41 * i) / f32(41 + step))
    return (
        floored: floor(x / y), raised: ceil(x / y), signed: i32(x / y), unsigned: u32(x / y),
        rounded: round((x - 0.5 * y) / y), rest: n + mod(x, y), equal: n * f32(x / y == n),
        shifted: n * f32(x / y - n >= 0 and x / y - n <= 0), scaled: floor(x / y * 4 + 1) / 4 - 0.25,
        chosen: floor(select(n > 3, x / y, min(n, x / y))), branched: floor(if n > 3 { x / y } else { n }),
        carried: floor(carried(x, y)), summed: floor(sum(x / y * f32(k) for k in 0..2)),
        indexed: floor([x / y, 0][i32(n < 0)]), averaged: floor(mean(f32[41](n))),
        shared: floor(shared(i32(n))), stored: floor(stored[i32(n)]),
        ruled: floor(with_tangent(|a, b| a / b, |a, b, da, db| da, x, y)),
        root: floor(sqrt(n * n)), length: ceil(length([3 * n, 4 * n])) / 5, half: floor(pow(n * n, 0.5)),
        unit: n * floor(normalize([y, 0]).x), largest: n * floor(exp(y / 99) / exp(y / 99 + 0 * n))
    )
}

kernel approximate(n: f32, y: f32) { return (quotient: n * y / y, root: sqrt(n * n)) }

kernel bits(x: f32, y: f32) {
    let all = [x / y, 1 / y, x / 255, sqrt(x)]
    return (all: all, decided: floor(all))
}

kernel powers(n: f32) {
    let small = mod(n, 8)
    return (two: exp2(n), by_pow: pow(2, n), back: log2(exp2(n)), ten: pow(10, min(small, 5)),
            digits: log10(round(pow(10, min(small, 5)))), between: log2(exp2(n + 0.3)))
}
""")
n, y = (grid.ravel() for grid in np.meshgrid(np.arange(0.0, 200, 3), [3, 41, 47, 55, 61, 255]))
for device in "--device=cpu", "--device=cuda-sim":
    for name, got in run(program, "decide", device, n=n, y=1.0 * y).items():
        print(device, name)
        close(got, n, 1e-6)

    whole = np.arange(-125.0, 126)
    got = run(program, "powers", device, n=whole)
    digits = np.minimum(whole % 8, 5)
    for name, wanted in ("two", 2**whole), ("by_pow", 2**whole), ("back", whole):
        np.testing.assert_array_equal(got[name], wanted)
    np.testing.assert_array_equal(got["ten"], 10**digits)
    np.testing.assert_array_equal(got["digits"], digits)
    close(got["between"], whole + 0.3, 1e-6)

# Also between whole numbers, and at zeros and infinities.
random = np.random.default_rng(0)
a, b = np.exp(random.uniform(-30, 30, (2, 50000))).astype(np.float32)
special = [0, 1, -2, np.inf, -np.inf, np.nan]
a[:36], b[:36] = (grid.ravel() for grid in np.meshgrid(special, special))
with np.errstate(all="ignore"):
    wanted = np.stack([a / b, np.float32(1) / b, a / np.float32(255), np.sqrt(a)], 1)
np.testing.assert_array_equal(run(program, "bits", "--device=cuda-sim", x=a, y=b)["all"], wanted)

# Where nothing is decided the fast instructions stay, and the simulator shows their error.
for got in run(program, "approximate", "--device=cuda-sim", n=n, y=1.0 * y).values():
    assert (got < n).any()
    close(got, n, 3e-7)

fast = source("""
kernel k(x: vec4) {
    let light = sigmoid(x.x) * exp(x.y / x.z)
    return select(light < 1e-4 or x.z / x.w > 0 or not is_finite(sqrt(x.w)), x.x / x.y, 0)
}
""")
ptx = subprocess.check_output(["phasec", fast, "--emit=ptx"], text=True)
assert ptx.count("div.approx") == 4 and "sqrt.approx" in ptx
assert "rcp.approx" not in ptx and "rsqrt.approx" not in ptx
