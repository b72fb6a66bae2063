"""What the tests of the gallery's models share."""

import fnmatch
import subprocess

from harness import EXAMPLES, phasec, read_model, write_model

SMALL_NERF = {"octaves": 3, "width": 24, "depth": 2, "rays": 32, "rate": 2e-2}
TWO_PASSES = {"coarse_samples": 8, "fine_samples": 6}


def defines(constants):
    return [f"-D{name}={value}" for name, value in constants.items()]


def draw(name, file="spheres", kernel="render"):
    """Makes a small data set, and returns the options that name it."""
    words = ["--kernel", kernel, "--orbit=40", "--size=24x24", "--dataset", "-o", name]
    phasec("render", EXAMPLES / f"{file}.phase", *words)
    return ["--data", name]


def check_gradients(name, constants):
    words = ["phasec", "check", EXAMPLES / f"{name}.phase", "--gradients", "--target=cpu"]
    done = subprocess.run(
        [*words, "--items=3", *defines(constants)], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0 and "warning" not in done.stderr, done.stderr
    assert "finite differences agree" in done.stdout + done.stderr


def smooth_loss(report):
    """One step's loss is noisy, so this is the moving average of the error where there is one."""
    return report["loss"] if report["train_psnr"] is None else 10 ** (-report["train_psnr"] / 10)


def learn(name, options, steps, constants, fall=0.5):
    """Checks an example's gradients and that its loss falls, and leaves its model under `name`."""
    check_gradients(name, constants)
    words = ["train", EXAMPLES / f"{name}.phase", *options, *defines(constants), "-o", name]
    first, last = (smooth_loss(phasec(*words, "--steps", count)) for count in (10, steps))
    assert last < fall * first, f"{name}'s loss went from {first} to {last}"


def resumed(name, options, steps, fills):
    """The tensors after more steps from rest. `fills` first sets those that its keys match."""
    tensors, metadata = read_model(name)
    for pattern, value in ({"*.moment": 0} | fills).items():
        keys = fnmatch.filter(tensors, pattern)
        assert keys, f"{name} has no tensor {pattern}"
        for key in keys:
            tensors[key][:] = value
    words = ["train", EXAMPLES / f"{name}.phase", *options, "--resume", "--steps", steps]
    phasec(*words, "-o", write_model("resumed", tensors, metadata))
    return read_model("resumed")[0]


def psnr(model, *options):
    return phasec("eval", model, *options)["psnr"]
