"""Where tiny-cuda-nn defines its classes. Some clients import them from here."""

from phasec.tcnn import *  # noqa: F403
