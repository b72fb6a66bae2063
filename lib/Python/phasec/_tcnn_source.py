"""Writes Phase source for tiny-cuda-nn's JSON, with its defaults, padding and parameter order."""

import difflib
import itertools
import math
import numbers
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Json = Mapping[str, Any]

# Matrices are padded to multiples of this.
ALIGNMENT = 16

ACTIVATIONS = {
    "None": "{}",
    "ReLU": "relu({})",
    "LeakyReLU": "leaky_relu({})",
    "SiLU": "silu({})",
    "Exponential": "exp({})",
    "Sine": "sin({})",
    "Sigmoid": "sigmoid({})",
    "Squareplus": "squareplus({}, sharpness: 10)",
    "Softplus": "softplus({}, sharpness: 10)",
    "Tanh": "tanh({})",
}
GRID_TYPES = {"Grid": "Hash", "HashGrid": "Hash", "TiledGrid": "Tiled", "DenseGrid": "Dense"}


def check_count(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if not low <= float(value) <= high or float(value) % 1:
        raise ValueError(f"{name} must be an integer from {low} to {high}, not {value}")
    return int(float(value))


class Config:
    """One JSON object. It notes the keys that are asked for, and tiny-cuda-nn ignores the others."""

    def __init__(self, path: str, values: object) -> None:
        if not isinstance(values, Mapping):
            raise TypeError(f"{path} must be a dict, not {type(values).__name__}")
        self.path, self.values = path, values
        self.known: list[str] = []

    def get(self, key: str, default: object) -> Any:
        self.known.append(key)
        return self.values.get(key, default)

    def count(self, key: str, default: int, low: int, high: int) -> int:
        return check_count(f"{self.path}['{key}']", self.get(key, default), low, high)

    def number(self, key: str, default: float) -> float:
        value = self.get(key, default)
        if not isinstance(value, numbers.Real) or not abs(float(value)) < 1e38:
            raise ValueError(f"{self.path}['{key}'] must be a finite number, not {value!r}")
        return float(value)

    def choice(self, key: str, default: str, choices: Iterable[str]) -> str:
        """Case does not matter."""
        value, names = self.get(key, default), {name.lower(): name for name in choices}
        if not isinstance(value, str) or value.lower() not in names:
            raise ValueError(
                f"{self.path}['{key}'] is {value!r}, and must be one of {', '.join(names.values())}"
            )
        return names[value.lower()]

    def ignored(self) -> list[str]:
        """The keys that nobody has asked for, each with the key that it may be a slip for."""
        found = []
        for key in self.values:
            if key not in self.known:
                absent = [known for known in self.known if known not in self.values]
                like = difflib.get_close_matches(str(key), absent, 1, 0.8)
                found.append(f"{self.path}[{key!r}]" + "".join(f" (not {k!r})" for k in like))
        return found


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


def _f32(value: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", value))[0]
    return rounded


@dataclass
class Code:
    """An encoding. `padding` values follow its own, or lead them."""

    expression: str
    width: int
    alignment: int = 1
    filler: int = 1
    pads_first: bool = False
    padding: int = 0
    # Of a composite, which has no expression of its own.
    parts: list["Code"] = field(default_factory=list)
    joiner: str = ""

    @property
    def padded_width(self) -> int:
        if not self.parts:
            return self.width + self.padding
        widths = [part.padded_width for part in self.parts]
        return widths[0] if self.joiner else sum(widths)

    def pad_to(self, width: int) -> None:
        """A concatenation pads its last part."""
        if not self.parts:
            self.padding = width - self.width
        elif self.joiner:
            for part in self.parts:
                part.pad_to(width)
        else:
            self.parts[-1].pad_to(width - self.padded_width + self.parts[-1].padded_width)

    def align(self, multiple: int) -> None:
        self.pad_to(_round_up(self.padded_width, math.lcm(multiple, self.alignment)))

    def pieces(self) -> list[str]:
        if self.joiner:
            return [f"({self.joiner.join(map(str, self.parts))})"]
        if self.parts:
            return [piece for part in self.parts for piece in part.pieces()]
        own = [self.expression] if self.width else []
        padding = [f"f32[{self.padding}]({self.filler})"] if self.padding else []
        return padding + own if self.pads_first else own + padding

    def __str__(self) -> str:
        pieces = self.pieces()
        return pieces[0] if len(pieces) == 1 else f"concat({', '.join(pieces)})"


class Writer:
    """Collects a program's declarations. `params` has each tensor's path and size, in order."""

    def __init__(self, dims: int) -> None:
        self.dims = dims
        self.imports: set[str] = set()
        self.declarations: list[str] = []
        self.params: list[tuple[str, int]] = []
        self.ignored: list[str] = []

    def encoding(self, config: Config, first: int, dims: int) -> Code:
        """Of the inputs from `first` on."""
        x = "x" if dims == self.dims else f"x[{first}..{first + dims}]"
        kind = _encoding_type(config)
        if kind in GRID_TYPES:
            code = self._grid(config, GRID_TYPES[kind], x, dims)
        elif kind == "Composite":
            code = self._composite(config, first, dims)
        elif kind in ("NRC", "OneBlobFrequency"):
            code = self._composite(_radiance_cache(config), first, dims)
        elif kind == "Empty":
            code = Code("", 0)
        elif kind == "Identity":
            scale, offset = config.number("scale", 1), config.number("offset", 0)
            code = Code(x if (scale, offset) == (1, 0) else f"({scale} * {x} + {offset})", dims)
        elif kind == "Frequency":
            octaves = config.count("n_frequencies", 12, 1, 24)
            self.imports.add("frequency")
            code = Code(f"frequency({x}, octaves: {octaves})", 2 * octaves * dims)
        elif kind == "TriangleWave":
            octaves = config.count("n_frequencies", 12, 1, 24)
            self.imports.add("tcnn")
            code = Code(f"triangle_wave({x}, octaves: {octaves})", octaves * dims)
        elif kind == "OneBlob":
            bins = config.count("n_bins", 16, 2, 1024)
            self.imports.add("tcnn")
            code = Code(f"one_blob({x}, bins: {bins})", bins * dims)
        else:
            if dims != 3:
                raise ValueError(f"{config.path}: SphericalHarmonics takes 3 inputs, not {dims}")
            bands = config.count("degree", 4, 1, 8)
            self.imports.add("harmonics")
            code = Code(f"harmonics(2 * {x} - 1, bands: {bands})", bands**2, pads_first=True)
        self.ignored += config.ignored()
        return code

    def _grid(self, config: Config, default_type: str, x: str, dims: int) -> Code:
        if dims > 7:
            raise ValueError(f"{config.path}: a grid takes from 1 to 7 inputs, not {dims}")
        kind = config.choice("type", default_type, ["Hash", "Tiled", "Dense"])
        features = config.count("n_features_per_level", 2, 1, 64)
        levels = config.count("n_levels", 16, 1, 128)
        for key in "n_features", "n_grid_features":
            if key in config.values:
                levels, rest = divmod(config.count(key, 0, 1, 128 * features), features)
                if rest or "n_levels" in config.values:
                    raise ValueError(
                        f"{config.path}['{key}'] must be a multiple of n_features_per_level, "
                        "and replaces n_levels"
                    )
        size = 1 << config.count("log2_hashmap_size", 19, 3, 30)
        base = config.count("base_resolution", 16, 1, 1 << 24)
        to_256 = _f32(math.exp(_f32(_f32(math.log(256 / base)) / max(levels - 1, 1))))
        growth = _f32(config.number("per_level_scale", to_256 if kind == "Dense" else 2))
        interpolation = config.choice(
            "interpolation", "Linear", ["Linear", "Smoothstep", "Nearest"]
        )
        config.choice("hash", "CoherentPrime", ["CoherentPrime"])
        for key in "stochastic_interpolation", "fixed_point_pos":
            if config.get(key, False):
                raise ValueError(f"{config.path}['{key}'] must be false")
        if growth <= 0 or math.log2(base) + (levels - 1) * math.log2(growth) >= 31:
            raise ValueError(
                f"{config.path}['per_level_scale'] must be positive, and keep the finest level's "
                f"resolution below 2^31, which {growth} does not"
            )

        # In f32, as tiny-cuda-nn has it: a last bit decides a level's size.
        octaves = _f32(math.log2(growth))
        scales = [_f32(_f32(_f32(2 ** _f32(i * octaves)) * base) - 1) for i in range(levels)]
        sides = [math.ceil(scale) + 1 for scale in scales]
        most = {"Hash": size, "Tiled": base**dims, "Dense": 1 << 31}[kind]
        entries = [min(_round_up(side**dims, 8), most) for side in sides]
        *offsets, rows = itertools.accumulate(entries, initial=0)
        if rows * features >= 1 << 31:
            raise ValueError(f"{config.path} has 2^31 parameters or more, which is too many")
        if kind == "Tiled":
            # A level whose vertices cannot be numbered in 32 bits reads only its first row.
            entries = [n if s**dims < 1 << 32 else 1 for n, s in zip(entries, sides, strict=True)]

        if sum(size for _, size in self.params) % 4:
            raise ValueError(f"{config.path} must follow a multiple of 4 parameters, to be aligned")

        name = f"grid{len(self.params)}"
        self.imports.add("tcnn")
        self.params.append((f"{name}.table", rows * features))
        self.declarations.append(
            f"let {name} = Grid(\n"
            f"    dims: {dims}, features: {features}, rows: {rows}, "
            f'hashed_size: {size if kind == "Hash" else 0}, interpolation: "{interpolation.lower()}",\n'
            f"    scales: [{', '.join(f'{scale:#.9g}' for scale in scales)}],\n"
            f"    sides: {sides},\n    offsets: {offsets},\n    entries: {entries})"
        )
        return Code(f"{name}({x})", levels * features, alignment=features, filler=0)

    def _composite(self, config: Config, first: int, dims: int) -> Code:
        reduction = config.choice("reduction", "Concatenation", ["Concatenation", "Sum", "Product"])
        nested = config.get("nested", None)
        if isinstance(nested, str) or not isinstance(nested, Sequence):
            raise TypeError(f"{config.path}['nested'] must be a list of encodings, not {nested!r}")
        configs = [Config(f"{config.path}['nested'][{i}]", each) for i, each in enumerate(nested)]
        # Real configurations leave stray keys in a part that gets no input.
        for each in configs:
            _encoding_type(each)
        parts = [
            self.encoding(each, first + start, count)
            for each, (start, count) in zip(configs, _divide(config, configs, dims), strict=True)
            if count
        ]
        if not parts:
            raise ValueError(f"{config.path}['nested'] encodes no input")
        alignment = math.lcm(*(part.alignment for part in parts))
        joiner = {"Concatenation": "", "Sum": " + ", "Product": " * "}[reduction]
        if joiner:
            if len(widths := {part.padded_width for part in parts}) > 1:
                raise ValueError(f"{config.path}: a {reduction} needs equal widths, not {widths}")
            for part in parts:
                part.align(alignment)
        else:
            # Each part begins at a multiple of its own alignment.
            before = 0
            for part, following in itertools.pairwise(parts):
                part.pad_to(_round_up(before + part.padded_width, following.alignment) - before)
                before += part.padded_width
        return Code("", 0, alignment, parts=parts, joiner=joiner)

    def network(self, config: Config, encoded: Code, outputs: int) -> list[str]:
        """The lines of the kernel's body. The matrices come before the encoding's tables."""
        config.choice("otype", "MLP", ["FullyFusedMLP", "CutlassMLP", "MLP", "MegakernelMLP"])
        neurons = config.count("n_neurons", 128, 8, 4096)
        if neurons % 8:
            raise ValueError(f"{config.path}['n_neurons'] must be a multiple of 8, not {neurons}")
        hidden = config.count("n_hidden_layers", 5, 0, 64)
        activation = config.choice("activation", "ReLU", ACTIVATIONS)
        last = config.choice("output_activation", "None", ACTIVATIONS)
        self.ignored += config.ignored()
        if "Squareplus" in (activation, last):
            self.imports.add("tcnn")

        encoded.align(ALIGNMENT)
        if not encoded.padded_width:
            raise ValueError("the encoding gives the network no input")
        widths = [encoded.padded_width, *[neurons] * hidden, _round_up(outputs, ALIGNMENT)]
        lines, matrices = [f"let h0 = {encoded}"], []
        for i, (fan_in, fan_out) in enumerate(itertools.pairwise(widths)):
            bound = math.sqrt(6 / (fan_in + fan_out))
            if activation == "Sine":
                bound = math.sqrt(6 / fan_in) if i else 30 / fan_in
            self.declarations.append(
                f"param weights{i}: f32[{fan_out}, {fan_in}] = uniform(-{bound:#.6g}, {bound:#.6g})"
            )
            matrices.append((f"weights{i}", fan_in * fan_out))
            product = f"weights{i} @ h{i}"
            if i < hidden:
                lines.append(f"let h{i + 1} = {ACTIVATIONS[activation].format(product)}")
            else:
                used = product if outputs == fan_out else f"({product})[..{outputs}]"
                lines.append(f"return {ACTIVATIONS[last].format(used)}")
        self.params[:0] = matrices
        return lines

    def finish(self, body: Sequence[str], outputs: int, element: str) -> str:
        kernel = [f"kernel forward(x: f32[{self.dims}]) -> {element}[{outputs}] {{"]
        kernel += [*(f"    {line}" for line in body), "}"]
        imports = [f"import {', '.join(sorted(self.imports))}"] if self.imports else []
        blocks = imports, self.declarations, kernel
        return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _encoding_type(config: Config) -> str:
    others = ["Composite", "Empty", "Frequency", "Identity", "OneBlob", "SphericalHarmonics"]
    others += ["TriangleWave", "NRC", "OneBlobFrequency"]
    return config.choice("otype", "OneBlob", [*GRID_TYPES, *others])


def _radiance_cache(config: Config) -> Config:
    """The composite that "NRC" stands for: a position, five bounded inputs, and the rest."""
    octaves, bins = config.count("n_frequencies", 12, 1, 24), config.count("n_bins", 4, 2, 1024)
    nested = [
        {"otype": "TriangleWave", "n_dims_to_encode": 3, "n_frequencies": octaves},
        {"otype": "OneBlob", "n_dims_to_encode": 5, "n_bins": bins},
        {"otype": "Identity"},
    ]
    return Config(config.path, {"nested": nested})


def _divide(whole: Config, parts: Sequence[Config], dims: int) -> list[tuple[int, int]]:
    """Each part's first input and their number. One may leave it out, and takes what remains."""
    counts = [part.count("n_dims_to_encode", 0, 0, dims) for part in parts]
    unsized = [i for i, part in enumerate(parts) if "n_dims_to_encode" not in part.values]
    if len(unsized) > (0 if any("dims_to_encode_begin" in p.values for p in parts) else 1):
        raise ValueError(f"{parts[unsized[-1]].path} needs 'n_dims_to_encode'")
    if unsized:
        counts[unsized[0]] = max(dims - sum(counts), 0)
    spans, start = [], 0
    for part, count in zip(parts, counts, strict=True):
        start = part.count("dims_to_encode_begin", start, 0, dims)
        if start + count > dims:
            raise ValueError(f"{whole.path}['nested'] encodes more than its {dims} inputs")
        spans.append((start, count))
        start += count
    return spans
