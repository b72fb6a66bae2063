# Images keep their depth and range, in each format.
# RUN: %python %s %t

import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
from harness import close, errors_of, fails, phasec, read_model, source
from PIL import Image
from PIL.TiffImagePlugin import AppendingTiffWriter
from scans import fresh, save, transforms

V, U = np.mgrid[:6, :8] + 0.5
ramp = np.dstack([U / 8, V / 6, 0.25 + 0 * U])
painter = source("const top = 1.0\nkernel render(uv: vec2) = top * vec3(uv, 0.25)", "paint.phase")


def score(path, top=1):
    return phasec("eval", painter, f"-Dtop={top}", f"--data={path}")["psnr"]


def linear(srgb):
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def tiff(path, pixels, planar=False):
    """One strip a plane, in the byte order of the array."""
    order = ">" if pixels.dtype.byteorder == ">" else "<"
    planes = [pixels[..., c].tobytes() for c in range(3)] if planar else [pixels.tobytes()]
    starts = [8 + i * len(planes[0]) for i in range(len(planes))]
    lists = b"".join(planes) + struct.pack(f"{order}{2 * len(planes)}I", *starts, *map(len, planes))
    after = 8 + pixels.nbytes
    tags = {256: 8, 257: 6, 258: 8 * pixels.itemsize, 262: 2, 273: after if planar else 8, 277: 3}
    tags |= {279: after + 12 if planar else pixels.nbytes, 284: 1 + planar}
    tags |= {339: " uif".index(pixels.dtype.kind)}
    entries = [
        struct.pack(f"{order}HHII", tag, 4, len(planes) if tag in (273, 279) else 1, value)
        for tag, value in tags.items()
    ]
    head = (b"MM" if order == ">" else b"II") + struct.pack(f"{order}HI", 42, 8 + len(lists))
    Path(path).write_bytes(
        head + lists + struct.pack(f"{order}H", len(tags)) + b"".join(entries) + bytes(4)
    )
    return path


def exr(path, channels, order=0):
    """Floats, without compression; and without the pixels' aspect, as ffmpeg writes it."""

    def attribute(name, kind, value):
        return f"{name}\0{kind}\0".encode() + struct.pack("<I", len(value)) + value

    names = sorted(channels)
    listed = b"".join(name.encode() + struct.pack("<x4i", 2, 0, 1, 1) for name in names) + b"\0"
    window = struct.pack("<4i", 3, -2, 10, 3)
    head = b"v/1\1\2\0\0\0" + attribute("channels", "chlist", listed)
    head += attribute("compression", "compression", b"\0") + attribute(
        "dataWindow", "box2i", window
    )
    head += attribute("displayWindow", "box2i", window) + attribute(
        "lineOrder", "lineOrder", bytes([order])
    )
    head += attribute("screenWindowCenter", "v2f", bytes(8))
    head += attribute("screenWindowWidth", "float", struct.pack("<f", 1)) + b"\0"
    size, step = 32 * len(names), -1 if order else 1
    lines = [
        struct.pack("<2i", y - 2, size)
        + np.array([channels[name][y] for name in names], "<f4").tobytes()
        for y in range(6)
    ]
    starts = len(head) + 48 + (8 + size) * np.arange(6, dtype="<u8")
    Path(path).write_bytes(head + starts[::step].tobytes() + b"".join(lines[::step]))
    return path


words = np.round(65535 * ramp / 100)
assert score(tiff("a.tif", words.astype("<u2")), 0.01) > 99
assert score(tiff("a.tif", words.astype(">u2"), planar=True), 0.01) > 99
assert score(tiff("a.tif", linear(4 * ramp).astype("<f4")), 4) > 99
bright = dict(zip("RGB", np.moveaxis(linear(4 * ramp), -1, 0)))
assert score(exr("a.exr", bright), 4) > 99
assert score(exr("a.exr", bright, order=1), 4) > 99
close(score("a.exr", 5), -10 * np.log10(np.mean(ramp**2)), 1e-4)
layers = {
    f"View.{layer}.{c}": bright[c] * gain
    for c in "RGB"
    for layer, gain in [("AO", 0), ("Combined", 1)]
}
assert score(exr("layers.exr", layers), 4) > 99
fails(
    "not clear which of the EXR's channels",
    "eval",
    painter,
    "--data",
    exr("b.exr", {"p": U, "q": U}),
)

phasec("render", painter, "-Dtop=4", "--size=8x6", "--exr", "-o", "out")
assert score("out/image.exr", 4) > 99

save("a.png", ramp)
for name, mode, options, least in [
    ("b.tif", "RGB", {"compression": "tiff_lzw"}, 55),
    ("b.tif", "RGBA", {"compression": "tiff_adobe_deflate"}, 55),
    ("b.tif", "CMYK", {}, 55),
    ("b.jpg", "CMYK", {"quality": 100}, 48),
]:
    Image.open("a.png").convert(mode).save(name, **options)
    assert score(name) > least, mode
whole = Path("b.tif").read_bytes()
Path("b.tif").write_bytes(whole[:-40])
fails("b.tif: damaged TIFF: the file ends too soon", "eval", painter, "--data=b.tif")
signed = tiff("c.tif", words.astype("<i2"))
fails("a TIFF of 16-bit signed integers; convert", "eval", painter, f"--data={signed}")
# In an X-ray, 0 may be white.
Image.fromarray(np.round(65535 * (1 - U / 8)).astype("<u2")).save("x.tif", tiffinfo={262: 0})
grey = source("kernel render(uv: vec2) = vec3(uv.x)", "grey.phase")
assert phasec("eval", grey, "--data=x.tif")["psnr"] > 99
with AppendingTiffWriter("pages.tif", new=True) as pages:
    for size, kind in ((4, 3), 1), ((8, 6), 0):
        Image.open("a.png").resize(size).save(pages, "TIFF", tiffinfo={254: kind})
        pages.newFrame()
assert score("pages.tif") > 55 and "8x6" in errors_of(0, "eval", painter, "--data=pages.tif")
Image.new("LAB", (8, 6)).save("lab.tif")
fails("lab.tif: its colours are Lab", "eval", painter, "--data=lab.tif")
Image.open("a.png").save("a.gif")
fails("a.gif: it is a GIF image", "eval", painter, "--data=a.gif")

# Training sees the same values: of one image, of posed ones, from a pool, and in whole views.
Image.fromarray(np.full((24, 32), 300, np.uint16)).save("dim.png")
fitter = "import optim\nparam level: f32\ntrain fit({}pixel: vec4) batch 64 with Sgd(0.4) {{ return square(level - pixel.b) }}"


def learned(data, arguments=""):
    Path("m").unlink(missing_ok=True)
    errors_of(
        0, "train", source(fitter.format(arguments)), f"--data={data}", "--steps=30", "-o", "m"
    )
    return read_model("m")[0]["level"]


exr("glare.exr", {c: linear(3 + 0 * U) for c in "RGB"})
for name, level in ("dim.png", 300 / 65535), ("glare.exr", 3):
    close(learned(name), level, 1e-6)
    fresh()
    transforms(each=lambda i, name=name: {"file_path": f"{i}{name}"})
    for i in range(3):
        shutil.copy(name, f"scan/{i}{name}")
    close(learned("scan"), level, 1e-6)
    save("scan/masks/mask.png", U > 4)
    close(learned("scan"), level, 1e-6)
    close(learned("scan", "pixel_center: vec2, "), level, 1e-6)

# A player that takes HD's matrix, as the file says to, shows the frames' colours.
if shutil.which("ffmpeg"):
    flat = source("kernel render(ray: Ray) = vec3(0.1, 0.8, 0.2)")
    phasec("render", flat, "--orbit=2", "--size=16x16", "-o", "frames", "--video=v.mp4")
    shown = subprocess.run(
        "ffmpeg -i v.mp4 -vf scale=in_color_matrix=bt709 -pix_fmt rgb24 -f rawvideo -".split(),
        capture_output=True,
        check=True,
    )
    assert b"bt709" in shown.stderr
    close(np.frombuffer(shown.stdout[:3], np.uint8) / 255, [0.1, 0.8, 0.2], 0.012)
else:
    print("skipped the video: there is no ffmpeg")
