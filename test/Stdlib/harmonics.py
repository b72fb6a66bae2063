# Spherical harmonics are orthonormal, and have tiny-cuda-nn's order and signs.
# RUN: %python %s %t

import numpy as np
from harness import close, run, source

# This quadrature is exact for the products of six bands.
heights, weights = np.polynomial.legendre.leggauss(8)
z, angle = (grid.ravel() for grid in np.meshgrid(heights, np.arange(16) * np.pi / 8))
area = np.tile(weights, 16) * np.pi / 8
x, y = np.sqrt(1 - z * z) * [np.cos(angle), np.sin(angle)]

program = source("import harmonics\nkernel f(d: vec3) { return harmonics(d, bands: 6) }")
values = run(program, "f", d=np.stack([x, y, z], 1))["result"]

close(values.T @ (area[:, None] * values), np.eye(36))
close(values[:, 1:4], np.sqrt(3 / (4 * np.pi)) * np.stack([-y, z, -x], 1))
close(values[:, 4], np.sqrt(15 / (4 * np.pi)) * x * y)
close(values[:, 15], np.sqrt(35 / (32 * np.pi)) * x * (3 * y * y - x * x))
