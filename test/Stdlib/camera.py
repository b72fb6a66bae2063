# Each lens undoes its textbook projection, and contracted samples cover a whole ray.
# RUN: %python %s %t

import numpy as np
from harness import close, run, source

program = source("""
import camera, unbounded

kernel look(optics: f32[7], point: vec2) {
    let eye = Pinhole([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]], vec3(0), [100.0, 110], [50.0, 40])
    return unpack_optics(optics).ray(eye, point).direction
}

let space = Unbounded(|x| 1.0, resolution: 8, steps: 512, near: 0.1)

kernel cover(ray: Ray) {
    var metric = 0.0
    var last = 0.0
    var inside = true
    var blur = Distortion()
    for s in space.samples(ray) {
        metric += s.length
        last = s.t
        inside = inside and all(abs(s.position - 0.5) < 0.5)
        blur = blur.with(s.width, s)
    }
    return (metric: metric, last: last, inside: inside, weight: blur.weight, blur: blur.loss)
}
""")

random = np.random.default_rng(0)
x, y = random.uniform(-0.6, 0.6, (2, 30))
r2 = x * x + y * y
ahead = np.stack([x, y, np.ones(30)], 1) / np.sqrt(1 + r2)[:, None]
k, (p1, p2) = [-0.2, 0.05, 0.01, -0.002], (0.01, -0.004)


def gain(square):
    return 1 + sum(term * square ** (i + 1) for i, term in enumerate(k))


opencv = [
    x * gain(r2) + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
    y * gain(r2) + p1 * (r2 + 2 * y * y) + 2 * p2 * x * y,
]
angle = np.arctan(np.sqrt(r2))
fisheye = np.array([x, y]) / np.sqrt(r2) * angle * gain(angle**2)
globe = [np.arctan(x), np.arcsin(ahead[:, 1])]
lenses = [[0] * 7, [0, *k, p1, p2], [1, *k, 0, 0], [2] + [0] * 6]
points = np.concatenate([[x, y], opencv, fisheye, globe], 1).T * [100, 110] + [50, 40]
seen = run(program, "look", optics=np.repeat(lenses, 30, 0), point=points)["result"]
close(seen, np.tile(ahead * [1, -1, -1], (4, 1)))

# From the middle along an axis, 0.4 of the cube lies ahead, and the rest of space shrinks to 0.5.
seen = run(program, "cover", ray__origin=[[0.5, 0.5, 0.5]], ray__direction=[[1.0, 0, 0]])
close(seen["metric"], [0.9], 0.01)
assert seen["last"] > 30 and seen["inside"]
# Two points of an even stretch are a third of it apart.
close(seen["blur"], seen["weight"] ** 3 / 3)
