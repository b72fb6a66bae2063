# An item can take a gradient by a field's parameters, adapt them, and be trained through that.
# RUN: %python %s %t

import numpy as np
from harness import close, fails, phasec, read_model, run, slopes, source

program = source("""
import nn, optim
let net = Mlp([2, 3, 1], tanh, biased: true, bias_init: fan_in_uniform)
fn miss(net, x) = square(net(x)[0] - x.x * x.y)
fn adapted(x) {
    var values = parameters(net)
    for _ in 0..2 { values -= 0.1 * grad(|own| miss(own, x), with_parameters(net, values)) }
    return with_parameters(net, values)
}
kernel inner(x: vec2) = (slope: grad(|own| miss(own, x), net), last: parameters(adapted(x).layers[1]))
train fit(x: vec2) with Sgd(1) { return miss(adapted(x), 1 - x) + miss(net, -x) }
""")
x = np.random.default_rng(0).normal(size=(5, 2))
np.savez("tasks.npz", x=x)


def parameters(steps: int) -> np.ndarray:
    phasec("train", program, "--data=tasks.npz", f"--steps={steps}", "-o", "model")
    tensors = read_model("model")[0]
    names = [f"net.layers.{layer}.{name}" for layer in (0, 1) for name in ("weights", "bias")]
    return np.concatenate([tensors[name].ravel() for name in names]).astype(float)


def miss(p: np.ndarray, x: np.ndarray) -> tuple[float, np.ndarray]:
    """With its gradient."""
    h = np.tanh(p[:6].reshape(3, 2) @ x + p[6:9])
    error = p[9:12] @ h + p[12] - x[0] * x[1]
    inner = p[9:12] * (1 - h * h)
    return error**2, 2 * error * np.concatenate([np.outer(inner, x).ravel(), inner, h, [1]])


def adapted(p: np.ndarray, x: np.ndarray) -> np.ndarray:
    for _ in range(2):
        p = p - 0.1 * miss(p, x)[1]
    return p


def loss(p: np.ndarray) -> float:
    return sum(miss(adapted(p, each), 1 - each)[0] + miss(p, -each)[0] for each in x) / len(x)


after, before = parameters(1), parameters(0)
close(before - after, slopes(loss, before), 1e-4)
got = run("model", "inner", x=x)
close(got["slope"], [miss(before, each)[1] for each in x])
close(got["last"], [adapted(before, each)[9:] for each in x])

for code, message in {
    "parameters(x)": "expected a field",
    "parameters(large)": "has 90000 parameters, and an item can hold at most 65536",
    "with_parameters(small, f32[3](x))([x])": "must be f32[2], not f32[3]",
    "sweep(1, 1, |i| with_parameters(small, f32[2](i)))([x])": "but not a value of one of its items",
}.items():
    fields = "import nn\nlet (small, large) = (Linear(1, 2), Linear(300, 300))"
    fails(message, "check", source(f"{fields}\nkernel f(x: f32) = {code}"))
