# Proposal sampling, its losses, multisampling and the permutohedral lattice have their closed forms.
# RUN: %python %s %t

import itertools
import math

import numpy as np
from harness import close, initial_model, run, slopes, write_model

tensors, metadata = initial_model("""
import cones, multisampling, permutohedral, proposals, samplers, unbounded
let blurred = BlurredGrid(2, 1, 8, 4, 16)
let lattice = Permutohedral(dims: 4, levels: 2, log2_size: 6, coarsest: 2, finest: 5)
kernel losses(s: f32[6], w: f32[5], t: f32[8], v: f32[7]) {
    let last = (posts: s, hits: (weight: w))
    fn both(v) = [interlevel_loss(last, (posts: t, hits: (weight: v)), blur) for blur in unroll([0, 0.05])]
    return (interlevel: both(v), slope: grad(|v| sum(both(v)), v), distortion: distortion_loss(last))
}
kernel rounds(wall: f32) {
    fn solid(s) = (sigma: select(s.t > wall, 1e3, 0))
    let rough = first_round(Ray(vec3(0), vec3(1, 0, 0)), power_spacing(0.5, 100), 32, solid)
    return (rough: rough.spacing(rough.posts), sharp: next_round(rough, 16, solid).hits.t)
}
kernel cone(direction: vec3, x: vec3, deviation: f32) {
    let (ray, sample) = (Ray(vec3(1, 2, 3), direction), (t: 2.0, length: 1.5))
    return (blobs: hexagon(ray, 0.3, sample).position, frustum: frustum(ray, 0.3, sample),
            shrunk: contract_blob(Blob(x, 1)).deviation, stretch: jacobian(contract, x),
            faded: blurred([Blob(vec3(0.4), deviation)]), sharp: blurred.grid(vec3(0.4)), decay: blurred.decay())
}
kernel simplices(x: vec4) = (simplex: simplex(x), encoded: lattice(x), slope: grad(|x| sum(lattice(x)), x))
""")
random = np.random.default_rng(0)
for name in "blurred.grid.table", "lattice.table":
    tensors[name][:] = random.normal(size=tensors[name].shape)
model = write_model("m.safetensors", tensors, metadata)

# One interval of the last round has no width.
s, t = np.array([0.1, 0.3, 0.32, 0.32, 0.5, 0.9]), np.linspace(0, 1, 8)
w, v = np.array([0.2, 0.3, 0.1, 0.3, 0.1]), random.uniform(0.02, 0.2, 7)
got = run(model, "losses", s=s[None], w=w[None], t=t[None], v=v[None])
ends = s[:-1, None] + np.diff(s)[:, None] * (np.arange(200) + 0.5) / 200
shares = np.clip((t[:, None, None] - ends) / 0.1 + 0.5, 0, 1).mean(2) @ w


def interlevel(v: np.ndarray) -> list[float]:
    bounds = [v[int(7 * a) : int(7 * b) + 1].sum() for a, b in itertools.pairwise(s)]
    smooth = np.maximum(np.diff(shares) - v, 0) ** 2 / (v + 1e-5)
    return [(np.maximum(w - bounds, 0) ** 2 / w).sum(), smooth.sum()]


close(got["interlevel"][0], interlevel(v), 1e-4)
close(got["slope"][0], slopes(lambda v: sum(interlevel(v)), v), 1e-3)
gaps = abs(ends[:, None, :, None] - ends[None, :, None, :]).mean((2, 3))
close(got["distortion"][0], w @ gaps @ w)

got = run(model, "rounds", wall=np.array([2.0]))
close(got["rough"][0, [0, -1]], [0.5, 100], 1e-4)
curved = (1 + got["rough"][0] / 1.25) ** -1.5
close(np.diff(curved), np.diff(curved).mean())
assert (abs(got["sharp"] - 2) < 0.25).all()

directions = np.array([[0, 0, 1], [0.6, 0.48, -0.64], [1, 0, 0]])
x, deviations = np.array([[0.5, 0.7, 0.2], [3, 1, -1], [0, -9, 2]]), np.array([0, 0.05, 10])
got = run(model, "cone", direction=directions, x=x, deviation=deviations)
along = np.einsum("nbk,nk->nb", got["blobs"] - got["frustum.mean"][:, None], directions)
close(along.mean(1), 0)
close(along.var(1)[[0, 2]], got["frustum.variance"][[0, 2], [2, 0]])
across = got["blobs"] - got["frustum.mean"][:, None] - along[..., None] * directions[:, None]
close((across**2).sum(2).mean(1) + along.var(1), got["frustum.variance"].sum(1))
close(got["shrunk"], np.cbrt(np.linalg.det(got["stretch"])))
weights = np.vectorize(math.erf)(1 / (math.sqrt(8) * np.outer(deviations + 1e-9, [3, 15])))
close(got["faded"][:, ::2], weights * got["sharp"])
close(got["faded"][:, 1::2], 0.01 * (2 * weights - 1))
squares = tensors["blurred.grid.table"] ** 2
close(got["decay"][0], squares[:64].mean() + squares[64:].mean())

# Points on the lattice's faces are ties. The last four are steps along the axes from the one before.
x = np.concatenate([random.normal(size=(200, 4)) * 3, random.integers(-1, 2, (30, 4))])
x = np.concatenate([x, x[:1], x[:1] + 1e-3 * np.eye(4)])
got = run(model, "simplices", x=x)
vertices, weights = got["simplex.vertices"], got["simplex.weights"]
assert weights.min() > -1e-5 and not vertices.sum(2).any()
assert (vertices % 5 == np.arange(5)[:, None]).all()
assert (np.sort(np.diff(vertices, axis=1)) == [-4, 1, 1, 1, 1]).all()
close(weights.sum(1), 1)
# The blend of the vertices is the point, in a frame in which an edge has length 1.
lifted = np.einsum("nk,nki->ni", weights, vertices) / math.sqrt(20)
close(lifted @ lifted.T, x @ x.T, 1e-4)
sums = got["encoded"].sum(1)
close(got["slope"][-5], (sums[-4:] - sums[-5]) / 1e-3, 1e-2)
