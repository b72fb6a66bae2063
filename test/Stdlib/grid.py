# The hash grid has tiny-cuda-nn's size, hash, layout and interpolation.
# RUN: %python %s %t

import itertools

import numpy as np
from harness import close, initial_model, run, source, write_model

PRIMES = [1, 2654435761, 805459861, 3674653429, 2097192037]

program = source("""
import grid
let encode = HashGrid()
kernel facts(vertex: u32[3]) -> (parameters: i32, hash: u32) {
    return (size_of(encode.table), spatial_hash(vertex))
}
""")
facts = run(program, "facts", vertex=np.array([[7, 0, 0], [0, 1, 0], [0, 0, 1], [1, 2, 3]]))
assert facts["parameters"][0] == 12_196_240
assert facts["hash"].tolist() == [7, 2654435761, 805459861, 1 ^ 1013904226 ^ 2416379583]


def reference(table, x, sides, size):
    values, offset = [], 0
    for side in sides:
        entries = min(-(-(side ** len(x)) // 8) * 8, size)
        cell, within = np.divmod((side - 1) * x + 0.5, 1)
        blend = 0
        for corner in itertools.product([0, 1], repeat=len(x)):
            index = 0
            for d, coordinate in enumerate(int(c) for c in cell + corner):
                if side ** len(x) > size:
                    index ^= coordinate * PRIMES[d]
                else:
                    index += coordinate * side**d
            blend += np.where(corner, within, 1 - within).prod() * table[offset + index % entries]
        values.extend(blend)
        offset += entries
    assert offset == len(table)
    return values


random = np.random.default_rng(0)
for dims in 1, 2, 3, 5:
    tensors, metadata = initial_model(f"""
import grid
let encode = HashGrid(dims: {dims}, levels: 4, log2_size: 8, coarsest: 3, finest: 24)
kernel f(x: f32[{dims}]) {{ return encode(x) }}
""")
    assert 0.8e-4 < abs(tensors["encode.table"]).max() <= 1e-4
    table = tensors["encode.table"]
    table[:] = random.normal(size=table.shape)
    points = np.concatenate([random.random((20, dims)), np.zeros((1, dims)), np.ones((1, dims))])
    values = run(write_model("m.safetensors", tensors, metadata), "f", x=points)["result"]
    close(values, [reference(table, x, [3, 6, 12, 24], 256) for x in points], 1e-4)
