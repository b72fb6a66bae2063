"""Tells a module's extern that nobody has written from one that holds zeros on purpose."""

from torch import Tensor

_MARK = "_phasec_blank_version"


def _version(tensor: Tensor) -> int:
    return 0 if tensor.is_inference() else tensor._version


def mark_blank(tensor: Tensor, blank: bool = True) -> None:
    setattr(tensor, _MARK, _version(tensor) if blank else None)


def is_blank(tensor: Tensor) -> bool:
    """A write through `.data` shows only in the values. Those are looked at until one is seen."""
    version = getattr(tensor, _MARK, None)
    if version is None:
        return False
    if version == _version(tensor) and (tensor.is_meta or not tensor.any()):
        return True
    mark_blank(tensor, False)
    return False
