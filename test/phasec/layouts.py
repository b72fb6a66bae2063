# Where a capture keeps its masks, points, images and further arrays, and how it is split.
# RUN: %python %s %t

import shutil
from pathlib import Path

import numpy as np
from harness import close, errors_of, fails, phasec, read_model, source
from PIL import Image
from scans import PINHOLE, RAYS, X, Y, colmap, colors, fresh, save, transforms


def score(*options, data="scan"):
    return phasec("eval", RAYS, f"--data={data}", *options)["psnr"]


def train(program, *options, steps=40):
    Path("m").unlink(missing_ok=True)
    said = errors_of(0, "train", program, "--data=scan", f"--steps={steps}", "-o", "m", *options)
    return read_model("m")[0], said


# A disc is spoiled, and masked in each usual way.
kept = np.hypot(X - 13, Y - 11) > 7
spoiled = np.where(kept[..., None], colors(), [1, 0, 1])
for name, mask, describe in [
    ("masks/{:02}.png", kept, transforms),
    ("Mask/{}.png", kept / 255, colmap),
    ("masks/{:02}.png.png", np.dstack([np.ones((24, 32, 3)), kept]), colmap),
    ("masks/{:02}_mask.png", np.dstack([np.zeros((24, 32, 3)), kept]), transforms),
    ("masks/{:02}.jpg", kept, colmap),
    ("images/{:02}.png.mask.png", kept, colmap),
    ("images/mask-{:02}.tif", kept, transforms),
    ("images/dynamic_mask_{:02}.png", ~kept, transforms),
    ("images/mask{:02}.png", kept, colmap),
    ("image_masks/{:02}.jfif", kept, transforms),
    ("images/_mask/{:02}.png", kept, colmap),
    ("images/.mask/{:02}.png", kept, transforms),
    ("sparse/masks/{:02}.png", kept, colmap),
    ("{:02}_mask.png", kept, colmap),
    ("mask.png", kept, transforms),
    ("masks/mask.png", kept, colmap),
]:
    fresh(spoiled)
    describe()
    for i in range(3):
        save("scan/" + name.format(i), mask)
    assert score() > 55, name
assert score("--masks=none") < 25
assert "masks for 1 of the 1 images" in errors_of(0, "eval", RAYS, "--data=scan")
save("scan/masks/other.png", kept)
fails("other.png looks like a mask, but matches no image; ", "eval", RAYS, "--data=scan")
save("scan/images/other.png", spoiled)
shutil.move("scan/masks", "elsewhere")
assert score("--masks=elsewhere") > 55
fresh(np.dstack([spoiled, kept]))
colmap()
assert score("--masks=alpha") > 55

# A file may name masks for all frames, or for some.
shutil.move("elsewhere", "scan/own")
for i in range(3):
    save(f"scan/images/{i:02}.png", spoiled)
transforms(mask_path="own/mask.png")
assert score() > 55
save("scan/masks/00.png", kept)
transforms(each=lambda i: {"mask_path": "own/mask.png" if i else ""})
assert score() > 55

# Noise is told by a file's contents, and what may be a mask is not passed over in silence.
fresh(spoiled)
colmap()
save("scan/sky_masks/00.png", kept, format="JPEG", quality=20)
assert "--masks scan/sky_masks ignores" in errors_of(0, "eval", RAYS, "--data=scan")
assert score("--masks=scan/sky_masks") > 55
for name in "00_mask_0.png", "00.mask.bmp":
    save(f"scan/images/{name}", kept)
    fails(f"{name} looks like a mask", "eval", RAYS, "--data=scan")
    Path(f"scan/images/{name}").unlink()

# Each camera of a rig has a mask of its own for all of its images.
# Where each has a folder of its own, the images' names are all alike too.
for name in [
    "images/{}/mask.png",
    "masks/{}/mask.png",
    "masks/{}/00.png",
    "masks/images/{}/00.png",
    "images/{}/00_mask.png",
    "images/{}/masks/00.png",
    "images/{}/masks/mask.png",
]:
    fresh(count=0)
    for i, mask in enumerate([kept, ~kept]):
        save(f"scan/images/{i}/00.png", np.where(mask[..., None], colors(), 0))
        save("scan/" + name.format(i), mask)
    transforms(count=2, each=lambda i: {"file_path": f"images/{i}/00.png"})
    assert (
        min(
            view["psnr"] for view in phasec("eval", RAYS, "--data=scan", "--holdout=none")["scores"]
        )
        > 55
    )
# The mask of one folder is not that of the images above it.
fresh(count=1)
save("scan/left/00.png", colors())
shutil.move("scan/images/00.png", "scan")
save("scan/masks/left/mask.png", kept)
transforms(count=2, each=lambda i: {"file_path": ["00.png", "left/00.png"][i]})
masks = [frame["mask"] for frame in phasec("cameras", "--data=scan")["frames"]]
assert not masks[0] and masks[1] == "scan/masks/left/mask.png", masks

# Masks are not passed over for their format, nor because the images are elsewhere.
fresh(spoiled)
colmap()
save("scan/masks/00.bmp", kept)
fails("00.bmp looks like a mask, but masks must be PNG", "eval", RAYS, "--data=scan")
save("scan/masks/00.png", kept)
shutil.move("scan/images", "moved")
assert score("--images=moved", data="scan/sparse/0") > 55
fails("render --path needs none", "render", RAYS, "--data=scan", "-o", "posed")
assert phasec("render", RAYS, "--path=scan", "-o", "posed")["frames"] == 3
close(np.asarray(Image.open("posed/frame_0002.png")) / 255, colors(), 3e-3)

# The largest reconstruction is taken, unless another is named.
fresh(count=9)
colmap(count=2)
colmap(count=9, place="sparse/1")
assert len(phasec("cameras", "--data=scan")["frames"]) == 9
assert len(phasec("cameras", "--data=scan/sparse/0/")["frames"]) == 2
assert score(data="scan/sparse/0") > 55
colmap(count=10, place="sparse")
save("scan/images/09.png", colors())
assert len(phasec("cameras", "--data=scan")["frames"]) == 10
shutil.move("scan/images", "photos")
# A folder of images beside the capture is not the capture's.
shutil.copytree("photos", "images")
fails("cannot read 'scan/00.png'", "eval", RAYS, "--data=scan")
assert score("--images=photos", data="scan/sparse/1") > 55
transforms(count=9)
report = phasec("eval", RAYS, "--data=scan", "--images=photos", "--holdout=4")
assert [Path(each["image"]).name for each in report["scores"]] == ["00.png", "04.png", "08.png"]
close(np.mean([each["psnr"] for each in report["scores"]]), report["psnr"])

# No score is given for frames that are trained on.
counter = source("""
import optim
param seen: f32[4]
kernel render(ray: Ray) = vec3(0)
train fit(frame: i32) batch 256 with Sgd(rate: 0.4) { return square(seen[frame] - 1) }
""")
fresh()
transforms(name="transforms_train.json")
transforms(name="transforms_test.json", count=1)
fails("00.png is a test frame and a training frame too", "eval", RAYS, "--data=scan")
assert phasec("eval", RAYS, "--data=scan", "--holdout=2")["views"] == 2
fresh()
transforms()
close(train(counter, "--holdout=none")[0]["seen"], [1, 1, 1, 0], 1e-3)
assert "it has seen the held-out frames" in errors_of(0, "eval", "m", "--data=scan")
transforms(each=lambda i: {"transform_matrix": np.eye(4).tolist()})
assert "all cameras are at one place" in errors_of(0, "cameras", "--data=scan")

# Points reach the splats from any of their files.
starter = source("""
import optim, posed_feed
param first: f32[6] = |i| points[0][i]
train fit(pixel_center: vec2) with Sgd(0) { return sum(first) }
""")
cloud = "ply\nformat ascii 1.0\nelement vertex 1\n" + "".join(
    f"property {kind} {name}\n"
    for kind, name in zip(["float"] * 3 + ["uchar"] * 3, ["x", "y", "z", "red", "green", "blue"])
)
for name, describe in [
    ("own.ply", lambda: transforms(ply_file_path="own.ply")),
    ("sparse/0/points3D.ply", colmap),
    ("points3D.ply", colmap),
]:
    fresh()
    describe()
    Path("scan", name).write_text(cloud + "end_header\n1 0 5 255 51 0\n")
    tensors, said = train(starter, steps=1)
    assert f"1 point from scan/{name}" in said, said
    close(tensors["first"], [0.5, 0.5, 0.5, 1, 0.2, 0])

# Further arrays arrive by name, whether pixels come from images, from a pool or as whole views.
fresh()
for i in range(3):
    Path("scan/depths").mkdir(exist_ok=True)
    Image.fromarray(np.full((12, 16), 2000 + 1000 * i, np.uint16)).save(f"scan/depths/{i:02}.png")
    np.save(f"scan/images/{i:02}.normal.npy", colors())
np.save("scan/code.npy", np.arange(6, dtype=np.int16).reshape(3, 2) - 3)
transforms(each=lambda i: {"exposure": i / 4}, aabb=[[0, 0, 0], [10, 10, 10]])
extras = """
import optim, raster
param learned: f32[2, 5]
train fit({}, pixel: vec4, frame: i32, depth: f32, normal: vec3, exposure: f32, code: vec2) batch 256 with Sgd(rate: 0.4) {{
    let ahead = 2 * normal.z - 1
    return sum(square(learned[frame] - concat(depth * ahead, distance(normal, pixel.rgb), exposure, code)))
}}
"""
expected = [[0.3, 0, 0.25, -1, 0], [0.4, 0, 0.5, 1, 2]]
for masked in False, True:
    if masked:
        save("scan/masks/01.png", kept)
    for argument in "ray: Ray", "pixel_center: vec2":
        close(train(source(extras.format(argument)))[0]["learned"], expected, 3e-3)
gaps = colors()
gaps[20, 30, 1] = np.nan
np.save("scan/images/02.normal.npy", gaps)
fails("02.png: 'normal' is NaN at pixel 30, 20", "train", "test.phase", "--data=scan", "-o", "none")
tensors, said = train("test.phase", "--non-finite=drop")
assert "leaving out 1 pixel" in said and "skipped" not in said
close(tensors["learned"], expected, 3e-3)
Path("scan/images/02.normal.npy").unlink()
fails("frame 2: it has no 'normal'", "train", "test.phase", "--data=scan", "-o", "none")

# Whole views of different sizes, with masks: only what counts is learned.
fresh(np.where(kept[..., None], 0.4, [1, 0, 1]))
save("scan/masks/01.png", kept)
save("scan/images/02.png", np.full((30, 20, 3), 0.4))
transforms(each=lambda i: {"w": 20, "h": 30} if i == 2 else {})
whole = source("""
import losses, optim, raster
param drawn: f32
param own: f32
param size: f32[2, 2]
train fit(pixel_center: vec2, pixel: vec4, frame: i32) with Sgd(rate: 0.2) {
    let (image, photo) = (picture(|point| vec3(drawn)), photograph(background))
    let (x, y) = (i32(pixel_center.x), i32(pixel_center.y))
    return l2(image(x + 1, y), photo(x + 1, y)) + square(own - pixel.g) + sum(square(size[frame] - f32(trained_view().size)))
}
""")
tensors = train(whole, steps=60)[0]
close([tensors["drawn"], tensors["own"]], 0.4, 1e-4)
close(tensors["size"], [[32, 24], [20, 30]], 1e-4)

# A path needs no images, and may be nerfstudio's.
fresh()
transforms(count=2, name="path.json", each=lambda i: {"file_path": "absent.png"})
assert phasec("render", RAYS, "--path=scan/path.json", "-o", "flight")["frames"] == 2
close(np.asarray(Image.open("flight/frame_0001.png")) / 255, colors(), 3e-3)
Path("viewer.json").write_text(f"""{{"render_width": 32, "render_height": 24, "camera_path": [
{{"fov": {np.degrees(2 * np.arctan(0.4))}, "camera_to_world": [1,0,0,1, 0,0,-1,0, 0,1,0,0, 0,0,0,1]}}]}}""")
phasec("render", RAYS, "--path=viewer.json", "-o", "flight")
close(
    np.asarray(Image.open("flight/frame_0000.png")) / 255,
    colors(PINHOLE[..., [0, 2, 1]] * [1, 1, -1]),
    3e-3,
)
# With the data, that camera is the last of the capture, whose up nerfstudio turns to z.
transforms()
placed = source("kernel render(ray: Ray) = 0.5 + 0.5 * ray.direction * (ray.origin.x - 0.5) * 1.5")
phasec("render", placed, "--path=viewer.json", "--data=scan", "-o", "flight")
close(np.asarray(Image.open("flight/frame_0000.png")) / 255, colors(), 3e-3)
# A list of frames is in the capture's coordinates already.
phasec("render", RAYS, "--path=scan/path.json", "--data=scan", "-o", "flight")
close(np.asarray(Image.open("flight/frame_0000.png")) / 255, colors(), 3e-3)
