# Tables that all items share: their values, their derivatives, and where they may be made.
# RUN: %python %s %t

import subprocess

import numpy as np
from harness import close, fails, phasec, read_model, run, source

program = source("""
import nn, optim, sweeps
const n = 1100
state live: i32 = 1000
param heights: f32[n] = uniform(-1, 1)
let net = Mlp([2, 16, 3], tanh)

kernel rows(at: i32) {
    let table = tabulate(live, |i| (half: f32(i) / 2, odd: i % 2 == 1, pair: [i, -i], bits: ~u32(i), v: vec3(f32(i))), n)
    return table(at)
}

kernel sums(at: i32) = (
    before: running_sums(live, |i| i % 7, n)(at),
    capped: running_sums(n, |i| 1 << 20)(at),
    long: running_sums(70000, |i| i % 3)(66 * at),
    reversed: running_sums(live, |i| i % 7, n, place: |i| live - 1 - i)(at),
    full: running_sums(70000, |i| 1 << 25)(66 * at),
    whole: total(live, |i| [i, 1], n),
    most: greatest(live, |i| f32(i % 37), n),
    clamped: running_sums(4, |i| 1 - 2 * (i % 2))(4),
    nothing: total(live - 1000, |i| 1.0, n)
)

// Three tables deep, one made inside another, with a product and an integer among them.
train fit(x: vec2) with Sgd() {
    let scale = 1 + heights[0]
    let first = tabulate(live, |i| (h: sin(scale * heights[i]), next: (7 * i + 1) % n), n)
    let last = tabulate(40, |i| {
        let inner = tabulate(n, |j| first(j).h * first(first(j).next).h)
        return net(vec2(inner(i), inner(30 * i)))
    })
    return square(dot(last(i32(x.x * 45)), vec3(x, 1))) + x.y * total(n, |i| square(first(i).h)) + dot(x, greatest(9, |i| first(i).h * [1, -1]))
}
""")
at = np.array([-1, 0, 1, 31, 32, 33, 999, 1000, 1001, 1100, 5000], np.int32)
inside = (at >= 0) & (at < 1000)
for device in "--device=cpu", "--device=cuda-sim":
    got = run(program, "rows", device, at=at)
    close(got["half"], inside * at / 2)
    close(got["v"], np.repeat((inside * at)[:, None], 3, 1))
    assert (got["odd"] == (inside & (at % 2 == 1))).all()
    assert (got["pair"] == np.stack([at, -at], 1) * inside[:, None]).all()
    assert (got["bits"] == ~at.astype(np.uint32) * inside).all()

    got = run(program, "sums", device, at=at)
    assert (got["long"] == 66 * at * (at >= 0) * (66 * at <= 70000)).all()
    assert list(got["before"]) == [sum(i % 7 for i in range(k)) * (k <= 1000) for k in at]
    assert (
        got["reversed"] == [sum((999 - i) % 7 for i in range(k)) * (k <= 1000) for k in at]
    ).all()
    assert (got["full"] == (1 << 25) * (at > 0) * (66 * at <= 70000)).all()
    assert list(got["capped"]) == [min(int(k) << 20, 1 << 25) * (0 <= k <= 1100) for k in at]
    assert (got["whole"] == [999 * 500, 1000]).all() and (got["most"] == 36).all()
    assert (got["nothing"] == 0).all() and (got["clamped"] == 2).all()
    assert phasec("verify", program, "fit", "--items=70", device)["agrees"]
subprocess.run(["phasec", "check", program, "--gradients"], check=True)

# Sums of many blocks of terms, and of so many that the blocks have running sums of their own.
many = source("import sweeps\nconst n = 0\nkernel f(at: i32) = running_sums(n, |i| i % 3)(at)\n")
for n in 600000, 9000000:
    at = np.arange(0, n + 1, 30000, dtype=np.int32)
    assert (run(many, "f", f"-Dn={n}", at=at)["result"] == at).all()

# An update's table is of the tensors as they were, and is only made when the update runs.
shifted = source("""
import optim, sweeps
param idle: f32
state ring: i32[5] = |i| i
update for i in 0..5 when step % 2 == 0 {
    let before = tabulate(5, |j| { assert(step % 2 == 0); ring[j] })
    ring[i] = before((i + 1) % 5)
}
train fit() batch 1 with Sgd() { return idle }
""")
phasec("train", shifted, "--steps=4", "-o", "ring.safetensors")
assert list(read_model("ring.safetensors")[0]["ring"]) == [2, 3, 4, 0, 1]

unread = source("import sweeps\nkernel k(x: f32) { let t = tabulate(9, |i| i); return x }\n")
assert "sweep" not in subprocess.check_output(["phasec", unread, "--emit=tile"], text=True)

SCRATCH = """param w: f32
train fit() {
    let (s, c) = (scratch(f32[4]), scratch(i32[4]))
    sweep(4, 4, |i| { s[i] = 0; c[i] = 0 })
    %s
    return s[1] * w
}"""
for message, text in [
    ("differs between items", "kernel k(x: f32) = tabulate(4, |i| x)(0)"),
    ("differs between items", "kernel k(n: i32) = tabulate(n, |i| i, 4)(0)"),
    ("differs between items", "kernel k() { let r = random(f32); return total(4, |i| r) }"),
    ("differs between items", "kernel k(x: f32) = grad(|y| total(4, |i| y), x)"),
    ("in the body of a kernel", "let t = tabulate(4, |i| i)\nkernel k() = t(0)"),
    ("in the body of a kernel", "state s: i32\nupdate when total(4, |i| i) > 0 { s = 1 }"),
    ("a table's limit", "state n: i32\nkernel k() = tabulate(n, |i| i)(0)"),
    ("a table's limit", "kernel k() = tabulate(0, |i| i)(0)"),
    ("numbers as a table's row", "kernel k() = tabulate(4, |i| relu)(0)"),
    ("only an update block", "state s: i32\nkernel k() = total(4, |i| { s += 1; i })"),
    ("no earlier sweep has written", "kernel k() = scratch(f32[4])[0]"),
    ("the type of an array", "kernel k() = scratch(4)[0]"),
    ("only a sweep can write", "kernel k() { let s = scratch(f32[4]); s[0] = 1; return 1 }"),
    ("only a sweep can claim", "kernel k() = claim(scratch(i32[4]), 0)"),
    ("counters", "state s: i32[4]\nkernel k() = tabulate(4, |i| claim(s, 0))(0)"),
    ("not a value of one of its items", "kernel k() = sweep(4, 4, |i| i)"),
    (
        "cannot be in a loop",
        SCRATCH % "sweep(4, 4, |i| { s[i] = f32(sum(claim(c, j) for j in 0..4)) })",
    ),
    ("read by the same sweep", SCRATCH % "sweep(4, 4, |i| { s[i] = s[i] + 1 })"),
    ("no derivative can pass", SCRATCH % "sweep(4, 4, |i| { if i > 0 { s[i] = w } })"),
    ("no derivative can pass", SCRATCH % "sweep(4, 4, |i| { s[i / 2] = w })"),
    ("no derivative can pass", SCRATCH % "sweep(4, 4, |i| { s[claim(c, 0)] += w })"),
    ("overwrites", SCRATCH % "sweep(4, 4, |i| { s[i] = w }); sweep(1, 1, |i| { s[0] = 2 })"),
]:
    fails(message, "check", source(f"import sweeps\n{text}\n"))
