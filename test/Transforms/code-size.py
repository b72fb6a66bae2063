# Code grows with the source, and not with its shapes.
# RUN: %python %s %t

import subprocess

from harness import source

program = source("""
import nn, optim
const width = 256
let net = Mlp([32, width, width, 4], activation: silu, biased: true)
kernel f(x: f32[32]) -> vec4 { return net(x) }
train fit(x: f32[32], y: vec4) with Sgd() { return mean(square(net(x) - y)) }
""")


def lines_of_code(width, target, stage):
    words = ["phasec", program, f"--target={target}", f"--emit={stage}", f"-Dwidth={width}"]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return sum(not line.lstrip().startswith(".loc") for line in text.splitlines())


sizes = {width: lines_of_code(width, "sm_90", "ptx") for width in (256, 512, 1024, 2048)}
print(sizes)
assert sizes[1024] <= 1.3 * sizes[256] and sizes[2048] <= 1.3 * sizes[512]

# On a CPU, so does that of wide values that loops and branches pass on. The two states swap.
program = source("""
import nn, optim
const width = 96
let (first, step) = (Linear(3, width), Linear(width, width))
fn run(x: vec3, n) {
    var (a, b) = (tanh(first(x)), f32[width](0.5))
    for k in 0..n limit 4 {
        let next = if x.x > 0.3 * f32(k) { mix(b, sigmoid(step(a)), 0.5) } else { a * b }
        b = a
        a = next
    }
    return sum(sum(sin(a * f32(j) + b) for j in 0..n limit 3))
}
train fit(x: vec3, n: i32, y: f32) with Sgd() { return square(run(x, n % 5) - y) }
""")
subprocess.run(["phasec", "verify", program, "--device=cpu", "--items=20"], check=True)
sizes = [lines_of_code(width, "x86-64-v3", "llvm") for width in (256, 512)]
assert sizes[1] <= 1.1 * sizes[0], sizes
