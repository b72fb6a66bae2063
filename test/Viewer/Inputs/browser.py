"""Headless Chromium, through the DevTools protocol on a pair of pipes."""

import base64
import io
import json
import os
import select
import subprocess
import time

import numpy as np
from PIL import Image

FLAGS = [
    "--headless",
    "--no-sandbox",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--remote-debugging-pipe",
    "--user-data-dir=profile",
]
PATIENCE = 120


class Browser:
    def __init__(self, width, height, flags=()):
        # Chromium reads descriptor 3, and writes 4.
        command = ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >chromium.log 2>&1', "sh", *FLAGS]
        self.process = subprocess.Popen(
            [*command, *flags], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.unread, self.count, self.session, self.events = b"", 0, {}, []
        target = self.call("Target.createTarget", url="about:blank")
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=os.getcwd())
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        # It ends when its pipe does.
        self.process.stdin.close()
        try:
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def call(self, method, **params):
        self.count += 1
        request = {"id": self.count, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        while True:
            while b"\0" not in self.unread:
                assert select.select([self.process.stdout], [], [], PATIENCE)[0], method
                more = self.process.stdout.read(1 << 20)
                assert more, "Chromium has ended; see chromium.log"
                self.unread += more
            text, _, self.unread = self.unread.partition(b"\0")
            message = json.loads(text)
            if message.get("id") == self.count:
                assert "error" not in message, message
                return message["result"]
            self.events.append(message)

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def faults(self):
        """What the page's console would show in red."""
        logged = [each["entry"] for each in self.seen("Log.entryAdded")]
        errors = [entry for entry in logged if entry["level"] == "error"]
        return self.seen("Runtime.exceptionThrown") + errors

    def resize(self, width, height):
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def prefer(self, theme):
        features = [{"name": "prefers-color-scheme", "value": theme}]
        self.call("Emulation.setEmulatedMedia", features=features)

    def value(self, expression):
        """In it, `$` finds an element."""
        code = f"(($) => {expression})((selector) => document.querySelector(selector))"
        answer = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def until(self, condition):
        """Takes an expression, or a function."""
        end = time.monotonic() + PATIENCE
        while not (found := condition() if callable(condition) else self.value(condition)):
            assert time.monotonic() < end and not self.faults(), (condition, self.faults())
            time.sleep(0.05)
        return found

    def mouse(self, kind, x, y, **more):
        usual = {"button": "left", "buttons": int(kind != "mouseReleased"), "clickCount": 1}
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **usual | more)

    def drag(self, *spots):
        """With one spot, it is a click."""
        self.mouse("mousePressed", *spots[0])
        for spot in spots[1:]:
            self.mouse("mouseMoved", *spot)
        self.mouse("mouseReleased", *spots[-1])

    def click(self, selector):
        element = f"$({json.dumps(selector)})"
        self.value(f"{element}.scrollIntoView({{block: 'center'}})")
        box = self.value(f"{element}.getBoundingClientRect().toJSON()")
        assert box["width"], f"{selector} is hidden"
        self.drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2))

    def fill(self, selector, value):
        element = f"Object.assign($({json.dumps(selector)}), {{value: {json.dumps(value)}}})"
        event = "new Event(type, {bubbles: true})"
        self.value(f"['input', 'change'].map((type) => {element}.dispatchEvent({event}))")

    def touch(self, *moments):
        """Each moment has a spot for each finger."""
        for i, spots in enumerate(moments):
            points = [{"x": x, "y": y, "id": finger} for finger, (x, y) in enumerate(spots)]
            kind = "touchMove" if i else "touchStart"
            self.call("Input.dispatchTouchEvent", type=kind, touchPoints=points)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def screenshot(self):
        data = base64.b64decode(self.call("Page.captureScreenshot")["data"])
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))
