"""The cell magic `%%phase`, which `%load_ext phasec` adds to IPython and Jupyter."""

import importlib
from typing import Any

from phasec._core import CompileError
from phasec._model import compile

USAGE = "write `%%phase NAME`, or `%%phase NAME ARGUMENTS` with keywords of phasec.compile"


def load_ipython_extension(shell: Any) -> None:
    usage_error = importlib.import_module("IPython.core.error").UsageError
    magic = importlib.import_module("IPython.core.magic")

    def phase(line: str, cell: str) -> None:
        """Compiles the cell, and binds the model to a name.

        %%phase model device="cpu", consts={"width": width}
        """
        name, _, arguments = line.strip().partition(" ")
        if not name.isidentifier():
            raise usage_error(USAGE)
        options = shell.ev(f"dict({arguments})")
        try:
            # The first line of the cell is the magic's, and diagnostics count it.
            shell.push({name: compile("\n" + cell, **options)})
        except CompileError as problem:
            # IPython shows this kind without a traceback, which would only be of this package.
            raise usage_error(f"\n{problem}") from None

    shell.register_magic_function(magic.no_var_expand(phase), "cell")
