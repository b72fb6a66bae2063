#!/usr/bin/env python3
"""Measures the live viewer as a page meets it, but for decoding the pictures.

With --data, it trains examples/ngp.phase and then examples/gaussians.phase on that. Each --view
is a model, source or a splat file, which is only drawn.
"""

import argparse
import bisect
import os
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from viewer_client import Client, Message, Process, turned

ROOT = Path(__file__).resolve().parents[2]
SIZE = (1280, 720)
# More than a screen shows, so that the moves do not limit the frames.
MOVES_A_SECOND = 144
PATIENCE = 60


class Flight(NamedTuple):
    seconds: float
    frames: list[Message]
    # From each move to the first frame that has it, or a later one.
    delays: list[float]
    readings: list[Message]


def fly(client: Client, seconds: float, least_readings: int = 0) -> Flight:
    """Circles the scene at a radian a second. On a slow device, it goes on until a frame comes."""
    start, moves = time.perf_counter(), {}
    frames: list[Message] = []
    readings: list[Message] = []
    while (now := time.perf_counter()) < start + seconds or not (
        frames and len(readings) >= least_readings
    ):
        if now > start + seconds + PATIENCE:
            sys.exit("the viewer has stopped sending")
        moves[client.look(*SIZE, pose=turned(client.scene, now))] = now
        for message in client.messages(1 / MOVES_A_SECOND):
            if message["type"] == "frame" and message["serial"] in moves:
                frames.append(message)
            elif message["type"] == "measurements":
                readings.append(message)
    serials = [frame["serial"] for frame in frames]
    delays = [
        frames[index]["at"] - moved
        for serial, moved in moves.items()
        if (index := bisect.bisect_left(serials, serial)) < len(frames)
    ]
    return Flight(now - start, frames, delays, readings)


def report(title: str, flights: list[Flight]) -> None:
    frames = sorted((f for each in flights for f in each.frames), key=lambda f: f["width"])
    delays = sorted(1000 * delay for each in flights for delay in each.delays)
    seconds, middle = sum(each.seconds for each in flights), frames[len(frames) // 2]
    whole = sum((frame["width"], frame["height"]) == SIZE for frame in frames)
    print(
        f"{title}: {len(frames) / seconds:.1f} frames a second, {whole / seconds:.1f} of them at "
        f"{SIZE[0]} x {SIZE[1]}\n"
        f"  the median frame: {middle['width']} x {middle['height']}, drawn and copied in "
        f"{statistics.median(frame['milliseconds'] for frame in frames):.2f} ms, "
        f"{statistics.median(len(frame['picture']) for frame in frames) / 1000:.0f} kB\n"
        f"  from a move to its frame: {statistics.median(delays):.1f} ms, and "
        f"{delays[len(delays) * 95 // 100]:.1f} ms at the 95th percentile",
        flush=True,
    )


def measure_drawing(title: str, client: Client, seconds: float) -> None:
    fly(client, seconds / 3)
    report(title, [fly(client, seconds)])


def next_reading(client: Client) -> Message:
    """The history that a new page is sent is no news."""
    list(client.messages(0.02))
    return client.expect("measurements", lambda message: len(message["rows"]) == 1)


def measure_training(url: str, rounds: int, seconds: float) -> None:
    """Steps a second by the client's clock. The cases take turns, since the rate drifts."""
    spans: dict[str, list[tuple[Message, Message]]] = {"no page": [], "still": [], "moving": []}
    flights, wait = [], max(seconds - 0.25, 0)
    for _ in range(rounds):
        with Client(url) as client:
            before = next_reading(client)
        time.sleep(wait)
        with Client(url) as client:
            spans["no page"].append((before, next_reading(client)))
            fly(client, 0.4)
            flights.append(fly(client, seconds, least_readings=2))
            spans["moving"].append((flights[-1].readings[0], flights[-1].readings[-1]))
            client.expect("frame", lambda frame: frame["finished"])
            before = next_reading(client)
            time.sleep(wait)
            spans["still"].append((before, next_reading(client)))

    report("while training", flights)
    rates = {
        name: sum(b["rows"][0]["step"] - a["rows"][0]["step"] for a, b in pairs)
        / sum(b["at"] - a["at"] for a, b in pairs)
        for name, pairs in spans.items()
    }
    print(f"  {rates['no page']:.1f} steps a second with no page")
    for name in ("still", "moving"):
        slower = 100 * (rates["no page"] / rates[name] - 1)
        print(f"  {rates[name]:.1f} with a {name} camera, so a step takes {slower:+.1f}%")


def measure_edits(client: Client, source: Path, count: int) -> None:
    """Each edit has a number of its own, so that no cache has its code."""
    original, times = source.read_text(), []
    assert "light * background" in original
    client.look(*SIZE)
    frame = client.expect("frame", lambda frame: frame["finished"])
    for _ in range(count):
        revision = frame["revision"]
        factor = random.uniform(0.5, 1)
        start = time.perf_counter()
        source.write_text(original.replace("light * background", f"light * {factor} * background"))
        while frame["revision"] == revision:
            frame = client.expect("frame")
        times.append(f"{frame['at'] - start:.2f}")
    print(f"from saving the source to its picture, while training: {', '.join(times)} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder of posed images")
    parser.add_argument("--view", action="append", default=[], metavar="FILE")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--phasec", default=ROOT / "build/bin/phasec")
    parser.add_argument("--seconds", type=float, default=1.25, help="the length of each trial")
    options = parser.parse_args()
    if not options.data and not options.view:
        parser.error("give --data or --view")
    common = ["--device", options.device, "--port", 0]

    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        for name in ["ngp", "gaussians"] if options.data else []:
            source = Path(folder, f"{name}.phase")
            source.write_text((ROOT / "examples" / source.name).read_text())
            command = ["train", source, "--data", options.data, "-o", Path(folder, name), "--view"]
            budget = ["--seconds", 600, "--checkpoint", 600]
            with Process(options.phasec, *command, *budget, *common) as process:
                time.sleep(2.5 * options.seconds)
                if name == "ngp":
                    measure_training(process.url, 2, options.seconds)
                with Client(process.url) as client:
                    if name == "ngp":
                        measure_edits(client, source, 3)
                    client.send("pause", paused=True)
                    measure_drawing(f"{source.name}, paused", client, options.seconds)
        for file in options.view:
            with Process(options.phasec, "view", file, *common) as process:
                with Client(process.url) as client:
                    measure_drawing(file, client, options.seconds)


if __name__ == "__main__":
    main()
