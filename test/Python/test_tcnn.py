"""phasec.tcnn, against tiny-cuda-nn's formulas and parameter layout written out in NumPy."""

import itertools

import sys
from unittest import mock

import numpy as np
import phasec
import phasec.tcnn as tcnn
import pytest
import torch
from helpers import DEVICES, EXAMPLES, error_of, tolerance

X = np.random.default_rng(0).random((50, 7), np.float32)
GRID = {"n_levels": 3, "base_resolution": 4, "log2_hashmap_size": 9, "per_level_scale": 1.7}


def grid(x, params, kind="Hash", interpolation="Linear"):
    """Of GRID. Also gives the parameters that are left."""
    dims, levels = x.shape[1], []
    for level in range(3):
        scale = 4 * 1.7**level - 1
        side = int(np.ceil(scale)) + 1
        size = min(-(-(side**dims) // 8) * 8, {"Hash": 512, "Tiled": 4**dims, "Dense": 1e9}[kind])
        table, params = params[: 2 * size].reshape(size, 2), params[2 * size :]
        cell, t = np.divmod(scale * x.astype(float) + 0.5, 1)
        t = {"Linear": t, "Smoothstep": t * t * (3 - 2 * t), "Nearest": 0 * t}[interpolation]
        value = 0
        for corner in itertools.product((0, 1), repeat=dims):
            vertex = cell.astype(np.int64) + corner
            row = vertex @ side ** np.arange(dims)
            if kind == "Hash" and side**dims > size:
                row = np.bitwise_xor.reduce(vertex * [1, 2654435761, 805459861][:dims], 1)
            value += np.where(corner, t, 1 - t).prod(1)[:, None] * table[row % size]
        levels.append(value)
    return np.hstack(levels), params


def frequency(x, octaves):
    angles = np.pi * x[:, :, None] * 2.0 ** np.arange(octaves)
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(len(x), -1)


def one_blob(x, bins):
    """The kernel, integrated by the midpoint rule."""
    points = (np.arange(bins * 500) + 0.5) / (bins * 500)
    u = bins * ((points - x[:, :, None] + 0.5) % 1 - 0.5)
    density = 15 / 16 * np.maximum(1 - u * u, 0) ** 2
    return density.reshape(len(x), -1, 500).mean(-1)


def harmonics(d):
    x, y, z = (2 * d - 1).T
    return np.stack([0 * x + 0.28209479, -0.48860251 * y, 0.48860251 * z, -0.48860251 * x], 1)


def triangle_wave(x, octaves):
    k = np.arange(octaves)
    return (4 * abs((x[:, :, None] * 2.0 ** (k - 1) + k / 4) % 1 - 0.5) - 1).reshape(len(x), -1)


def mlp(h, params, widths, activation, last):
    for i, (fan_in, fan_out) in enumerate(itertools.pairwise(widths)):
        matrix, params = params[: fan_in * fan_out], params[fan_in * fan_out :]
        h = (activation if i < len(widths) - 2 else last)(h @ matrix.reshape(fan_out, fan_in).T)
    assert not params.size
    return h


def run(module, dims):
    """Gives the outputs and the parameters, after it has drawn those anew."""
    torch.manual_seed(0)
    module.params.data.copy_(torch.rand(module.params.shape) - 0.5)
    x = torch.from_numpy(X[:, :dims]).to(module.params.device)
    return module(x).detach().cpu().numpy(), module.params.detach().cpu().numpy()


@pytest.mark.parametrize(
    "dims, kind, interpolation",
    [(3, "Hash", "Linear"), (2, "Tiled", "Smoothstep"), (3, "Dense", "Nearest")],
)
def test_grids(dims, kind, interpolation):
    config = GRID | {"otype": f"{kind}Grid", "interpolation": interpolation}
    actual, params = run(tcnn.Encoding(dims, config, dtype=torch.float32), dims)
    expected, rest = grid(X[:, :dims], params, kind, interpolation)
    assert error_of(actual, expected) < 1e-5 and not rest.size


def test_float32_is_not_rounded_on_a_gpu():
    config = {"otype": "DenseGrid", "n_levels": 1, "base_resolution": 200}
    exact, actual = (
        run(tcnn.Encoding(2, config, dtype=torch.float32, device=device), 2)[0]
        for device in DEVICES
    )
    assert error_of(actual, exact) < 2e-5


def test_the_usual_grid_has_its_known_size():
    config = {"otype": "HashGrid", "per_level_scale": 1.38191}
    module = tcnn.Encoding(3, config)
    assert {k: v.shape for k, v in module.state_dict().items()} == {"params": (12_196_240,)}
    assert module.n_output_dims == 32 and 0.99e-4 < module.params.abs().max() <= 1.0001e-4


def test_encodings_without_parameters():
    nested = [
        {"otype": "frequency", "n_dims_to_encode": 2, "n_frequencies": 3},
        {"otype": "OneBlob", "n_bins": 4},
        {"otype": "Empty", "n_dims_to_encode": 1},
        {"otype": "TriangleWave", "n_dims_to_encode": 1, "n_frequencies": 5},
        {"otype": "Identity", "n_dims_to_encode": 1, "scale": -2, "offset": -1},
    ]
    module = tcnn.Encoding(7, {"otype": "Composite", "nested": nested}, dtype=torch.float32)
    actual, params = run(module, 7)
    parts = frequency(X[:, :2], 3), one_blob(X[:, 2:4], 4), triangle_wave(X[:, 5:6], 5)
    np.testing.assert_allclose(actual, np.hstack([*parts, -2 * X[:, 6:] - 1]), atol=1e-5)
    assert params.shape == (0,)


def test_a_product_of_planes():
    nested = [
        GRID | {"otype": "Grid", "dims_to_encode_begin": i, "n_dims_to_encode": 2} for i in (1, 0)
    ]
    config = {"otype": "Composite", "reduction": "Product", "nested": nested}
    actual, params = run(tcnn.Encoding(3, config), 3)
    first, params = grid(X[:, 1:3], params)
    assert actual.dtype == np.float16
    assert error_of(actual, first * grid(X[:, :2], params)[0]) < 1e-3


@pytest.mark.parametrize("device", DEVICES)
def test_padding_and_the_order_of_parameters(device):
    nested = [
        {"otype": "Identity", "n_dims_to_encode": 1},
        GRID | {"otype": "HashGrid", "n_dims_to_encode": 3},
        {"otype": "SphericalHarmonics", "degree": 2},
    ]
    network = {"n_neurons": 16, "n_hidden_layers": 2, "output_activation": "Sigmoid"}
    module = tcnn.NetworkWithInputEncoding(
        7, 3, {"otype": "Composite", "nested": nested}, network, device=device
    )
    actual, params = run(module, 7)
    ones, split = np.ones((len(X), 4)), 3 * 16 * 16
    features, _ = grid(X[:, 1:4], params[split:])
    h = np.hstack([X[:, :1], ones[:, :1], features, ones, harmonics(X[:, 4:])])
    expected = mlp(
        h, params[:split], [16] * 4, lambda h: h * (h > 0), lambda h: 1 / (1 + np.exp(-h))
    )
    assert error_of(actual, expected[:, :3]) < 1e-3

    # The flat gradient has the same layout, and the padded outputs get none.
    x = torch.from_numpy(X).to(module.params.device)
    module(x).sum().backward()
    gradient = module.params.grad.cpu().numpy()
    assert gradient[512 : 512 + 3 * 16].any() and not gradient[512 + 3 * 16 : split].any()
    names = [f"weights{i}" for i in range(3)]

    def total(flat):
        tensors = dict(zip(names, flat[:split].reshape(3, 16, 16)))
        tensors["grid0.table"] = flat[split:].reshape(-1, 2)
        return phasec.interpret(module.source, "forward", {"x": X}, tensors).sum()

    for part in np.arange(params.size) < split, np.arange(params.size) >= split:
        step = 1e-6 * (gradient * part).astype(float)
        slope = (total(params + step) - total(params - step)) / 2
        assert abs(slope / (gradient @ step) - 1) < 10 * tolerance(device)


@pytest.mark.parametrize(
    "names, functions",
    [
        (("LeakyReLU", "Exponential"), (lambda h: np.maximum(h, 0.01 * h), np.exp)),
        (("Sine", "Softplus"), (np.sin, lambda h: np.log1p(np.exp(10 * h)) / 10)),
        (("Squareplus", "Tanh"), (lambda h: (10 * h + np.sqrt(100 * h * h + 4)) / 20, np.tanh)),
        (("SiLU", "None"), (lambda h: h / (1 + np.exp(-h)), lambda h: h)),
    ],
)
def test_activations(names, functions):
    config = {"otype": "CutlassMLP", "n_neurons": 24, "n_hidden_layers": 1}
    module = tcnn.Network(5, 16, config | dict(zip(("activation", "output_activation"), names)))
    actual, params = run(module, 5)
    h = np.hstack([X[:, :5], np.ones((len(X), 11))])
    assert error_of(actual, mlp(h, params, [16, 24, 16], *functions)) < 2e-3


@pytest.mark.parametrize(
    "config, message",
    [
        ({"otype": "Permuto"}, "'Permuto'"),
        ({"otype": "Composite", "nested": [{"n_dims_to_encode": 3}, {"otype": "Odd"}]}, "Odd"),
        ({"otype": "Composite", "nested": [{}, {}]}, r"\[1\] needs 'n_dims_to_encode'"),
        ({"otype": "Composite", "nested": [{"n_dims_to_encode": 2}] * 2}, "more than its 3"),
        ({"otype": "HashGrid", "per_level_scale": np.nan}, "finite"),
        ({"otype": "HashGrid", "per_level_scale": 100}, "finest level"),
        ({"otype": "DenseGrid", "per_level_scale": 2}, "too many"),
        ({"otype": "HashGrid", "hash": "Rng"}, "'Rng'"),
        ({"otype": "HashGrid", "stochastic_interpolation": True}, "must be false"),
        ({"otype": "Frequency", "n_frequencies": 2.5}, "'n_frequencies'.* integer"),
    ],
)
def test_a_bad_encoding_is_named(config, message):
    with pytest.raises(ValueError, match=message):
        tcnn.Encoding(3, config)


@pytest.mark.parametrize("config", [{"otype": "ResNet"}, {"activation": "GELU"}])
def test_a_bad_network_is_named(config):
    with pytest.raises(ValueError, match="'(ResNet|GELU)'"):
        tcnn.Network(3, 3, config)


def test_keys_that_tiny_cuda_nn_ignores_get_one_warning():
    part = {"otype": "Frequency", "n_frequencies": 2}
    encoding, network = {"otype": "Composite", "nested": [part]}, {"n_hidden_layers": 1}
    plain = tcnn.NetworkWithInputEncoding(3, 2, encoding, network)
    encoding = encoding | {"nested": [part | {"n_levels": 16}], "with_input": True}
    with pytest.warns(UserWarning) as caught:
        cluttered = tcnn.NetworkWithInputEncoding(3, 2, encoding, network | {"neurons": 16})
    assert cluttered.source == plain.source
    (warning,) = caught
    assert warning.filename == __file__
    assert str(warning.message).endswith(
        "encoding_config['nested'][0]['n_levels'], encoding_config['with_input'], "
        "network_config['neurons'] (not 'n_neurons')"
    )


def test_the_radiance_cache_s_shorthand():
    x = torch.rand(5, 10)
    parts = [
        tcnn.Encoding(3, {"otype": "TriangleWave", "n_frequencies": 3}, device="cpu")(x[:, :3]),
        tcnn.Encoding(5, {"otype": "OneBlob", "n_bins": 4}, device="cpu")(x[:, 3:8]),
        x[:, 8:].half(),
    ]
    whole = tcnn.Encoding(10, {"otype": "NRC", "n_frequencies": 3}, device="cpu")
    torch.testing.assert_close(whole(x), torch.cat(parts, 1))


def test_every_parameter_gets_a_gradient_under_distributed_data_parallel():
    """It waits for each one's, even if that is an encoding's empty one."""
    encoding = tcnn.Encoding(3, {"otype": "SphericalHarmonics"}, device="cpu")
    network = tcnn.Network(16, 1, {"n_neurons": 16, "n_hidden_layers": 1}, device="cpu")
    x = torch.from_numpy(X[:, :3])
    (expected,) = torch.autograd.grad(network(encoding(x)).sum(), network.params)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        torch.distributed.init_process_group(
            "gloo", store=torch.distributed.HashStore(), rank=0, world_size=1
        )
    try:
        both = torch.nn.parallel.DistributedDataParallel(torch.nn.Sequential(encoding, network))
        for _ in range(3):
            both(x).sum().backward()
    finally:
        torch.distributed.destroy_process_group()
    torch.testing.assert_close(network.params.grad, 3 * expected)


def test_the_name_tinycudann(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES.parent / "lib/Python/tinycudann")
    with mock.patch.dict(sys.modules):
        sys.modules.pop("tinycudann", None)
        sys.modules.pop("tinycudann.modules", None)
        import tinycudann

    assert tinycudann.Encoding is tinycudann.modules.Encoding is tcnn.Encoding
