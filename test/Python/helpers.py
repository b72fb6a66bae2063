"""What the tests of the Python package share."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import phasec

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
# On a GPU the tests run there too. The simulator checks the GPU's code everywhere.
HAS_GPU = phasec.compile("").device != "cpu"
DEVICES = ["cpu", "cuda" if HAS_GPU else "cuda-sim"]


def error_of(actual, expected):
    """Relative, in the L2 norm."""
    actual, expected = np.asarray(actual, np.float64), np.asarray(expected, np.float64)
    assert actual.shape == expected.shape
    assert np.linalg.norm(expected) > 0
    return np.linalg.norm(actual - expected) / np.linalg.norm(expected)


def tolerance(device):
    return 1e-4 if device == "cpu" else 2e-2


def command(*words):
    """Runs the command line on the CPU, and gives its report."""
    device = [] if words[0] in ("export", "cameras") else ["--device=cpu"]
    words = [sys.executable, "-m", "phasec", *map(str, words), *device, "--json"]
    return json.loads(subprocess.run(words, stdout=subprocess.PIPE, check=True).stdout)


def tensors_of(path):
    return dict(phasec.load(path, device="cpu", kernels=[]).tensors)


def defines(consts):
    return [f"-D{name}={value}" for name, value in consts.items()]
