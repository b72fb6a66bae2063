# A long loop that carries only sums and products stores nothing for its backward pass.
# RUN: %python %s %t

import subprocess

from harness import phasec, source

# An item's factors include a zero, large and negative ones, or enough small ones to underflow.
composite = source("""
import optim
const spelling = 0
param tint: vec3 = [0.3, 0.5, 0.9]
param gain: f32 = 1

fn opacity(kind, i) {
    let wave = 0.5 + 0.5 * sin(f32(i))
    if kind == 0 { return select(i == 70, 1, 0.02 * wave) }
    if kind == 1 { return select(i % 50 == 9, 2.5, -0.01 * wave) }
    if kind == 2 { return 0.9 * wave }
    return 0.01 * wave
}

train fit(n: i32, x: f32) with Sgd() {
    var (color, light, fog) = (vec3(0), f32(n != 7), 1.0)
    for i in 0..300 + 20 * n limit 1000000 {
        let alpha = gain * opacity(n % 4, i)
        if n > 11 and light < 0.1 { break }
        if i % 3 != 2 {
            color += light * fog * alpha * tint * (1 + x)
            light = if spelling == 0 { light * (1 - alpha) } else { light - alpha * light }
        }
        fog /= 1 + 0.001 * tint.x
    }
    return sum(square(color + light * fog))
}
""")
for spelling, device in enumerate(("cpu", "cuda-sim")):
    option = f"-Dspelling={spelling}"
    phasec("verify", composite, "--items=48", option, f"--device={device}")
    code = subprocess.check_output(["phasec", composite, "--emit=tile", option], text=True)
    assert code.count("phase.scan") == 2 and "runs_back" not in code, code
