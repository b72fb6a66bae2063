#!/usr/bin/env python3
"""Checks and times phasec beside PyTorch, and prints the tables of docs/performance.md."""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from cases import CASES, EXAMPLES, STATED, STATED_CARD, Case, Run, Work

PEERS = {"eager": "PyTorch", "compile": "torch.compile"}
# The relative L2 difference allowed between PyTorch's results and phasec's. Both have f16 products
# on a GPU, and some results are stored as f16 everywhere.
TOLERANCES = {"cuda": 2e-2, "cpu": 2e-3}


# Rounding moves a few ReLU inputs across zero, and each then has another derivative. A fraction f
# of them changes a gradient by about the root of f, which is more than `phasec verify` allows.
GRADIENT_TOLERANCES = {"cuda": 0.15, "cpu": 0.03}


class Failure(Exception):
    pass


@dataclass
class Row:
    case: Case
    run: Run
    description: str
    microseconds: float
    peers: dict[str, float]
    compile_seconds: float
    peak_bytes: int
    # The least that a peer needs, if that is known.
    peer_bytes: int | None


def read_tensors(model: Path, to_edit: bool = False) -> dict[str, np.ndarray]:
    """The 32-bit tensors of a model file. With `to_edit`, writing to them changes the file."""
    with model.open("r+b" if to_edit else "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        text = file.read(length)
        if to_edit:
            # An edit would fail the checksum, so its key gets another name of the same length.
            file.seek(8)
            file.write(text.replace(b'"phasec.checksum"', b'"former.checksum"'))
    header = json.loads(text)
    types = {"F32": "<f4", "I32": "<i4"}
    data = np.memmap(model, np.uint8, "r+" if to_edit else "c", 8 + length)
    return {
        name: data[slice(*entry["data_offsets"])]
        .view(types[entry["dtype"]])
        .reshape(entry["shape"])
        for name, entry in header.items()
        if entry.get("dtype") in types
    }


def read_params(model: Path, to_edit: bool = False) -> dict[str, np.ndarray]:
    """The program's own tensors. An optimiser's are named after their parameter."""
    tensors = read_tensors(model, to_edit)
    owners = ("training.", *(f"{name}." for name in tensors))
    return {name: part for name, part in tensors.items() if not name.startswith(owners)}


@dataclass
class Suite:
    program: str
    device: str
    peers: list[str]
    seconds: float
    folder: Path

    def phasec(self, case: Case, *words: object, defines: bool = True) -> Any:
        """Each command compiles from cold, the driver included."""
        command = [self.program, *map(str, words), "--device", self.device, "--json"]
        if defines:
            command += [f"-D{name}={json.dumps(value)}" for name, value in case.constants.items()]
        with tempfile.TemporaryDirectory(dir=self.folder) as cache:
            cold = os.environ | {"XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
            done = subprocess.run(command, capture_output=True, text=True, env=cold)
        # A `verify` that finds a difference still prints its report.
        if not done.stdout:
            raise Failure(f"{' '.join(command)}\n{done.stderr.rstrip()}")
        return json.loads(done.stdout)

    def model_of(self, case: Case) -> Path:
        return self.folder / f"{case.name}.safetensors"

    def peers_of(self, case: Case) -> list[str]:
        kinds = [] if case.reads_per_item else self.peers
        return [kind for kind in kinds if case.compiles or kind != "compile"]

    def verify(self, case: Case) -> None:
        """Compares phasec with its interpreter, and saves weights for PyTorch to share."""
        report = self.phasec(case, "verify", case.source, "--items", case.verified_items)
        for each in report["comparisons"]:
            allowed = GRADIENT_TOLERANCES[self.device] if each["gradient"] else each["tolerance"]
            if each["error"] is None or each["error"] > allowed:
                raise Failure(f"phasec differs from its interpreter: {each}")
        if not self.peers_of(case):
            return
        # Training saves a model, and a train block without arguments needs no data.
        source = self.folder / f"{case.name}.phase"
        source.write_text(case.source.read_text() + "train save() with Sgd() { return 0.0 }\n")
        model = self.model_of(case)
        self.phasec(case, "train", source, "--kernel", "save", "--steps", 0, "-o", model)
        # What starts at or near zero would hide a mistake.
        random = np.random.default_rng(0)
        for name, values in read_params(model, to_edit=True).items():
            if abs(values).max() < 1e-3 or name.endswith(".phase"):
                values[...] = random.uniform(-0.1, 0.1, values.shape)

    def compare(self, case: Case, arguments: dict[str, np.ndarray], theirs: np.ndarray) -> None:
        for name, rows in arguments.items():
            np.save(self.folder / f"{name}.npy", rows)
        given = [f"{name}={self.folder / name}.npy" for name in arguments]
        out = self.folder / case.name
        self.phasec(case, "run", self.model_of(case), case.kernel, *given, "-o", out, defines=False)
        ours = np.load(next(out.glob("*.npy"))).astype(np.float64)
        error = np.linalg.norm(theirs - ours) / np.linalg.norm(ours)
        if not error <= TOLERANCES[self.device]:
            raise Failure(f"PyTorch's result differs from phasec's by {error:.1e}")

    def time(self, case: Case) -> list[Row]:
        models = {}
        if kinds := self.peers_of(case):
            from peers import Peer

            params = read_params(self.model_of(case))
            models = {k: Peer(case.name, params, self.device, k == "compile") for k in kinds}
            self.compare(case, *models[kinds[0]].example(256))

        rows = []
        for run in case.gpu_runs if self.device == "cuda" else case.cpu_runs:
            entry = "fit" if run.work == "step" else case.kernel
            words = ["--kernel", entry, "--batch", run.items, "--seconds", self.seconds]
            ours = self.phasec(case, "bench", case.source, *words)
            theirs, peaks = {}, []
            for kind, model in models.items():
                theirs[kind] = model.time(run, self.seconds)
                peaks.append(model.peak_bytes())
            mine = ours[f"{run.work}_us"]
            costs = ours[f"{run.work}_compile_seconds"], ours["peak_memory_bytes"]
            least = min(filter(None, peaks), default=None)
            rows.append(Row(case, run, ours["description"], mine, theirs, *costs, least))
            times = {"phasec": rows[-1].microseconds} | theirs
            cells = "; ".join(f"{name} {figure(each)}" for name, each in times.items())
            print(f"{case.name}, {describe(run)}: {cells} µs", file=sys.stderr, flush=True)
        return rows


def figure(microseconds: float) -> str:
    return f"{microseconds:,.{1 if microseconds < 100 else 0}f}"


def against(theirs: float | None, ours: float) -> str:
    return "" if theirs is None else f"{figure(theirs)} ({theirs / ours:.2f}x)"


def describe(run: Run) -> str:
    power = math.log2(run.items)
    return f"{run.work}, " + (f"2^{power:.0f}" if power >= 14 else f"{run.items} rays")


def print_table(heading: list[str], lines: Iterable[list[str]]) -> None:
    print("\n| " + " | ".join(heading) + " |\n" + "|---" * len(heading) + "|")
    for cells in lines:
        print("| " + " | ".join(cells) + " |")


def print_models(rows: list[Row], peers: list[str]) -> None:
    # Figures from one card say nothing about another.
    stated = rows[0].description.startswith(STATED_CARD)
    print_table(
        ["Case", "Work", "phasec, µs", *["tiny-cuda-nn"] * stated, *(PEERS[p] for p in peers)],
        (
            [f"`{row.case.name}`", describe(row.run), figure(row.microseconds)]
            + [against(row.run.stated, row.microseconds)] * stated
            + [against(row.peers.get(peer), row.microseconds) for peer in peers]
            for row in rows
        ),
    )
    if stated:
        print(f"\n{STATED}")


def print_untuned(rows: list[Row], peers: list[str]) -> None:
    def mebibytes(count: int | None) -> str:
        return f"{count / 2**20:,.0f}" if count else ""

    print_table(
        ["Model", "Items", "Compiles in, s", "phasec, µs", *(PEERS[peer] for peer in peers)]
        + ["phasec, MiB", "PyTorch, MiB"],
        (
            [f"`{row.case.name}`", f"{row.run.items:,}", f"{row.compile_seconds:.1f}"]
            + [figure(row.microseconds)]
            + [against(row.peers.get(peer), row.microseconds) for peer in peers]
            + [mebibytes(row.peak_bytes), mebibytes(row.peer_bytes)]
            for row in rows
        ),
    )


def print_grids(rows: list[Row]) -> None:
    costs = {
        (row.case.name, row.run.work): 1e6
        * row.microseconds
        / (row.run.items * row.case.reads_per_item)
        for row in rows
    }

    def cell(name: str, work: Work) -> str:
        ours, library = costs[name, work], costs.get((name.replace("user", "library"), work))
        relative = f" ({ours / library - 1:+.0%})" if library and "user" in name else ""
        return f"{ours:,.1f}{relative}"

    names = dict.fromkeys(row.case.name for row in rows)
    print_table(
        ["Grid (dimensions x features)", "Inference, ps a table read", "Step, ps a table read"],
        ([f"`{name}`", cell(name, "inference"), cell(name, "step")] for name in names),
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ", ".join(case.name for case in CASES)
    parser.add_argument("cases", nargs="*", help=f"names or their starts (all): {names}")
    parser.add_argument("--device", choices=list(TOLERANCES), default="cuda")
    parser.add_argument("--skip", choices=list(PEERS), action="append", default=[])
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--phasec", default=str(EXAMPLES.parent / "build" / "bin" / "phasec"))
    options = parser.parse_args()
    for start in options.cases:
        if not any(case.name.startswith(start) for case in CASES):
            parser.error(f"no case starts with '{start}'; the cases are {names}")
    if not os.access(options.phasec, os.X_OK):
        parser.error(f"cannot run {options.phasec}; build it, or give --phasec")
    return options


def main() -> int:
    options = parse_arguments()
    cases = [case for case in CASES if case.name.startswith(tuple(options.cases) or "")]
    peers = [peer for peer in PEERS if peer not in options.skip]
    torch = ""
    if peers:
        try:
            from peers import version
        except ModuleNotFoundError as problem:
            sys.exit(f"{problem}; install PyTorch, or give --skip eager --skip compile")
        torch = f", PyTorch {version()}"

    rows: list[Row] = []
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        suite = Suite(options.phasec, options.device, peers, options.seconds, Path(folder))
        # The checks share the machine, and all end before anything is timed.
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            checks = [pool.submit(suite.verify, case) for case in cases]
        for case, check in zip(cases, checks, strict=True):
            try:
                check.result()
                rows += suite.time(case)
            except Failure as failure:
                print(f"{case.name} is left out: {failure}", file=sys.stderr)
                failures += 1

    if rows:
        print(f"{rows[0].description}{torch}. In brackets is each time over phasec's.")
    if models := [row for row in rows if not (row.case.reads_per_item or row.case.is_untuned)]:
        print_models(models, peers)
    if untuned := [row for row in rows if row.case.is_untuned]:
        print_untuned(untuned, peers)
    if grids := [row for row in rows if row.case.reads_per_item]:
        print_grids(grids)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
