"""What the weights file holds: served values, f16 of any range, and a layout that says where."""
# REQUIRES: shader-tools
# RUN: %python %s %t

import ctypes
import struct
import subprocess
from pathlib import Path

import numpy as np
import shading
from harness import close, phasec, read_model, run, source

model = "model.safetensors"
program = source("""
import optim
param huge: f32[20, 13] = uniform(-1e9, 1e9)
param tiny: f32[3, 20] = uniform(-1e-12, 1e-12)
param table: f32[30000, 3] = uniform(-1e-7, 1e-7)
param fine: f32[2, 13] = uniform(-1, 1)
param moved: f32 = 0
extern gain: f32

fn exactly(x) precision f32 { return fine @ x }
kernel f(x: f32[13], row: i32) {
    return (deep: tiny @ relu(huge @ x), row: table[row], fine: exactly(x), moved: gain * moved)
}
train fit() batch 1 with Adam(rate: 0.1, average: 0.9) for moved { return square(moved - 5) }
""")
phasec("train", program, "--steps=20", "-o", model)
tensors, _ = read_model(model)
np.save("gain.npy", np.float32(2))

rng = np.random.default_rng(0)
arrays = {
    "x": (rng.normal(size=(40, 13)) * np.logspace(-8, 8, 40)[:, None]).astype(np.float32),
    "row": rng.integers(0, 30000, 40, np.int32),
}
expected = run(model, "f", gain=np.float32(2), **arrays)
assert abs(expected["moved"][0] - 2 * tensors["moved"]) > 0.1, "the average is the param"


def check(found: shading.Arrays, tolerance: float) -> None:
    """Each item is judged by its own size."""
    for name, allowed in (("deep", tolerance), ("row", 2**-11), ("fine", 1e-5), ("moved", 1e-6)):
        wanted = expected[name].reshape(40, -1)
        miss = abs(found[name].reshape(40, -1) - wanted).max(1) / abs(wanted).max(1)
        assert miss.max() <= allowed, (name, miss.max())


for language in shading.LANGUAGES:
    shader = shading.export(model, language, "--extern=gain=gain.npy")
    check(shading.call(shader, arrays), 3e-3)
assert len({Path(f"field.{each}.bin").read_bytes() for each in shading.LANGUAGES}) == 1

# The description is enough to read the file.
about, raw = shading.description_of(shader), Path(f"{shader}.bin").read_bytes()
assert raw[:32] == struct.pack("<24sII", b"Exported by phasec", 1, about["layout"])
assert about["version"] == 1 and about["bytes"] == len(raw)
placed = {each["name"]: each for each in about["tensors"]}
assert {name for name in placed if placed[name]["type"] == "f16"} == {"huge", "tiny", "table"}
for name in ("huge", "tiny", "table"):
    (rows, columns), entry = placed[name]["shape"], placed[name]
    stride = entry.get("row_bytes", 2 * columns) // 2
    halves = np.frombuffer(raw, np.float16, rows * stride, entry["offset"]).reshape(rows, stride)
    (unit,) = struct.unpack_from("<f", raw, entry["unit_offset"])
    values = halves[:, :columns].astype(float) * unit
    largest = abs(tensors[name]).max()
    np.testing.assert_allclose(values, tensors[name], rtol=2**-11, atol=2**-28 * largest)

# A host may change an extern in place.
start = placed["gain"]["offset"]
Path(f"{shader}.bin").write_bytes(raw[:start] + struct.pack("<f", 6) + raw[start + 4 :])
close(shading.call(shader, arrays)["moved"], 3 * expected["moved"])

exact = shading.export(model, "glsl", "--extern=gain=gain.npy", "--precision=f32")
assert all(each["type"] == "f32" for each in shading.description_of(exact)["tensors"])
check(shading.call(exact, arrays), 1e-5)

# Cooperative vectors become the extension's instructions. No driver here has those, so Slang's
# own C++ for them checks the arithmetic.
COOPERATIVE = "-DPHASEC_COOPERATIVE_VECTORS"
Path("entry.hlsl").write_text(shading.with_entry("field.hlsl"))
assert b"SPV_NV_cooperative_vector" in shading.slang("entry.hlsl", "spirv", COOPERATIVE)
assert b"SPV_NV_cooperative_vector" not in shading.slang("entry.hlsl", "spirv")


def on_host(shader: str, rows: np.ndarray) -> np.ndarray:
    Path("entry.cpp").write_bytes(shading.slang("entry.hlsl", "cpp", COOPERATIVE))
    subprocess.run(["clang++-22", "-w", "-shared", "-fPIC", "entry.cpp", "-oentry.so"], check=True)
    weights = np.fromfile(f"{shader}.bin", np.uint32)
    buffers = (ctypes.c_size_t * 4)(
        weights.ctypes.data, weights.nbytes, rows.ctypes.data, rows.size
    )
    groups = (ctypes.c_uint32 * 6)(0, 0, 0, len(rows), 1, 1)
    ctypes.CDLL("./entry.so").main_0(groups, None, buffers)
    return rows


check(shading.call("field.hlsl", arrays, on_host), 2e-2)
