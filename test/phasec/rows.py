# Training on named arrays, in each kind of file.
# RUN: %python %s %t

import json
import os
import struct
from pathlib import Path

import numpy as np
from harness import close, errors_of, fails, phasec, read_model, source, write_model

line = source("""
import optim
param slope: vec2
train fit(x: vec2, y: f32) with Sgd(rate: 0.3) { return square(dot(slope, x) - y) }
""")
x = np.random.default_rng(0).normal(size=(101, 2))
arrays = {"x": x.astype(np.float32), "y": (x @ [2, -3]).astype(np.float32)}
np.savez("plain.npz", **arrays, unused=[1])
np.savez_compressed("packed.npz", x=x, y=arrays["y"])
write_model("tensors.safetensors", arrays, {})
os.mkdir("folder")
for name, array in arrays.items():
    np.save(f"folder/{name}.npy", array)

train = ["train", line, "--steps=60", "--items=40", "-o", "m", "--data"]
for data in "plain.npz", "packed.npz", "tensors.safetensors", "folder":
    assert phasec(*train, data)["items_per_step"] == 34
    close(read_model("m")[0]["slope"], [2, -3], 1e-3)

fails("folder/x.npy: there is no array 'y'; there is 'x'", *train, "folder/x.npy")
np.savez("bad.npz", x=x, y=arrays["y"][1:])
fails("'y' has 100 rows, but 'x' has 101", *train, "bad.npz")
np.savez("bad.npz", x=x, y=x)
fails("'y' is f64[101, 2], but must be f32[101]", *train, "bad.npz")
whole = Path("packed.npz").read_bytes()
Path("bad.npz").write_bytes(whole[:-30])
fails("bad.npz: it is truncated", *train, "bad.npz")
Path("bad.npz").write_bytes(whole[:500] + bytes(8) + whole[508:])
fails("bad.npz: 'x.npy': it is damaged", *train, "bad.npz")

np.savez("named.npz", **arrays, names=["a", "b"])
phasec(*train, "named.npz")
fails("would overwrite the input", *train, "named.npz", "-o", "./named.npz")

# A row that is not finite is refused, left out, or given to a program that tests for it.
x[7, 1], x[50, 0] = np.nan, 1e39
np.savez("gaps.npz", x=x, y=arrays["y"])
fails("gaps.npz: 'x' is NaN in row 7; set --non-finite to 'drop'", *train, "gaps.npz")
said = errors_of(0, *train, "gaps.npz", "--non-finite=drop")
assert "leaving out 2 rows where 'x'" in said and "skipped" not in said
close(read_model("m")[0]["slope"], [2, -3], 1e-3)
said = errors_of(0, *train, "gaps.npz", "--non-finite=keep", "--items=10")
assert " steps were skipped" in said and ", and skipped " in said
np.savez("gaps.npz", x=x * np.nan, y=arrays["y"])
fails("no row is left", *train, "gaps.npz", "--non-finite=drop")

# Each type gives its numbers.
summer = source("""
import optim
param w: f32
train fit(a: f32, b: i32, c: f16) with Sgd() { return (loss: w, a: a, b: b, c: c) }
""")
add = ["train", summer, "--steps=1", "-o", "m", "--data"]
for kind in "i1", ">i2", "u2", "i8", "u1", ">u8", "f2", ">f8", np.longdouble:
    values = np.array([3, 100, 5 if "u" in str(kind)[:2] else -7]).astype(kind)
    np.savez("types.npz", a=values, b=values, c=values)
    close(list(phasec(*add, "types.npz")["metrics"].values()), np.float64(values).mean())
for kind, data, mean in [
    ("BF16", struct.pack("<2H", 0x4040, 0xC2C8), (3 - 100) / 2),
    ("F8_E4M3", bytes([0x7E, 0xC4]), (448 - 3) / 2),
    ("F8_E5M2", bytes([0x5C, 0xC2]), (256 - 3) / 2),
    ("I16", struct.pack("<2h", -300, 7), -146.5),
]:
    size = len(data)
    spans = {name: [i * size, i * size + size] for i, name in enumerate("abc")}
    header = {n: {"dtype": kind, "shape": [2], "data_offsets": span} for n, span in spans.items()}
    text = json.dumps(header).encode()
    Path("types.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + 3 * data)
    close(list(phasec(*add, "types.safetensors")["metrics"].values()), mean)
np.savez("types.npz", a=[0, 0], b=[0, 0.5], c=[0, 0])
fails("'b': in row 1, element 0 is 0.5, which i32 cannot hold", *add, "types.npz")
np.savez("types.npz", a=[0, 0], b=[0, 0], c=[0, 1e6])
fails("'c': row 1 has a number that f16 cannot hold", *add, "types.npz")

# An epoch takes each row, in sets that the last one did not have. Rows that the device cannot hold
# come in the same order, also to a resumed run.
tally = source("""
import optim
param taken: f32[15, 599]
train fit(id: i32, bulk: f32[1000]) with Sgd(120) { return -taken[step, id] * (1 + bulk[999] - f32(id)) }
""")
ids = np.arange(599, dtype=np.int16)
np.savez("bulk.npz", id=ids, bulk=np.tile(ids[:, None], 1000))
count = ["train", tally, "--data=bulk.npz", "--items=120", "-o", "m"]
phasec(*count, "--steps=15")
taken = read_model("m")[0]["taken"].round()
epochs = taken.reshape(3, 5, 599)
assert (epochs.sum(1) >= 1).all() and (epochs.sum((1, 2)) == 600).all()
assert len(set(epochs.sum(1).argmax(1))) == 3 and (epochs[0] @ epochs[1].T).max() < 45
assert "holds 240 rows at a time" in errors_of(0, *count, "--steps=7", "--data-memory=1")
phasec(*count, "--steps=8", "--data-memory=1", "--resume")
assert (read_model("m")[0]["taken"].round() == taken).all()
phasec(*count, "--steps=15", "--device=cuda-sim")
assert (read_model("m")[0]["taken"].round() == taken).all()
fails("more than the device may hold; lower --items", *count, "--items=599", "--data-memory=1")
