# Gaussian splats against a rasteriser in NumPy, and their files.
# RUN: %python %s %t

from pathlib import Path

import numpy as np
from harness import (
    EXAMPLES,
    close,
    fails,
    initial_model,
    phasec,
    read_model,
    run,
    source,
    write_model,
)

WIDTH, HEIGHT, FOCAL, COUNT = 44, 27, 40.0, 70
random = np.random.default_rng(2)
cloud = {
    # The top rows of tiles stay empty but for the splat that covers the screen.
    "position": random.uniform([-1.5, -0.7, -3], [1.5, 0.1, -2], (COUNT, 3)),
    "log_size": random.uniform(-3.5, -1.8, (COUNT, 3)),
    "turn": random.normal(size=(COUNT, 4)),
    "opacity": random.uniform(-6, 8, COUNT),
    "color": random.normal(size=(COUNT, 3)),
    "detail": 0.3 * random.normal(size=(COUNT, 12)),
}
# Over the whole screen, behind the camera, in its plane, and far to the side but reaching in.
cloud["position"][:4] = [[0, 0, -2.5], [0, 0, 1], [0.1, 0, 0], [4, 0, -2]]
cloud["log_size"][:4], cloud["opacity"][:4] = [[1.5], [0], [0], [0]], -1


def reference(points):
    """The camera is at the origin, and looks down -z."""
    color, light = np.zeros((len(points), 3)), np.ones(len(points))
    done = np.zeros(len(points), bool)
    for i in np.argsort(-cloud["position"][:, 2]):
        x, y, z = cloud["position"][i] * [1, -1, -1]
        if z <= 0.01:
            continue
        w, *axis = cloud["turn"][i] / np.linalg.norm(cloud["turn"][i])
        cross = np.cross(np.eye(3), axis)
        axes = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * np.exp(cloud["log_size"][i])
        edge = 1.3 * np.array([WIDTH, HEIGHT]) / 2 / FOCAL
        u, v = np.clip([x / z, y / z], -edge, edge)
        seen = FOCAL / z * np.array([[1, 0, u], [0, -1, v]]) @ axes
        gap = points - FOCAL * np.array([x, y]) / z - [WIDTH / 2, HEIGHT / 2]
        q = (gap @ np.linalg.inv(seen @ seen.T + 0.3 * np.eye(2)) * gap).sum(1)
        alpha = np.minimum(np.exp(-q / 2) / (1 + np.exp(-cloud["opacity"][i])), 0.999)
        alpha *= alpha >= 1 / 255
        done |= light * (1 - alpha) <= 1e-4
        alpha *= ~done
        dx, dy, dz = cloud["position"][i] / np.linalg.norm(cloud["position"][i])
        higher = 0.48860251 * np.array([-dy, dz, -dx]) @ cloud["detail"][i][:9].reshape(3, 3)
        rgb = np.maximum(0.5 + 0.28209479 * cloud["color"][i] + higher, 0)
        color += (light * alpha)[:, None] * rgb
        light *= 1 - alpha
    return color + light[:, None]


tensors, metadata = initial_model(f"""
import camera, raster, splats
const pairs = 4096
let cloud = Splats({COUNT}, bands: 2, pairs: pairs)
fn view() = View(Pinhole([[1, 0, 0], [0, 1, 0], [0, 0, 1]], vec3(0), vec2({FOCAL}), vec2({WIDTH}, {HEIGHT}) / 2),
                 Optics(0, vec4(0), vec2(0)), [{WIDTH}, {HEIGHT}])
kernel draw(point: vec2) = cloud.draw(view(), vec3(1))(point)
""")
tensors.update({f"cloud.{name}": part.astype(np.float32) for name, part in cloud.items()})
tensors["cloud.count"][...] = COUNT
model = write_model("cloud.safetensors", tensors, metadata)
points = np.array([(x, y) for x in range(WIDTH) for y in range(HEIGHT)], np.float32) + 0.5
expected = reference(points)
assert expected.std() > 0.1
# With room for each splat only once, the whole screen is one tile.
for options in ["-Dpairs=4096"], ["-Dpairs=200"], [f"-Dpairs={COUNT}"], ["--device=cuda-sim"]:
    close(run(model, "draw", *options, point=points)["color"], expected, 1e-4)

# A black splat darkens the picture by its integral, with the blur of the training views' pixels.
tensors["cloud.count"][...] = 1
tensors["cloud.position"][0], tensors["cloud.log_size"][0] = [0, 0, -2], np.log(0.05)
tensors["cloud.opacity"][0], tensors["cloud.color"][0], tensors["cloud.detail"][0] = 0, -9, 0
for finer in 1, 4:
    tensors["cloud.trained"][:] = finer * FOCAL, 0, 0.5, 0.5, 0.5
    color = run(write_model("dot.safetensors", tensors, metadata), "draw", point=points)["color"]
    close((1 - color[:, 0]).sum(), np.pi * ((0.05 * FOCAL / 2) ** 2 + 0.3 / finer**2), 1e-2)

# Projecting undoes each lens's rays, and its slopes are those of a small step.
lenses = source("""
import camera, raster
kernel f(point: vec2, projection: i32) {
    let eye = Pinhole([[0, 0, 1], [1, 0, 0], [0, 1, 0]], vec3(1, 2, 3), vec2(90, 80), vec2(52, 48))
    let view = View(eye, Optics(projection, vec4(0.1, -0.05, 0.01, 0), vec2(0.01, -0.02) * f32(1 - projection)), [100, 100])
    let (position, step) = (view.optics.ray(eye, point).at(2), vec3(1, -2, 3) / 1000)
    let (seen, slopes) = view.project(position)
    return (seen: seen, predicted: seen + slopes @ step, moved: view.project(position + step).point)
}
""")
corners = np.array([[1, 2], [52, 48], [97, 30]] * 2, np.float32)
got = run(lenses, "f", point=corners, projection=np.repeat([0, 1], 3))
close(got["seen"], corners, 1e-3)
close(got["predicted"] - got["seen"], got["moved"] - got["seen"], 2e-3)

# So it does at the rim of a fisheye of 200 degrees, and in the corner of a strongly barrelled lens.
# Depth becomes the distance along the ray, and nothing folds back in from far outside.
wide = source("""
import camera, raster
kernel f(point: vec2, projection: i32) {
    let eye = Pinhole([[0, 0, 1], [1, 0, 0], [0, 1, 0]], vec3(1, 2, 3), vec2(select(projection == 1, 30, 80)), vec2(50))
    let view = View(eye, Optics(projection, select(projection == 1, vec4(-0.02, 0, 0, 0), vec4(-0.3, 0.07, -0.005, 0)), vec2(0)), [100, 100])
    let position = view.optics.ray(eye, point).at(2)
    return (seen: view.project(position).point, away: view.depth(position) * view.stretch(point),
            outside: view.project(eye.position + eye.rotation @ vec3(3.1, 0, -1)).point.x)
}
""")
rim = np.array([[1, 1], [99, 50], [99, 50], [85, 15], [50, 50]], np.float32)
got = run(wide, "f", point=rim, projection=np.array([0, 0, 1, 1, 1]))
close(got["seen"], rim, 1e-2)
close(got["away"], 2, 1e-4)
assert got["outside"][0] > 110

phasec(
    "render", EXAMPLES / "spheres.phase", "--orbit=16", "--dataset", "--size=32x32", "-o", "data"
)

# The first step's loss is the mean similarity of two pictures that NumPy can make too.
similar = source("""
import optim, raster
const whole = false
param gain: f32 = 1
train fit(pixel_center: vec2) with Sgd(1) {
    let (a, b) = (picture(|p| gain * vec3(sin(p.x * p.y / 9))), picture(|p| vec3(cos(p.x * p.y / 8))))
    return if whole { mean_ssim(a, b) } else { ssim(a, b, i32(pixel_center.x), i32(pixel_center.y)) }
}
""")
centers = np.arange(32) + 0.5
a, b = np.sin(np.outer(centers, centers) / 9), np.cos(np.outer(centers, centers) / 8)
gaps = centers[:, None] - centers
window = np.exp(-(gaps**2) / 4.5) * (abs(gaps) <= 5)
window /= window[16].sum()


def similarity(a):
    ma, mb, aa, bb, ab = (window @ image @ window for image in (a, b, a * a, b * b, a * b))
    means = (2 * ma * mb + 1e-4) / (ma**2 + mb**2 + 1e-4)
    return (means * (2 * (ab - ma * mb) + 9e-4) / (aa - ma**2 + bb - mb**2 + 9e-4)).mean()


slope = (similarity(1.0001 * a) - similarity(0.9999 * a)) / 2e-4
for whole in "-Dwhole=false", "-Dwhole=true":
    loss = phasec("train", similar, whole, "--data=data", "--steps=1", "-o", "similar")["loss"]
    close(loss, similarity(a), 1e-4)
    close((1 - read_model("similar")[0]["gain"]) / slope, 1, 1e-3)

# Training, with growth, and then out to a file and back.
small = ["--data=data", "-Dcapacity=600", "-o", "fit.safetensors"]
phasec("train", EXAMPLES / "gaussians.phase", *small, "--steps=0")
before = phasec("eval", "fit.safetensors", "--data=data")["psnr"]
phasec("train", EXAMPLES / "gaussians.phase", *small, "--steps=600")
after = phasec("eval", "fit.safetensors", "--data=data")["psnr"]
assert after > before + 8
assert phasec("export", "fit.safetensors", "-o", "fit.ply")["splats"] == 600
close(phasec("eval", "fit.ply", "--data=data")["psnr"], after, 1e-3)

header, body = Path("fit.ply").read_bytes().split(b"end_header\n")
names = [line.split()[-1] for line in header.decode().splitlines() if line.startswith("property")]
rest = [f"f_rest_{i}" for i in range(9)]
usual = f"x y z nx ny nz f_dc_0 f_dc_1 f_dc_2 {' '.join(rest)} opacity scale_0 scale_1 scale_2"
assert names == [*usual.split(), "rot_0", "rot_1", "rot_2", "rot_3"]
columns = dict(zip(names, np.frombuffer(body, "<f4").reshape(600, -1).T))
trained = read_model("fit.safetensors")[0]
close(columns["y"], 3 * (trained["cloud.position"][:, 1] - 0.5))
close(columns["scale_2"], trained["cloud.log_size"][:, 2] + np.log(3))
# Green's first harmonic follows all of red's.
close(columns["f_rest_3"], trained["cloud.detail"][:, 1])


def ply(columns, form="binary_little_endian", kind="float", newline="\n", before="", after=""):
    rows = np.stack(list(columns.values()), 1)
    lines = ["ply", f"format {form} 1.0", "comment made by a test", *before.splitlines()]
    lines += [f"element vertex {len(rows)}", *(f"property {kind} {name}" for name in columns)]
    text = newline.join([*lines, *after.splitlines(), "end_header", ""])
    if form == "ascii":
        body = "".join(" ".join(map(str, row)) + newline for row in rows).encode()
    else:
        body = rows.astype(("<>"["big" in form]) + ("f8" if kind == "double" else "f4")).tobytes()
    Path("other.PLY").write_bytes(text.encode() + body)
    return "other.PLY"


# The same splats as other programs write them; the last with harmonics of degree 2.
padded = {
    f"f_rest_{i}": columns[rest[i // 8 * 3 + i % 8]] if i % 8 < 3 else 0 * columns["x"]
    for i in range(24)
}
faces = "element face 0\nproperty list uchar int vertex_indices"
for change, style in [
    ({"filter_3D": columns["x"]}, {"form": "ascii", "newline": "\r\n", "after": faces}),
    ({}, {"form": "binary_big_endian", "kind": "double", "before": "element empty 99999999999"}),
    (padded, {}),
]:
    path = ply(dict(reversed({**columns, **change}.items())), **style)
    close(phasec("eval", path, "--data=data")["psnr"], after, 1e-3)
plain = {name: column for name, column in columns.items() if name not in rest}
phasec("render", ply(plain), "--orbit=1", "--size=16x16", "-o", "plain")

# A distant background, here an unseen one, clips nothing that is near.
far = {name: np.concatenate([column, column]) for name, column in columns.items()}
far["opacity"][600:] = -20
for axis in "xyz":
    far[axis][600:] *= 1000
close(phasec("eval", ply(far), "--data=data")["psnr"], after, 1e-2)


def refused(message, path):
    fails(f"{path}: {message}", "render", path, "--orbit=1", "-o", "refused")


Path("short.ply").write_bytes(Path("fit.ply").read_bytes()[:-5])
refused("vertex 600 of 600: the file is truncated", "short.ply")
Path("short.ply").write_bytes(header)
refused("the file is truncated in its header", "short.ply")
Path("short.ply").write_bytes(header.replace(b"600", b"9" * 18) + b"end_header\n" + body)
refused(f"it counts {'9' * 18} splats, and at most 16777216", "short.ply")
refused("its 1 properties 'f_rest_' are not", ply({**plain, "f_rest_0": columns["x"]}))
refused("its vertices lack the property 'f_dc_0'", ply({name: columns[name] for name in "xyz"}))
refused("600 of its 600 splats are not finite", ply({**plain, "y": np.nan * columns["y"]}))
refused("it holds no splats", ply({name: column[:0] for name, column in plain.items()}))
refused("line 5: a property of type 'half'", ply(plain, kind="half"))
initial_model("")
fails("only a model with one field 'Splats'", "export", "initial.safetensors", "-o", "none.ply")

# Against the interpreter, with every band. `verify` would draw a lens that f32 cannot follow.
fixed = source("""
import camera, optim, raster, splats
let cloud = Splats(600, band_every: 0)
let eye = [1.0, 0, 0, 0, 1, 0, 0, 0, 1, 0.4, 0.6, 2.5, 60, 60, 16, 12]
fn seen(uv) = cloud.draw(View(unpack_camera(eye), unpack_optics(f32[7](0)), [32, 24]), vec3(0.1))(uv * [32, 24])
kernel render(uv: vec2) = seen(uv)
train fit(uv: vec2, weights: vec4) with Sgd() { return dot(weights, vec4(seen(uv).color, seen(uv).depth)) }
""")
for device in "--device=cpu", "--device=cuda-sim":
    assert phasec("verify", fixed, device)["agrees"]
