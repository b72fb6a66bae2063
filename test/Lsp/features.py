# Each feature of the language server, on a program with a module beside it.
# RUN: rm -rf %t && env PYTHONPATH=%S/Inputs XDG_CACHE_HOME=%t/cache %python %s "%t/my scenes"

import sys
from pathlib import Path
from urllib.parse import unquote, urlparse

from client import Client, Refused, edited, excerpt

SHAPES = """\
// Shapes.

// A ball.
struct Ball {
    center: vec3
    radius: f32 = 1

    fn reach(ball, x) = length(x - ball.center) - ball.radius
}

// Twice its argument,
// of any shape.
fn twice(x, by = 2) = by * x
"""
MAIN = """\
import nn, optim, shapes

const half  = 16   // of the width
const width = 2 * half

field Model(gain) {
    net = Mlp([3, width, 4])
    fn call(x) = gain * net(twice(x))
}

let model = Model(gain: 0.5)

fn spare(b: Ball) = b.radius + widht

kernel shade(ray: Ray) -> (color: vec3) {
    let ball = Ball(ray.origin, radius: twice(0.5, by: 3))
    print("größe 😀", ball.reach(ray.direction))
    let out = (rgb: model(ray.origin).rgb, depth: ball.radius)
    return out.rgb
}
"""
OTHER = "\ufeffimport shapes; kernel k(x: vec2) = twice(x) // é\r\n"

client = Client(sys.argv[1])
(client.folder / "shapes.phase").write_text(SHAPES)
(client.folder / "other.phase").write_bytes(OTHER.encode())
client.write("main.phase", MAIN)


def shown(name="main.phase"):
    text = client.texts[name]
    return [
        (d["severity"], excerpt(text, d["range"]), d["message"]) for d in client.diagnostics(name)
    ]


def hover(where, name="main.phase"):
    return client.ask("hover", name, where)["contents"]["value"]


def read(location):
    text = Path(unquote(urlparse(location["uri"]).path)).read_text()
    return text.split("\n")[location["range"]["start"]["line"]][
        location["range"]["start"]["character"] :
    ]


def typing(line, method):
    """Asks at the end of a line that is being typed in the kernel."""
    client.write(
        "main.phase", MAIN.replace("    return out.rgb", f"    {line}\n    return out.rgb")
    )
    return client.ask(method, "main.phase", line + "$\n    return")


def offered(line):
    return {item["label"]: item.get("detail") for item in typing(line, "completion")["items"]}


def active(line):
    help = typing(line, "signatureHelp")
    signature = help["signatures"][0]
    start, end = signature["parameters"][help["activeParameter"]]["label"]
    return signature["label"].split("(")[0], signature["label"][start:end]


def refusal(where, name):
    try:
        client.ask("rename", "main.phase", where, newName=name)
    except Refused as why:
        return str(why)
    raise AssertionError(f"{where} became {name}")


# Diagnostics, also in a function that nothing calls.
assert shown() == [(2, "widht", "unknown name 'widht'; did you mean 'width'?")]

# Columns are UTF-16 units, in edits and in answers.
start = MAIN.index("ball.reach")
client.replace("main.phase", start, start + 4, "bell")
assert shown()[0][:2] == (1, "bell")
client.write("main.phase", MAIN.replace("\n", "\r\n").replace("[3, width", "[2, width"))
mismatch = client.diagnostics("main.phase")[0]
assert excerpt(client.texts["main.phase"], mismatch["range"]) == "net"
assert mismatch["code"] == "shape-mismatch"
assert read(mismatch["relatedInformation"][0]["location"]).startswith("@ x")
client.write("main.phase", MAIN)

# Hover.
assert "width: i32 = 32" in hover("3, wid$th")
assert "of the width" in hover("2 * $half")
assert "net(f32[3]) -> f32[4]" in hover("* $net(")
assert "(rgb: f32[3], depth: f32)" in hover("return $out")
assert "Ball" in hover('", b$all')
assert "Twice its argument,\nof any shape." in hover("net($twice")
assert "logarithm" not in hover("$print") and "Prints" in hover("$print")
assert client.ask("hover", "main.phase", "// of $the") is None
client.write("shapes.phase", SHAPES)
both = hover("fn $twice", "shapes.phase")
assert "twice(x: f32[3], by: i32) -> f32[3]" in both and "twice(x: f32, by: i32) -> f32" in both

# An unsaved module counts.
client.write("shapes.phase", SHAPES.replace("fn twice", "fn thrice"))
assert any("unknown name 'twice'" in message for _, _, message in shown())
client.write("shapes.phase", SHAPES)

# Definitions.
for where, line in {
    "= $Mlp": "Mlp(widths",
    "ray.$origin": "origin: vec3",
    "ball.$reach": "reach(ball",
    "b.$radius": "radius: f32",
    "0.5, $by": "by = 2",
    "optim, $shapes": "// Shapes.",
}.items():
    (found,) = client.ask("definition", "main.phase", where)
    assert read(found).startswith(line), (where, found)

# References reach into files that are not open.
found = client.ask("references", "main.phase", "net($twice", context={"includeDeclaration": False})
assert [Path(each["uri"]).name for each in found] == ["main.phase", "main.phase", "other.phase"]
assert excerpt(OTHER[1:], found[2]["range"]) == "twice"

# Rename.
changes = client.ask("rename", "main.phase", "b.$radius", newName="size")["changes"]
assert edited(MAIN, changes[client.uri("main.phase")]) == MAIN.replace("radius", "size")
assert edited(SHAPES, changes[client.uri("shapes.phase")]) == SHAPES.replace("radius", "size")
assert "library" in refusal("= $Mlp", "Net")
assert "cannot be a name" in refusal("const $half", "for")
assert "declared twice" in refusal("const $half", "width")
client.write("main.phase", MAIN + "fn unused(shape) = shape.radius\n")
assert "unclear" in refusal("b.$radius", "size")
client.write("main.phase", "const a = 1\nfn f(b) = a + b\n")
assert "would mean something else at main.phase:2" in refusal("const $a", "b")

# Completion and signatures, in statements that are not finished.
assert {"ball", "out", "width", "Mlp", "Adam", "sigmoid", "exp", "let"} <= offered(
    "let y = wi"
).keys()
assert not {"y", "gain", "_fan_in", "HashGrid"} & offered("let y = wi").keys()
assert offered("let y = max(out.") == {"rgb": "f32[3]", "depth": "f32"}
assert offered("if model.net.")["depth"] == "i32"
assert offered("ball.").keys() == {"center", "radius", "reach"}
assert offered("let y = out.rgb.").keys() == set("xyzrgb")
assert offered("let y = shapes.").keys() == {"Ball", "twice"}
assert "biased:" in offered("let y = Mlp([1, 2], ")
assert offered("// ball.") == offered("let y = 1.") == offered("let na") == {}
assert active("let y = mix(max(1, 2), [3, 4], ") == ("mix", "t")
assert active("let y = Mlp([1, 2], biased: ") == ("Mlp", "biased = false")
assert active("let y = ball.reach(") == ("reach", "x")
assert active("let y = model.net(") == ("call", "x")
assert active("let y = jvp(|a, b| a, ") == ("jvp", "x")
client.write("main.phase", "import nn, sh")
assert {"shapes", "grid"} <= {
    i["label"] for i in client.ask("completion", "main.phase", "sh$")["items"]
}

# A lost brace or a broken line costs one error, and the rest is still known.
for broken in [
    MAIN.replace("(x))\n}", "(x))\n"),
    MAIN.replace("    let out", "    let y = f(\n    let out"),
]:
    client.write("main.phase", broken)
    assert [severity for severity, _, _ in shown()] == [1, 2], shown()
    assert "(rgb: f32[3], depth: f32)" in hover("return $out")
    outline = client.ask("documentSymbol", "main.phase")
    assert [each["name"] for each in outline] == "half width Model model spare shade".split()
    assert [each["name"] for each in outline[2]["children"]] == ["net", "call"]
    assert client.ask("formatting", "main.phase") == []

client.write("main.phase", MAIN.replace("    ", "\t").replace(" = ", "="))
assert edited(client.texts["main.phase"], client.ask("formatting", "main.phase")) == MAIN


# What only the rest of the compiler finds comes a little later.
def later(text):
    client.write("main.phase", text)
    assert client.diagnostics("main.phase") == []
    while (published := client.receive()["params"])["uri"] != client.uri("main.phase"):
        pass
    return [
        (d["severity"], d["range"]["start"]["line"], d["message"]) for d in published["diagnostics"]
    ]


assert later(
    "import optim\nparam a: f32\nparam b: f32\ntrain fit(x: f32) with Adam() = a * x\n"
) == [(2, 2, "no loss depends on 'b', so it will not be trained")]
(remark,) = later(
    "param w: f32[4, 32, 32]\nkernel k(x: f32[32], e: i32) {\n    return tanh(w[e]) @ x\n}\n"
)
assert remark[:2] == (3, 2), remark
client.close()
