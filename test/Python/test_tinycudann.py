"""phasec.tcnn against tiny-cuda-nn itself, where that and a GPU are present."""

import phasec.tcnn
import pytest
import torch
from helpers import error_of

tinycudann = pytest.importorskip("tinycudann")
if tinycudann.Encoding is phasec.tcnn.Encoding:
    pytest.skip("this tinycudann is phasec under that name", allow_module_level=True)

GRID = {"otype": "HashGrid", "n_levels": 8, "log2_hashmap_size": 14, "per_level_scale": 1.5}
SMALL = {"n_levels": 3, "base_resolution": 5, "per_level_scale": 1.7}
MIXED = [
    {"otype": "Identity", "n_dims_to_encode": 1},
    GRID | {"n_dims_to_encode": 3},
    {"otype": "SphericalHarmonics", "degree": 3},
]


def network(width=64, layers=2, activation="ReLU", last="None", kind="FullyFusedMLP"):
    shape = {"otype": kind, "n_neurons": width, "n_hidden_layers": layers}
    return shape | {"activation": activation, "output_activation": last}


CASES = {
    "hash": ("Encoding", 3, GRID),
    "smooth": ("Encoding", 2, GRID | {"interpolation": "Smoothstep", "n_features_per_level": 4}),
    "four dimensions": ("Encoding", 4, GRID | {"n_features_per_level": 1}),
    "dense": ("Encoding", 3, SMALL | {"otype": "DenseGrid"}),
    "tiled": ("Encoding", 3, SMALL | {"otype": "TiledGrid"}),
    "frequency": ("Encoding", 3, {"otype": "Frequency", "n_frequencies": 6}),
    "triangle": ("Encoding", 2, {"otype": "TriangleWave", "n_frequencies": 6}),
    "harmonics": ("Encoding", 3, {"otype": "SphericalHarmonics", "degree": 8}),
    "one blob": ("Encoding", 2, {"otype": "OneBlob", "n_bins": 16}),
    "identity": ("Encoding", 5, {"otype": "Identity", "scale": 2, "offset": -0.5}),
    "composite": ("Encoding", 7, {"otype": "Composite", "nested": MIXED}),
    "fused": ("Network", 31, 3, network()),
    "wide": ("Network", 5, 20, network(256, 3, "Softplus", "Sigmoid", "CutlassMLP")),
    "grid and network": ("NetworkWithInputEncoding", 3, 4, GRID, network(128, 1)),
    "composite and network": (
        "NetworkWithInputEncoding",
        7,
        3,
        {"otype": "Composite", "nested": MIXED},
        network(32, 2, "Squareplus", "Exponential"),
    ),
}


def results(module, x):
    x = x.clone().requires_grad_()
    y = module(x).float()
    weights = torch.randn(y.shape, generator=torch.Generator().manual_seed(1))
    y.backward(0.01 * weights.to(y.device))
    found = {"output": y.detach(), "input gradient": x.grad}
    return found | ({"gradient": module.params.grad} if module.params.numel() else {})


@pytest.mark.parametrize("name", CASES)
def test_equal_weights_give_equal_results(name):
    if name == "tiled" and not hasattr(tinycudann, "supports_jit_fusion"):
        pytest.skip("before 2.0, tiny-cuda-nn numbered a tiled grid's vertices in another way")
    kind, *arguments = CASES[name]
    theirs, ours = (getattr(each, kind)(*arguments) for each in (tinycudann, phasec.tcnn))
    torch.manual_seed(0)
    # A new grid is nearly zero, which would hide it.
    fresh = theirs.params.data
    fresh.copy_(torch.where(fresh.abs() <= 1e-4, torch.rand_like(fresh) - 0.5, fresh).half())
    ours.load_state_dict(theirs.state_dict())
    x = torch.rand(2000, arguments[0], device="cuda")
    expected, actual = results(theirs, x), results(ours, x)
    errors = {key: error_of(actual[key].cpu(), expected[key].cpu()) for key in expected}
    print(name, errors)
    # tiny-cuda-nn sums in f16, which moves some rectifiers' inputs across zero.
    assert errors.pop("output") < 5e-3 and max(errors.values()) < 5e-2
