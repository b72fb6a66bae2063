"""Phase kernels as JAX functions, with a program's tensors as pytrees."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from phasec import _model
from phasec._arrays import from_numbers
from phasec._hosted import Hosted, choose_kernel, save_hosted
from phasec._jax_passes import Entry, run, run_natively
from phasec._launches import Lender, Slot
from phasec._program import (
    PROGRESS,
    SEED,
    Consts,
    Program,
    Source,
    Spec,
    check_progress,
    is_model_file,
    refuse_unsupplied,
)
from phasec._runner import Device, Runner, open_device, warn_of_cpu

__all__ = ["Module"]

Tree = Mapping[str, jax.Array]


def _choose_device(device: object) -> Device:
    if device is None:
        device = "cuda" if jax.default_backend() == "gpu" else "cpu"
        if device == "cpu" and open_device(None).is_gpu:
            warn_of_cpu(f"JAX {jax.__version__} does not use the GPU")
    return open_device(device)


def _convert(spec: Spec, value: Any) -> jax.Array:
    """Floats of any width are taken, and integers that keep their values."""
    if not isinstance(value, jax.Array):
        return jnp.asarray(from_numbers(spec.name, value, spec.dtype))
    is_float = jnp.issubdtype(value.dtype, jnp.floating)
    if value.dtype != spec.dtype and not (spec.is_float and (is_float or value.weak_type)):
        raise TypeError(f"'{spec.name}' must be {spec.dtype}, not {value.dtype}")
    return value.astype(spec.dtype)


class Module:
    """A program whose tensors the caller holds. The arguments are as for `phasec.torch.Module`.

    `params` and `state` have their first values, by path. The state has the externs too.
    """

    params: dict[str, jax.Array]
    state: dict[str, jax.Array]

    def __init__(
        self,
        source: Source,
        kernel: str | None = None,
        consts: Consts | None = None,
        device: object = None,
        seed: int | None = None,
        precision: str | None = None,
        externs: Mapping[str, Any] | None = None,
    ) -> None:
        self._home = home = _choose_device(device)
        if is_model_file(source):
            model = _model.load(
                source, consts, "cpu", kernels=[], seed=seed, precision=precision, externs=externs
            )
        else:
            program = Program.of(source, consts, home.is_gpu).with_precision(precision)
            model = _model.start(program, open_device("cpu"), [], seed or 0, externs)
        self._program = program = model._program
        self._kernel = choose_kernel(program, kernel)
        self._hosted = hosted = Hosted(program, self._kernel)
        self._slots = [Slot(spec, {spec.name: 0}) for spec in hosted.specs]
        self._entries = {
            (name, training): Entry(home, program, outline, name, self._slots, training)
            for training, outline in hosted.outlines.items()
            for name in hosted.kernels
        }
        self._updaters: dict[str, Runner] = {}
        self._update = jax.jit(self._run_updates)

        served = program.served() if is_model_file(source) else {}
        place = jax.devices("gpu")[int(home.place[5:])] if home.is_gpu else jax.devices("cpu")[0]
        self.params, self.state = {}, {}
        for spec in hosted.specs:
            if not spec.must_be_supplied or spec.name in (externs or {}):
                array = model.tensors[served.get(spec.name, spec.name)].reshape(spec.shape)
                tree = self.params if spec.role == "param" else self.state
                tree[spec.name] = jax.device_put(array, place)

    def __repr__(self) -> str:
        return f"<phasec.jax.Module {self._entries[self._kernel, False].signature}>"

    @property
    def source(self) -> str:
        return self._program.text

    def _find(self, reader: str, spec: Spec, params: Tree, state: Tree) -> jax.Array:
        tree, label = (params, "params") if spec.role == "param" else (state, "state")
        if not isinstance(tree, Mapping):
            raise TypeError(
                f"`{label}` must be a dict like module.{label}, not {type(tree).__name__}"
            )
        if spec.name not in tree and spec.must_be_supplied:
            refuse_unsupplied(reader, [spec.name], "put it in the state as '{}'")
        if spec.name not in tree:
            raise KeyError(f"`{label}` lacks '{spec.name}'")
        array = _convert(spec, tree[spec.name])
        spec.check(spec.dtype, array.shape)
        return array

    def __call__(self, params: Tree, /, *args: Any, **kwargs: Any) -> Any:
        """Runs the kernel for inference, with the first state."""
        return self.bind(params)(*args, **kwargs)

    def bind(
        self,
        params: Tree,
        state: Tree | None = None,
        *,
        key: jax.Array | None = None,
        kernel: str | None = None,
    ) -> Callable[..., Any]:
        """A kernel as a function of its arguments.

        With a `key`, it runs as in training: `is_inference()` is false, and `random` follows the key.
        """
        entry = self._entries.get((kernel or self._kernel, key is not None))
        if entry is None:
            raise ValueError(f"`kernel` must be one of {self._hosted.kernels}, not {kernel!r}")
        signature, state = entry.signature, self.state if state is None else state
        if key is not None and entry.is_random:
            state = {**state, SEED: jax.random.bits(key, dtype=jnp.uint32)}
        tensors = [self._find(signature.name, slot.spec, params, state) for slot in entry.slots]

        def call(*args: Any, **kwargs: Any) -> Any:
            values, specs = [], signature.arguments
            if specs:
                values = [_convert(s, x) for s, x in zip(specs, signature.bind(args, kwargs))]
                batch = signature.batch_shape([value.shape for value in values])
            else:
                batch = (signature.count_items(args, kwargs),)
            items = math.prod(batch)
            rows = [
                jnp.broadcast_to(x, batch + spec.shape).reshape(items, *spec.shape)
                for spec, x in zip(specs, values)
            ]
            results = zip(signature.results, run(entry, items, rows + tensors))
            return signature.pack([x.reshape(batch + spec.shape) for spec, x in results])

        return call

    def update(
        self, params: Tree, state: Tree, progress: float | jax.Array | None = None
    ) -> tuple[dict[str, jax.Array], dict[str, jax.Array]]:
        """Runs the program's update blocks and counts a step. Gives the new params and state.

        `progress` is the part of the training that is done, from 0 to 1.
        """
        if progress is not None and not isinstance(progress, jax.Array):
            progress = check_progress(progress)
        if progress is not None and PROGRESS in state:
            state = {**state, PROGRESS: jnp.asarray(progress, jnp.float32)}
        tensors = {
            spec.name: self._find("@update", spec, params, state)
            for spec in self._hosted.specs
            if not spec.must_be_supplied or spec.name in self._hosted.read_by_updates
        }
        new = self._update(tensors)
        return {k: new.get(k, x) for k, x in params.items()}, {
            k: new.get(k, x) for k, x in state.items()
        }

    def _updater(self, device: Device) -> Runner:
        if device.name not in self._updaters:
            self._updaters[device.name] = Runner(device, self._program.host_request(updates=True))
        return self._updaters[device.name]

    def _run_updates(self, tensors: Tree) -> dict[str, jax.Array]:
        """Gives the tensors that were written."""
        runner = self._updater(self._home)
        written = {
            runner.specs[i].name for i in runner.plan.buffers_used(runner.programs["@update"], True)
        }
        # The f16 copies of all tensors are made, even of an extern that only a kernel reads.
        arrays = {
            s.name: tensors[s.name] if s.name in tensors else jnp.zeros(s.shape, s.dtype)
            for s in self._hosted.specs
        }
        slots = sorted(self._slots, key=lambda slot: slot.spec.name in written)
        names = [slot.spec.name for slot in slots if slot.spec.name in written]
        ordered = [jax.lax.stop_gradient(arrays[slot.spec.name]) for slot in slots]

        def work(device: Device, stream: int, read: list[int], updated: list[int]) -> None:
            each = self._updater(device)
            each.run("@update", 0, (), Lender(each, enumerate(slots))(read + updated), True, stream)

        first = len(slots) - len(names)
        return dict(
            zip(names, run_natively(work, self._home, ordered[:first], [], ordered[first:]))
        )

    def save(self, path: Source, params: Tree, state: Tree | None = None) -> None:
        """Writes a model file, in which the source's own optimisers have not yet begun."""
        state = self.state if state is None else state
        specs = [spec for spec in self._hosted.specs if not spec.must_be_supplied]
        arrays = {s.name: np.asarray(self._find("save", s, params, state)) for s in specs}
        save_hosted(self._program, arrays, path)
