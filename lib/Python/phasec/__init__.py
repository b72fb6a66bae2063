"""A compiler for neural fields.

`compile` and `load` give a `Model`, which trains on a `Dataset`, draws from a `Camera`, and whose
kernels take any library's arrays. `phasec.torch` makes a kernel a PyTorch module, `phasec.jax`
makes it a JAX function, and `phasec.tcnn` has tiny-cuda-nn's interface.
"""

from pathlib import Path

from phasec._cameras import Camera, Transform
from phasec._core import CompileError, Error, version
from phasec._dataset import Dataset
from phasec._kernel import Kernel
from phasec._model import Model, compile, load
from phasec._notebook import load_ipython_extension
from phasec._reference import interpret
from phasec._scene import Mesh
from phasec._tensors import Tensors
from phasec._training import Reading
from phasec._view import View

__all__ = [
    "EXAMPLES",
    "Camera",
    "CompileError",
    "Dataset",
    "Error",
    "Kernel",
    "Mesh",
    "Model",
    "Reading",
    "Tensors",
    "Transform",
    "View",
    "compile",
    "interpret",
    "load",
    "load_ipython_extension",
]
__version__ = version

EXAMPLES = Path(__file__).parent / "examples"
"""The example programs that come with the wheel."""
