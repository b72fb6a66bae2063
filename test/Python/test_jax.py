"""phasec.jax under JAX's transformations, against plain JAX."""

import numpy as np
import phasec
import pytest
from formulas import CELLS, SOURCE, X, formula
from helpers import error_of

jax = pytest.importorskip("jax")
jnp = jax.numpy
Module = pytest.importorskip("phasec.jax").Module

GPU = "cuda" if jax.default_backend() == "gpu" else "cuda-sim"


@pytest.fixture(scope="module")
def module():
    return Module(SOURCE, device="cpu")


def total(f):
    return lambda *args: sum(jnp.sin(y).sum() for y in f(*args))


def along_ones(f):
    def derivative(p, x, cell):
        ones = jax.tree.map(jnp.ones_like, (p, x))
        return jax.jvp(lambda p, x: f(p, x, cell), (p, x), ones)[1]

    return derivative


def penalty(f, derivative):
    """The gradient of a loss on a derivative by each item's `x`."""
    each = jax.vmap(derivative(total(f), 1), (None, 0, 0))
    return jax.grad(lambda *args: jnp.square(each(*args)).sum(), (0, 1))


def ensemble(f):
    def run(p, x, cell):
        return jax.vmap(f, (0, None, None))(jax.tree.map(lambda t: jnp.stack([t, -t]), p), x, cell)

    return run


def looped(f):
    def run(p, x, cell):
        return [jax.lax.fori_loop(0, 2, lambda _, x: jax.checkpoint(f)(p, x, cell)[0], x)]

    return jax.grad(total(run), 1)


TRANSFORMS = {
    "none": lambda f: f,
    "grad": lambda f: jax.grad(total(f), (0, 1)),
    "vmap": lambda f: jax.vmap(f, (None, 0, 0)),
    "ensemble": ensemble,
    "gradient of each item": lambda f: jax.vmap(jax.grad(total(f), (0, 1)), (None, 0, 0)),
    "jacfwd": lambda f: jax.jacfwd(f, 1),
    "forward twice": lambda f: along_ones(along_ones(f)),
    "reverse over forward": lambda f: jax.grad(total(along_ones(f)), (0, 1)),
    "eikonal": lambda f: penalty(f, jax.grad),
    "curvature": lambda f: penalty(f, jax.hessian),
    "looped": looped,
}


def compare(module, transform, allowed):
    def kernel(p, x, cell):
        results = module(p, x, cell)
        return results.y, results.z

    arguments = jax.device_put((module.params, X, CELLS), module.params["gain"].device)
    with jax.default_matmul_precision("highest"):
        expected = jax.jit(transform(lambda *args: formula(jnp, *args)))(*arguments)
    actual = transform(kernel)(*arguments)
    for a, b in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        assert error_of(a, b) < allowed


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transformation_under_jit(module, name):
    compare(module, lambda f: jax.jit(TRANSFORMS[name](f)), 1e-4)


def test_without_jit(module):
    compare(module, TRANSFORMS["grad"], 1e-4)


def test_on_a_gpu():
    compare(Module(SOURCE, device=GPU), lambda f: jax.jit(TRANSFORMS["eikonal"](f)), 2e-2)


def test_shapes_numbers_and_other_types(module):
    results = module(module.params, X.reshape(5, 1, 2), cell=2)
    assert results.y.shape == (5, 1, 2) and results.next.tolist() == [[3]] * 5
    assert module(module.params, X[:0], CELLS[:0]).y.shape == (0, 2)
    halves = Module(
        "kernel f(h: f16) -> (y: f16, sign: bool) { return (h * h, h > 0) }", device="cpu"
    )
    slope = jax.grad(lambda h: halves({}, h).y)(jnp.float16(3))
    assert (slope, slope.dtype, halves({}, 3).sign) == (6, np.float16, True)


def test_a_key_draws_the_same_numbers_in_every_pass(module):
    def noisy(x, seed):
        return module.bind(module.params, key=jax.random.key(seed), kernel="noisy")(x)

    x = jnp.ones(4)
    assert not (noisy(x, 0) == noisy(x, 1)).any()
    np.testing.assert_allclose(jax.jacrev(noisy)(x, 0), np.diag(2 * noisy(x, 0)), 1e-6)
    np.testing.assert_allclose(module.bind(module.params, kernel="noisy")(x), 0.245, 1e-6)


def test_training_with_updates_and_a_model_file(tmp_path):
    source = """
        param w: f32
        state seen: f32
        extern target: f32
        update { seen += w * progress }
        kernel render(x: f32) { return x * w + seen }
        kernel loss() { return square(w - target) }
    """
    module = Module(source, device="cpu")
    with pytest.raises(phasec.Error, match="extern 'target', which nobody supplied"):
        module.bind(module.params, kernel="loss")

    @jax.jit
    def step(params, state, progress):
        slope = jax.grad(lambda p: module.bind(p, state, kernel="loss")(items=1).sum())(params)
        params = jax.tree.map(lambda p, g: p - 0.25 * g, params, slope)
        return module.update(params, state, progress)

    params, state = module.params, module.state | {"target": 4.0}
    for progress in 0.5, 1.0:
        params, state = step(params, state, progress)
    assert (params["w"], state["seen"], state["training.step"]) == (3, 4, 2)
    assert module.state["seen"] == 0

    module.save(tmp_path / "m.safetensors", params, state)
    assert phasec.load(tmp_path / "m.safetensors", device="cpu").render(2) == 10
    loaded = Module(tmp_path / "m.safetensors", device="cpu")
    assert loaded(loaded.params, 2) == 10


@pytest.mark.parametrize(
    "error, message, attempt",
    [
        (TypeError, "`params` must be a dict", lambda m: m(X, CELLS)),
        (KeyError, "`params` lacks 'table'", lambda m: m({}, X, CELLS)),
        (ValueError, r"'gain' must have the shape \[\]", lambda m: m(m.params | {"gain": X}, X, 0)),
        (ValueError, r"shape \[..., 2\]", lambda m: m(m.params, X.T, CELLS)),
        (TypeError, "'cell' must be int32", lambda m: m(m.params, X, jnp.ones(5))),
        (ValueError, "not 'draw'", lambda m: m.bind(m.params, kernel="draw")),
    ],
)
def test_bad_input(module, error, message, attempt):
    with pytest.raises(error, match=message):
        attempt(module)
