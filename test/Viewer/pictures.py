# What the viewer draws, against `phasec render` and against closed forms.
# RUN: %python %s %t

import io
import json
import shutil
from pathlib import Path

import numpy as np
import scans
from harness import EXAMPLES, close, phasec, source
from PIL import Image
from viewer_client import Client, turned
from viewing import ABOVE, BALL, exact, probe, view


def rendered(model, pose, width, height, *options):
    camera = {"transform_matrix": pose, "camera_angle_x": 0.7}
    Path("one.json").write_text(json.dumps({"w": width, "h": height, "frames": [camera]}))
    phasec("render", model, "--path=one.json", "-o", "frames", *options)
    return np.asarray(Image.open("frames/frame_0000.png"))


ball = source(BALL, "ball.phase")
with view(ball) as process, Client(process.url) as client:
    names = [result["name"] for result in client.kernel["results"]]
    assert names == ["color", "depth", "normal", "hit", "clock", "normals from depth"]
    assert client.kernel["hasTime"] and not client.kernel["isImage"]

    # A height that is no multiple of four, in a frame that is drawn in parts.
    pose = turned(client.scene, 1)
    wanted = rendered(ball, pose, 301, 203)
    assert np.array_equal(exact(client, 301, 203, pose=pose)[1], wanted)
    serial = client.look(301, 203, pose=pose)
    jpeg = client.expect("frame", lambda frame: frame["serial"] == serial and frame["finished"])
    assert np.abs(np.asarray(Image.open(io.BytesIO(jpeg["picture"])), int) - wanted).mean() < 1

    def above(**members):
        return exact(client, 101, 101, pose=ABOVE, **members)

    # Depth is in the data's units.
    color = above(time=0.25, background="black")[1]
    assert list(color[0, 0]) == [0, 0, 0] and list(color[50, 50]) == [128, 64, 64]
    values = probe(client)
    close(values["depth"] + values["normal"], [3.4, 0, 0, 1], 1e-4)
    assert values["hit"] == [1] and values["clock"] == [0.25]
    assert probe(client, 1, 1)["hit"] == [0]

    frame, grey = above(result="depth", colorMap=2, range=[3, 4])
    assert frame["mapped"] and list(grey[50, 50]) == [102] * 3 and list(grey[0, 0]) == [255] * 3
    low, high = above(result="depth")[0]["range"]
    assert 3.4 <= low < 3.45 and 3.7 < high < 4
    frame, viridis = above(result="hit")
    assert frame["range"] == [0, 1]
    assert list(viridis[0, 0]) == [68, 1, 84] and list(viridis[50, 50]) == [253, 231, 37]

    frame, normals = above(result="normal")
    assert frame["range"] == [-1, 1] and list(normals[50, 50]) == [128, 128, 255]
    derived = above(result="normals from depth")[1]
    assert np.abs(derived - normals)[38:63, 38:63].max() < 8
    across = above(result="normal", channel=0, colorMap=2, range=[-1, 1])[1]
    assert np.abs(across[..., 1] - normals[..., 0]).max() <= 1

    cropped = above(background="black", crop={"low": [0, -1, -1], "high": [1, 1, 1]})[1]
    assert np.array_equal(cropped[:, 51:], color[:, 51:])
    close(cropped[:, :50], 0.15 * color[:, :50], 1)

with view(ball, device="cuda-sim") as process, Client(process.url) as client:
    wanted = rendered(ball, ABOVE, 57, 35)
    assert np.abs(exact(client, 57, 35, pose=ABOVE)[1] - wanted).max() <= 1

# An image: a window shows a part of it. NaN is marked, and a failure ends nothing.
ramp = """
kernel render(uv: vec2, time: f32) -> (color: vec3, half: f16) {
    assert(time < 5, "too late")
    return (vec3(uv, 0 * sqrt(0.9 - uv.x)), uv.y)
}"""
with view(source(ramp)) as process, Client(process.url) as client:
    assert client.kernel["isImage"]
    frame, whole = exact(client, 40, 40)
    assert frame["invalid"] == 4 * 40 and list(whole[0, 39]) == [255, 0, 255]
    part = exact(client, 10, 20, window=[0.5, 0.25, 0.25, 0.5])[1]
    assert np.abs(part - whole[10:30, 20:30]).max() <= 1
    close(probe(client, 0, 0)["half"], 10.5 / 40, 1e-3)
    client.look(8, 8, time=6)
    assert "too late" in client.expect("failure")["text"]
    assert np.array_equal(exact(client, 40, 40)[1], whole)

# Splats, from a file.
splat = np.dtype([("position", "f4", 3), ("size", "f4", 3), ("color", "u1", 4), ("turn", "u1", 4)])
cloud, random = np.zeros(50, splat), np.random.default_rng(0)
cloud["position"], cloud["size"] = random.uniform(-1, 1, (50, 3)), 0.1
cloud["color"], cloud["turn"] = random.integers(60, 255, (2, 50, 4))
cloud.tofile("cloud.splat")
with view("cloud.splat") as process, Client(process.url) as client:
    wanted = rendered("cloud.splat", ABOVE, 160, 90)
    assert wanted.std() > 10 and np.array_equal(exact(client, 160, 90, pose=ABOVE)[1], wanted)

# Photographs. The model is right but for a patch of the second, and a mask hides half of that.
scans.fresh()
scans.transforms(each=lambda i: {"mask_path": "mask.png"})
taken, mask = scans.colors(), np.ones((24, 32))
taken[:8, :8] -= 0.1
mask[:4] = 0
scans.save("scan/images/01.png", taken)
scans.save("scan/mask.png", mask)
with view(scans.RAYS, "--data=scan", "--holdout=none") as process, Client(process.url) as client:
    assert [camera["name"] for camera in client.scene["cameras"]] == ["00", "01", "02"]
    assert exact(client, photo=0)[0]["psnr"] > 55
    frame, drawn = exact(client, photo=1)
    assert drawn.shape == (24, 32, 3)
    close(frame["psnr"], -10 * np.log10(0.01 * 32 / 640), 2e-3)
    split = exact(client, photo=1, comparison="photo", split=0.125)[1]
    assert np.array_equal(split[:, :4], drawn[:, :4])
    assert np.array_equal(split[4:, 4:], np.round(255 * taken[4:, 4:]))
    error = exact(client, photo=1, comparison="error", colorMap=2)[1]
    assert error[4:8, :8].min() > 120 and error[:4].max() == 0 and error[8:].max() < 4

# A path is saved where the command line says, opens again, and is one that `render` draws.
with view(ball, "--path=paths/tour.json") as process:
    with Client(process.url) as client:
        assert client.scene["path"] is None
        poses = [ABOVE, turned(client.scene, 2)]
        cameras = [{"transform_matrix": p, "camera_angle_x": 0.7, "time": 0} for p in poses]
        path = {"w": 57, "h": 35, "seconds": 2, "loop": True, "keyframes": cameras}
        client.send("path", **path, frames=cameras, file="elsewhere.json")
        assert client.expect("notice")["text"] == "Saved paths/tour.json"
    with Client(process.url) as client:
        assert client.scene["path"] == path | {"phasec_path": 1}
        assert phasec("render", ball, "--path=paths/tour.json", "-o", "tour")["frames"] == 2
        second = np.asarray(Image.open("tour/frame_0001.png"))
        assert np.array_equal(exact(client, 57, 35, pose=poses[1])[1], second)

        Path("paths/tour.json").write_text("notes")
        client.send("path", **path, frames=cameras)
        assert not client.expect("notice")["ok"]
        assert Path("paths/tour.json").read_text() == "notes"
assert not list(Path().rglob("elsewhere.json"))

shutil.copy(EXAMPLES.parent / "test/Viewer/Inputs/path-1.json", ".")
with view(ball, "--path=path-1.json") as process, Client(process.url) as client:
    assert client.scene["path"]["keyframes"][0]["transform_matrix"] == ABOVE
