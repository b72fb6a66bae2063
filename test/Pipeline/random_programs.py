"""Compares compiled code with the interpreter, on random programs under random schedules.

A program depends only on its seed and the size. One that fails is shrunk and printed. For a
longer run:

    random_programs.py --first 100 --count 1000 --devices cpu cuda-sim --phasec build/bin/phasec
"""
# RUN: %python %s --count 30

import argparse
import contextlib
import json
import resource
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

from Inputs.generator import Program

# Random sums cancel, so they need more room than `phasec verify` gives. Wrong code needs far more.
SLACK = 5


def spawn(words, seconds):
    """Limits processor time, which a busy machine does not stretch."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(words, text=True, **pipes) as process:
        with contextlib.suppress(ProcessLookupError):
            resource.prlimit(process.pid, resource.RLIMIT_CPU, (seconds, seconds))
        output, errors = process.communicate()
    return process.returncode, output, errors


def excesses(comparison, slack):
    for prefix in ("", "largest_"):
        error, tolerance = comparison[f"{prefix}error"], comparison[f"{prefix}tolerance"]
        if error is None or error > slack * tolerance:
            yield f"{comparison['kernel']} {comparison['name']}: {prefix}error {error}"


def disagreement(options, words, slack):
    """Rounding may spoil one draw of the inputs, but not three."""
    for seed in range(3):
        status, output, errors = spawn([*words, f"--seed={seed}"], options.seconds)
        if status == -signal.SIGKILL:
            return f"killed, by the limit of {options.seconds} s or for lack of memory"
        if not output:
            return f"status {status}: {errors[:600]}"
        comparisons = json.loads(output)["comparisons"]
        wrong = [text for each in comparisons for text in excesses(each, slack)]
        if not wrong:
            return None
    return "; ".join(wrong)


def fault(options, program, source, device):
    """Describes what goes wrong."""
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/random.phase", "w") as file:
            file.write(source)
        words = [options.phasec, "verify", file.name, f"--device={device}", "--json"]
        words += [f"--items={program.items}", *program.options]
        found = disagreement(options, words, 0 if program.is_whole else SLACK)
        if not found and "\nupdate " in source:
            found = disagreement(options, [*words, "--updates"], SLACK)
        # Whole numbers lie on the kinks of ReLUs, where differences say nothing.
        if not found and not program.is_whole and device == options.devices[0]:
            words = [options.phasec, "check", file.name, "--gradients", "--items=2"]
            status, _, errors = spawn(words, options.seconds)
            found = f"status {status}: {errors[:600]}" if status else None
        return found


def passes(options, seed):
    program = Program(seed, options.size)
    for device in options.devices:
        found = fault(options, program, program.source(), device)
        if not found:
            continue
        removed = set()
        for statement in [] if options.no_shrink else program.statements():
            smaller = program.source({*removed, statement})
            if smaller == program.source(removed):
                continue
            if still := fault(options, program, smaller, device):
                found = still
                removed.add(statement)
        print(f"seed {seed} on {device}: {found}\n{program.source(removed)}", flush=True)
        return False
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument(
        "--size", type=int, default=3, help="the most statements at the top; 0 is quickest"
    )
    parser.add_argument("--devices", nargs="+", default=["cpu", "cuda-sim"])
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seconds", type=int, default=120, help="of processor time, for one run")
    parser.add_argument("--phasec", default="phasec")
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()
    seeds = range(options.first, options.first + options.count)
    with ThreadPoolExecutor(options.jobs) as pool:
        agreed = sum(pool.map(lambda seed: passes(options, seed), seeds))
    print(f"{agreed} of {len(seeds)} programs agree")
    return agreed != len(seeds)


if __name__ == "__main__":
    sys.exit(main())
