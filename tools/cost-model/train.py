#!/usr/bin/env python3
"""Trains the cost model on the committed timings, and writes its weights. It needs LightGBM."""

import argparse
from collections import Counter
from typing import Any

import lightgbm
import numpy as np
import timings
from timings import Floats, Kernel

# The predicted gain in speed for which the heuristic's choice is given up: about half of the
# model's error. Partitions have few timings, and those on a CPU are less steady.
MARGINS = {
    "gpu": {"launch": 0.04, "partition": 0.05},
    "cpu": {"launch": 0.05, "partition": 0.15},
}

# More candidates than this are much data.
MANY = 3000

COMMON = {
    "objective": "regression",
    "learning_rate": 0.1,
    "feature_fraction": 0.5,
    "max_bin": 63,
    "lambda_l2": 1.0,
    "min_data_in_bin": 1,
    "use_missing": False,
    "deterministic": True,
    "force_row_wise": True,
    "num_threads": 1,
    "verbose": -1,
}


def boost(features: Floats, targets: Floats, weights: Floats) -> lightgbm.Booster:
    """Much data gets deep trees with random thresholds, which carry over better."""
    many = len(targets) > MANY
    deep = {"num_leaves": 127, "extra_trees": True, "feature_fraction_bynode": 0.4}
    shape = (deep if many else {"num_leaves": 8}) | {"min_data_in_leaf": 5}
    data = lightgbm.Dataset(features, targets, weight=weights / weights.mean())
    return lightgbm.train(COMMON | shape, data, num_boost_round=200 if many else 80)


def targets_of(kernels: list[Kernel]) -> Floats:
    """Speeds, without the part that the compiler computes."""
    return np.concatenate([np.minimum(each.speeds / each.balance, 1.1) for each in kernels])


def weights_of(kernels: list[Kernel]) -> Floats:
    """Fast candidates count most, since one of them is to be picked.

    With much data they count still more, and a large family no more than a small one.
    """
    if sum(len(k.speeds) for k in kernels) <= MANY:
        return np.concatenate([k.speeds / np.sqrt(len(k.speeds)) for k in kernels])
    sizes = Counter(k.families[0] for k in kernels)
    return np.concatenate(
        [k.speeds**3 / np.sqrt(len(k.speeds)) / sizes[k.families[0]] for k in kernels]
    )


def fit_speeds(kernels: list[Kernel]) -> lightgbm.Booster:
    features = np.concatenate([kernel.features for kernel in kernels])
    return boost(features, targets_of(kernels), weights_of(kernels))


def predict_speeds(forest: lightgbm.Booster, kernels: list[Kernel]) -> list[Floats]:
    return [kernel.balance * np.asarray(forest.predict(kernel.features)) for kernel in kernels]


def fit_times(kernels: list[Kernel]) -> lightgbm.Booster:
    """The logarithm of the best candidate's time over the analytic estimate."""
    return boost(
        np.array([kernel.own_features for kernel in kernels]),
        np.log([kernel.microseconds.min() / kernel.rough for kernel in kernels]),
        np.ones(len(kernels)),
    )


def preorder(node: dict[str, Any]) -> str:
    if "leaf_value" in node:
        return f"{node['leaf_value']:.4f}"
    sides = f"{preorder(node['left_child'])} {preorder(node['right_child'])}"
    return f"{node['split_feature']}<{node['threshold']:.7g} {sides}"


def paragraph(name: str, forest: lightgbm.Booster) -> str:
    trees = [preorder(tree["tree_structure"]) for tree in forest.dump_model()["tree_info"]]
    return "\n".join([f"forest {name}", *trees])


def train(machine: str, tool: str) -> None:
    lines = timings.read_lines(machine, tool)
    header = {
        "phasec": "weights 1",
        "device": lines[0]["device"],
        "target": f"sm_{lines[0]['sm']}" if lines[0]["sm"] else "cpu",
        "simd": lines[0]["simd"],
        "checksum": timings.checksum(lines),
    }
    forests = [paragraph("time", fit_times(timings.kernels_of(lines, "launch")))]
    for kind, margin in MARGINS[machine].items():
        kernels = timings.kernels_of(lines, kind)
        forest = fit_speeds(kernels)
        predictions = predict_speeds(forest, kernels)
        header[f"{kind}_features"] = " ".join(kernels[0].feature_names)
        header[f"{kind}_margin"] = margin
        header[f"{kind}_error"] = f"{timings.error_of(kernels, predictions):.4f}"
        forests.append(paragraph(kind, forest))
    head = "\n".join(f"{key} {value}" for key, value in header.items())
    timings.weights_path(machine).write_text("\n\n".join([head, *forests]) + "\n")
    print(f"wrote {timings.weights_path(machine)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machines", nargs="*", default=timings.MACHINES, help="gpu or cpu")
    parser.add_argument("--tool", default=timings.ROOT / "build" / "bin" / "phasec-features")
    options = parser.parse_args()
    for machine in options.machines:
        train(machine, options.tool)


if __name__ == "__main__":
    main()
