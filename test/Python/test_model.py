"""phasec.compile and phasec.load, on the host's arrays."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import threading
import types

import numpy as np
import phasec
import pytest
from helpers import DEVICES, EXAMPLES, error_of

SOURCE = """
import optim
const gain = 2.0
param w: f32[2, 3] = |i, j| f32(3 * i + j)
extern shift: f32[2]

kernel apply(x: vec3) { return gain * (w @ x) + shift }
kernel walk(ray: Ray, t: f32) -> (end: vec3, far: bool) { return (ray.at(t), t > 1) }
kernel twice(n: u32, h: f16[2]) -> (n: u32, h: f16[2]) { return (2 * n, 2 * h) }
kernel noise() { return random(f32) }
train fit(x: vec3, y: vec2) batch 256 with Adam(rate: 0.1, average: 0.5) {
    return sum(square(w @ x - y))
}
"""
W = np.arange(6, dtype=np.float32).reshape(2, 3)
X = np.random.default_rng(0).integers(-4, 5, (60, 3)).astype(np.float32)
EXTERNS = {"shift": [0, 0]}
ON_HOST = [device for device in DEVICES if device != "cuda"]


@pytest.fixture
def model():
    return phasec.compile(SOURCE, device="cpu", externs=EXTERNS)


@pytest.mark.parametrize("device", ON_HOST)
def test_any_batch_and_stride(device):
    model = phasec.compile(SOURCE, {"gain": 3}, device, kernels=["apply"], externs=EXTERNS)
    unaligned = np.frombuffer(b"\0" + X.tobytes(), np.float32, offset=1).reshape(-1, 3)
    for x in X, X[:0], X[7], X[::-2], X.reshape(4, 15, 3), np.asfortranarray(X), unaligned:
        np.testing.assert_array_equal(model.apply(x), 3 * x @ W.T, strict=True)


@pytest.mark.parametrize("device", ON_HOST)
def test_written_tensors_reach_kernels(device):
    model = phasec.compile(SOURCE, device=device, kernels=["apply"])
    assert list(model.parameters) == ["w"]
    model.tensors["w"] = -W
    model.tensors["shift"] = [1, 2]
    # The optimiser's average is served, and it moves only with the parameter as such.
    np.testing.assert_array_equal(model.apply(X), 2 * X @ W.T + [1, 2])
    model.parameters["w"] = np.asfortranarray(-W)
    np.testing.assert_array_equal(model.apply(X), -2 * X @ W.T + [1, 2])
    np.testing.assert_array_equal(model.parameters["w"], -W)


def test_ways_to_give_a_struct(model):
    t = X[:, 0]
    for result in (
        model.walk(X, -X, t),
        model.walk((X, -X), t),
        model.walk(t=t, ray={"direction": -X, "origin": X}),
        model.walk(types.SimpleNamespace(origin=X, direction=-X), t=t),
        model.walk(**{"ray.origin": X, "ray.direction": -X, "t": t}),
    ):
        np.testing.assert_array_equal(result.end, X - t[:, None] * X)
        np.testing.assert_array_equal(result.far, t > 1, strict=True)
    np.testing.assert_array_equal(model.walk(X, [0, 0, 1], 2).end, X + [0, 0, 2])


def test_other_types(model):
    n, h = model.twice(np.array([1 << 30], np.uint32), np.array([[1, 0.25]], np.float16))
    assert (n.dtype, n.tolist()) == (np.uint32, [1 << 31])
    assert (h.dtype, h.tolist()) == (np.float16, [[2, 0.5]])


def test_slices_of_a_call_keep_their_items(model):
    expected = phasec.interpret(SOURCE, "noise", {"items": 20_000})
    np.testing.assert_allclose(model.noise(items=20_000), expected, atol=1e-7)


def test_training_saving_and_loading(model, tmp_path):
    target = X @ np.float32([[1, 0], [0, -1], [2, 2]])
    for _ in range(300):
        model.fit(X, target)
    assert model.loss < 1e-3 and model.tensors["training.step"] == 300
    assert error_of(model.apply(X), 2 * target) < 1e-2

    model.save(tmp_path / "m.safetensors")
    with pytest.raises(ValueError, match="names a source file"):
        model.save(tmp_path / "m.phase")
    loaded = phasec.load(tmp_path / "m.safetensors", device="cpu", externs=EXTERNS)
    np.testing.assert_array_equal(loaded.apply(X), model.apply(X))
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "s.npy", model.tensors["shift"])
    words = ["run", "m.safetensors", "apply", "x=x.npy", "shift=s.npy", "--device=cpu", "-o", "out"]
    subprocess.run([sys.executable, "-m", "phasec", *words], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out/result.npy"), model.apply(X))


def test_a_pickled_model_goes_on_as_the_original_does(model):
    model.tensors["shift"] = [1, 2]
    model.fit(X, X[:, :2], progress=0.5)
    twin = pickle.loads(pickle.dumps(model))
    for each in model, twin:
        each.fit(X[:1], X[:1, :2])
    assert (twin.steps, twin.progress) == (2, 0.5)
    np.testing.assert_array_equal(twin.apply(X), model.apply(X))


def test_a_driver_that_cannot_be_used_is_not_passed_over_in_silence(tmp_path):
    (tmp_path / "libcuda.so.1").write_bytes(b"damaged")
    command = [sys.executable, "-c", "import phasec; assert phasec.compile('').device == 'cpu'"]
    environment = os.environ | {"LD_LIBRARY_PATH": str(tmp_path)}
    shown = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert "runs on the CPU" in shown.stderr and "libcuda.so.1: file too short" in shown.stderr


def test_a_file_and_its_modules(tmp_path):
    (tmp_path / "extra.phase").write_text("const offsets = [1.0, 2.0]\n")
    (tmp_path / "main.phase").write_text("import extra\nkernel f(x: vec2) { return x + offsets }\n")
    model = phasec.compile(str(tmp_path / "main.phase"), {"extra.offsets": (1e-7, -4.0)}, "cpu")
    np.testing.assert_array_equal(model.f([0, 0]), np.float32([1e-7, -4]))


def test_the_first_version_of_model_files_opens():
    model = phasec.load(EXAMPLES.parent / "test/phasec/Inputs/version-1.safetensors", kernels=[])
    assert model.tensors["training.step"] > 0


@pytest.mark.parametrize(
    "error, message, attempt",
    [
        (TypeError, "'x' must be float32, not float64", lambda m: m.apply(X.astype(float))),
        (TypeError, "'x' must be a plain array", lambda m: m.apply(X.astype(">f4"))),
        (TypeError, "'x' must be an array of float32", lambda m: m.apply("abc")),
        (TypeError, "'x' must be an array of float32", lambda m: m.apply(None)),
        (TypeError, "'n' must be an array of uint32", lambda m: m.twice(-1, [0, 0])),
        (ValueError, r"shape \[..., 3\], not \[60, 2\]", lambda m: m.apply(X[:, :2])),
        (ValueError, r"\[60\] to match 'ray.origin'", lambda m: m.walk(X, X, X[:, :1])),
        (ValueError, "at most", lambda m: m.apply(np.broadcast_to(X[0], (1 << 31, 3)))),
        (TypeError, "needs the argument 't'", lambda m: m.walk((X, X))),
        (TypeError, "given 'x' twice", lambda m: m.apply(X, x=X)),
        (TypeError, "no argument 'y'", lambda m: m.apply(y=X)),
        (TypeError, "origin, direction", lambda m: m.walk(X, 1)),
        (TypeError, "items=N", lambda m: m.noise()),
        (phasec.Error, "from 1 to 256 items", lambda m: m.fit(np.tile(X, (5, 1)), [0, 0])),
        (AttributeError, "no kernel 'shade'", lambda m: m.shade),
        (KeyError, "no 'shift'", lambda m: m.parameters["shift"]),
        (ValueError, r"\[2, 3\], not \[3, 2\]", lambda m: m.tensors.__setitem__("w", W.T)),
        (ValueError, "'gain' must be finite", lambda m: phasec.compile(SOURCE, {"gain": np.nan})),
        (ValueError, "'gain' must be finite", lambda m: phasec.compile(SOURCE, {"gain": 1e39})),
        (ValueError, "finite", lambda m: phasec.compile(SOURCE, {"gain": [1, -np.inf]})),
        (phasec.CompileError, "gian", lambda m: phasec.compile(SOURCE, {"gian": 1})),
        (phasec.CompileError, "no kernel 'f'", lambda m: phasec.compile(SOURCE, kernels=["f"])),
        (ValueError, "not 'f8'", lambda m: phasec.compile(SOURCE, precision="f8")),
        (ValueError, "not 'tpu'", lambda m: phasec.compile(SOURCE, device="tpu")),
        (phasec.Error, "GPU|driver", lambda m: phasec.compile(SOURCE, device="cuda:99")),
        (phasec.Error, "absent.phase", lambda m: phasec.compile("absent.phase")),
        (phasec.Error, "spheres.phase", lambda m: phasec.load(EXAMPLES / "spheres.phase")),
    ],
)
def test_bad_input(model, error, message, attempt):
    with pytest.raises(error, match=message):
        attempt(model)
    np.testing.assert_array_equal(model.apply(X), 2 * X @ W.T)


def test_a_compile_error_has_the_whole_diagnostic():
    with pytest.raises(phasec.CompileError) as caught:
        phasec.compile("kernel f(x: f32) {\n    return x * gain\n}\n")
    assert str(caught.value).splitlines() == [
        "source.phase:2:16: error: unknown name 'gain' [unknown-name]",
        "    return x * gain",
        "               ^",
    ]


def test_a_long_call_releases_the_gil_and_can_be_interrupted():
    slow = "kernel f() { var x = random(f32); for _ in 0..100000 { x = sin(x + 1) }; return x }"
    model = phasec.compile(slow, device="cpu")
    # Uninterrupted, this would take hours, and a shell's background job ignores the signal.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        model.f(items=1 << 27)
    np.testing.assert_allclose(model.f(items=1), 0.934563, atol=1e-4)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_is_refused_and_does_not_hang(model):
    def child():
        with pytest.raises(phasec.Error, match="after a fork"):
            model.apply(X)
        assert phasec.compile(SOURCE, device="cpu", externs=EXTERNS).apply(X).any()

    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()
    assert process.exitcode == 0


def test_jax(model):
    jax = pytest.importorskip("jax")
    with jax.default_device(jax.devices("cpu")[0]):
        x = jax.numpy.asarray(X)
        results = [model.apply(rows) for rows in (x, -x, x[0], x[:0])]
        scalars = [model.walk(x[0], x[1], t).far for t in (2, 0)]
        with pytest.raises(TypeError, match="'x' must be float32, not bfloat16"):
            model.apply(x.astype("bfloat16"))
        with pytest.raises(TypeError, match="DLPack cannot share"):
            jax.jit(model.apply)(x)
        with pytest.raises(TypeError):
            jax.grad(lambda x: model.apply(x).sum())(x)
    for result, rows in zip(results, (X, -X, X[0], X[:0])):
        assert isinstance(result, jax.Array)
        np.testing.assert_array_equal(result + 0, 2 * rows @ W.T)
    assert scalars == [True, False]


def test_a_tuple_is_not_asked_for_its_own_methods():
    source = "struct Slot {\ncount: f32\nindex: f32\n}\nkernel f(s: Slot) = s.count - s.index"
    assert phasec.compile(source, device="cpu").f((5.0, 2.0)) == 3
