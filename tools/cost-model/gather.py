#!/usr/bin/env python3
"""Times candidates for the kernels of many programs, and adds them to a file of timings.

Several workers run `phasec tune` on one program after another. They compile side by side, and
take turns on a GPU.
"""

import argparse
import itertools
import json
import os
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import corpus
from corpus import ROOT

# The seconds that a program may overrun the end, to time what it has compiled.
GRACE = 8
# The MiB that must be free on a GPU before a program starts; the largest takes about 11 GiB.
ROOM = 24 << 10


def has_room() -> bool:
    """A small card that is half empty has as much as it will have."""
    words = ["nvidia-smi", "--id=0", "--query-gpu=memory.free,memory.total", "--format=csv,nounits"]
    free, total = map(int, subprocess.check_output(words, text=True).splitlines()[1].split(","))
    return free > min(ROOM, total // 2)


class Gathering:
    def __init__(self, options: argparse.Namespace):
        self.options, self.folder = options, options.folder.resolve()
        self.end = time.monotonic() + options.seconds
        self.lock = threading.Lock()
        numbered = enumerate(corpus.programs(gpu=options.device == "cuda"))
        self.programs = (
            (number, program)
            for number, program in itertools.islice(numbered, options.first, options.last)
            if not options.families or program.name.split("-")[0] in options.families
        )
        # Examples import the modules beside them.
        shutil.copytree(corpus.EXAMPLES, self.folder, dirs_exist_ok=True)

    def command(self, number: int, program: corpus.Program, seconds: float) -> list[str]:
        options, stem = self.options, self.folder / program.name
        Path(f"{stem}.phase").write_text(program.source)
        schedule = "phasec schedule 1\n"
        if program.partition:
            for target in (f"sm_{sm}" for sm in range(80, 130)):
                schedule += f"step fit on {target}\npartition fit {program.partition}\n"
        Path(f"{stem}.schedule").write_text(schedule)
        return [
            *(options.phasec, "tune", f"{stem}.phase", f"--seed={number}", *program.words),
            *(f"--schedule={stem}.schedule", f"--output={stem}.best", f"--seconds={seconds}"),
            *(f"--record={options.output}", f"--device={options.device}"),
            f"--candidates={options.candidates}",
            *([] if options.best else ["--explore"]),
        ]

    def cache_for(self, program: corpus.Program) -> Path:
        """One cache would be too small for all programs. They share only its lock."""
        cache: Path = self.folder / f"{program.name}.cache"
        if not cache.exists():
            (cache / "phasec").mkdir(parents=True)
            if self.options.device == "cuda":
                (cache / "phasec" / "tune.lock").symlink_to(self.folder / "tune.lock")
        return cache

    def run(self, number: int, program: corpus.Program, cores: list[int]) -> None:
        began = time.monotonic()
        seconds = min(program.share * self.options.each, self.end - began)
        pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
        with subprocess.Popen(
            [*pinned, *self.command(number, program, seconds)],
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "XDG_CACHE_HOME": str(self.cache_for(program))},
        ) as process:
            try:
                messages = process.communicate(timeout=self.end + GRACE - began)[1]
            except subprocess.TimeoutExpired:
                process.kill()
                messages = process.communicate()[1]
        notable = [line for line in messages.splitlines() if "dropped" in line or "error" in line]
        took = time.monotonic() - began
        heading = f"{number} {program.name}: {took:.0f} s, status {process.returncode}"
        print("\n".join([heading, *notable]), flush=True)

    def work(self, cores: list[int]) -> None:
        while self.end - time.monotonic() > 1:
            with self.lock:
                # A program shows what it needs only a while after its start.
                if self.options.device == "cuda":
                    time.sleep(0.5)
                    if not has_room():
                        continue
                entry = next(self.programs, None)
            if not entry:
                return
            self.run(*entry, cores)


def workers_for(device: str) -> list[list[int]]:
    """The cores of each. On a CPU they time as well, so they keep apart."""
    cores = sorted(os.sched_getaffinity(0))
    if device == "cpu":
        return [[core] for core in cores[::2]]
    # Some wait for the GPU while others compile. Their cores overlap, so that none is then idle.
    count = len(cores) + len(cores) // 3 + 1
    firsts = (worker * len(cores) // count for worker in range(count))
    return [[cores[first], cores[(first + 1) % len(cores)]] for first in firsts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path, help="the file of timings")
    add("--device", default="cuda", choices=["cuda", "cpu"])
    add("--seconds", type=float, default=600)
    add("--each", type=float, default=120, help="the most seconds for one program")
    add("--candidates", type=int, default=28, help="the most for each kernel")
    add("--best", action="store_true", help="time the model's best, and not random ones")
    add("--first", type=int, default=0, help="the number of the first program")
    add("--last", type=int, help="the number of the first program to leave out")
    add("--families", nargs="+", choices=corpus.families(), help="only programs of these")
    add("--folder", type=Path, default=ROOT / "build" / "gather", help="for compiled candidates")
    add("--phasec", default=ROOT / "build" / "bin" / "phasec")
    options = parser.parse_args()
    workers = workers_for(options.device)
    with ThreadPoolExecutor(len(workers)) as pool:
        list(pool.map(Gathering(options).work, workers))
    lines = [json.loads(line) for line in options.output.read_text().splitlines()]
    kernels = {json.dumps(line["facts"], sort_keys=True) for line in lines}
    print(f"{sum(len(line['ns']) for line in lines)} timings of {len(kernels)} kernels")


if __name__ == "__main__":
    main()
