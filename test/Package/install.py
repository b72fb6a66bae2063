# An installed and moved package: examples/embed, CMake's rebuilds, pkg-config and the JIT library.
# RUN: %python %s %t

import os
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
from harness import phasec, read_model


def shell(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{words}:\n{done.stdout}{done.stderr}"
    return done.stdout


def read_png(path, size):
    raw, data, at = Path(path).read_bytes(), b"", 8
    while at < len(raw):
        (length,) = struct.unpack(">I", raw[at : at + 4])
        data += raw[at + 8 : at + 8 + length] * (raw[at + 4 : at + 8] == b"IDAT")
        at += length + 12
    rows = np.frombuffer(zlib.decompress(data), np.uint8).reshape(size, -1).astype(int)
    stored = rows[:, 1:].reshape(size, size, -1)
    image = np.zeros((size + 1, size + 1, stored.shape[2]), int)
    for y, x, c in np.ndindex(stored.shape):
        left, up, corner = image[y + 1, x, c], image[y, x + 1, c], image[y, x, c]
        paeth = min((left, up, corner), key=lambda near: abs(left + up - corner - near))
        guess = [0, left, up, (left + up) // 2, paeth][rows[y, 0]]
        image[y + 1, x + 1, c] = (stored[y, x, c] + guess) % 256
    return image[1:, 1:, :3]


def read_ppm(path, size):
    return np.frombuffer(Path(path).read_bytes()[-3 * size * size :], np.uint8).astype(int)


build = Path(shutil.which("phasec")).parents[1]
shell("cmake", "--install", build, "--prefix", "staged")
prefix = Path("staged").rename("moved here").resolve()
lib = next(prefix.glob("**/libphasec_runtime.a")).parent
for path in [*lib.glob("cmake/*/*"), *lib.glob("pkgconfig/*")]:
    assert str(build.parent) not in path.read_text(), path
os.environ["PATH"] = f"{prefix}/bin:{os.environ['PATH']}"
os.environ["CUDA_VISIBLE_DEVICES"] = ""

for name in "libphasec_runtime.a", "libphasec_runtime.so":
    shell("llvm-strip", "--strip-unneeded", lib / name, "-o", "stripped")
    assert os.path.getsize("stripped") <= 2_000_000, name
for name in "libphasec_runtime.so", "libphasec_jit.so":
    exported = shell("llvm-nm", "--dynamic", "--defined-only", "-j", lib / name).split()
    assert all(symbol.startswith("phasec_") for symbol in exported), name

examples = shutil.copytree(prefix / "share/phasec/examples", Path("examples"))
phasec("render", examples / "spheres.phase", "--orbit=16", "--size=24x24", "--dataset", "-o", "d")
small = ["-Dfinest=64", "-Dlevels=2", "-Dlog2_size=12", "-Dsamples=1024", "-Dwidth=16"]
phasec("train", examples / "ngp.phase", *small, "--data=d", "--steps=200", "-o", "m")
phasec("render", "m", "--orbit=3", "-o", "orbit")

imported = examples / "embed/extra.phase"
imported.write_text("const unused = 1\n")
with open(examples / "embed/sketch.phase", "a") as sketch:
    sketch.write("import extra\n")
options = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DSCENE={os.path.abspath('m')}", "-DTARGETS=cpu"]
options += ["-DCMAKE_C_COMPILER=clang", "-DCMAKE_C_FLAGS=-std=c99 -Wall -Wextra -pedantic -Werror"]
shell("cmake", "-GNinja", "-S", examples / "embed", "-B", "embed", *options)
shell("ninja", "-C", "embed")
assert "no work to do" in shell("ninja", "-C", "embed")
imported.touch()
assert re.findall("model (.*)", shell("ninja", "-C", "embed", "-n")) == ["sketch"]

log = shell("embed/embed", 3, 24)
print(log)
for first, last in re.findall(r"from (\S+) to (\S+)", log):
    assert float(last) < float(first) / 2
for frame in range(3):
    expected = read_png(f"orbit/frame_{frame:04}.png", 24).ravel()
    assert expected.std() > 20
    assert abs(read_ppm(f"frame_{frame:04}.ppm", 24) - expected).max() <= 1
assert abs(read_ppm("sketch.ppm", 24) - expected).mean() < 8
assert read_model("sketch.safetensors")[0]["training.step"] == 150
phasec("render", "sketch.safetensors", "--kernel=draw", "--size=24x24", "-o", "redrawn")
assert abs(read_png("redrawn/image.png", 24).ravel() - read_ppm("sketch.ppm", 24)).max() <= 1

# pkg-config's output cannot hold a space.
lib = prefix.rename("moved").resolve() / lib.relative_to(prefix)
os.environ["PKG_CONFIG_PATH"] = f"{lib}/pkgconfig"
os.environ["LD_LIBRARY_PATH"] = str(lib)
models = [word for name in ("scene", "sketch") for word in (f"-Iembed/{name}.phasec", f"-l{name}")]
flags = shell("pkg-config", "--cflags", "--libs", "phasec-runtime").split()
shell("clang", examples / "embed/main.c", "-Lembed", *models, *flags, "-o", "shared")
assert shell("./shared", 3, 24).splitlines()[:2] == log.splitlines()[:2]

flags = shell("pkg-config", "--cflags", "--libs", "phasec-runtime-static").split()
shell("clang", examples / "embed/main.c", "-Lembed", *models, *flags, "-o", "static")
assert "phasec" not in shell("ldd", "static")
assert str(examples).encode() not in Path("embed/sketch.phasec/sketch.o").read_bytes()

flags = shell("pkg-config", "--cflags", "--libs", "phasec-jit").split()
shell("clang", Path(__file__).parent / "Inputs/jit.c", *flags, "-o", "jit")
assert shell("./jit").splitlines()[:3] == [
    "(x: f32) -> (result: f32)",
    "6 12",
    "phasec_model_compile: source.phase:2:31: error: unknown name 'gain' [unknown-name]",
]
shutil.rmtree("moved")
