# Networks, frequencies, phase modulation and losses follow their formulas.
# RUN: %python %s %t

import numpy as np
from harness import close, initial_model, run, write_model

tensors, metadata = initial_model("""
import frequency, losses, modulation, nn
let net = Mlp([3, 20, 7, 2], activation: tanh, biased: true, skips: [1])
let plain = Mlp([3, 40, 3])
let modulate = PhaseModulation(3)
kernel f(x: vec3) {
    return (net: net(x), plain: plain(x), waves: frequency(x, 4), modulated: modulate(x),
            l1: l1(x, 0.5), l2: l2(x, 0.5), huber: huber(x, 0.5, delta: 0.25),
            over: over(vec4(x, 0.25), vec3(1, 0, 2)))
}
""")
assert "plain.layers.0.bias" not in tensors
assert 0.9 < abs(tensors["plain.layers.0.weights"]).max() / np.sqrt(6 / 43) <= 1

random = np.random.default_rng(0)
for layer in range(3):
    bias = tensors[f"net.layers.{layer}.bias"]
    assert not bias.any()
    bias[:] = random.normal(size=bias.shape)
x = random.uniform(-1, 1, (50, 3))
got = run(write_model("m.safetensors", tensors, metadata), "f", x=x)


def dense(name, h):
    return h @ tensors[f"{name}.weights"].T + tensors.get(f"{name}.bias", 0)


h = np.concatenate([np.tanh(dense("net.layers.0", x)), x], 1)
close(got["net"], dense("net.layers.2", np.tanh(dense("net.layers.1", h))))
close(got["plain"], dense("plain.layers.1", np.maximum(dense("plain.layers.0", x), 0)))

angles = np.pi * x[:, :, None] * 2 ** np.arange(4)
close(got["waves"], np.stack([np.sin(angles), np.cos(angles)], -1).reshape(50, 24))
close(got["modulated"], x * np.cos(tensors["modulate.phase"]))

miss = abs(x - 0.5)
close(got["l1"], miss.mean(1))
close(got["l2"], (miss**2).mean(1))
close(got["huber"], np.where(miss < 0.25, miss**2 / 2, 0.25 * (miss - 0.125)).mean(1))
close(got["over"], 0.25 * x + [0.75, 0, 1.5])
