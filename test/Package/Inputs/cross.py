"""cross.py FOLDER RUNTIME PLATFORM EMULATOR...: builds the runtime alone for a platform, and
compares programs that link it with the same on this machine, where they link RUNTIME."""

import os
import re
import subprocess
import sys
from pathlib import Path

from harness import EXAMPLES, close, read_model

INPUTS, ROOT = Path(__file__).parent, EXAMPLES.parent
native_runtime, platform, *emulator = sys.argv[2:]
suffix = ".exe" if platform.startswith("windows") else ""
os.environ["CUDA_VISIBLE_DEVICES"] = ""


def shell(*words, cwd="."):
    # Wine's server would hold a pipe open, so the output goes to a file.
    with open("output", "w+") as output:
        status = subprocess.call(list(map(str, words)), cwd=cwd, stdout=output, stderr=output)
        output.seek(0)
        text = output.read()
    assert status == 0, f"{words}:\n{text}"
    return text


def build(source, folder, *options):
    toolchain = ROOT / "tools" / "package" / f"{platform}.cmake"
    options += ("--toolchain", toolchain, f"-DCMAKE_PREFIX_PATH={Path('prefix').resolve()}")
    shell("cmake", "-GNinja", "-S", source, "-B", folder, *options)
    shell("cmake", "--build", folder)


# As little optimisation as will do. With none, MinGW's tools take minutes over the many functions.
quick = ["-DCMAKE_BUILD_TYPE=", f"-DCMAKE_CXX_FLAGS={'-O1' if suffix else '-O0'}"]
shell("cmake", "-GNinja", "-S", ROOT, "--preset", platform, "-B", Path("runtime").resolve(), *quick)
shell("cmake", "--build", "runtime")
shell("cmake", "--install", "runtime", "--prefix", "prefix")

views = ["--orbit=16", "--size=24x24", "--dataset", "--device=cpu"]
shell("phasec", "render", EXAMPLES / "spheres.phase", *views, "-o", "d")
small = ["-Dfinest=64", "-Dlevels=2", "-Dlog2_size=12", "-Dsamples=1024", "-Dwidth=16"]
shell("phasec", "train", EXAMPLES / "ngp.phase", *small, "--data=d", "--steps=200", "-o", "m")

build(EXAMPLES / "embed", "there", f"-DSCENE={Path('m').resolve()}", "-DTARGETS=cpu")
log = shell(*emulator, f"./embed{suffix}", 2, 24, cwd="there")
print(log)

os.mkdir("here")
emit = ["--emit=object", "--target=x86-64-v3", "-o"]
shell("phasec", "./m", "--kernel=render", *emit, "here/scene.o")
shell("phasec", EXAMPLES / "embed/sketch.phase", *emit, "here/sketch.o")
inputs = [EXAMPLES / "embed/main.c", "scene.o", "sketch.o", native_runtime, "-lstdc++", "-lm"]
shell("clang", "-I.", f"-I{ROOT}/include", *inputs, "-o", "embed", cwd="here")
shell("./embed", 2, 24, cwd="here")


def both(name):
    return [list(Path(folder, name).read_bytes()) for folder in ("there", "here")]


for frame in "frame_0000.ppm", "frame_0001.ppm":
    theirs, ours = both(frame)
    assert theirs == ours and len(set(ours)) > 100, frame
# Gradients are summed in an order that follows the width of a vector, so training differs a little.
theirs, ours = both("sketch.ppm")
assert sum(abs(a - b) for a, b in zip(theirs, ours, strict=True)) < len(ours)
assert read_model("there/sketch.safetensors")[0]["training.step"] == 100

# This one links the shared library.
build(INPUTS / "system", "system")
os.mkdir("system/folder")
before = set(os.listdir("system"))
lines = shell(*emulator, f"./system{suffix}", cwd="system").splitlines()
print(*lines, sep="\n")
expected = [
    f"squares: {sum(i * i for i in range(64))} 0",
    "save: 0 ok",
    "step: 4 ok",
    "replace: 4 ok",
    "step: 6 ok",
    "load: 4 ok",
    "no folder: 4 phasec_model_save: cannot write 'absent/m': .+",
    "folder: 4 phasec_model_save: cannot write 'folder': .*(directory|folder)",
    "no file: 4 phasec_model_load: cannot read 'absent': .+",
    r"gpu: 4 phasec_device_open_cuda: no NVIDIA driver was found \((libcuda.so.1|nvcuda.dll): .+",
]
for line, pattern in zip(lines, expected, strict=True):
    assert re.fullmatch(pattern, line), line
(saved,) = set(os.listdir("system")) - before
assert saved == "场 é.safetensors"
close(read_model(f"system/{saved}")[0]["level"], 4)
