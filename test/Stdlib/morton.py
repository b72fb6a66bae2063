# Morton order against NumPy's, and rows that move with their optimizers' states.
# RUN: %python %s %t

import numpy as np
from harness import close, fails, phasec, read_model, run, source

ordered = source("""
import morton
fn at(i) = tan(f32([i * 37 % 101, i * 53 % 103, i * 71 % 107]) / 34)
kernel f(place: i32) = (item: morton_order(290, at, 300)(place), at: at(place), code: morton_code([place, 0, 1]))
""")
got = run(ordered, "f", place=np.arange(300, dtype=np.int32))
assert got["code"][:6].tolist() == [4, 5, 12, 13, 68, 69]
offset = got["at"][:290] - 0.5
cells = (4096 * (1 + offset / (abs(offset) + 0.5))).astype(np.int64).clip(0, 8191)
codes = sum((cells[:, axis] >> k & 1) << 3 * k + axis for k in range(13) for axis in range(3))
assert got["item"].tolist() == [*np.argsort(codes, kind="stable"), *range(290, 300)]

# Each row is drawn to a goal that moves with it, so moving changes nothing but the order.
moving = source("""
import morton, optim
const shift = 0
param rows: f32[5, 2]
state goals: f32[5, 2] = |i, j| f32(i - 3 * j)
update for i in 0..5 { move_rows(concat([goals], with_states([rows])), i, (i + shift) % 5) }
train fit() batch 1 with Adam(0.3, average: 0.5) { return sum(square(rows - goals)) }
""")
models = []
for shift in 0, 1:
    phasec("train", moving, f"-Dshift={shift}", "--steps=7", "-o", f"moved{shift}")
    models.append(read_model(f"moved{shift}")[0])
for name in "rows", "rows.moment", "rows.variance", "rows.averaged":
    close(models[1][name].reshape(5, 2), np.roll(models[0][name].reshape(5, 2), -7, 0))

for text, message in (
    ("let early = optimizer_states(rows)", "a param has no optimizer yet"),
    ("update { let states = optimizer_states(rows[0]) }", "a whole param that has rows"),
):
    fails(message, "check", source(f"param rows: f32[5, 2]\n{text}\n"))
