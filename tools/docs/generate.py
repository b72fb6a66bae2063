#!/usr/bin/env python3
"""Rewrites the generated parts of the manual: the library's reference, and the results.

Such a part lies between the comments `generated: NAME` and `end`.
"""

import argparse
import hashlib
import re
import sys
from pathlib import Path

import library
import results
from pages import DOCS, all_pages
from PIL import Image

PART = re.compile(r"(?ms)^(<!-- generated: (\w+) -->\n).*?^(<!-- end -->)$")
# The tables that each plot shows.
PLOTS = {"quality": ["quality", "quality_baselines"], "speed": ["networks", "architectures"]}


def stale_pages(tables: dict[str, results.Table]) -> dict[Path, str]:
    """The pages that differ from what they should be, with that text."""
    parts = {name: table.markdown() for name, table in tables.items()}
    parts |= {"library": library.reference(), "summary": results.summary(tables).markdown()}
    old = {page: page.read_text() for page in all_pages()}
    shown = [match[2] for text in old.values() for match in PART.finditer(text)]
    if sorted(shown) != sorted(parts):
        odd = {name for name in [*shown, *parts] if shown.count(name) != int(name in parts)}
        raise LookupError(f"each part must exist and be shown once, unlike {', '.join(odd)}")
    new = {page: PART.sub(lambda m: f"{m[1]}\n{parts[m[2]]}\n{m[3]}", old[page]) for page in old}
    return {page: text for page, text in new.items() if text != old[page]}


def stale_plots(tables: dict[str, results.Table]) -> dict[Path, str]:
    """Likewise, by a digest of its tables that a plot keeps, since its pixels vary by machine."""
    stale = {}
    for name, shown in PLOTS.items():
        path = DOCS / "images" / f"{name}.png"
        digest = hashlib.sha256("".join(tables[t].markdown() for t in shown).encode()).hexdigest()
        if not path.exists() or Image.open(path).info.get("Source") != digest:
            stale[path] = digest
    return stale


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if anything is out of date")
    checks = parser.parse_args().check
    tables = results.read()
    pages, figures = stale_pages(tables), stale_plots(tables)
    if checks:
        for path in [*pages, *figures]:
            print(f"{path} is out of date; run tools/docs/generate.py")
        return 1 if pages or figures else 0
    for page, text in pages.items():
        page.write_text(text)
    for path, digest in figures.items():
        import plots

        getattr(plots, path.stem)(tables).savefig(path, dpi=100, metadata={"Source": digest})
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (LookupError, library.Undocumented) as problem:
        sys.exit(f"error: {problem}")
