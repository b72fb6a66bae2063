# A model of each released format draws what it drew then, and trains on, whatever the library
# has become. VERSION-NAME.png is what the phasec that wrote VERSION-NAME.safetensors drew.
# RUN: %python %s %t %S/Inputs/released

import shutil
import sys
from pathlib import Path

import numpy as np
from harness import EXAMPLES, phasec, read_model, source
from PIL import Image

phasec("render", EXAMPLES / "spheres.phase", "--orbit=16", "--size=24x24", "--dataset", "-o", "d")


def pixels(path):
    return np.asarray(Image.open(path).convert("RGB"), int)


def check_picture(model, expected, *options):
    phasec("render", model, *options, "-o", "drawn")
    drawn = pixels("drawn/frame_0000.png" if options else "drawn/image.png")
    assert expected.std() > 10 and abs(drawn - expected).max() <= 1, model


models = sorted(Path(sys.argv[2]).glob("*.safetensors"))
assert {model.name[0] for model in models} == {"1", "2"}
for model in models:
    tensors, metadata = read_model(model)
    assert metadata["phasec.version"] == model.name[0]
    expected = pixels(model.with_suffix(".png"))
    is_posed = metadata["phasec.data"] == "posed"
    view = ["--orbit=1"] if is_posed else []
    check_picture(model, expected, *view)

    Path(model.stem).mkdir()
    for key, text in metadata.items():
        if key.startswith("phasec.module."):
            source(text, f"{model.stem}/{key.split('.')[2]}.phase")
    program = source(metadata["phasec.source"], f"{model.stem}/main.phase")
    data = "d" if is_posed else min(Path("d/train").iterdir())
    resume = ["train", program, "--data", data, "--resume", "-o", shutil.copyfile(model, "m")]

    # Saved again, it has the latest version and means the same.
    phasec(*resume, "--steps=0")
    assert read_model("m")[1]["phasec.version"] == "2"
    check_picture("m", expected, *view)
    report = phasec(*resume, "--steps=5")
    assert report["total_steps"] == tensors["training.step"] + 5 and not report["skipped_steps"]
    assert report["loss"] < 3 * tensors["training.loss"], model
