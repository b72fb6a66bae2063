"""Slang's compiler, which the package `slangpy` has as a library and not as `slangc`."""

import ctypes
import functools
import importlib.util
from pathlib import Path

# Has Slang take a register's number for its binding.
REGISTERS = ["-fvk-t-shift", "0", "0", "-fvk-u-shift", "0", "0"]


@functools.cache
def open_session() -> tuple[ctypes.CDLL, ctypes.c_void_p]:
    package = importlib.util.find_spec("slangpy")
    if not package or not package.origin:
        raise SystemExit("error: the Python package slangpy is not installed")
    folder = Path(package.origin).parent
    library = ctypes.CDLL(str(next(folder.glob("libslang-compiler.so.*"))))
    library.spCreateSession.restype = library.spCreateCompileRequest.restype = ctypes.c_void_p
    library.spGetEntryPointCode.restype = ctypes.c_void_p
    library.spGetDiagnosticOutput.restype = ctypes.c_char_p
    return library, ctypes.c_void_p(library.spCreateSession(None))


def slang(path: str, target: str, *options: str) -> bytes:
    """The code of the compute shader `main`."""
    library, session = open_session()
    request = ctypes.c_void_p(library.spCreateCompileRequest(session))
    # `-o` asks for the entry point's code, which the library does not write.
    words = [path, "-entry", "main", "-stage", "compute", "-target", target, *options, "-o", "code"]
    vector = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
    status = library.spProcessCommandLineArguments(request, vector, len(words))
    assert (status or library.spCompile(request)) == 0, library.spGetDiagnosticOutput(request)
    size = ctypes.c_size_t()
    code = ctypes.string_at(library.spGetEntryPointCode(request, 0, ctypes.byref(size)), size.value)
    library.spDestroyCompileRequest(request)
    return code
