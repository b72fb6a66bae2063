"""Random well-typed programs, each with options to compile it with. All follows from a seed."""

import random
import re

from . import constructs
from .statement import Statement, render

WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 64, 65]
ITEMS = [1, 15, 31, 32, 33, 64, 70, 131]
OPTIMISERS = ["Sgd()", "Sgd(momentum: 0.5)", "Adam(sparse: true)", "Adam(average: 0.5)"]


def arithmetic(left, operator, right):
    """The gradient of `a - a` is all rounding, which no relative error can judge."""
    return (
        f"{left} - 0.5 * {right}"
        if (operator, left) == ("-", right)
        else f"{left} {operator} {right}"
    )


def needed(declarations, code):
    """Those that the code uses, or that a later one among those does."""
    kept = []
    for name, text in reversed(declarations.items()):
        if re.search(rf"\b{name}\b", code):
            kept.insert(0, text)
            code += f"\n{text}"
    return kept


class Function:
    """`name(p, x, n)`, which assigns to a few arrays and returns them end to end.

    Values stay near 1. Branches and indices are decided by `x` and `n`, which are exact on
    every device. Derivatives are taken in `p`.
    """

    # Of an outermost loop, and of any other.
    BOUNDS = ([2, 3, 5, 9, 40], [2, 3, 5, 9])

    def __init__(self, program, name, size, order):
        self.program, self.rng, self.name, self.order = program, program.rng, name, order
        widths = WIDTHS if name == "main" else WIDTHS[: 11 if program.size else 5]
        self.arrays = {f"v{k}": self.rng.choice(widths) for k in range(self.rng.randint(2, 3))}
        self.indices, self.tables = [], {}
        # Derivatives multiply a function's size, so in a small program it has no loops.
        self.body = (
            self.block(size, 0) if program.size else self.block(1, 1 if name == "main" else 3)
        )

    def pick(self, *options):
        return self.rng.choice(options)()

    def bounded(self, text):
        return f"tanh({text})"

    def accumulate(self, name, term):
        return f"{name} += 0.2 * tanh({term})"

    def integer(self):
        """Not negative, and not known at compile time."""
        terms = ["n", f"i32(8 * x[{self.rng.randrange(4)}])", *2 * self.indices]
        a, b = self.rng.choice(terms), self.rng.choice([*terms, self.rng.randrange(5)])
        divisor = self.rng.choice([3, 41, 47, 55, 61])
        quotient = f"i32(f32({divisor} * {a}) / {divisor})"
        return self.rng.choice([a, f"({a} + {b})", f"(3 * {a} ^ {b})", quotient])

    def index(self, length):
        """It may leave the array if it depends on the data. Otherwise that would be an error."""
        number = self.integer()
        return f"{number} % {length + bool(re.search('[nx]', number))}"

    def condition(self):
        return self.pick(
            lambda: f"x[{self.rng.randrange(4)}] < {self.rng.randint(1, 7) / 8}",
            lambda: f"{self.integer()} % 3 == 1",
            # The compiler must take this one to depend on the arrays.
            lambda: f"f32({self.integer()} % 4) + 0.25 * tanh({self.scalar()}) > 2.5",
        )

    def scalar(self):
        name, width = self.rng.choice(list(self.arrays.items()))
        return self.pick(
            lambda: f"p[{self.rng.randrange(3)}]",
            lambda: f"{name}[{self.rng.randrange(width)}]",
            lambda: f"{name}[{self.index(width)}]",
            lambda: f"mean({name})",
            lambda: f"mean({name} * {name})",
        )

    def resized(self, text, have, want):
        if have >= want:
            start = self.rng.randint(0, have - want)
            return text if have == want else f"{text}[{start}..{start + want}]"
        return self.pick(
            lambda: f"concat({text}, {self.array(want - have, 0)})",
            lambda: f"{self.program.tensor(want, have)} @ {text}",
        )

    def product(self, width, depth):
        inputs = self.rng.choice(list(self.arrays.values()) + WIDTHS[:12])
        return f"{self.matrix(width, inputs)} @ {self.array(inputs, depth)}"

    def matrix(self, outputs, inputs):
        """One that all items share, or that each picks."""
        if self.rng.random() < 0.8:
            return self.program.tensor(outputs, inputs)
        return f"{self.program.tensor(3, outputs, inputs)}[{self.index(3)}]"

    def wide_layer(self, width, activation):
        """Made in several groups, which share an input that ends in constants."""
        hidden, inputs = self.rng.choice([129, 192, 256]), self.rng.choice([1, 5, 8, 17])
        padding, fill = self.rng.choice([3, 11, 15]), self.rng.randint(0, 1)
        first = self.program.tensor(hidden, inputs + padding)
        layer = f"{first} @ concat({self.array(inputs, 0)}, f32[{padding}]({fill}))"
        return f"{self.program.tensor(width, hidden)} @ {activation}({layer})"

    def lookup(self, width):
        rows = self.rng.choice([3, 40, 40, 300] + [65536 // width + 1] * (width in (2, 4, 8)))
        table = self.program.tensor(rows, width, scale=1)
        return self.pick(
            lambda: f"{table}[{self.index(rows)}]",
            lambda: f"sum(p[c % 3] * {table}[({self.integer()} + 5 * c) % {rows}] "
            f"for c in {self.rng.choice(['', 'unroll'])}(0..{self.rng.choice([2, 3, 4, 5, 8])})) / 2",
        )

    def derivative(self):
        """An expression and its width."""
        order = self.rng.randint(1, self.order)
        inner = self.program.function(self.rng.randint(1, 3), self.order - order)
        f = f"|q| sum(sin({inner}(q, x, n))) / 8"
        at = f"tanh({self.array(3, 0)})"
        if order == 2:
            return self.pick(
                lambda: (f"[laplacian({f}, {at})]", 1),
                lambda: (f"jvp(|r| grad({f}, r), {at}, p).tangent", 3),
                lambda: (f"grad(|r| dot(r, grad({f}, r)), {at})", 3),
            )
        return self.pick(
            lambda: (f"grad({f}, {at})", 3),
            lambda: (f"jvp(|q| {inner}(q, x, n)[..2], {at}, p).tangent", 2),
        )

    def array(self, width, depth):
        if depth == 0:
            name, have = self.rng.choice([*self.arrays.items(), ("p", 3)])
            return f"({self.resized(name, have, width)})"

        def inner():
            return self.array(width, self.rng.randrange(depth))

        smooth = ["tanh", "sin", "cos", "sigmoid", "softplus", "silu"]
        options = [
            *3 * [lambda: self.product(width, depth - 1)],
            *2 * [lambda: self.lookup(width)],
            *2 * [lambda: f"{self.rng.choice(smooth)}({inner()})"],
            lambda: self.wide_layer(width, "tanh"),
            lambda: constructs.shared_table(self, width),
            lambda: constructs.generated(self, width),
            *2 * [lambda: constructs.unchosen_pole(self, width)],
            lambda: f"{inner()} + {self.program.state(width)}",
            lambda: f"square({self.rng.choice(['relu', 'abs'])}(tanh({inner()})))",
            lambda: arithmetic(inner(), self.rng.choice("+-*"), inner()),
            lambda: f"{inner()} * {self.scalar()} + {self.program.tensor(width, scale=1)}",
            lambda: f"{inner()} / sqrt(1 + square({inner()}))",
            lambda: f"{inner()} * detach({inner()})",
            lambda: f"select({self.condition()}, {inner()}, {inner()})",
            lambda: f"if {self.condition()} {{ {inner()} }} else {{ {inner()} }}",
            lambda: f"[{self.array(width, 0)}[(3 * k + n) % {width}] * p[k % 3] for k in 0..{width}]",
            lambda: f"sum(sin({inner()} + f32(k)) for k in 0..{self.integer()} limit 5) / 4",
        ]
        if self.order and self.program.functions_left > 0:
            options += 3 * [lambda: self.resized(*self.derivative(), width)]
        return f"({self.pick(*options)})"

    def loop(self, depth):
        index, bound = f"i{depth}", self.rng.choice(self.BOUNDS[depth > 0])
        head = self.pick(
            lambda: f"for {index} in 0..{bound}",
            lambda: f"for {index} in 0..{self.integer()} limit {bound}",
        )
        self.indices.append(index)
        body = self.block(self.rng.randint(1, 3), depth + 1)
        if self.rng.random() < 0.6:
            jump = self.rng.choice(["break", "break", "continue"])
            at = self.rng.randint(0, len(body))
            body.insert(at, Statement(f"if {self.condition()} {{ {jump} }}"))
        self.indices.pop()
        return Statement(head, body)

    def statement(self, depth):
        name, width = self.rng.choice(list(self.arrays.items()))
        kind = self.rng.random() + 0.2 * depth
        if kind < 0.3:
            return self.loop(depth)
        if kind < 0.42:
            sides = [self.block(self.rng.randint(least, 2), depth + 1) for least in (1, 0)]
            return Statement(f"if {self.condition()}", *sides)
        if self.rng.random() < 0.12:
            return Statement(f"{name}[{self.index(width)}] = sin({self.scalar()})")
        if self.indices and self.rng.random() < 0.5:
            # Like a ray's loop: the work depends on the index, and the sum on the work.
            inputs = self.program.tensor(width, 3)
            work = self.pick(
                lambda: f"sin({inputs} @ (p + 0.25 * f32({self.indices[-1]})))",
                lambda: f"{self.program.tensor(width, 4)} @ ({self.lookup(4)})",
            )
            return Statement(f"{name} += 0.2 * tanh({work}) * cos(tanh({self.scalar()}))")
        kept = self.rng.choice([0.9, 0.9, 0.3])
        return Statement(f"{name} = {kept} * {name} + 0.2 * tanh({self.array(width, 2)})")

    def block(self, size, depth):
        def statement():
            if depth > 2 or self.rng.random() > 0.5:
                return self.statement(depth)
            kinds = [constructs.series, constructs.consumer, constructs.traversal, constructs.rays]
            return self.rng.choice([*kinds, constructs.marcher, constructs.marcher])(self, depth)

        return [statement() for _ in range(size)]

    def start(self, k, width):
        # Fast waves would make a loop over their derivatives chaotic.
        index = f"f32(iota({width}))"
        return f"sin(2 * cos({index}) * p.x + {index} + p[{k}] + p.y)"

    def lines(self, removed):
        body = render(self.body, removed)
        return [
            f"fn {self.name}(p, x, n) {{",
            *(f"    {line}" for line in needed(self.tables, "\n".join(body))),
            *(
                f"    var {name} = {self.start(k, width)}"
                for k, (name, width) in enumerate(self.arrays.items())
            ),
            *body,
            f"    return concat({', '.join(self.arrays)})",
            "}",
        ]


class WholeFunction(Function):
    """Its values and derivatives are small whole numbers, which tensor cores must get exactly."""

    BOUNDS = ([2, 3, 4], [2])

    def start(self, k, width):
        return f"f32((iota({width}) + n) % 3 - 1) * p.x + p[{k}]"

    def bounded(self, text):
        return f"clamp({text}, -2, 2)"

    def accumulate(self, name, term):
        return f"{name} = clamp({name} + {term}, -5, 5)"

    def condition(self):
        return self.pick(super().condition, lambda: f"{self.scalar()} > 0.5")

    def scalar(self):
        name, width = self.rng.choice(list(self.arrays.items()))
        return f"{name}[{self.rng.choice([self.rng.randrange(width), self.index(width)])}]"

    def lookup(self, width):
        rows = self.rng.choice([3, 40, 300] + [65536 // width + 1] * (width in (2, 4, 8)))
        table, corners = self.program.tensor(rows, width, scale=1), self.rng.choice([1, 2, 4])
        # An index that is known to leave its table would be an error.
        index = f"({self.integer()} + n + 5 * c) % {rows + 1}"
        return f"sum(p[c % 3] * {table}[{index}] for c in 0..{corners})"

    def derivative(self):
        inner = self.program.function(self.rng.randint(1, 2), 0)
        return self.pick(
            lambda: (f"grad(|q| {inner}(q, x, n)[0], p)", 3),
            lambda: (f"jvp(|q| {inner}(q, x, n)[..2], p, p.zxy).tangent", 2),
        )

    def array(self, width, depth):
        if depth == 0:
            return super().array(width, 0)

        def inner():
            return self.array(width, self.rng.randrange(depth))

        options = [
            *4 * [lambda: self.product(width, depth - 1)],
            *2 * [lambda: self.lookup(width)],
            *2 * [lambda: f"relu({self.array(width, depth - 1)})"],
            lambda: self.wide_layer(width, "relu"),
            lambda: constructs.shared_table(self, width),
            lambda: f"{inner()} + {self.program.state(width)}",
            lambda: f"{inner()} {self.rng.choice('+-')} {inner()}",
            lambda: f"{inner()} + {self.program.tensor(width, scale=1)}",
            lambda: f"if {self.condition()} {{ {inner()} }} else {{ {inner()} }}",
        ]
        if self.order and self.program.functions_left > 1:
            options.append(lambda: self.resized(*self.derivative(), width))
        return f"({self.pick(*options)})"

    def statement(self, depth):
        name, width = self.rng.choice(list(self.arrays.items()))
        kind = self.rng.random() + 0.3 * depth
        if kind < 0.25:
            return self.loop(depth)
        if kind < 0.4:
            # Like a ray's loop, which stops on what it has summed.
            hidden = self.rng.choice(WIDTHS)
            first, second = self.program.tensor(hidden, 4), self.program.tensor(width, hidden)
            work = f"{second} @ relu({first} @ (f32(s % 3) + {self.lookup(4)}))"
            body = [
                Statement(f"{name} = clamp({name} + {work}, -9, 9)"),
                Statement(f"if {name}[0] > 8 {{ break }}"),
            ]
            return Statement(f"for s in 0..{self.pick(lambda: 40, self.integer)} limit 40", body)
        return Statement(f"{name} = clamp({self.array(width, 3)}, -5, 5)")


class Program:
    def __init__(self, seed, size):
        self.rng, self.size = random.Random(seed), size
        self.items = self.rng.choice(ITEMS)
        self.declarations, self.functions, self.functions_left = {}, [], 2
        self.is_whole = self.rng.random() < 0.4
        self.kind = WholeFunction if self.is_whole else Function
        precision = (
            "f16" if self.is_whole else self.rng.choice(["f32", "f32", "f16", "f16", "bf16"])
        )
        self.options = [f"--precision={precision}"]
        self.options += [f"--schedule=random:{seed}"] * (self.rng.random() < 0.8)
        self.options += ["--deterministic"] * (self.rng.random() < 0.15)
        self.functions.append(
            self.kind(self, "main", self.rng.randint(1, max(size, 1)), self.rng.randint(0, 2))
        )
        self.updates = [constructs.update(self) for _ in range(self.rng.choice([0, 0, 2, 4]))]
        self.weight = self.rng.choice(
            [1, 64] if "--deterministic" in self.options else [1e-7, 1, 1e7]
        )
        self.optimiser = self.rng.choice(OPTIMISERS)

    def tensor(self, *shape, scale=None):
        """A parameter of this shape, which other statements may use too."""
        name = f"{'t' if scale else 'w'}{'_'.join(map(str, shape))}{self.rng.choice('ab')}"
        bound = scale or round((2 / shape[-1]) ** 0.5, 3)
        value = f"uniform(-{bound}, {bound})"
        if self.is_whole:
            # A matrix has a few weights of 1 or -1 in each row, and zeros.
            spread = 3 if scale else round(1 + 4 / max(shape), 3)
            drawn = f"clamp(floor(0.5 + {spread} * (random(f32) - 0.5)), -1, 1)"
            value = f"|{', '.join('ijk'[: len(shape)])}| {drawn}"
        self.declarations[name] = f"param {name}: f32{list(shape)} = {value}"
        return name

    def state(self, *shape):
        """Small whole numbers, until an update changes them."""
        name = f"s{'_'.join(map(str, shape))}{self.rng.choice('ab')}"
        self.declarations[name] = f"state {name}: f32{list(shape)} = floor(uniform(-1, 2))"
        return name

    def declare(self, prefix, text):
        """`text` is a function of the declaration's name."""
        name = f"{prefix}{len(self.declarations)}"
        self.declarations[name] = text(name)
        return name

    def function(self, size, order):
        self.functions_left -= 1
        name = f"inner{2 - self.functions_left}"
        self.functions.append(self.kind(self, name, size, order))
        return name

    def statements(self):
        tops = self.updates + [top for f in reversed(self.functions) for top in f.body]
        return [each for top in tops for each in top.walk()]

    def source(self, removed=()):
        code = ""
        for function in reversed(self.functions):
            if function.name == "main" or function.name in code:
                code = "\n".join(function.lines(removed)) + "\n" + code
        code += "".join(f"{line}\n" for line in render(self.updates, removed, ""))
        found = f"main({'floor(3 * x.xyz) - 1' if self.is_whole else 'x.xyz'}, x, n)"
        loss = (
            "sum(y * f32(iota(len(y)) % 3 - 1) + relu(y))"
            if self.is_whole
            else f"{self.weight} * sum(square(y - 0.7))"
        )
        return "\n".join([
            f"// --items={self.items} {' '.join(self.options)}",
            "import optim, sweeps",
            *needed(self.declarations, code),
            code + f"kernel run(x: vec4, n: i32) {{ return {found} }}",
            f"train fit(x: vec4, n: i32) with {self.optimiser} {{",
            f"    let y = {found}\n    return {loss}\n}}\n",
        ])  # fmt: skip
