# The server answers on examples that are cut and edited at random, and its ranges lie in the text.
# RUN: rm -rf %t && env PYTHONPATH=%S/Inputs XDG_CACHE_HOME=%t/cache %python %s %t %examples
#
# For a longer search, add a number of edits and a seed.

import random
import re
import sys
from pathlib import Path

from client import Client, Refused

rounds, seed = map(int, sys.argv[3:] or (80, 1))
chance = random.Random(seed)
examples = [path.read_text() for path in sorted(Path(sys.argv[2]).glob("*.phase"))]
PIECES = [
    *'(){}[]|,.:;="\n\r\0é😀',
    "..",
    "//",
    "->",
    " if ",
    " else ",
    " for ",
    "yield ",
    "fn ",
    "\nfield ",
]


def damage(text):
    """A range of the text, and what to put there."""
    words = [each.span() for each in re.finditer(r"\w+|\S", text)] or [(0, 0)]
    start, end = chance.choice(words)
    line_end = (text + "\n").index("\n", end)
    return chance.choice(
        [
            (start, len(text), ""),
            (start, line_end, ""),
            (start, end, ""),
            (start, end, text[slice(*chance.choice(words))]),
            (start, end, chance.choice(PIECES)),
            (end, end, chance.choice(PIECES)),
            (line_end, line_end, "\n" + chance.choice(text.split("\n"))),
        ]
    )


def check_ranges(value, lines):
    if isinstance(value, dict) and value.keys() == {"start", "end"}:
        start, end = (
            (place["line"], place["character"]) for place in (value["start"], value["end"])
        )
        assert start <= end and end[1] <= len(lines[end[0]].encode("utf-16-le")) // 2, value
    elif isinstance(value, dict) and value.get("uri", client.uri("a.phase")) == client.uri(
        "a.phase"
    ):
        check_ranges(list(value.values()), lines)
    elif isinstance(value, list):
        for each in value:
            check_ranges(each, lines)


client = Client(sys.argv[1])
failing = 0
for turn in range(rounds):
    if turn % 3 == 0:
        client.write("a.phase", chance.choice(examples))
    start, end, new = damage(client.texts["a.phase"])
    # The protocol has no position between the halves of a line's end.
    if "\r\n" in client.texts["a.phase"]:
        continue
    client.replace("a.phase", start, end, new)
    text = client.texts["a.phase"]
    (client.folder / "latest.txt").write_text(text)
    answers = [client.diagnostics("a.phase"), client.ask("documentSymbol", "a.phase")]
    failing += bool(answers[0])
    cursor = start + len(new)
    answers.append(client.ask("completion", "a.phase", cursor))
    for where in [cursor, *(chance.randint(0, len(text)) for _ in range(4))]:
        for method in ["hover", "definition", "signatureHelp"]:
            answers.append(client.ask(method, "a.phase", where))
    answers.append(client.ask("references", "a.phase", where, context={"includeDeclaration": True}))
    try:
        answers.append(client.ask("rename", "a.phase", where, newName="renamed"))
    except Refused:
        pass
    check_ranges(answers, re.split(r"\r\n|\r|\n", text))

    # Formatting changes only white space and semicolons, and once is enough.
    if edits := client.ask("formatting", "a.phase"):
        formatted = edits[0]["newText"]
        assert re.sub(r"[\s;]", "", formatted) == re.sub(r"[\s;]", "", text)
        client.write("a.phase", formatted)
        assert client.ask("formatting", "a.phase") == []
assert failing > rounds / 2
client.close()
