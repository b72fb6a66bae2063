"""Adds to the site what lies outside docs/: the README, the dialects' reference and linked source.

The pages link to these as files, so that they also work as plain Markdown.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.exceptions import PluginError
from mkdocs.structure.files import File

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
TABLEGEN = ROOT / "build" / "dialects"

# A link's target, unless it is in code, has a scheme, or is only an anchor.
LINK = re.compile(
    r"(?s:```.*?```)|`[^`\n]*`|(?:(?<=\]\()|(?<=src=\"))(?P<path>[^\"):#\s]+)(?=[\"#)])"
)
LANGUAGES = {
    ".h": "cpp",
    ".ipynb": "json",
    ".py": "python",
    ".td": "tablegen",
    ".txt": "text",
    "": "text",
}


def dialect_pages() -> dict[str, str]:
    """One page for each folder of dialects/, from what mlir-tblgen wrote."""
    pages = {}
    for reference in sorted(TABLEGEN.glob("*/Reference.md")):
        text = reference.read_text().replace("[TOC]", "")
        for part in sorted(set(reference.parent.glob("*.md")) - {reference}):
            title = re.sub(r"(?<=\w)Passes", " passes", part.stem)
            text += f"\n## {title}\n{part.read_text()}"
        text = re.sub(r"<!--.*?-->", "", text).lstrip()
        text = re.sub(r"(?m)^(### `.*`) \(.*\)$", r"\1", text)
        pages[f"dialects/{reference.parent.name.lower()}.md"] = text
    if not pages:
        raise PluginError(f"{TABLEGEN} has no reference; build the target PhasecTableGen first")
    return pages


def uri_of(path: Path) -> str:
    if path == ROOT / "README.md":
        return "index.md"
    if path.is_relative_to(DOCS):
        return str(path.relative_to(DOCS))
    return f"source/{path.relative_to(ROOT)}.md"


def source_page(path: Path) -> str:
    title = f"---\nsearch:\n  exclude: true\n---\n# {path.relative_to(ROOT)}\n\n"
    if path.is_dir():
        entries = sorted(set(path.iterdir()) - {*path.glob("*.gz"), *path.glob("__pycache__")})
        return title + "".join(f"- [{each.name}]({path.name}/{each.name})\n" for each in entries)
    language = LANGUAGES.get(path.suffix, path.suffix[1:])
    return f"{title}````{language}\n{path.read_text()}````\n"


def relink(text: str, path: Path, linked: set[Path]) -> str:
    """Points the links of the file at `path` to pages of the site, and notes their targets."""

    def replace(match: re.Match[str]) -> str:
        if not match["path"]:
            return match[0]
        target = (path.parent / match["path"]).resolve()
        if not target.exists() or not target.is_relative_to(ROOT):
            raise PluginError(f"{path.relative_to(ROOT)}: the link to {match[0]} leads nowhere")
        linked.add(target)
        return os.path.relpath(uri_of(target), Path(uri_of(path)).parent)

    return LINK.sub(replace, text)


def on_config(config: Any) -> None:
    internals = next(tab["Internals"] for tab in config.nav if "Internals" in tab)
    internals[-1]["Dialects"] += [{Path(uri).stem: uri} for uri in dialect_pages()]


def on_files(files: Any, config: Any) -> None:
    linked = {ROOT / "README.md"}
    for page in files.documentation_pages():
        page.content_string = relink(page.content_string, DOCS / page.src_uri, linked)
    made = dialect_pages()
    while new := [p for p in linked if not p.is_relative_to(DOCS) and uri_of(p) not in made]:
        for path in new:
            if path == ROOT / "README.md":
                made[uri_of(path)] = relink(path.read_text(), path, linked)
            else:
                text = source_page(path)
                made[uri_of(path)] = relink(text, path, linked) if path.is_dir() else text
    for uri, text in made.items():
        files.append(File.generated(config, uri, content=text))
