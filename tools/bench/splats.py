#!/usr/bin/env python3
"""Compares phasec with gsplat on one view of a trained cloud: image, gradients and time."""

import argparse
import json
import math
import statistics
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from cases import EXAMPLES
from PIL import Image
from suite import read_tensors

PARTS = ["position", "log_size", "turn", "opacity", "color", "detail"]
# `time` has no optimiser, as gsplat has none. In `learn`, the velocity is the gradient.
PROGRAM = """
import losses, optim, raster, splats
const capacity = 1
let cloud = Splats(capacity, grow_every: 1 << 20, band_every: 0)
kernel render(pixel_center: vec2) = cloud.draw(shown_view(), vec3(1))(pixel_center).color
fn loss(point, pixel) {
    let draw = cloud.draw(trained_view(), vec3(1))
    return l2(picture(|point| draw(point).color)(i32(point.x), i32(point.y)), over(pixel, vec3(1)))
}
train learn(pixel_center: vec2, pixel: vec4) with Sgd(0, momentum: 0.5) { return loss(pixel_center, pixel) }
train time(pixel_center: vec2, pixel: vec4) with Sgd() for [] { return loss(pixel_center, pixel) }
"""


class View:
    """A training view of a Blender data set, in the unit cube."""

    def __init__(self, data: Path, index: int) -> None:
        poses = json.loads((data / "transforms_train.json").read_text())
        frame = poses["frames"][index]
        path = data / frame["file_path"]
        path = next(path.parent.glob(f"{path.stem}.*")).resolve()
        self.poses = {**poses, "frames": [{**frame, "file_path": str(path)}]}
        rgba = np.asarray(Image.open(path).convert("RGBA"), np.float32) / 255
        self.photo = rgba[..., :3] * rgba[..., 3:] + 1 - rgba[..., 3:]
        self.height, self.width = rgba.shape[:2]
        self.focal = self.width / 2 / math.tan(poses["camera_angle_x"] / 2)
        self.pose = np.array(frame["transform_matrix"], np.float32)
        self.pose[:3, 3] = self.pose[:3, 3] / 3 + 0.5


Outcome = tuple[np.ndarray, dict[str, np.ndarray], float]


def with_phasec(
    program: str, steps: int, cloud: dict[str, np.ndarray], view: View, folder: Path
) -> Outcome:
    def phasec(*words: object) -> Any:
        command = [program, *map(str, words), "--json"]
        return json.loads(subprocess.check_output(command, cwd=folder))

    def train(block: str, *words: object) -> Any:
        words = ("--kernel", block, f"-Dcapacity={len(cloud['opacity'])}", "--holdout=none", *words)
        return phasec("train", "splats.phase", "--data=.", "-o", "model.safetensors", *words)

    (folder / "splats.phase").write_text(PROGRAM)
    (folder / "transforms.json").write_text(json.dumps(view.poses))
    train("learn", "--steps=0")
    tensors = read_tensors(folder / "model.safetensors", to_edit=True)
    for name, part in {**cloud, "count": len(cloud["opacity"])}.items():
        tensors[f"cloud.{name}"][...] = part
    train("learn", "--steps=1", "--resume")
    tensors = read_tensors(folder / "model.safetensors")
    gradients = {
        name: np.array(tensors[f"cloud.{name}.velocity"]).reshape(part.shape)
        for name, part in cloud.items()
    }
    milliseconds = train("time", f"--steps={steps}", "--resume")["ms_per_step"]

    lens = [view.focal, view.focal, view.width / 2, view.height / 2]
    rows, columns = np.mgrid[: view.height, : view.width]
    inputs = {
        "pixel_center": np.stack([columns, rows], -1).reshape(-1, 2) + 0.5,
        "view_feed.packed_camera": np.array([*view.pose[:3, :3].flat, *view.pose[:3, 3], *lens]),
        "view_feed.packed_optics": np.zeros(7),
        "view_feed.width": np.array(view.width),
        "view_feed.height": np.array(view.height),
    }
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    phasec("run", "model.safetensors", "render", *(f"{n}={n}.npy" for n in inputs), "-o", "out")
    return np.load(folder / "out/result.npy").reshape(view.photo.shape), gradients, milliseconds


def with_gsplat(cloud: dict[str, np.ndarray], view: View, packed: bool) -> Outcome:
    import gsplat
    import torch

    def on_gpu(array: Any) -> Any:
        return torch.tensor(np.array(array, np.float32), device="cuda")

    harmonics = np.concatenate([cloud["color"], cloud["detail"][:, :45]], 1).reshape(-1, 16, 3)
    leaves = {name: on_gpu(cloud[name]).requires_grad_() for name in PARTS[:4]}
    leaves["harmonics"] = on_gpu(harmonics).requires_grad_()
    to_camera = on_gpu([np.linalg.inv(view.pose * [1, -1, -1, 1])])
    lens = on_gpu([[[view.focal, 0, view.width / 2], [0, view.focal, view.height / 2], [0, 0, 1]]])
    photo = on_gpu(view.photo)

    def step() -> Any:
        for leaf in leaves.values():
            leaf.grad = None
        color, alpha, _ = gsplat.rasterization(
            leaves["position"],
            leaves["turn"],
            leaves["log_size"].exp(),
            leaves["opacity"].sigmoid(),
            leaves["harmonics"],
            to_camera,
            lens,
            view.width,
            view.height,
            sh_degree=3,
            packed=packed,
        )
        image = color[0] + 1 - alpha[0]
        torch.nn.functional.mse_loss(image, photo).backward()
        return image

    times = []
    for _ in range(60):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        image = step()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    gradients = {name: leaf.grad.cpu().numpy() for name, leaf in leaves.items()}
    both = gradients.pop("harmonics").reshape(-1, 48)
    gradients.update(color=both[:, :3], detail=np.pad(both[:, 3:], [(0, 0), (0, 3)]))
    return image.detach().cpu().numpy(), gradients, statistics.median(times[10:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="trained from examples/gaussians.phase")
    parser.add_argument("data", type=Path, help="its data set, in Blender's format")
    parser.add_argument("--view", type=int, default=0)
    parser.add_argument("--steps", type=int, default=300, help="that phasec is timed for")
    parser.add_argument("--skip", choices=["gsplat"], help="which runs only on a GPU")
    parser.add_argument("--phasec", type=Path, default=EXAMPLES.parent / "build/bin/phasec")
    options = parser.parse_args()
    tensors = read_tensors(options.model)
    count = int(tensors["cloud.count"])
    cloud = {name: np.array(tensors[f"cloud.{name}"][:count]) for name in PARTS}
    # A model that was trained on a CPU has fewer harmonics.
    cloud["detail"] = np.pad(cloud["detail"], [(0, 0), (0, 48 - cloud["detail"].shape[1])])
    view = View(options.data, options.view)
    with tempfile.TemporaryDirectory() as folder:
        program = str(options.phasec.resolve())
        image, gradients, ours = with_phasec(program, options.steps, cloud, view, Path(folder))
    print(f"{count:,} Gaussians at {view.width}x{view.height}, forward and backward")
    print(f"phasec: {ours:.2f} ms")
    if options.skip:
        return
    for packed in False, True:
        reference, expected, theirs = with_gsplat(cloud, view, packed)
        print(f"gsplat {version('gsplat')}, packed={packed}: {theirs:.2f} ms")
    print("Relative L2 differences:")
    pairs = {"image": (image, reference), **{n: (gradients[n], expected[n]) for n in PARTS}}
    for name, (a, b) in pairs.items():
        print(f"  {name}: {np.linalg.norm(a - b) / np.linalg.norm(b):.1e}")


if __name__ == "__main__":
    main()
