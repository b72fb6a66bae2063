# Which text a library module has: the one that a model keeps, or a copy beside the program.
# RUN: %python %s %t %S/../../lib/Stdlib

import sys
from pathlib import Path

from harness import close, errors_of, phasec, read_model, run, source, write_model


def library(name):
    return Path(sys.argv[2], f"{name}.phase").read_text()


# `volume` imports `samplers`, whose `jitter` is 0.5 in a kernel.
program = source("""
import optim, volume
param x: f32
kernel posts() { return even_posts(Ray(vec3(0, 0.1, 0.1), vec3(1, 0, 0)), 2) }
kernel floor_at_zero() { return relu(x - 1) }
train fit() batch 1 with Sgd() { return x }
""")


def posts(path):
    return run(path, "posts")["result"]


usual = posts(program)
shortened = library("samplers").replace("high = 1.0", "high = 0.5")

phasec("train", program, "--steps=0", "-o", "m")
tensors, metadata = read_model("m")
kept = {key.split(".")[2] for key in metadata if key.startswith("phasec.library.")}
assert kept == {"optim", "prelude", "samplers", "volume"}
assert metadata["phasec.library.volume"] == library("volume")
assert errors_of(0, "check", program) == "" and metadata["phasec.compiler"].count(".") == 2

# A model that was made with another library means what it meant, also once it is resumed.
prelude = library("prelude").replace("fn relu(x) = max(x, 0)", "fn relu(x) = max(x, 3)")
older = {"phasec.library.samplers": shortened, "phasec.library.prelude": prelude}
write_model("older", tensors, metadata | older)
for _ in range(2):
    close(posts("older"), usual / 2)
    close(run("older", "floor_at_zero")["result"], [3])
    phasec("train", program, "--steps=0", "--resume", "-o", "older")

# A copy is used by the library too, though the program does not import it; and a model keeps it.
copy = Path(source(shortened, "samplers.phase"))
close(posts(program), usual / 2)
close(posts("m"), usual)
phasec("train", program, "--steps=0", "-o", "copied")
copy.write_text("fn jitter() = 0.5")
assert "samplers.phase takes the place of the library's module" in errors_of(1, "check", program)

# A file that only has the name is no copy, and neither is another program.
for text in "const unrelated = 1", "fn jitter() = 0.1\nkernel f() { return 1 }":
    copy.write_text(text)
    close(posts(program), usual)
close(posts("copied"), usual / 2)

for name in "prelude", "training", "posed_feed":
    copy = Path(source(library(name), f"{name}.phase"))
    assert f"{name}.phase: error: this is a copy" in errors_of(1, "check", program)
    copy.write_text("const seed = 1")
    assert errors_of(0, "check", program) == ""

# A model that an object saved has only hashes. Resuming puts its source back, if the library suits.
hashed = {key: value for key, value in metadata.items() if key.count(".") == 1}
del hashed["phasec.source"], hashed["phasec.path"]
hashed["phasec.digest.source"] = "0"
restore = ["train", program, "--steps=0", "--resume", "-o", "bare"]
write_model("bare", tensors, hashed | {"phasec.digest.library.volume": "0"})
assert "another version of the library's 'volume'" in errors_of(1, *restore)
write_model("bare", tensors, hashed)
phasec(*restore)
close(posts("bare"), usual)
