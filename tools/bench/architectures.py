#!/usr/bin/env python3
"""Times phasec on each row of the table `architectures` in docs/results.toml, and prints it anew.

PyTorch's columns are copied, since they were measured apart.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
import tomllib

from cases import EXAMPLES


def measure(name: str, items: int, options: argparse.Namespace) -> list[object]:
    """The seconds of the whole command from an empty cache, and the microseconds of a step."""
    (source,) = EXAMPLES.rglob(f"{name}.phase")
    command = [options.phasec, "bench", str(source), "--kernel=fit", f"--batch={items}"]
    command += [f"--device={options.device}", f"--seconds={options.seconds}", "--json"]
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"XDG_CACHE_HOME": cache, "CUDA_CACHE_DISABLE": "1"}
        start = time.monotonic()
        try:
            done = subprocess.run(
                command, stdout=subprocess.PIPE, env=environment, timeout=options.patience
            )
        except subprocess.TimeoutExpired:
            return [f"over {options.patience}", ""]
    if done.returncode:
        sys.exit(done.returncode)
    return [round(time.monotonic() - start, 1), round(json.loads(done.stdout)["step_us"])]


def main() -> None:
    results = tomllib.loads((EXAMPLES.parent / "docs" / "results.toml").read_text())
    rows = {row[0].strip("`"): row for row in results["architectures"]["rows"]}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"(all): {', '.join(rows)}")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--items", type=int, help="in a step (the row's)")
    parser.add_argument("--seconds", type=float, default=0.5, help="for each timing")
    parser.add_argument("--patience", type=int, default=170, help="seconds to wait for a model")
    parser.add_argument("--phasec", default=str(EXAMPLES.parent / "build" / "bin" / "phasec"))
    options = parser.parse_args()
    if unknown := set(options.models) - set(rows):
        parser.error(f"there is no model {', '.join(unknown)}")
    for name in options.models or rows:
        label, description, items, _, _, *baselines = rows[name]
        # The baselines hold only for the row's own size, on a GPU.
        if options.items or options.device != "cuda":
            items, baselines = options.items or items, [""] * len(baselines)
        row = [label, description, items, *measure(name, items, options), *baselines]
        print(f"  {json.dumps(row)},", flush=True)


if __name__ == "__main__":
    main()
