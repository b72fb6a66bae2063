#!/usr/bin/env python3
"""Times the exported neural material in a compute shader, with and without cooperative vectors.

`build` needs phasec, the package `slangpy` and Vulkan's headers. `time` needs only the GPU.
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np
from slang import REGISTERS, slang

HERE = Path(__file__).parent
WIDTH, HEIGHT, THREADS = 1920, 1080, 128
VARIANTS = {"loops": [], "cooperative": ["-DPHASEC_COOPERATIVE_VECTORS"]}
# A plane that fills the screen, under a lamp.
ENTRY = f"""
#include "material.hlsl"
RWStructuredBuffer<float4> pixels : register(u1);
[numthreads({THREADS}, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {{
    float2 uv = (float2(id.x % {WIDTH}, id.x / {WIDTH}) + 0.5) / float2({WIDTH}, {HEIGHT});
    float3 light = normalize(float3(0.3 - uv, 0.6)), view = normalize(float3(0.5 - uv, 1));
    pixels[id.x] = float4(material_scatter(uv, light, view), 1);
}}
"""


def build(options: argparse.Namespace) -> None:
    folder = options.folder
    folder.mkdir(parents=True, exist_ok=True)
    export = [options.model, "--emit=hlsl", "--kernel=scatter", "-o", folder / "material.hlsl"]
    subprocess.run([options.phasec, *export], check=True)
    entry = folder / "entry.hlsl"
    entry.write_text(ENTRY)
    for name, defines in VARIANTS.items():
        (folder / f"{name}.spv").write_bytes(slang(str(entry), "spirv", *REGISTERS, *defines))
    source = [f"{HERE}/shaders.c", f"-I{HERE}/../../examples/vulkan"]
    subprocess.run(["cc", "-O1", *source, "-lvulkan", "-o", folder / "timer"], check=True)


def time(options: argparse.Namespace) -> None:
    count = WIDTH * HEIGHT
    times, pictures = {}, {}
    for name in VARIANTS:
        words = [f"{name}.spv", "material.hlsl.bin", str(count // THREADS), str(16 * count), name]
        times[name] = float(subprocess.check_output(["./timer", *words], cwd=options.folder))
        pictures[name] = np.fromfile(options.folder / name, np.float32).reshape(-1, 4)[:, :3]
        print(f"{name}: {times[name]:.3f} ms for {WIDTH} by {HEIGHT} pixels")
    error = np.abs(pictures["cooperative"] / pictures["loops"] - 1)
    print(f"{times['loops'] / times['cooperative']:.1f} times as fast")
    print(f"relative difference: {error.mean():.1e} on average, {error.max():.1e} at most")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    building = commands.add_parser("build")
    building.add_argument("model", type=Path, help="examples/material.phase, or a model of it")
    building.add_argument("--phasec", default="phasec")
    for command, action in (building, build), (commands.add_parser("time"), time):
        command.add_argument("folder", type=Path)
        command.set_defaults(action=action)
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
