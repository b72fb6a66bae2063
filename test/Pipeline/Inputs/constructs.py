"""What a random program has beyond arithmetic: series, generators, rays, shared tables and updates.

`f` is the function that is being written.
"""

from .statement import Statement


def series(f, depth):
    """A loop that carries several values around a parameter, as a polynomial or a sum of octaves."""
    rng, program = f.rng, f.program
    name, width = rng.choice(list(f.arrays.items()))
    bound = rng.choice([2, 3, 8] if program.is_whole else [2, 3, 8, 32, 33])
    i, total, a, b = (f"{letter}{depth}" for letter in ("k", "total", "a", "b"))
    shape = rng.choice([(), (), (width,)])
    weight = f.pick(
        lambda: f"{program.tensor(bound, *shape, scale=1)}[{i}]",
        lambda: f"{program.tensor(5, *shape, scale=1)}[({i} + n) % 6]",
        lambda: f"{declare_table(f, bound, width)}({i}){'' if shape else '[0]'}",
    )
    # Only some of these depend on a parameter, or on the point of a derivative.
    ratio = rng.choice(["p.x", "f32(n % 3 - 1)"] if program.is_whole else ["p.x", "x.w", "0.5"])
    steps = [f"{a} *= {ratio}", f"{b} = -{b}", f"let old = {a}; {a} = {b}; {b} = old"]
    if not program.is_whole:
        steps += [f"{b} += 0.25", f"{b} = {b} * cos({a}) + 0.1 * sin({f.scalar()})"]
    factor = rng.choice([a, f"{a} * {b}", f"{a} * {f.bounded(f'{b} * p.y')}"])
    body = [f"{total} += {weight} * {factor}", *rng.sample(steps, rng.randint(1, 3))]
    body += [f"if {f.condition()} {{ break }}"] * (rng.random() < 0.2)
    rng.shuffle(body)
    count = rng.choice([bound, bound, f"{f.integer()} limit {bound}"])
    zero = f"f32[{width}](0)" if shape else "0.0"
    scale = 1 if program.is_whole else round(bound**-0.5, 2)
    result = rng.choice([total, f"{total} + {a}", f"{total} * {b}"])
    loop = Statement(f"for {i} in 0..{count}", [Statement(line) for line in body])
    return Statement(
        "if true",
        [loop, Statement(f.accumulate(name, f"{scale} * ({result})"))],
        opening=f"var {total} = {zero}; var {a} = 1.0; var {b} = {ratio}",
    )


def declare_generator(f):
    """It yields an index `k`, a number `t` and a vector `v` of four. Gives a call of it."""
    rng, program = f.rng, f.program
    bound = rng.choice([3, 4] if program.is_whole else [3, 9, 40, 70])
    table = program.tensor(7, 4, scale=1)
    t = rng.choice(["f32(k % 3) * p.x", f"{table}[k % 7].x", "carried"])
    v = rng.choice([f"{table}[(k + n) % 8]", "concat(p, f32(k % 2))"])
    change = rng.choice(["-carried", f.bounded(f"carried + {table}[k % 5].y")])
    test = rng.choice(["true", "(k + n) % 3 != 1", "(k * k + n) % 5 < 2", "x[k % 4] < 0.5"])
    count = rng.choice([bound, f"3 * n limit {bound}"])
    loop = f.pick(
        lambda: f"for k in 0..{count} {{",
        lambda: f"var k = -1; while k < 2 * n limit {bound} {{ k += 1;",
        lambda: f"for inner in {declare_generator(f)} {{ let k = inner.k + 1;",
    )
    lines = [
        *["if n % 5 == 0 { return }"] * (rng.random() < 0.3),
        "var carried = p.z",
        loop,
        *["    if k > n + 3 { return }"] * (rng.random() < 0.2),
        f"    if {test} {{ yield (k: k, t: {t}, v: {v}) }}",
        f"    carried = {change}",
        "}",
    ]
    limit = rng.choice(["", "", f" limit {bound // 2 + 1}"])
    body = "".join(f"    {line}\n" for line in lines)
    return (
        program.declare("gen", lambda name: f"fn {name}(p, x, n){limit} {{\n{body}}}") + "(p, x, n)"
    )


def layer(f, width, sample):
    return f.bounded(f"{f.matrix(width, 4)} @ ({sample}.v + {sample}.t)")


def consumer(f, depth):
    """Like a ray's loop, over a generator's values."""
    name, width = f.rng.choice(list(f.arrays.items()))
    sample = f"g{depth}"
    head = f"for {sample} in {declare_generator(f)}"
    f.indices.append(f"{sample}.k")
    body = [Statement(f.accumulate(name, layer(f, width, sample)))]
    body += f.block(f.rng.randint(0, 1), depth + 2)
    if f.rng.random() < 0.5:
        jump = Statement(f"if {f.condition()} {{ {f.rng.choice(['break', 'continue'])} }}")
        body.insert(f.rng.randint(0, len(body)), jump)
    f.indices.pop()
    return Statement(head, body)


def marcher(f, depth):
    """A ray's loop that skips some positions, in any of the ways that one can say so."""
    rng, program = f.rng, f.program
    name, width = rng.choice(list(f.arrays.items()))
    bound = rng.choice([3, 4] if program.is_whole else [3, 9, 40])
    k, taken = f"m{depth}", f"taken{depth}"
    count = rng.choice([bound, f"{f.integer()} limit {bound}"])
    head, first = rng.choice([
        (f"for {k} in 0..{count}", ""),
        (f"while {k} < {f.integer()} limit {bound}", f"{k} += 1"),
        (f"while {k} < 50 and ({f.condition()} or {k} < 2) limit {bound}", f"{k} += 1 + {k} / 4"),
    ])  # fmt: skip
    f.indices.append(k)
    test = rng.choice([f"({k} * {k} + n) % 5 < 2", f"x[{k} % 4] < 0.5", f"({k} + {taken}) % 3 > 0"])
    test = rng.choice([test, test, f"{test} {rng.choice(['and', 'or'])} {f.condition()}"])
    row = f"{program.tensor(7, 4, scale=1)}[({k} + n) % 8]"
    value = f.bounded(rng.choice([f"{program.tensor(width, 4)} @ {row}", f"{row}.x * {name}"]))

    def light():
        return Statement(rng.choice([
            f"{taken} += 1",
            f"{name} = -{name}",
            f"{name}[0] = f32({k} % 2)",
            f"if {f.condition()} {{ break }}",
            f"if {taken} > 3 or {f.condition()} {{ break }}",
        ]))  # fmt: skip

    def some():
        return [light() for _ in range(rng.choice([0, 0, 1, 2]))]

    scale, zero = 1 if program.is_whole else 0.25, f"f32[{width}](0)"
    work = [Statement(f.accumulate(name, value)), *some()]
    middle = f.pick(
        lambda: [Statement(f"if {test}", work, some())],
        lambda: [Statement(f"if {f.condition()}", [Statement(f"if {test}", work)])],
        lambda: [Statement(f"if not ({test}) {{ continue }}"), *work],
        lambda: [Statement(f"{name} += {scale} * (if {test} {{ {value} }} else {{ {zero} }})")],
    )
    loop = Statement(head, some() + middle + some(), opening=first)
    f.indices.pop()
    after = [Statement(f.accumulate(name, f"f32(({k} + {taken}) % 3)"))] * (rng.random() < 0.4)
    return Statement("if true", [loop, *after], opening=f"var {k} = 0; var {taken} = 0")


def rays(f, depth):
    """Several rays an item: in a loop, in a sum, or written out."""
    rng, program = f.rng, f.program
    name, width = rng.choice(list(f.arrays.items()))
    weights, table = program.tensor(width, 4), program.tensor(7, 4, scale=1)
    bound, count = (4, 3) if program.is_whole else (rng.choice([5, 9, 40]), rng.choice([2, 3, 4]))
    step = f.bounded(f"{weights} @ ({table}[(i + r) % 7] * p.y) - total")
    lines = [
        f"var total = f32[{width}](0)",
        f"for i in 0..n + r limit {bound} {{",
        f"    if {rng.choice(['true', '(i + r) % 3 > 0'])} {{ total = {step} }}",
        *["    if total[0] < 100 and f32(i) > 8 * x.y { break }"] * (rng.random() < 0.5),
        "}",
        "return total",
    ]
    body = "".join(f"    {line}\n" for line in lines)
    trace = program.declare("trace", lambda name: f"fn {name}(p, x, n, r) {{\n{body}}}")
    ray, r = f"{trace}(p, x, n, r{depth})", f"r{depth}"
    span = rng.choice([count, f"{f.integer()} limit {count}"])
    return Statement(rng.choice([
        f"for {r} in 0..{span} {{ {f.accumulate(name, f'{ray} * {f.bounded(name)}')} }}",
        f.accumulate(name, f"sum({ray} for {r} in 0..{span})"),
        f.accumulate(name, f"sum({ray} for {r} in unroll(0..{count}))"),
        f.accumulate(name, f"[{ray} for {r} in 0..{span}][n % {count}]"),
    ]))  # fmt: skip


def traversal(f, depth):
    """A loop along one of several lists of rows, which lie in a state."""
    rng, program = f.rng, f.program
    name, width = rng.choice(list(f.arrays.items()))
    bound, k = (3 if program.is_whole else rng.choice([3, 40])), f"e{depth}"
    shape, indices, entry = rng.choice([
        ("i32[90]", "i", f"[5 * (n / 4) + {k}]"),
        ("i32[3, 40]", "j, i", f"[n / 6][{k}]"),
    ])  # fmt: skip
    order = program.declare("order", lambda name: f"state {name}: {shape} = |{indices}| i * i % 8")
    row = f"{program.tensor(7, width, scale=1)}[{order}{entry}]"
    body = [Statement(f.accumulate(name, f"{row} * p.x"))]
    body += [Statement(f"if {f.condition()} {{ break }}")] * (rng.random() < 0.4)
    return Statement(f"for {k} in 0..3 * n limit {bound}", body)


def generated(f, width):
    """A generator's values, reduced or collected."""
    values = f"{layer(f, width, 'g')} for g in {declare_generator(f)}"
    return f.pick(lambda: f"tanh(sum({values}) / 4)", lambda: f"[{values}][{f.integer()} % 3]")


def declare_table(f, rows, width):
    rng, program = f.rng, f.program
    row = f"{program.tensor(rows, width, scale=1)}[i]"
    row = f.pick(
        lambda: row,
        lambda: f"{row} * {row}",
        lambda: f.bounded(f"{program.tensor(width, 4)} @ {program.tensor(rows, 4, scale=1)}[i]"),
        lambda: f.bounded(f"sum({declare_table(f, rows, width)}(i + j) for j in 0..2)"),
        lambda: f"if i % 2 == 0 {{ {row} }} else {{ {program.tensor(width, scale=1)} }}",
    )
    count, limit = rng.choice([(rows, ""), (f"step + {rows - 1}", f", limit: {rows}")])
    name = f"table{len(f.tables)}"
    f.tables[name] = f"let {name} = tabulate({count}, |i| {row}{limit})"
    return name


def shared_table(f, width):
    rows = f.rng.choice([3, 5] if f.program.is_whole else [3, 33, 70])
    table = declare_table(f, rows, width)
    # The slope of a saturated tanh is all rounding.
    divisor = 1 if f.program.is_whole else rows
    return f.pick(
        lambda: f"{table}({f.integer()} % {rows + 1})",
        lambda: f"sum({table}({f.integer()} + j) * p[j] for j in 0..3)",
        lambda: f.bounded(f"total({rows}, |i| {table}(i)) / {divisor}"),
        lambda: f"{table}(n) * greatest({rows}, |i| {table}(i)[0])",
    )


def unchosen_pole(f, width):
    """Where it is not chosen, one side is NaN and so are its slopes."""
    gate = f"(x[{f.rng.randrange(4)}] - 0.5)"
    bad = f"sqrt(2 + tanh({f.array(width, 0)}) - 9 * f32({gate} < 0))"
    side = f.pick(
        lambda: bad,
        lambda: f"{f.array(width, 0)} / {bad}",
        lambda: f"tanh({f.program.tensor(width, width)} @ {bad})",
        lambda: f"sum(sin({bad} * f32(k)) for k in 0..3) / 2",
    )
    return f"select({gate} < 0, {f.array(width, 0)}, {side})"


def update(program):
    """A block that changes one state. It reads any other tensor, and its own at the same index."""
    rng = program.rng
    rows, width = rng.choice([1, 5, 33, 300]), rng.choice([1, 3, 4, 16])
    target = program.state(rows, width)

    def term():
        weights, inputs = program.tensor(width, 4), program.tensor(rows, 4, scale=1)
        table, other = program.tensor(rows, width, scale=1), program.state(rows + 1, width)
        return rng.choice([
            f"{table}[i]",
            f"{other}[(3 * i + step) % {rows + 2}]",
            f"tanh({weights} @ {inputs}[i])",
            f"sum({table}[i + j + step] * f32(j) for j in 0..i % 4 limit 3)",
            f"total({rows}, |j| square({table}[j])) / {rows}",
            f"tabulate({rows}, |j| sin({table}[j]))(i / 2)",
            f"random(f32[{width}])",
        ])  # fmt: skip

    value = f"{term()} {rng.choice('+*')} (0.5 + {term()})"
    write = rng.choice([
        f"{target}[i] = 0.5 * {target}[i] + {value}",
        f"if i % 3 != 1 {{ {target}[i] = {value} }}",
        f"{target}[i / 2] += {value}",
        f"{target}[i % 3] max= {value}",
    ])  # fmt: skip
    when = rng.choice(["", "", " when step % 2 == 0", " when step < 0"])
    return Statement(f"update for i in 0..{rows}{when} {{ {write} }}")
