# Separable filters against NumPy's.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, fails, run, source

program = source("""
import filters
const window = [1.0, 2, 0, -3, 5]
state size: i32[2] = [37, 21]
kernel f(at: i32[2]) {
    let images = planes(size, [40, 35], 2, |x, y| [[sin(f32(x * y + plane)), f32(x - y)] for plane in 0..2])
    let once = filtered(images, window, |row| row[0] * row[1], |sum, plane, x, y| sum + f32(plane + x))
    let twice = filtered(once, [1.0, 1, 2])
    return [twice.at(plane, at.x, at.y) for plane in 0..2]
}
""")


def filtered(image, window):
    for axis in 0, 1:
        image = np.apply_along_axis(np.correlate, axis, image, window, "same")
    return image


x, y = np.mgrid[:37, :21]
once = [filtered(np.sin(x * y + k) * (x - y), [1, 2, 0, -3, 5]) + k + x for k in range(2)]
expected = np.stack([filtered(image, [1, 1, 2]).ravel() for image in once], 1)
at = np.stack([x.ravel(), y.ravel()], 1).astype(np.int32)
for device in "--device=cpu", "--device=cuda-sim":
    close(run(program, "f", device, at=at)["result"] / 1000, expected / 1000, 1e-3)
wide = "-Dwindow=[1.0, 1, 1, 1, 1, 1, 1]"
fails("a window has an odd length", "run", program, "f", "at=at.npy", wide, "-o", "wide")

# A GPU reads a long window through shared memory. Items far from their neighbours read it themselves, and rows outside
# the table are zeros.
windows = source("""
import sweeps
kernel f(at: i32) {
    let table = scratch(f32[90, 2])
    sweep(90, 90, |i| { table[i] = vec2(f32(i * i), 1) })
    return tabulate(100, |i| {
        var sums = vec2(0)
        for turn in 0..i % 3 limit 2 {
            let first = select(i % 11 == 7, 99 - i, i) + 5 * turn
            sums += sum(f32(k + 9) * table[first + k] for k in unroll(-4..5))
        }
        return sums
    })(at)
}
""")


def window(first):
    return sum(
        (k + 9) * np.array([(first + k) ** 2, 1]) * (0 <= first + k < 90) for k in range(-4, 5)
    )


firsts = [99 - i if i % 11 == 7 else i for i in range(100)]
sums = [
    sum((window(firsts[i] + 5 * turn) for turn in range(i % 3)), np.zeros(2)) for i in range(100)
]
assert (
    run(windows, "f", "--device=cuda-sim", at=np.arange(100, dtype=np.int32))["result"] == sums
).all()
assert b"ld.shared" in subprocess.check_output(["phasec", windows, "--emit=ptx", "--target=sm_90"])
