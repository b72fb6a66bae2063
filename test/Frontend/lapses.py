# --check-numerics names each clamped loop, index out of range and division by zero, and changes no result.
# RUN: %python %s %t

import re

import numpy as np
from harness import errors_of, run, source

program = source("""import sweeps
param t: f32[2, 4] = |i, j| f32(10 * i + j + 1)
state count: i32 = 9
fn upto(n) limit 3 { for i in 0..n limit 100 { if i % 2 == 0 { yield i } } }
kernel f(n: i32) {
    var (v, k) = (vec4(1), 0)
    v[n - 1] = 2
    while k < n limit 4 { k += 1 }
    let guarded = if n < 4 { t[0, n] } else { 0 }
    return [t[1, n - 1], guarded, sum(v), k,
            sum(1.0 for i in 0..n limit 4),
            12 / (n - 5),
            sum(i for i in upto(n)),
            mod(7, n - 5),
            total(count, |i| 1.0, limit: 8)]
}
""")


def warnings(n, device):
    np.save("n.npy", np.array(n, np.int32))
    said = errors_of(0, "run", program, "f", "n=n.npy", "-o", "out", device, "--check-numerics")
    found = re.findall(r"test.phase:(\d+):\d+: warning: for item \d+, (.*)", said)
    return sorted((int(line), text) for line, text in found)


always = (15, "a count of 9 is cut short by its limit of 8")
for device in "--device=cpu", "--device=cuda-sim":
    assert warnings([1, 4], device) == [always]
    assert warnings([1, 5, 5], device) == [
        (4, "the generator gives all 3 values that its limit allows, and may have more"),
        (7, "index 4 is out of range for a length of 4"),
        (8, "this loop is cut short by its limit of 4"),
        (10, "index 4 is out of range for a length of 4"),
        (11, "a count of 5 is cut short by its limit of 4"),
        (12, "this divides an integer by 0, which counts as 1"),
        (14, "this divides an integer by 0, which counts as 1"),
        always,
    ]
    n = np.array([0, 4, 5, 9], np.int32)
    checked = run(program, "f", device, "--check-numerics", n=n)["result"]
    assert (checked == run(program, "f", device, n=n)["result"]).all()
