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
import signal
import socket
import subprocess
import sys
import tempfile
import time
import traceback
import urllib.request
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from commands import Failure, check_names, check_run_by, check_script, shell
from pages import DOCS, ROOT, Block, all_pages, blocks, inline_code
from PIL import Image

TUTORIAL = DOCS / "tutorial"
STAND_INS = ["lego", "fox", "garden", "scan"]
# Commands that are for the checkout reach these through links.
CHECKOUT = ["build", "lib", "test", "tools"]
NUMBER = r"-?\d+\.\d+(?:e[-+]?\d+)?"
TOLERANCE = 0.05


def shorten(script: str) -> str:
    """Cuts budgets of time, long flights and fine meshes. A count of steps stays as it is.
    The home folder becomes a scratch one."""
    script = re.sub(r"(--seconds |\bseconds=)[\d.]+", r"\g<1>0.1", script)
    script = script.replace("~/", "$PWD/home/")
    script = re.sub(r"--orbit \d\d+(?!\d|.*--dataset)", "--orbit 2", script)
    script = re.sub(r"(phasec train)(?!.*--(seconds|steps))", r"\1 --seconds 0.1", script)
    return re.sub(r"(phasec mesh)(?!.*--resolution)", r"\1 --resolution 24", script)


def replaced(code: str, changes: str) -> str:
    """Each line of the changes is `OLD => NEW`."""
    for change in changes.splitlines():
        old, _, new = (part.strip() for part in change.partition("=>"))
        if old not in code:
            raise Failure(f"the block has no '{old}' to replace")
        code = code.replace(old, new)
    return code


def on_lavapipe(script: str) -> str | None:
    """The script with the Vulkan driver that tools/test.sh installs, if it could."""
    prefix = ROOT / "build" / "vulkan"
    for driver in prefix.glob("share/vulkan/icd.d/lvp_icd.*.json"):
        settings = f"LD_LIBRARY_PATH='{prefix}/lib' VK_DRIVER_FILES='{driver}' GALLIVM_PERF=nopt"
        return f"export {settings}\n{script}"
    return None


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


def serve(command: str) -> None:
    """Starts a viewer or MkDocs, asks for its page, and ends it as Ctrl-C does."""
    option = "--port 0"
    if command.startswith("mkdocs"):
        # Given port 0, it does not say which one it got.
        with socket.create_server(("127.0.0.1", 0)) as free:
            option = f"--dev-addr 127.0.0.1:{free.getsockname()[1]}"
    words = ["bash", "-c", f"exec {command} {option}"]
    # A job in the background ignores Ctrl-C, and so would the server.
    words = ["env", "--default-signal=INT", *words]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        assert server.stdout
        printed = ""
        try:
            while not (address := re.search(r"http://127\.0\.0\.1:\S+", printed)):
                if not (line := server.stdout.readline()):
                    raise Failure(f"'{command}' ended without an address:\n{printed}")
                printed += line.decode()
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address[0]).close()
        finally:
            server.send_signal(signal.SIGINT)
            server.communicate()


def run_cell(code: str, namespace: dict[str, Any]) -> None:
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    settings = Config(HistoryManager={"enabled": False})
    # A shell puts its own module in place of this script's.
    script = sys.modules["__main__"]
    notebook = InteractiveShell.instance(user_ns=namespace, ipython_dir=".", config=settings)
    sys.modules["__main__"] = script
    notebook.run_cell(code).raise_error()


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
        kind, _, rest = re.sub(r"^(not run:|run by|\w+)\s", r"\1\0", block.note).partition("\0")
        if kind == "not run:":
            if block.language != "sh":
                raise Failure("only a shell command can be left without running")
            check_script(block.code)
            return "not run"
        if kind == "run by":
            scripts, _, changes = rest.partition("\n")
            check_script(block.code)
            check_run_by(replaced(block.code, changes), scripts.split())
            return "run by CI's own scripts"
        if kind == "serves":
            for command in shorten(block.code).splitlines():
                serve(command)
            return "run"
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
        if kind == "with":
            code = f"{code.split(' #')[0].rstrip()} {rest}"
        if kind in ("replace", "vulkan"):
            code = replaced(code, rest)
        if kind == "vulkan":
            if not (script := on_lavapipe(code)):
                check_script(block.code)
                return "not run, for want of lavapipe"
            code = script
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
            case "ipython":
                run_cell(code, self.namespace)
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
    if pages[0].parent != TUTORIAL:
        (folder / "DATA").symlink_to(folder)
        for name in STAND_INS:
            (folder / name).symlink_to(scratch / "stand-in")
        for name in CHECKOUT:
            (folder / name).symlink_to(ROOT / name)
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
    # Those with the most commands take longest, so they start first.
    groups.sort(key=lambda group: -sum(page.read_text().count("```sh") for page in group))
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
