"""The cell magic and the example notebook, in a real IPython shell."""

import json

import pytest
from helpers import EXAMPLES

InteractiveShell = pytest.importorskip("IPython").InteractiveShell


@pytest.fixture
def shell(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    shell = InteractiveShell()
    shell.run_cell("%load_ext phasec").raise_error()
    return shell


def test_a_cell_becomes_a_model(shell):
    shell.push({"gain": 3})
    line = '%%phase model device="cpu", consts={"gain": gain}'
    shell.run_cell(f"{line}\nconst gain = 1\nkernel f(x: f32) {{ return gain * x }}").raise_error()
    assert shell.ev("model.f(2)") == 6


@pytest.mark.parametrize(
    "cell, message",
    [
        ("%%phase model\n\nkernel f() = gian", "source.phase:3:14: error: unknown name 'gian'"),
        ("%%phase\nkernel f() = 1", "write `%%phase NAME`"),
    ],
)
def test_a_fault_is_shown_without_a_traceback(shell, cell, message, capsys):
    assert not shell.run_cell(cell).success
    shown = "".join(capsys.readouterr())
    assert message in shown and "Traceback" not in shown


def test_the_example_notebook(shell, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib").use("Agg")
    monkeypatch.chdir(tmp_path)
    for cell in json.loads((EXAMPLES / "notebook.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            shell.run_cell("".join(cell["source"])).raise_error()
    assert shell.ev("history['held_out'][-1]") > 22
    radius = shell.ev("np.median(np.linalg.norm(mesh.vertices, axis=1))")
    assert radius == pytest.approx(0.75, abs=0.1) and (tmp_path / "ball.ply").exists()
