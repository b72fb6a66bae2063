#!/usr/bin/env python3
"""Trains and scores each row of the table `quality` in docs/results.toml, and prints it anew."""

import json
import sys
import tomllib
from fnmatch import fnmatch

from driver import EXAMPLES, ROOT, Failure, Phasec, new_parser, require


def main() -> None:
    parser = new_parser(__doc__, "quality")
    parser.add_argument("runs", nargs="*", default=["*"], help="patterns of PROGRAM-SCENE")
    parser.add_argument("--scale", type=float, default=1, help="a factor on all training times")
    parser.add_argument("--downscale", type=int, default=1, choices=[1, 2, 4, 8])
    options = parser.parse_intermixed_args()
    require([options.phasec])
    phasec, model = Phasec(options.phasec, options.device), options.output / "model.safetensors"
    options.output.mkdir(parents=True, exist_ok=True)
    rows = tomllib.loads((ROOT / "docs" / "results.toml").read_text())["quality"]["rows"]
    for program, scene, seconds, _, _ in rows:
        name, *defines = program.strip("`").split()
        if not any(fnmatch(f"{name}-{scene}", pattern) for pattern in options.runs):
            continue
        data = ["--data", options.data / scene, "--downscale", options.downscale]
        budget = seconds * options.scale
        words = [*defines, *data, "--seconds", budget, "--checkpoint", 3600, "--overwrite"]
        phasec("train", EXAMPLES / f"{name}.phase", *words, "-o", model)
        psnr = phasec("eval", model, *data)["psnr"]
        print(f'  [{json.dumps(program)}, "{scene}", {budget:g}, {psnr:.2f}, ""],', flush=True)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
