# The manual's checks accept a right page, and refuse each kind of wrong one at its line.
# RUN: %python %s %t

import subprocess
import sys
from pathlib import Path

from harness import EXAMPLES

TOOLS = EXAMPLES.parent / "tools" / "docs"
sys.path.insert(0, str(TOOLS))
import library  # noqa: E402


def fenced(language, code, note=""):
    return f"<!-- {note} -->\n" * bool(note) + f"```{language}\n{code}\n```\n"


def follow(**pages):
    for name, text in pages.items():
        Path(f"{name}.md").write_text(text)
    words = [sys.executable, TOOLS / "run.py", *(f"{name}.md" for name in pages)]
    return subprocess.run(words, capture_output=True, text=True, check=False)


KERNEL = "kernel f(x: f32) { return twice(x) }"
right = follow(
    right="Run `phasec train --steps 1`.\n"
    + fenced("phase", "// a.phase\nfn twice(x) = 2 * x")
    + fenced("phase", KERNEL, "append a.phase")
    + fenced("phase", "return x", "within\nkernel g(x: f32) {\n...\n}")
    + fenced("phase", KERNEL, "fails")
    + fenced("sh", "grep -c twice a.phase; echo PSNR 30.5 dB in 7 s")
    + fenced("output", "2\nPSNR 30.0 dB in ...")
    + fenced("python", "x = 6")
    + fenced("python", "print(7 * x)")
    + fenced("output", "42")
    + fenced(
        "cmake", "project(embed C)\n...\nadd_executable(embed", "from examples/embed/CMakeLists.txt"
    )
    + fenced("sh", "test 1  # is true", "with -lt 2")
    + fenced("sh", "test 8 -lt 3\nfalse", "replace\n8 => 2\nfalse => true")
    + fenced("sh", "exit 3", "not run: it would fail")
)
assert right.returncode == 0 and "1 not run" in right.stdout, right

pages = {
    "program": (1, fenced("phase", KERNEL)),
    "fragment": (5, fenced("phase", "return y", "within\nkernel g(x: f32) {\n...\n}")),
    "command": (1, fenced("sh", "false\ntrue")),
    "success": (2, fenced("sh", "true", "fails")),
    "python": (1, fenced("python", "1 / 0")),
    "figure": (4, fenced("sh", "echo 25.0 dB") + fenced("output", "30.0 dB")),
    "bare": (1, fenced("", "phasec --version")),
    "excerpt": (2, fenced("cmake", "project(other C)", "from examples/embed/CMakeLists.txt")),
    "option": (2, "\nRun `phasec train --step 1`.\n"),
    "file": (2, fenced("sh", "tools/absent.sh", "not run: it is slow")),
    "preset": (2, fenced("sh", "cmake --preset absent", "not run: it is slow")),
    "ranks": (2, fenced("sh", "torchrun -m phasec train --step 1", "not run: it is slow")),
    "script": (2, fenced("sh", "tools/bench/scaling.py --device cpu", "not run: it is slow")),
    "syntax": (2, fenced("sh", "if true", "not run: it is slow")),
    "skipped": (2, fenced("phase", "fn f() = 1", "not run: it is slow")),
    "words": (2, fenced("sh", "test 3", "with -lt 2")),
    "stale": (2, fenced("sh", "true", "replace 8 => 2")),
    "server": (2, fenced("sh", "phasec view absent.phase", "serves")),
}
wrong = follow(**{name: text for name, (_, text) in pages.items()})
assert wrong.returncode == 1, wrong
for name, (line, _) in pages.items():
    assert f"{name}.md:{line}: " in wrong.stdout, (name, wrong.stdout)

module = Path("shapes.phase")
module.write_text("""// Shapes.

// A disc.
field Disc(
    radius = if device.gpu { 2 } else { 1 },  // of the rim
    center = vec2(0)
) {
    // Its area.
    fn area() -> f32 { return pi * _squared(radius) }
    fn helper() = 0
}

fn _squared(x) = x * x
""")
assert [" ".join(entry.split()) for entry in library.entries(module)] == [
    "- **`field Disc(radius = if device.gpu { 2 } else { 1 }, center = vec2(0))`**<br> A disc.",
    "- **`fn area() -> f32`**<br> Its area.",
]
module.write_text("// Shapes.\n\nfn bare(x) = x\n")
try:
    list(library.entries(module))
    raise AssertionError("a name without a comment was accepted")
except library.Undocumented as problem:
    assert "shapes.phase:3: 'bare'" in str(problem)
