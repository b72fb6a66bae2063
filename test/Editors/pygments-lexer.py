# The Pygments lexer reads every example and library module, and tells keywords from names.
# RUN: %python %s %S/../..

import sys
from pathlib import Path

root = Path(sys.argv[1])
sys.path.insert(0, str(root / "tools/editors/pygments"))

from phase_lexer import PhaseLexer  # noqa: E402
from pygments.token import Error, Keyword, Number  # noqa: E402


def found(kind, text):
    return [word for each, word in PhaseLexer().get_tokens(text) if each in kind]


files = [*root.glob("examples/**/*.phase"), *root.glob("lib/Stdlib/*.phase")]
assert len(files) > 50
for file in files:
    assert not found(Error, file.read_text()), file

for text, keywords in {
    "train fit(x) batch 1 << 16\n    with Adam() for net {": "train batch with for",
    "state total: f32": "state f32",
    "let state = field + kernel.limit": "let",
    "for i in 0..n limit 64 { update = limit }": "for in limit",
    "update for i in 0..n when due() { }": "update for in when",
    "[state for state in states limit most]": "for in limit",
    "fn f(limit = batch) precision f32 = format // if": "fn precision f32",
}.items():
    assert found(Keyword, text) == keywords.split(), (text, found(Keyword, text))
assert found(Number, "0..8 1.5e-3 2i 0xff t.0.1 1. x2") == "0 8 1.5e-3 2i 0xff 1.".split()
