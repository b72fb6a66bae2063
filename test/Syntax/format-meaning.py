# However an example is laid out, formatting keeps its comments and its IR, and ends in one text.
# RUN: rm -rf %t && mkdir %t && %python %s %examples %t

import random
import re
import subprocess
import sys
from pathlib import Path

chance = random.Random(1)


def disarrange(line):
    code, slashes, comment = line.partition("//")
    if '"' not in line:
        code = re.sub(
            r" +|(?<=[(\[,])|(?=[)\],])", lambda _: chance.choice([" ", "   ", "\t"]), code
        )
    return chance.choice(["", " ", "\t\t"]) + code + slashes + comment + chance.choice(["", "  "])


def phasec(*words, text=None):
    return subprocess.run(
        ["phasec", *words], input=text, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


for number, example in enumerate(sorted(Path(sys.argv[1]).glob("*.phase"))):
    original = example.read_text()
    untidy = "\n".join(map(disarrange, original.split("\n")))
    tidy = phasec("fmt", "-", text=untidy)
    assert tidy == phasec("fmt", "-", text=original), example
    assert re.findall("//.*", tidy) == re.findall("//.*", original), example
    if number % 4 == 0:
        programs = set()
        for text in [untidy, tidy]:
            (path := Path(sys.argv[2], example.name)).write_text(text)
            programs.add(phasec(path, "--emit=phase"))
        assert len(programs) == 1, example
