"""A program whose tensors PyTorch or JAX keeps and trains."""

from collections.abc import Mapping

from phasec._model import Model
from phasec._program import HostArray, Program, Source, externs_read, specs_of
from phasec._runner import open_device


def choose_kernel(program: Program, kernel: str | None) -> str:
    entries = program.entries()
    kernels = [name for name, trains in entries.items() if not trains]
    if kernel is None and (len(kernels) == 1 or "render" in kernels):
        return kernels[0] if len(kernels) == 1 else "render"
    if kernel is None or kernel not in entries:
        raise ValueError(
            f"`kernel` must be one of {list(entries)} in {program.path}, not {kernel!r}"
        )
    return kernel


class Hosted:
    """What its kernels and updates need. A train block is among those only if it is `kernel`."""

    def __init__(self, program: Program, kernel: str) -> None:
        self.kernels = [n for n, trains in program.entries().items() if not trains or n == kernel]
        self.outlines = {
            training: program.host_request(self.kernels, training=training, updates=True).outline()
            for training in (False, True)
        }
        used = set()
        for outline in self.outlines.values():
            plan, specs = outline.plan, specs_of(outline.plan)
            for index in range(len(plan.programs)):
                used |= {specs[i].name for i in plan.buffers_used(index, False)}
        # Most of the module `training` is the records of phasec's own steps.
        self.specs = [
            spec
            for spec in specs_of(self.outlines[True].plan)
            if spec.is_tensor and (spec.name in used or not spec.name.startswith("training."))
        ]
        self.read_by_updates = externs_read(self.outlines[False])["@update"]


def save_hosted(program: Program, arrays: Mapping[str, HostArray], path: Source) -> None:
    """Writes a model file, in which the source's own optimisers have not yet begun."""
    model = Model(Program({**program.metadata, "phasec.seconds": "0"}), open_device("cpu"), [])
    model._write(program.first_externs(None, trained=True))
    model._initialize()
    for name, array in arrays.items():
        (model.parameters if name in model.parameters else model.tensors)[name] = array
    # None of the caller's steps counts as skipped.
    model.tensors["training.applied"] = model.tensors["training.step"]
    model.save(path)
