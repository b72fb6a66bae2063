# The TextMate grammar tells keywords from names, and every highlighter knows the reserved words.
# RUN: %python %s %S/../..

import json
import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
extension = root / "tools/editors/vscode"
manifest = json.loads((extension / "package.json").read_text())
json.loads((extension / manifest["contributes"]["languages"][0]["configuration"]).read_text())
(entry,) = manifest["contributes"]["grammars"]
grammar = json.loads((extension / entry["path"]).read_text())
assert grammar["scopeName"] == entry["scopeName"]


def scopes(line):
    """As TextMate does: the earliest match wins, and of those the first rule."""
    position = 0
    while matches := [
        (match, rule)
        for rule in grammar["patterns"]
        if (match := re.compile(rule["match"]).search(line, position))
    ]:
        match, rule = min(matches, key=lambda each: each[0].start())
        for group, scope in rule.get("captures", {"0": rule}).items():
            yield match[int(group)], scope["name"]
        position = match.end()


def found(kinds, line):
    return [text for text, scope in scopes(line) if scope.startswith(kinds) and text[0].isalnum()]


WORDS = ("keyword", "storage", "constant.language")
for line, keywords in {
    "train fit(x) batch 1 << 16 with Adam() for net {": "train batch with for",
    "state total: f32": "state",
    "let state = field + kernel.limit // if": "let",
    'for i in 0..n limit 64 { update = limit; print("if") }': "for in limit",
    "update for i in 0..n when due() { }": "update for in when",
}.items():
    assert found(WORDS, line) == keywords.split(), line
assert found("constant.numeric", "0..8 1.5e-3 2i 0xff t.0.1 x2") == "0 8 1.5e-3 2i 0xff".split()

table = re.search(r"reserved\[\] = \{(.*?)\}", (root / "lib/Syntax/Lexer.cpp").read_text(), re.S)
reserved = re.findall(r'"(\w+)"', table[1])
assert len(reserved) >= 20
for word in reserved:
    assert found(WORDS, word) == [word]
    for other in ["neovim/syntax/phase.vim", "pygments/phase_lexer.py"]:
        assert re.search(rf'[ "]{word}[ "\n]', (root / "tools/editors" / other).read_text()), word
