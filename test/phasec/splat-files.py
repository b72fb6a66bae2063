# Splats in other programs' formats, and export's options.
# RUN: %python %s %t

import gzip
import json
import struct
from pathlib import Path

import numpy as np
from harness import close, errors_of, fails, phasec
from PIL import Image

random = np.random.default_rng(3)
COUNT, C0 = 40, 0.28209479
position, size = random.uniform(-1, 1, (COUNT, 3)), random.uniform(-3, -1, (COUNT, 3))
rgb, alpha = random.uniform(0.1, 0.9, (COUNT, 3)), random.uniform(0.3, 0.9, (COUNT, 1))
turn = random.normal(size=(COUNT, 4))
turn /= np.linalg.norm(turn, axis=1, keepdims=True)
higher = random.uniform(-0.3, 0.3, (COUNT, 3, 8))


def named(stem, values):
    return {f"{stem}{i}": column for i, column in enumerate(values.reshape(COUNT, -1).T)}


def ply(path, comment="", **elements):
    head, body = f"ply\nformat binary_little_endian 1.0\n{comment}", b""
    for element, columns in elements.items():
        kinds = {
            name: {"u1": "uchar", "u4": "uint"}.get(c.dtype.str[1:], "float")
            for name, c in columns.items()
        }
        types = [
            (name, {"uchar": "u1", "uint": "<u4", "float": "<f4"}[kind])
            for name, kind in kinds.items()
        ]
        rows = np.rec.fromarrays(list(columns.values()), dtype=types)
        head += f"element {element} {len(rows)}\n" + "".join(
            f"property {kind} {name}\n" for name, kind in kinds.items()
        )
        body += rows.tobytes()
    Path(path).write_bytes(f"{head}end_header\n".encode() + body)
    return path


def picture(path, pose=((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 4))):
    frames = [{"transform_matrix": np.array(pose).tolist()}]
    Path("path.json").write_text(json.dumps({"w": 32, "h": 32, "fl_x": 40, "frames": frames}))
    phasec("render", path, "--path=path.json", "-o", "out")
    return np.asarray(Image.open("out/frame_0000.png")) / 255


def byte(values):
    return np.clip(np.round(values), 0, 255).astype(np.uint8)


shape = dict(zip("xyz", position.T)) | named("scale_", size) | named("rot_", turn)
shape["opacity"] = np.log(alpha / (1 - alpha))[:, 0]
plain = shape | named("f_dc_", (rgb - 0.5) / C0)
full = plain | named("f_rest_", higher)
matt, shiny = picture(ply("matt.ply", vertex=plain)), picture(ply("shiny.ply", vertex=full))
assert matt.std() > 0.1 and abs(matt - shiny).max() > 0.1

colored = shape | dict(zip(["red", "green", "blue"], byte(255 * rgb).T))
close(picture(ply("a.ply", vertex=colored)), matt, 0.01)
flat = picture(ply("a.ply", vertex=plain | {"scale_2": np.full(COUNT, -30.0)}))
close(picture(ply("a.ply", vertex={k: v for k, v in plain.items() if k != "scale_2"})), flat, 0.005)
spoiled = {
    name: np.append(column, np.nan if name == "rot_1" else 0) for name, column in plain.items()
}
close(picture(ply("a.ply", vertex=spoiled)), matt, 0.005)
assert "1 of its 41 splats is not finite" in errors_of(0, "export", "a.ply", "-o", "clean.ply")

floats = np.hstack([position, np.exp(size)]).astype("<f4", order="C").view(np.uint8)
Path("a.splat").write_bytes(
    np.hstack([floats, byte(255 * rgb), byte(255 * alpha), byte(128 * turn + 128)]).tobytes()
)
close(picture("a.splat"), matt, 0.03)


def packed(parts, bits):
    word = np.zeros(COUNT, np.uint32)
    for part, width in zip(parts.T, bits):
        word = word << width | np.round(part * (2**width - 1)).astype(np.uint32)
    return word


def smallest_three(turn):
    largest = abs(turn).argmax(1)
    signed = turn * np.sign(turn[np.arange(COUNT), largest])[:, None]
    return largest.astype(np.uint32) << 30, np.array(
        [np.delete(q, i) for q, i in zip(signed, largest)]
    )


top, rest = smallest_three(turn)
ends = (
    {"x": (-1, 1), "y": (-1, 1), "z": (-1, 1)}
    | {f"scale_{a}": (-3, -1) for a in "xyz"}
    | dict.fromkeys("rgb", (0.1, 0.9))
)
ply(
    "a.ply",
    chunk={
        f"{end}_{k}": np.array([v[i]], float)
        for k, v in ends.items()
        for i, end in enumerate(["min", "max"])
    },
    vertex={
        "packed_position": packed((position + 1) / 2, [11, 10, 11]),
        "packed_rotation": top | packed(rest / np.sqrt(2) + 0.5, [10] * 3),
        "packed_scale": packed((size + 3) / 2, [11, 10, 11]),
        "packed_color": packed(np.hstack([(rgb - 0.1) / 0.8, alpha]), [8] * 4),
    },
    sh=named("f_rest_", byte(32 * higher + 127.5)),
)
close(picture("a.ply"), shiny, 0.04)

# SPZ has y and z the other way, which changes the signs of some harmonics.
fixed = np.round(4096 * position * [1, -1, -1]).astype("<i4").view(np.uint8).reshape(-1, 4)[:, :3]
turned = turn[:, [1, 2, 3, 0]] * [1, -1, -1, 1]
top, rest = smallest_three(turned)
signs = np.stack([rest < 0, abs(rest) * np.sqrt(2)], -1).reshape(COUNT, 6)
factors = byte(128 * higher * [-1, -1, 1, -1, 1, 1, -1, 1] + 128).transpose(0, 2, 1)
for version, turns in (
    (2, byte(127.5 * (turned[:, :3] * np.sign(turned[:, 3:]) + 1))),
    (3, top | packed(signs, [1, 9] * 3)),
):
    streams = [
        fixed,
        byte(255 * alpha),
        byte(255 * (0.15 * (rgb - 0.5) / C0 + 0.5)),
        byte(16 * (size + 10)),
        turns,
        factors,
    ]
    head = struct.pack("<4s2I4B", b"NGSP", version, COUNT, 2, 12, 0, 0)
    Path("a.spz").write_bytes(gzip.compress(head + b"".join(s.tobytes() for s in streams)))
    assert abs(picture("a.spz") - shiny).mean() < 0.003
# Version 4, with Zstandard's frames of one raw block.
frames = [
    b"\x28\xb5\x2f\xfd\xa0"
    + struct.pack("<I", s.nbytes)
    + struct.pack("<I", s.nbytes << 3 | 1)[:3]
    + s.tobytes()
    for s in streams
]
table = b"".join(struct.pack("<2Q", len(frame), s.nbytes) for frame, s in zip(frames, streams))
Path("a.spz").write_bytes(
    struct.pack("<4s2I4BI12x", b"NGSP", 4, COUNT, 2, 12, 0, 6, 32) + table + b"".join(frames)
)
assert abs(picture("a.spz") - shiny).mean() < 0.003
phasec("export", "shiny.ply", "-o", "b.spz")
assert abs(picture("b.spz") - shiny).mean() < 0.003

# Upright, a scene looks the same from a camera that has turned with it, and in an orbit.
ply("a.ply", "comment Vertical Axis: x\n", vertex=full)
phasec("export", "a.ply", "--upright", "-o", "b.ply")
ordered = np.sort(position, 0)
eye = [0, 0, 4] - (ordered[4] + ordered[36]) / 2
rotation = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
close(picture("b.ply", np.column_stack([rotation, rotation @ eye])), shiny, 0.005)
phasec("render", "b.ply", "--orbit=2", "--size=8x8", "--dataset", "-o", "views")
view = json.loads(Path("views/transforms_test.json").read_text())["frames"][0]["transform_matrix"]
assert abs(view[1][0]) < 1e-9 and view[1][1] < 0

crop = phasec("export", "shiny.ply", "--crop=0,-1,-1,1,1,1", "-o", "b.ply")
assert crop["splats"] == (position[:, 0] > 0).sum()
fails("is no splat within --crop", "export", "shiny.ply", "--crop=5,5,5,6,6,6", "-o", "b.ply")
fails("it holds Gaussian splats, and not a mesh", "eval", "shiny.ply", "--data=shiny.ply")
