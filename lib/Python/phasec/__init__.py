"""A compiler for neural fields.

`compile` and `load` give a `Model`, whose kernels take any library's arrays. `phasec.torch` makes
a kernel a PyTorch module, `phasec.jax` makes it a JAX function, and `phasec.tcnn` has
tiny-cuda-nn's interface.
"""

from pathlib import Path

from phasec._core import CompileError, Error, version
from phasec._model import Kernel, Model, Tensors, compile, load
from phasec._notebook import load_ipython_extension
from phasec._reference import interpret

__all__ = [
    "EXAMPLES",
    "CompileError",
    "Error",
    "Kernel",
    "Model",
    "Tensors",
    "compile",
    "interpret",
    "load",
    "load_ipython_extension",
]
__version__ = version

EXAMPLES = Path(__file__).parent / "examples"
"""The example programs that come with the wheel."""
