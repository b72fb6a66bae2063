# A CPU's code does not grow with arrays that are summed, sliced, indexed or captured.
# RUN: %python %s %t

import subprocess

from harness import phasec, source

program = source("""
import nn, optim
const width = 101
param center: f32[width, 2] = uniform(0, 1)
let norm = LayerNorm(width)
let first = Linear(2, width, biased: true)
let up = Linear(width, 2 * width, biased: true)

fn net(x: vec2, n: i32) {
    let h = tanh(up(norm(first(x) * exp(-sum(square(x - center), axis: 1)))))
    let gated = h[..width] * h[width..]
    var total = sum(square(concat(gated, h))) + gated[n]
    if n > 5 { total += max(gated * f32(n)) }
    return total
}
kernel f(x: vec2, n: i32) { return net(x, n) }
train fit(x: vec2, n: i32) with Sgd() { return net(x, n) }
""")
phasec("verify", program, "--items=21")


def lines(width):
    words = ["phasec", program, "--kernel=f", "--target=cpu", f"-Dwidth={width}"]
    return subprocess.check_output([*words, "--print-ir-after=lower-kernels"]).count(b"\n")


narrow, wide = lines(128), lines(256)
assert 100 < wide <= 1.3 * narrow, (narrow, wide)
