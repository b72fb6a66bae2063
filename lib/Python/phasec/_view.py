"""The live viewer of a model, which shows inside a notebook."""

import atexit
import contextlib
import html
import os
import warnings
import weakref
from collections.abc import Callable, Iterator

from phasec import _core
from phasec._messages import listen

Subject = Callable[[_core.Listener], _core.Subject]


class View:
    """What `Model.view` gives. It serves until it is closed, or it and its model are gone."""

    url: str
    """With the token: whoever has it can see the model, and change its consts."""

    def __init__(
        self,
        settings: _core.ViewSettings,
        photos: _core.Data | None,
        subject: Subject,
        height: int,
    ) -> None:
        window = _core.Window(settings)
        self._window: _core.Window | None = window
        self.url, self._height, self._is_lent = window.url, height, False
        if photos is not None:
            listen(lambda _: window.load_photos(photos))
        listen(lambda listener: window.show(subject(listener)))
        # Its thread must not outlive the interpreter, nor the GPU's driver.
        atexit.register(_close, weakref.ref(self), os.getpid())

    def __repr__(self) -> str:
        return f"<phasec.View at {self.url}>" if self._window else "<phasec.View, closed>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return (
            f'<iframe src="{url}" title="phasec" '
            f'style="width: 100%; height: {self._height}px; border: 0"></iframe>'
            f'<a href="{url}" target="_blank" rel="noreferrer">Open in a tab</a>'
        )

    def __enter__(self) -> "View":
        return self

    def __exit__(self, *problem: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees its port. While the model trains, that happens when the run ends."""
        window, self._window = self._window, None
        if window and not self._is_lent:
            window.withdraw()


@contextlib.contextmanager
def watch(view: View | None, training: _core.Training, subject: Subject) -> Iterator[None]:
    """Lends a view to a trainer. Afterwards it shows the model again, as that then is."""
    if view is None or (window := view._window) is None or view._is_lent:
        yield
        return
    view._is_lent = True
    try:
        training.watch(window)
        yield
    finally:
        view._is_lent = False
        window.withdraw()
        try:
            if view._window:
                window.show(subject(_core.Listener()))
        except _core.Error as problem:
            view.close()
            warnings.warn(f"the view is closed: {problem}", stacklevel=4)


def _close(view: "weakref.ref[View]", process: int) -> None:
    if (alive := view()) and os.getpid() == process:
        alive.close()
