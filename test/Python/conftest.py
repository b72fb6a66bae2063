"""Data that several files of tests share."""

import subprocess
import sys

import pytest
from helpers import EXAMPLES


@pytest.fixture(scope="session")
def spheres(tmp_path_factory):
    """A Blender-format data set of 14 small views, and 2 that are held out."""
    folder = tmp_path_factory.mktemp("data") / "spheres"
    words = ["render", EXAMPLES / "spheres.phase", "-Drays=1", "--orbit=16", "--size=24x24"]
    command = [sys.executable, "-m", "phasec", *words, "--dataset", "--device=cpu", "-o", folder]
    subprocess.run(command, check=True)
    return folder
