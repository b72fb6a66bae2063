"""Reads the code blocks of a Markdown page, with the comments that say how to check them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"

PART = re.compile(
    r"^(?P<fence>`{3,})(?P<language>\w*)\n(?P<code>.*?)^(?P=fence)$"
    r"|^<!-- (?P<note>.*?)\s*-->$(?:\n!\[[^\]]*\]\((?P<image>[^)]+)\))?",
    re.MULTILINE | re.DOTALL,
)
FILE_NAME = re.compile(r"(?://|#|--) ([\w.-]+\.\w+)\n")


@dataclass(frozen=True)
class Block:
    """`note` is the comment directly above the block. A picture's `code` is its own path."""

    line: int
    language: str
    code: str
    note: str = ""

    @property
    def file_name(self) -> str | None:
        match = FILE_NAME.match(self.code)
        return match[1] if match else None


def blocks(text: str) -> Iterator[Block]:
    note, note_end = "", -1
    for part in PART.finditer(text):
        line = text.count("\n", 0, part.start()) + 1
        if part["fence"]:
            adjacent = part.start() == note_end + 1
            yield Block(line, part["language"], part["code"], note if adjacent else "")
        elif part["image"]:
            yield Block(line, "picture", part["image"], part["note"])
        elif setup := re.match(r"setup (\w+)\n", part["note"]):
            yield Block(line, setup[1], part["note"][setup.end() :] + "\n")
        else:
            note, note_end = part["note"], part.end()


def inline_code(text: str) -> Iterator[tuple[int, str]]:
    """Each `span` outside the blocks, with its line."""
    prose = PART.sub(lambda part: "\n" * part[0].count("\n"), text)
    for number, line in enumerate(prose.splitlines(), 1):
        for span in re.findall(r"`([^`]+)`", line):
            yield number, span


def all_pages() -> list[Path]:
    return [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
