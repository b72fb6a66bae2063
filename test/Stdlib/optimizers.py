# Clipping, Muon and L-BFGS take the steps of their formulas.
# RUN: %python %s %t

import numpy as np
from harness import close, fails, phasec, read_model, run, source


def trained(text: str, steps: int, *options: str) -> dict[str, np.ndarray]:
    phasec("train", source("import optim\n" + text), f"--steps={steps}", *options, "-o", "model")
    return read_model("model")[0]


# The gradient is (3, 4, 12), of norm 13, and then a hundredth of that. `free` has no part in it.
got = trained(
    """
param a: vec2; param b: f32; param free: f32
let clip = Clip(2)
train fit() batch 1 with Sgd(1, clip: clip) for a, Adam(1, beta1: 0.5, clip: clip) for b, Sgd(1) {
    return (dot(a, [3, 4]) + 12 * b + 50 * free) * select(step == 0, 1, 0.01)
}
""",
    2,
)
close(got["a"], -np.array([3, 4]) * (2 / 13 + 0.01))
close(got["b.moment"], 12 * (0.25 * 2 / 13 + 0.5 * 0.01))
close([got["free"], got["clip.norm"]], [-50.5, 0.13])


def orthogonal(g: np.ndarray) -> np.ndarray:
    """Newton-Schulz acts on each singular value."""
    u, s, vt = np.linalg.svd(g / np.linalg.norm(g), full_matrices=False)
    for _ in range(5):
        s = 3.4445 * s - 4.775 * s**3 + 2.0315 * s**5
    return u * s @ vt * np.sqrt(max(len(g) / g.shape[1], 1))


MUON = """
param wide: f32[20, 32]; param tall: f32[7, 3]; param bias: vec3; param unused: f32[2, 2]
state to_wide: f32[20, 32] = normal(); state to_tall: f32[7, 3] = normal()
train fit() batch 1 with Muon(0.5, momentum: 0.75) {
    return (sum(square(wide - to_wide)) + sum(square(tall - to_tall))) / 2 + dot(bias, [2, 0, 0])
}
"""
for device, tolerance in ("--device=cpu", 1e-4), ("--device=cuda-sim", 5e-3):
    got = trained(MUON, 2, device)
    for name in "wide", "tall":
        value, velocity = np.zeros((2, *got[name].shape))
        for _ in range(2):
            g = value - got[f"to_{name}"]
            velocity = 0.75 * velocity + 0.25 * g
            value -= 0.5 * orthogonal(0.75 * velocity + 0.25 * g)
        close(got[name], value, tolerance)
    close(got["bias"], [-1, 0, 0])
    assert not got["unused"].any()
table = "import optim\nparam t: f32[9000, 2]\ntrain fit() with Muon() { return t[0][0] }"
fails("give other tensors to Adam", "check", source(table))

# On this bowl every trial is accepted, so the steps are those of BFGS on the last three moves.
BOWL = """
param a: vec2 = [1, -2]; param b: vec3 = [3, 1, -1]
train fit() batch 1 with Lbfgs(history: 3) { return dot(square(concat(a, b)), [1, 1.5, 2, 2.5, 3]) / 2 }
"""
curvatures, x = np.array([1, 1.5, 2, 2.5, 3]), np.array([1.0, -2, 3, 1, -1])
moves: list[np.ndarray] = []
for _ in range(6):
    g = curvatures * x
    y = curvatures * moves[-1] if moves else g
    inverse = np.eye(5) * (moves[-1] @ y / (y @ y) if moves else 1 / np.linalg.norm(g))
    for s in moves[-3:]:
        y = curvatures * s
        v = np.eye(5) - np.outer(y, s) / (s @ y)
        inverse = v.T @ inverse @ v + np.outer(s, s) / (s @ y)
    moves.append(-inverse @ g)
    x = x + moves[-1]
got = trained(BOWL, 6)
close(np.concatenate([got["a"], got["b"]]), x, 1e-6)

# Rosenbrock's valley needs the search. Long after the minimum, the point stays there.
VALLEY = """
param p: vec2 = [-1.2, 1]
train fit() batch 1 with Lbfgs() { return square(1 - p.x) + 100 * square(p.y - p.x * p.x) }
kernel found(x: f32) = p
"""
for steps in 70, 1000:
    trained(VALLEY, steps)
    close(run("model", "found", x=np.zeros(1))["result"], [[1, 1]], 1e-3)
