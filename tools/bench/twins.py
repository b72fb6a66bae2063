"""The twins of the grids and plain networks: the same models in PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from layers import Tensors, encode, frequency, linear, mlp
from torch import Tensor


def harmonics(direction: Tensor) -> Tensor:
    """The first three bands."""
    x, y, z = direction.unbind(-1)
    first, second = 0.48860251, 1.09254843
    terms = [torch.full_like(x, 0.28209479), -first * y, first * z, -first * x]
    terms += [second * x * y, -second * y * z, 0.94617470 * z * z - 0.31539157]
    return torch.stack([*terms, -second * x * z, second / 2 * (x * x - y * y)], -1)


def place_samples(
    inputs: Tensors, near: Tensor, far: Tensor, count: int, training: bool
) -> tuple[Tensor, Tensor]:
    """Stratified positions, and the length that each stands for."""
    origin, direction = inputs["ray.origin"], inputs["ray.direction"]
    length = (far - near).clamp(min=0)[:, None] / count
    jitter = torch.rand(len(origin), count, device=origin.device) if training else 0.5
    t = near[:, None] + (torch.arange(count, device=origin.device) + jitter) * length
    return origin[:, None] + t[..., None] * direction[:, None], length


def composite(thickness: Tensor, rgb: Tensor) -> tuple[Tensor, Tensor]:
    """The colour, and the light that remains."""
    depth = thickness.cumsum(1)
    shares = torch.exp(thickness - depth) * (1 - torch.exp(-thickness))
    return (shares[..., None] * rgb).sum(1), torch.exp(-depth[:, -1:])


def with_view(h: Tensor, view: Tensor) -> Tensor:
    return torch.cat([h, view[:, None].to(h.dtype).expand(-1, h.shape[1], -1)], -1)


def plain(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    return mlp(weights, "net", inputs["x"])


def mlp256(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    return mlp(weights, "net", frequency(inputs["x"], 10))


def hashgrid(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    return mlp(weights, "net", encode(weights, inputs["x"]))


def eikonal(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    x = inputs["x"].detach().requires_grad_()
    with torch.enable_grad():
        value = mlp(weights, "net", encode(weights, x), activation=F.softplus).float()
        (slope,) = torch.autograd.grad(value.sum(), x, create_graph=training)
    return torch.cat([value, slope], -1)


def eikonal_loss(found: Tensor, target: Tensor) -> Tensor:
    length = (found[:, 1:].square().sum(-1) + 1e-8).sqrt()
    return ((found[:, 0] - target[:, 0]).square() + 0.1 * (length - 1).square()).mean()


def nerf256(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    direction = inputs["ray.direction"]
    near = torch.zeros_like(direction[:, 0])
    x, length = place_samples(inputs, near, near + 1, 192, training)
    h = F.relu(mlp(weights, "scene.trunk", torch.cat([x, frequency(x, 10)], -1), skip=5))
    sigma = F.softplus(linear(weights, "scene.density", h)[..., 0].float())
    view = torch.cat([direction, frequency(direction, 4)], -1)
    rgb = mlp(weights, "scene.shade", with_view(linear(weights, "scene.feature", h), view))
    return composite(sigma * length, rgb.sigmoid())[0]


def phase_ray(weights: Tensors, inputs: Tensors, training: bool) -> Tensor:
    origin, direction = inputs["ray.origin"], inputs["ray.direction"]
    a, b = -origin / direction, (1 - origin) / direction
    near, far = torch.minimum(a, b).amax(-1).clamp(min=0), torch.maximum(a, b).amin(-1)
    x, length = place_samples(inputs, near, far, 128, training)
    h = F.relu(mlp(weights, "scene.trunk", frequency(x, 8)))
    h = linear(weights, "scene.shape", h * weights["scene.modulate.phase"].cos().to(h.dtype))
    rgb = mlp(weights, "scene.shade", with_view(h, harmonics(direction)))
    color, light = composite(h[..., 0].float().exp() * length, rgb.sigmoid())
    return color + light * inputs["background"]


def draw_rows(items: int, width: int, device: str) -> Tensor:
    return torch.rand((items, width) if width else (items,), device=device)


@dataclass(frozen=True)
class Model:
    forward: Callable[[Tensors, Tensors, bool], Tensor]
    # The width of each of the kernel's arguments, and of a target. A number has 0.
    arguments: dict[str, int]
    outputs: int
    half_inputs: bool = False
    loss: Callable[[Tensor, Tensor], Tensor] = F.mse_loss
    # A term of the loss that does not follow from the result.
    penalty: Callable[[Tensors, Tensors], Tensor] | None = None
    # An argument that must rise evenly from item to item.
    in_order: str | None = None
    # A hash grid's levels, entries and finest resolution, on a CPU. Elsewhere they are the defaults.
    small_grid: tuple[int, int, int] | None = None

    def draw(self, items: int, device: str) -> Tensors:
        """Uniform in (0, 1]: a direction of zero would need a guard."""
        inputs = {k: 1 - draw_rows(items, n, device) for k, n in self.arguments.items()}
        if self.in_order:
            inputs[self.in_order] = (torch.arange(items, device=device) + 0.5) / items
        if self.half_inputs and device == "cuda":
            return {name: rows.half() for name, rows in inputs.items()}
        return inputs


RAY = {"ray.origin": 3, "ray.direction": 3}
MODELS = {
    "mlp64": Model(plain, {"x": 32}, 16, half_inputs=True),
    "mlp128": Model(plain, {"x": 32}, 16, half_inputs=True),
    "hashgrid": Model(hashgrid, {"x": 3}, 4),
    "mlp256": Model(mlp256, {"x": 3}, 4),
    "eikonal": Model(eikonal, {"x": 3}, 1, loss=eikonal_loss),
    "nerf256": Model(nerf256, RAY, 3),
    "phase_ray": Model(phase_ray, {**RAY, "background": 3}, 3),
}
