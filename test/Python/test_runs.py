"""`Model.train`: its budget, callbacks, checkpoints and interruptions."""

import math
import signal

import numpy as np
import phasec
import pytest
from helpers import DEVICES, tensors_of

LINE = """
import optim
param slope: f32 = 1
param shift: f32 = slope / 2
kernel f(x: f32) { return slope * x + shift }
train fit(x: f32, y: f32) with Sgd(0.1) { return (loss: square(f(x) - y), error: square(f(x) - y)) }
"""
X = np.linspace(-1, 1, 33)
ROWS = {"x": X, "y": 3 * X - 2}


def line():
    return phasec.compile(LINE, device="cpu")


def descend(slope, shift, steps):
    for _ in range(steps):
        miss = slope * X + shift - ROWS["y"]
        slope, shift = slope - 0.2 * (miss * X).mean(), shift - 0.2 * miss.mean()
    return pytest.approx([slope, shift], abs=1e-4)


def values(tensors):
    return [tensors["slope"].item(), tensors["shift"].item()]


@pytest.mark.parametrize("device", DEVICES)
def test_runs_go_on_from_the_models_values(device, capsys):
    model = phasec.compile(LINE, device=device)
    model.parameters["slope"] = -2
    model.train(ROWS, steps=3)
    assert "3/3" in capsys.readouterr().err
    assert values(model.tensors) == descend(-2, -1, 3)
    history = model.train(ROWS, steps=3, bar=False)
    assert values(model.tensors) == descend(-2, -1, 6) and history["step"][-1] == model.steps == 6


def test_a_run_follows_single_steps():
    model = line()
    model.fit(*map(np.float32, ROWS.values()))
    model.train(ROWS, steps=2, bar=False)
    assert values(model.tensors) == descend(1, 0.5, 3)


def test_a_budget_of_seconds():
    history = line().train(ROWS, seconds=0.3, bar=False)
    assert history["seconds"][-1] >= 0.3 and history["progress"][-1] == 1
    assert history["loss"][-1] < 1e-6 and history["psnr"][-1] > 40


def test_a_callback_uses_the_model():
    model, seen, scalars = line(), {}, []

    class Board:
        def add_scalar(self, name, value, step):
            scalars.append((name, value, step))

    def callback(reading):
        seen[reading.step] = values(model.tensors)
        if reading.step == 4:
            model.parameters["shift"] = 5
            return {"at_zero": model.f(0)}
        return reading.step < 6

    history = model.train(
        ROWS, steps=99, every=2, callback=callback, tensorboard=Board(), bar=False
    )
    assert list(seen) == [2, 4, 6] and seen[4] == descend(1, 0.5, 4)
    assert values(model.tensors) == descend(seen[4][0], 5, 2)
    assert model.progress == pytest.approx(6 / 99)
    row = history["step"].index(4)
    assert history["at_zero"][row] == 5 and math.isnan(history["at_zero"][-1])
    assert {("at_zero", 5, 4), ("loss", history["loss"][row], 4)} <= set(scalars)


def test_tensorboard_reads_the_log(tmp_path):
    loader = pytest.importorskip("tensorboard.backend.event_processing.event_file_loader")
    history = line().train(ROWS, steps=4, every=2, tensorboard=tmp_path / "log", bar=False)
    (path,) = (tmp_path / "log").iterdir()
    events = [
        (e.step, v) for e in loader.EventFileLoader(str(path)).Load() for v in e.summary.value
    ]
    losses = {step: value.tensor.float_val[0] for step, value in events if value.tag == "loss"}
    assert losses == pytest.approx(dict(zip(history["step"], history["loss"], strict=True)))


def test_ctrl_c_saves_and_the_run_resumes(tmp_path):
    model, path = line(), tmp_path / "a.safetensors"
    with pytest.raises(KeyboardInterrupt):
        model.train(
            ROWS,
            steps=10,
            every=4,
            callback=lambda _: signal.raise_signal(signal.SIGINT),
            output=path,
            bar=False,
        )
    assert model.history["step"][-1] == 4 and model.progress == pytest.approx(0.4)
    assert values(tensors_of(path)) == values(model.tensors) == descend(1, 0.5, 4)

    fresh = line()
    with pytest.raises(phasec.Error, match="already holds a model; give resume=True"):
        fresh.train(ROWS, steps=1, output=path)
    history = fresh.train(ROWS, steps=6, every=3, output=path, resume=True, bar=False)
    assert history["progress"][history["step"].index(7)] == pytest.approx(0.7)
    assert values(tensors_of(path)) == values(fresh.tensors) == descend(1, 0.5, 10)


def test_checkpoints_come_while_it_trains(tmp_path):
    path = tmp_path / "a.safetensors"
    callback = lambda _: not path.exists()  # noqa: E731
    history = line().train(ROWS, output=path, checkpoint=0.01, callback=callback, bar=False)
    assert history["progress"][-1] < 1 and (tmp_path / "a.safetensors.run/log.csv").exists()


def test_a_run_that_diverges_leaves_the_model_as_it_was():
    model = line()
    with pytest.raises(phasec.Error, match="'y' is NaN in row 0; set `non_finite`"):
        model.train({"x": X, "y": X + np.nan}, steps=5, bar=False)
    with pytest.raises(phasec.Error, match="the loss has been NaN"):
        model.train({"x": X, "y": X + np.nan}, steps=5, non_finite="keep", bar=False)
    assert values(model.tensors) == [1, 0.5] and model.steps == 0


@pytest.mark.parametrize("kernels", [None, ["f"]])
def test_a_blocks_metrics_reach_the_history_and_the_board(kernels, capsys, tmp_path):
    source = LINE.replace("error: square(f(x) - y)", "miss: abs(f(x) - y), items: x > 0")
    model = phasec.compile(source, device="cpu", kernels=kernels)
    readings, scalars = [], {}

    class Board:
        def add_scalar(self, name, value, step):
            scalars[name, step] = value

    def callback(reading):
        readings.append(reading)
        model.parameters["slope"] = 1

    history = model.train(ROWS, steps=2, every=1, callback=callback, tensorboard=Board())
    miss = pytest.approx(abs(X + 0.5 - ROWS["y"]).mean())
    assert history["miss"][0] == scalars["miss", 1] == miss
    assert readings[0].metrics == {"miss": miss, "items": pytest.approx(16 / 33)}
    assert history["items"] == [33, 33] and history["metrics.items"][1] == pytest.approx(16 / 33)
    assert "items 0.485" in capsys.readouterr().err
    model.save(tmp_path / "m")
    assert phasec.load(tmp_path / "m", device="cpu").steps == 2


def test_held_out_images_in_memory_are_scored():
    source = """
        import optim
        param level: f32
        kernel render(ray: Ray) = vec3(level)
        train fit(ray: Ray, pixel: vec4) batch 16 with Sgd(0.4) { return square(level - pixel.g) }
    """
    images = [np.full((12, 12, 3), level) for level in (0.6, 0.4, 0.4)]
    cameras = [phasec.Camera.look_at(eye, width=12, height=12) for eye in np.eye(3) + 1]
    data = phasec.Dataset.from_images(images, cameras, holdout=3)
    history = phasec.compile(source, device="cpu").train(data, steps=20, eval_every=9, bar=False)
    assert history["held_out_psnr"][-1] == pytest.approx(-20 * np.log10(0.2))


def test_rows_of_types_that_numpy_lacks():
    import torch

    model = line()
    model.train({"x": X.astype(np.longdouble), "y": torch.tensor(ROWS["y"]).bfloat16()}, steps=3)
    assert values(model.tensors) == descend(1, 0.5, 3)


def test_an_image_may_size_the_tensors():
    model = phasec.compile(
        """
        import optim, textures
        param texels: f32[image_size[1], image_size[0], 3]
        kernel render(uv: vec2) { return texels[i32(uv.y * image_size[1])][i32(uv.x * image_size[0])] }
        train fit(uv: vec2, pixel: vec4) batch 256 with Sgd(4) { return sum(square(render(uv) - pixel.rgb)) }
        """,
        device="cpu",
    )
    image, parameters = np.random.default_rng(0).random((3, 5, 3)), model.parameters
    model.train(phasec.Dataset.from_images(image), steps=50, bar=False)
    np.testing.assert_allclose(parameters["texels"], image, atol=1e-3)
    np.testing.assert_allclose(model.render(phasec.Camera(5, 3)).color, image, atol=1e-3)


@pytest.mark.parametrize(
    "arguments, kind, message",
    [
        ({"data": None}, ValueError, "takes 'x', 'y', so it needs data"),
        ({"data": {"x": X}}, phasec.Error, "there is no array 'y'"),
        ({"data": {"x": X, "y": X[1:]}}, phasec.Error, "'y' has 32 rows"),
        ({"steps": 1, "seconds": 1}, ValueError, "exclude each other"),
        ({"steps": 1.5}, TypeError, "`steps` must be a whole number"),
        ({"seconds": math.nan}, ValueError, "a positive number"),
        ({"resume": True}, ValueError, "need `output`"),
        ({"resume": True, "output": "a"}, phasec.Error, "cannot resume"),
        ({"output": "absent/a"}, phasec.Error, "absent/a"),
        ({"kernel": "f"}, phasec.Error, "no train block named 'f'"),
    ],
)
def test_faults(arguments, kind, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(kind, match=message):
        line().train(**{"data": ROWS, **arguments})


def test_tensors_gain_rows_while_they_are_trained():
    model = phasec.compile(
        """
        import growth, optim
        param list: f32[growth.rows]
        update { growth.ask(step + 20) }
        train fit() batch 1 with Sgd(1) { return list[step] }
        kernel rows() = len(list)
        """,
        {"growth.first_rows": 20},
    )
    seen = []
    model.train(
        steps=40,
        deterministic=True,
        callback=lambda _: seen.append(len(model.parameters["list"])),
        every=10,
        bar=False,
    )
    assert seen == [20, 52, 52, 52]
    assert model.parameters["list"].tolist() == 40 * [-1] + 12 * [0]
