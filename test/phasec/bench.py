# phasec bench times whole runs, counts their work, and refuses a step that does less.
# RUN: %python %s %t

import shutil
import subprocess
import sys
from pathlib import Path

from harness import EXAMPLES, fails, initial_model, phasec, run, source

QUICK = "--seconds=0.01"


def total(report, key):
    return sum(launch[key] for launch in report)


program = source("""
import nn, optim
param table: f32[1000, 2] = uniform(-1, 1)
let net = Mlp([2, 16, 3])
kernel infer(x: f32) -> vec3 { return net(sum(table[i32(990 * x) + c] for c in 0..4)) }
train fit(x: f32, y: vec3) batch 10 with Sgd() { return mean(square(infer(x) - y)) }
""")
for device in "cpu", "cuda-sim":
    report = phasec("bench", program, "--batch=50", QUICK, f"--device={device}")
    assert report["inference_us"] > 0 and report["step_us"] > 0
    forward, step = report["inference_launches"], report["step_launches"]
    assert total(forward, "flops") == 50 * 2 * (2 * 16 + 16 * 3)
    assert total(forward, "streamed_bytes") == 50 * (4 + 12)
    assert total(step, "flops") == 3 * total(forward, "flops")
    assert total(step, "table_reads") == total(step, "table_writes") == 50 * 4

assert "step_us" not in phasec("bench", program, "--batch=1", "--kernel=infer", QUICK)
fails(
    "too large for",
    "bench",
    source("train f(x: vec3) with Sgd() { return x.x }\nimport optim"),
    "--batch=100000000",
)
fails("choose with --kernel", "bench", source("kernel a() { return 1 }\nkernel b() { return 2 }"))

overflows = source("""
import optim
param p: f32 = 1
train fit(x: f32) with Sgd() { return p * sqrt(-1 - x) }
""")
fails("keep overflowing", "bench", overflows, "--batch=4", QUICK)

rays = source("""
import nn, optim
let net = Linear(1, 1)
train fit(x: f32) batch 64 with Sgd() {
    return sum(net([x + f32(i)])[0] for i in 0..50 + i32(x) limit 64)
}
""")
assert phasec("bench", rays, "--batch=1000", QUICK)["step_us"] > 0

searches = source("""
import nn, optim
let net = Linear(1, 1)
fn most(x) limit 64 { for i in 0..64 { if f32(i) > x { yield f32(i) } } }
train fit(x: f32) batch 64 with Sgd() {
    var total = 0.0
    for t in most(x) { total += net([t])[0] }
    return total
}
""")
assert phasec("bench", searches, "--batch=1000", QUICK)["step_us"] > 0

for case in (EXAMPLES / "bench").glob("*.phase"):
    subprocess.run(["phasec", "check", case], check=True)

suite = [sys.executable, EXAMPLES.parent / "tools/bench/suite.py", "mlp64", "--device=cpu", QUICK]
suite += ["--skip=eager", "--skip=compile", "--phasec", shutil.which("phasec")]
assert "| `mlp64` | step, 2^18 |" in subprocess.check_output(suite, text=True)

# The suite gives phasec and PyTorch the same weights by editing a model's file.
sys.path.insert(0, str(EXAMPLES.parent / "tools/bench"))
from suite import read_tensors  # noqa: E402

initial_model("param gain: f32\nkernel read() { return gain }\n")
read_tensors(Path("initial.safetensors"), to_edit=True)["gain"][...] = 7
assert run("initial.safetensors", "read")["result"] == 7
