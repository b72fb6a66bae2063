"""Drives phasec from a Python test, in the scratch folder that is the test's argument."""

import json
import os
import shutil
import struct
import subprocess
import sys
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
DTYPES = {"F32": np.float32, "F16": np.float16, "I32": np.int32, "U32": np.uint32, "BOOL": np.bool_}

shutil.rmtree(sys.argv[1], ignore_errors=True)
os.makedirs(sys.argv[1])
os.chdir(sys.argv[1])


def _spawn(words, status):
    words = ["phasec", *map(str, words)]
    if words[1] not in ("cameras", "export", "check") and not any(
        word.startswith("--device") for word in words
    ):
        words.append("--device=cpu")
    # The folder is the test's own, so a new model may replace an old one.
    if words[1] == "train" and "--resume" not in words:
        words.append("--overwrite")
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == status, f"{words} exited with {done.returncode}:\n{done.stderr}"
    return done


def phasec(*words):
    """Runs a command that must succeed, and returns its --json report."""
    report = json.loads(_spawn([*words, "--json"], 0).stdout)
    print(*words, report)
    return report


def errors_of(status, *words):
    """Runs a command that must end with this status, and returns its standard error."""
    return _spawn(words, status).stderr


def fails(message, *words):
    """Runs a command that must find one fault in its input."""
    errors = _spawn(words, 1).stderr
    assert message in errors and errors.count("error:") == 1, f"wanted '{message}', got:\n{errors}"


def source(text, name="test.phase"):
    Path(name).write_text(text)
    return name


def run(program, kernel, *options, **arrays):
    """Returns a kernel's results by name. In an argument's name, `__` stands for a dot."""
    for name, array in arrays.items():
        np.save(f"{name}.npy", array)
    shutil.rmtree("results", ignore_errors=True)
    inputs = [f"{name.replace('__', '.')}={name}.npy" for name in arrays]
    phasec("run", program, kernel, *inputs, *options, "-o", "results")
    return {path.stem: np.load(path) for path in Path("results").iterdir()}


def read_model(path):
    """Returns a safetensors file's tensors and metadata."""
    raw = Path(path).read_bytes()
    end = 8 + struct.unpack("<Q", raw[:8])[0]
    header = json.loads(raw[8:end])
    metadata = header.pop("__metadata__")
    tensors = {}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        values = np.frombuffer(raw[end + first : end + last], DTYPES[entry["dtype"]])
        tensors[name] = values.reshape(entry["shape"]).copy()
    return tensors, metadata


def write_model(path, tensors, metadata):
    if "phasec.checksum" in metadata:
        parts = (name.encode() + tensors[name].tobytes() for name in sorted(tensors))
        metadata = metadata | {"phasec.checksum": f"{zlib.crc32(b''.join(parts)):08x}"}
    names = {np.dtype(dtype): name for name, dtype in DTYPES.items()}
    header, data = {"__metadata__": metadata}, b""
    for name, array in tensors.items():
        span = [len(data), len(data) + array.nbytes]
        header[name] = {"dtype": names[array.dtype], "shape": array.shape, "data_offsets": span}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(path).write_bytes(struct.pack("<Q", len(text)) + text + data)
    return path


def initial_model(text):
    """Saves a program's untrained model, and returns its tensors and metadata."""
    idle = "param idle: f32\nimport optim\ntrain fit() batch 1 with Sgd() { return idle }\n"
    phasec("train", source(text + idle), "--steps=0", "-o", "initial.safetensors")
    return read_model("initial.safetensors")


def close(actual, expected, tolerance=1e-5):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)


def slopes(function: Callable[[np.ndarray], float], x: np.ndarray) -> np.ndarray:
    """The gradient of a NumPy function, by central differences in 64 bits."""
    steps = 1e-6 * np.eye(x.size).reshape(-1, *x.shape)
    return np.reshape([function(x + h) - function(x - h) for h in steps], x.shape) / 2e-6
