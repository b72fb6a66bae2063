# The programs that timings are gathered from still compile.
# RUN: %python %s %t

import itertools
import subprocess
import sys

from harness import EXAMPLES, source

sys.path.insert(0, str(EXAMPLES.parent / "tools" / "cost-model"))

import corpus

assert all(program.source for program in corpus.examples())
for program in itertools.islice(corpus.generated(), 14):
    subprocess.run(["phasec", "check", source(program.source)], check=True)
