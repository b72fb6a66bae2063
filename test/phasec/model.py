# A model of format version 1 stays readable, and a damaged one gets a message.
# RUN: %python %s %t %S/Inputs/version-1.safetensors

import sys
from pathlib import Path

import numpy as np
from harness import close, fails, phasec, read_model, run, source, write_model

fixture = sys.argv[2]
uv = np.zeros((1, 2))
close(run(fixture, "render", uv=uv)["color"], [[0.1, 0.2, 0.3]])
close(run(fixture, "render", "-Dslope=2", uv=uv)["color"], [[0.2, 0.4, 0.6]])

tensors, metadata = read_model(fixture)


def refused(message, path):
    fails(message, "render", path, "--size=4x4", "-o", "frames")


def changed(changes):
    return write_model("m", tensors, metadata | changes)


refused("absent.safetensors", "absent.safetensors")
refused("m: the model has format version 3", changed({"phasec.version": "3"}))
refused("'phasec.transform' is '1 nan', and not 4 numbers", changed({"phasec.transform": "1 nan"}))
refused("'phasec.size' is not an image's size", changed({"phasec.size": "0 -4"}))
refused("'phasec.defaults' is 'tpu'", changed({"phasec.defaults": "tpu"}))
refused("'phasec.path' is missing", write_model("m", tensors, {"phasec.version": "1"}))
refused("is not a phasec model", write_model("m", tensors, {}))

others = {name: array for name, array in tensors.items() if name != "tint"}
refused("lacks the tensor 'tint'", write_model("m", others, metadata))
refused("f32[4]", write_model("m", others | {"tint": np.zeros(4, np.float32)}, metadata))
refused("not finite", write_model("m", others | {"tint": np.float32([0, np.nan, 0])}, metadata))

whole = Path(fixture).read_bytes()
for size in 0, 5, 100, len(whole) - 1:
    Path("cut").write_bytes(whole[:size])
    refused("cut", "cut")

# A model needs none of the files that it was made from.
source("const level = 0.5\nparam x: f32 = level", "shade.phase")
program = source("""
import optim, shade
kernel level() { return x }
train fit() batch 1 with Sgd() { return x }
""")
phasec("train", program, "-Dshade.level=0.75", "--steps=0", "-o", "m")
Path("shade.phase").rename("moved")
Path(program).unlink()
close(run("m", "level")["result"], [0.75])

# One wrong bit in a tensor is found. A model without a checksum is taken as it is.
tensors, metadata = read_model("m")
whole = Path("m").read_bytes()
Path("flipped").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
fails(
    "flipped: the model is damaged: its tensors do not have", "run", "flipped", "level", "-o", "."
)
fails("edition 3", "run", changed({"phasec.edition": "3"}), "level", "-o", ".")
del metadata["phasec.checksum"]

# What the compiler records of a step may differ from what it recorded when it saved the model.
del tensors["training.items"]
tensors |= {"training.report": np.zeros(9, np.int32), "training.gone": np.zeros(1, np.int32)}
close(run(changed({}), "level")["result"], [0.75])
Path("moved").rename("shade.phase")
assert phasec("train", source(metadata["phasec.source"]), "--resume", "--steps=1", "-o", "m")[
    "steps"
]
