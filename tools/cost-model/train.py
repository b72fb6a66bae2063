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
    "gpu": {"launch": 0.02, "partition": 0.05},
    "cpu": {"launch": 0.05, "partition": 0.15},
}
# The compiler has one margin for all launches.
MARGINS["gpu"]["list"] = MARGINS["gpu"]["launch"]

# More candidates than this are much data.
MANY = 3000

# Of two candidates that are as fast, the one within this many bytes of local memory should win.
MOST_SPILLED, SPILL_PENALTY = 256, 0.04

# Training again should change a pick only for a gain that is more than noise.
INCUMBENT_BONUS = 0.03
# The most that an untimed candidate is credited with.
UNTIMED_SPEED = 0.9
REFITS = 3

# Bytes of local memory that are few.
SPILL_SCALE = 64
USAGE = ("registers", "spills")
USAGE_TREES = {"num_leaves": 31, "learning_rate": 0.15, "min_data_in_leaf": 20}
# One partition can be four times as fast as another, in kernels that have few like them.
GPU_PARTITION_TREES = {"num_leaves": 16, "min_data_in_leaf": 2, "extra_trees": True}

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
    """Speeds, without the part that the compiler computes, and less a penalty for spills."""
    speeds = np.concatenate([np.minimum(each.speeds / each.balance, 1.1) for each in kernels])
    spills = np.concatenate([each.usage[:, 1] > MOST_SPILLED for each in kernels])
    return np.asarray(speeds - SPILL_PENALTY * spills)


def usage_of(kernel: Kernel) -> Floats:
    """The logarithms of the registers over their limit, and of the local memory."""
    limit = kernel.features[:, kernel.feature_names.index("register_limit")]
    return np.log(
        np.column_stack([kernel.usage[:, 0] / limit, 1 + kernel.usage[:, 1] / SPILL_SCALE])
    )


def by_kernel(kernels: list[Kernel], rows: Floats) -> list[Floats]:
    return list(np.split(rows, np.cumsum([len(kernel.features) for kernel in kernels])[:-1]))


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


def fit_usage(kernels: list[Kernel]) -> dict[str, lightgbm.Booster]:
    features = np.concatenate([kernel.features for kernel in kernels])
    targets = np.concatenate([usage_of(kernel) for kernel in kernels])
    return {
        name: lightgbm.train(COMMON | USAGE_TREES, lightgbm.Dataset(features, column), 50)
        for name, column in zip(USAGE, targets.T, strict=True)
    }


class Ranker:
    """The forests that predict the speeds of one kind of choice."""

    def __init__(self, kernels: list[Kernel]):
        features, targets = np.concatenate([k.features for k in kernels]), targets_of(kernels)
        # By name, those that predict what ptxas makes of a candidate.
        self.usage: dict[str, lightgbm.Booster] = {}
        if "register_limit" in kernels[0].feature_names:
            # Launches along lists are too few to learn that from.
            if "turned" not in kernels[0].feature_names:
                self.usage = fit_usage(kernels)
            self.speed = self.fit_warily(kernels)
        elif kernels[0].usage.any():
            data = lightgbm.Dataset(features, targets)
            self.speed = lightgbm.train(COMMON | GPU_PARTITION_TREES, data, num_boost_round=150)
        else:
            self.speed = boost(features, targets, weights_of(kernels))

    def fit_warily(self, kernels: list[Kernel]) -> lightgbm.Booster:
        """A kernel that has been timed should get its best timed candidate. Where a fit picks
        another, the next gives both more weight, and takes an untimed one to be slower."""
        rows = [self.extend(k, np.concatenate([k.features, k.untimed])) for k in kernels]
        targets, weights = [], []
        for kernel, weight in zip(kernels, by_kernel(kernels, weights_of(kernels)), strict=True):
            balance = kernel.untimed[:, kernel.feature_names.index("balance")]
            own = targets_of([kernel]) + INCUMBENT_BONUS * kernel.incumbent
            targets.append(np.concatenate([own, np.minimum(UNTIMED_SPEED / balance, 1.1)]))
            weights.append(np.concatenate([weight, np.zeros(len(balance))]))

        def fit() -> lightgbm.Booster:
            used = np.concatenate(weights) > 0
            return boost(*(np.concatenate(each)[used] for each in (rows, targets, weights)))

        forest = fit()
        for _ in range(REFITS):
            for kernel, own, target, weight in zip(kernels, rows, targets, weights, strict=True):
                balance = own[:, kernel.feature_names.index("balance")]
                speeds = balance * forest.predict(own)
                speeds[0] += MARGINS["gpu"]["launch"]
                best = np.argmax(balance * target)
                # Those that nearly win would do so after the next fit.
                rivals = (speeds > speeds[best] - 0.02) & (np.arange(len(own)) != best)
                if rivals.any():
                    weight[rivals] = np.maximum(1.5 * weight[rivals], weight[best])
                    weight[best] *= 3
            forest = fit()
        return forest

    def extend(self, kernel: Kernel, rows: Floats) -> Floats:
        """Adds each predicted usage, and its excess over that of the heuristic's choice."""
        columns = [rows]
        for forest in self.usage.values():
            usage = np.asarray(forest.predict(np.concatenate([kernel.features[:1], rows])))
            columns += [usage[1:], usage[1:] - usage[0]]
        return np.column_stack(columns)

    def predict(self, kernels: list[Kernel]) -> list[Floats]:
        return [k.balance * self.speed.predict(self.extend(k, k.features)) for k in kernels]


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
    lines = timings.read_lines(machine, tool, "--untimed")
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
        ranker = Ranker(kernels)
        predictions = ranker.predict(kernels)
        header[f"{kind}_features"] = " ".join(kernels[0].feature_names)
        header[f"{kind}_margin"] = margin
        header[f"{kind}_error"] = f"{timings.error_of(kernels, predictions):.4f}"
        forests += [paragraph(*each) for each in [*ranker.usage.items(), (kind, ranker.speed)]]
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
