# Samplers integrate a uniform medium to Beer's law, and occupancy skips only empty space.
# RUN: %python %s %t

import numpy as np
from harness import close, phasec, read_model, run, source

program = source("""
import camera, occupancy, optim, samplers

fn ball(x) = if distance(x, vec3(0.4, 0.5, 0.6)) < 0.25 { 8.0 } else { 0.0 }
let space = Occupancy(ball, resolution: 16, steps: 512, every: 1, warm_up: 2, decay: 1)

fn march(samples, density) {
    var light = 1.0
    var weights = 0.0
    var count = 0
    for s in samples {
        let alpha = 1 - exp(-density(s.position) * s.length)
        weights += light * alpha
        light *= 1 - alpha
        count += 1
    }
    return (light: light, weights: weights, count: count)
}

kernel box(ray: Ray) { return intersect_box(ray) }
kernel even(ray: Ray) { return march(stratified(ray, 24), |x| 2.0) }
kernel fog(ray: Ray) { return march(space.samples(ray), |x| 2.0) }
kernel solid(ray: Ray) { return march(space.samples(ray), ball) }
kernel sifted(ray: Ray) { return march(space.sifted(ray), ball) }
kernel look(packed: f32[16], point: vec2) { return unpack_camera(packed).ray(point) }

param idle: f32
train fit() batch 1 with Sgd() { return idle }
""")

# Along axes, along the diagonal, from inside, past the box, and away from it.
origin = [
    [-1, 0.5, 0.6],
    [0.4, 0.5, 3],
    [-1, -1, -1],
    [0.5, 0.75, 0.5],
    [-1, 2, 0.5],
    [2, 0.5, 0.5],
]
direction = [[1, 0, 0], [0, 0, -1], [3**-0.5] * 3, [0, 1, 0], [1, 0, 0], [1, 0, 0]]
chord = np.array([1, 1, 3**0.5, 0.25, 0, 0])
rays = {"ray__origin": np.array(origin), "ray__direction": np.array(direction)}
spacing = 3**0.5 / 512

box = run(program, "box", **rays)
close(np.maximum(box["far"] - box["near"], 0), chord)
for kernel, tolerance in ("even", 1e-5), ("fog", spacing):
    got = run(program, kernel, **rays)
    close(got["light"], np.exp(-2 * chord), tolerance)
    close(got["light"] + got["weights"], 1)

# Rays through and around the ball, before and after the grid has learned where it is.
random = np.random.default_rng(0)
direction = random.normal(size=(200, 3))
direction /= np.linalg.norm(direction, axis=1, keepdims=True)
aside = np.cross(direction, random.uniform(-0.25, 0.25, (200, 3)))
rays = {"ray__origin": [0.4, 0.5, 0.6] + aside - 2 * direction, "ray__direction": direction}
chord = 2 * np.sqrt(np.maximum(0.25**2 - (aside**2).sum(1), 0))

before = run(program, "solid", **rays)
close(before["light"], np.exp(-8 * chord), 8 * spacing)
phasec("train", program, "--steps=2000", "-o", "m.safetensors")
after = run("m.safetensors", "solid", **rays)
close(after["light"], before["light"], 2 * 8 * spacing)
assert after["count"].sum() < 0.5 * before["count"].sum()
sifted = run("m.safetensors", "sifted", **rays)
close(sifted["light"], after["light"])
assert np.abs(sifted["count"] - after["count"]).max() <= 1

tensors, _ = read_model("m.safetensors")
bits = np.unpackbits(tensors["space.bits"].view(np.uint8), bitorder="little")
assert (bits == (tensors["space.thickness"] > 0)).all()

# A camera turned a quarter about z: right is +y, and up is -x.
packed = [0, -1, 0, 1, 0, 0, 0, 0, 1, 4, 5, 6, 10, 20, 8, 6]
ray = run(program, "look", packed=np.array([packed]), point=np.array([[28, -34]]))
close(ray["origin"], [[4, 5, 6]])
close(ray["direction"], [[-2 / 3, 2 / 3, -1 / 3]])
