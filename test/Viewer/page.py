# The page, as a person uses it. Its screenshots stay in the test's folder.
# REQUIRES: chromium
# RUN: %python %s %t

import json
from pathlib import Path

import numpy as np
from browser import Browser
from harness import close, phasec, source
from PIL import Image
from viewing import BALL, save_as_editors_do, train, view

WIDTH, HEIGHT = 904, 500
MIDDLE = (300, 250)
# It would be an element if the page took it for markup.
MARKUP = "<img id=injected src=x>"

LEARNS = (
    BALL
    + """
import optim
param spare: f32[2]
train fit(ray: Ray, pixel: vec4) batch 64 with Sgd(0.01) { return square(spare[0] - pixel.x) }
"""
)
ball = source(LEARNS, f"{MARKUP}.phase")
phasec("render", ball, "--orbit=4", "--size=32x32", "--dataset", "-o", "data")


def picture():
    """The stage, without what floats over its edges, once the newest look has been drawn."""
    browser.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    browser.until("$('#picture').dataset.finished === 'true'")
    return browser.screenshot()[60:-60, :600].astype(int)


def changes(action, *arguments):
    before = picture()
    action(*arguments)
    browser.until(lambda: np.abs(picture() - before).mean() > 0.2)


def size_of_ball():
    return (picture().min(-1) < 240).sum()


def text(selector):
    element = f"$({json.dumps(selector)})"
    return browser.until(f"{element}?.checkVisibility() && {element}.innerText")


def hold(code):
    before = size_of_ball()
    browser.call("Input.dispatchKeyEvent", type="keyDown", code=code)
    browser.until(lambda: (browser.screenshot()[60:-60, :600].min(-1) < 240).sum() < 0.9 * before)
    browser.call("Input.dispatchKeyEvent", type="keyUp", code=code)


def keep(name):
    shot = browser.screenshot()
    Image.fromarray(shot).save(f"{name}.png")
    return shot


with Browser(WIDTH, HEIGHT) as browser:
    with train(ball, "--data=data", "-o", MARKUP, "--seconds=600", "--checkpoint=600") as process:
        browser.call("Page.navigate", url=process.url)
        browser.until("$('#plots polyline')?.points.length > 1")
        assert text("#name") == MARKUP and MARKUP in text("#watched")
        browser.click("#pause")
        browser.until("$('#pause').innerText === 'Resume'")
        browser.click("#save")
        assert text("#notice") == f"Saved {MARKUP}" and Path(MARKUP).exists()
        browser.value("$('#notice').hidden = true")

        # Moving.
        home = picture()
        changes(browser.drag, MIDDLE, (340, 260), (420, 280))
        changes(browser.touch, [MIDDLE], [(260, 250)], [(200, 240)])
        before = size_of_ball()
        changes(browser.touch, [(280, 250), (320, 250)], [(270, 250), (330, 250)])
        assert size_of_ball() > 1.5 * before
        changes(lambda: browser.mouse("mouseWheel", *MIDDLE, deltaX=0, deltaY=200, buttons=0))
        hold("KeyS")
        browser.click("#mode [value=fly]")
        changes(browser.drag, MIDDLE, (340, 250))
        browser.click("#home")
        browser.until(lambda: np.abs(picture() - home).mean() < 0.05)

        # The camera is 4 from the middle of a ball of radius 0.6.
        browser.fill("#time", 0.5)
        picture()
        browser.drag(MIDDLE)
        lines = text("#probe").split("\n")
        values = dict(zip(lines[::2], lines[1::2], strict=True))
        assert values["depth"] == "3.400" and values["clock"] == "0.5000", values
        browser.call("Input.dispatchKeyEvent", type="keyDown", key="Escape", code="Escape")
        changes(browser.fill, "#result", "depth")
        close(float(text("#legend-low")), 3.41, 0.01)
        changes(browser.fill, "#map", 1)
        changes(browser.fill, "#result", "color")

        # Editing.
        changes(save_as_editors_do, ball, LEARNS.replace("[1.0, 0.5, 0.25]", "[0.2, 0.4, 1.0]"))
        changes(browser.fill, "#consts [name=tint]", "[1.0, 0.5, 0.25]")
        save_as_editors_do(ball, LEARNS.replace("sqrt(inside)", f"sqrt(insde)  // {MARKUP}"))
        assert text("#problem-message").startswith(f"{ball}:8:")
        assert MARKUP in text("#problem-source .faulty[value='8']")
        shots = []
        for theme in ["light", "dark"]:
            browser.prefer(theme)
            shots.append(keep(theme)[:, 620:].mean())
        assert shots[0] > 200 and shots[1] < 60
        save_as_editors_do(ball, LEARNS.replace("f32[2]", "f32[3]"))
        assert text("#lost") == "spare"
        browser.click("#accept")
        browser.until("$('#source-state').innerText === 'running'")
        assert browser.value("$('#problem').hidden && $('#question').hidden")

        # A screenshot has the pixels that `render` draws, and so has a path's first frame.
        browser.click("#screenshot")
        browser.click("#path summary")
        browser.click("#add-keyframe")
        browser.until(Path("screenshot.png").exists)
        browser.click("#mode [value=orbit]")
        changes(browser.drag, MIDDLE, (500, 300))
        browser.click("#add-keyframe")
        for name, value in [("path-width", 600), ("path-height", HEIGHT), ("seconds", 0.1)]:
            browser.fill(f"#{name}", value)
        browser.click("#play")
        browser.until("$('#scrub').value === '1' && $('#play').innerText === 'Preview'")
        previewed = picture()
        browser.click("#save-path")
        browser.until(Path("path.json").exists)
        assert phasec("render", ball, "--path=path.json", "-o", "frames")["frames"] == 3
        first, last = (np.asarray(Image.open(f"frames/frame_000{i}.png"), int) for i in (0, 2))
        assert np.abs(np.asarray(Image.open("screenshot.png"))[..., :3] - first).max() <= 1
        assert np.abs(last[60:-60] - previewed).mean() < 0.5

        browser.click("#crop summary")
        changes(browser.fill, "#crop-axes [type=number]", 0.25)
        assert browser.value("$('#crop-option').value") == "--crop=0.25,-1.5,-1.5,1.5,1.5,1.5"
        phasec("mesh", ball, browser.value("$('#crop-option').value"), "--resolution=8", "-o=m.ply")

        browser.click("#cameras summary")
        browser.click("#camera-after")
        browser.until("parseFloat($('#psnr').innerText) > 50")
        changes(browser.click, "#comparison [value=error]")

        assert not browser.value("$('#injected')") and not browser.faults(), browser.faults()
        requests = [each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")]
        assert all(url.startswith((process.url, "data:", "blob:")) for url in requests), requests
    browser.until("$('#status').innerText.includes('Not connected')")
    # Its attempts to connect again are errors in the console.
    browser.call("Page.navigate", url="about:blank")

    # An image is magnified about the pointer.
    with view(source("kernel render(uv: vec2) = vec3(uv, 0)")) as process:
        browser.value("0")
        browser.events.clear()
        browser.call("Page.navigate", url=process.url)
        browser.until("$('#name')?.innerText === 'test.phase'")
        before = picture()
        for _ in range(2):
            changes(lambda: browser.mouse("mouseWheel", 200, 200, deltaX=0, deltaY=-500, buttons=0))
        after = picture()
        assert np.abs(after[140, 200] - before[140, 200]).max() <= 3
        assert after[140, 500, 0] - after[140, 200, 0] < 60
        assert not browser.faults(), browser.faults()
