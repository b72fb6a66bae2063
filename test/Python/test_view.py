"""`Model.view`: the page follows the model, and its training."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import phasec
import pytest
from helpers import EXAMPLES

sys.path.append(str(EXAMPLES.parent / "tools" / "bench"))
from viewer_client import Client  # noqa: E402

FLAT = """
import optim
const gain = 1.0
param paint: f32[3]
kernel render(ray: Ray) -> (color: vec3) { return gain * paint }
train fit(pixel: vec4) batch 64 with Sgd(0.1) { return dot(paint - pixel.xyz, paint - pixel.xyz) }
"""


def color(client):
    serial = client.look(4, 4, exact=True)
    frame = client.expect("frame", lambda frame: frame["serial"] == serial and frame["exact"])
    return list(frame["picture"][:3])


def settled(client):
    return client.expect("edit", lambda edit: edit["phase"] != "compiling")


def test_the_page_follows_a_model(tmp_path):
    source = tmp_path / "flat.phase"
    source.write_text(FLAT)
    model = phasec.compile(source, device="cpu")
    with model.view(port=0) as view, Client(view.url) as client:
        assert f'<iframe src="{view.url}"' in view._repr_html_()
        assert color(client) == [0, 0, 0]
        model.parameters["paint"] = [0.2, 0.4, 0.8]
        client.expect("frame", lambda frame: list(frame["picture"][:3]) == [51, 102, 204])
        for _ in range(3):
            model.fit(np.float32([[0.2, 0.4, 0.8, 1]]))
        client.expect("measurements", lambda m: [row["step"] for row in m["rows"]] == [3])

        source.write_text(FLAT.replace("gain * paint", "gain * paint.zyx"))
        assert settled(client)["phase"] == "current" and color(client) == [204, 102, 51]
        source.write_text(FLAT + "param more: f32")
        assert "'more'" in settled(client)["problem"]
        assert model.source == FLAT
    with pytest.raises(ConnectionError):
        Client(view.url)


def test_a_run_is_paused_and_edited_from_the_page(spheres):
    model = phasec.compile(FLAT, device="cpu")

    def steer(client):
        scene = client.expect("scene")
        assert scene["trains"] and not scene["saves"] and len(scene["cameras"]) == 14
        client.expect("measurements", lambda message: message["rows"])
        client.send("pause", paused=True)
        client.expect("training", lambda state: state["paused"])
        before = color(client)
        client.send("const", name="gain", value="0.5")
        assert settled(client)["phase"] == "current"
        np.testing.assert_allclose(color(client), np.divide(before, 2), atol=1)
        client.send("pause", paused=False)
        client.expect("training", lambda state: not state["paused"])

    with model.view(port=0) as view, ThreadPoolExecutor(1) as pool, Client(view.url) as client:
        steering = pool.submit(steer, client)
        model.train(spheres, seconds=600, callback=lambda _: not steering.done(), bar=False)
        steering.result()
        assert not client.expect("scene")["trains"]
        paint = model.parameters["paint"]
        np.testing.assert_allclose(color(client), 255 * paint / 2, atol=1)
        np.testing.assert_allclose(model.render(model.orbit(1)[0]).color[0, 0], paint / 2)


def test_what_cannot_be_viewed():
    with pytest.raises(phasec.Error, match="no kernel named 'render'"):
        phasec.compile("kernel twice(x: f32) = 2 * x", device="cpu").view(port=0)
    with pytest.raises(ValueError, match="port"):
        phasec.compile(FLAT, device="cpu").view(port=70000)
