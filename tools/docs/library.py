"""Writes the standard library's reference from the comments in lib/Stdlib.

A declaration's comment is the `//` lines directly above it, and a module's is its first lines.
"""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from pages import ROOT

STDLIB = ROOT / "lib" / "Stdlib"
DECLARATION = re.compile(
    r"(?P<indent>(?:    )?)(?P<kind>fn|field|struct|optimizer|const|let|state|extern)"
    r" (?P<name>\w+)"
)
BRACKETS = {"(": 1, "[": 1, ")": -1, "]": -1}


class Undocumented(Exception):
    pass


def signature(kind: str, text: str) -> str:
    """`text` starts with a declaration. This is all of it up to its body or its value."""
    text = re.sub(r"//.*", "", text)
    if kind == "struct":
        head, body = text.split("{", 1)
        members = re.split(r"\bfn\b|}", body)[0].strip().splitlines()
        return f"{head}{{ {', '.join(member.strip() for member in members)} }}"
    depth = 0
    for end, character in enumerate(text):
        depth += BRACKETS.get(character, 0)
        if depth == 0 and character in "{=\n":
            head = re.sub(r" limit .*", "", " ".join(text[:end].split()))
            return head.replace("( ", "(").replace(" )", ")")
    return text


def comment_above(lines: list[str], at: int) -> str:
    first = at
    while lines[first - 1].lstrip().startswith("//"):
        first -= 1
    return "\n".join(line.lstrip()[3:] for line in lines[first:at])


def entries(path: Path) -> Iterator[str]:
    """Every public declaration must have a comment, but for a state or a member."""
    lines, owner = path.read_text().splitlines(), ""
    for at, line in enumerate(lines):
        if not (found := DECLARATION.match(line)):
            continue
        indent, kind, name = found.groups()
        if not indent:
            owner = name if kind in ("field", "struct") else "_"
        if name.startswith("_") or (indent and (kind != "fn" or owner.startswith("_"))):
            continue
        head = signature(kind, "\n".join(lines[at:]).lstrip() + "\n")
        if comment := comment_above(lines, at):
            text = textwrap.indent(comment, indent + "    ").lstrip()
            yield f"{indent}- **`{head}`**<br>\n{indent}    {text}\n"
        elif not indent and kind != "state":
            raise Undocumented(f"{path}:{at + 1}: '{name}' needs a comment directly above it")


def section(path: Path) -> str:
    header = path.read_text().split("\n\n")[0]
    text = "\n".join(line[3:] for line in header.splitlines())
    if example := re.search(r"(?ms)^    import .*", text):
        text = f"{text[: example.start()]}```phase\n{textwrap.dedent(example[0])}\n```"
    source = f"[Source](../{path.relative_to(ROOT)})"
    return f"## {path.stem}\n\n{text}\n\n{''.join(entries(path))}\n{source}\n"


def reference() -> str:
    """The feeds are left out, since programs do not import them."""
    modules = [path for path in STDLIB.glob("*.phase") if not path.stem.endswith("_feed")]
    modules.sort(key=lambda path: (path.stem == "prelude", path.stem))
    return "\n".join(map(section, modules))
