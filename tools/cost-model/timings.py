"""The committed timings, with the features that the compiler computes for them."""

import hashlib
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
MACHINES = ("gpu", "cpu")

Floats: TypeAlias = NDArray[np.float64]
Line = dict[str, Any]


@dataclass
class Kernel:
    """A launch or a partition. All that have the same facts are one, whatever their program."""

    name: str
    # The first is the family that it is scored in.
    families: list[str]
    feature_names: list[str]
    # A row for each candidate. The heuristic's is first.
    features: Floats
    microseconds: Floats
    # For each, a thread's registers and its bytes of local memory; zeros on a CPU.
    usage: Floats
    # What the weights in the binary predict.
    predicted: Floats
    # For a launch: the analytic estimate, and the features that no choice changes.
    rough: float
    own_features: Floats
    # Whether the compiler keeps the heuristic's choice whatever is predicted.
    brief: bool
    # Which candidates the weights of the time had picked, when they were timed.
    incumbent: NDArray[np.bool_]
    # The features of the other candidates, if they were asked for.
    untimed: Floats

    @property
    def balance(self) -> Floats:
        """The factor in each speed that the compiler computes, and does not learn."""
        if "balance" not in self.feature_names:
            return np.ones(len(self.features))
        return self.features[:, self.feature_names.index("balance")]

    @property
    def barred(self) -> NDArray[np.bool_]:
        """What the compiler leaves to `tune`, whatever is predicted: a GPU's second round."""
        if "rounds" not in self.feature_names or not self.usage.any():
            return np.zeros(len(self.features), bool)
        return np.asarray(self.features[:, self.feature_names.index("rounds")] > 0)

    @property
    def speeds(self) -> Floats:
        return np.asarray(self.microseconds.min() / self.microseconds)


def weights_path(machine: str) -> Path:
    return ROOT / "lib" / "CostModel" / "weights" / f"{machine}.txt"


def read_header(machine: str) -> dict[str, str]:
    lines = weights_path(machine).read_text().split("\n\n")[0].splitlines()
    return dict(line.split(" ", 1) for line in lines)


def read_file(path: Path, tool: str, *words: str) -> list[Line]:
    with path.open() as file:
        output = subprocess.check_output([tool, *words], stdin=file, text=True)
    return [json.loads(line) for line in output.splitlines()]


def read_lines(machine: str, tool: str, *words: str) -> list[Line]:
    return read_file(HERE / "timings" / f"{machine}.jsonl", tool, *words)


def facts_of(line: Line) -> str:
    return json.dumps(line["facts"], sort_keys=True)


def checksum(lines: list[Line]) -> str:
    """Of all that the weights are learned from."""
    digest = hashlib.sha256()
    for line in lines:
        rounded = [f"{value:.4g}" for row in line["features"] for value in row]
        digest.update(json.dumps([line["feature_names"], rounded, line["ns"]]).encode())
    return digest.hexdigest()[:16]


def merge(lines: list[Line]) -> Kernel:
    """Each line's times are scaled so that all agree on the first line's first candidate."""
    first = lines[0]
    times: dict[tuple[float, ...], list[float]] = {}
    predicted, usage = {}, {}
    for line in lines:
        rows = [tuple(row) for row in line["features"]]
        measured = dict(zip(rows, line["ns"], strict=True))
        anchor = next((row for row in times if row in measured), None)
        scale = times[anchor][0] / measured[anchor] if anchor else 1e-3
        if times and not anchor:
            continue
        unknown = [0] * len(rows)
        used = list(
            zip(line.get("registers", unknown), line.get("local_bytes", unknown), strict=True)
        )
        for index in np.argsort(np.logical_not(line["is_rule"]), kind="stable"):
            times.setdefault(rows[index], []).append(scale * line["ns"][index])
            predicted[rows[index]] = line["predicted_speed"][index]
            usage[rows[index]] = used[index]
    features = np.array(list(times))
    firsts = {tuple(line["features"][0]) for line in lines}
    untimed = [row for row in first["untimed"] if tuple(row) not in times]
    return Kernel(
        f"{first['program']} {first['name']}",
        list(dict.fromkeys(line["program"].split("-")[0] for line in lines)),
        first["feature_names"],
        features,
        np.array([np.median(each) for each in times.values()]),
        np.array([usage[row] for row in times], dtype=float),
        np.array([predicted[row] for row in times]),
        first.get("rough_us", 1.0),
        features[0, : first.get("kernel_features", 0)],
        first.get("is_brief", False),
        np.array([row in firsts for row in times]),
        np.array(untimed).reshape(len(untimed), features.shape[1]),
    )


def kind_of(line: Line) -> str:
    """Each kind has a forest. A GPU's launches that add to the rows of a list are one."""
    return "list" if line["sm"] and line["facts"].get("list_adds") else str(line["kind"])


def kernels_of(lines: list[Line], kind: str) -> list[Kernel]:
    groups: dict[str, list[Line]] = {}
    for line in lines:
        if kind_of(line) == kind:
            groups.setdefault(facts_of(line), []).append(line)
    kernels = [merge(group) for group in groups.values()]
    return [kernel for kernel in kernels if len(kernel.features) > 1]


def error_of(kernels: list[Kernel], predictions: list[Floats]) -> float:
    """The root mean square error of predicted speeds."""
    errors = [guess - kernel.speeds for kernel, guess in zip(kernels, predictions, strict=True)]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))
