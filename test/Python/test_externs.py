"""An extern that nobody supplied is an error, and zeros that somebody supplied are not."""

import copy
import pickle

import numpy as np
import phasec
import pytest
import torch
from helpers import DEVICES
from phasec.torch import Module

SOURCE = """
extern gain: f32
extern mixing: f32[16, 16]
extern level: u32
state total: f32
update { total += f32(level) }
kernel render(x: f32) { return gain * x }
kernel mix(x: f32[16]) { return mixing @ x }
kernel plain(x: f32) { return x + background.x }
"""
STARTS = "extern first: vec2\nparam w: vec2 = |i| 2 * first[i]\nkernel f() { return w }"
ONES = torch.ones(2)


@pytest.mark.parametrize("device", [device for device in DEVICES if device != "cuda"])
def test_a_model(device):
    model = phasec.compile(SOURCE, device=device)
    assert model.plain(1) == 2
    for name, attempt in ("gain", lambda: model.render(1)), ("mixing", lambda: model.mix([1] * 16)):
        with pytest.raises(phasec.Error, match=f"extern '{name}', which nobody supplied"):
            attempt()
        model.tensors[name] = 0 * model.tensors[name]
        assert not attempt().any()
    assert phasec.compile(SOURCE, device=device, externs={"gain": 3}).render(2) == 6
    with pytest.raises(KeyError, match="no 'total'"):
        phasec.compile(SOURCE, device=device, externs={"total": 3})


def test_the_interpreter():
    with pytest.raises(phasec.Error, match="extern 'gain'"):
        phasec.interpret(SOURCE, "render", {"x": 1})


@pytest.mark.parametrize("make", [phasec.compile, Module])
def test_an_initial_value(make, tmp_path):
    with pytest.raises(phasec.Error, match="an initial value reads the extern 'first'"):
        make(STARTS, device="cpu")
    make(STARTS, device="cpu", externs={"first": [1, 2]}).save(tmp_path / "m.safetensors")
    np.testing.assert_array_equal(
        phasec.load(tmp_path / "m.safetensors", device="cpu").f(items=1), [[2, 4]]
    )
    assert Module(tmp_path / "m.safetensors", device="cpu")(items=1).tolist() == [[2, 4]]


@pytest.mark.parametrize(
    "supply, value",
    [
        (lambda m: m.gain.zero_(), 0),
        (lambda m: m.gain.data.fill_(2), 2),
        (lambda m: setattr(m, "gain", torch.zeros(())), 0),
    ],
)
def test_a_module_and_its_copies(supply, value):
    def copies(module):
        yield from (module, copy.deepcopy(module), pickle.loads(pickle.dumps(module)))
        yield copy.deepcopy(module).double().float()

    module = Module(SOURCE, device="cpu")
    for each in copies(module):
        with pytest.raises(phasec.Error, match="extern 'gain', which nobody supplied"):
            each(ONES)
    supply(module)
    for each in copies(module):
        assert each(ONES).tolist() == [value, value]


def test_a_module_s_updates():
    with pytest.raises(phasec.Error, match="an update reads the extern 'level'"):
        Module(SOURCE, device="cpu").update()
    module = Module(SOURCE, device="cpu", externs={"level": np.uint32(1 << 31)})
    module.update()
    assert module.total == 1 << 31
