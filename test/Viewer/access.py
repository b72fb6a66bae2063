# Whom the viewer answers, and what a bad client cannot do to a run.
# RUN: %python %s %t

import contextlib
import http.client
import json
import socket
from pathlib import Path
from urllib.parse import urlsplit

from harness import errors_of, fails, read_model, source
from viewer_client import Client, open_socket, packet
from viewing import ABOVE, exact, train, view

NOISE = """import optim
param level: f32
kernel render(ray: Ray) = level + random(vec3)
train fit() batch 8 with Sgd(0.1) { return square(level - 0.1) }
"""
noise = source(NOISE)

with train(noise, "-o", "noise.model", "--seconds=600") as process:
    url = urlsplit(process.url)
    address = (url.hostname, url.port)

    def get(path, method="GET", **headers):
        with contextlib.closing(http.client.HTTPConnection(*address, timeout=60)) as link:
            link.request(method, path, headers=headers)
            answer = link.getresponse()
            answer.text = answer.read().decode()
            return answer

    # It listens on loopback alone.
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [s[1] for s in sockets if s[3] == "0A" and s[1].endswith(f":{url.port:04X}")]
    assert listening == [f"0100007F:{url.port:04X}"]

    page = get(url.path)
    assert page.status == 200 and "<canvas" in page.text and len(url.path) == 34
    assert "default-src 'none'" in page.getheader("Content-Security-Policy")
    assert page.getheader("Referrer-Policy") == "no-referrer"
    assert get(url.path + "main.js").getheader("Content-Type").startswith("text/javascript")
    assert get(url.path[:-1]).getheader("Location") == url.path[1:]

    for path in ["/", "/main.js", "/socket", url.path[:-2] + "/", url.path[:-1] + "0/"]:
        answer = get(path)
        assert answer.status == 403 and url.path[1:-1] not in answer.text, path
    for name in [noise, f"../{noise}", f"%2e%2e/{noise}", Path(noise).resolve(), "main.css"]:
        assert get(f"{url.path}{name}").status == 404, name
    assert get(url.path, "POST").status == 405

    # A tunnel may change the port. These are only headers: each request goes to the viewer.
    for host in ["localhost:9", "LocalHost", "[::1]:9"]:
        assert get(url.path, Host=host, Origin=f"http://{host}").status == 200
    for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""]:
        assert get(url.path, Host=host).status == 403, host
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    for origin in ["http://other.example", "null", "http://127.0.0.1:9", url.netloc]:
        assert get(url.path + "socket", Origin=origin, **upgrade).status == 403, origin

    def refusal(payload):
        with Client(process.url) as client:
            with contextlib.suppress(OSError):
                client.write(payload)
            return client.expect("closed")["reason"]

    look = {"type": "look", "serial": 1, "width": 8, "height": 8, "pose": ABOVE, "angle": 1}
    for key, value in [
        ("width", 4097),
        ("width", 0),
        ("height", "8"),
        ("angle", 4),
        ("pose", [[0] * 4] * 3),
        ("pose", [1, 2, 3]),
        ("colorMap", 99),
        ("photo", -1),
        ("result", "x" * 2000),
        ("type", "write"),
    ]:
        assert f"'{key}'" in refusal(json.dumps(look | {key: value}).encode()), key
    assert "pixels" in refusal(json.dumps(look | {"width": 4096, "height": 4096}).encode())
    for payload in [b"", b"{", b"[1]", b"[" * 100000, b'{"type": "probe", "x": NaN}']:
        assert "JSON" in refusal(payload)
    refusal(b" " * (5 << 20))

    for request in [b"\x16\x03\x01\xff\r\n\r\n", b"GET /" + b"a" * 9000 + b" HTTP/1.1\r\n\r\n"]:
        with socket.create_connection(address, 60) as link, contextlib.suppress(ConnectionError):
            link.sendall(request)
            assert link.recv(12) == b"HTTP/1.1 400"

    # One client never ends its request, and one asks for large frames and reads none.
    with socket.create_connection(address) as silent, open_socket(process.url) as deaf:
        silent.sendall(b"GET /")
        for serial in range(20):
            wish = look | {"serial": serial, "width": 1600, "height": 1200, "exact": True}
            deaf.sendall(packet(json.dumps(wish).encode()) + packet(b'{"type": "seen"}'))
        with Client(process.url) as client:
            # What names nothing is ignored.
            assert exact(client, photo=7, result="absent", channel=99)[1].std() > 0
            client.send("const", name="absent", value="1")
            client.send("path", w=8, h=8, seconds=1, keyframes=[], frames=[])
            assert not client.expect("notice")["ok"]
            steps = [client.expect("measurements")["rows"][-1]["step"] for _ in range(3)]
            assert steps[0] < steps[1] < steps[2]

    fails("cannot listen on '127.0.0.1', port", "view", noise, "--port", url.port)
    with view(noise) as other:
        assert urlsplit(other.url).path != url.path

assert read_model("noise.model")[0]["training.step"] > steps[2]
assert sorted(path.name for path in Path().iterdir() if path.is_file()) == ["noise.model", noise]

Path("notes.json").write_text('{"frames": []}')
Path("newer.json").write_text('{"phasec_path": 2}')
fails("not a path that the viewer saved", "view", noise, "--path=notes.json")
fails("a newer phasec", "view", noise, "--path=newer.json")
fails(noise, "view", noise, "--path", noise, "--overwrite")
fails("the same file", "train", noise, "--view", "-o", "m", "--path=./m")
fails("absent.phase", "view", "noise.model", "absent.phase")
assert "need --view" in errors_of(2, "train", noise, "-o", "m", "--port=0")
