#!/usr/bin/env python3
"""Compiles or runs the code blocks of the README and the manual, with the phasec on the PATH.

docs/internals/manual.md describes the blocks, and the comments that may precede one.
"""

import argparse
import contextlib
import functools
import io
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pages import DOCS, ROOT, Block, all_pages, blocks, inline_code
from PIL import Image

TUTORIAL = DOCS / "tutorial"
STAND_INS = ["lego", "fox", "scan"]
NUMBER = r"-?\d+\.\d+(?:e[-+]?\d+)?"
TOLERANCE = 0.05


class Failure(Exception):
    pass


def shell(script: str, must_fail: bool = False) -> str:
    """Returns standard output and standard error together."""
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != int(must_fail):
        raise Failure(f"the exit status is {done.returncode}:\n{done.stdout}")
    return done.stdout


def shorten(script: str) -> str:
    """Cuts budgets of time, long flights and fine meshes. A count of steps stays as it is."""
    script = re.sub(r"(--seconds |\bseconds=)[\d.]+", r"\g<1>0.1", script)
    script = re.sub(r"--orbit \d\d+(?!\d|.*--dataset)", "--orbit 2", script)
    script = re.sub(r"(phasec train)(?!.*--(seconds|steps))", r"\1 --seconds 0.1", script)
    return re.sub(r"(phasec mesh)(?!.*--resolution)", r"\1 --resolution 24", script)


def shows(output: str, expected: str) -> bool:
    """Whether a line of the output matches. `...` is any text, and decimals may be a little off."""
    parts = re.split(f"({NUMBER})", expected.strip())
    texts = [re.escape(text).replace(re.escape("..."), ".*") for text in parts[::2]]
    pattern = re.compile(f"({NUMBER})".join(texts))
    numbers = [float(number) for number in parts[1::2]]
    for line in output.splitlines():
        if match := pattern.fullmatch(line.strip()):
            pairs = zip(numbers, map(float, match.groups()), strict=True)
            if all(abs(found - wanted) <= TOLERANCE * abs(wanted) for wanted, found in pairs):
                return True
    return False


@functools.cache
def help_of(command: str) -> str:
    return shell(f"phasec {command} --help")


def check_names(command: str) -> None:
    """For a command that is not run: its files in the project exist, and so do its options."""
    for path in re.findall(r"(?<![\w/.])(?:examples|lib|test|tools)/[\w./-]+", command):
        if not re.search("[A-Z]{4}", path) and not list(ROOT.glob(f"{path}*")):
            raise Failure(f"there is no {path}")
    if match := re.match(r"phasec (?:([a-z]+)(?: |$)|\S+ )", command):
        known = help_of(match[1] or "file.phase")
    elif match := re.match(r"(?:python3 )?((?:test|tools)/\S+\.(?:py|sh)) ", command):
        scripts = (ROOT / match[1]).parent.glob(f"*{Path(match[1]).suffix}")
        known = "".join(script.read_text() for script in scripts) + "--help"
    else:
        return
    for option in re.findall(r"(?<= )--[a-z][a-z-]*", command.split("#")[0]):
        if option != "--help" and not re.search(f"{option}(?![a-z-])", known):
            raise Failure(f"'{command}' has the unknown option {option}")


def check_excerpt(code: str, path: Path) -> None:
    """The block's lines are in the file, in order. A line of `...` stands for some left out."""
    source = " ".join(path.read_text().split())
    at = 0
    for piece in re.split(r"(?m)^\s*\.\.\.$", code):
        at = source.find(" ".join(piece.split()), at)
        if at < 0:
            raise Failure(f"{path.relative_to(ROOT)} does not have:\n{piece}")


def side_by_side(paths: list[str]) -> Image.Image:
    images = [Image.open(path).convert("RGB") for path in paths]
    height = max(image.height for image in images)
    sheet = Image.new("RGB", (sum(image.width for image in images), height), "white")
    for i, image in enumerate(images):
        sheet.paste(image, (sum(before.width for before in images[:i]), 0))
    return sheet


@dataclass
class Reader:
    """Follows one page, in the current folder."""

    page: Path
    draws: bool
    counts: Counter[str]
    output: str = ""
    namespace: dict[str, Any] = field(default_factory=dict)

    def follow(self, block: Block) -> str:
        """Returns what was done with the block."""
        kind, _, rest = re.sub(r"^(not run:|\w+)\s", r"\1\0", block.note).partition("\0")
        if kind == "not run:":
            for command in block.code.splitlines() if block.language == "sh" else []:
                check_names(command)
            return "not run"
        if kind == "from":
            check_excerpt(block.code, ROOT / rest)
            return "compared with their source"
        if block.language == "picture":
            sheet = side_by_side(rest.split())
            if self.draws:
                sheet.save(self.page.parent / block.code, optimize=True)
            return "pictures drawn"
        code = rest.replace("...", block.code) if kind == "within" else block.code
        name = block.file_name or "block.phase"
        if kind == "append":
            name, code = rest, f"{Path(rest).read_text()}\n{code}"
        Path(name).write_text(code)
        return self.run(block, name, code, must_fail=kind == "fails")

    def run(self, block: Block, name: str, code: str, must_fail: bool) -> str:
        match block.language:
            case "phase":
                self.output = shell(f"phasec check {name}", must_fail)
                return "compiled"
            case "sh":
                self.output = shell(shorten(code), must_fail)
            case "python":
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    name = f"{self.page.name}:{block.line}"
                    exec(compile(shorten(code), name, "exec"), self.namespace)
                self.output = printed.getvalue()
            case "output":
                for line in code.splitlines():
                    if line.strip() and not shows(self.output, line):
                        raise Failure(f"expected:\n{line}\nbut the output is:\n{self.output}")
                return "outputs compared"
            case "text":
                return "plain text"
            case _ if block.file_name:
                return "saved for a later command"
            case _:
                raise Failure("this block needs a language that runs, a file name or a comment")
        return "run"

    def read(self) -> list[str]:
        """Returns the page's faults. Blocks build on each other, so the first to fail ends it."""
        text, faults = self.page.read_text(), []
        for line, span in inline_code(text) if self.page.name != "changelog.md" else []:
            try:
                check_names(span)
            except Failure as failure:
                faults.append(f"{self.page}:{line}: {failure}")
        for block in blocks(text):
            try:
                self.counts[self.follow(block)] += 1
            except Exception as problem:
                message = problem if isinstance(problem, Failure) else traceback.format_exc()
                return [*faults, f"{self.page}:{block.line}: {message}"]
        return faults


def read_in_order(pages: list[Path], scratch: Path, draws: bool) -> tuple[Counter[str], list[str]]:
    """Follows pages in one new folder. Unless they are lessons, it has tiny data sets."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    shutil.copytree(ROOT / "examples", folder / "examples")
    for name in [] if pages[0].parent == TUTORIAL else STAND_INS:
        (folder / name).symlink_to(scratch / "stand-in")
    counts: Counter[str] = Counter()
    faults = []
    for page in pages:
        start = time.monotonic()
        with contextlib.chdir(folder):
            faults += Reader(page, draws, counts).read()
        print(f"{time.monotonic() - start:5.1f} s  {page.name}", flush=True)
    return counts, faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="*", type=Path, default=all_pages(), help="(all)")
    parser.add_argument("--pictures", action="store_true", help="replace the pages' pictures")
    options = parser.parse_args()
    pages = [page.resolve() for page in options.pages]
    lessons = [page for page in pages if page.parent == TUTORIAL]
    groups = [lessons] * bool(lessons) + [[page] for page in pages if page not in lessons]
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2) as pool:
        with contextlib.chdir(ROOT):
            views = "--orbit 16 --size 32x32 --dataset"
            shell(f"phasec render examples/spheres.phase {views} -o '{scratch}/stand-in'")
        read = functools.partial(read_in_order, scratch=Path(scratch), draws=options.pictures)
        results = list(pool.map(read, groups))
    counts = sum((counted for counted, _ in results), Counter[str]())
    faults = [fault for _, found in results for fault in found]
    print(*faults, "Blocks: " + ", ".join(f"{n} {what}" for what, n in counts.items()), sep="\n\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
