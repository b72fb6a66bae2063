#!/usr/bin/env python3
"""Times the Python package: the host's time for a call, and the hashgrid case."""

import argparse
import functools
import itertools
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import phasec
import phasec.tcnn
import phasec.torch
import torch
import torch.nn.functional as F
from peers import INPUT_SETS, median_microseconds
from phasec._program import Program
from phasec._runner import Runner, open_device

HASHGRID = Path(__file__).resolve().parents[2] / "examples/bench/hashgrid.phase"
SMALL = "import nn\nlet net = Mlp([3, 16, 4])\nkernel f(x: vec3) { return net(x) }"


def time_rounds(work: Callable[[], object], device: str, calls: int) -> float:
    """Microseconds a call: the median of nine rounds, each round to the end of its work."""
    rounds = []
    for _ in range(10):
        began = time.perf_counter()
        for _ in range(calls):
            work()
        if device == "cuda":
            torch.cuda.synchronize()
        rounds.append(1e6 * (time.perf_counter() - began) / calls)
    return statistics.median(rounds[1:])


def show(name: str, microseconds: float) -> None:
    print(f"{name:<68}{microseconds:8.1f} us", flush=True)


def time_calls(device: str, calls: int) -> None:
    wall_microseconds = functools.partial(time_rounds, device=device, calls=calls)
    x = torch.rand(128, 3, device=device)
    model, module = phasec.compile(SMALL, device=device), phasec.torch.Module(SMALL, device=device)
    network = phasec.tcnn.Network(3, 4, {"n_neurons": 16, "n_hidden_layers": 1}, device=device)
    layers = [torch.nn.Linear(3, 16, False), torch.nn.ReLU(), torch.nn.Linear(16, 4, False)]
    modules = {"Module": module, "tcnn.Network": network}
    modules["nn.Sequential"] = torch.nn.Sequential(*layers).to(device)
    modules["one nn.Linear"] = layers[0]
    show("128 items: a model's kernel", wall_microseconds(lambda: model.f(x)))
    for name, each in modules.items():
        for records in False, True:
            with torch.set_grad_enabled(records):
                call = wall_microseconds(lambda: each(x))  # noqa: B023
            show(f"128 items: {name}, {'recording' if records else 'no_grad'}", call)
    for threads, where in (True, ""), (False, " on one thread"):
        with torch.autograd.set_multithreading_enabled(threads):
            for name, each in modules.items():
                ones = torch.ones_like(each(x))
                both = wall_microseconds(lambda: each(x).backward(ones))  # noqa: B023
                show(f"128 items: {name}, both passes{where}", both)


def captured(work: Callable[..., object], *rows: torch.Tensor) -> torch.cuda.CUDAGraph:
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        work(*rows)
    return graph


def time_hashgrid(device: str, items: int, seconds: float) -> None:
    inputs = [torch.rand(INPUT_SETS, items, width, device=device) for width in (3, 4)]
    sets = itertools.cycle(zip(*inputs, strict=True))

    def measure(name: str, work: Callable[[torch.Tensor, torch.Tensor], object]) -> None:
        show(f"hashgrid: {name}", median_microseconds(lambda: work(*next(sets)), device, seconds))

    # A train block that is called adds up its gradients, and neither clears nor applies them.
    request = Program.of(HASHGRID, None, gpu=device == "cuda").request([])
    request.add_entry("fit", steps=False)
    native, losses = Runner(open_device(device), request), torch.empty(items, device=device)
    native.run("@init")
    measure(
        "native forward and backward",
        lambda *rows: native.run("fit", items, [each.data_ptr() for each in (*rows, losses)]),
    )
    model = phasec.compile(HASHGRID, device=device)
    measure("native step", model.fit)
    measure("native inference", lambda x, _: model.infer(x))

    module = phasec.torch.Module(HASHGRID, "fit", device=device)
    optimizer = torch.optim.Adam(module.parameters(), fused=True)

    ones = torch.ones_like(losses)

    def fused(x: torch.Tensor, target: torch.Tensor) -> None:
        optimizer.zero_grad()
        module(x, target).backward(ones)

    def apart(x: torch.Tensor, target: torch.Tensor) -> None:
        optimizer.zero_grad()
        F.mse_loss(module.call("infer", x).float(), target, reduction="sum").backward()

    def step(x: torch.Tensor, target: torch.Tensor) -> None:
        fused(x, target)
        optimizer.step()

    for threads, where in (True, "Module"), (False, "Module on one thread"):
        with torch.autograd.set_multithreading_enabled(threads):
            measure(f"{where}, both passes, the loss in Phase", fused)
            measure(f"{where}, both passes, the loss in PyTorch", apart)
            measure(f"{where}, a step with PyTorch's fused Adam", step)
    graphed = {"the loss in Phase": fused, "the loss in PyTorch": apart} if device == "cuda" else {}
    for name, work in graphed.items():
        replays = itertools.cycle([captured(work, *rows) for rows in zip(*inputs, strict=True)])
        measure(f"Module in CUDA graphs, both passes, {name}", lambda *_: next(replays).replay())  # noqa: B023
    with torch.no_grad():
        measure("Module inference", lambda x, _: module.call("infer", x))
        with module.frozen():
            measure("Module inference, frozen", lambda x, _: module.call("infer", x))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--calls", type=int, default=200, help="in a round of small calls")
    parser.add_argument("--items", type=int, default=1 << 18, help="of the hashgrid case")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each of its timings")
    options = parser.parse_args()
    name = torch.cuda.get_device_name() if options.device == "cuda" else "The CPU"
    print(name, "with PyTorch", torch.__version__)
    time_calls(options.device, options.calls)
    time_hashgrid(options.device, options.items, options.seconds)


if __name__ == "__main__":
    main()
