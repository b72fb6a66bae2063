// Cameras, and paths for them around a scene.

#include "phasec/Scene/Camera.h"

#include <algorithm>
#include <cmath>
#include <numbers>

using std::numbers::pi;

namespace phasec::scene {

const char *Optics::name() const {
  if (projection != Projection::Perspective)
    return projection == Projection::Fisheye ? "fisheye" : "equirectangular";
  if (tangential != Optics().tangential)
    return "OpenCV";
  return *this == Optics() ? "pinhole" : "radial";
}

PackedOptics pack(const Optics &optics) {
  PackedOptics packed = {float(optics.projection)};
  std::ranges::copy(optics.radial, &packed[1]);
  std::ranges::copy(optics.tangential, &packed[5]);
  return packed;
}

Lens Lens::withAngle(int width, int height, double angle) {
  double focal = width / (2 * std::tan(angle / 2));
  return {width, height, {focal, focal}, {width / 2.0, height / 2.0}};
}

double Lens::angle() const { return 2 * std::atan(width / (2 * focal[0])); }

Lens Lens::downscaled(int factor) const {
  return {width / factor,
          height / factor,
          {focal[0] / factor, focal[1] / factor},
          {center[0] / factor, center[1] / factor},
          optics};
}

PackedCamera pack(const Camera &camera, const Transform &transform) {
  PackedCamera packed;
  for (int row = 0; row < 3; ++row) {
    for (int column = 0; column < 3; ++column)
      packed[3 * row + column] = camera.pose[row][column];
    packed[9 + row] =
        camera.pose[row][3] * transform.scale + transform.offset[row];
  }
  for (int axis = 0; axis < 2; ++axis) {
    packed[12 + axis] = camera.lens.focal[axis];
    packed[14 + axis] = camera.lens.center[axis];
  }
  return packed;
}

/// The point of the world that lands in the middle of the unit cube.
static Point middle(const Transform &transform) {
  Point point;
  for (int axis = 0; axis < 3; ++axis)
    point[axis] = (0.5 - transform.offset[axis]) / transform.scale;
  return point;
}

Orbit fitOrbit(std::span<const Camera> cameras, const Transform &transform) {
  Point target = middle(transform);
  Orbit mean = {0, 0};
  for (const Camera &camera : cameras) {
    double x = camera.pose[0][3] - target[0], y = camera.pose[1][3] - target[1],
           z = camera.pose[2][3] - target[2];
    mean.radius += std::hypot(x, y, z) / cameras.size();
    mean.elevation += std::atan2(z, std::hypot(x, y)) / cameras.size();
  }
  return mean;
}

static Pose lookAt(Point target, double radius, double azimuth,
                   double elevation) {
  double cosA = std::cos(azimuth), sinA = std::sin(azimuth);
  double cosE = std::cos(elevation), sinE = std::sin(elevation);
  Point right = {-sinA, cosA, 0};
  Point up = {-sinE * cosA, -sinE * sinA, cosE};
  Point back = {cosE * cosA, cosE * sinA, sinE};
  Pose pose;
  for (int row = 0; row < 3; ++row)
    pose[row] = {right[row], up[row], back[row],
                 target[row] + radius * back[row]};
  return pose;
}

std::vector<Pose> circle(Orbit orbit, const Transform &transform, int count) {
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i)
    poses[i] = lookAt(middle(transform), orbit.radius, 2 * pi * i / count,
                      orbit.elevation);
  return poses;
}

std::vector<Pose> dome(Orbit orbit, const Transform &transform, int count) {
  // A sunflower spiral: equal steps in height are equal steps in area. Eight of
  // its usual turns, the golden angle, come back almost to where they began, so
  // this turns by the silver one.
  constexpr double turn = 2 * pi * (std::numbers::sqrt2 - 1);
  constexpr double lowest = -0.15, highest = 0.98;
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i) {
    double height = std::lerp(highest, lowest, (i + 0.5) / count);
    poses[i] =
        lookAt(middle(transform), orbit.radius, turn * i, std::asin(height));
  }
  return poses;
}

} // namespace phasec::scene
