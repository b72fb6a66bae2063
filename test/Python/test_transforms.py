"""A module under each of PyTorch's ways to differentiate and to map, against plain PyTorch."""

import pickle
import subprocess
import sys

import pytest
import torch
from formulas import CELLS, SOURCE, X, formula
from helpers import DEVICES, error_of, tolerance
from phasec.torch import Module
from torch import func
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils._pytree import tree_leaves, tree_map

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit")


@pytest.fixture(scope="module")
def module():
    return Module(SOURCE, device="cpu", seed=0)


def total(f):
    return lambda *args: sum(y.sin().sum() for y in f(*args))


def along_ones(f):
    """Keeps the arguments, so that it can be applied again."""

    def derivative(p, x, cell):
        ones = tree_map(torch.ones_like, (p, x))
        return func.jvp(lambda p, x: f(p, x, cell), (p, x), ones)[1]

    return derivative


def laplacian_loss(f):
    def gradients(p, x, cell):
        p, x = tree_map(lambda t: t.detach().requires_grad_(), (p, x))
        (slope,) = torch.autograd.grad(total(f)(p, x, cell), x, create_graph=True)
        laplacian = sum(
            torch.autograd.grad(slope[:, i].sum(), x, create_graph=True)[0][:, i] for i in range(2)
        )
        return torch.autograd.grad(laplacian.square().sum(), [x, *p.values()])

    return gradients


def dual(f):
    def tangents(p, x, cell):
        with forward_ad.dual_level():
            results = f(p, forward_ad.make_dual(x, x.cos()), cell)
            return [forward_ad.unpack_dual(y).tangent for y in results]

    return tangents


def ensemble(f):
    def run(p, x, cell):
        return func.vmap(f, (0, None, None))(tree_map(lambda t: torch.stack([t, -t]), p), x, cell)

    return run


TRANSFORMS = {
    "grad": lambda f: func.grad(total(f), (0, 1)),
    "vmap": lambda f: func.vmap(f, (None, 0, 0)),
    "ensemble": ensemble,
    "gradient of each item": lambda f: func.vmap(func.grad(total(f), (0, 1)), (None, 0, 0)),
    "jacrev": lambda f: func.jacrev(f, 1),
    "jacfwd": lambda f: func.jacfwd(f, 1),
    "hessian": lambda f: func.hessian(total(f), 1),
    "dual": dual,
    "forward twice": lambda f: along_ones(along_ones(f)),
    "reverse over forward": lambda f: func.grad(total(along_ones(f)), (0, 1)),
    "laplacian": laplacian_loss,
}


def compare(module, transform, allowed):
    def kernel(p, x, cell):
        results = func.functional_call(module, p, (x, cell))
        return results.y, results.z

    p = {name: value.detach() for name, value in module.named_parameters()}
    x, cell = (torch.from_numpy(a).to(module.step.device) for a in (X, CELLS))
    actual = tree_leaves(transform(kernel)(p, x, cell))
    # Indexing with a tensor of no axes reads its value, which vmap refuses.
    plain = lambda p, x, cell: [y[0] for y in formula(torch, p, x[None], cell[None])]  # noqa: E731
    expected = tree_leaves(transform(plain)(p, x, cell))
    for a, b in zip(actual, expected, strict=True):
        assert error_of(a.cpu(), b.cpu()) < allowed


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform(module, name):
    compare(module, TRANSFORMS[name], 1e-4)


def test_a_third_derivative_on_a_gpu():
    compare(Module(SOURCE, device=DEVICES[-1], seed=0), laplacian_loss, tolerance(DEVICES[-1]))


def test_a_mapped_backward_pass_has_the_random_numbers_of_its_forward_pass(module):
    x = torch.ones(4)
    y, pull_back = func.vjp(lambda x: module.call("noisy", x), x)
    assert_close(func.vmap(pull_back)(torch.eye(4))[0], torch.diag(2 * y))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64])
def test_a_module_of_another_float_type(dtype):
    module = Module(SOURCE, device="cpu", seed=0).to(dtype)
    x, cell = torch.from_numpy(X).to(dtype), torch.from_numpy(CELLS).long()
    y = module(x, cell).y
    y.sum().backward()
    assert y.dtype == module.first.grad.dtype == dtype
    p = {name: value.detach().float() for name, value in module.named_parameters()}
    assert_close(y, formula(torch, p, x.float(), cell)[0].to(dtype), rtol=1e-2, atol=1e-5)


def test_numbers_and_wide_integers(module):
    expected = module(torch.tensor([0.5, 1]), torch.tensor(2, dtype=torch.int32))
    assert_close(module([0.5, 1], 2), expected)
    assert module(torch.tensor([0.5, 1]).double(), torch.tensor(2)).y.dtype == torch.float64
    with pytest.raises(ValueError, match="'cell' must lie from"):
        module([0.5, 1], torch.tensor(1 << 32))
    with pytest.raises(TypeError, match="'cell' must be int32, not float32"):
        module([0.5, 1], 2.5)
    assert pickle.loads(pickle.dumps(expected)).next == 3


def test_an_exported_graph_runs_and_trains_in_another_process(module, tmp_path):
    x, cell = torch.from_numpy(X), torch.from_numpy(CELLS)
    items = {0: torch.export.Dim("items")}
    exported = torch.export.export(
        module.eval(), (x[:3], cell[:3]), dynamic_shapes={"args": (items, items)}
    )
    module.train()
    torch.export.save(exported, tmp_path / "field.pt2")
    y = module(x, cell).y
    torch.save((x, cell, y, *torch.autograd.grad(y.sum(), module.table)), tmp_path / "expected.pt")
    script = """if True:
        import phasec.torch, torch
        field = torch.export.load("field.pt2").module()
        x, cell, y, gradient = torch.load("expected.pt")
        actual = field(x, cell).y
        actual.sum().backward()
        torch.testing.assert_close((actual, field.table.grad), (y, gradient))
    """
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
