"""Matches a call's arguments to a kernel's. `torch.compile` traces this code."""

import functools
from collections import namedtuple
from collections.abc import Mapping, Sequence
from typing import Any

from phasec import _core
from phasec._program import Spec

# The position of an array among the arguments, or a struct's members by name.
Tree = int | dict[str, "Tree"]


def _tree(labels: Sequence[tuple[int, str]]) -> dict[str, Tree]:
    groups: dict[str, list[tuple[int, str]]] = {}
    for position, label in labels:
        head, _, rest = label.partition(".")
        groups.setdefault(head, []).append((position, rest))
    return {head: _tree(group) if group[0][1] else group[0][0] for head, group in groups.items()}


@functools.cache
def results_type(fields: tuple[str, ...]) -> Any:
    """A named tuple that can be pickled, although it has no place in a module."""
    make: Any = namedtuple
    kind = make("Results", fields, rename=True)
    kind.__reduce__ = lambda self: (_make_results, (fields, tuple(self)))
    return kind


def _make_results(fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return results_type(fields)(*values)


class Signature:
    def __init__(self, program: _core.Program, specs: Sequence[Spec]) -> None:
        self.name = program.name
        self.arguments = [specs[i] for i in program.arguments]
        self.results = [specs[i] for i in program.results]
        self._labels = [spec.name for spec in self.arguments]
        self._tree = _tree(list(enumerate(self._labels)))
        self._has_structs = any("." in label for label in self._labels)
        fields = [spec.name.replace(".", "_") for spec in self.results]
        self._tuple = results_type(tuple(fields))

    def __str__(self) -> str:
        def listed(specs: Sequence[Spec]) -> str:
            return ", ".join(f"{s.name}: {s.dtype}{list(s.shape) or ''}" for s in specs)

        return f"{self.name}({listed(self.arguments)}) -> ({listed(self.results)})"

    def takes(self, name: str) -> bool:
        return name in self._tree

    def bind(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
        """One value for each label. A struct may also be given as its members, one by one."""
        is_flat = len(args) > len(self._tree) or not self._has_structs
        if is_flat and len(args) == len(self._labels) and not kwargs:
            return list(args)
        names = self._labels if is_flat else list(self._tree)
        if len(args) > len(names):
            raise TypeError(f"{self} takes {len(names)} arguments, not {len(args)}")
        values: dict[int, Any] = {}
        for name, value in [*zip(names, args, strict=False), *kwargs.items()]:
            if name in self._labels:
                self._assign(name, self._labels.index(name), value, values)
            elif name in self._tree:
                self._assign(name, self._tree[name], value, values)
            else:
                raise TypeError(f"{self} has no argument '{name}'")
        for position, label in enumerate(self._labels):
            if position not in values:
                raise TypeError(f"{self} needs the argument '{label}'")
        return [values[position] for position in range(len(self._labels))]

    def _assign(self, name: str, tree: Tree, value: Any, values: dict[int, Any]) -> None:
        if isinstance(tree, int):
            if tree in values:
                raise TypeError(f"{self} was given '{name}' twice")
            values[tree] = value
            return
        if isinstance(value, Mapping) and set(value) == set(tree):
            members = [value[member] for member in tree]
        elif all(not callable(getattr(value, member, len)) for member in tree):
            members = [getattr(value, member) for member in tree]
        elif isinstance(value, (tuple, list)) and len(value) == len(tree):
            members = list(value)
        else:
            raise TypeError(f"'{name}' must be a tuple, dict or object of {', '.join(tree)}")
        for (member, inner), part in zip(tree.items(), members, strict=True):
            self._assign(f"{name}.{member}", inner, part, values)

    def batch_shape(self, shapes: Sequence[Sequence[int]]) -> tuple[int, ...]:
        """The axes before the rows. Arguments share them, or have none and hold for all items."""
        batch: tuple[int, ...] = ()
        first = ""
        for spec, shape in zip(self.arguments, shapes, strict=True):
            axes = len(shape) - len(spec.shape)
            if axes < 0 or tuple(shape[axes:]) != spec.shape:
                wanted = ", ".join(["...", *map(str, spec.shape)])
                raise ValueError(
                    f"'{spec.name}' of '{self.name}' must have the shape [{wanted}], "
                    f"not {list(shape)}"
                )
            if axes and not batch:
                batch, first = tuple(shape[:axes]), spec.name
            elif axes and tuple(shape[:axes]) != batch:
                raise ValueError(
                    f"'{spec.name}' of '{self.name}' must have the shape {[*batch, *spec.shape]} "
                    f"to match '{first}', not {list(shape)}"
                )
        return batch

    def count_items(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> int:
        """For a kernel without arguments, which is told how many items to run."""
        items = kwargs.get("items")
        if args or len(kwargs) != 1 or not isinstance(items, int) or items < 0:
            raise TypeError(f"{self} takes only the number of its items, as items=N")
        return items

    def pack(self, results: Sequence[Any]) -> Any:
        return results[0] if len(results) == 1 else self._tuple(*results)
