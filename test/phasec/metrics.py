# A train block's own metrics and the held-out score, in the progress line, the log, the plot and --json.
# RUN: %python %s %t

import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from harness import close, errors_of, fails, phasec, source
from scans import fresh, save, transforms

PROGRAM = """
import optim
param w: f32 = 2
train fit(x: f32, label: i32) with Sgd(0.1) {{
    let loss = square(w * x)
    return {}
}}
"""
x, label = np.linspace(-1, 2, 37), np.arange(37) % 3
np.savez("rows.npz", x=x, label=label)


def train(result, *options):
    return "train", source(PROGRAM.format(result)), "--data=rows.npz", "-o", "m", *options


def log():
    with open("m.run/log.csv") as file:
        return list(csv.DictReader(file))


def titles():
    return [text.text for text in ElementTree.parse("m.run/plot.svg").findall("{*}text")]


# Each is the mean over the last step's items, and takes no part in the gradient.
named = "(size: abs(w * x), loss: loss, hit: label == 1, samples: label, odd: log(x))"
second = 2 * (1 - 0.2 * np.mean(x * x))
for options in ["--device=cuda-sim", "--deterministic"], ["--checkpoint=9"]:
    report = phasec(*train(named, "--steps=2", *options))
    metrics = report["metrics"]
    assert list(metrics) == ["size", "hit", "samples", "odd"] and metrics.pop("odd") is None
    close(list(metrics.values()), [np.mean(abs(second * x)), 12 / 37, label.mean()])
    assert report["skipped_steps"] == 0 and report["held_out_psnr"] is None
    close(report["loss"], np.mean((second * x) ** 2))
assert list(log()[0]) == ["step", "seconds", "loss", "psnr", "size", "hit", "metrics.samples"]

# A resumed run may have other metrics, and the log keeps the earlier ones.
said = errors_of(0, *train("(loss: loss, hit: label > 0, w: w)", "--steps=1", "--resume"))
assert "  hit 0.649  w " in said, said
before, after = log()[-2:]
close([float(row["hit"]) for row in (before, after)], [12 / 37, 24 / 37])
assert before["size"] and after["w"] and before["w"] == after["size"] == ""
assert {"size", "hit", "w"} < set(titles())

fails("a tuple with a member named 'loss'", *train("(los: loss, w: w)"))
fails("a tuple with a member named 'loss'", *train("(loss, loss, loss)"))
fails("member 'both' of a train block's result must be f32", *train("(loss: loss, both: [w, x])"))
many = ", ".join(f"m{i}: x" for i in range(33))
fails("at most 32 metrics", *train(f"(loss: loss, {many})"))
fails("--eval-every scores held-out views, but the data has none", *train("loss", "--eval-every=1"))

# The model learns the grey of the training views, and the held-out view is brighter.
fresh(np.full((24, 32, 3), 0.4))
save("scan/images/00.png", np.full((24, 32, 3), 0.6))
transforms()
grey = source("""
import optim
param level: f32
kernel render(ray: Ray) = vec3(level)
train fit(ray: Ray, pixel: vec4) batch 16 with Sgd(0.4) { return square(level - pixel.g) }
""")
scored = ["train", grey, "--data=scan", "-o", "m", "--eval-every=0.01"]
close(phasec(*scored, "--seconds=0.6", "--checkpoint=9")["held_out_psnr"], -20 * np.log10(0.2))
assert sum(bool(row["held_out_psnr"]) for row in log()) >= 2 and "Held-out PSNR, in dB" in titles()
assert "held out 13.98 dB" in errors_of(0, *scored, "--steps=20")
fails("but the data has none", *scored, "--holdout=none")
Path("scan/images/00.png").write_text("")
fails("00.png: the file is empty", *scored)
