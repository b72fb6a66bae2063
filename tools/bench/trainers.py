#!/usr/bin/env python3
"""Times the same steps of `ngp.phase` from the command line, from Python, and as one rank."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import phasec

NGP = Path(__file__).resolve().parents[2] / "examples/ngp.phase"
TORCHRUN = ["-m", "torch.distributed.run", "--nproc-per-node=1", "--master-addr=127.0.0.1"]


def time_command(launcher: list[str], data: str, steps: int, device: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        words = ["train", str(NGP), "--data", data, f"--steps={steps}", f"--device={device}"]
        words += ["--json", "-o", f"{folder}/model.safetensors"]
        report = subprocess.check_output([sys.executable, *launcher, "-m", "phasec", *words])
    return float(json.loads(report)["train_seconds"])


def time_python(data: str, steps: int, device: str) -> float:
    history = phasec.compile(NGP, device=device).train(data, steps=steps)
    return float(history["seconds"][-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    run = options.data, options.steps, options.device

    def show(name: str, seconds: float) -> None:
        print(f"{name:<16}{options.steps / seconds:8.1f} steps/s", flush=True)

    show("phasec train", time_command([], *run))
    show("model.train", time_python(*run))
    show("one rank", time_command(TORCHRUN, *run))


if __name__ == "__main__":
    main()
