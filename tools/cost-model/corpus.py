"""The programs whose kernels the cost model learns from, by family."""

import importlib
import itertools
import random
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
# An occupancy grid's kernels are the same in every program. This step does not run them.
NO_REFRESH = "--steps=321"
# Rays that skip no space do the same work in every step.
FEW_STEPS = "--steps=16"
LARGE = "--batch=2097152"
# The gallery's models. It gives those for analytic scenes a smaller network than their own.
SPARSE = ["plenoxels", "dvgo", "tensorf", "nsvf"]
DENSE = ["nerf", "mip_nerf", "nerf_w"]
FULL = [*DENSE, "texture", "material", "radiance_cache"]
SMALL = ["d_nerf", "nerfies", "hypernerf", "ref_nerf"]


@dataclass
class Program:
    # It begins with its family and a dash.
    name: str
    source: str
    words: list[str]
    # Unless it is empty, the partition of `fit` on a GPU, which then has other launches.
    partition: str = ""


def example(family: str, path: str, *words: str) -> Program:
    name = "_".join([path.split("/")[-1], *(word.split("=")[-1] for word in words)])
    return Program(f"{family}-{name}", (EXAMPLES / f"{path}.phase").read_text(), [*words])


def examples() -> list[Program]:
    grid = "-Ddims=3", "-Dfeatures=2", "-Dlog2_size=19"
    ray = "-Doctaves=8", "-Dwidth=128", "-Dsamples=128", "--batch=2048", "--kernel=fit"
    fit = FEW_STEPS, "--kernel=fit"
    return [
        example("marching", "ngp"),
        example("rays", "bench/nerf256", "--batch=4096", "--kernel=fit"),
        example("networks", "bench/mlp256"),
        example("marching", "neus", NO_REFRESH),
        example("marching", "capture", NO_REFRESH),
        example("rays", "phase_ray", '-Dform="encoded_literal"', *ray),
        example("networks", "bench/mlp128"),
        example("networks", "bench/mlp64"),
        example("grids", "bench/hashgrid"),
        example("grids", "bench/user_grid"),
        example("grids", "bench/user_grid", "-Dlibrary=true"),
        example("grids", "bench/user_grid", *grid),
        example("grids", "bench/user_grid", *grid, "-Dlibrary=true"),
        example("networks", "bench/mlp128", LARGE, "--kernel=fit"),
        example("networks", "bench/mlp64", LARGE, "--kernel=fit"),
        example("grids", "bench/hashgrid", LARGE, "--kernel=fit"),
        example("grids", "image"),
        example("derivatives", "sdf"),
        example("derivatives", "poisson"),
        example("marching", "spheres"),
        *(example("gallery", name, *fit) for name in FULL),
        *(example("gallery", name, *fit, "-Dwidth=64", "-Ddepth=4") for name in SMALL),
        # Rays that skip space are typical only once a scene has been learned.
        *(example("gallery", name) for name in SPARSE),
        # A whole picture would take too long.
        *(example("gallery", name, "--kernel=render", "--batch=8192") for name in DENSE),
    ]


def hidden(rng: random.Random, widths: list[int], most: int) -> str:
    return ", ".join([str(rng.choice(widths))] * rng.randint(1, most))


def style(rng: random.Random) -> str:
    activation = rng.choice(["relu", "relu", "relu", "sin", "silu", "tanh", "softplus"])
    return f"activation: {activation}, biased: {rng.choice(['true', 'false'])}"


def grid(rng: random.Random, dims: int) -> str:
    size = rng.randint(14, 21)
    return (
        f"HashGrid(dims: {dims}, levels: {rng.choice([4, 6, 8, 12, 16])}, "
        f"features: {rng.choice([1, 2, 2, 4])}, "
        f"log2_size: if device.gpu {{ {size} }} else {{ {size - 5} }})"
    )


def networks(rng: random.Random) -> str:
    inputs, outputs = rng.choice([2, 3, 8, 16, 32, 64]), rng.choice([1, 3, 4, 16])
    octaves = rng.choice([0, 4, 8]) * (inputs <= 3)
    widths = hidden(rng, [16, 32, 48, 64, 64, 96, 128, 128, 192, 256], 5)
    return f"""import frequency, losses, nn, optim
let net = Mlp([{inputs * max(2 * octaves, 1)}, {widths}, {outputs}], {style(rng)})
kernel infer(x: f32[{inputs}]) {{ return net({f"frequency(x, {octaves})" if octaves else "x"}) }}
train fit(x: f32[{inputs}], y: f32[{outputs}]) with Adam() {{ return l2(infer(x), y) }}
"""


def grids(rng: random.Random) -> str:
    dims = rng.choice([2, 3, 3, 4])
    return f"""import grid, losses, nn, optim
let encode = {grid(rng, dims)}
let net = Mlp([encode.outputs, {hidden(rng, [16, 32, 64, 64, 128], 3)}, 4], {style(rng)})
kernel infer(x: f32[{dims}]) {{ return net(encode(x)) }}
train fit(x: f32[{dims}], y: vec4) with Adam(sparse: true) for encode, Adam() {{
    return l2(infer(x), y)
}}
"""


def derivatives(rng: random.Random) -> str:
    encoded = rng.random() < 0.5
    first = "encode.outputs" if encoded else "3"
    return f"""import grid, nn, optim
{f"let encode = {grid(rng, 3)}" if encoded else "fn encode(x) = x"}
let net = Mlp([{first}, {hidden(rng, [32, 64, 128], 3)}, 1], {style(rng)})
fn shape(x) = net(encode(x))[0]
kernel normal(x: vec3) {{ return grad(shape, x) }}
train fit(x: vec3, y: f32) with Adam() {{
    let (value, slope) = value_and_grad(shape, x)
    return square(value - y) + 0.1 * square(dot(slope, slope) - 1)
}}
"""


def volume(rng: random.Random, encode: str, samples: str, stop: str) -> str:
    return f"""import frequency, grid, harmonics, losses, nn, occupancy, optim, samplers
{encode}
let shape = Mlp([inputs, {hidden(rng, [32, 64, 64, 128], 2)}, 16])
let shade = Mlp([32, {hidden(rng, [32, 64], 2)}, 3])
{samples}
kernel render(ray: Ray, background: vec3) -> (color: vec3) {{
    var color = vec3(0)
    var light = 1.0
    for s in samples(ray) {{
        let h = shape(encode(s.position))
        let alpha = 1 - exp(-trunc_exp(h[0]) * s.length)
        color += light * alpha * sigmoid(shade(concat(h, harmonics(ray.direction))))
        light *= 1 - alpha
        {stop}
    }}
    return color + light * background
}}
train fit(ray: Ray, pixel: vec4) with Adam(rate: 1e-2, epsilon: 1e-15) {{
    let behind = random(vec3)
    return l2(render(ray, behind).color, over(pixel, behind))
}}
"""


def rays(rng: random.Random) -> str:
    octaves = rng.choice([4, 6, 10])
    encode = f"const inputs = {6 * octaves}\nfn encode(x) = frequency(x, {octaves})"
    return volume(rng, encode, f"fn samples(ray) = stratified(ray, {16 << rng.randrange(3)})", "")


def marching(rng: random.Random) -> str:
    encode = f"let encode = {grid(rng, 3)}\nconst inputs = encode.outputs"
    samples = (
        "let space = Occupancy(|x| trunc_exp(shape(encode(x))[0]), threshold: 0.04)\n"
        "fn samples(ray) = space.samples(ray)"
    )
    return volume(rng, encode, samples, "if light < 1e-4 { break }")


def generated() -> Iterator[Program]:
    """Without end, and from each family in turn."""
    sys.path.append(str(ROOT / "test" / "Pipeline"))
    fuzzer = importlib.import_module("Inputs.generator")

    def fuzzed(rng: random.Random) -> str:
        return str(fuzzer.Program(rng.randrange(1 << 30), size=3).source())

    writers: list[Callable[[random.Random], str]]
    writers = [networks, grids, fuzzed, derivatives, networks, rays, marching]
    words = {"marching": [NO_REFRESH], "rays": [FEW_STEPS], "fuzzed": ["--batch=65536"]}
    partitions = [
        "cut_tables=false",
        "activations=128 layered=true",
        "activations=160 weights=12288",
    ]
    partitions += ["activations=640 weights=49152", *[""] * 6]
    for seed, writer in enumerate(itertools.cycle(writers)):
        family, rng = writer.__name__, random.Random(seed)
        yield Program(
            f"{family}-{seed}", writer(rng), words.get(family, []), rng.choice(partitions)
        )


def programs(gpu: bool) -> Iterator[Program]:
    """Batches and steps are sized for a GPU, so a CPU has its defaults."""
    for program in itertools.chain(examples(), generated()):
        if not gpu and LARGE in program.words:
            continue
        if not gpu:
            program.words = [w for w in program.words if not w.startswith(("--batch", "--steps"))]
        yield program
