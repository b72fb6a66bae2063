"""The spellings of one computation get the same launches, and count the same samples."""
# RUN: %python %s %t

import json
import subprocess

import numpy as np
from harness import phasec, source

HEAD = """
import optim
const form = ""
param cells: f32[64, 4] = uniform(-1, 1)
param mixer: f32[16, 4] = uniform(-0.5, 0.5)
fn medium(x, t) = tanh(mixer @ cells[i32(0.5 * t + x)])
"""


def launches(program, form):
    """Each launch's name, whether its lanes share a filter or a sum of rows, and its scans."""
    words = ["phasec", "explain", program, f'-Dform="{form}"', "--json", "--batch=4096"]
    (entry,) = json.loads(subprocess.check_output(words))["entries"]
    found = []
    for launch in entry["launches"]:
        facts = dict(fact.split("=") for fact in launch["facts"].split())
        found.append((launch["name"], facts["filters"], facts["spreads"], facts["loops"]))
    return found


def samples(program, form, *options):
    """In a step on the rows of `n` below."""
    options = ["--data=n.npy", "--steps=1", "-o", "model.safetensors", *options]
    report = phasec("train", program, f'-Dform="{form}"', *options)
    assert report["items_per_step"] == len(n)
    return report["samples_per_step"]


n = np.arange(0, 100, 3, dtype=np.int32)
np.save("n.npy", n)

# Every third of a ray's positions is a sample.
program = source(
    HEAD
    + """
fn thirds(n) { for k in 0..n limit 100 { if k % 3 == 0 { yield f32(k) } } }
fn evens(n) { var t = 0.0; while t < f32(n) limit 200 { if i32(t) % 2 == 0 { yield t }; t += 1 } }
train fit(n: i32) with Sgd() {
    var (color, light) = (0.0, 1.0)
    var t = -1.0
    if form == "yield" {
        for t in thirds(n) { let h = medium(0, t); color += light * h[0]; light *= 1 + 0.01 * h[1]; if light < 1e-4 { break } }
    } else if form == "if" {
        for k in 0..n limit 100 {
            if k % 3 == 0 { let h = medium(0, f32(k)); color += light * h[0]; light *= 1 + 0.01 * h[1] }
            if light < 1e-4 { break }
        }
    } else if form == "continue" {
        while t + 1 < f32(n) and light >= 1e-4 limit 100 {
            t += 1
            if i32(t) % 3 != 0 { continue }
            let h = medium(0, t); color += light * h[0]; light *= 1 + 0.01 * h[1]
        }
    } else if form == "either" {
        for k in 0..100 {
            if k >= n or light < 1e-4 { break }
            if k % 3 == 0 { let h = medium(0, f32(k)); color += light * h[0]; light *= 1 + 0.01 * h[1] }
        }
    } else if form == "zero" {
        for k in 0..100 {
            let h = if k % 3 == 0 and k < n { medium(0, f32(k)) } else { f32[16](0) }
            color += light * h[0]; light *= 1 + 0.01 * h[1]
            if light < 1e-4 or k >= n { break }
        }
    } else {
        for t in evens(2 * n) {
            if i32(t) % 6 == 0 { let h = medium(0, t); color += light * h[0]; light *= 1 + 0.01 * h[1] }
            if light < 1e-4 { break }
        }
    }
    return square(color)
}"""
)
wanted = launches(program, "yield")
assert [name for name, filters, *_ in wanted if filters == "1"] == ["fit.1.items", "fit.2.items"]
for form in ["if", "continue", "either", "zero", "both"]:
    assert launches(program, form) == wanted, form
    assert samples(program, form) == sum(n // 3), form

# Three rays an item.
program = source(
    HEAD
    + """
fn trace(n, k) {
    var total = 0.0
    for i in 0..n limit 100 { total = 0.5 * total + medium(k, f32(i) + random(f32))[0] }
    return total
}
train fit(n: i32) with Sgd() {
    var total = 0.0
    if form == "sum" { total = sum(trace(n, f32(k)) for k in 0..3) }
    if form == "for" { for k in 0..3 { total = max(total, 0) + trace(n, f32(k)) } }
    if form == "copies" { total = trace(n, 0) + trace(n, 1) + trace(n, 2) }
    return square(total)
}"""
)
wanted = [launch[0] for launch in launches(program, "sum")]
for form in ["sum", "for", "copies"]:
    assert [launch[0] for launch in launches(program, form)] == wanted, form
    assert samples(program, form) == 3 * sum(n), form

# A sum of rows runs on two lanes an item, whatever holds the table.
program = source(
    """
import optim
const form = ""
field Table {
    if form == "state" { state rows: f32[999, 2] } else { param rows: f32[999, 2] }
}
let table = Table()
fn term(n, c) = f32(n + c) * table.rows[n + c]
kernel blend(n: i32) {
    var total = vec2(0)
    if form == "copies" { total = term(n, 0) - term(n, 1) + term(n, 2) + 2 * term(n, 3) }
    else if form == "array" { let terms = [term(n, c) for c in 0..4]; for each in terms { total += each } }
    else { for c in 0..4 { total -= term(n, c) } }
    return total
}"""
)
for form in ["minus", "state", "copies", "array"]:
    assert launches(program, form) == [("blend", "0", "1", "0")], form

# No length turns a lookup into a ray, or a ray into a lookup; and no schedule does.
program = source(
    HEAD
    + """
const length = 2
const scales = [1.1 * l for l in 0..length]
train fit(n: i32) with Sgd() {
    let x = f32(n) / 100
    if form == "levels" { return sum([cells[i32(scales[l] * x)] for l in 0..length]) }
    if form == "encoding" { return sum(mixer @ sum(cells[i32(f32(l) * x)] for l in 0..length)) }
    var total = 0.0
    for i in 0..length { total = 0.5 * total + cells[i32(f32(i) * x)].x }
    return square(total)
}"""
)
for length in [5, 33]:
    assert samples(program, "levels", f"-Dlength={length}") == len(n)
    assert samples(program, "encoding", f"-Dlength={length}") == len(n)
    assert samples(program, "ray", f"-Dlength={length}") == length * len(n)
whole = source("phasec schedule 1\nstep fit on cpu\npartition fit split=false\n", "whole.schedule")
assert samples(program, "ray", "-Dlength=33", f"--schedule={whole}") == 33 * len(n)
