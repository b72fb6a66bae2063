# Derivatives in source, against closed forms and finite differences.
# RUN: %python %s %t

import numpy as np
from harness import close, run, source

program = source("""
import grid, nn

fn bowl(p) = sin(p.x) * exp(p.y) + p.x * p.z * p.z
fn swirl(p) = [p.x * p.y, sin(p.z)]
fn doubled(x) = with_tangent(|x| x, |x, dx| 2 * x * dx, x)

// x^(n + 1), where the loop finds n.
fn power(x, n) {
    var y = x
    for i in 0..8 {
        if i >= n { break }
        y *= x
    }
    return y
}

kernel closed(p: vec3, n: i32) {
    let x = p.x
    let (both, slope) = value_and_grad(|x| (x * x, n + 1), x)
    let along = grad(|ray| dot(ray.at(2), p), Ray(p, p))
    return (
        grad: grad(bowl, p), jvp: jvp(bowl, p, [1, 2, 3]).tangent, laplacian: laplacian(bowl, p),
        hessian: hessian(bowl, p), jacobian: jacobian(swirl, p), vjp: vjp(swirl, p, [2, 3]).gradient,
        divergence: divergence(|p| p * p, p), wide: laplacian(|v| v * v * v, concat(p, p)),
        square: both.0, extra: both.1, slope: slope, direction: along.direction,
        confused: grad(|x| x * grad(|y| x + y, 1), x),
        shared: jvp(|x| x * jvp(|y| x * y, x, 1).tangent, x, 1).tangent,
        detached: grad(|x| x * detach(x), x),
        rule: grad(doubled, x), in_rule: grad(|x| grad(doubled, x), x),
        loop: grad(|x| power(x, n), x), loop_twice: grad(|x| grad(|x| power(x, n), x), x),
        third: grad(|x| laplacian(sigmoid, x), 200 * x - 100), constant: grad(|x| 3, x)
    )
}

let encode = HashGrid(dims: 2, levels: 2, log2_size: 5, coarsest: 2, finest: 8)
let net = Mlp([4, 9, 1], activation: tanh)
fn height(uv) = net(5000 * encode(uv))[0]
kernel learned(uv: vec2) { return value_and_grad(height, uv) }
""")

random = np.random.default_rng(0)
p, n = random.uniform(0.1, 1, (40, 3)), random.integers(1, 6, 40)
x, y, z = p.T
zero = 0 * x
got = run(program, "closed", p=p, n=n.astype(np.int32))
gradient = np.stack([np.cos(x) * np.exp(y) + z * z, np.sin(x) * np.exp(y), 2 * x * z], 1)
a, b = np.sin(x) * np.exp(y), np.cos(x) * np.exp(y)
jacobian = np.array([[y, x, zero], [zero, zero, np.cos(z)]]).transpose(2, 0, 1)
s = 1 / (1 + np.exp(100 - 200 * x))
expected = {
    "grad": gradient,
    "jvp": gradient @ [1, 2, 3],
    "laplacian": 2 * x,
    "hessian": np.array([[-a, b, 2 * z], [b, a, zero], [2 * z, zero, 2 * x]]).transpose(2, 0, 1),
    "jacobian": jacobian,
    "vjp": [2, 3] @ jacobian,
    "divergence": 2 * p.sum(1),
    "wide": 6 * np.tile(p, 2),
    "square": x * x,
    "extra": n + 1,
    "slope": 2 * x,
    "direction": 2 * p,
    "confused": zero + 1,
    "shared": 2 * x,
    "detached": x,
    "rule": 2 * x,
    "in_rule": zero + 2,
    "loop": (n + 1) * x**n,
    "loop_twice": (n + 1) * n * x ** (n - 1),
    "third": s * (1 - s) * (1 - 6 * s + 6 * s * s),
    "constant": zero,
}
assert got.keys() == expected.keys()
for name, value in expected.items():
    print(name)
    close(got[name], value)

# Points away from the faces of the cells, where the encoding has kinks.
uv = (random.integers(0, 3, (40, 2)) + random.uniform(-0.3, 0.3, (40, 2))) / 7 + 1 / 7
step = 2e-3
shifts = [[0, 0], [step, 0], [-step, 0], [0, step], [0, -step]]
got = run(program, "learned", uv=np.concatenate([uv + shift for shift in shifts]))
_, right, left, up, down = got["value"].reshape(5, -1)
assert abs(got["gradient"]).max() > 0.5
close(got["gradient"][:40], np.stack([right - left, up - down], 1) / (2 * step), 2e-3)
