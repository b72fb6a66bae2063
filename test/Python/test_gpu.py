"""What only a real GPU shows: other libraries' arrays, streams, graphs and devices."""

import numpy as np
import phasec
import pytest
import torch
from helpers import HAS_GPU, error_of
from phasec.torch import Module

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="there is no GPU")

SOURCE = """
import grid, nn
let encode = HashGrid(levels: 4, log2_size: 15, finest: 64)
let net = Mlp([8, 32, 2])
kernel f(x: vec3, gain: f32) { return gain * net(1e4 * encode(x)) }
"""
X = np.random.default_rng(0).random((1001, 3), np.float32)


@pytest.mark.parametrize("name", ["torch", "cupy", "jax.numpy"])
def test_arrays_of_each_library(name):
    library = pytest.importorskip(name)
    x = library.asarray(X, **({"device": "cuda"} if name == "torch" else {}))
    model, reference = (phasec.compile(SOURCE, device=device) for device in ("cuda", "cpu"))
    for rows in slice(None), slice(1, None, 2):
        y = model.f(x[rows], 2)
        assert type(y) is type(x)
        assert error_of(torch.from_dlpack(y).cpu(), reference.f(X[rows], 2)) < 1e-2

    model.parameters["net.layers.1.weights"] = 0 * x[:64, 0].reshape(2, 32)
    assert not model.f(x, 2).any()
    with pytest.raises(ValueError, match="on cuda:0, where the model is, not on cpu"):
        model.f(X, 2)
    with pytest.raises(ValueError, match="on cpu, where the model is, not on cuda:0"):
        reference.f(x, x[:, 0])


@pytest.mark.parametrize("padding", [0, 1])
def test_a_wide_layer_with_constant_inputs(padding):
    source = "import nn\nlet net = Mlp([16, 256, 256, 256, 20], activation: softplus)\n"
    source += f"kernel f(x: f32[5]) {{ return net(concat(x, f32[11]({padding}))) }}"
    x = torch.rand(2000, 5, generator=torch.Generator().manual_seed(0))
    actual, expected = (Module(source, device=on, seed=0)(x.to(on)) for on in ("cuda", "cpu"))
    assert error_of(actual.detach().cpu(), expected.detach()) < 5e-3


def step(module, x):
    y = module(x, x[:, 0])
    return [y.detach(), *torch.autograd.grad(y.square().sum(), [*module.parameters()])]


def assert_same(actual, expected, allowed=1e-3):
    for a, b in zip(actual, expected, strict=True):
        assert error_of(a.cpu(), b.cpu()) < allowed


def test_work_follows_the_current_stream():
    module, x = Module(SOURCE), torch.from_numpy(X).cuda()
    expected, late = step(module, x), torch.zeros_like(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        assert_same(step(module, late.copy_(x)), expected)


def test_a_captured_step_sees_new_weights():
    module, x = Module(SOURCE), torch.from_numpy(X).cuda()
    step(module, x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = step(module, x)
    module.encode.table.data.mul_(-2)
    graph.replay()
    assert_same(captured, step(module, x))


def test_inductor():
    module, x = Module(SOURCE), torch.from_numpy(X).cuda()
    expected = step(module, x)
    module.compile(fullgraph=True)
    assert_same(step(module, x), expected)


def test_a_module_moves_between_devices():
    module, x = Module(SOURCE, device="cpu"), torch.from_numpy(X)
    expected = step(module, x)
    with pytest.raises(ValueError, match="'x' must be on cuda:0, not on cpu"):
        step(module.cuda(), x)
    assert_same(step(module, x.cuda()), expected, 5e-2)


def test_a_graph_that_runs_between_two_passes_leaves_them_their_weights():
    first, second = (Module(SOURCE, seed=seed) for seed in (1, 2))
    x = torch.from_numpy(X).cuda()
    expected = step(first, x)
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        step(second, x)
    y = first(x, x[:, 0])
    graph.replay()
    assert_same(torch.autograd.grad(y.square().sum(), [*first.parameters()]), expected[1:])


def test_passes_in_graphs_of_their_own_each_make_their_copies():
    first, second = (Module(SOURCE, seed=seed) for seed in (1, 2))
    x = torch.from_numpy(X).cuda()
    expected = step(first, x)
    forward, backward, stream = torch.cuda.CUDAGraph(), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.graph(forward, stream=stream):
        loss = first(x, x[:, 0]).square().sum()
    with torch.cuda.graph(backward, forward.pool(), stream):
        gradients = torch.autograd.grad(loss, [*first.parameters()])
    forward.replay()
    step(second, x)
    backward.replay()
    assert_same(gradients, expected[1:])


@pytest.mark.parametrize("captured", [False, True])
def test_a_step_of_many_turns_runs_every_item(captured):
    model = phasec.compile("""
        import optim
        param seen: f32[4096]
        param cells: f32[8] = 0.01
        train fit(id: i32) batch 4096 with Sgd(rate: 1e-2) {
            var light = 1.0
            for i in 0..id % 70 limit 70 { light *= 1 - cells[i % 8] }
            return light + seen[id]
        }
    """)
    ids = torch.arange(4096, dtype=torch.int32).cuda()
    for _ in range(5):
        model.fit(ids)
    if captured:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            model.fit(ids)
        graph.replay()
        torch.cuda.synchronize()
    np.testing.assert_allclose(model.parameters["seen"], -(5 + captured) * 1e-2 / 4096, 1e-5)
