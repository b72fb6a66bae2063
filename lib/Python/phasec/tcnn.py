"""tiny-cuda-nn's PyTorch interface: `import phasec.tcnn as tcnn`."""

import itertools
import warnings

import torch
from torch import Tensor, nn

from phasec._autograd import Base, call, choose_place
from phasec._functions import run_plainly
from phasec._launches import Slot
from phasec._passes import Entry, from_host, initial_values
from phasec._program import Program, Spec
from phasec._tcnn_source import Config, Json, Writer, check_count

__all__ = [
    "Encoding",
    "Module",
    "Network",
    "NetworkWithInputEncoding",
    "free_temporary_memory",
    "supports_jit_fusion",
]

MAX_WIDTH = 4096


def free_temporary_memory() -> None:
    """Does nothing: a module's scratch memory goes with the module."""


def supports_jit_fusion() -> bool:
    return True


class Module(Base):
    """All weights are in the one flat `params`. `source` is the Phase program that runs."""

    jit_fusion = True
    """Setting it changes nothing."""
    loss_scale = 1.0
    """Nor does this: the kernels choose their own scales."""

    def __init__(
        self,
        writer: Writer,
        body: list[str],
        outputs: int,
        seed: int,
        dtype: torch.dtype | None,
        device: object,
    ) -> None:
        super().__init__()
        if dtype not in (None, torch.float16, torch.float32):
            raise ValueError(f"dtype must be torch.float16 or torch.float32, not {dtype}")
        if writer.ignored:
            warnings.warn(
                f"these keys have no effect, here or in tiny-cuda-nn: {', '.join(writer.ignored)}",
                stacklevel=3,
            )
        self.n_input_dims, self.n_output_dims = writer.dims, outputs
        self.seed, self.dtype = seed, dtype or torch.float16
        self.source = writer.finish(body, outputs, "f32" if dtype is torch.float32 else "f16")

        *starts, size = itertools.accumulate((size for _, size in writer.params), initial=0)
        parts = {name: 4 * start for (name, _), start in zip(writer.params, starts, strict=True)}
        self._slot = Slot(Spec("params", "param", "float32", (size,)), parts)
        place, self._simulates = choose_place(device)
        self._describe()
        program = self._entries[None].program
        externs = {n: from_host(x) for n, x in program.first_externs(seed, trained=False).items()}
        self.params = nn.Parameter(
            initial_values(program, [self._slot], externs, place, self._simulates)[0]
        )

    def _describe(self) -> None:
        precision = "f32" if self.dtype is torch.float32 else "f16"
        program = Program.of(self.source, None, gpu=True).with_precision(precision)
        outline = program.host_request(["forward"]).outline()
        entry = Entry(program, outline, "forward", [self._slot], False, self._simulates)
        self._entries = {None: entry.shared()}

    def extra_repr(self) -> str:
        return (
            f"n_input_dims={self.n_input_dims}, n_output_dims={self.n_output_dims}, "
            f"seed={self.seed}, dtype={self.dtype}"
        )

    def forward(self, x: Tensor) -> Tensor:
        """From `[..., n_input_dims]`, of any float type, to `[..., n_output_dims]`."""
        if not isinstance(x, Tensor):
            raise TypeError(f"'x' must be a torch.Tensor, not {type(x).__name__}")
        if x.dtype is not torch.float32 and x.is_floating_point():
            x = x.float()
        # Without weights, it runs wherever its input is.
        params = self.params if self._slot.parts else self.params.to(x.device)
        params = params if params.dtype is torch.float32 else params.float()
        entry, place = self._entries[None], params.device
        result: Tensor | None = None
        if not torch.compiler.is_dynamo_compiling():
            result = run_plainly(entry, place, [x, params], self._frozen)
        return call(entry, (x,), {}, [params], place, self._frozen) if result is None else result


def _writer(n_input_dims: int) -> Writer:
    return Writer(check_count("n_input_dims", n_input_dims, 1, MAX_WIDTH))


class Encoding(Module):
    def __init__(
        self,
        n_input_dims: int,
        encoding_config: Json,
        seed: int = 1337,
        dtype: torch.dtype | None = None,
        *,
        device: object = None,
    ) -> None:
        writer = _writer(n_input_dims)
        code = writer.encoding(Config("encoding_config", encoding_config), 0, writer.dims)
        if not code.padded_width:
            raise ValueError("encoding_config gives no output")
        super().__init__(writer, [f"return {code}"], code.padded_width, seed, dtype, device)
        self.encoding_config = encoding_config


class NetworkWithInputEncoding(Module):
    def __init__(
        self,
        n_input_dims: int,
        n_output_dims: int,
        encoding_config: Json,
        network_config: Json,
        seed: int = 1337,
        *,
        dtype: torch.dtype | None = None,
        device: object = None,
    ) -> None:
        writer = _writer(n_input_dims)
        outputs = check_count("n_output_dims", n_output_dims, 1, MAX_WIDTH)
        code = writer.encoding(Config("encoding_config", encoding_config), 0, writer.dims)
        body = writer.network(Config("network_config", network_config), code, outputs)
        super().__init__(writer, body, outputs, seed, dtype, device)
        self.encoding_config, self.network_config = encoding_config, network_config


class Network(Module):
    def __init__(
        self,
        n_input_dims: int,
        n_output_dims: int,
        network_config: Json,
        seed: int = 1337,
        *,
        dtype: torch.dtype | None = None,
        device: object = None,
    ) -> None:
        writer = _writer(n_input_dims)
        outputs = check_count("n_output_dims", n_output_dims, 1, MAX_WIDTH)
        code = writer.encoding(Config("the input", {"otype": "Identity"}), 0, writer.dims)
        body = writer.network(Config("network_config", network_config), code, outputs)
        super().__init__(writer, body, outputs, seed, dtype, device)
        self.network_config = network_config
