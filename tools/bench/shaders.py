#!/usr/bin/env python3
"""Times the exported neural material in a compute shader, with and without cooperative vectors.

`build` needs phasec, the package `slangpy` and Vulkan's headers. `time` needs only a Vulkan driver.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from slang import REGISTERS, slang

HERE = Path(__file__).parent
THREADS = 128
VARIANTS = {"loops": [], "cooperative": ["-DPHASEC_COOPERATIVE_VECTORS"]}
# A plane that fills the screen, under a lamp.
ENTRY = """
#include "material.hlsl"
RWStructuredBuffer<float4> pixels : register(u1);
[numthreads(THREADS, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float2 uv = (float2(id.x % WIDTH, id.x / WIDTH) + 0.5) / float2(WIDTH, HEIGHT);
    float3 light = normalize(float3(0.3 - uv, 0.6)), view = normalize(float3(0.5 - uv, 1));
    pixels[id.x] = float4(material_scatter(uv, light, view), 1);
}
"""


def build(options: argparse.Namespace) -> None:
    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    export = [options.model, "--emit=hlsl", "--kernel=scatter", "-o", folder / "material.hlsl"]
    subprocess.run([options.phasec, *export], check=True)
    entry = folder / "entry.hlsl"
    width, height = map(int, options.size.split("x"))
    sizes = {"WIDTH": width, "HEIGHT": height, "THREADS": THREADS}
    entry.write_text("".join(f"static const uint {k} = {n};\n" for k, n in sizes.items()) + ENTRY)
    (folder / "size").write_text(options.size)
    for name, defines in VARIANTS.items():
        (folder / f"{name}.spv").write_bytes(slang(str(entry), "spirv", *REGISTERS, *defines))
    source = [f"{HERE}/shaders.c", f"-I{HERE}/../../examples/vulkan"]
    subprocess.run(["cc", "-O1", *source, "-lvulkan", "-o", folder / "timer"], check=True)


def time(options: argparse.Namespace) -> None:
    width, height = map(int, (options.folder / "size").read_text().split("x"))
    groups = -(-width * height // THREADS)
    times, pictures = {}, {}
    for name in (name for name in VARIANTS if name != options.skip):
        files = [f"{name}.spv", "material.hlsl.bin"]
        words = ["./timer", *files, str(groups), str(16 * THREADS * groups), f"{name}.f32", name]
        times[name] = float(subprocess.check_output(words, cwd=options.folder))
        pixels = np.fromfile(options.folder / f"{name}.f32", np.float32, 4 * width * height)
        pictures[name], alpha = np.split(pixels.reshape(-1, 4), [3], axis=1)
        if not (np.isfinite(pixels).all() and (alpha == 1).all()):
            raise SystemExit(f"error: {name} left pixels unwritten, or not finite")
        print(f"{name}: {times[name]:.3f} ms for {width} by {height} pixels")
    if options.skip:
        return
    error = np.abs(pictures["cooperative"] / pictures["loops"] - 1)
    print(f"{times['loops'] / times['cooperative']:.1f} times as fast")
    print(f"relative difference: {error.mean():.1e} on average, {error.max():.1e} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    building = commands.add_parser("build")
    building.add_argument("model", type=Path, help="examples/material.phase, or a model of it")
    building.add_argument("--phasec", default="phasec")
    building.add_argument("--size", default="1920x1080")
    timing = commands.add_parser("time")
    timing.add_argument("--skip", choices=list(VARIANTS))
    for command, action in (building, build), (timing, time):
        command.add_argument("folder", type=Path)
        command.set_defaults(action=action)
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
