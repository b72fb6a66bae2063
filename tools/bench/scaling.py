#!/usr/bin/env python3
"""Times the compiler on programs of a usual size, and of ten times that."""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path


def lines(count: int, line: str) -> str:
    return "\n".join(line.replace("#", str(k)) for k in range(count))


def trained(declarations: str, body: str) -> str:
    return f"import grid, nn, optim\n{declarations}\ntrain fit(x: vec4) with Sgd() {{\n{body}\n}}\n"


def stepped(steps: str, loss: str = "sum(y)") -> str:
    """The steps change `y`, and may read the argument `x` and the parameter `p`."""
    return trained("param p: vec4", f"var y = x\n{steps}\nreturn {loss}")


def tests(count: int, then: str) -> str:
    return lines(count, "y = y.yzwx * p + x\nif y.x < # " + then)


def statements(count: int) -> str:
    return stepped(lines(count, "y = sin(y.yzwx * p + #) + y"))


def branches(count: int) -> str:
    return stepped(lines(count, "if y.x < # { y = y.yzwx * p + x }"))


def returns(count: int) -> str:
    return stepped(tests(count, "{ return sum(y) }"), loss="y.y")


def breaks(count: int) -> str:
    return stepped("for _ in 0..4 {\n" + tests(count, "{ break }") + "\n}")


def nesting(count: int) -> str:
    return stepped(tests(count, "{") + "\n" + count * "}")


def layers(count: int) -> str:
    return trained(f"let net = Mlp([4, {count * '64, '}1])", "return net(x)[0]")


def levels(count: int) -> str:
    grid = f"let encode = HashGrid(levels: {count}, log2_size: 12)"
    return trained(grid, "return sum(square(encode(x.xyz)))")


def parameters(count: int) -> str:
    terms = lines(count, "y += dot(p#, x)")
    return trained(lines(count, "param p#: vec4"), f"var y = 0.0\n{terms}\nreturn y * y")


def elements(count: int) -> str:
    waves = f"cos(f32(iota({count})) * x.x + p)"
    return trained(f"param p: f32[{count}]", f"return square(sum({waves}))")


# A program for any size, and its usual one.
PROGRAMS: list[tuple[Callable[[int], str], int]] = [
    (statements, 30),
    (branches, 10),
    (returns, 10),
    (breaks, 10),
    (nesting, 5),
    (layers, 4),
    (levels, 16),
    (parameters, 10),
    (elements, 256),
]


def seconds(phasec: str, source: str, target: str) -> float:
    """Processor time to machine code or PTX, over all threads."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scaled.phase")
        path.write_text(source)
        emit = "--emit=ptx" if target.startswith("sm_") else "--emit=object"
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(
            [phasec, path, emit, f"--target={target}", "-o", Path(folder, "scaled.o")], check=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the programs to time; all by default")
    parser.add_argument("--phasec", default="build/bin/phasec")
    parser.add_argument("--targets", nargs="+", default=["x86-64-v3", "sm_90"])
    parser.add_argument("--times", type=int, default=10)
    options = parser.parse_args()
    print("| Of | Size | " + " | ".join(f"`{each}`" for each in options.targets) + " |")
    print("|---" * (2 + len(options.targets)) + "|")
    for program, usual in PROGRAMS:
        if options.names and program.__name__ not in options.names:
            continue
        sizes = usual, usual * options.times
        cells = [program.__name__, f"{sizes[0]:,}, {sizes[1]:,}"]
        for target in options.targets:
            small, large = (seconds(options.phasec, program(size), target) for size in sizes)
            cells.append(f"{small:.2f} s, {large:.2f} s ({large / small:.1f} x)")
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
