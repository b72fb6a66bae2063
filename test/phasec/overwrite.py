# Nothing that is hard to make again is replaced unasked.
# RUN: %python %s %t %S/Inputs/tiny.phase

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import EXAMPLES, read_model, source
from PIL import Image

tiny = shutil.copy(sys.argv[2], "tiny.phase")


def call(*words):
    return subprocess.run(["phasec", *map(str, words)], capture_output=True, text=True, check=False)


def succeeds(*words):
    done = call(*words)
    assert done.returncode == 0, f"{words}: {done.stderr}"


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def refused(message, *words):
    before, done = files(), call(*words)
    assert done.returncode == 1 and message in done.stderr, f"{words}: {done.stderr}"
    assert files() == before, words


train = ["train", tiny, "--steps=1", "--device=cpu", "-o"]
Path("m").touch()
succeeds(*train, "m")
os.symlink("m", "link")
Path("notes").write_text("mine\n")
for name in "m", "link":
    refused("already holds a model; give --resume", *train, name)
refused("notes already exists", *train, "notes")
succeeds(*train, "m", "--resume")
assert read_model("m")[0]["training.step"] == 2
succeeds(*train, "m", "--overwrite")
assert read_model("m")[0]["training.step"] == 1

# A build product replaces only its own kind.
object_of = [tiny, "--emit=object", "--target=x86-64"]
for _ in range(2):
    for stage in "phase", "tile", "llvm", "ptx":
        succeeds(tiny, f"--emit={stage}", "-o", "listing")
    succeeds(*object_of, "-o", "a.o", "--depfile=a.d")
for name in "m", "notes", "a.o":
    refused("give --overwrite", tiny, "--emit=ptx", "-o", name)
for name in "m", "notes":
    refused("give --overwrite", *object_of, "-o", name)
    refused("give --overwrite", *object_of, "-o", "a.o", "--depfile", name)
refused("give --overwrite", tiny, "--emit=phase", "-o", source("const x = 1", "other.phase"))
Path("own.h").write_text("int mine;\n")
refused("own.h already exists, and is not a header that phasec wrote", *object_of, "-o", "own.o")
succeeds(*object_of, "-o", "own.o", "--overwrite")

ball = source("kernel surface(x: vec3) -> (distance: f32) { return length(x - 0.5) - 0.3 }")
mesh = ["mesh", ball, "--resolution=4", "--device=cpu", "-o"]
for name in ["ball.ply", "ball.obj", "ball.glb"] * 2:
    succeeds(*mesh, name)
refused("holds a model", *mesh, shutil.copy("m", "model.ply"))
Path("scan.obj").write_text("v 0 0 0\n")
refused("scan.obj already exists", *mesh, "scan.obj")
Path("one.splat").write_bytes(b">" * 32)
for name in ["cloud.ply", "cloud.spz"] * 2:
    succeeds("export", "one.splat", "-o", name)
refused("cloud.ply already exists, and is not a mesh", *mesh, "cloud.ply")
refused(
    "ball.ply already exists, and is not a file of splats", "export", "one.splat", "-o", "ball.ply"
)
refused("holds a model", "tune", tiny, "--record=m")

# Not even --overwrite lets a result replace its input.
double = source("kernel double(x: f32) -> (x: f32) { return 2 * x }")
np.save("x.npy", np.ones(2))
refused("would overwrite the input", "run", double, "double", "x=x.npy", "-o", ".", "--overwrite")

# Frames replace frames, but not a data set's images.
spheres = ["render", EXAMPLES / "spheres.phase", "--device=cpu"]
dataset = [*spheres, "--orbit=9", "--size=8x8", "--dataset", "-o", "d"]
succeeds(*dataset)
refused("d already holds a data set", *dataset)
succeeds(*dataset, "--overwrite")
for _ in range(2):
    succeeds(*spheres, "--data=d", "-o", "d/drawn")
for folder in "d/train", "d/val":
    shutil.copytree("d/test", folder, dirs_exist_ok=True)
    refused("among the images of the data set", *spheres, "--data=d", "-o", folder)
# The frames of a video have the names of an orbit's.
orbit = [*spheres, "--orbit=2", "--size=8x8", "-o", "frames"]
for options in [[], ["--exr"]] * 2:
    succeeds(*orbit, *options)
Image.new("RGB", (8, 8)).save("frames/frame_0001.png")
refused("frame_0001.png already exists, and is not a picture that phasec wrote", *orbit)

flat = source("""
import optim
param tint: vec3
kernel render(uv: vec2) { return tint }
train fit(pixel: vec4) batch 4 with Sgd() { return sum(square(tint - pixel.rgb)) }
""")
shutil.copy(min(Path("d/test").iterdir()), "image.png")
succeeds("train", flat, "--data=image.png", "--steps=1", "--device=cpu", "-o", "flat")
refused("the image that the model was trained on", "render", "flat", "-o", ".")

# A killed writer's temporary file goes, and a live one's stays.
dead, live = Path(".phasec-4000000-0"), Path(f".phasec-{os.getpid()}-0")
for path in dead, live, Path(".phasec-notes"):
    path.write_text("half")
with open(live) as held:
    fcntl.flock(held, fcntl.LOCK_EX)
    succeeds(*train, "next")
assert sorted(Path().glob(".phasec-*")) == sorted([live, Path(".phasec-notes")])

# make reads each path of a depfile as it is, and so rebuilds only when one has changed.
for folder in Path(r"a b#$c:d=e;f\ g"), Path("[1]*|"):
    folder.mkdir()
    module = Path(source("const k = 2", folder / "k.phase"))
    main = source("import k\nkernel f() { return k }", folder / "main.phase")
    succeeds(main, "--emit=object", "--target=x86-64", "-o", folder / "f.o", "--depfile=f.d")
    Path("Makefile").write_text(Path("f.d").read_text() + "\t@true\n")
    assert subprocess.run(["make", "-q"], check=False).returncode == 0
    os.utime(module, (2**33, 2**33))
    assert subprocess.run(["make", "-q"], check=False).returncode == 1
