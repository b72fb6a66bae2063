# Kernels on NumPy arrays: any number of items, and errors that show both shapes.
# RUN: %python %s %t

import numpy as np
from harness import close, fails, run, source

program = source("""
kernel f(x: vec3, n: u32) -> (y: vec3, odd: bool) { return (x * f32(n), n % 2 == 1) }
kernel noise() { return random(f32) }
""")
for items in 0, 1, 1_000_003:
    x, n = np.random.default_rng(0).random((items, 3)), np.arange(items) % 7
    got = run(program, "f", x=x, n=n)
    assert (got["y"].shape, got["y"].dtype) == ((items, 3), np.float32)
    close(got["y"], x * n[:, None])
    assert (got["odd"] == n % 2).all()

noise = [run(program, "noise", "--items=5", f"--seed={seed}")["result"] for seed in (0, 1)]
assert len(set(np.concatenate(noise))) == 10

lookup = source("extern table: f32[3]\nkernel f(i: i32) { return table[i] }", "lookup.phase")
close(run(lookup, "f", i=np.array([2, 0]), table=np.array([5, 6, 7]))["result"], [7, 5])

np.save("x.npy", np.zeros((2, 3), np.float32))
np.save("wide.npy", np.zeros((2, 4), np.float32))
np.save("n.npy", np.array([1, 2]))
np.save("long.npy", np.array([1, 2, 3]))
np.save("negative.npy", np.array([1, -2]))
np.save("real.npy", np.array([1.0, 2.0]))
for message, words in [
    ("wide.npy holds f32[2, 4], but 'x' needs f32[items, 3]", "f x=wide.npy n=n.npy"),
    ("real.npy holds f64[2], but 'n' needs u32[items]", "f x=x.npy n=real.npy"),
    ("negative.npy holds i64[2], but 'n' needs u32[items]: ", "f x=x.npy n=negative.npy"),
    ("x.npy has 2 items, but long.npy has 3", "f x=x.npy n=long.npy"),
    ("'f' needs 'n'", "f x=x.npy"),
    ("'f' has no input 'm'; it takes 'x', 'n'", "f x=x.npy m=n.npy"),
    ("absent.npy", "f x=absent.npy"),
    ("test.phase", "f x=test.phase"),
    ("no kernel named 'g'; it has 'f', 'noise'", "g"),
]:
    fails(message, "run", program, *words.split(), "-o", "out")
fails("x.npy/out", "run", program, "noise", "-o", "x.npy/out")
