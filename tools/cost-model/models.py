"""Writers of random programs. Each is named after the kind of model that it writes."""

import random


def hidden(rng: random.Random, widths: list[int], most: int) -> str:
    return ", ".join([str(rng.choice(widths))] * rng.randint(1, most))


def style(rng: random.Random) -> str:
    activation = rng.choice(["relu", "relu", "relu", "sin", "silu", "tanh", "softplus"])
    return f"activation: {activation}, biased: {rng.choice(['true', 'false'])}"


def grid(rng: random.Random, dims: int) -> str:
    size = rng.randint(14, 21)
    return (
        f"HashGrid(dims: {dims}, levels: {rng.choice([4, 6, 8, 12, 16])}, "
        f"features: {rng.choice([1, 2, 2, 4])}, "
        f"log2_size: if device.gpu {{ {size} }} else {{ {size - 5} }})"
    )


def networks(rng: random.Random) -> str:
    inputs, outputs = rng.choice([2, 3, 8, 16, 32, 64]), rng.choice([1, 3, 4, 16])
    octaves = rng.choice([0, 4, 8]) * (inputs <= 3)
    widths = hidden(rng, [16, 32, 48, 64, 64, 96, 128, 128, 192, 256], 5)
    return f"""import frequency, losses, nn, optim
let net = Mlp([{inputs * max(2 * octaves, 1)}, {widths}, {outputs}], {style(rng)})
kernel infer(x: f32[{inputs}]) {{ return net({f"frequency(x, {octaves})" if octaves else "x"}) }}
train fit(x: f32[{inputs}], y: f32[{outputs}]) with Adam() {{ return l2(infer(x), y) }}
"""


def grids(rng: random.Random) -> str:
    dims = rng.choice([2, 3, 3, 4])
    return f"""import grid, losses, nn, optim
let encode = {grid(rng, dims)}
let net = Mlp([encode.outputs, {hidden(rng, [16, 32, 64, 64, 128], 3)}, 4], {style(rng)})
kernel infer(x: f32[{dims}]) {{ return net(encode(x)) }}
train fit(x: f32[{dims}], y: vec4) with Adam(sparse: true) for encode, Adam() {{
    return l2(infer(x), y)
}}
"""


def derivatives(rng: random.Random) -> str:
    encoded = rng.random() < 0.5
    first = "encode.outputs" if encoded else "3"
    return f"""import grid, nn, optim
{f"let encode = {grid(rng, 3)}" if encoded else "fn encode(x) = x"}
let net = Mlp([{first}, {hidden(rng, [32, 64, 128], 3)}, 1], {style(rng)})
fn shape(x) = net(encode(x))[0]
kernel normal(x: vec3) {{ return grad(shape, x) }}
train fit(x: vec3, y: f32) with Adam() {{
    let (value, slope) = value_and_grad(shape, x)
    return square(value - y) + 0.1 * square(dot(slope, slope) - 1)
}}
"""


def volume(rng: random.Random, encode: str, samples: str, stop: str) -> str:
    return f"""import frequency, grid, harmonics, losses, nn, occupancy, optim, samplers
{encode}
let shape = Mlp([inputs, {hidden(rng, [32, 64, 64, 128], 2)}, 16])
let shade = Mlp([32, {hidden(rng, [32, 64], 2)}, 3])
{samples}
kernel render(ray: Ray, background: vec3) -> (color: vec3) {{
    var color = vec3(0)
    var light = 1.0
    for s in samples(ray) {{
        let h = shape(encode(s.position))
        let alpha = 1 - exp(-trunc_exp(h[0]) * s.length)
        color += light * alpha * sigmoid(shade(concat(h, harmonics(ray.direction))))
        light *= 1 - alpha
        {stop}
    }}
    return color + light * background
}}
train fit(ray: Ray, pixel: vec4) with Adam(rate: 1e-2, epsilon: 1e-15) {{
    let behind = random(vec3)
    return l2(render(ray, behind).color, over(pixel, behind))
}}
"""


def rays(rng: random.Random) -> str:
    octaves = rng.choice([4, 6, 10])
    encode = f"const inputs = {6 * octaves}\nfn encode(x) = frequency(x, {octaves})"
    samples = f"fn samples(ray) = stratified(ray, {rng.choice([16, 32, 48, 64, 128])})"
    return volume(rng, encode, samples, rng.choice(["", "", "if light < 1e-4 { break }"]))


def skipping(rng: random.Random, encode: str) -> str:
    samples = (
        "let space = Occupancy(|x| trunc_exp(shape(encode(x))[0]), threshold: 0.04)\n"
        "fn samples(ray) = space.samples(ray)"
    )
    return volume(rng, encode, samples, "if light < 1e-4 { break }")


def marching(rng: random.Random) -> str:
    return skipping(rng, f"let encode = {grid(rng, 3)}\nconst inputs = encode.outputs")


def planes(rng: random.Random) -> str:
    """Features from products of planes, at a few scales."""
    sides = [64, 128, 256][: rng.randint(1, 3)]
    features = rng.choice([8, 16, 32])
    encode = f"""import lattice
field Plane(side) {{
    param values: f32[side * side, {features}] = uniform(0.1, 0.5)
    fn call(p) = multilinear(saturate(p) * (side - 1.001), |c| values[c.y * side + c.x])
}}
let scales = [[Plane(side) for _ in 0..3] for side in {sides}]
fn encode(x) = flatten([s[0](x.xy) * s[1](x.xz) * s[2](x.yz) for s in scales])
const inputs = {features * len(sides)}"""
    return skipping(rng, encode)


def batch(rng: random.Random) -> str:
    return f"batch 1 << {rng.choice([13, 14, 16, 16, 17])}"


def equations(rng: random.Random) -> str:
    """A loss on a network's own derivatives, or on differences of its values."""
    dims, outputs = rng.choice([2, 3]), rng.choice([1, 1, 3])
    activation = rng.choice(["sin", "tanh", "softplus", "silu"])
    widths = hidden(rng, [32, 48, 64, 64, 96, 128, 256], 4)
    residual = rng.choice(
        [
            "laplacian(|q| u(q)[0], p) + sin(p[0])",
            "laplacian(|q| u(q)[0], p) + u(p)[0]",
            "sum(flatten(jacobian(u, p))) * u(p)[0] - 1",
            "length(grad(|q| u(q)[0], p)) - 1",
            "sum(u(p + 0.01) + u(p - 0.01) - 2 * u(p)) - p[0]",
        ]
    )
    return f"""import nn, optim
let u = Mlp([{dims}, {widths}, {outputs}], activation: {activation}, biased: true)
kernel residual(p: f32[{dims}]) {{ return {residual} }}
train fit() {batch(rng)} with Adam() {{ return square(residual(random(f32[{dims}]))) }}
"""


def layers(rng: random.Random) -> str:
    """Layers that do more than a product and an activation."""
    width = rng.choice([32, 64, 64, 96, 128, 128, 192, 256, 256, 384, 512])
    step = rng.choice(
        [
            "h + second(relu(first(h)))",
            "relu(norm(first(h)))",
            "h + second(gelu(first(norm(h))))",
            "first(h) * sigmoid(second(h))",
            "sin(first(h)) * start",
            "relu(first(h) + second(start))",
            "dropout(relu(first(h)), 0.1)",
            "relu(first(h))",
        ]
    )
    return f"""import frequency, nn, optim
field Layer {{
    first = Linear({width}, {width}, biased: true)
    second = Linear({width}, {width})
    norm = LayerNorm({width})
    fn call(h, start) = {step}
}}
param codes: f32[1024, {rng.choice([8, 32, 128])}] = normal(0, 0.1)
let embed = Linear(24 + len(codes[0]), {width}, biased: true)
let stack = [Layer() for _ in 0..{rng.randint(1, 4)}]
let last = Linear({width}, 3)
kernel infer(which: f32, x: vec3) {{
    let start = embed(concat(frequency(x, 4), codes[i32(1024 * which)]))
    var h = start
    for layer in stack {{ h = layer(h, start) }}
    return last(h)
}}
train fit(which: f32, x: vec3, y: vec3) with Adam() {{ return mean(square(infer(which, x) - y)) }}
"""


def experts(rng: random.Random) -> str:
    """Items that pick their matrices."""
    count, width = rng.choice([8, 64, 512, 2048]), rng.choice([16, 32, 32, 64, 128])
    return f"""import frequency, nn, optim
let first = Experts({count}, 24, {width})
let stack = [Experts({count}, {width}, {width}) for _ in 0..{rng.randint(1, 2)}]
let last = Linear({width}, 3)
kernel infer(x: vec3) {{
    let e = i32({count} * x.x)
    var h = relu(first(e, frequency(x, 4)))
    for layer in stack {{ h = relu(layer(e, h)) }}
    return last(h)
}}
train fit(x: vec3, y: vec3) with Adam() {{ return mean(square(infer(x) - y)) }}
"""


def steps(rng: random.Random) -> str:
    """A network in a loop that carries a state, as a solver's does."""
    state = rng.choice([3, 8, 16, 32])
    return f"""import nn, optim
let slope = Mlp([{state + 1}, {hidden(rng, [32, 64, 128], 2)}, {state}], {style(rng)})
kernel infer(start: f32[{state}]) {{
    var x = start
    for k in 0..{rng.choice([4, 8, 16])} {{ x += 0.1 * slope(concat(x, [0.1 * f32(k)])) }}
    return x
}}
train fit(x: f32[{state}], y: f32[{state}]) with Adam() {{ return mean(square(infer(x) - y)) }}
"""


def tokens(rng: random.Random) -> str:
    """A few tokens for each item, which a network mixes."""
    count, width = rng.choice([2, 4, 8]), rng.choice([16, 32, 64])
    mixer = rng.choice([f"SelfAttention({width}, 2)", f"Linear({width}, {width})"])
    return f"""import attention, lattice, nn, optim
param maps: f32[{count} * 4096, 16] = normal(0, 0.1)
let embed = Linear(16, {width}, biased: true)
let mixer = {mixer}
let last = Mlp([{width}, {width}, 3])
fn token(k, uv) = relu(embed(multilinear(62 * uv, |p| maps[4096 * k + 64 * p.y + p.x])))
kernel infer(uv: vec2) {{
    return last(sum(square(t) for t in mixer([token(k, uv) for k in 0..{count}])))
}}
train fit(uv: vec2, y: vec3) with Adam() {{ return mean(square(infer(uv) - y)) }}
"""


def lists(rng: random.Random) -> str:
    """Each 32 pixels go along one list of rows, which they blend or add up.

    The lists' lengths are a state, so that all these programs sort with the same kernels.
    """
    channels = rng.choice([1, 1, 3, 3, 8, 16])
    weight = rng.choice([
        "r.opacity",
        "r.opacity * exp(-sum(square(at - r.at)))",
        "r.opacity * exp(-sum(square((at - r.at) * r.shape)))",
        "r.opacity * sigmoid(sum(sin(8 * at * r.shape + r.at)))",
    ])  # fmt: skip
    weight = rng.choice([weight, weight, f"detach({weight})"])
    blend = "color += light * alpha * r.color; light *= 1 - alpha"
    combine = rng.choice([blend, blend, blend, "color += alpha * r.color"])
    test = rng.choice(["true", "true", "(i + pixel) % 4 == 0"])
    return f"""import bins, optim, sweeps
param rows: f32[1 << 16, {5 + channels}] = uniform(0, 1)
state pairs: i32 = {rng.choice([2, 8, 16])}
fn row(r) = (opacity: r[0] / 50, at: r[1..3], shape: r[3..5], color: r[5..])
train fit(uv: vec2, y: f32[{channels}]) with Sgd(0) {{
    let table = tabulate(len(rows), |i| row(rows[i]))
    fn pair(i, k) = (i32(scramble(u32(16 * i + k)) % 8192), f32(i))
    let bins = Bins(len(rows), 8192, |i| pairs, pair, 1 << 20, checked: false)
    let image = tabulate(1 << 18, |pixel| {{
        let at = f32([pixel % 8, pixel / 8 % 4]) / 8
        var (color, light) = (f32[{channels}](0), 1.0)
        for i in bins.list(pixel / 32) {{
            let r = table(i)
            let alpha = {weight}
            if {test} {{ {combine} }}
            if light < 1e-3 {{ break }}
        }}
        return color
    }})
    return mean(square(image(i32(uv.x * 512) + 512 * i32(uv.y * 512)) - y))
}}
"""
