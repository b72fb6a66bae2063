# phasec tune keeps its winners where later runs find them, and loses nothing on the way.
# RUN: %python %s %t

import json
import os
import re
import signal
import subprocess
from pathlib import Path

from harness import fails, phasec, source

os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
SMALL = Path(__file__).parent / "Inputs" / "small.phase"


def chosen(program, *words):
    """By kind and name: each choice, and where it came from."""
    output = subprocess.check_output(["phasec", "explain", program, "--json", *words])
    return {
        (kind, each["name"]): (each["choice"], each["origin"])
        for entry in json.loads(output)["entries"]
        for kind, key in (("partition", "partitions"), ("launch", "launches"))
        for each in entry[key]
    }


def check_kept(report, choices, origin):
    winners = [each for entry in report["entries"] for each in entry["choices"]]
    assert {each["kind"] for each in winners} == {"partition", "launch"}
    assert not any(entry["dropped"] for entry in report["entries"])
    for each in winners:
        assert each["candidates"] > 1 and each["best_us"] <= each["first_us"]
        assert choices[each["kind"], each["name"]] == (each["choice"], origin)
    return winners


# In the cache, for this program alone.
report = phasec("tune", SMALL, "--candidates=3", "--record=timings.jsonl")
winners = check_kept(report, chosen(SMALL, "--target=cpu"), "tuned")
assert chosen(SMALL, "--target=cpu", "--schedule=model")["launch", "infer"][1] != "tuned"
assert chosen(source(SMALL.read_text() + "\n"), "--target=cpu")["launch", "infer"][1] != "tuned"
assert phasec("verify", SMALL)["agrees"]

lines = [json.loads(line) for line in Path("timings.jsonl").read_text().splitlines()]
assert [len(line["ns"]) for line in lines] == [each["candidates"] for each in winners]
with open("timings.jsonl") as file:
    subprocess.run(["phasec-features"], stdin=file, stdout=subprocess.DEVNULL, check=True)

# A run uses the cached lines that fit, and passes over the rest or a damaged file.
cached = Path(report["schedule"])
STEP = "phasec schedule 1\nadvisory\nstep fit on cpu\npartition fit cut_tables={}\nlaunch gone\n"
counts = set()
for text in STEP.format("true"), STEP.format("false") + "launch fit width=3\n", "damaged":
    cached.write_text(text)
    counts.add(len(phasec("bench", SMALL, "--batch=64", "--seconds=0.01")["step_launches"]))
assert len(counts) == 2

# In a file, beside what it has for other targets.
source("phasec schedule 1\ncall infer on cpu\nlaunch infer width=4\n", "best")
GPU = "--device=cuda-sim", "--batch=40", "--steps=1"
report = phasec("tune", SMALL, *GPU, "--candidates=3", "-o", "best")
check_kept(report, chosen(SMALL, "--batch=40", "--schedule=best"), "file")
assert "launch infer width=4\n" in Path("best").read_text()


# Candidates are compiled once. One that is written again is a new file.
def kept():
    phasec("tune", SMALL, *GPU, "--candidates=2", "--explore", "-o", "again")
    return {path: path.stat().st_ino for path in Path("cache").rglob("*.kernels")}


assert kept() == kept()

# A tiled launch stores its layers with other units than a chain does, and is no less right.
layers = source("""
import nn, optim
let net = Mlp([8, 72, 72, 1], biased: true)
train fit(x: f32[8]) with Adam() { return square(net(x)[0] - 1) }
""")
TILED = "partition fit layered=true activations=64\nlaunch fit.1.samples columns=64"
tiled = source(f"phasec schedule 1\nstep fit on sm_90\n{TILED}\n", "tiled")
words = layers, *GPU, "--candidates=2", "--explore", f"--schedule={tiled}", "--record=explored"
(entry,) = phasec("tune", *words, "-o", "layers")["entries"]
assert not entry["dropped"] and "fit.1.samples" in [each["name"] for each in entry["choices"]]

# Exploring passes over what the record has.
(entry,) = phasec("tune", *words, "-o", "layers")["entries"]
assert "fit.1.samples" not in [each["name"] for each in entry["choices"]]

# Rays get a scene to learn and a picture to draw.
rays = source("""
import nn, optim, samplers
let net = Linear(3, 3)
kernel render(ray: Ray) -> (color: vec3) { return sum(net(s.position) for s in stratified(ray, 8)) }
train fit(ray: Ray, pixel: vec4) with Sgd() { return sum(square(render(ray).color - pixel.rgb)) }
""")
report = phasec("tune", rays, "--candidates=2", "--steps=2", "--explore")
assert [entry["name"] for entry in report["entries"] if entry["choices"]] == ["fit", "render"]

# Ctrl-C keeps the entries that are done.
words = ["phasec", "tune", SMALL, *GPU[1:], "--device=cpu", "-o", "partial"]
with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
    next(line for line in process.stderr if line.startswith("step fit"))
    process.send_signal(signal.SIGINT)
    assert "saved partial" in process.stderr.read()
assert process.returncode == 0 and "partition fit" in Path("partial").read_text()

notes = source("my notes\n", "notes")
fails("a schedule file begins with", "tune", SMALL, "-o", notes)
fails("does not hold timings", "tune", SMALL, "--record", notes)
assert Path(notes).read_text() == "my notes\n"
fails("has no kernel named 'other'", "tune", SMALL, "--kernel=other")

# What explain writes joins a file's sections, and replaces no other kind of file.
subprocess.run(["phasec", "explain", SMALL, "--target=sm_86", "-o", "partial"], check=True)
assert {"cpu", "sm_86"} == set(re.findall("step fit on (.*)", Path("partial").read_text()))
assert subprocess.run(["phasec", "explain", SMALL, "-o", notes], check=False).returncode == 1
assert Path(notes).read_text() == "my notes\n"
