#!/usr/bin/env python3
"""Scores the cost model and its rivals, with each family of programs held out in turn.

A pick's score is the best measured time over its own. It needs LightGBM, and Matplotlib to plot.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import timings
import train
from timings import Floats, Kernel

# From the kernels to learn from and those to predict, to a prediction for each of the latter.
Learner = Callable[[list[Kernel], list[Kernel]], list[Floats]]

# The features that say what a candidate is, and not what it does for its kernel.
SETTINGS = {"width", "warps", "register_limit", "unroll", "merge", "warpgroups", "depth", "vectors"}
SETTINGS |= {"split", "cut_tables", "layered", "rounds", "pieces"}


def held_out(kernels: list[Kernel], learner: Learner) -> list[Floats]:
    """A kernel that several families share is not learned from while any of them is held out."""
    predictions: dict[int, Floats] = {}
    for family in {kernel.families[0] for kernel in kernels}:
        known = [kernel for kernel in kernels if family not in kernel.families]
        unseen = [i for i, kernel in enumerate(kernels) if kernel.families[0] == family]
        predictions.update(zip(unseen, learner(known, [kernels[i] for i in unseen]), strict=True))
    return [predictions[i] for i in range(len(kernels))]


def trees(known: list[Kernel], unseen: list[Kernel]) -> list[Floats]:
    return train.Ranker(known).predict(unseen)


def best_times(known: list[Kernel], unseen: list[Kernel]) -> list[Floats]:
    forest = train.fit_times(known)
    return [kernel.rough * np.exp(forest.predict([kernel.own_features])) for kernel in unseen]


def network(steps: int, known: list[Kernel], unseen: list[Kernel]) -> list[Floats]:
    """ranker.phase, on standardised logarithms of the features."""
    x, asked = (np.concatenate([k.features for k in part]) for part in (known, unseen))
    x, asked = np.arcsinh(8 * x), np.arcsinh(8 * asked)
    x, asked = (np.clip((part - x.mean(0)) / (x.std(0) + 1e-6), -5, 5) for part in (x, asked))
    with tempfile.TemporaryDirectory() as folder:
        np.savez(f"{folder}/rows.npz", x=x, y=train.targets_of(known))
        np.save(f"{folder}/x.npy", asked)
        source = [str(timings.HERE / "ranker.phase"), f"-Dfeatures={x.shape[1]}"]
        for words in (
            ["train", *source, "--data=rows.npz", "--items=256", f"--steps={steps}", "-omodel"],
            ["run", "model", "speed", "x=x.npy", "-o", "."],
        ):
            subprocess.run(["phasec", *words], cwd=folder, check=True, capture_output=True)
        speeds = np.load(f"{folder}/result.npy") * np.concatenate([k.balance for k in unseen])
    return list(np.split(speeds, np.cumsum([len(kernel.features) for kernel in unseen])[:-1]))


def picks(kernels: list[Kernel], predictions: list[Floats], margin: float, among: int) -> Floats:
    scores = []
    for kernel, predicted in zip(kernels, predictions, strict=True):
        favoured = predicted + (1e9 if kernel.brief else margin) * (np.arange(len(predicted)) == 0)
        favoured[kernel.barred] = -np.inf
        scores.append(kernel.speeds[np.argsort(-favoured, kind="stable")[:among]].max())
    return np.array(scores)


def best_fixed(kernels: list[Kernel]) -> Floats:
    """In hindsight. Each kernel takes the measured candidate that is nearest to the setting."""
    columns = [i for i, name in enumerate(kernels[0].feature_names) if name in SETTINGS]
    places = [np.log1p(kernel.features[:, columns]) for kernel in kernels]
    settings = np.unique(np.concatenate(places), axis=0)
    scores = np.array([
        kernel.speeds[np.abs(settings[:, None] - place).sum(2).argmin(1)]
        for kernel, place in zip(kernels, places, strict=True)
    ])  # fmt: skip
    return np.asarray(scores[:, np.log(scores).sum(0).argmax()])


def mean(scores: Floats) -> float:
    return float(np.exp(np.log(scores).mean()))


def is_scored(kernel: Kernel) -> bool:
    """A GPU's launch has dozens of candidates, and a pick among a few would be too easy."""
    return "register_limit" not in kernel.feature_names or len(kernel.speeds) >= 8


def report(
    kernels: list[Kernel], predictions: list[Floats], margin: float, rival: Learner | None
) -> None:
    rival_scores = picks(kernels, held_out(kernels, rival), margin, 1) if rival else None
    scored = [i for i, kernel in enumerate(kernels) if is_scored(kernel)]
    kernels, predictions = [kernels[i] for i in scored], [predictions[i] for i in scored]
    rule = np.array([kernel.speeds[0] for kernel in kernels])
    first = picks(kernels, predictions, margin, 1)
    rows = {
        "A random candidate": np.array([mean(kernel.speeds) for kernel in kernels]),
        "The best fixed schedule": best_fixed(kernels),
        "The heuristic": rule,
        "The model's first": first,
        "The best of its first five": picks(kernels, predictions, margin, 5),
    }
    if rival_scores is not None:
        rows["ranker.phase's first"] = rival_scores[scored]
    count = sum(len(kernel.speeds) for kernel in kernels)
    print(f"{count} candidates of {len(kernels)} kernels\n")
    print("| Pick | Score | Worst | Under 0.70 |\n|---|---|---|---|")
    for name, scores in rows.items():
        print(f"| {name} | {mean(scores):.3f} | {scores.min():.2f} | {np.sum(scores < 0.7)} |")
    print("\n| Family | Kernels | Heuristic | Model |\n|---|---|---|---|")
    families = np.array([kernel.families[0] for kernel in kernels])
    for family in sorted(set(families)):
        own = families == family
        print(f"| {family} | {own.sum()} | {mean(rule[own]):.3f} | {mean(first[own]):.3f} |")
    print("\nThe worst:", *(f"{kernels[i].name} {first[i]:.2f};" for i in np.argsort(first)[:6]))


def usages(known: list[Kernel], unseen: list[Kernel]) -> list[Floats]:
    forests = train.fit_usage(known).values()
    return [np.column_stack([each.predict(k.features) for each in forests]) for k in unseen]


def report_usage(kernels: list[Kernel]) -> None:
    predicted = np.concatenate(held_out(kernels, usages))
    measured = np.concatenate([train.usage_of(kernel) for kernel in kernels])
    factor = np.exp(np.median(np.abs(predicted - measured)[:, 0]))
    print(f"Half of the predicted registers are within a factor of {factor:.2f}.")
    much = np.log1p(train.MOST_SPILLED / train.SPILL_SCALE)
    foreseen, spills = predicted[:, 1] > much, measured[:, 1] > much
    print(
        f"Of {spills.sum()} candidates with over {train.MOST_SPILLED} bytes of local memory, "
        f"{np.sum(spills & foreseen)} are foreseen, with {np.sum(foreseen & ~spills)} false alarms."
    )


def plot(kernels: list[Kernel], speeds: list[Floats], path: Path | None) -> None:
    best = held_out(kernels, best_times)
    predicted = np.concatenate([b / np.clip(s, 0.05, 1) for b, s in zip(best, speeds, strict=True)])
    measured = np.concatenate([kernel.microseconds for kernel in kernels])
    factor = np.exp(np.median(np.abs(np.log(predicted / measured))))
    print(f"Half of the predicted times are within a factor of {factor:.2f}.")
    if kernels[0].usage.any():
        report_usage(kernels)
    if not path:
        return
    from matplotlib import pyplot

    figure, (left, right) = pyplot.subplots(1, 2, figsize=(9, 4.3), layout="constrained")
    left.scatter(measured, predicted, s=2, alpha=0.25)
    left.set(xscale="log", yscale="log", title="Time in microseconds")
    truth = np.concatenate([kernel.speeds for kernel in kernels])
    right.scatter(truth, np.concatenate(speeds), s=2, alpha=0.25)
    right.set(title="Speed, against the kernel's best")
    for axes in left, right:
        axes.axline((0.5, 0.5), (1, 1), color="black", linewidth=0.6)
        axes.set(xlabel="measured", ylabel="predicted, with the family held out")
    left.set(xlim=(measured.min(), None), ylim=(measured.min(), None))
    right.set(xlim=(0, 1.02), ylim=(0, 1.1))
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("machine", choices=timings.MACHINES)
    parser.add_argument("--network", action="store_true", help="also train ranker.phase")
    parser.add_argument("--steps", type=int, default=4000, help="of that training")
    parser.add_argument("--plot", type=Path, help="where to draw predicted against measured")
    parser.add_argument("--new", type=Path, help="score the built-in weights on these timings")
    parser.add_argument("--tool", default=timings.ROOT / "build" / "bin" / "phasec-features")
    options = parser.parse_args()
    rival = partial(network, options.steps) if options.network else None
    lines = timings.read_lines(options.machine, options.tool, "--untimed")
    if options.new:
        known = {timings.facts_of(line) for line in lines}
        new = timings.read_file(options.new, options.tool)
        lines = [line for line in new if timings.facts_of(line) not in known]
        if not lines:
            parser.error(f"{options.new} has no kernel that the weights have not learned from")
    print(f"{sum(len(line['ns']) for line in lines)} timings on {lines[0]['device']}")
    for kind, margin in train.MARGINS[options.machine].items():
        if not (kernels := timings.kernels_of(lines, kind)):
            continue
        print(f"\n{kind}: ", end="")
        if options.new:
            report(kernels, [kernel.predicted for kernel in kernels], margin, rival=None)
            continue
        predictions = held_out(kernels, trees)
        report(kernels, predictions, margin, rival)
        if kind == "launch":
            plot(kernels, predictions, options.plot)


if __name__ == "__main__":
    main()
