"""How the processes that `torchrun` starts reach each other."""

import functools
import os
from collections.abc import Callable
from typing import Any

import torch
import torch.distributed as dist


class Group:
    """GPUs exchange tensors by NCCL, and CPUs by gloo."""

    def __init__(self) -> None:
        self.rank, self.size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        self._host: Any = None

    def join(self, device: str) -> int | None:
        """Gives the ordinal of this rank's GPU, if it is to use one."""
        if device.startswith("cuda:"):
            raise ValueError(f"each rank takes its own GPU, so give --device cuda, not {device}")
        if device != "cuda" and (device or not torch.cuda.is_available()):
            dist.init_process_group("gloo")
            return None
        ordinal, count = int(os.environ["LOCAL_RANK"]), torch.cuda.device_count()
        if ordinal >= count:
            raise ValueError(f"it needs GPU {ordinal}, and PyTorch finds {count} on this machine")
        torch.cuda.set_device(ordinal)
        dist.init_process_group("nccl", device_id=torch.device("cuda", ordinal))
        if self.size > 1:
            self._host = dist.new_group(backend="gloo")
        return ordinal

    def prepare(self, kind: str, memory: torch.Tensor, dtype: str) -> Callable[[], object]:
        """A function that makes one exchange in place, each time that it is called."""
        whole = memory.view(getattr(torch, dtype))
        if kind == "broadcast":
            return functools.partial(dist.broadcast, whole, 0)
        if kind in ("sum", "max"):
            return functools.partial(dist.all_reduce, whole, getattr(dist.ReduceOp, kind.upper()))
        own = whole.chunk(self.size)[self.rank]
        if kind == "sum_shards":
            return functools.partial(dist.reduce_scatter_tensor, own, whole)
        return functools.partial(dist.all_gather_into_tensor, whole, own)

    def agree(self, values: list[float]) -> list[float]:
        """The largest of each over the ranks. It does not wait for a GPU."""
        numbers = torch.tensor(values, dtype=torch.float64)
        dist.all_reduce(numbers, dist.ReduceOp.MAX, self._host)
        return numbers.tolist()

    def leave(self) -> None:
        if dist.is_initialized():
            dist.destroy_process_group()
