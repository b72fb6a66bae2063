"""Decides when a pass can use the f16 copies of the weights that an earlier pass made."""

import torch

Addresses = list[tuple[int, int]]


class Copies:
    """Equal modules share one set, and a write through `.data` leaves no trace. So a pass makes
    them anew, unless it is the backward pass of the call that made them, or its module is frozen.

    An address alone says nothing, since another tensor may have been given the same memory.
    """

    def __init__(self, exist: bool, place: torch.device) -> None:
        self._exist, self._is_cuda = exist, place.type == "cuda"
        self._call: object = None
        # The addresses of a frozen module's tensors, and what keeps others from those.
        self._frozen: tuple[Addresses, object] | None = None
        # A graph may make them from other weights at any time, and be launched after any pass.
        self._captured = False

    def _begin(self, are_current: bool) -> bool:
        if self._is_cuda and torch._C._cuda_isCurrentStreamCapturing():
            self._captured = True
        if are_current and not self._captured:
            return False
        self._call = self._frozen = None
        return True

    def begin_forward(self, addresses: Addresses, frozen: bool) -> bool:
        """Whether the pass must make them."""
        held = self._frozen
        return self._exist and self._begin(frozen and held is not None and held[0] == addresses)

    def begin_backward(self, call: object) -> bool:
        return self._exist and self._begin(call is not None and call is self._call)

    def end(self, call: object, addresses: Addresses | None = None, frozen: object = None) -> None:
        """Notes whose they now are. `frozen` holds the tensors, if their module is frozen."""
        self._call = call
        if self._exist and addresses and frozen:
            self._frozen = addresses, frozen

    def thaw(self) -> None:
        self._frozen = None
