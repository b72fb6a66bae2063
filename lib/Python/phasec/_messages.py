"""Runs the work of the native library, and passes on what it has to say."""

import logging
import os
import sys
import warnings
from collections.abc import Callable
from typing import TypeVar

from phasec import _core
from phasec._runner import interruptibly

T = TypeVar("T")


def pass_on(listener: _core.Listener) -> None:
    """Warnings name the first line outside the package, and notes go to the log "phasec"."""
    for is_warning, text in listener.take_messages():
        if not is_warning:
            logging.getLogger("phasec").info("%s", text)
            continue
        level, frame = 1, sys._getframe()
        while frame.f_back and frame.f_code.co_filename.startswith(os.path.dirname(__file__)):
            level, frame = level + 1, frame.f_back
        warnings.warn(text, stacklevel=level)


def listen(work: Callable[[_core.Listener], T], listener: _core.Listener | None = None) -> T:
    """Ctrl-C ends the wait, and tells the work to stop."""
    heard = listener or _core.Listener()
    try:
        return interruptibly(lambda: work(heard))
    except KeyboardInterrupt:
        heard.stop()
        raise
    finally:
        pass_on(heard)
