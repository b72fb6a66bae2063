"""Runs and times a case's twin, on phasec's weights."""

import itertools
import statistics
import time
from collections.abc import Callable
from functools import partial

import architectures
import numpy as np
import torch
import twins
from cases import Run
from layers import Tensors, split_levels
from torch import Tensor

INPUT_SETS = 8
MODELS = twins.MODELS | architectures.MODELS


def version() -> str:
    return str(torch.__version__)


def median_microseconds(work: Callable[[], object], device: str, seconds: float) -> float:
    """As `phasec bench` times: on a GPU, by events around one run on each set of inputs."""

    def sample() -> float:
        if device == "cpu":
            began = time.perf_counter()
            work()
            return 1e6 * (time.perf_counter() - began)
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        work()
        start.record()
        for _ in range(INPUT_SETS):
            work()
        end.record()
        end.synchronize()
        return float(1e3 * start.elapsed_time(end) / INPUT_SETS)

    sample()
    samples: list[float] = []
    deadline = time.perf_counter() + seconds
    while len(samples) < 5 or time.perf_counter() < deadline:
        samples.append(sample())
    return statistics.median(samples)


class Peer:
    """A case's model, eager or compiled. On a GPU its products are in f16, as phasec's are."""

    def __init__(self, name: str, params: dict[str, np.ndarray], device: str, compiled: bool):
        self.model, self.device, self.compiled = MODELS[name], device, compiled
        weights = {key: torch.tensor(value, device=device) for key, value in params.items()}
        grid = (device == "cpu" and self.model.small_grid) or (16, 1 << 19, 2048)
        self.weights = {key: w.requires_grad_() for key, w in split_levels(weights, *grid).items()}

    def rounded(self) -> torch.autocast:
        return torch.autocast("cuda", torch.float16, enabled=self.device == "cuda")

    def infer(self, inputs: Tensors, training: bool = False) -> Tensor:
        with self.rounded():
            return self.model.forward(self.weights, inputs, training)

    def loss(self, inputs: Tensors, target: Tensor) -> Tensor:
        loss = self.model.loss(self.infer(inputs, training=True).float(), target)
        with self.rounded():
            return loss + self.model.penalty(self.weights, inputs) if self.model.penalty else loss

    def example(self, items: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
        """Random arguments, and the model's result."""
        inputs = self.model.draw(items, self.device)
        with torch.no_grad():
            result = self.infer(inputs).float().cpu().numpy()
        return {name: rows.cpu().numpy() for name, rows in inputs.items()}, result

    def time(self, run: Run, seconds: float) -> float:
        torch.compiler.reset()
        if self.device == "cuda":
            torch.cuda.reset_peak_memory_stats()
        build = partial(torch.compile, dynamic=False, disable=not self.compiled)
        sets = itertools.cycle([self.model.draw(run.items, self.device) for _ in range(INPUT_SETS)])
        if run.work == "inference":
            infer = build(self.infer)
            with torch.no_grad():
                return median_microseconds(lambda: infer(next(sets)), self.device, seconds)

        rows = twins.draw_rows(INPUT_SETS * run.items, self.model.outputs, self.device)
        targets = itertools.cycle(rows.chunk(INPUT_SETS))
        optimizer = torch.optim.Adam(self.weights.values(), lr=5e-4, fused=True)
        loss = build(self.loss)

        def step() -> None:
            optimizer.zero_grad()
            # A fixed scale keeps f16 gradients from vanishing. Adam's step does not depend on it.
            (1024 * loss(next(sets), next(targets))).backward()
            optimizer.step()

        return median_microseconds(step, self.device, seconds)

    def peak_bytes(self) -> int | None:
        """Of the last timing. PyTorch counts only a GPU's memory."""
        return torch.cuda.max_memory_allocated() if self.device == "cuda" else None
