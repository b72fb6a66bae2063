# Layers on tokens, normalisation, attention, dropout and initialisers follow their formulas.
# RUN: %python %s %t

import math

import numpy as np
from harness import close, initial_model, phasec, read_model, run, slopes, source, write_model

tensors, metadata = initial_model("""
import attention, nn
let block = TransformerBlock(8, heads: 2, hidden: 12)
let normed = WeightNorm(8, 70)
let experts = Experts(3, 8, 9)
let he = Mlp([200, 100, 50], biased: true, init: he_normal, last_init: |_, _| 0.5, bias_init: fan_in_uniform)
let (lecun, glorot) = (Linear(200, 100, init: lecun_normal), Linear(200, 100, gain: 2, init: glorot_uniform))
kernel f(x: f32[4, 8], e: i32) {
    let causal = iota(4)[.., none] >= iota(4)
    return (block: block(x, causal), slope: grad(|x| sum(sin(block(x, causal))), x),
            attend: attend(300 * x[..2], x, x[.., ..3]), masked: attend(x[0], x, x, iota(4) < e),
            normed: normed(x), experts: experts(e, x), back: experts(e, x) @ experts.weights[e],
            kept: dropout(x, 0.5), flat: block.first_norm(f32[8](e)))
}
""")
for name, deviation in {
    "he.layers.0.weights": math.sqrt(2 / 200),
    "lecun.weights": math.sqrt(1 / 200),
    "glorot.weights": 2 * math.sqrt(2 / 300),
}.items():
    close(tensors[name].std() / deviation, 1, 0.01)
assert (tensors["he.layers.1.weights"] == 0.5).all()
assert 0.9 < abs(tensors["he.layers.0.bias"]).max() * math.sqrt(200) <= 1
close(tensors["normed.gain"], np.linalg.norm(tensors["normed.direction"], axis=1))

random = np.random.default_rng(0)
for name, tensor in tensors.items():
    if name.endswith((".bias", ".gain")):
        tensor[:] = random.normal(size=tensor.shape)
x, e = random.normal(size=(4, 4, 8)), np.arange(4)
got = run(write_model("m.safetensors", tensors, metadata), "f", x=x, e=e)


def dense(name: str, h: np.ndarray) -> np.ndarray:
    return h @ tensors[f"block.{name}.weights"].T + tensors[f"block.{name}.bias"]


def norm(name: str, h: np.ndarray) -> np.ndarray:
    h = (h - h.mean(-1, keepdims=True)) / np.sqrt(h.var(-1, keepdims=True) + 1e-5)
    return h * tensors[f"block.{name}.gain"] + tensors[f"block.{name}.bias"]


def attend(q: np.ndarray, k: np.ndarray, v: np.ndarray, mask: np.ndarray | bool) -> np.ndarray:
    scores = np.where(mask, q @ k.swapaxes(-1, -2) / math.sqrt(k.shape[-1]), -np.inf)
    weights = np.exp(scores - scores.max(-1, keepdims=True))
    return weights / weights.sum(-1, keepdims=True) @ v


def block(h: np.ndarray) -> np.ndarray:
    parts = dense("attention.project", norm("first_norm", h)).reshape(4, 3, 2, 4)
    q, k, v = parts.transpose(1, 2, 0, 3)
    answers = attend(q, k, v, np.tri(4, dtype=bool)).swapaxes(0, 1).reshape(4, 8)
    h = h + dense("attention.join", answers)
    z = dense("network.layers.0", norm("second_norm", h))
    return h + dense("network.layers.1", z * (1 + np.vectorize(math.erf)(z / math.sqrt(2))) / 2)


close(got["block"], [block(each) for each in x], 1e-4)
close(got["slope"][0], slopes(lambda h: np.sin(block(h)).sum(), x[0]), 1e-4)
close(got["attend"], attend(300 * x[:, :2], x, x[..., :3], True), 1e-3)
close(got["masked"][1:], [attend(x[i, 0], x[i], x[i], np.arange(4) < i) for i in range(1, 4)])
assert not got["masked"][0].any() and not got["experts"][3].any()
direction = tensors["normed.direction"]
weights = direction * (tensors["normed.gain"] / np.linalg.norm(direction, axis=1))[:, None]
close(got["normed"], x @ weights.T + tensors["normed.bias"])
picked = x[:3] @ tensors["experts.weights"].swapaxes(1, 2) + tensors["experts.bias"][:, None]
close(got["experts"][:3], picked)
close(got["back"][:3], picked @ tensors["experts.weights"])
close(got["kept"], x)
close(got["flat"][3], tensors["block.first_norm.bias"])

# In training, a quarter of the units are dropped, and the others grow by a third.
dropping = source("""
import nn, optim
param p: f32[400]
train fit() batch 1 with Sgd(rate: 1) { return -sum(dropout(p, 0.25)) }
""")
phasec("train", dropping, "--steps=1", "-o", "dropped")
moved = read_model("dropped")[0]["p"]
close(np.unique(moved), [0, 4 / 3])
assert 75 < (moved == 0).sum() < 125

# A SIREN learns fine stripes, whose variance is 0.25.
stripes = source("""
import nn, optim
let net = Siren([2, 32, 32, 1])
train fit() batch 128 with Adam(cosine_decay(1e-3)) {
    let p = uniform(vec2(-1), 1)
    return square(net(p)[0] - sin(12 * p.x) * cos(9 * p.y))
}
""")
assert phasec("train", stripes, "--steps=600", "-o", "siren")["loss"] < 0.005
