"""The exported page draws in Chromium what `phasec render` draws."""
# REQUIRES: chromium
# RUN: %python %s %t %S/../phasec/Inputs/released

import functools
import http.server
import json
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
from browser import Browser
from harness import EXAMPLES, phasec, source
from PIL import Image

WIDTH = HEIGHT = 90
released = Path(sys.argv[2])
handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=".")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
root = f"http://127.0.0.1:{server.server_port}"

assert phasec("export", EXAMPLES / "ngp.phase", "--web", "-o", "ngp")["bytes"] <= 30e6
assert sum(file.stat().st_size for file in Path("ngp").iterdir()) in range(20 << 20, 30 * 10**6)
shutil.rmtree("ngp")

title = "<b><!--<script>&é"
volume = shutil.copy(released / "2-volume.safetensors", f"{title}.safetensors")
phasec("export", volume, "--web", "-o", "volume")
phasec("render", volume, "--orbit=4", f"--size={WIDTH}x{HEIGHT}", "-o", "frames")
frames = [np.asarray(Image.open(path).convert("RGB")) for path in sorted(Path("frames").iterdir())]
assert abs(frames[0] - frames[1].astype(int)).mean() > 2
flat = source("kernel render(uv: vec2, time: f32) { return vec3(uv, time) }")
phasec("export", flat, "--web", "-o", "flat")


def picture(browser: Browser, name: str) -> np.ndarray:
    browser.until("$('canvas')?.ariaBusy === 'false'")
    browser.value("$('#controls').hidden = true")
    drawn = browser.screenshot()
    Image.fromarray(drawn).save(f"{name}.png")
    return drawn.astype(int)


def check(browser: Browser, name: str, wanted: np.ndarray) -> None:
    miss = abs(picture(browser, name) - wanted)
    print(name, "is off by", miss.mean(), "and at most", miss.max())
    assert miss.mean() < 0.2 and miss.max() <= 4, name


def visit(browser: Browser, url: str) -> None:
    browser.call("Page.navigate", url=url)
    browser.until(f"location.href === {json.dumps(url)} && document.readyState === 'complete'")


def says(browser: Browser, words: str) -> None:
    browser.until(f"$('#message').textContent.includes({json.dumps(words)})")


with Browser(WIDTH, HEIGHT, ["--enable-unsafe-webgpu"]) as browser:
    visit(browser, f"{root}/volume/")
    check(browser, "first", frames[0])
    assert browser.value("document.title") == title

    # Across half the window is a quarter turn.
    browser.drag((70, 40), (50, 40), (25, 40))
    check(browser, "dragged", frames[1])
    browser.touch([(70, 40)], [(40, 40)], [(25, 40)])
    check(browser, "swiped", frames[2])
    browser.touch([(35, 45), (55, 45)], [(5, 45), (85, 45)])
    assert abs(picture(browser, "pinched") - frames[2]).mean() > 2
    requested = {each["request"]["url"] for each in browser.seen("Network.requestWillBeSent")}
    assert requested - {"data:,"} == {f"{root}/volume/", f"{root}/volume/weights.bin"}

    visit(browser, f"{root}/flat/")
    u, v = np.meshgrid(*2 * [(np.arange(WIDTH) + 0.5) / WIDTH])
    check(browser, "flat", np.rint(255 * np.dstack([u, v, 0 * u])))
    browser.fill("#time", "1")
    browser.mouse("mouseWheel", 40, 40, deltaX=0, deltaY=-1000 * np.log(2), buttons=0)
    browser.until(lambda: picture(browser, "zoomed")[0, 0, 0] > 10)
    check(browser, "zoomed", np.rint(255 * np.dstack([0.25 + u / 2, 0.25 + v / 2, 1 + 0 * u])))

    # From disk, the user has to hand the weights over.
    visit(browser, Path("volume/index.html").resolve().as_uri())
    says(browser, "Choose weights.bin")
    chooser = browser.call("Runtime.evaluate", expression="document.getElementById('chooser')")
    files = [str(Path("volume/weights.bin").resolve())]
    browser.call("DOM.setFileInputFiles", files=files, objectId=chooser["result"]["objectId"])
    check(browser, "from-disk", frames[0])

    shutil.copy("flat/weights.bin", "volume")
    visit(browser, f"{root}/volume/index.html")
    says(browser, "belongs to another page")

    browser.resize(480, 240)
    browser.call("Page.enable")
    browser.call("Page.addScriptToEvaluateOnNewDocument", source="delete Navigator.prototype.gpu")
    visit(browser, f"{root}/flat/")
    says(browser, "needs WebGPU")
    Image.fromarray(browser.screenshot()).save("without-webgpu.png")
    assert not browser.faults()
