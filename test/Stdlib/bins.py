# Sorted lists against NumPy's, and walks along them against the interpreter.
# RUN: %python %s %t

import re
import subprocess

import numpy as np
from harness import fails, initial_model, phasec, run, source, write_model

TEXT = """
import bins, sweeps
const n = 1500
const capacity = 3000
state counts: i32[n]
state cells: i32[n, 4]
state keys: f32[n, 4]
fn lists() = Bins(n, 9, |i| counts[i], |i, k| (cells[i][k], keys[i][k]), capacity)

kernel entry(cell: i32, place: i32) {
    let bins = lists()
    var (seen, found) = (0, -1)
    for item in bins.list(cell) {
        if seen == place { found = item; break }
        seen += 1
    }
    return (item: found, length: bins.length(cell))
}

const room = 50000
kernel digest(cell: i32, part: i32) {
    var hash = u32(0)
    for item in Parts(lists(), |item, cell| u32(item + cell) * 0x9e3779b1, room).list(cell, part) {
        hash = 31 * hash + u32(item + 1)
    }
    return hash
}
"""
tensors, metadata = initial_model(TEXT)
random = np.random.default_rng(1)
# Lengths on both sides of each pass of the sort, and cells that do not exist.
lengths = {-1: 40, 0: 1, 2: 32, 3: 33, 4: 256, 5: 257, 7: 2100, 8: 5, 9: 40}
cells = random.permutation(np.repeat(list(lengths), list(lengths.values())))
taken = np.sort(random.permutation(1500 * 4)[: len(cells)]) // 4
tensors["counts"][:] = np.bincount(taken, minlength=1500)
used = np.arange(4) < tensors["counts"][:, None]
# Few values, so that many are equal, also within one item.
keys = random.choice([-np.inf, -2.5, -0.0, 0, 1, 1.5, 7, 1e30, np.nan], len(cells))
tensors["cells"][used], tensors["keys"][used] = cells, keys
model = write_model("lists.safetensors", tensors, metadata)

asked, expected, members = [], [], {}
for cell in range(-1, 11):
    mine = np.flatnonzero((cells == cell) & (0 <= cell < 9))
    items = [*taken[mine][np.lexsort((taken[mine], keys[mine]))], -1]
    members[cell] = [int(item) for item in items[:-1]]
    asked += [(cell, place) for place in range(len(items))]
    expected += [(item, len(mine)) for item in items]
asked, expected = np.array(asked, np.int32), np.array(expected)
for device, every in ("cpu", 1), ("cuda-sim", 23):
    cell, place = asked[::every].T.copy()
    got = run(model, "entry", f"--device={device}", cell=cell, place=place)
    assert (np.stack([got["item"], got["length"]], 1) == expected[::every]).all()
message = "the items emit 2764 pairs, but the bins' capacity is 2763"
arguments = ["cell=cell.npy", "place=place.npy", "-o", "results"]
fails(message, "run", model, "entry", *arguments, "-Dcapacity=2763")


# A part has its cell's items in their order. Without room for all, the last lists end early.
def digests(room):
    for cell, items in members.items():
        for part in range(-1, 33):
            own = [i for i in items if 0 <= part < 32 and (i + cell) * 0x9E3779B1 >> part & 1]
            yield cell, part, sum((i + 1) * 31**k for k, i in enumerate(own[:room][::-1])) % 2**32
            room -= len(own[:room])


for device, room in ("cpu", 50000), ("cpu", 9000), ("cuda-sim", 9000):
    cell, part, digest = np.array([*digests(room)]).T
    got = run(model, "digest", f"--device={device}", f"-Droom={room}", cell=cell, part=part)
    assert (got["result"] == digest).all()

# A warp's items walk one list if `spread` is 0, and else several. They stop at different entries.
walks = source("""
import bins, optim, sweeps
const spread = 0
const n = 150
param weights: f32[n, 7] = uniform(0, 1)
param direct: f32[n] = uniform(0, 1)

train fit(x: vec3) with Sgd() {
    let rows = tabulate(n, |i| (alpha: 0.1 * weights[i][0], rgb: weights[i][1..4], at: weights[i][4..]))
    let bins = Bins(n, 4, |i| 1 + i % 2, |i, k| (2 * k + i % 3 * k / 2, f32(i * 37 % n)), 512)
    let cell = i32(spread * x.x)
    var (color, light) = (vec3(0), 1.0)
    for i in bins.list(cell) {
        let row = rows(i)
        if i % 16 != i32(16 * x.y) {
            let alpha = row.alpha * exp(-sum(square(x - row.at))) * direct[i]
            color += light * alpha * row.rgb
            light *= 1 - alpha
        }
        if i == i32(200 * x.z) { break }
    }
    return dot(color, x) + light + 0.01 * sum(square(rows(i).rgb.x - x.x) for i in bins.list(cell))
}
""")
for device in "--device=cpu", "--device=cuda-sim", "--device=cuda-sim:subgroup_8":
    for spread in 0, 5:
        assert phasec("verify", walks, "--items=45", f"-Dspread={spread}", device)["agrees"]


def compiled(form, *options):
    words = ["phasec", walks, f"--emit={form}", "--target=sm_90", *options]
    return subprocess.check_output(words, text=True)


# The rows pass through shared memory, and one add serves a warp.
ptx = compiled("ptx", "--schedule=heuristic")
assert "ld.shared.v4" in ptx and "shfl.sync.bfly" in ptx

# The other ways to go back along a list are candidates, and have the same gradients.
listing = subprocess.check_output(["phasec", "explain", walks, "--all"], text=True)
assert all(
    f"{name}={x}" in listing for name in ("turned", "checkpoints") for x in ("true", "false")
)
# The model has learned that running back is faster.
speeds = {
    way: speed for speed, way in re.findall(r"candidate (\S+) .* checkpoints=(\w+)", listing)[:2]
}
assert float(speeds["true"]) < float(speeds["false"])
assert "tensor<64xf32>" not in compiled("tile")
for lines in "launch fit turned=false", "partition fit checkpoints=true":
    source(f"phasec schedule 1\nchoose heuristic\ncall fit on sm_90\n{lines}\n", "other")
    assert phasec("verify", walks, "--items=45", "--device=cuda-sim", "--schedule=other")["agrees"]
    if "turned" in lines:
        assert compiled("ptx", "--schedule=other").count("st.shared") < ptx.count("st.shared")
assert "tensor<64xf32>" in compiled("tile", "--schedule=other")
source("phasec schedule 1\ncall fit on sm_90\nlaunch fit.sweep3 turned=true\n", "other")
fails(
    "is turned, which needs a GPU and a loop",
    "verify",
    walks,
    "--device=cuda-sim",
    "--schedule=other",
)

# One list, whose passes join few runs or many. Its keys are a permutation, so its order is the inverse.
long = source("""
import bins
const n = 1
kernel f() {
    let bins = Bins(n, 1, |i| 1, |i, k| (0, i * 7919 % n), capacity: 40009)
    var (place, right) = (0, 0)
    for i in bins.list(0) { right += i32(i * 7919 % n == place); place += 1 }
    return right
}
""")
for n in 131, 40009:
    assert run(long, "f", f"-Dn={n}")["result"] == n

large = source("""
import bins
kernel f() = Bins(4, 1, |i| 1, |i, k| (0, (1 << 30) - i), capacity: 4).length(0)
""")
fails("is too large to be sorted exactly", "run", large, "f", "-o", "results")

# A count past its limit is an error, or unchecked it is the limit. A cell that is no number is none.
limited = source("""
import bins, raster
const checked = true
kernel f(cell: i32) {
    let bins = Bins(items, cells, |i| 1, |i, k| (select(i == 0, -0.5, f32(i % 4)), 0.0), 16, 6, 2, checked)
    return (length: bins.length(cell), last: max(i for i in bins.list(cell)))
}
kernel beside(cell: i32) {
    let tiles = Tiles([16, 16], 1, |i| (low: vec2(0), high: vec2(16), depth: 1.0))
    return sum(1 for i in tiles.around(vec2(9 * cell - 0.5, 1)))
}
const counts = [6, 2]
state items: i32 = counts[0]
state cells: i32 = counts[1]
""")
np.save("cell.npy", np.arange(4, dtype=np.int32))
for counts in "[7,2]", "[6,4]":
    words = ["run", limited, "f", "cell=cell.npy", f"-Dcounts={counts}", "-o", "limited"]
    fails("but their limits are 6 and 2", *words)
    phasec(*words, "-Dchecked=false")
    assert np.load("limited/length.npy").tolist() == [1, 2, 0, 0]
    assert np.load("limited/last.npy")[:2].tolist() == [4, 5]
phasec("run", limited, "beside", "cell=cell.npy", "-o", "beside")
assert np.load("beside/result.npy").tolist() == [0, 1, 0, 0]
