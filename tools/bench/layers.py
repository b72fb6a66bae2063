"""The library's layers and encodings in PyTorch, on phasec's weights."""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

Tensors = dict[str, Tensor]


def linear(weights: Tensors, name: str, x: Tensor) -> Tensor:
    matrix, bias = weights[f"{name}.weights"], weights.get(f"{name}.bias")
    outputs, inputs = matrix.shape
    # cuBLAS is several times as fast on multiples of 8.
    if x.is_cuda and (outputs % 8 or inputs % 8):
        x = F.pad(x, (0, -inputs % 8))
        matrix = F.pad(matrix, (0, -inputs % 8, 0, -outputs % 8))
        bias = None if bias is None else F.pad(bias, (0, -outputs % 8))
        return F.linear(x, matrix, bias)[..., :outputs]
    return F.linear(x, matrix, bias)


def mlp(
    weights: Tensors,
    name: str,
    x: Tensor,
    skip: int = 0,
    activation: Callable[[Tensor], Tensor] = F.relu,
) -> Tensor:
    h = linear(weights, f"{name}.layers.0", x)
    layer = 1
    while f"{name}.layers.{layer}.weights" in weights:
        h = activation(h)
        if layer == skip:
            h = torch.cat([h, x.to(h.dtype)], -1)
        h = linear(weights, f"{name}.layers.{layer}", h)
        layer += 1
    return h


def frequency(x: Tensor, octaves: int) -> Tensor:
    angles = x[..., None] * (math.pi * 2.0 ** torch.arange(octaves, device=x.device))
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(-3)


def layer_norm(weights: Tensors, name: str, x: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], weights[f"{name}.gain"], weights[f"{name}.bias"])


def grid_scales(levels: int, finest: int) -> list[float]:
    return [16 * (finest / 16) ** (level / (levels - 1)) - 1 for level in range(levels)]


def side_of(scale: float) -> int:
    return math.ceil(scale - 1e-6) + 1


def grid_level(table: Tensor, scale: float, size: int, x: Tensor) -> Tensor:
    side = side_of(scale)
    position = scale * x + 0.5
    cell = position.floor()
    within = position - cell
    ends = torch.stack([cell, cell + 1], -1).long()
    shares = torch.stack([1 - within, within], -1)

    def corners(pairs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return pairs[:, 0, None, None, :], pairs[:, 1, None, :, None], pairs[:, 2, :, None, None]

    (i, j, k), (a, b, c) = corners(ends), corners(shares)
    if side**3 > size:
        rows = (i ^ j * 2654435761 ^ k * 805459861) & (size - 1)
    else:
        rows = (i + (j + k * side) * side) % len(table)
    values = table.index_select(0, rows.flatten()).view(len(x), 8, -1)
    return ((a * b * c).view(-1, 8, 1) * values).sum(1)


def split_levels(weights: Tensors, levels: int, size: int, finest: int) -> Tensors:
    """One table would get a whole dense gradient from each level."""
    if "encode.table" in weights:
        sides = map(side_of, grid_scales(levels, finest))
        entries = [min((side**3 + 7) // 8 * 8, size) for side in sides]
        for level, table in enumerate(weights.pop("encode.table").split(entries)):
            weights[f"encode.table.{level}"] = table.clone()
    return weights


def encode(weights: Tensors, x: Tensor, size: int = 1 << 19, finest: int = 2048) -> Tensor:
    tables = [table for name, table in weights.items() if name.startswith("encode.table.")]
    levels = zip(tables, grid_scales(len(tables), finest), strict=True)
    return torch.cat([grid_level(table, scale, size, x) for table, scale in levels], -1)
