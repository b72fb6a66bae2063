"""What the viewer's tests share."""

import os
from pathlib import Path

import numpy as np
from viewer_client import Process

# A ball of radius 0.6 in the middle of the world, whose unit cube is ±1.5.
BALL = """
const tint = [1.0, 0.5, 0.25]

kernel render(ray: Ray, time: f32, background: vec3) -> (color: vec3, depth: f32, normal: vec3, hit: i32, clock: f32) {
    let closest = dot(0.5 - ray.origin, ray.direction)
    let inside = 0.04 - dot(0.5 - ray.origin, 0.5 - ray.origin) + square(closest)
    if inside <= 0 { return (background, 0.0, vec3(0), 0, time) }
    let t = closest - sqrt(inside)
    let normal = normalize(ray.at(t) - 0.5)
    return (tint * (0.5 + 0.5 * normal), t, normal, 1, time)
}
"""

# From 4 along z, looking at the origin.
ABOVE = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 4]]


def view(*words, device="cpu"):
    return Process("phasec", "view", *words, "--device", device, "--port=0")


def train(*words):
    return Process("phasec", "train", *words, "--view", "--device=cpu", "--port=0")


def exact(client, width=40, height=30, **members):
    """Gives a frame's header, and its pixels from 0 to 255."""
    serial = client.look(width, height, exact=True, **members)
    frame = client.expect("frame", lambda frame: frame["serial"] == serial and frame["exact"])
    pixels = np.frombuffer(frame["picture"], np.uint8)
    return frame, pixels.reshape(frame["height"], frame["width"], 3).astype(int)


def probe(client, x=0.5, y=0.5):
    client.send("probe", x=x, y=y)
    return {result["name"]: result["values"] for result in client.expect("probe")["results"]}


def save_as_editors_do(path, text):
    Path(f"{path}.swap").write_text(text)
    os.replace(f"{path}.swap", path)
