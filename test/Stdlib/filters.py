# Separable filters against NumPy's.
# RUN: %python %s %t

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
