"""A model's own training steps: their items, their progress, and those that are skipped."""

import json
import warnings

import numpy as np
import phasec
import pytest
from helpers import DEVICES
from phasec.torch import Module

ON_HOST = [device for device in DEVICES if device != "cuda"]
RAYS = """
import optim
param seen: f32[100]
param cells: f32[8] = 0.01
train fit(id: i32) batch 100 with Sgd(rate: 1) {
    var light = 1.0
    for i in 0..COUNT limit 70 { light *= 1 - cells[i % 8] }
    return light + square(seen[id] - 1)
}
"""
LINE = """
import optim
param w: f32
kernel shown() { return progress }
train fit(y: f32) batch 4 with Sgd(rate: || 0.25 * (1 - progress)) { return square(w - y) }
"""
GOOD, BAD = np.ones(4, np.float32), np.float32([1, np.nan, 1, 1])


@pytest.mark.parametrize("device", ON_HOST)
@pytest.mark.parametrize("count", ["id % 70", "40"])
def test_a_step_takes_the_mean_over_all_its_items(device, count):
    model = phasec.compile(RAYS.replace("COUNT", count), device=device)
    for items in 100, 1, 37, 100, 100:
        model.parameters["seen"], model.parameters["cells"] = [0] * 100, [0.01] * 8
        ids = np.arange(100, dtype=np.int32)
        model.fit(ids[:items])
        np.testing.assert_allclose(model.parameters["seen"], 2 / items * (ids < items), 1e-5)
        lengths = ids[:items] % 70 if count != "40" else np.full(items, 40)
        visits = (lengths[:, None] + 7 - np.arange(8)) // 8
        slopes = visits * 0.99 ** (lengths[:, None] - 1.0)
        np.testing.assert_allclose(model.parameters["cells"], 0.01 + slopes.mean(0), 1e-4)
        assert model.loss == pytest.approx(1 + np.mean(0.99**lengths), 1e-4)


def test_progress_moves_schedules():
    model = phasec.compile(LINE, device="cpu")
    model.fit(GOOD, progress=0.5)
    assert (model.progress, model.shown(items=1), model.parameters["w"]) == (0.5, 0.5, 0.25)
    model.progress = 1
    model.fit(GOOD)
    assert model.parameters["w"] == 0.25
    with pytest.raises(ValueError, match="from 0 to 1, not 50"):
        model.fit(GOOD, progress=50)


def test_progress_that_nobody_moves_is_reported():
    still, moved = (phasec.compile(LINE, device="cpu") for _ in range(2))
    with pytest.warns(UserWarning, match="still 0") as caught:
        for _ in range(200):
            still.fit(GOOD)
    assert [warning.filename for warning in caught] == [__file__]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for step in range(200):
            moved.fit(GOOD, progress=step / 200)


def take_steps(model, *batches):
    for batch in batches:
        model.fit(batch, progress=0.1)


def test_skipped_steps_are_counted_and_saved(tmp_path):
    model = phasec.compile(LINE, device="cpu")
    take_steps(model, *[GOOD, GOOD, BAD] * 50)
    assert (model.steps, model.skipped_steps) == (150, 50)
    model.save(tmp_path / "m.safetensors")
    loaded = phasec.load(tmp_path / "m.safetensors", device="cpu")
    assert (loaded.steps, loaded.skipped_steps) == (150, 50)


@pytest.mark.parametrize(
    "batches, message",
    [([BAD, BAD, GOOD] * 6, "11 of the last 16"), ([GOOD] * 640 + [BAD] * 64, "64 of the last 64")],
)
def test_a_run_that_skips_most_steps_raises(batches, message):
    model = phasec.compile(LINE, device="cpu")
    with pytest.raises(phasec.Error, match=message):
        take_steps(model, *batches)
    take_steps(model, *[GOOD] * 100)
    assert model.parameters["w"] == pytest.approx(1)


def test_a_short_run_that_learnt_nothing_raises_once_it_is_saved(tmp_path):
    model = phasec.compile(LINE, device="cpu")
    take_steps(model, BAD, BAD, GOOD)
    with pytest.raises(phasec.Error, match="2 of the last 3"):
        model.save(tmp_path / "m.safetensors")
    # The earlier run is not held against the next.
    loaded = phasec.load(tmp_path / "m.safetensors", device="cpu")
    take_steps(loaded, GOOD)
    loaded.save(tmp_path / "n.safetensors")


def test_a_model_file_has_the_progress_the_seed_and_the_background(tmp_path):
    source = "kernel f() { return vec3(progress, random(f32), background.x) }"
    model = phasec.compile(source, device="cpu", seed=4_000_000_000)
    model.progress, model.tensors["training.background"] = 0.3, [0, 0, 0]
    model.save(path := tmp_path / "m.safetensors")
    expected = model.f(items=1)
    assert (expected[0, 0], expected[0, 2]) == (np.float32(0.3), 0)
    np.testing.assert_array_equal(phasec.load(path, device="cpu").f(items=1), expected)

    module = Module(path, device="cpu").eval()
    np.testing.assert_array_equal(module(items=1), expected)
    module.update(progress=0.6)
    module.save(path)
    np.testing.assert_array_equal(phasec.load(path, device="cpu").f(items=1), module(items=1))


def test_a_model_that_has_diverged_replaces_no_file(tmp_path):
    model = phasec.compile(LINE, device="cpu")
    model.save(path := tmp_path / "m.safetensors")
    model.parameters["w"] = np.nan
    with pytest.raises(phasec.Error, match="NaN or infinity in 'w'"):
        model.save(path)
    assert phasec.load(path, device="cpu").parameters["w"] == 0


def test_a_model_file_is_of_version_2_and_is_checked(tmp_path):
    phasec.compile(LINE, device="cpu").save(path := tmp_path / "m.safetensors")
    raw = path.read_bytes()
    metadata = json.loads(raw[8 : 8 + int.from_bytes(raw[:8], "little")])["__metadata__"]
    assert metadata["phasec.version"] == "2" and "phasec.library.optim" in metadata
    path.write_bytes(raw[:-1] + bytes([raw[-1] ^ 1]))
    with pytest.raises(phasec.Error, match="checksum"):
        phasec.load(path, device="cpu")
