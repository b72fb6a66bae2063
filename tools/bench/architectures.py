"""The twins of the models that nothing in phasec was tuned for. Sizes follow from the weights."""

import math
from collections.abc import Iterator

import torch
import torch.nn.functional as F
from layers import Tensors, encode, frequency, layer_norm, linear, mlp
from torch import Tensor
from twins import Model


def numbered(weights: Tensors, name: str) -> Iterator[str]:
    """The names of a list's fields."""
    numbers = {int(key.split(".")[name.count(".") + 1]) for key in weights if key.startswith(name)}
    return (f"{name}.{number}" for number in sorted(numbers))


def code_of(weights: Tensors, inputs: Tensors) -> Tensor:
    codes = weights["codes"]
    return F.embedding((inputs["which"] * len(codes)).long().clamp(max=len(codes) - 1), codes)


def naf(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    source, way = inputs["source"], inputs["detector"] - inputs["source"]
    count, size, finest = (192, 1 << 19, 2048) if source.is_cuda else (48, 1 << 14, 128)
    jitter = torch.rand(len(source), count, device=source.device) if training else 0.5
    t = (torch.arange(count, device=source.device) + jitter) / count
    x = source[:, None] + t[..., None] * way[:, None]
    code = encode(weights, x.view(-1, 3), size, finest)
    mu = mlp(weights, "net", code, skip=2, activation=F.leaky_relu).float().sigmoid()
    return mu.view(-1, count).mean(1) * way.square().sum(-1).sqrt()


def deepsdf(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    h = given = torch.cat([code_of(weights, inputs), inputs["x"]], 1)
    for number, name in enumerate(numbered(weights, "layers")):
        direction = weights[f"{name}.v"]
        matrix = direction * (weights[f"{name}.g"] / direction.norm(dim=1))[:, None]
        if number == 4:
            h = torch.cat([h, given.to(h.dtype)], 1)
        layer = {"normed.weights": matrix, "normed.bias": weights[f"{name}.bias"]}
        h = F.dropout(F.relu(linear(layer, "normed", h)), 0.2, training)
    return linear(weights, "last", h).float().tanh()[:, 0]


def clamped_distance(found: Tensor, target: Tensor) -> Tensor:
    return F.l1_loss(found.clamp(-0.1, 0.1), target.clamp(-0.1, 0.1))


def functa(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    code, h = code_of(weights, inputs), 2 * inputs["uv"] - 1
    for name in numbered(weights, "layers"):
        scale, shift = linear(weights, f"{name}.film", code).chunk(2, -1)
        h = torch.sin(30 * ((1 + scale) * linear(weights, name, h) + shift))
    return linear(weights, "last", h).float() + 0.5


def pinn_flow(weights: Tensors, p: Tensor) -> Tensor:
    angle = (p[:, None] * weights["waves"].detach()).sum(-1)
    h = torch.cat([angle.cos(), angle.sin()], -1)
    a, b = linear(weights, "net.u", h).tanh(), linear(weights, "net.v", h).tanh()
    for name in numbered(weights, "net.layers"):
        h = b + linear(weights, name, h).tanh() * (a - b)
    return linear(weights, "net.last", h).float()


def pinn(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    """The residual. torch.compile has no double backward, so each layer is written for five rows:
    a value, its slopes along t, x and y, and its Laplacian in x and y."""

    def layer(name: str, h: Tensor) -> Tensor:
        y = F.linear(h, weights[f"{name}.weights"])
        return torch.cat([y[:1] + weights[f"{name}.bias"].to(y.dtype), y[1:]])

    def chain(h: Tensor, value: Tensor, slope: Tensor, bend: Tensor) -> Tensor:
        curve = slope * h[4] + bend * (h[2] * h[2] + h[3] * h[3])
        return torch.cat([value[None], slope * h[1:4], curve[None]])

    def tanh(h: Tensor) -> Tensor:
        value = h[0].tanh()
        slope = 1 - value * value
        return chain(h, value, slope, -2 * value * slope)

    def times(a: Tensor, b: Tensor) -> Tensor:
        curve = a[0] * b[4] + a[4] * b[0] + 2 * (a[2] * b[2] + a[3] * b[3])
        return torch.cat([a[:1] * b[:1], a[0] * b[1:4] + a[1:4] * b[0], curve[None]])

    waves = weights["waves"].detach()
    angle = (inputs["p"][:, None] * waves).sum(-1)
    slopes = waves.T[:, None].expand(3, *angle.shape)
    seed = torch.cat([angle[None], slopes, torch.zeros_like(angle)[None]])
    cos, sin = angle.cos(), angle.sin()
    h = torch.cat([chain(seed, cos, -sin, -cos), chain(seed, sin, cos, -sin)], -1)
    low = tanh(layer("net.v", h))
    span = tanh(layer("net.u", h)) - low
    for name in numbered(weights, "net.layers"):
        h = low + times(tanh(layer(name, h)), span)
    w, by_t, by_x, by_y, curve = layer("net.last", h).float()
    carried = by_t + w[:, :1] * by_x + w[:, 1:2] * by_y - 0.01 * curve
    momentum = carried[:, :2] + torch.stack([by_x[:, 2], by_y[:, 2]], 1)
    return torch.cat([momentum, by_x[:, :1] + by_y[:, 1:2]], 1)


def pinn_boundary(weights: Tensors, inputs: Tensors) -> Tensor:
    edge = torch.rand_like(inputs["p"])
    face = (5 * torch.rand_like(edge[:, :1])).long()
    is_fixed = torch.arange(3, device=edge.device) == (face + 1) // 2
    edge = torch.where(is_fixed, ((face > 0) & (face % 2 == 0)).float(), edge)
    fade = (-0.02 * math.pi**2 * edge[:, 0]).exp()
    x, y = (math.pi * edge[:, 1:]).unbind(1)
    pressure = -0.25 * ((2 * x).cos() + (2 * y).cos()) * fade
    exact = fade[:, None] * torch.stack([-x.cos() * y.sin(), x.sin() * y.cos(), pressure], 1)
    return 10 * F.mse_loss(pinn_flow(weights, edge), exact)


def route(x: Tensor, direction: Tensor, side: int) -> tuple[Tensor, Tensor]:
    """Each cell's items, padded to the fullest cell's count, and each item's place among them."""
    cell = (x * side).long().clamp(0, side - 1)
    number, order = (cell[:, 0] + side * (cell[:, 1] + side * cell[:, 2])).sort()
    counts = torch.bincount(number, minlength=side**3)
    room = (int(counts.max()) + 31) // 32 * 32
    rank = torch.arange(len(x), device=x.device) - (counts.cumsum(0) - counts)[number]
    place = torch.empty_like(order).index_copy_(0, order, number * room + rank)
    padded = x.new_zeros(side**3 * room, 6)
    padded[place] = torch.cat([2 * (x * side - cell) - 1, direction], 1)
    return padded.view(-1, room, 6), place


route_eagerly = torch.compiler.disable(route)


def kilo(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    def layer(name: str, h: Tensor) -> Tensor:
        return torch.baddbmm(weights[f"{name}.bias"][:, None], h, weights[f"{name}.weights"].mT)

    side = round(len(weights["first.bias"]) ** (1 / 3))
    padded, place = route_eagerly(inputs["x"], inputs["d"], side)
    p, d = padded.chunk(2, -1)
    h = layer("first", torch.cat([p, frequency(p, 10)], -1)).relu()
    h = layer("third", layer("second", h).relu())
    view = torch.cat([d, frequency(d, 4)], -1).to(h.dtype)
    rgb = layer("fifth", layer("fourth", torch.cat([h[..., 1:], view], -1)).relu())
    found = torch.cat([rgb.float().sigmoid(), F.softplus(h[..., :1].float())], -1)
    return found.view(-1, 4).index_select(0, place)


def hyper(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    """Needs the items in the order of their signals, and as many of each."""
    code = F.relu(linear(weights, "trunk", weights["codes"]))
    h = 2 * inputs["uv"].view(len(code), -1, 2) - 1
    for name in "first", "second", "third", "last":
        base = weights[f"{name}.base"]
        matrices = base + linear(weights, f"{name}.maker", code).reshape(-1, *base.shape)
        h = torch.baddbmm(linear(weights, f"{name}.shift", code)[:, None], h, matrices.mT)
        h = h.float() + 0.5 if name == "last" else torch.sin(30 * h)
    return h.view(-1, 3)


def ibr(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    x, maps = inputs["x"], weights["maps"].view(-1, 64, 64, 32).permute(0, 3, 1, 2)
    angle = 2 * math.pi / len(maps) * torch.arange(len(maps), device=x.device)[:, None]
    across = angle.cos() * (x[:, 0] - 0.5) + angle.sin() * (x[:, 1] - 0.5)
    places = 1.4 * torch.stack([across, (x[:, 2] - 0.5).expand_as(across)], -1)
    found = F.grid_sample(maps, places[:, None], align_corners=True)[:, :, 0].permute(2, 0, 1)
    h = linear(weights, "embed", torch.cat([found, x[:, None].expand(-1, len(maps), -1)], -1))
    for name in numbered(weights, "stack"):
        parts = linear(weights, f"{name}.qkv", layer_norm(weights, f"{name}.before", h))
        q, k, v = parts.view(*h.shape[:2], 3, 4, -1).permute(2, 0, 3, 1, 4)
        mixed = (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1).to(v.dtype) @ v
        h = h + linear(weights, f"{name}.out", mixed.transpose(1, 2).flatten(2))
        h = h + mlp(weights, f"{name}.feed", layer_norm(weights, f"{name}.after", h))
    return mlp(weights, "last", h.mean(1))


def wire(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    def wavelet(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
        size = torch.exp(-20 * b - 100 * (a * a + b * b))
        return size * torch.cos(20 * a), size * torch.sin(20 * a)

    first, *others = numbered(weights, "layers")
    a = linear(weights, f"{first}.re", 2 * inputs["uv"] - 1)
    x, y = wavelet(a, torch.zeros_like(a))
    for name in others:
        re, im = f"{name}.re", f"{name}.im"
        x, y = wavelet(
            linear(weights, re, x) - F.linear(y, weights[f"{im}.weights"]),
            linear(weights, im, x) + F.linear(y, weights[f"{re}.weights"]),
        )
    return linear(weights, "last", torch.cat([x, y], -1))


def vecset(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    x, tokens = inputs["x"], layer_norm(weights, "set_norm", weights["set"])
    point = linear(weights, "embed", torch.cat([x, frequency(x, 8)], -1))
    asked = linear(weights, "query", layer_norm(weights, "point_norm", point))
    keys, values = linear(weights, "key", tokens), linear(weights, "value", tokens)
    answer = F.scaled_dot_product_attention(asked[None, None], keys[None, None], values[None, None])
    return linear(weights, "last", linear(weights, "join", answer[0, 0]))[:, 0]


def code_penalty(weights: Tensors, inputs: Tensors) -> Tensor:
    return 1e-4 * code_of(weights, inputs).square().sum(1).sqrt().mean()


MODELS = {
    "naf": Model(naf, {"source": 3, "detector": 3}, 0, small_grid=(8, 1 << 14, 128)),
    "deepsdf": Model(deepsdf, {"which": 0, "x": 3}, 0, loss=clamped_distance, penalty=code_penalty),
    "functa": Model(functa, {"which": 0, "uv": 2}, 3),
    "pinn": Model(pinn, {"p": 3}, 3, penalty=pinn_boundary),
    "kilo": Model(kilo, {"x": 3, "d": 3}, 4),
    "ibr": Model(ibr, {"x": 3}, 4),
    "hyper": Model(hyper, {"which": 0, "uv": 2}, 3, in_order="which"),
    "wire": Model(wire, {"uv": 2}, 3),
    "vecset": Model(vecset, {"x": 3}, 0, loss=F.binary_cross_entropy_with_logits),
}
