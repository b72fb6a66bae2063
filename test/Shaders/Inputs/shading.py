"""Compiles exported shaders with glslang, Slang and wgpu, and runs them on SwiftShader."""

import functools
import json
import math
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import wgpu
from harness import EXAMPLES
from slang import REGISTERS, slang

Json = dict[str, Any]
Arrays = dict[str, np.ndarray]

LANGUAGES = ["glsl", "hlsl", "wgsl"]
DTYPES = {"f32": np.float32, "i32": np.int32, "u32": np.uint32, "bool": np.uint32}

# An item's arguments are words of the buffer `rows`, and so are its results, after them.
ENTRIES = {
    "glsl": """#version 450
{shader}
layout(std430, binding = 1) buffer Rows {{ uint rows[]; }};
layout(local_size_x = 1) in;
void main() {{ int item = int(gl_GlobalInvocationID.x); {body} }}""",
    "hlsl": """{shader}
RWStructuredBuffer<uint> rows : register(u1);
[numthreads(1, 1, 1)]
void main(uint3 id : SV_DispatchThreadID) {{ int item = int(id.x); {body} }}""",
    "wgsl": """{shader}
@group(0) @binding(1) var<storage, read_write> rows: array<u32>;
@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3u) {{ let item = i32(id.x); {body} }}""",
}
# For each type: a scalar, a vector, and the conversions from a word and to one.
TYPES = {
    "glsl": {
        "f32": ("float", "vec{}", "uintBitsToFloat({})", "floatBitsToUint({})"),
        "i32": ("int", "ivec{}", "int({})", "uint({})"),
        "u32": ("uint", "uvec{}", "{}", "{}"),
        "bool": ("bool", "bvec{}", "bool({})", "uint({})"),
    },
    "hlsl": {
        "f32": ("float", "float{}", "asfloat({})", "asuint({})"),
        "i32": ("int", "int{}", "int({})", "uint({})"),
        "u32": ("uint", "uint{}", "{}", "{}"),
        "bool": ("bool", "bool{}", "bool({})", "uint({})"),
    },
    "wgsl": {
        "f32": ("f32", "vec{}f", "bitcast<f32>({})", "bitcast<u32>({})"),
        "i32": ("i32", "vec{}i", "i32({})", "u32({})"),
        "u32": ("u32", "vec{}u", "{}", "{}"),
        "bool": ("bool", "vec{}<bool>", "bool({})", "u32({})"),
    },
}


def export(program: str | Path, language: str, *options: str, output: str = "") -> str:
    """Returns the shader's path."""
    output = output or f"field.{language}"
    words = ["phasec", program, f"--emit={language}", "--target=cpu", *options, "-o", output]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return output


def description_of(shader: str) -> Json:
    return json.loads(Path(f"{shader}.json").read_text())


def size_of(port: Json) -> int:
    return math.prod(port["shape"])


def declaration(language: str, name: str, port: Json) -> str:
    scalar, vector, _, _ = TYPES[language][port["type"]]
    size = size_of(port)
    small = scalar if size == 1 else vector.format(size)
    if language == "wgsl":
        return f"var {name}: {small if size <= 4 else f'array<{scalar}, {size}>'};"
    return f"{small} {name};" if size <= 4 else f"{scalar} {name}[{size}];"


def with_entry(shader: str) -> str:
    """A compute shader that calls the function, written from the description alone."""
    about = description_of(shader)
    language, ports = about["language"], about["arguments"] + about["results"]
    stride, word, before, after = sum(map(size_of, ports)), 0, [], []
    for number, port in enumerate(ports):
        before.append(declaration(language, f"p{number}", port))
        _, _, load, store = TYPES[language][port["type"]]
        for i in range(size_of(port)):
            element = f"p{number}[{i}]" if size_of(port) > 1 else f"p{number}"
            place = f"rows[{stride} * item + {word}]"
            if number < len(about["arguments"]):
                before.append(f"{element} = {load.format(place)};")
            else:
                after.append(f"{place} = {store.format(element)};")
            word += 1
    inputs = [f"p{number}" for number in range(len(about["arguments"]))]
    outputs = [f"p{number}" for number in range(len(inputs), len(ports))]
    if about["returns"]:
        call = f"{outputs[0]} = {about['function']}({', '.join(inputs)});"
    else:
        passed = [("&" if language == "wgsl" else "") + name for name in outputs]
        call = f"{about['function']}({', '.join(inputs + passed)});"
    body = "\n".join([*before, call, *after])
    return ENTRIES[language].format(shader=Path(shader).read_text(), body=body)


def glslang(*words: str) -> None:
    done = subprocess.run(["glslangValidator", *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "WARNING" not in done.stdout, done.stdout


@functools.cache
def dispatcher() -> str:
    code = Path(__file__).with_name("dispatch.c")
    subprocess.run(["cc", code, f"-I{EXAMPLES}/vulkan", "-lvulkan", "-odispatch"], check=True)
    return "./dispatch"


def to_spirv(shader: str) -> None:
    """Writes entry.spv: from GLSL with glslang, and from HLSL with Slang."""
    language = description_of(shader)["language"]
    Path(f"entry.{language}").write_text(with_entry(shader))
    if language == "glsl":
        glslang("-V", "-S", "comp", "entry.glsl", "-o", "entry.spv")
    else:
        code = slang("entry.hlsl", "spirv", "-profile", "spirv_1_3", *REGISTERS)
        Path("entry.spv").write_bytes(code)


def dispatch(shader: str, rows: np.ndarray) -> np.ndarray:
    if description_of(shader)["language"] == "wgsl":
        return dispatch_wgsl(shader, rows)
    to_spirv(shader)
    rows.tofile("rows.bin")
    words = [dispatcher(), "entry.spv", str(len(rows)), f"{shader}.bin", "rows.bin"]
    return np.frombuffer(subprocess.check_output(words), np.uint32).reshape(rows.shape)


@functools.cache
def device() -> wgpu.GPUDevice:
    return wgpu.gpu.request_adapter_sync().request_device_sync()


def dispatch_wgsl(shader: str, rows: np.ndarray) -> np.ndarray:
    gpu, usage = device(), wgpu.BufferUsage.STORAGE | wgpu.BufferUsage.COPY_SRC
    contents = [Path(f"{shader}.bin").read_bytes(), rows]
    buffers = [gpu.create_buffer_with_data(data=data, usage=usage) for data in contents]
    layout = gpu.create_bind_group_layout(
        entries=[
            {"binding": i, "visibility": wgpu.ShaderStage.COMPUTE, "buffer": {"type": kind}}
            for i, kind in enumerate(["read-only-storage", "storage"])
        ]
    )
    pipeline = gpu.create_compute_pipeline(
        layout=gpu.create_pipeline_layout(bind_group_layouts=[layout]),
        compute={"module": gpu.create_shader_module(code=with_entry(shader))},
    )
    entries = [{"binding": i, "resource": {"buffer": each}} for i, each in enumerate(buffers)]
    commands = gpu.create_command_encoder()
    work = commands.begin_compute_pass()
    work.set_pipeline(pipeline)
    work.set_bind_group(0, gpu.create_bind_group(layout=layout, entries=entries))
    work.dispatch_workgroups(len(rows))
    work.end()
    gpu.queue.submit([commands.finish()])
    return np.frombuffer(gpu.queue.read_buffer(buffers[1]), np.uint32).reshape(rows.shape)


def call(
    shader: str, arrays: Arrays, execute: Callable[[str, np.ndarray], np.ndarray] = dispatch
) -> Arrays:
    """Like `harness.run`, with a shader."""
    about, items = description_of(shader), len(next(iter(arrays.values())))
    arrays = {"item": np.arange(items)} | arrays
    columns = [
        arrays[port["name"].replace(".", "__")].astype(DTYPES[port["type"]]).view(np.uint32)
        for port in about["arguments"]
    ]
    columns += [np.zeros((items, size_of(port)), np.uint32) for port in about["results"]]
    rows = execute(shader, np.hstack([each.reshape(items, -1) for each in columns]))
    results, start = {}, sum(map(size_of, about["arguments"]))
    for port in about["results"]:
        words = rows[:, start : start + size_of(port)].copy()
        results[port["name"]] = words.view(DTYPES[port["type"]]).reshape(items, *port["shape"])
        start += size_of(port)
    return results


def compare(actual: Arrays, expected: Arrays, tolerance: float, what: object) -> None:
    """As `phasec verify` does: in the L2 norm, and by the largest difference."""
    assert actual.keys() == expected.keys(), what
    for name, wanted in expected.items():
        found = actual[name]
        assert found.shape == wanted.shape, (what, name)
        if wanted.dtype.kind != "f" or tolerance == 0:
            np.testing.assert_array_equal(found, wanted, f"{what}: {name}")
            continue
        for order, allowed in ((2, tolerance), (np.inf, 5 * tolerance)):
            miss, scale = (
                np.linalg.norm(each.astype(float).ravel(), order)
                for each in (found - wanted, wanted)
            )
            assert miss <= allowed * scale, f"{what}: {name} is off by {miss} in {scale}"
