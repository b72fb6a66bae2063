# phasec verify --updates compares optimisers and update blocks with the interpreter.
# RUN: %python %s %t

from harness import fails, phasec, source

program = source("""
import nn, optim
let net = Linear(3, 5)
param offset: f32[40] = uniform(-1, 1)
state most: f32[4]
state count: i32
update for i in 0..40 { most[i % 4] max= offset[i] }
update when step % 2 == 1 { count += 3 }
train fit(x: vec3) with Sgd() for offset, Adam(average: 0.9) { return sum(net(x)) + offset[0] }
""")
for device in "cpu", "cuda-sim":
    report = phasec("verify", program, "--updates", f"--device={device}")
    assert {"net.weights", "offset", "most", "count"} <= {
        each["name"] for each in report["comparisons"]
    }

# A table's f16 copy follows an update that is seldom due, also one that ends its own condition.
for condition in "step == 1", "due == 1":
    seldom = source(f"""
import optim
param table: f32[40000, 2]
state due: i32 = 1
update for i in 0..4 when {condition} {{ due = 0; table[i] = vec2(3) }}
train fit() batch 4 with Sgd(0) {{ return table[random_below(4)].x }}
""")
    for device in "cpu", "cuda-sim":
        phasec("verify", seldom, "--updates", f"--device={device}")
    assert phasec("train", seldom, "--steps=3", "--device=cuda-sim", "-o", "model")["loss"] == 3

# Only rounding can make the two sides differ.
cancels = source("""
import optim
param p: f32 = 1
state lost: f32
update { lost = (p + 1e9) - 1e9 }
train fit() with Sgd() { return p }
""")
fails("disagrees with the interpreter in 1 of", "verify", cancels, "--updates")
fails("has no train block", "verify", source("kernel f() = 1"), "--updates")
