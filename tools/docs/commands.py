"""Checks a shell command without running it: whatever it names in the project must exist."""

import functools
import json
import re
import subprocess

from pages import ROOT


class Failure(Exception):
    pass


def shell(script: str, must_fail: bool = False) -> str:
    """Returns standard output and standard error together."""
    done = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )
    if done.returncode != int(must_fail):
        raise Failure(f"the exit status is {done.returncode}:\n{done.stdout}")
    return done.stdout


@functools.cache
def help_of(command: str) -> str:
    return shell(f"phasec {command} --help")


@functools.cache
def names_after() -> dict[str, set[str]]:
    """By a pattern of what precedes it in a command, what a name may be."""
    presets = json.loads((ROOT / "CMakePresets.json").read_text())
    package = json.loads((ROOT / "tools/editors/vscode/package.json").read_text())
    return {
        "cmake --preset": {each["name"] for each in presets["configurePresets"]},
        "cmake --build --preset": {each["name"] for each in presets["buildPresets"]},
        "ctest --preset": {each["name"] for each in presets["testPresets"]},
        "npm run": set(package["scripts"]),
    }


def check_options(command: str) -> None:
    """Of phasec, also under `python -m`, or of one of the project's scripts."""
    if match := re.search(r"(?:^| -m )phasec (?:([a-z]+)(?: |$)|\S+ )", command):
        known = help_of(match[1] or "file.phase")
    elif match := re.search(r"(?:^| )((?:examples|test|tools)/\S+\.(?:py|sh)) ", command):
        # A script may take its parser from a module beside it.
        script = ROOT / match[1]
        modules = re.findall(r"(?m)^from (\w+) import", script.read_text())
        files = [script, *(script.with_name(f"{module}.py") for module in modules)]
        known = "".join(file.read_text() for file in files if file.exists())
    else:
        return
    for option in re.findall(r"(?<= )--[a-z][a-z-]*", command[match.start() :]):
        if option != "--help" and not re.search(f"{option}(?![a-z-])", known):
            raise Failure(f"'{command}' has the unknown option {option}")


def check_names(command: str) -> None:
    command = command.split(" #")[0]
    for path in re.findall(r"(?<![\w/.])(?:\./)?((?:examples|lib|test|tools)/[\w./-]+)", command):
        if not re.search("[A-Z]{4}", path) and not list(ROOT.glob(f"{path}*")):
            raise Failure(f"there is no {path}")
    for before, known in names_after().items():
        for name in re.findall(f"{before} ([a-z][\\w-]*)", command):
            if name not in known:
                raise Failure(f"'{before}' takes no {name}")
    check_options(command)


def check_script(script: str) -> None:
    parsed = subprocess.run(["bash", "-n"], input=script, capture_output=True, text=True)
    if parsed.returncode:
        raise Failure(parsed.stderr)
    for command in script.splitlines():
        check_names(command)


def check_run_by(block: str, scripts: list[str]) -> None:
    """Each command starts a line of one of the scripts, which may give it further options."""
    text = "".join((ROOT / script).read_text() for script in scripts)
    for command in (line.split(" #")[0].strip() for line in block.splitlines()):
        if not re.search(f"(?m)^ *{re.escape(command)}( |$)", text):
            raise Failure(f"{' or '.join(scripts)} does not run '{command}'")
