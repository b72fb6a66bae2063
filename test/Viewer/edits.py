# Editing a program while it trains, and while it is shown.
# RUN: %python %s %t

import time
from pathlib import Path

import numpy as np
from harness import close, phasec, read_model, source
from PIL import Image
from viewer_client import Client
from viewing import exact, probe, save_as_editors_do, train, view

FLAT = """import optim, shade
const gain = 1.0   // a comment
param paint: f32[3]
param spare: f32[2] = 1
kernel render(uv: vec2) -> (color: vec3) { return gain * shaded(paint) }
train fit(uv: vec2, pixel: vec4) batch 64 with Adam(0.01) {
    let miss = paint - pixel.xyz
    return (loss: dot(miss, miss) + square(spare[0] - 2), error: dot(miss, miss) / 3)
}
"""
flat, shade = source(FLAT, "flat.phase"), source("fn shaded(c) = c\n", "shade.phase")
# More than a mebibyte, which an edit does not copy.
Image.new("RGB", (600, 600), (51, 102, 204)).save("flat.png")
PAINT = np.array([0.2, 0.4, 0.8])


def settled(client):
    return client.expect("edit", lambda edit: edit["phase"] != "compiling")


def edited(client, text, path=flat):
    save_as_editors_do(path, text)
    return settled(client)


def shown(client):
    exact(client)
    return probe(client)["color"]


def checkpoint(client):
    client.send("save")
    assert client.expect("notice")["text"] == "Saved flat.model"
    return read_model("flat.model")


def pause(client, paused=True):
    client.send("pause", paused=paused)
    client.expect("training", lambda state: state["paused"] == paused)


def learns(client):
    def has_fitted(message):
        return any(dict(row["metrics"])["loss"] < 1e-5 for row in message["rows"])

    client.expect("measurements", has_fitted)


def same(a, b, but=()):
    return all(np.array_equal(a[name], b[name]) for name in a if not name.startswith(but))


run = [flat, "--data=flat.png", "-o", "flat.model", "--seconds=600", "--checkpoint=600"]
with train(*run) as process:
    with Client(process.url) as client:
        assert client.edit["consts"] == [{"name": "gain", "text": "1.0", "value": None}]
        learns(client)
        pause(client)
        before, _ = checkpoint(client)
        paint = before["paint"]
        close(paint, PAINT, 2e-2)
        assert any(name.startswith("paint.") for name in before), "the optimiser's states"

        # The main file, a module and a const. No tensor changes by a bit.
        halved = FLAT.replace("gain *", "0.5 * gain *")
        assert edited(client, halved)["phase"] == "current"
        close(shown(client), paint / 2)
        Path(shade).write_bytes(b"\xef\xbb\xbffn shaded(c) = c.zyx\r\n")
        assert settled(client)["phase"] == "current"
        client.send("const", name="gain", value="2 + 1")
        assert settled(client)["consts"][0]["value"] == "2 + 1"
        close(shown(client), 1.5 * paint[::-1])
        after, metadata = checkpoint(client)
        assert same(before, after) and metadata["phasec.source"] == halved
        assert metadata["phasec.const.gain"] == "2 + 1"
        client.send("const", name="gain", value=None)
        settled(client)

        # Errors leave the old program running.
        edit = edited(client, halved.replace("shaded(paint)", "shaded(pain)"))
        assert edit["phase"] == "failed" and edit["problem"].startswith("flat.phase:5:")
        quoted = edit["source"]
        assert quoted["line"] == 5 and "(pain)" in quoted["lines"][5 - quoted["first"]]
        for text, message in [
            (halved.replace("square(spare[0] - 2)", "log(-spare[1])"), "no longer finite"),
            (halved.replace("train fit", "train other"), "fit"),
            (halved.replace("- 2)", "- goal)") + "extern goal: f32\n", "'goal'"),
            ("import absent\n" + halved, "absent"),
        ]:
            edit = edited(client, text)
            assert edit["phase"] == "failed" and message in edit["problem"], edit
        close(shown(client), paint[::-1] / 2)
        assert same(before, checkpoint(client)[0])
        assert edited(client, "const unused = 1\n", "absent.phase")["phase"] == "current"

        # A new tensor starts from a trained one.
        grown = halved + "state copy: f32[3] = 2 * paint\n"
        assert edited(client, grown)["phase"] == "current"
        after, _ = checkpoint(client)
        assert same(before, after) and np.array_equal(after["copy"], 2 * paint)

        # Another shape needs an answer, and one to this very edit.
        edit = edited(client, grown.replace("f32[2] = 1", "f32[4] = 5"))
        assert edit["phase"] == "asking" and edit["lost"] == ["spare"]
        client.send("answer", edit=edit["number"] - 1, accept=True)
        client.send("answer", edit=edit["number"], accept=False)
        assert settled(client)["phase"] == "declined"
        assert same(after, checkpoint(client)[0])
        grown = grown.replace("f32[2] = 1", "f32[4] = 3")
        client.send("answer", edit=edited(client, grown)["number"], accept=True)
        assert settled(client)["phase"] == "current"
        last, _ = checkpoint(client)
        assert list(last["spare"]) == [3] * 4 and same(after, last, but="spare")

        # Training goes on, with the new loss and the old image.
        inverted = grown.replace("paint - pixel.xyz", "paint - (1 - pixel.xyz)")
        assert edited(client, inverted)["phase"] == "current"
        pause(client, False)
        learns(client)
        pause(client)
        close(checkpoint(client)[0]["paint"], 1 - PAINT, 2e-2)
        steps = read_model("flat.model")[0]["training.step"]

    # A pause does not outlive its page.
    for _ in range(10):
        time.sleep(3.5)
        with Client(process.url) as client:
            if not client.expect("training")["paused"]:
                assert checkpoint(client)[0]["training.step"] > steps
                pause(client)
                break
    else:
        raise AssertionError("still paused")
# Ctrl-C has ended that pause, and saved.
assert "saved flat.model" in process.lines[-1]
stored = Path("flat.model").read_bytes()
paint = read_model("flat.model")[0]["paint"]

# A model finds its source if that is unchanged, and its file is never written.
with view("flat.model") as process, Client(process.url) as client:
    assert client.edit["watched"] == flat
    assert edited(client, "fn shaded(c) = 1 - c\n", shade)["phase"] == "current"
    close(shown(client), (1 - paint) / 2)
    client.send("save")
    assert edited(client, inverted.replace("paint", "coat"))["lost"] == ["paint"]
save_as_editors_do(flat, inverted)
with view("flat.model") as process, Client(process.url) as client:
    assert client.edit["watched"] == ""
    client.send("const", name="gain", value="4.0")
    settled(client)
    close(shown(client), 2 * paint[::-1])
with view("flat.model", flat) as process, Client(process.url) as client:
    if client.kernel["revision"] == 1:
        client.expect("kernel")
    close(shown(client), (1 - paint) / 2)
assert Path("flat.model").read_bytes() == stored

# Source has only initial values, so an edit replaces them without asking.
save_as_editors_do(flat, FLAT)
with view(flat) as process, Client(process.url) as client:
    text = FLAT.replace("paint: f32[3]", "paint: f32[3] = 0.25").replace("f32[2]", "f32[7]")
    assert edited(client, text)["phase"] == "current"
    close(shown(client), [0.75] * 3)

# Watching changes nothing of what is learned, and the page outlasts the run.
save_as_editors_do(flat, FLAT.replace("- pixel.xyz", "- pixel.xyz * random(vec3)"))
run = [flat, "--data=flat.png", "--steps=300000", "--deterministic", "-o"]
phasec("train", *run, "alone.model")
with train(*run, "watched.model") as process:
    with Client(process.url) as client:
        while not any(m.get("output") for m in client.messages(0.02)):
            client.look(64, 64, time=client.serial)
        exact(client)
    process.wait()
assert Path("watched.model").read_bytes() == Path("alone.model").read_bytes()
