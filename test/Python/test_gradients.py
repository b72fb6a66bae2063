"""A module's first and second derivatives, against differences of the f64 interpreter."""

import numpy as np
import phasec
import phasec.torch
import pytest
import torch
from helpers import DEVICES, error_of, tolerance

PROGRAMS = {
    # The table is large enough to be read as f16, and its encoding is kept.
    "grid": """
        import grid, nn
        let encode = HashGrid(dims: 2, levels: 2, log2_size: 15, coarsest: 4, finest: 200)
        let net = Mlp([4, 16, 3], activation: tanh, biased: true)
        kernel f(x: vec2) -> f16[3] { return sin(net(encode(x))) }
    """,
    # An f16 argument, a large one read in parts, an extern, and results of several types.
    "mixed": """
        param w: f32[4, 2]
        param unused: f32[2]
        extern gain: f32[4]
        kernel f(h: f16[2], m: f32[3, 4], s: f32) -> (y: vec4, n: i32, z: f32) {
            let y = gain * sin(w @ h) + s * m[1]
            return (y, i32(10 * s), sum(square(m[i][i] * s) for i in 0..3))
        }
    """,
    "rays": """
        import nn
        let net = Mlp([3, 16, 2], activation: tanh)
        kernel f(ray: Ray) -> (color: f32, depth: f32) {
            var color = 0.0
            var depth = 0.0
            var light = 1.0
            for i in 0..i32(40 * ray.origin.x) limit 40 {
                let h = net(ray.at(0.02 * f32(i)))
                let alpha = 0.1 * sigmoid(h.x)
                color += light * alpha * h.y
                depth += light * alpha * f32(i)
                light *= 1 - alpha
                if i > 30 { break }
            }
            return (color, 0.1 * depth)
        }
    """,
    "normal": """
        import nn
        let net = Mlp([3, 16, 1], activation: sin)
        kernel f(x: vec3) { return grad(|p| net(p)[0], x) }
    """,
}
SHARED_TABLE = """
    import sweeps
    param points: f32[9, 2]
    param mixing: f32[3, 2]
    kernel f(x: vec2) {
        let table = tabulate(9, |i| sin(mixing @ points[i]))
        return x.y * table(i32(9 * x.x)) + total(9, |i| square(table(i)))
    }
"""
ITEMS = 37


class Case:
    """The inputs of a module, arguments and tensors alike, and the interpreter as their function."""

    def __init__(self, name, device, precision=None):
        torch.manual_seed(0)
        self.source = PROGRAMS.get(name, name)
        self.module = phasec.torch.Module(self.source, device=device, precision=precision)
        place = self.module.step.device
        # Multiples of 1/256 are exact in f16, and the half keeps them off the grid's kinks.
        draw = lambda shape: (torch.randint(256, shape).to(place) + 0.5) / 256  # noqa: E731
        self.arguments = {
            spec.name: draw((ITEMS, *spec.shape)).to(getattr(torch, spec.dtype))
            for spec in self.module._entries["f", True].signature.arguments
        }
        self.tensors = {
            name: tensor
            for name, tensor in self.module.named_tensors()
            if tensor.is_floating_point() and name != "unused"
        }
        for tensor in self.tensors.values():
            tensor.data.copy_(draw(tensor.shape) - 0.5)
        self.inputs = [x.requires_grad_() for x in (self.arguments | self.tensors).values()]

    def run(self):
        return floats(self.module(**self.arguments))

    def reference(self, *steps):
        """The results after a step along each pair of a distance and a direction for each input."""
        moved = [to_numpy(x) for x in self.inputs]
        for distance, directions in steps:
            moved = [x + distance * to_numpy(d) for x, d in zip(moved, directions)]
        values = dict(zip(self.arguments | self.tensors, moved))
        arguments = {name: values.pop(name) for name in self.arguments}
        results = phasec.interpret(self.source, "f", arguments, values, training=True)
        if hasattr(results, "n"):
            results = results.y, results.z
        return np.concatenate([r.ravel() for r in as_list(results)])

    def slope(self, directions, *steps):
        ahead, behind = (self.reference((h, directions), *steps) for h in (1e-7, -1e-7))
        return (ahead - behind) / 2e-7

    def along(self, i, direction):
        return [direction if j == i else 0 * x for j, x in enumerate(self.inputs)]


def noise_like(tensor):
    """The same numbers on any device."""
    return torch.randn(tensor.shape, dtype=tensor.dtype).to(tensor.device)


def as_list(results):
    return list(results) if isinstance(results, tuple) else [results]


def floats(results):
    return torch.cat([r.float().flatten() for r in as_list(results) if r.is_floating_point()])


def to_numpy(tensor):
    return tensor.detach().double().cpu().numpy()


def assert_gradients(case, gradients, derivative, allowed):
    """Compares each gradient along itself, and along a direction with no relation to it."""
    for i, gradient in enumerate(gradients):
        gradient = gradient.detach().double()
        size = gradient.norm().item()
        assert size > 0
        for direction in gradient / size, noise_like(gradient):
            expected = derivative(case.along(i, direction))
            assert abs((gradient * direction).sum().item() - expected) < 3 * allowed * size, i


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", PROGRAMS)
def test_first_and_second_derivatives(name, device):
    case = Case(name, device)
    # An f16 result or argument is rounded on any device.
    allowed = max(tolerance(device), 1e-3 * ("f16" in case.source))
    results = case.run()
    assert error_of(to_numpy(results), case.reference()) < allowed

    weights = noise_like(results).half().float().requires_grad_()
    gradients = torch.autograd.grad(results, case.inputs, weights, create_graph=True)
    w = to_numpy(weights)
    assert_gradients(case, gradients, lambda d: w @ case.slope(d), allowed)

    u = [noise_like(x) for x in case.inputs]
    *second, tangent = torch.autograd.grad(gradients, [*case.inputs, weights], u)
    assert error_of(to_numpy(tangent), case.slope(u)) < allowed

    def curvature(directions):
        ahead, behind = (case.slope(u, (h, directions)) for h in (1e-5, -1e-5))
        return w @ (ahead - behind) / 2e-5

    assert_gradients(case, second, curvature, max(allowed, 1e-3))


@pytest.mark.parametrize("device", DEVICES)
def test_a_shared_table_has_first_derivatives_only(device):
    case = Case(SHARED_TABLE, device)
    results = case.run()
    weights = 1e6 * noise_like(results)
    gradients = torch.autograd.grad(results, case.inputs, weights, create_graph=True)
    w = to_numpy(weights)
    assert_gradients(case, gradients, lambda d: w @ case.slope(d), tolerance(device))
    with pytest.raises(phasec.CompileError, match="no second derivative"):
        gradients[1].sum().backward()


@pytest.mark.parametrize(
    "name, precision, allowed", [("grid", "bf16", 3e-2), ("normal", "f32", 1e-5)]
)
def test_other_precisions(name, precision, allowed):
    case = Case(name, DEVICES[-1], precision)
    results = case.run()
    assert allowed / 300 < error_of(to_numpy(results), case.reference()) < allowed
    weights = noise_like(results).half().float()
    gradients = torch.autograd.grad(results, case.inputs, weights)
    assert_gradients(case, gradients, lambda d: to_numpy(weights) @ case.slope(d), allowed)


@pytest.mark.parametrize("size", [1e-20, 1e12])
def test_cotangents_of_any_size_survive_f16(size):
    case = Case("normal", DEVICES[-1])
    results = case.run()
    weights = noise_like(results)
    expected = torch.autograd.grad(results, case.inputs, weights, retain_graph=True)
    actual = torch.autograd.grad(results, case.inputs, size * weights)
    for a, b in zip(actual, expected):
        assert error_of(to_numpy(a) / size, to_numpy(b)) < 5e-3


@pytest.mark.parametrize("value", [0, torch.inf, torch.nan])
def test_zero_stays_zero_and_an_overflow_stays_one(value):
    case = Case("normal", DEVICES[-1])
    results = case.run()
    weights = torch.zeros_like(results)
    weights[5] = value
    for gradient in torch.autograd.grad(results, case.inputs, weights):
        assert not gradient.isfinite().all() if value else not gradient.any()
