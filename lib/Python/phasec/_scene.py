"""What a model does with whole data sets and pictures, in the data's own coordinates."""

import statistics
from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from phasec import _core
from phasec._cameras import Camera, Transform, corners_of, transform_of, whole_number
from phasec._dataset import Data, dataset_of
from phasec._kernel import Kernel
from phasec._messages import listen
from phasec._program import (
    BACKGROUND,
    PROGRESS,
    SEED,
    HostArray,
    Program,
    Source,
    path_of,
    to_numpy,
)
from phasec._signature import results_type
from phasec._tensors import Shared, Tensors
from phasec._training import Callback, History, Run, check_seconds, open_bar, open_board
from phasec._view import View, watch


class Mesh(NamedTuple):
    vertices: HostArray
    triangles: HostArray
    colors: HostArray | None
    """For each vertex, from 0 to 1."""


def _count(name: str, value: int | None, least: int, most: int) -> int | None:
    return None if value is None else whole_number(name, value, least, most)


def _name(kernel: str | None) -> str:
    if not isinstance(kernel, str | None):
        raise TypeError(f"`kernel` must be a name, not {kernel!r:.60}")
    return kernel or ""


class Scene:
    """The part of `Model` that the commands `train`, `eval`, `render`, `mesh` and `export` share."""

    kernels: dict[str, Kernel]
    tensors: Tensors
    """Every param, state and extern."""
    transform: Transform
    """From the coordinates of its training data to the unit cube."""
    history: History
    """Of the last call of `train`, also if that was interrupted."""
    _program: Program
    _shared: Shared
    _view: View | None = None

    def _describe(self, program: Program) -> None:
        raise NotImplementedError

    def _recompile(self, program: Program) -> None:
        raise NotImplementedError

    def _write(self, arrays: Mapping[str, HostArray]) -> None:
        for name, array in arrays.items():
            if name in self.tensors:
                self.tensors[name] = array

    def _current(self) -> Program:
        """As a file of the model would now hold it."""
        externs = {name: self.tensors[name] for name in (SEED, PROGRESS, BACKGROUND)}
        program = self._program.with_externs(externs)
        # Nobody has timed the steps that were taken one by one.
        untimed = {"phasec.seconds": "0"} if self._shared.steps.queued else {}
        return Program({**program.metadata, **untimed})

    def _subject(self, listener: _core.Listener) -> _core.Subject:
        shared, metadata = self._shared, self._current().metadata
        return _core.Subject(shared.runner.native, metadata, shared.supplied(), listener)

    def _on_white(self, background: str | None) -> bool:
        if background is None:
            own = self.tensors[BACKGROUND].tolist()
            if own not in ([0, 0, 0], [1, 1, 1]):
                raise ValueError(f"the model's background is {own}; give 'black' or 'white'")
            return bool(own[0])
        if not isinstance(background, str) or background not in ("black", "white"):
            raise ValueError(f"`background` must be 'black' or 'white', not {background!r:.60}")
        return background == "white"

    def _adopt(self, training: _core.Training) -> None:
        program, shared = Program(training.metadata), self._shared
        if program.differs_from(self._program):
            self._recompile(program)
        training.give(shared.runner.native)
        shared.is_stale, shared.assigned, shared.steps.queued = False, None, 0
        shared.steps.restart()
        externs = program.first_externs(None, trained=True)
        if externs[SEED] != self.tensors[SEED]:
            self._write({SEED: externs[SEED]})
        if transform_of(program) != transform_of(self._program):
            shared.painters.clear()
        self._write({name: externs[name] for name in (PROGRESS, BACKGROUND)})
        self._describe(program)

    def train(
        self,
        data: Data | None = None,
        *,
        steps: int | None = None,
        seconds: float | None = None,
        callback: Callback | None = None,
        every: int | None = None,
        output: Source | None = None,
        checkpoint: float | None = None,
        resume: bool = False,
        overwrite: bool = False,
        kernel: str | None = None,
        background: str | None = None,
        items: int | None = None,
        eval_every: float | None = None,
        non_finite: str | None = None,
        data_memory: int | None = None,
        seed: int | None = None,
        deterministic: bool | None = None,
        tensorboard: Any = None,
        bar: bool = True,
    ) -> History:
        """Trains as `phasec train` does, for `steps` or `seconds`; by default for 60 seconds.

        `callback` is given a `Reading` four times a second, or after `every` steps, and may use
        the model. It can return False to stop, or a dict of further metrics. `output` is the model
        file, which gets a checkpoint every `checkpoint` seconds; `resume` starts from that file.
        `tensorboard` is a folder, or a writer with `add_scalar`. The result has a list for each
        metric. After Ctrl-C the model keeps and saves what it has learned, and then that is raised.
        """
        if steps is not None and seconds is not None:
            raise ValueError("`steps` and `seconds` exclude each other")
        if output is None and (resume or checkpoint is not None):
            raise ValueError("`resume` and `checkpoint` need `output`, the path of the model file")
        if not (callback is None or callable(callback)):
            raise TypeError(f"`callback` must be a function, not {callback!r:.60}")
        steps, every = _count("steps", steps, 0, 10**9), _count("every", every, 1, 10**9)
        seconds = check_seconds("seconds", 60 if seconds is None else seconds)
        assigned = self._shared.assigned
        settings = _core.Settings(
            _name(kernel),
            "" if output is None else path_of("`output`", output),
            steps,
            seconds,
            None if checkpoint is None else check_seconds("checkpoint", checkpoint),
            _count("items", items, 1, 1 << 30),
            _count("seed", seed, 0, (1 << 32) - 1),
            None if deterministic is None else bool(deterministic),
            None if resume and background is None else self._on_white(background),
            bool(resume),
            bool(overwrite),
            None if assigned is None else sorted(assigned),
        )
        given = _core.Data()
        if data is not None:
            data = dataset_of(data)
            if data._is_held_out:
                raise ValueError("the held-out views are for scoring; train on the data set itself")
            given = data._native(held_out=False)
        if eval_every is not None:
            given.score_interval = check_seconds("eval_every", eval_every)
        if data_memory is not None:
            given.device_bytes = whole_number("data_memory", data_memory, 1, 1 << 30) << 20
        if non_finite is not None:
            if not isinstance(non_finite, str) or non_finite not in ("drop", "keep"):
                raise ValueError(f"`non_finite` must be 'drop' or 'keep', not {non_finite!r:.60}")
            given.non_finite = _core.NonFinite[non_finite]
        listener = _core.Listener()
        with open_board(tensorboard) as board:
            native = listen(
                lambda _: _core.Training(
                    self._subject(listener), given, settings, bool(self._view)
                ),
                listener,
            )
            run = Run(native, listener, self._shared, lambda: self._adopt(native), board)
            self.history = run.history
            with watch(self._view, native, self._subject), open_bar(bar, steps, seconds) as shown:
                run.train(shown, steps is not None, callback, every)
        return run.history

    def evaluate(
        self, data: Data, *, kernel: str | None = None, background: str | None = None
    ) -> dict[str, Any]:
        """As `phasec eval --json`: `psnr`, `ssim` and `scores` of the held-out views, or a mesh's `iou`."""
        given, name = dataset_of(data)._native(held_out=True), _name(kernel)
        if given.form == "a mesh":
            is_new = self._shared.assigned is not None
            return {"iou": listen(lambda x: self._subject(x).evaluate_volume(given, name, is_new))}
        if given.form != "views":
            raise ValueError(f"only images or a mesh can be scored, and not {given.form}")
        white = self._on_white(background)
        rows = listen(lambda x: self._subject(x).evaluate_views(given, name, white))
        return {
            "psnr": statistics.fmean(row[1] for row in rows),
            "ssim": statistics.fmean(row[2] for row in rows),
            "scores": [dict(zip(("image", "psnr", "ssim"), row, strict=True)) for row in rows],
        }

    def render(self, /, *args: Any, **kwargs: Any) -> Any:
        """`render(camera, kernel=None, background=None)` draws a picture.

        It gives a named tuple of the kernel's results as f32 `[height, width, ...]`, with `depth`
        in the data's units. With other arguments, it is a call of the kernel `render`.
        """
        if "render" in self.kernels and not any(
            isinstance(first, Camera) for first in (*args[:1], kwargs.get("camera"))
        ):
            return self.kernels["render"](*args, **kwargs)
        return self._draw(*args, **kwargs)

    def _draw(
        self, camera: Camera, kernel: str | None = None, background: str | None = None
    ) -> Any:
        if not isinstance(camera, Camera):
            raise TypeError(f"`camera` must be a phasec.Camera, not {camera!r:.60}")
        painters, name = self._shared.painters, _name(kernel)
        if name not in painters:
            painters[name] = listen(lambda x: _core.Painter(self._subject(x), name))
        images = painters[name].draw(camera._native(), self._on_white(background))
        labels = tuple(label.replace(".", "_") for label, _ in images)
        return results_type(labels)(*(to_numpy(image) for _, image in images))

    def view(
        self,
        data: Data | None = None,
        *,
        kernel: str | None = None,
        host: str | None = None,
        port: int | None = None,
        path: Source | None = None,
        overwrite: bool = False,
        height: int = 560,
    ) -> View:
        """Starts the viewer of `phasec view`, in the place of any that the model has.

        It shows in a notebook, `height` pixels tall, and follows the model as that is trained.
        `data` gives it the training cameras, and `path` is the file for its camera path.
        """
        if not isinstance(host, str | None):
            raise TypeError(f"`host` must be an address or a name, not {host!r:.60}")
        settings = _core.ViewSettings(
            host or "",
            _count("port", port, 0, 65535),
            _name(kernel),
            "" if path is None else path_of("`path`", path),
            bool(overwrite),
        )
        height = whole_number("height", height, 1, 10000)
        photos = None if data is None else dataset_of(data)._native(held_out=False)
        if photos is not None and photos.form != "views":
            raise ValueError(f"only images can be shown beside a model, and not {photos.form}")
        if self._view:
            self._view.close()
        self._view = View(settings, photos, self._subject, height)
        return self._view

    def orbit(self, count: int) -> list[Camera]:
        """The cameras of `phasec render --orbit`."""
        cameras = self._subject(_core.Listener()).orbit(whole_number("count", count, 1, 10**6))
        return [Camera._of(camera) for camera in cameras]

    def mesh(
        self,
        path: Source | None = None,
        *,
        resolution: int | None = None,
        crop: ArrayLike | None = None,
        islands: int | None = None,
        upright: bool = False,
        kernel: str | None = None,
        overwrite: bool = False,
    ) -> Mesh:
        """Extracts the surface as `phasec mesh` does, and writes it if there is a path."""
        file = "" if path is None else path_of("`path`", path), bool(overwrite)
        sizes = _count("resolution", resolution, 2, 2048), _count("islands", islands, 0, 100)
        options = *file, _name(kernel), corners_of("crop", crop), *sizes, bool(upright)
        arrays = listen(lambda x: self._subject(x).mesh(*options))
        vertices, triangles, colors = map(to_numpy, arrays)
        return Mesh(vertices, triangles, colors if len(colors) else None)

    def export(
        self,
        path: Source,
        *,
        crop: ArrayLike | None = None,
        upright: bool = False,
        overwrite: bool = False,
    ) -> int:
        """Writes the model's splats as `phasec export` does, and gives their number."""
        options = path_of("`path`", path), bool(overwrite), corners_of("crop", crop), bool(upright)
        return listen(lambda x: self._subject(x).export(*options))
