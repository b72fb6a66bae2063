// Cameras, and paths for them around a scene.

#include "phasec/Scene/Camera.h"

#include <algorithm>
#include <cmath>
#include <numbers>

using std::numbers::pi;

namespace phasec::scene {

Transform Transform::around(const Box &box, double part) {
  double scale = part / box.longestSide();
  return {scale, Point{0.5, 0.5, 0.5} - scale * box.middle()};
}

Pose makePose(Point right, Point up, Point back, Point position) {
  Pose pose;
  for (int row = 0; row < 3; ++row)
    pose[row] = {right[row], up[row], back[row], position[row]};
  return pose;
}

const char *Optics::name() const {
  if (projection != Projection::Perspective)
    return std::array{"fisheye", "equirectangular",
                      "orthographic"}[int(projection) - 1];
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
  bool isParallel = camera.lens.optics.projection == Projection::Orthographic;
  for (int axis = 0; axis < 2; ++axis) {
    packed[12 + axis] =
        camera.lens.focal[axis] / (isParallel ? transform.scale : 1);
    packed[14 + axis] = camera.lens.center[axis];
  }
  return packed;
}

Orbit fitOrbit(std::span<const Camera> cameras, const Transform &transform) {
  std::vector<Pose> poses(cameras.size());
  std::ranges::transform(cameras, poses.begin(), &Camera::pose);
  Orbit mean = {0, 0, snapToAxis(findUp(poses))};
  for (const Pose &pose : poses) {
    Point away = column(pose, 3) - transform.middle();
    mean.radius += length(away) / poses.size();
    mean.elevation +=
        std::atan2(dot(away, mean.up), length(cross(away, mean.up))) /
        poses.size();
  }
  return mean;
}

static Pose lookAt(Point target, const Orbit &orbit, double azimuth,
                   double elevation) {
  double cosA = std::cos(azimuth), sinA = std::sin(azimuth);
  double cosE = std::cos(elevation), sinE = std::sin(elevation);
  Matrix tilt = rotationOf(turnBetween({0, 0, 1}, orbit.up));
  Point back = tilt * Point{cosE * cosA, cosE * sinA, sinE};
  return makePose(tilt * Point{-sinA, cosA, 0},
                  tilt * Point{-sinE * cosA, -sinE * sinA, cosE}, back,
                  target + orbit.radius * back);
}

std::vector<Pose> circle(Orbit orbit, const Transform &transform, int count) {
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i)
    poses[i] =
        lookAt(transform.middle(), orbit, 2 * pi * i / count, orbit.elevation);
  return poses;
}

std::vector<Pose> dome(Orbit orbit, const Transform &transform, int count,
                       double lowest) {
  // A sunflower spiral: equal steps in height are equal steps in area. Eight of
  // its usual turns, the golden angle, come back almost to where they began, so
  // this turns by the silver one.
  constexpr double turn = 2 * pi * (std::numbers::sqrt2 - 1);
  constexpr double highest = 0.98;
  std::vector<Pose> poses(count);
  for (int i = 0; i < count; ++i) {
    double height = std::lerp(highest, lowest, (i + 0.5) / count);
    poses[i] = lookAt(transform.middle(), orbit, turn * i, std::asin(height));
  }
  return poses;
}

} // namespace phasec::scene
