# What is written in NumPy, PyTorch or GLSL gets the Phase spelling, and a slip gets its word.
# RUN: %python %s %t.phase

import json
import subprocess
import sys
from pathlib import Path


def message(source):
    Path(sys.argv[1]).write_text("import nn, optim\n" + source + "\n")
    run = subprocess.run(["phasec", "check", "--json", sys.argv[1]], capture_output=True)
    assert run.returncode == 1, source
    return json.loads(run.stdout)["diagnostics"][0]["message"]


def in_kernel(code):
    return message(f"kernel k(x: vec3, m: f32[3, 3], min_depth: f32, layer1: f32) {{\n{code}\n}}")


for code, hint in {
    "np.exp(x)": "no prefix",
    "lerp(x, x, 0.5)": "mix(a, b, t)",
    "one_hot(1, 3)": "iota(n) == i",
    "mish(x)": "tanh",
    "where(x > 0, x, 0)": "select(",
    "x.sum()": "sum(x)",
    "x.shape": "shape_of(x)",
    "m.T": "transpose(x)",
    "sum(m, dim: 0)": "it is called 'axis'",
    "mean(m, keepdim: true)": "it is called 'keepdims'",
    "sum(x, axis: 1)": "no batch axis",
    "m[:, 0]": "a[.., 0]",
    "m[..., 0]": "a[.., 0]",
    "x.softmax()": "softmax(x)",
    "solve(m, x)": "import linalg",
    "x[-1]": "len(x) - 1",
    "x[1:3]": "a[1..3]",
    "m * x.xy": "v[.., none]",
    "True": "write true",
    "for i in range(3) { }": "0..n",
    "for (int i = 0; i < 3; i++) { }": "for i in 0..n",
    "if x.x > 0:": "between '{' and '}'",
    "if true { } elif false { }": "else if",
    "vec3 y = x": "let x: f32",
    "x.x > 0 ? 1 : 2": "select(c, a, b)",
    "return 1 if true else 2": "if c { a } else { b }",
    "grad(lambda y: y, 1)": "|x| x + 1",
    "x * 1.0f": "no suffix",
    "x * .5": "0.5",
    "step(0.5, x)": "f32(x >= edge)",
    "atan(x.y, x.x)": "atan2(y, x)",
    "x.x % 2.0": "mod(x, period)",
    "0 < x.x < 1": "do not chain",
    "(x.x > 0) * x": "f32(c)",
    "x * (x > 0)": "f32(c)",
    "if x > 0 { x } else { 0.1 * x }": "select(c, a, b)",
    "(color: x) - x": "'.color'",
    "clip(x, 0, 1)": "clamp(x, low, high)",
    "sum(concat([x, x.xy]))": "concat(a, b), without brackets",
    "m[floor(x.x)]": "i32(x)",
    "random(3)": "takes a type",
    "let y = x; y += 1; y": "'var' declares",
    "var y = 0.0; for i in 0..9 { y += x }; y": "start it as f32[3](...)",
    "var y = []; y.append(x)": "comprehension",
    "return x, x": "'return (a, b)'",
    'print(f"{x}")': 'print("x is", x)',
    "y = x": "declare it with 'let'",
    "let a, b = (1, 2)": "'let (a, b) = f(x)'",
    "return var(x)": "a variance",
    "// A comment\rreturn x": "bare carriage return",
    "var (a, b) = (x, x)\n(a, b) = (b, a)": "take a tuple apart",
    "MLP([3, 3])": "did you mean 'Mlp'",
    "Hashgrid()": "'HashGrid', of module 'grid'",
    "lenght(x)": "did you mean 'length'",
    "sqtr(x)": "did you mean 'sqrt'",
    "normalise(x)": "did you mean 'normalize'",
    "min_deth": "did you mean 'min_depth'",
}.items():
    assert hint in in_kernel(code), (code, in_kernel(code))

for source, hint in {
    "def f(x):": "'fn name(",
    "kernel k(x: f32) { return x > 0 ? 1 : 2 }": "select(c, a, b)",
    "class Net:": "'field'",
    "import numpy as np": "imported whole",
    "kernel k(x: f32):": "between '{' and '}'",
    "kernel k(x: Tensor) = x": "type is written f32[3]",
    "param w = normal()": "needs a type",
    "let w = normal()": "first value of a 'param'",
    "train t() batch: 8 with Adam() { 0 }": "'batch 1024'",
    "train t(x: vec3) with Adam() { square(x) }": "mean(x)",
    "let net = Mlp(2, 8, 3, biased: true)": "'Mlp' takes 'widths', ",
    "let net = Mlp([2] + [8] * 2 + [3])": "concat joins lists",
    "let net = Mlp([2, 3], biased: 1)": "'biased' of 'Linear' must be bool",
    'let net = Mlp([3, 3, 3], "relu"); kernel k(x: vec3) = net(x)': "without quotes",
    "let net = Mlp([3, 3]); kernel k(x: vec3) = net.forward(x)": "net(x)",
    "let net = Mlp([3, 3]); kernel k() = net.parameters()": "parameters(net)",
    "let net = Mlp([3, 3]); kernel k() = net.weights": "'layers'",
    "field F() { fn call(self, x) = x }; let f = F(); kernel k() = f(1)": "no 'self'",
    "width = 64": "'const' or 'let'",
    "let a = Adam(lr: 1e-3)": "it is called 'rate'",
}.items():
    assert hint in message(source), (source, message(source))

# These look like known names, and mean something else.
for name in "celu port melu erfc exp10 log3 asinh tanhshrink max_depth layer2 y mex sqr psi glu geglu".split():
    assert "did you mean" not in in_kernel(name), in_kernel(name)
