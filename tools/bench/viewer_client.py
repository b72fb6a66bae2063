"""Runs phasec with its viewer, and talks to it as the page does. It needs only Python."""

import base64
import contextlib
import json
import math
import os
import queue
import signal
import socket
import struct
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any
from urllib.parse import urlsplit

Message = dict[str, Any]
TEXT, BINARY, CLOSE, PING, PONG = 1, 2, 8, 9, 10


class Process:
    """A command that prints a viewer's URL. Leaving its `with` block is a Ctrl-C."""

    def __init__(self, *command: object) -> None:
        self.popen = subprocess.Popen(
            [str(word) for word in command], stderr=subprocess.PIPE, text=True, errors="replace"
        )
        self.lines: list[str] = []
        assert self.popen.stderr
        for line in self.popen.stderr:
            self.lines.append(line)
            if line.startswith("viewer: "):
                self.url = line.split()[1]
                break
        else:
            raise RuntimeError("no viewer started:\n" + "".join(self.lines))
        self._reader = threading.Thread(target=self.lines.extend, args=[self.popen.stderr])
        self._reader.start()

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *problem: object) -> None:
        self.popen.send_signal(signal.SIGINT)
        try:
            self.wait()
        finally:
            self.popen.kill()

    def wait(self, seconds: float = 60) -> None:
        status = self.popen.wait(seconds)
        self._reader.join()
        if status:
            raise RuntimeError(f"phasec ended with {status}:\n" + "".join(self.lines))


def open_socket(url: str) -> socket.socket:
    """A WebSocket, after its handshake."""
    parts = urlsplit(url)
    link = socket.create_connection((parts.hostname, parts.port or 80))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    key = base64.b64encode(os.urandom(16)).decode()
    link.sendall(
        f"GET {parts.path}socket HTTP/1.1\r\nHost: {parts.netloc}\r\nConnection: Upgrade\r\n"
        f"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: {key}\r\n\r\n".encode()
    )
    answer = b""
    while not answer.endswith(b"\r\n\r\n") and (byte := link.recv(1)):
        answer += byte
    if not answer.startswith(b"HTTP/1.1 101"):
        link.close()
        raise ConnectionError(answer.decode())
    return link


def packet(payload: bytes, kind: int = TEXT) -> bytes:
    """A mask of zeros leaves the payload as it is."""
    size = len(payload)
    if size < 126:
        header = struct.pack("!BB", 128 | kind, 128 | size)
    elif size < 1 << 16:
        header = struct.pack("!BBH", 128 | kind, 128 | 126, size)
    else:
        header = struct.pack("!BBQ", 128 | kind, 128 | 127, size)
    return header + bytes(4) + payload


class Client:
    """Each message gains `at`, when it came, and a frame has its `picture`."""

    def __init__(self, url: str) -> None:
        self._link = open_socket(url)
        self._sending = threading.Lock()
        self._inbox: queue.Queue[Message] = queue.Queue()
        self.serial = 0
        threading.Thread(target=self._listen, daemon=True).start()
        self.scene = self.expect("scene")
        self.kernel = self.expect("kernel")
        self.edit = self.expect("edit")

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *problem: object) -> None:
        with contextlib.suppress(OSError):
            self._link.shutdown(socket.SHUT_RDWR)
        self._link.close()

    def write(self, payload: bytes, kind: int = TEXT) -> None:
        with self._sending:
            self._link.sendall(packet(payload, kind))

    def send(self, type: str, **members: Any) -> None:
        self.write(json.dumps({"type": type, **members}).encode())

    def look(self, width: int, height: int, **members: Any) -> int:
        """From where the page starts, unless the members say otherwise. Gives the serial."""
        self.serial += 1
        usual = {key: self.scene["start"][key] for key in ("pose", "angle")}
        usual["background"] = self.scene["background"]
        self.send("look", serial=self.serial, width=width, height=height, **usual | members)
        return self.serial

    def expect(
        self, type: str, test: Callable[[Message], object] = bool, seconds: float = 60
    ) -> Message:
        """The next message of this type that passes the test. Those before it are dropped."""
        for message in self.messages(seconds):
            if message["type"] == type and test(message):
                return message
            if message["type"] == "closed":
                raise ConnectionError(message["reason"])
        raise TimeoutError(f"no such '{type}' came")

    def messages(self, seconds: float) -> Iterator[Message]:
        """Those that have come, and that come within this time."""
        end = time.perf_counter() + seconds
        with contextlib.suppress(queue.Empty):
            while True:
                yield self._inbox.get(timeout=max(end - time.perf_counter(), 0))

    def _listen(self) -> None:
        reason = ""
        with contextlib.suppress(OSError, ValueError), self._link.makefile("rb") as stream:
            while not reason:
                first, size = stream.read(2)
                if size >= 126:
                    size = int.from_bytes(stream.read(2 if size == 126 else 8), "big")
                kind, payload = first & 15, stream.read(size)
                if kind == CLOSE:
                    reason = payload[2:].decode() or "closed"
                elif kind == PING:
                    self.write(payload, PONG)
                else:
                    line, _, picture = payload.partition(b"\n")
                    message = json.loads(line) | {"at": time.perf_counter(), "picture": picture}
                    self._inbox.put(message)
                    if kind == BINARY:
                        self.send("seen")
        self._inbox.put({"type": "closed", "reason": reason})


def turned(scene: Message, angle: float) -> list[list[float]]:
    """The scene's first pose, carried round its middle about its up."""
    up, cos, sin = scene["up"], math.cos(angle), math.sin(angle)
    middle = [(low + high) / 2 for low, high in zip(scene["low"], scene["high"], strict=True)]

    def turn(v: list[float]) -> list[float]:
        along = sum(a * b for a, b in zip(up, v, strict=True)) * (1 - cos)
        cross = [up[i - 2] * v[i - 1] - up[i - 1] * v[i - 2] for i in range(3)]
        return [v[i] * cos + cross[i] * sin + up[i] * along for i in range(3)]

    pose = scene["start"]["pose"]
    axes = [turn([row[j] for row in pose]) for j in range(3)]
    away = turn([row[3] - centre for row, centre in zip(pose, middle, strict=True)])
    return [[*(axis[i] for axis in axes), middle[i] + away[i]] for i in range(3)]
