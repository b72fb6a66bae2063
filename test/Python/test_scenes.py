"""Data sets, and a model's pictures, scores, meshes and splats, against the command line's."""

import json
import pickle
import shutil

import numpy as np
import phasec
import pytest
from helpers import DEVICES, EXAMPLES, command, defines, error_of, tensors_of

NGP = {"finest": 64, "levels": 4, "log2_size": 12}
BALL = """
kernel render(ray: Ray, background: vec3) -> (color: vec3, depth: f32, origin: vec3, way: vec3) {
    let to = vec3(0.5) - ray.origin
    let along = dot(to, ray.direction)
    let inside = 0.04 - dot(to, to) + along * along
    return (select(inside > 0, vec3(tint, 0, 0), background), select(inside > 0, along - sqrt(abs(inside)), 0),
            ray.origin, ray.direction)
}
kernel surface(x: vec3) -> (distance: f32) { return (distance: length(x - 0.5) - 0.2) }
extern tint: f32
"""


@pytest.fixture(scope="module")
def moved(spheres, tmp_path_factory):
    """The same pictures, of a scene that is 7 times as large and far from the origin."""
    folder = shutil.copytree(spheres, tmp_path_factory.mktemp("data") / "moved")
    for path in folder.glob("*.json"):
        poses = json.loads(path.read_text())
        for frame in poses["frames"]:
            for row, shift in zip(frame["transform_matrix"], (100, -40, 9), strict=False):
                row[3] = 7 * row[3] + shift
        poses |= {"scale": 1 / 21, "offset": [0.5 - x / 21 for x in (100, -40, 9)]}
        path.write_text(json.dumps(poses))
    return folder


def test_a_model_matches_the_command_lines(moved, tmp_path):
    data, path = phasec.Dataset(moved), tmp_path / "a.safetensors"
    assert (len(data.cameras), len(data.held_out.images)) == (14, 2)
    np.testing.assert_allclose(data.transform.to_world([0.5] * 3), [100, -40, 9])
    model = phasec.compile(EXAMPLES / "ngp.phase", NGP, "cpu")
    history = model.train(data, steps=100, deterministic=True, bar=False)
    words = EXAMPLES / "ngp.phase", *defines(NGP), "--data", moved, "-o", path
    report = command("train", *words, "--steps=100", "--deterministic")
    assert history["step"][-1] == model.steps == 100 and model.progress == 1
    assert history["loss"][-1] == pytest.approx(report["loss"], rel=1e-6)
    for name, tensor in tensors_of(path).items():
        np.testing.assert_array_equal(model.tensors[name], tensor, name)

    scores, expected = model.evaluate(data), command("eval", path, "--data", moved)
    assert scores["psnr"] == pytest.approx(expected["psnr"], rel=1e-6) and scores["psnr"] > 15
    assert scores["scores"][1]["ssim"] == pytest.approx(expected["scores"][1]["ssim"], rel=1e-6)

    # A loaded model knows its data's coordinates.
    loaded, camera = phasec.load(path, device="cpu"), data.held_out.cameras[0]
    picture, photo = loaded.render(camera), data.held_out.images[0] / 255
    truth = photo[..., :3] * photo[..., 3:] + 1 - photo[..., 3:]
    psnr = -10 * np.log10(np.square(picture.color.clip(0, 1) - truth).mean())
    assert psnr == pytest.approx(scores["scores"][0]["psnr"], abs=1e-3)
    origins, directions = camera.rays()
    called = loaded.render((loaded.transform.to_cube(origins), directions), [1, 1, 1])
    assert error_of(called.color, picture.color) < 1e-3
    assert error_of(21 * called.depth, picture.depth) < 1e-3
    radii = [np.linalg.norm(each.pose[:, 3] - [100, -40, 9]) for each in loaded.orbit(3)]
    np.testing.assert_allclose(radii, 28, rtol=1e-3)


@pytest.mark.parametrize("device", DEVICES)
def test_a_picture_has_every_result(device):
    model = phasec.compile(BALL, device=device)
    camera = phasec.Camera.look_at([0, -4, 0], width=9, height=7)
    with pytest.raises(phasec.Error, match=r"assign model.tensors\['tint'\]"):
        model.render(camera)
    for tint in 0.25, 0.5:
        model.tensors["tint"] = tint
        picture = model.render(camera=camera, background="black")
        assert picture.color[3, 4].tolist() == [tint, 0, 0] and not picture.color[0, 0].any()
    # The cube's side is 3, so the radius is 0.6.
    assert picture.depth[3, 4] == pytest.approx(3.4, abs=1e-4)


@pytest.mark.parametrize(
    "projection", ["perspective", "fisheye", "equirectangular", "orthographic"]
)
def test_a_cameras_rays_are_those_that_are_drawn(projection):
    model = phasec.compile(BALL, device="cpu", externs={"tint": 1})
    pose = phasec.Camera.look_at([1, -4, 2]).pose
    radial = (0.05, 0.01) if projection in ("perspective", "fisheye") else ()
    camera = phasec.Camera(10, 6, pose, (9, 8), (4.5, 3.25), projection, radial)
    picture, (origins, directions) = model.render(pickle.loads(pickle.dumps(camera))), camera.rays()
    assert error_of(picture.way, directions) < 1e-4
    assert error_of(picture.origin, model.transform.to_cube(origins)) < 1e-4


def test_a_mesh_is_in_the_datas_coordinates(tmp_path):
    model, path = phasec.compile(BALL, device="cpu"), tmp_path / "ball.ply"
    vertices, triangles, colors = model.mesh(path, resolution=24, crop=[[-1] * 3, [1] * 3])
    np.testing.assert_allclose(np.linalg.norm(vertices, axis=1), 0.6, atol=0.01)
    assert colors is None and len(vertices) - len(triangles) // 2 == 2
    assert f"element face {len(triangles)}".encode() in path.read_bytes()
    path.write_text("mine")
    with pytest.raises(phasec.Error, match="overwrite=True"):
        model.mesh(path)
    assert path.read_text() == "mine"


def test_splats_start_from_points_and_are_exported(spheres, tmp_path):
    files, points = phasec.Dataset(spheres), np.random.default_rng(0).normal(0, 0.4, (200, 3))
    shift = np.array([30, 0, 0])
    cameras = [
        phasec.Camera(24, 24, each.pose + np.outer(shift, [0, 0, 0, 1]), each.focal)
        for each in files.cameras
    ]
    data = phasec.Dataset.from_images(files.images, cameras, points=points + shift, holdout=7)
    assert len(data.cameras) == 12 and len(data.held_out.cameras) == 2
    model = phasec.compile(EXAMPLES / "gaussians.phase", {"capacity": 256}, "cpu")
    model.train(data, steps=0, bar=False)
    start = model.transform.to_world(model.parameters["cloud.position"][:200])
    np.testing.assert_allclose(start, points + shift, atol=1e-4)
    before = model.evaluate(data)["psnr"]
    model.train(data, steps=60, bar=False)
    assert model.evaluate(data)["psnr"] > before + 2

    assert model.export(tmp_path / "a.ply") == model.tensors["cloud.count"]
    again = phasec.load(tmp_path / "a.ply", device="cpu")
    assert error_of(again.render(cameras[3]).color, model.render(cameras[3]).color) < 1e-2

    parallel = phasec.Camera(24, 24, cameras[0].pose, projection="orthographic")
    with pytest.raises(phasec.Error, match="cannot draw an orthographic view"):
        model.render(parallel)
    with pytest.raises(phasec.Error, match="whole views, and it is orthographic"):
        model.train(phasec.Dataset.from_images(files.images[:1], [parallel]), steps=1)


def test_a_kernel_keeps_its_name():
    model = phasec.compile("kernel mesh(x: f32) { return 2 * x }", device="cpu")
    assert model.mesh(4) == 8


CAMERA, IMAGE = phasec.Camera(4, 3), np.zeros((3, 4, 3), np.uint8)


@pytest.mark.parametrize(
    "call, kind, message",
    [
        (lambda m: phasec.Dataset("absent"), phasec.Error, "absent: there is no such"),
        (lambda m: phasec.Dataset(3), TypeError, "must be a path"),
        (lambda m: phasec.Dataset(".", downscale=0), ValueError, "from 1 to 65536"),
        (lambda m: phasec.Dataset({"x": ["a"]}), TypeError, "'x' must be an array of numbers"),
        (lambda m: phasec.Dataset({"x": [1]}).cameras, TypeError, "holds named arrays"),
        (lambda m: phasec.Dataset.from_images([IMAGE] * 2, [CAMERA]), ValueError, "but 2 images"),
        (lambda m: phasec.Dataset.from_images([IMAGE[1:]], [CAMERA]), ValueError, r"\[3, 4\], not"),
        (lambda m: phasec.Dataset.from_images(IMAGE.astype(int)), TypeError, "uint8, uint16 or"),
        (lambda m: phasec.Dataset.from_images(IMAGE + np.nan), ValueError, "must be finite"),
        (lambda m: phasec.Camera(4, 3, np.eye(3)), ValueError, r"\[3, 4\] or \[4, 4\]"),
        (lambda m: phasec.Camera(4, 3, np.zeros((3, 4))), ValueError, "three axes"),
        (lambda m: phasec.Camera(1 << 30, 1 << 30), ValueError, "1073741824"),
        (lambda m: phasec.Camera.look_at([0, 0, 2]), ValueError, "along `up`"),
        (lambda m: m.render(CAMERA, background="red"), ValueError, "'black' or 'white'"),
        (lambda m: m.render(CAMERA, kernel="other"), phasec.Error, "no kernel named 'other'"),
        (lambda m: m.evaluate({"x": [1]}), ValueError, "only images or a mesh"),
        (lambda m: m.mesh("a.stl"), ValueError, "must end in .ply"),
        (lambda m: m.mesh(crop=[1, 1, 1, 0, 0, 0]), ValueError, "a low and a high corner"),
        (lambda m: m.export("absent/a.ply"), phasec.Error, "absent/a.ply"),
        (lambda m: m.export("a.ply"), phasec.Error, "one field 'Splats'"),
    ],
)
def test_faults(call, kind, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kind, match=message):
        call(phasec.compile(BALL, device="cpu", externs={"tint": 1}))
