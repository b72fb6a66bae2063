"""Runs random programs as shaders, and compares them with the CPU.

For a longer run, give a first seed, a count and a size after the folder.
"""
# REQUIRES: shader-tools
# RUN: %python %s %t 0 9 2

import itertools
import subprocess
import sys

import numpy as np
import shading
from harness import run, source
from Inputs.generator import Program

# SwiftShader's own compiler can take many minutes on a longer shader.
MOST_LINES = 500

first, count, size = map(int, sys.argv[2:])
languages, done = itertools.cycle(shading.LANGUAGES), 0
for seed in itertools.count(first):
    if done == count:
        break
    program = Program(seed, size)
    path = source(program.source())
    printed = subprocess.run(["phasec", path, "--emit=wgsl"], capture_output=True, check=False)
    if printed.returncode:
        assert b"needs a shared table" in printed.stderr, printed.stderr
        continue
    if printed.stdout.count(b"\n") > MOST_LINES:
        print(f"seed {seed} is compiled, but not run", flush=True)
        shading.to_spirv(shading.export(path, "glsl"))
        continue

    rng, precision, language = np.random.default_rng(seed), program.options[0], next(languages)
    arrays = {"x": rng.random((16, 4), np.float32), "n": rng.integers(0, 8, 16, np.int32)}
    print(f"seed {seed}, {language}, {precision}", flush=True)
    expected = run(path, "run", precision, **arrays)
    found = shading.call(shading.export(path, language, precision), arrays)
    tolerance = 0 if program.is_whole else 2e-2 if precision.endswith("=f16") else 5e-4
    shading.compare(found, expected, tolerance, f"seed {seed}")
    done += 1
