"""phasec.torch.Module among the rest of PyTorch."""

import copy
import pickle

import numpy as np
import phasec
import pytest
import torch
from helpers import DEVICES, error_of
from phasec.torch import Module
from torch.testing import assert_close

SOURCE = """
import nn, optim
let net = Mlp([3, 16, 2])
state total: f32
state bits: u32 = 0xffffffff
update when step % 2 == 0 { total += net(vec3(1)).x }

kernel render(x: vec3, gain: f32) -> (y: vec2, positive: bool) {
    return (gain * net(x) + total, x.x > 0)
}
kernel noisy(x: f32) { return x * if is_inference() { 0.5 } else { random(f32) } }
train fit(x: vec3, y: vec2) with Adam(average: 0.9) { return sum(square(net(x) - y)) }
"""


@pytest.fixture(params=DEVICES)
def module(request):
    torch.manual_seed(0)
    return Module(SOURCE, device=request.param)


def draw(module, *shape):
    """The same numbers on any device."""
    return torch.randn(shape).to(module.step.device)


def reference(module, x, gain):
    first, second = module.parameters()
    return gain[..., None] * ((x @ first.T).relu() @ second.T) + module.total


def close(actual, expected):
    assert error_of(actual.detach().cpu(), expected.detach().cpu()) < 3e-3


def test_tensors_have_their_paths(module):
    weights = [f"net.layers.{i}.weights" for i in range(2)]
    assert [name for name, _ in module.named_parameters()] == weights
    assert set(module.state_dict()) == {*weights, "total", "bits", "step", "seed"}
    assert module.bits == -1
    clashing = Module("param update: f32 = 2\nparam step: f32\nkernel f() { return update }")
    assert set(clashing.state_dict()) == {"update_", "step", "step_"}
    assert clashing(items=2).tolist() == [2, 2]


def test_any_batch_and_stride(module):
    x, gain = draw(module, 70, 6), draw(module, 70)
    cases = [(x[:, ::2], gain), (x[:, :3].contiguous()[1:], gain[1:]), (x[3, :3], gain[0])]
    cases += [(x[:, 3:].reshape(7, 10, 3), gain.view(10, 7).T), (x[:, :3], gain[0])]
    for x, gain in cases:
        inputs = [x.requires_grad_(), gain.requires_grad_(), *module.parameters()]
        actual, expected = module(x, gain), reference(module, x, gain)
        close(actual.y, expected)
        assert_close(actual.positive, x[..., 0] > 0)
        gradients = (torch.autograd.grad(y.sum(), inputs) for y in (actual.y, expected))
        for a, b in zip(*gradients):
            close(a, b)

    empty = module(x[:0], gain).y
    empty.sum().backward()
    assert empty.shape == (0, 2) and not module.get_parameter("net.layers.0.weights").grad.any()


def test_a_negated_view_is_read_as_its_values():
    source, ones = "kernel f(x: f32) { return 2 * x }", torch._neg_view(torch.ones(2))
    assert Module(source, device="cpu")(ones).tolist() == [-2, -2]
    assert phasec.compile(source, device="cpu").f(ones).tolist() == [-2, -2]


def test_lists_are_indexed(module):
    first, second = module.parameters()
    layers = module.net.layers
    assert layers[0].weights is first and layers[-1].weights is second
    assert len(layers) == 2 and list(layers)[1:] == layers[1:]
    with pytest.raises(IndexError, match="no item 2"):
        layers[2]


def test_updates_write_back_to_tensors_that_were_cast():
    module = Module("state total: f32\nupdate { total += 1.5 }\nkernel f() = total").double()
    module.update()
    assert_close(module(items=1).cpu(), torch.tensor([1.5], dtype=torch.float64))


def test_every_way_to_change_a_weight_is_seen(module):
    x, gain = draw(module, 40, 3), draw(module, 40)
    weights = module.get_parameter("net.layers.0.weights")
    optimizer = torch.optim.Adam(module.parameters(), 0.1, fused=True)

    def replace():
        weights.data = draw(module, 3, 16).T

    other = {name: torch.ones_like(value) for name, value in module.state_dict().items()}
    for change in (
        optimizer.step,
        lambda: weights.data.mul_(-2),
        lambda: module.load_state_dict(other),
        replace,
    ):
        with module.frozen():
            module(x, gain).y.sum().backward()
        change()
        close(module(x, gain).y, reference(module, x, gain))
        with module.frozen():
            close(module(x, gain).y, reference(module, x, gain))


def test_equal_modules_share_code_but_not_weights(module):
    x, gain = draw(module, 40, 3), draw(module, 40)
    twin = pickle.loads(pickle.dumps(copy.deepcopy(module)))
    assert twin._entries == module._entries
    twin.get_parameter("net.layers.1.weights").data.mul_(3)
    ours, theirs = module(x, gain).y, twin(x, gain).y
    close(theirs, 3 * ours)
    weights = module.get_parameter("net.layers.0.weights")
    gradients = [
        torch.autograd.grad(y.sum(), weights)[0] for y in (ours, reference(module, x, gain))
    ]
    close(*gradients)


def test_updates(module):
    ones = torch.ones(4, device=module.step.device)
    added = reference(module, ones[:3], ones[3])[0]
    stale = module(ones[:3], ones[3]).y
    for _ in range(3):
        module.update()
    assert module.step == 3
    assert_close(module.total, 2 * added, rtol=0, atol=3e-3)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.sum().backward()


def test_random_numbers_are_new_in_each_call_and_the_same_backward(module):
    x = draw(module, 50).requires_grad_()
    first, second = module.call("noisy", x), module.call("noisy", x)
    assert not (first == second).any()
    assert_close(torch.autograd.grad(first.sum(), x)[0] * x, first)
    assert_close(module.eval().call("noisy", x), 0.5 * x)


def test_autocast(module):
    x, gain = draw(module, 40, 3).bfloat16().requires_grad_(), draw(module, 40)
    with torch.autocast(x.device.type):
        y = module(x, gain).y
    y.sum().backward()
    close(y, reference(module, x.float(), gain))
    assert x.grad.dtype == torch.bfloat16 and x.grad.any()


def test_torch_compile_has_no_break(module):
    def loss(x, gain):
        return module(2 * x, gain=gain).y.square().sum()

    torch.compiler.reset()
    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for items in 40, 17:
        x, gain = draw(module, items, 5, 3).requires_grad_(), draw(module, items, 5)
        inputs = [x, *module.parameters()]
        for a, b in zip(*(torch.autograd.grad(f(x, gain), inputs) for f in (compiled, loss))):
            close(a, b)


def test_a_train_block_gives_its_loss_and_the_model_file_has_the_weights(tmp_path):
    module = Module(SOURCE, "fit", device="cpu", seed=1)
    x = torch.rand(64, 3)
    optimizer = torch.optim.Adam(module.parameters(), 3e-2)
    for _ in range(150):
        optimizer.zero_grad()
        (loss := module(x, x[:, :2]).mean()).backward()
        optimizer.step()
    assert loss < 1e-3

    module.save(tmp_path / "m.safetensors")
    expected = module.call("render", x, torch.ones(())).y.detach()
    model = phasec.load(tmp_path / "m.safetensors", device="cpu", kernels=["render"])
    assert_close(model.render(x, 1).y, expected)
    assert_close(Module(tmp_path / "m.safetensors", device="cpu")(x, torch.ones(())).y, expected)


@pytest.mark.parametrize(
    "error, message, attempt",
    [
        (TypeError, "'x' must be float32, not complex64", lambda m, x: m(x.cfloat(), x[:, 0])),
        (TypeError, "'gain' must be a torch.Tensor", lambda m, x: m(x, np.ones(4))),
        (ValueError, r"shape \[..., 3\]", lambda m, x: m(x.T, x[:, 0])),
        (ValueError, "'x' must be on cpu, not on meta", lambda m, x: m(x.to("meta"), x[:, 0])),
        (ValueError, "'x' must be a strided", lambda m, x: m(x.to_sparse(), x[:, 0])),
        (
            ValueError,
            "'total' must be .* with memory",
            lambda m, x: (m.total.untyped_storage().resize_(0), m(x, x[:, 0])),
        ),
        (ValueError, "CPU or a CUDA device", lambda m, x: m.to("meta")(x, x[:, 0])),
        (ValueError, "one of .'render', 'noisy'.", lambda m, x: m.call("fit")),
        (ValueError, "not 'draw'", lambda m, x: Module(SOURCE, "draw")),
        (
            ValueError,
            r"'total' must have the shape \[\], not \[3\]",
            lambda m, x: torch.func.functional_call(m, {"total": x[0]}, (x, x[:, 0])),
        ),
    ],
)
def test_bad_input(error, message, attempt):
    with pytest.raises(error, match=message):
        attempt(Module(SOURCE, device="cpu"), torch.ones(4, 3))


@pytest.mark.parametrize("device", DEVICES)
def test_gradients_pass_through_a_shared_table(device):
    source = """
        import sweeps
        param w: f32[5, 3] = uniform(-1, 1)
        param v: f32[2, 3] = uniform(-1, 1)
        kernel f(x: f32) { return x * tabulate(5, |i| sum(square(v @ w[i])))(i32(x)) }
    """
    module = Module(source, device=device, seed=0)
    # On the CPU, these are more than one slice.
    x = torch.linspace(0, 4.9, 3000, device=module.w.device, requires_grad=True)
    expected = x * (module.w @ module.v.T).square().sum(1)[x.long()]
    inputs = [x, module.w, module.v]
    for a, b in zip(*(torch.autograd.grad(y.sum(), inputs) for y in (module(x), expected))):
        close(a, b)
    with pytest.raises(phasec.CompileError, match="no second derivative"):
        torch.autograd.grad(module(x).sum(), module.w, create_graph=True)[0].sum().backward()
