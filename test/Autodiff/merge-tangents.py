# A Laplacian over k axes takes k + 2 products for each layer, and is still the Hessian's trace.
# RUN: %python %s %t

import json
import subprocess

import numpy as np
from harness import close, run, source

program = source("""
import nn, optim
let gate = Linear(3, 8)
let layers = [Linear(3, 8), Linear(8, 8, biased: true), Linear(8, 8)]
let last = Linear(8, 2)

fn net(x) {
    let g = sigmoid(gate(x))
    let h = g * sin(layers[1](tanh(layers[0](x)))) / (2 + x.x)
    return last(mix(g, h, softplus(layers[2](h))))
}
fn along(x, k) {
    let axis = f32(iota(3) == k)
    return jvp(|x| jvp(net, x, axis).tangent, x, axis).tangent
}

kernel merged(x: vec3) { return laplacian(net, x) }
kernel apart(x: vec3) { return (a: along(x, 0), b: along(x, 1), c: along(x, 2)) }
// A term that is used by itself too cannot be merged.
kernel both(x: vec3) { return (a: along(x, 0), all: laplacian(net, x)) }
train fit(x: vec3) with Sgd() { return sum(square(laplacian(net, x) + net(x))) }
""")

x = np.random.default_rng(0).uniform(-1, 1, (50, 3)).astype(np.float32)
terms = run(program, "apart", x=x)
close(run(program, "merged", x=x)["result"], sum(terms.values()))
both = run(program, "both", x=x)
close(both["all"], sum(terms.values()))
close(both["a"], terms["a"])
subprocess.run(["phasec", "check", program, "--gradients", "--items=2"], check=True)


def count_products(kernel):
    words = ["phasec", "explain", program, f"--kernel={kernel}", "--json"]
    report = json.loads(subprocess.check_output(words))
    facts = report["entries"][0]["launches"][0]["facts"]
    return int(dict(word.split("=") for word in facts.split())["products"])


# The first two layers have no curvature, and the last gives nothing else.
assert count_products("apart") == 2 * 4 + 2 * 7 + 3
assert count_products("merged") == 2 * 4 + 2 * 5 + 1
