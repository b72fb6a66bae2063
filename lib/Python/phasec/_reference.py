"""The f64 interpreter, which says what a kernel means."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from phasec._program import Consts, Program, Source, Spec, externs_read, refuse_unsupplied, specs_of
from phasec._runner import interruptibly
from phasec._signature import Signature


def _elements(spec: Spec, value: ArrayLike) -> list[float]:
    array = np.asarray(value)
    if spec.dtype == "uint32":
        array = array.astype(np.int64).astype(np.int32)
    elements: list[float] = array.astype(np.float64).ravel().tolist()
    return elements


def interpret(
    source: Source,
    kernel: str,
    arguments: Mapping[str, Any],
    tensors: Mapping[str, ArrayLike] | None = None,
    consts: Consts | None = None,
    *,
    training: bool = False,
) -> Any:
    """A kernel's results as float64 NumPy arrays. It is slow, and meant for tests.

    A param or state that `tensors` lacks is zero. `device.gpu` is false, and `is_inference()` is the
    opposite of `training`.
    """
    request = Program.of(source, consts, gpu=False).host_request([kernel], training=training)
    outline = request.outline()
    plan = outline.plan
    specs = specs_of(plan)
    signature = Signature(plan.programs[0], specs)
    if signature.arguments:
        values = [np.asarray(value) for value in signature.bind((), arguments)]
        batch = signature.batch_shape([value.shape for value in values])
    else:
        values, batch = [], (signature.count_items((), arguments),)
    rows = {
        spec.name: _elements(spec, np.broadcast_to(value, batch + spec.shape))
        for spec, value in zip(signature.arguments, values, strict=True)
    }

    declared = {spec.name: spec for spec in specs if spec.is_tensor}
    given = {}
    for name, value in (tensors or {}).items():
        if name not in declared:
            raise KeyError(f"there is no '{name}'; the program has {', '.join(declared)}")
        declared[name].check(declared[name].dtype, np.shape(value))
        given[name] = _elements(declared[name], value)
    refuse_unsupplied(kernel, externs_read(outline)[kernel] - set(given), "put it in `tensors`")

    found = interruptibly(lambda: request.interpret(math.prod(batch), rows, given))
    results = []
    for spec in signature.results:
        array = np.reshape(found[spec.name], batch + spec.shape)
        results.append(array % (1 << 32) if spec.dtype == "uint32" else array)
    return signature.pack(results)
