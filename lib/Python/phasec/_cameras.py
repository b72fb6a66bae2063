"""Cameras in a data set's own coordinates, and the transform from those to the unit cube."""

import dataclasses
import math
import operator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasec import _core
from phasec._program import Program, to_numpy

Floats = NDArray[np.floating[Any]]
PROJECTIONS = "perspective", "fisheye", "equirectangular", "orthographic"


def numbers_of(name: str, value: object, *shapes: tuple[int, ...]) -> Floats:
    """A copy, which has one of the shapes and is finite."""
    try:
        array = np.asarray(value).astype(np.float64)
    except (TypeError, ValueError):
        raise TypeError(f"`{name}` must be numbers, not {value!r:.60}") from None
    if array.shape not in shapes:
        wanted = " or ".join(str(list(shape)) for shape in shapes)
        raise ValueError(f"`{name}` must have the shape {wanted}, not {list(array.shape)}")
    if not np.isfinite(array).all():
        raise ValueError(f"`{name}` must be finite, not {array.tolist()!r:.60}")
    return array


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    wanted = f"`{name}` must be a whole number from {least} to {most}, not {value!r:.60}"
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(wanted)
    if not least <= operator.index(value) <= most:
        raise ValueError(wanted)
    return operator.index(value)


def corners_of(name: str, box: ArrayLike | None) -> Any:
    if box is None:
        return None
    corners = numbers_of(name, box, (2, 3), (6,)).reshape(2, 3)
    if not (corners[0] < corners[1]).all() or np.ptp(corners, axis=0).max() >= 1e30:
        raise ValueError(f"`{name}` must be a low and a high corner, not {corners.tolist()}")
    return corners.tolist()


class Transform(NamedTuple):
    """From the data's coordinates to the unit cube, where kernels work."""

    scale: float
    offset: tuple[float, ...]

    def to_cube(self, points: ArrayLike) -> NDArray[np.float32]:
        """As f32, which kernels take."""
        return (np.asarray(points, np.float64) * self.scale + self.offset).astype(np.float32)

    def to_world(self, points: ArrayLike) -> Floats:
        return (np.asarray(points, np.float64) - self.offset) / self.scale


def transform_of(program: Program) -> Transform:
    scale, *offset = map(float, program.metadata["phasec.transform"].split())
    return Transform(scale, tuple(offset))


@dataclasses.dataclass(frozen=True, eq=False)
class Camera:
    """`pose` is from camera to world, 3 x 4 or 4 x 4, with x right, y up and the view down -z.

    `focal` and `center` are in pixels, from the image's top left corner; by default the field of
    view is 0.7 radians across, and centred. Distortion has OpenCV's terms.
    """

    width: int
    height: int
    pose: Any = ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0))
    focal: Any = None
    center: Any = None
    projection: str = "perspective"
    radial: Any = (0.0, 0.0, 0.0, 0.0)
    tangential: Any = (0.0, 0.0)
    time: float = 0.0

    def __post_init__(self) -> None:
        width, height = (whole_number(n, getattr(self, n), 1, 1 << 31) for n in ("width", "height"))
        focal = width / 2 / math.tan(0.35) if self.focal is None else self.focal
        focal = numbers_of("focal", focal, (), (2,)) * np.ones(2)
        if (focal <= 0).any():
            raise ValueError(f"`focal` must be positive, not {self.focal}")
        if self.projection not in PROJECTIONS:
            raise ValueError(f"`projection` must be one of {PROJECTIONS}, not {self.projection!r}")
        pose = numbers_of("pose", self.pose, (3, 4), (4, 4))
        if len(pose) == 4 and not np.allclose(pose[3], [0, 0, 0, 1], atol=1e-4):
            raise ValueError(f"the last row of `pose` must be [0, 0, 0, 1], not {pose[3].tolist()}")
        if np.linalg.matrix_rank(pose[:3, :3]) < 3:
            raise ValueError("the first three columns of `pose` must be the camera's three axes")
        pose.flags.writeable = False
        center = (width / 2, height / 2) if self.center is None else self.center
        radial = numbers_of("radial", self.radial, *((terms,) for terms in range(5))).tolist()
        checked = {
            "width": width,
            "height": height,
            "pose": pose[:3],
            "focal": tuple(focal.tolist()),
            "center": tuple(numbers_of("center", center, (2,)).tolist()),
            "radial": (*radial, 0.0, 0.0, 0.0, 0.0)[:4],
            "tangential": tuple(numbers_of("tangential", self.tangential, (2,)).tolist()),
            "time": numbers_of("time", self.time, ()).item(),
        }
        vars(self).update(checked)
        self._native()

    @staticmethod
    def look_at(
        eye: ArrayLike,
        target: ArrayLike = (0, 0, 0),
        up: ArrayLike = (0, 0, 1),
        *,
        width: int = 800,
        height: int = 800,
        angle: float = 0.7,
    ) -> "Camera":
        """`angle` is the horizontal field of view, in radians."""
        position = numbers_of("eye", eye, (3,))
        back = position - numbers_of("target", target, (3,))
        right = np.cross(numbers_of("up", up, (3,)), back)
        if not right.any():
            raise ValueError("the line from `eye` to `target` must not be empty or along `up`")
        if not 0 < angle < math.pi:
            raise ValueError(f"`angle` must be in radians, between 0 and pi, not {angle}")
        axes = [axis / np.linalg.norm(axis) for axis in (right, np.cross(back, right), back)]
        pose = np.stack([*axes, position], 1)
        return Camera(width, height, pose, width / 2 / math.tan(angle / 2))

    def resized(self, width: int, height: int) -> "Camera":
        """The same view, in another number of pixels."""
        gain = np.array([width / self.width, height / self.height])
        return dataclasses.replace(
            self, width=width, height=height, focal=gain * self.focal, center=gain * self.center
        )

    def rays(self) -> tuple[Floats, NDArray[np.float32]]:
        """Origins and unit directions through the pixels' centres, each `[height, width, 3]`."""
        origins = np.tile(self.pose[:, 3], (self.height, self.width, 1))
        if self.projection == "orthographic":
            y, x = np.mgrid[: self.height, : self.width] + 0.5
            across = (np.stack([x, y], -1) - self.center) / self.focal * (1, -1)
            origins += across @ (self.pose[:, :2] / np.linalg.norm(self.pose[:, :2], axis=0)).T
        return origins, to_numpy(self._native().directions()).astype(np.float32)

    def _native(self) -> _core.Camera:
        lens = self.focal, self.center, PROJECTIONS.index(self.projection), self.radial
        return _core.Camera(
            self.width, self.height, *lens, self.tangential, self.pose.tolist(), self.time
        )

    @staticmethod
    def _of(native: _core.Camera) -> "Camera":
        width, height = native.size
        lens = native.focal, native.center, PROJECTIONS[native.projection], native.radial
        return Camera(width, height, native.pose, *lens, native.tangential, native.time)
