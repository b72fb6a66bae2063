"""Watches a run of training steps for those that are skipped, and for a `progress` left at 0."""

import warnings

from phasec import _core
from phasec._program import PROGRESS, to_numpy
from phasec._runner import Runner

# A reading waits for the device, so after the first two they are an interval apart.
FIRST_READINGS, INTERVAL = (16, 32), 64


def warn_of_still_progress(call: str, stacklevel: int) -> None:
    warnings.warn(
        f"the program follows `progress`, which is still 0 after {INTERVAL} steps; say how much "
        f"of the training is done, as in {call}progress=step / steps)",
        stacklevel=stacklevel + 1,
    )


class Steps:
    """The steps of a model's own train blocks."""

    COUNTERS = "training.step", "training.applied"

    def __init__(self, runner: Runner) -> None:
        self._runner, self.queued = runner, 0
        self._first = self._latest = (0, 0)

    def _scalar(self, name: str) -> float:
        value: float = to_numpy(self._runner.native.read(name)).item()
        return value

    def read(self) -> tuple[int, int]:
        """All the steps that the model has taken, and those of them that were skipped."""
        steps, applied = (int(self._scalar(name)) for name in self.COUNTERS)
        return steps, steps - applied

    def restart(self) -> None:
        """Earlier steps are not held against the run."""
        self._first = self._latest = self.read()

    def count(self, block: str, stream: int) -> None:
        """Notes that a step was queued, and now and then looks at the device."""
        self.queued += 1
        if self.queued % INTERVAL and self.queued not in FIRST_READINGS:
            return
        runner = self._runner
        if runner.native.is_capturing(stream):
            return
        self.check()
        if self.queued == INTERVAL and not self._scalar(PROGRESS):
            read = runner.plan.buffers_used(runner.programs[block], False)
            if any(runner.specs[i].name == PROGRESS for i in read):
                warn_of_still_progress(f"model.{block}(..., ", stacklevel=3)

    def check(self) -> None:
        """Raises if most steps since the start were skipped, or all of a whole interval."""
        if not self.queued:
            return
        now = self.read()
        steps, skipped = now[0] - self._latest[0], now[1] - self._latest[1]
        self._latest = now
        if not skipped == steps >= INTERVAL:
            steps, skipped = now[0] - self._first[0], now[1] - self._first[1]
        if 2 * skipped > steps > 0:
            self._first = now
            raise _core.Error(
                f"{skipped} of the last {steps} steps were skipped, since their gradients were not "
                "finite; look for a NaN or an infinity in the data, or for a log, sqrt or division "
                "out of range, which `phasec train --check-numerics` finds"
            )
