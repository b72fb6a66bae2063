"""Reads docs/results.toml, and writes its tables and the README's summary of them."""

import tomllib
from dataclasses import dataclass
from decimal import Decimal

from pages import DOCS

Cell = str | int | Decimal


@dataclass(frozen=True)
class Table:
    columns: list[str]
    rows: list[list[Cell]]

    def records(self) -> list[dict[str, Cell]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]

    def find(self, *keys: Cell) -> dict[str, Cell]:
        """The row that begins with these cells."""
        for record in self.records():
            if tuple(record.values())[: len(keys)] == keys:
                return record
        raise LookupError(f"results.toml has no row that begins with {keys}")

    def markdown(self) -> str:
        lines = [self.columns, ["---"] * len(self.columns)]
        for record in self.records():
            lines.append([c if isinstance(c, str) else f"{c:,}" for c in record.values()])
        return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def read() -> dict[str, Table]:
    # A Decimal keeps the digits as they were written.
    data = tomllib.loads((DOCS / "results.toml").read_text(), parse_float=Decimal)
    return {name: Table(**table) for name, table in data.items()}


def summary(tables: dict[str, Table]) -> Table:
    def quality(label: str, program: str, scene: str, seconds: int, system: str) -> list[Cell]:
        ours = tables["quality"].find(program, scene, seconds)["PSNR, dB"]
        theirs = tables["quality_baselines"].find(system, scene)[f"{seconds} s"]
        return row(
            f"{label}, after {seconds} s", f"{ours} dB", f"{theirs} dB", system, ours, theirs
        )

    def time(label: str, record: dict[str, Cell], system: str, in_ms: int = 1000) -> list[Cell]:
        ours, theirs = (float(record[name]) / in_ms for name in ("phasec", system))
        return row(label, f"{ours:.3g} ms", f"{theirs:.3g} ms", system, -ours, -theirs)

    def row(label: str, a: str, b: str, system: str, *scores: Cell | float) -> list[Cell]:
        a, b = (f"**{a}**", b) if float(scores[0]) > float(scores[1]) else (a, f"**{b}**")
        return [label, a, b, system]

    networks, others = tables["networks"], tables["architectures"]
    splats = tables["quality"].find("`gaussians -D capacity=1000000`", "garden")
    return Table(
        ["On an H100", "phasec", "Baseline", "Which is"],
        [
            quality("A NeRF of lego", "`ngp`", "lego", 30, "instant-ngp"),
            time("Its training step", tables["lego"].find("A training step, ms"), "instant-ngp", 1),
            time(
                "A step of a 64-wide network, 2^21 items",
                networks.find("`mlp64`", "step, 2^21"),
                "tiny-cuda-nn",
            ),
            time(
                "A step of the original NeRF",
                networks.find("`nerf256`"),
                "`torch.compile`",
            ),
            time("A step of a physics-informed network", others.find("`pinn`"), "`torch.compile`"),
            time("A step of many tiny networks", others.find("`kilo`"), "`torch.compile`"),
            time("A step of a hypernetwork", others.find("`hyper`"), "`torch.compile`"),
            row(
                "Splats of garden",
                f"{splats['PSNR, dB']} dB in {splats['Seconds']} s",
                f"{tables['quality_baselines'].find('LiteGS')['76 s']} dB in 76 s",
                "LiteGS",
                -float(splats["Seconds"]),
                -76,
            ),
        ],
    )
