// Cameras, the scene that they frame, and paths for them around it.

#ifndef PHASEC_SCENE_CAMERA_H
#define PHASEC_SCENE_CAMERA_H

#include "phasec/Scene/Geometry.h"

#include <cstdint>
#include <optional>

namespace phasec::scene {

/// From a data set's world to the unit cube, where all rays live. The default
/// is Blender's box of ±1.5.
struct Transform {
  double scale = 1.0 / 3;
  Point offset = {0.5, 0.5, 0.5};

  bool operator==(const Transform &) const = default;
  /// The one that centres a box in the cube, whose longest side it fills to
  /// this part.
  static Transform around(const Box &box, double part = 1);
  Point toCube(Point world) const { return scale * world + offset; }
  Point toWorld(Point cube) const { return 1 / scale * (cube - offset); }
  /// The point of the world that lands in the middle of the cube.
  Point middle() const { return toWorld({0.5, 0.5, 0.5}); }
};

/// In the order of the numbers that the library's `Optics` gives them. Its
/// `raster` can project through the first two.
enum class Projection : uint8_t {
  Perspective,
  Fisheye,
  Equirectangular,
  Orthographic
};

/// How a lens differs from a pinhole, in OpenCV's terms.
struct Optics {
  Projection projection = Projection::Perspective;
  std::array<double, 4> radial = {};
  std::array<double, 2> tangential = {};

  bool operator==(const Optics &) const = default;
  /// Such as "pinhole", "radial" or "fisheye".
  const char *name() const;
};

/// As the library's `unpack_optics` reads them.
using PackedOptics = std::array<float, 7>;
PackedOptics pack(const Optics &optics);

/// A point of an image.
using Spot = std::array<double, 2>;

/// In pixels, measured from the image's top left corner. The focal length of an
/// orthographic lens is the number of pixels in a unit of the world.
struct Lens {
  int width = 0, height = 0;
  std::array<double, 2> focal = {}, center = {};
  Optics optics;

  /// Centred, with square pixels and a horizontal field of view in radians.
  static Lens withAngle(int width, int height, double angle);
  double angle() const;
  /// The lens of the images that `downscale` makes.
  Lens downscaled(int factor) const;

  /// The unit vector that is seen at a spot: x is right, y down and z ahead.
  Point direction(Spot spot) const;
  /// The reverse. It means nothing for a direction far outside the image.
  Spot project(Point direction) const;
};

/// Camera to world, by rows. A camera has x right and y up, and looks down -z.
using Pose = std::array<std::array<double, 4>, 3>;

/// A camera's right, up, back and position.
inline Point column(const Pose &pose, int index) {
  return {pose[0][index], pose[1][index], pose[2][index]};
}
Pose makePose(Point right, Point up, Point back, Point position);

struct Camera {
  Lens lens;
  Pose pose = {};
  /// When the picture was taken, in a scene that moves.
  double time = 0;
};

/// A camera in the unit cube, as the library's `unpack_camera` reads it:
/// rotation, position, focal lengths and centre.
using PackedCamera = std::array<float, 16>;
PackedCamera pack(const Camera &camera, const Transform &transform);

/// Centres the unit cube on what the cameras look at, and scales it so that
/// their mean distance from there is its side. Where their axes do not meet,
/// that is `depth` in front of them, or a guess from how far apart they are.
Transform place(std::span<const Pose> poses, std::optional<double> depth);

/// A smooth flight past the poses, in their order. It keeps near them where
/// that order leaps.
std::vector<Pose> follow(std::span<const Pose> taken,
                         const Transform &transform, int count);

/// The unit vector that people who held the cameras would call up.
Point findUp(std::span<const Pose> poses);

/// The nearest axis, if it is within ten degrees, and else the unit vector
/// itself.
Point snapToAxis(Point direction);

/// A circle about the unit cube's centre, in the world's units.
/// The defaults resemble the NeRF-synthetic scenes.
struct Orbit {
  double radius = 4;
  /// In radians above the horizon.
  double elevation = 0.5;
  Point up = {0, 0, 1};
};

/// The cameras' up, and their mean distance and elevation.
Orbit fitOrbit(std::span<const Camera> cameras, const Transform &transform);

/// Evenly spaced around the orbit, looking at its centre.
std::vector<Pose> circle(Orbit orbit, const Transform &transform, int count);

/// At the orbit's radius, spread evenly from a height, as a part of that
/// radius, almost to the pole. So is every eighth of them.
std::vector<Pose> dome(Orbit orbit, const Transform &transform, int count,
                       double lowest = -0.15);

} // namespace phasec::scene

#endif // PHASEC_SCENE_CAMERA_H
