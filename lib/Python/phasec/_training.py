"""The loop of `Model.train`, and what it reports."""

import contextlib
import math
import numbers
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from phasec import _core
from phasec._messages import pass_on
from phasec._program import path_of
from phasec._tensors import Shared


class Reading(NamedTuple):
    """How a run stands."""

    step: int
    """Of the model's life."""
    seconds: float
    """Of this run, without its set-up, checkpoints and callbacks."""
    progress: float
    loss: float
    psnr: float
    """From the train block's smoothed `error`; NaN if it gives none."""
    items: int
    samples: int
    skipped_steps: int
    held_out_psnr: float
    """NaN unless held-out views were scored after this step."""
    metrics: dict[str, float]
    """The last step's means of the train block's further results."""


Callback = Callable[[Reading], object]
History = dict[str, list[float]]


def check_seconds(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"`{name}` must be a number of seconds, not {value!r:.60}")
    if not 0 < float(value) < 1e9:
        raise ValueError(f"`{name}` must be a positive number of seconds, not {value}")
    return float(value)


@contextlib.contextmanager
def open_board(board: Any) -> Iterator[Any]:
    """A writer with `add_scalar`, or a new one for a folder."""
    if board is None or hasattr(board, "add_scalar"):
        yield board
        return
    folder = path_of("`tensorboard`", board)
    from tensorboard.summary import Writer  # type: ignore[import-untyped]

    os.makedirs(folder, exist_ok=True)
    with contextlib.closing(Writer(folder)) as writer:
        yield writer


class Run:
    """A trainer with tensors of its own, which go to the model for a callback and at the end."""

    def __init__(
        self,
        native: _core.Training,
        listener: _core.Listener,
        shared: Shared,
        adopt: Callable[[], None],
        board: Any,
    ) -> None:
        self._native, self._listener, self._shared = native, listener, shared
        self._adopt, self._board = adopt, board
        self.history: History = {name: [] for name in Reading._fields[:-1]}
        self._held_out_psnr = math.nan

    def _note(self, metrics: Mapping[str, Any], step: int) -> None:
        """Adds to the last row. Every column is as long as the others, with NaN where it has none."""
        rows = len(self.history["step"])
        for name, value in metrics.items():
            self.history.setdefault(name, [math.nan] * rows)[-1] = value
            if self._board is not None and name != "step" and not math.isnan(value):
                self._board.add_scalar(name, value, step)

    def _advance(self, most: int) -> tuple[int, Reading]:
        """Also gives the steps of this run."""
        try:
            now = self._native.advance(most)
        finally:
            pass_on(self._listener)
        row: dict[str, Any] = {
            "step": now.total_steps,
            "seconds": now.seconds,
            "progress": now.progress,
            "items": now.items,
            "samples": now.samples,
            "skipped_steps": now.skipped,
            **dict(now.columns),
        }
        for column in self.history.values():
            column.append(math.nan)
        self._note(row, now.total_steps)
        fields = {name: row[name] for name in Reading._fields[:-1]}
        return now.steps, Reading(**fields, metrics=dict(now.metrics))

    def _describe(self, reading: Reading) -> str:
        if not math.isnan(reading.held_out_psnr):
            self._held_out_psnr = reading.held_out_psnr
        scores = ("", reading.psnr), ("held out ", self._held_out_psnr)
        parts = [f"loss {reading.loss:.2e}"]
        parts += [f"{label}{psnr:.2f} dB" for label, psnr in scores if not math.isnan(psnr)]
        parts += [f"{name} {value:.3g}" for name, value in reading.metrics.items()]
        return ", ".join(parts)

    def _call(self, callback: Callback, reading: Reading) -> bool:
        """Whether to go on."""
        self._native.pause()
        self._adopt()
        writes = self._shared.writes
        try:
            answer = callback(reading)
        finally:
            if self._shared.writes != writes:
                self._native.receive(self._shared.runner.native)
            self._native.resume()
        if isinstance(answer, Mapping):
            self._note({str(name): float(value) for name, value in answer.items()}, reading.step)
        return answer is not False

    def _loop(self, bar: Any, by_steps: bool, callback: Callback | None, every: int | None) -> None:
        steps, goes_on = 0, True
        while goes_on and not self._native.is_done:
            if self._native.sits_out():
                continue
            steps, reading = self._advance(every - steps % every if every else 1 << 62)
            if bar is not None:
                bar.set_postfix_str(self._describe(reading), refresh=False)
                bar.update(min(steps if by_steps else reading.seconds, bar.total) - bar.n)
            if callback and (not every or steps % every == 0 or self._native.is_done):
                goes_on = self._call(callback, reading)

    def train(self, bar: Any, by_steps: bool, callback: Callback | None, every: int | None) -> None:
        """What has been learned is kept and saved, unless the trainer itself fails."""
        try:
            self._loop(bar, by_steps, callback, every)
        finally:
            if not self._native.has_failed:
                try:
                    self._native.finish()
                finally:
                    self._adopt()
                    pass_on(self._listener)


def open_bar(shown: bool, steps: int | None, seconds: float) -> Any:
    if not shown:
        return contextlib.nullcontext()
    from tqdm.auto import tqdm

    if steps is not None:
        return tqdm(total=steps, unit="step")
    return tqdm(total=seconds, bar_format="{l_bar}{bar}| {n:.1f}/{total:g} s{postfix}")
