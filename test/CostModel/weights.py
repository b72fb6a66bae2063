# The weights in the binary were learned from the committed timings, with today's features. If this
# fails, run tools/cost-model/train.py and build again.
# RUN: %python %s %t

import sys

from harness import EXAMPLES

sys.path.insert(0, str(EXAMPLES.parent / "tools" / "cost-model"))

import timings

for machine in timings.MACHINES:
    header, lines = timings.read_header(machine), timings.read_lines(machine, "phasec-features")
    assert header["checksum"] == timings.checksum(lines), machine
    for kind in {timings.kind_of(line) for line in lines}:
        kernels = timings.kernels_of(lines, kind)
        assert header[f"{kind}_features"].split() == kernels[0].feature_names
        # The compiler reads the trees as LightGBM wrote them.
        error = timings.error_of(kernels, [kernel.predicted for kernel in kernels])
        assert abs(error - float(header[f"{kind}_error"])) < 2e-3, (machine, kind, error)
