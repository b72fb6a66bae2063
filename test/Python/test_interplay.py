"""What PyTorch does to a module from outside: hooks, tracers, checkpoints and unused results."""

import copy

import phasec
import pytest
import torch
from helpers import DEVICES, error_of
from phasec.torch import Module
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx
from torch.nn.utils import parametrizations, prune
from torch.testing import assert_close

GPU = DEVICES[-1]
NETWORK = """
import nn
let net = Mlp([16, 32, 4], activation: tanh)
kernel render(x: f32[16]) { return net(x) }
"""
HEADS = """
import sweeps
param shared: f32 = 2
param shade: f32 = 3
param depths: f32[4] = 1
param gate: f32 = 1
param unread: f32
kernel render(x: f32, tint: f32, cell: f32) -> (color: f32, depth: f32) {
    let table = tabulate(4, |i| square(depths[i]))
    var (color, depth, light) = (0.0, 0.0, 1.0)
    for i in 0..i32(4 * x) limit 40 {
        if gate > 0 { color += light * shade * tint * detach(gate) }
        depth += light * table(i) + floor(cell)
        light *= sigmoid(shared * x)
    }
    return (color, depth)
}
"""


def close(actual, expected, allowed=3e-3):
    assert error_of(actual.detach().cpu(), expected.detach().cpu()) < allowed


def gradients(module, x):
    return torch.autograd.grad(module(x).square().sum(), list(module.parameters()))


@pytest.fixture
def twins():
    first, second = (Module(NETWORK, device=GPU, seed=seed) for seed in (1, 2))
    return first, second, torch.rand(40, 16).to(first.step.device)


def test_weights_that_come_back_at_another_module_s_address(twins):
    *modules, x = twins
    expected = [gradients(module, x) for module in modules]
    blocks = {p.shape: torch.empty_like(p) for p in modules[0].parameters()}

    def unpack(saved):
        return blocks[saved.shape].copy_(saved) if saved.shape in blocks else saved

    with torch.autograd.graph.saved_tensors_hooks(lambda t: t.detach().clone(), unpack):
        loss = sum(module(x).square().sum() for module in modules)
    loss.backward()
    for module, wanted in zip(modules, expected):
        for parameter, gradient in zip(module.parameters(), wanted):
            close(parameter.grad, gradient)


def test_weights_that_are_swapped_out_and_back_before_the_backward_pass(twins):
    module, other, x = twins
    expected, own = gradients(module, x), copy.deepcopy(module)
    loss = module(x).square().sum()
    for source in other, own:
        for ours, theirs in zip(module.parameters(), source.parameters()):
            ours.data.copy_(theirs)
        if source is other:
            module(x)
    for a, b in zip(torch.autograd.grad(loss, list(module.parameters())), expected):
        close(a, b)


def test_a_frozen_module_takes_no_copies_of_what_was_at_its_address(twins):
    module, other, x = twins
    expected = module(x)
    with module.frozen():
        other(x)
        for ours, theirs in zip(module.parameters(), other.parameters()):
            ours.data = theirs.data.copy_(ours)
        close(module(x), expected)


@pytest.mark.parametrize("traced", [False, True])
@pytest.mark.parametrize(
    "result, reached",
    [("color", {"x", "tint", "shared", "shade"}), ("depth", {"x", "cell", "shared", "depths"})],
)
def test_what_no_used_result_depends_on_gets_none(result, reached, traced):
    module = Module(HEADS, device="cpu")
    arguments = {name: torch.ones(3, requires_grad=True) for name in ("x", "tint", "cell")}

    def loss():
        return getattr(module(**arguments), result).sum()

    torch.compiler.reset()
    (torch.compile(loss, fullgraph=True, backend="aot_eager") if traced else loss)().backward()
    inputs = arguments | dict(module.named_parameters())
    assert {name for name, value in inputs.items() if value.grad is not None} == reached


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize("path", ["w", "inner.w"])
@pytest.mark.parametrize(
    "wrap",
    [
        nn.utils.spectral_norm,
        nn.utils.weight_norm,
        parametrizations.spectral_norm,
        lambda owner, name: prune.l1_unstructured(owner, name, 0.5),
    ],
)
def test_a_tensor_that_a_hook_computes_is_trained(wrap, path, tmp_path):
    declaration = "param w: f32[3, 3] = uniform(-1, 1)"
    if path != "w":
        declaration = f"field Inner {{ {declaration} }}\nlet inner = Inner()"
    module = Module(f"{declaration}\nkernel f(x: vec3) {{ return {path} @ x }}", device="cpu")
    owner, linear = getattr(module, "inner", module), nn.Linear(3, 3, bias=False)
    linear.weight.data.copy_(owner.w)
    x = torch.rand(5, 3)
    for each, name in (owner, "w"), (linear, "weight"):
        torch.manual_seed(0)
        wrap(each, name)
    for run, each in (module, module), (lambda x: module.call("f", x), module), (linear, linear):
        optimizer = torch.optim.SGD(each.parameters(), 0.05)
        for _ in range(4 if each is linear else 2):
            optimizer.zero_grad()
            run(x).square().sum().backward()
            optimizer.step()
    module.eval().save(tmp_path / "m.safetensors")
    assert_close(module(x), linear.eval()(x))
    assert_close(phasec.load(tmp_path / "m.safetensors", device="cpu").f(x), linear(x))


@pytest.mark.parametrize("options", [{}, {"pre_dispatch": True}, {"tracing_mode": "symbolic"}])
def test_make_fx_records_the_kernel(options):
    module = Module(NETWORK, device="cpu")
    tensors = dict(module.named_parameters())

    def run(tensors, x):
        return torch.func.functional_call(module, tensors, x)

    with torch.no_grad():
        graph = make_fx(run, _allow_non_fake_inputs=True, **options)(tensors, torch.rand(8, 16))
    x = torch.rand(9, 16)
    assert_close(graph(tensors, x), module(x))
    # It was traced without gradients, and has them all the same.
    actual = torch.autograd.grad(graph(tensors, x).square().sum(), list(tensors.values()))
    assert_close(actual, gradients(module, x))
    with pytest.raises(ValueError, match=r"shape \[9, 16\], not \[9, 3\]"):
        graph(tensors, x[:, :3])


def test_make_fx_records_both_derivatives():
    module = Module(NETWORK, device="cpu")

    def penalty_gradient(x):
        (slope,) = torch.autograd.grad(module(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.square().sum(), x)[0]

    first, second = (torch.rand(8, 16, requires_grad=True) for _ in range(2))
    assert_close(make_fx(penalty_gradient)(first)(second), penalty_gradient(second))


def test_what_make_fx_cannot_see_is_refused():
    module, model = Module(NETWORK, device="cpu"), phasec.compile(NETWORK, device="cpu")
    with pytest.raises(NotImplementedError, match="cannot trace a model's kernel"):
        make_fx(lambda x: model.render(x))(torch.rand(8, 16))
    with pytest.raises(NotImplementedError, match="cannot trace a module's update"):
        make_fx(lambda: module.update())()


@pytest.mark.skipif(not hasattr(torch.jit, "trace"), reason="this PyTorch has no torch.jit.trace")
@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_torchscript_is_refused():
    module, model = Module(NETWORK, device="cpu"), phasec.compile(NETWORK, device="cpu")
    for traced in module, lambda x: model.render(x):
        with pytest.raises(NotImplementedError, match="cannot (record|trace)"):
            torch.jit.trace(traced, torch.rand(8, 16))


@pytest.mark.filterwarnings("ignore:.*torch.jit")
def test_a_model_s_kernel_refuses_to_drop_a_derivative():
    model = phasec.compile("kernel f(x: f32) = 2 * x\nkernel sign(x: f32) = x > 0", device="cpu")
    x = torch.ones(2, requires_grad=True)
    with pytest.raises(ValueError, match="'x' asks for a derivative"):
        model.f(x)
    with torch.autograd.forward_ad.dual_level(), pytest.raises(ValueError, match="a derivative"):
        model.f(torch.autograd.forward_ad.make_dual(x.detach(), x.detach()))
    with torch.no_grad():
        assert model.f(x).tolist() == [2, 2]
    assert model.sign(x).all()


SCHEDULED = "kernel f() { return vec2(progress, background.x) }"


def test_a_state_dict_has_the_progress_and_the_background():
    trained, fresh = (Module(SCHEDULED, device="cpu") for _ in range(2))
    trained.update(progress=0.75)
    trained.background.fill_(0.5)
    fresh.load_state_dict(trained.state_dict())
    assert fresh(items=1).tolist() == [[0.75, 0.5]]

    partial = trained.state_dict()
    del partial["progress"], partial["background"]
    with pytest.raises(RuntimeError, match='Missing key.*"progress"'):
        fresh.load_state_dict(partial)
    partial._metadata[""]["version"] = 1
    fresh.load_state_dict(partial)


def test_updates_that_leave_progress_at_zero_are_reported():
    module = Module(SCHEDULED, device="cpu")
    with pytest.warns(UserWarning, match=r"still 0.*module.update\(progress="):
        for _ in range(64):
            module.update()


@pytest.mark.parametrize("device", DEVICES)
def test_an_unused_result_adds_nothing_even_where_its_slope_is_infinite(device):
    source = (
        "param w: f32 = 2\nkernel f(x: f32) -> (a: f32, b: f32) { return (w * x, sqrt(w * x)) }"
    )
    module = Module(source, device=device)
    x = torch.tensor([0.0, 3.0], device=module.w.device, requires_grad=True)
    module(x).a.sum().backward()
    assert (module.w.grad, x.grad.tolist()) == (3, [2, 2])


@pytest.mark.parametrize("size", [1 << 16, (1 << 16) + 1])
def test_a_table_that_is_written_through_data_is_copied_in_the_right_unit(size):
    source = f"param table: f32[{size}]\nkernel f(i: i32) {{ return table[i] }}"
    module = Module(source, device=GPU)
    values = torch.linspace(1, 2, size, device=module.table.device)
    index = torch.arange(size - 1, 0, -999, dtype=torch.int32, device=values.device)
    for scale in 1, 1.5, 1e9, 1e-12, 0, 1:
        module.table.data.copy_(scale * values)
        assert_close(module(index), scale * values[index], rtol=1e-3, atol=0)


def test_an_encoding_of_any_size_is_kept_for_the_backward_pass():
    source = """
        import grid, nn
        let encode = HashGrid(levels: 4, log2_size: 10, finest: 64)
        let net = Mlp([8, 16, 2])
        kernel f(x: vec3) { return net(encode(x)) }
    """
    x = torch.rand(40, 3, generator=torch.Generator().manual_seed(0))
    for scale in 1e-20, 1, 1e20:
        found = []
        for device in DEVICES:
            module = Module(source, device=device, seed=0)
            module.encode.table.data.mul_(scale)
            y = module(x.to(module.step.device))
            found.append(torch.autograd.grad(y.sum(), list(module.parameters())))
        for expected, actual in zip(*found):
            close(actual, expected)
