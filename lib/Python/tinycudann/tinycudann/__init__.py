"""`phasec.tcnn` under tiny-cuda-nn's name, so that its clients run with no edit."""

from phasec.tcnn import *  # noqa: F403
from tinycudann import modules  # noqa: F401
