# What is not chosen or not used adds nothing to a derivative, even if it is infinite or NaN.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, phasec, read_model, run, source

program = source("""
fn root(x) = select(x > 0, sqrt(x), 0)
fn twice(x) = select(x > 0, sqrt(x), 0) + select(x > 1, 2 * sqrt(x), x)
fn nested(x) = select(x > 0, select(x > 1, log(x), 1 / x), select(x < 0, sqrt(-x), 0))
fn captured(x) {
    let r = sqrt(x)
    var y = x
    if x > 0 { y += r * r * r }
    return y
}
fn looped(x) {
    var y = x
    for i in 0..3 { y = sqrt(y) }
    return select(x > 0, y, 0)
}
fn last_step(x) {
    var total = 0.0
    var y = x * x
    for i in 0..2 { total += y; y *= sqrt(1 - 2 * f32(i) + 0 * y) }
    return total
}
fn first(x) = sqrt([x * x + 1, x])[0]
fn picked(x) = [sqrt(f32(1 - 2 * i) * x + 1e-30) for i in 0..2][i32(x < 0)]
fn clipped(x) = sqrt(max(x, 0)) + max(log(x * x), -1)
// The cotangent is zero at 4, but its own derivative is not.
fn level(x) = select(x > 0, square(sqrt(x) - 2), 0)

fn slope(f) = |x| grad(f, x)
fn push(f) = |x| jvp(f, x, 1).tangent
fn orders(f, x) = [
    slope(f)(x), push(f)(x),
    slope(slope(f))(x), slope(push(f))(x), push(slope(f))(x), push(push(f))(x),
    slope(slope(slope(f)))(x), push(slope(slope(f)))(x), slope(push(slope(f)))(x)
]

kernel derivatives(x: f32) {
    return (
        root: orders(root, x), twice: orders(twice, x), nested: orders(nested, x),
        captured: orders(captured, x), looped: orders(looped, x), first: orders(first, x),
        level: orders(level, x), last_step: orders(last_step, x),
        length: orders(|x| length([x, 0, 0]), x),
        distance: orders(|x| distance([x, 1], [0, 1]), x), modulus: orders(|x| abs(complex(0, x)), x),
        clipped: orders(clipped, x)[..2], picked: slope(picked)(x + f32(x == 0)),
        chosen: grad(|x| select(x < 5, sqrt(x), 0), x), axes: jacobian(sqrt, [abs(x), 1])[0][1]
    )
}
""")

x = np.array([-2, 0, 0.25, 4])


def power(p, where, base=x):
    """The first three derivatives of base^p, where that holds."""
    safe = np.where(where, base, 1)
    factors = np.cumprod([p, p - 1, p - 2])
    return where * np.array([factors[k] * safe ** (p - 1.0 - k) for k in range(3)])


def line(slope):
    return np.array([slope, 0 * x, 0 * x])


hypotenuse = np.sqrt(x * x + 1)
mirrored = power(0.5, x < 0, -x) * [[-1], [1], [-1]]
logarithm = np.vstack([(x > 1) / 4, power(-1, x > 1)[:2]])
expected = {
    "root": power(0.5, x > 0),
    "twice": power(0.5, x > 0) + 2 * power(0.5, x > 1) + line(x <= 1),
    "nested": logarithm + power(-1, x == 0.25) + mirrored,
    "captured": line(1 + 0 * x) + power(1.5, x > 0),
    "looped": power(1 / 8, x > 0),
    "first": np.array([x / hypotenuse, hypotenuse**-3, -3 * x * hypotenuse**-5]),
    "last_step": np.array([4 * x, 4 + 0 * x, 0 * x]),
    "level": line(x > 0) - 4 * power(0.5, x > 0),
    **dict.fromkeys(["length", "distance", "modulus"], line(np.sign(x))),
}
for device in ("cpu", "cuda-sim"):
    got = run(program, "derivatives", f"--device={device}", x=x)
    for name, by_order in expected.items():
        print(device, name)
        close(got[name].T, by_order[[0, 0, 1, 1, 1, 1, 2, 2, 2]], 1e-4)
    close(got["clipped"].T, [[-1, 0, 1, 0.75]] * 2)
    close(got["picked"], [-(8**-0.5), 0.5, 1, 0.25])
    close(got["axes"], 0 * x)
    # A pole that is chosen is not hidden.
    assert np.isnan(got["chosen"][0]) and np.isinf(got["chosen"][1])

# A step on data with gaps is that of the same losses with `if`, which computes only one side.
program = source("""
import nn, optim, sweeps

const branches = false
fn only(counts, loss) = if not branches { select(counts, loss(), 0) } else if counts { loss() } else { 0.0 }
fn positive(v) = sum(select(v > 0, v, 0))

let nets = [Mlp([3, 16, 2], activation: tanh, biased: true) for _ in unroll(0..6)]
param s: f32[7] = 1

train fit(x: vec3, y: vec2, counts: bool) with Sgd(1) {
    fn row(i) = nets[3](sqrt(s[3] * if i == 0 { vec3(1) } else { x }))[0]
    fn entry(i) = nets[4](vec3(sqrt(s[4] * (4.5 - f32(i)))))[0]
    fn ray() = sum(nets[5](s[5] * x + 0.01 * f32(i))[0] for i in 0..40) / 40
    let at = i32(counts)
    return only(counts, || sum(square(nets[0](sqrt(s[0] * x)) - y))) +
        only(is_finite(y.x), || sum(square(nets[1](vec3(1)) * s[1] - y))) +
        only(counts, || length(grad(|p| nets[2](sqrt(s[2] * p))[0], x))) +
        only(counts, ray) +
        if branches { only(counts, || 8 * s[6] * y.x) } else { positive(s[6] * f32[8](y.x)) } +
        if branches { row(at) + entry(at) } else { [row(i) for i in 0..2][at] + tabulate(9, entry)(at) }
}
""")
random = np.random.default_rng(0)
counts = np.arange(40) % 3 > 0
x, y = random.uniform(0.1, 1, (40, 3)), random.uniform(0.1, 1, (40, 2))
x[~counts], y[~counts], x[0], x[3] = np.nan, np.nan, np.inf, 0
np.savez("gaps.npz", x=x, y=y, counts=counts)


def parameters(name, *options):
    data = ["--data=gaps.npz", "--non-finite=keep", "--items=40"]
    phasec("train", program, *data, "-o", name, *options)
    return {key: array for key, array in read_model(name)[0].items() if "training" not in key}


start = parameters("start", "--steps=0")
wanted = parameters("wanted", "--steps=1", "-Dbranches=true")
assert all((wanted[key] != start[key]).any() for key in start if "weights" in key)
assert (wanted["s"] != 1).all()
for device, tolerance in ("cpu", 1e-5), ("cuda-sim", 5e-3):
    for key, array in parameters(device, "--steps=1", f"--device={device}").items():
        print(device, key)
        close(array, wanted[key], tolerance)


def guards(loss):
    """How many products are guarded, and how many layers' inputs."""
    text = f"""
import nn, optim
let net = Mlp([16, 32, 32, 4], activation: |h| select(h > 0, h, 0.1 * h))
train fit(x: f32[16], y: vec4) with Sgd() {{ let d = net(x) - y; return {loss} }}
"""
    tile = subprocess.check_output(["phasec", source(text), "--emit=tile"], text=True)
    kernels = [kernel for kernel in tile.split("tile.kernel") if "block_sum" in kernel]
    return ["".join(kernels).count(op) for op in ("cmpf une", "math.absf")]


# What is always used is not guarded.
assert guards("sum(square(relu(d)))") == [0, 0]
assert guards("sum(select(y > 0, d * d, d * y))") == [2, 0]
assert guards("square([d, y][0]).x") == [1, 0]
assert guards("select(y.x > 0, sum(d), 0)") == [0, 3]
