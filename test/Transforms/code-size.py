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


def lines_of_ptx(width):
    words = ["phasec", program, "--target=sm_90", "--emit=ptx", f"-Dwidth={width}"]
    text = subprocess.run(words, capture_output=True, text=True, check=True).stdout
    return sum(not line.lstrip().startswith(".loc") for line in text.splitlines())


sizes = {width: lines_of_ptx(width) for width in (256, 512, 1024, 2048)}
print(sizes)
assert sizes[1024] <= 1.3 * sizes[256] and sizes[2048] <= 1.3 * sizes[512]
