"""What a model is trained and scored on."""

import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasec import _core
from phasec._cameras import Camera, Floats, Transform, corners_of, numbers_of, whole_number
from phasec._messages import listen
from phasec._program import HostArray, Source, path_of, to_numpy


def on_host(name: str, value: Any) -> HostArray:
    if hasattr(value, "detach"):
        value = value.detach().cpu()
        # NumPy has no bfloat16 or float8.
        value = value.float() if value.is_floating_point() and value.itemsize < 4 else value
    array = np.asarray(value)
    if array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):
        array = array.astype(np.float32)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must be an array of numbers, not {value!r:.60}")
    return array


def native_array(array: HostArray) -> _core.Array:
    """A type that files do not have is widened."""
    kind = array.dtype.newbyteorder("=")
    if kind.kind in "iu" and kind.name not in ("uint8", "int32", "uint32"):
        if array.size and array.max() > np.iinfo(np.int64).max:
            raise ValueError(f"{array.max()} is too large for any of Phase's integers")
        kind = np.dtype(np.int64)
    elif kind.kind == "f" and kind.name not in ("float16", "float32"):
        kind = np.dtype(np.float64)
    return _core.Array(_core.View(np.asarray(array, kind, order="C")))


def _rgba(name: str, pixels: HostArray, as_bytes: bool) -> HostArray:
    """From grey or colour, with or without alpha."""
    shape = list(pixels.shape)
    pixels = pixels[..., None] if pixels.ndim == 2 else pixels
    if pixels.ndim != 3 or not 1 <= pixels.shape[2] <= 4:
        raise ValueError(f"{name} must have the shape [height, width, 1 to 4], not {shape}")
    if pixels.dtype.kind != "f" and pixels.dtype.name not in ("uint8", "uint16"):
        raise TypeError(f"{name} must be uint8, uint16 or floats from 0 to 1, not {pixels.dtype}")
    if not as_bytes:
        white = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype.name).max
        pixels = pixels.astype(np.float32) / np.float32(white)
        if not np.isfinite(pixels).all():
            raise ValueError(f"{name} must be finite")
    rgba = np.full((*shape[:2], 4), 255 if as_bytes else 1, pixels.dtype)
    rgba[..., :3] = pixels[..., : 3 if pixels.shape[2] > 2 else 1]
    if pixels.shape[2] % 2 == 0:
        rgba[..., 3] = pixels[..., -1]
    return rgba


def _holdout(holdout: int | str | None) -> int | None:
    if holdout is None or holdout == "none":
        return None if holdout is None else 0
    return whole_number("holdout", holdout, 2, (1 << 31) - 1)


class Dataset:
    """Posed images, one image, a mesh or named arrays, as `phasec train --data` takes them.

    `source` is a path, or arrays by name with a row for each item. The other arguments are the
    command's options. Images are read when they are first needed. The members are those of the
    training views, and `held_out` has the others.
    """

    # One of three is set: the arguments of `_core.Data`, named arrays, or views by their split.
    _options: tuple[Any, ...] = ("the data",)
    _arrays: Mapping[str, HostArray] = {}
    _given: Mapping[bool, _core.Views] = {}
    _is_held_out = False

    def __init__(
        self,
        source: Source | Mapping[str, Any],
        *,
        downscale: int = 1,
        holdout: int | str | None = None,
        format: str | None = None,
        images: Source | None = None,
        masks: Source | None = None,
    ) -> None:
        if isinstance(source, Mapping):
            self._arrays = {str(name): on_host(f"'{name}'", x) for name, x in source.items()}
            if not self._arrays:
                raise ValueError("the data must have at least one array")
            return
        if format not in (None, *_core.capture_formats()):
            raise ValueError(f"`format` must be one of {_core.capture_formats()}, not {format!r}")
        path = path_of("the data", source)
        if not os.path.exists(path):
            raise _core.Error(f"{path}: there is no such file or folder")
        folders = [
            "" if folder is None else path_of(name, folder)
            for name, folder in (("`images`", images), ("`masks`", masks))
        ]
        factor = whole_number("downscale", downscale, 1, 65536)
        self._options = path, format or "", *folders, _holdout(holdout), factor

    @staticmethod
    def from_images(
        images: Any,
        cameras: Sequence[Camera] | None = None,
        *,
        masks: Any = None,
        box: ArrayLike | None = None,
        points: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        holdout: int | None = None,
    ) -> "Dataset":
        """An image for each camera, or without cameras, one image to fit.

        An image is `[height, width, channels]`, of bytes or of floats where white is 1. A mask is
        zero where a pixel is ignored. `box` is the scene's low and high corner; by default it is
        placed from the cameras. Splats start from `points`, which may have `colors`.
        """
        if cameras is None:
            images, masks = [images], None if masks is None else [masks]
        elif not len(cameras) or not all(isinstance(camera, Camera) for camera in cameras):
            raise TypeError("`cameras` must be a list of phasec.Camera, with at least one")
        count = 1 if cameras is None else len(cameras)
        for name, given in ("images", images), ("masks", masks):
            if given is not None and len(given) != count:
                raise ValueError(f"there are {count} cameras, but {len(given)} {name}")
        if cameras is None and not (masks is box is points is holdout is None):
            raise ValueError("`masks`, `box`, `points` and `holdout` are for images with cameras")
        every = _holdout(holdout) if count > 1 else 0

        poses = [camera.pose.tolist() for camera in cameras or ()]
        splits = {held: _core.Views(poses, corners_of("box", box)) for held in (False, True)}
        arrays = [on_host(f"image {i}", image) for i, image in enumerate(images)]
        as_bytes = all(array.dtype == np.uint8 for array in arrays)
        for i, array in enumerate(arrays):
            pixels = _rgba(f"image {i}", array, as_bytes)
            camera = Camera(pixels.shape[1], len(pixels)) if cameras is None else cameras[i]
            mask = None if masks is None else on_host(f"mask {i}", masks[i]) != 0
            size = camera.height, camera.width
            for name, shape in ("image", pixels.shape[:2]), ("mask", getattr(mask, "shape", size)):
                if shape != size:
                    raise ValueError(
                        f"{name} {i} must have its camera's height and width, {list(size)}, "
                        f"not {list(shape)}"
                    )
            kept = None if mask is None else native_array(mask)
            views = splits[bool(every and i % every == 0)]
            views.add(f"image {i}", camera._native(), native_array(pixels), kept)
        if points is not None:
            splits[False].add_points(*_landmarks(points, colors))

        data = object.__new__(Dataset)
        data._given = {
            held: views if len(views) else splits[False] for held, views in splits.items()
        }
        return data

    def _native(self, held_out: bool) -> _core.Data:
        data = _core.Data(*self._options)
        if self._given:
            data.set_views(self._given[held_out])
            if self._given[True] is not self._given[False]:
                data.set_held_out_views(self._given[True])
        if self._arrays:
            data.set_rows({name: native_array(array) for name, array in self._arrays.items()})
        return data

    @functools.cached_property
    def _views(self) -> _core.Views:
        data = self._native(self._is_held_out)
        if data.form != "views":
            raise TypeError(f"{data.path} holds {data.form}, and so has no cameras or images")
        return self._given.get(self._is_held_out) or listen(
            lambda listener: data.load(self._is_held_out, listener)
        )

    @functools.cached_property
    def held_out(self) -> "Dataset":
        """The views that `evaluate` scores. If none is held out, those are the training views."""
        other = object.__new__(Dataset)
        other._arrays, other._given, other._options = self._arrays, self._given, self._options
        other._is_held_out = True
        return other

    @functools.cached_property
    def cameras(self) -> list[Camera]:
        return [Camera._of(self._views.camera(i)) for i in range(len(self._views))]

    @functools.cached_property
    def images(self) -> list[HostArray]:
        """RGBA, `[height, width, 4]`: bytes if the files have them, and else f32."""
        return [to_numpy(self._views.pixels(i)) for i in range(len(self._views))]

    @functools.cached_property
    def masks(self) -> list[NDArray[np.bool_] | None]:
        """False where a pixel is ignored; None for an image whose pixels all count."""
        masks = map(self._views.mask, range(len(self._views)))
        return [None if mask is None else to_numpy(mask).astype(bool) for mask in masks]

    @property
    def paths(self) -> list[str]:
        return [self._views.path(i) for i in range(len(self._views))]

    @property
    def points(self) -> Floats:
        """Those that came with the poses, `[count, 3]`."""
        return np.asarray(to_numpy(self._views.points()[0]), np.float64)

    @property
    def transform(self) -> Transform:
        scale, offset = self._views.transform
        return Transform(scale, tuple(offset))

    def __repr__(self) -> str:
        name = ", ".join(self._arrays) or ("images" if self._given else self._options[0])
        return f"<phasec.Dataset of {name}{', held out' if self._is_held_out else ''}>"


def _landmarks(points: ArrayLike, colors: ArrayLike | None) -> tuple[_core.Array, _core.Array]:
    given = on_host("`points`", points)
    shape = given.size // 3, 3
    positions = numbers_of("points", given, shape)
    tints = np.full(shape, 0.5) if colors is None else on_host("`colors`", colors)
    levels = numbers_of("colors", tints, shape) * (255 if tints.dtype.kind == "f" else 1)
    return native_array(positions), native_array(levels.round().clip(0, 255).astype(np.uint8))


Data = Dataset | Source | Mapping[str, Any]


def dataset_of(data: Data) -> Dataset:
    return data if isinstance(data, Dataset) else Dataset(data)
