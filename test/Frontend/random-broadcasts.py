# Random expressions on matrices, which an item computes a part at a time, give NumPy's values.
# RUN: %python %s %t

import random
import re
import subprocess
import sys

import numpy as np
from harness import close, initial_model, phasec, run, source

N = 18
# Each is Phase and NumPy, for matrices A and B, a vector V and a row number I.
STEPS = [
    ("A * B", "A * B"),
    ("sin(A) - B", "np.sin(A) - B"),
    ("A + V", "A + V"),
    ("A * V[.., none]", "A * V[:, None]"),
    ("transpose(A)", "A.T"),
    ("A - mean(B, axis: 0)", "A - B.mean(0)"),
    ("A - max(B, axis: 1, keepdims: true)", "A - B.max(1, keepdims=True)"),
    ("A + mean(square(B))", "A + np.square(B).mean()"),
    ("softmax(A) + B[I]", "np.exp(A) / np.exp(A).sum(1, keepdims=True) + B[I]"),
    ("tanh(A) * B[.., I]", "np.tanh(A) * B[:, I]"),
    ("cumsum(A, axis: 1) / 8", "A.cumsum(1) / 8"),
    ("[A[(k + I) % 18] for k in 0..18]", "np.roll(A, -I, 0)"),
    ("concat(A[5..], B[..5])", "np.concatenate([A[5:], B[:5]])"),
    ("reshape(transpose(reshape(A, [12, 27])), [18, 18])", "A.reshape(12, 27).T.reshape(N, N)"),
]
ENDS = [
    ("A[I]", "A[I]"),
    ("A[.., I] + A[I + 18]", "A[:, I]"),
    ("sum(A, axis: 1)", "A.sum(1)"),
    ("V * sum(A * B) / 18", "V * (A * B).sum() / 18"),
]


def draw(seed):
    """The statements of a program, in both languages."""
    rng = random.Random(seed)
    matrices, lines = ["w", "outer"], []
    for step in range(5):
        names = {"A": matrices[-1], "B": rng.choice(matrices), "V": rng.choice("xg"), "I": "i"}
        forms = rng.choice(STEPS if step < 4 else ENDS)
        if step == 0:
            names["A"] = rng.choice(matrices)
        matrices.append(f"m{step}")
        lines.append(
            [f"m{step} = " + re.sub(r"\b[ABVI]\b", lambda m: names[m[0]], f) for f in forms]
        )
    return ["\n".join(texts) for texts in zip(*lines)]


def program(phase):
    body = re.sub(r"^", "let ", phase, flags=re.M)
    return f"""
import optim
param w: f32[{N}, {N}] = uniform(-1, 1)
param g: f32[{N}] = uniform(-1, 1)
kernel f(x: f32[{N}], i: i32) {{
let outer = x[.., none] * g
{body}
return m4
}}
"""


xs = np.random.default_rng(0).uniform(-1, 1, (3, N)).astype(np.float32)
rows = np.array([0, 7, N - 1])
first, last = map(int, sys.argv[2:4]) if sys.argv[2:] else (0, 4)
for seed in range(first, last):
    phase, numpy = draw(seed)
    tensors, _ = initial_model(program(phase))
    got = run("initial.safetensors", "f", x=xs, i=rows)["result"]
    for x, i, result in zip(xs.astype(float), rows, got):
        values = {"np": np, "N": N, "x": x, "i": i, "w": tensors["w"], "g": tensors["g"]}
        exec("outer = x[:, None] * g\n" + numpy, values)
        close(result, values["m4"], 1e-3)
    loss = f"train fit(x: f32[{N}]) with Sgd() {{ return sum(sin(3 * x + f(x, i32(abs(x[0]) * 99) % {N}))) }}"
    trained = source(program(phase) + loss)
    subprocess.run(["phasec", "check", trained, "--gradients", "--items=2"], check=True)
    assert phasec("verify", trained, "fit", "--items=5", "--device=cuda-sim")["agrees"]

# A sum over broadcast operands is one loop, which holds a row at a time, in the backward pass too.
waves = source("""
import optim
param amplitude: f32[40, 24]
param turns: f32[40]
train fit(x: f32[24]) with Sgd() { return sum(amplitude * cos(turns[.., none] + x)) }
""")
code = subprocess.check_output(["phasec", waves, "--emit=tile", "--target=sm_90"], text=True)
assert "math.cos" in code and not re.search(r"%.*tensor<40x24xf32>", code)
