"""Draws the plots of docs/performance.md from the tables of results.toml."""

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter
from results import Cell, Table

OURS, THEIRS = "#3f51b5", "#e8710a"


def quality(tables: dict[str, Table]) -> Figure:
    baselines = tables["quality_baselines"].records()
    figure = Figure((11, 3.2), layout="constrained")
    for axes, baseline in zip(figure.subplots(1, len(baselines)), baselines, strict=True):
        # LiteGS trains splats, and instant-ngp a hash grid.
        kinds = ("`gaussians",) if baseline["System"] == "LiteGS" else ("`ngp", "`capture")
        ours = [
            (float(run["Seconds"]), float(run["PSNR, dB"]))
            for run in tables["quality"].records()
            if run["Scene"] == baseline["Scene"] and str(run["Program"]).startswith(kinds)
        ]
        theirs = [(float(k[:-2]), float(v)) for k, v in baseline.items() if k[-2:] == " s" and v]
        for points, color, label in (ours, OURS, "phasec"), (theirs, THEIRS, baseline["System"]):
            axes.plot(*zip(*sorted(points), strict=True), "o-", color=color, label=label)
        axes.set(
            title=baseline["Scene"], xscale="log", xlabel="Seconds of training", xlim=(0.8, 120)
        )
        axes.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right" if len(theirs) > 1 else "upper left")
    figure.axes[0].set_ylabel("Held-out PSNR, dB")
    return figure


def speed(tables: dict[str, Table]) -> Figure:
    def ratios(system: str, records: list[dict[str, Cell]]) -> dict[str, float | None]:
        found = {}
        for record in (each for each in records if each.get(system)):
            name = ", ".join(str(record[key]) for key in ("Model", "Case", "Work") if key in record)
            ours = record["phasec"]
            found[name.replace("`", "")] = float(record[system]) / float(ours) if ours else None
        return found

    records = tables["networks"].records() + tables["architectures"].records()
    figure = Figure((11, 4.6), layout="constrained")
    for axes, system in zip(
        figure.subplots(1, 2), ["tiny-cuda-nn", "`torch.compile`"], strict=True
    ):
        bars = ratios(system, records)
        for y, ratio in enumerate(bars.values()):
            if ratio:
                axes.barh(y, ratio - 1, left=1, color=OURS if ratio > 1 else THEIRS)
            label = f" {ratio:.2f}x" if ratio else " phasec did not finish"
            axes.text(max(ratio or 1, 1), y, label, va="center")
        axes.set(xscale="log", xlim=(0.15, 12), ylim=(len(bars) - 0.4, -0.6))
        axes.set(title=f"Against {system.strip('`')}", xlabel="Its time over phasec's")
        axes.set_xticks([0.25, 0.5, 1, 2, 4, 8], ["1/4", "1/2", "1", "2", "4", "8"])
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.set_yticks(range(len(bars)), list(bars))
        axes.axvline(1, color="black", linewidth=0.8)
    return figure
