"""Schedules that make a program's launches block-tiled."""

import json
import subprocess
from pathlib import Path


def tile_all(program, target, *options, **parameters):
    """Returns the options that make every launch block-tiled that can be."""
    words = ["phasec", "explain", program, f"--target={target}", "--json", *options]
    report = json.loads(subprocess.run(words, capture_output=True, check=True).stdout)
    chosen = " ".join(f"{name}={value}" for name, value in parameters.items())
    lines = ["phasec schedule 1"]
    for entry in report["entries"]:
        lines.append(f"{entry['kind']} {entry['name']} on {target}")
        for launch in entry["launches"]:
            facts = {k: int(v) for k, v in (word.split("=") for word in launch["facts"].split())}
            if facts["weights"] or facts["stored"] or facts["widest_row"] and not facts["summed"]:
                lines.append(f"launch {launch['name']} {chosen}")
    assert any(line.startswith("launch") for line in lines)
    Path("tiled.schedule").write_text("\n".join(lines) + "\n")
    return [f"--device=cuda-sim:{target}", "--schedule=tiled.schedule", *options]
