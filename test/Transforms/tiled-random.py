# Random wide networks, under random block-tiled schedules. For a longer run, give a first seed and
# a count after the folder.
# RUN: %python %s %t 0 3

import random
import sys

from harness import phasec, source
from Inputs.tiling import tile_all

# All are smooth, so that rounding flips no derivative.
ACTIVATIONS = ["tanh({})", "sin({})", "softplus({})", "silu({})"]


def network(dice):
    """The declarations, and the lines that lead from `h` to the next `h`."""
    width = first = dice.choice([3, 24, 40, 128])
    fields, lines = [], []

    def linear(inputs, outputs):
        fields.append(f"let l{len(fields)} = Linear({inputs}, {outputs}, biased: true)")
        return f"l{len(fields) - 1}"

    for depth in range(dice.randint(2, 3)):
        outputs = dice.choice([128, 160, 256, dice.randint(130, 270)])
        layer, before = linear(width, outputs), f"h{depth}"
        made = dice.choice(ACTIVATIONS).format(f"{layer}({before})")
        kind = dice.choice(["plain", "gate", "twice", "skip", "gain", "norm", "residual"])
        if kind == "gate":
            made += f" * {linear(first, outputs)}(h0)"
        elif kind == "twice":
            made += f" + {layer}(cos({before}))"
        elif kind == "skip":
            made = dice.choice([f"concat({made}, h0)", f"concat(h0, {made})"])
            outputs += first
        elif kind == "gain":
            fields.append(f"param g{depth}: f32[{outputs}] = uniform(0.5, 1.5)")
            made = f"tanh(g{depth} * ({layer}.weights @ {before}))"
        elif kind == "norm":
            made = f"normalize({made}) * 9"
        elif kind == "residual":
            made += f" + tanh({linear(outputs, outputs)}({made}))"
        lines.append(f"let h{depth + 1} = {made}")
        width = outputs
    lines.append(f"return {linear(width, 1)}(h{len(lines)})[0]")
    return [*fields, f"param spread: f32[{first}, 2] = normal(0, 1)"], lines


def program(dice):
    fields, lines = network(dice)
    loss = dice.choice(["u(p)", "u(p)", "u(p) + sum(grad(u, p))", "u(p) + u(p.yx)"])
    return "\n".join(
        ["import nn, optim", *fields, "fn u(p: vec2) {", "let h0 = sin(spread @ p)", *lines, "}"]
        + [f"train fit(p: vec2) with Sgd() {{ return square({loss} + 9) }}\n"]
    )


first, count = map(int, sys.argv[2:])
for seed in range(first, first + count):
    dice = random.Random(seed)
    path = source(program(dice), f"seed{seed}.phase")
    target = dice.choice(["sm_90", "sm_90", "sm_90", "sm_86", "sm_75"])
    schedule = {"columns": dice.choice([32, 64, 128]), "warps": dice.choice([4, 4, 8])}
    if target == "sm_90":
        schedule |= {"depth": dice.choice([2, 3]), "staged": dice.choice([40960, 65536])}
    phasec(
        "verify", path, f"--items={dice.choice([5, 19, 70])}", *tile_all(path, target, **schedule)
    )
