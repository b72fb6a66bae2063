// Where a capture's scene is, and a flight along its cameras.

#include "phasec/Scene/Camera.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace phasec::scene {

static Point position(const Pose &pose) { return column(pose, 3); }
static Point forward(const Pose &pose) { return -1 * unit(column(pose, 2)); }

template <typename Function>
static auto mean(std::span<const Pose> poses, Function of) {
  decltype(of(poses[0])) total = {};
  for (const Pose &pose : poses)
    total = total + 1.0 / poses.size() * of(pose);
  return total;
}

/// The point nearest to all the optical axes, if they cross at a clear angle in
/// front of the cameras.
static std::optional<Point> findFocus(std::span<const Pose> poses) {
  // The least squares of the distances to the axes: M x = b.
  auto meanAcross = [&](auto pointOf) {
    return mean(poses, [&](const Pose &pose) {
      Point point = pointOf(pose);
      return point - dot(point, forward(pose)) * forward(pose);
    });
  };
  std::array<Point, 3> m = {};
  for (int axis = 0; axis < 3; ++axis) {
    m[axis][axis] = 1;
    m[axis] = meanAcross([&](const Pose &) { return m[axis]; });
  }
  Point b = meanAcross(position);
  // For axes that are nearly parallel, this is the mean square of their angles.
  double determinant = dot(m[0], cross(m[1], m[2]));
  if (determinant < 0.04)
    return std::nullopt;
  Point focus = 1 / determinant *
                Point{dot(b, cross(m[1], m[2])), dot(b, cross(m[2], m[0])),
                      dot(b, cross(m[0], m[1]))};
  double facing = mean(poses, [&](const Pose &pose) {
    Point toFocus = focus - position(pose);
    bool apart = length(toFocus) > 1e-11 * length(focus);
    return apart ? dot(unit(toFocus), forward(pose)) : 0;
  });
  return facing > 0.7 ? std::optional(focus) : std::nullopt;
}

Transform place(std::span<const Pose> poses, std::optional<double> depth) {
  auto distanceTo = [&](Point point) {
    return mean(poses, [&](const Pose &pose) {
      return length(position(pose) - point);
    });
  };
  Point center;
  double reach;
  if (std::optional<Point> focus = findFocus(poses)) {
    center = *focus;
    reach = distanceTo(center);
  } else {
    Point middle = mean(poses, position);
    // A scene is usually a few times as far away as the camera has moved.
    double moved = distanceTo(middle);
    double ahead =
        depth.value_or(moved > 1e-11 * (100 + length(middle)) ? 6 * moved : 1);
    center = middle + ahead * mean(poses, forward);
    reach = std::max(distanceTo(center), ahead);
  }
  return {1 / reach, Point{0.5, 0.5, 0.5} - 1 / reach * center};
}

Point findUp(std::span<const Pose> poses) {
  // Cameras are tilted up and down, but seldom rolled, so up is across all of
  // their right axes. Where those are alike, the cameras' own up decides.
  Point own =
      mean(poses, [](const Pose &pose) { return unit(column(pose, 1)); });
  Matrix across = {};
  for (int axis = 0; axis < 3; ++axis) {
    across[axis] =
        0.02 * unit(own)[axis] * unit(own) - mean(poses, [&](const Pose &pose) {
          Point right = unit(column(pose, 0));
          return right[axis] * right;
        });
    across[axis][axis] += 1;
  }
  Point up = principalAxis(across);
  return dot(up, own) < 0 ? -1 * up : up;
}

Point snapToAxis(Point direction) {
  for (int axis = 0; axis < 3; ++axis)
    if (std::abs(direction[axis]) > 0.985) {
      Point snapped = {};
      snapped[axis] = std::copysign(1, direction[axis]);
      return snapped;
    }
  return direction;
}

/// A uniform cubic B-spline, which smooths the shaking of a hand. It runs
/// through the points `reach` ahead of the cameras, so that between two that
/// are far apart the flight goes around their subject and not through it.
static Pose interpolate(std::span<const Pose> poses, double reach, double at) {
  double t = at - std::floor(at), u = 1 - t;
  std::array weights = {u * u * u, 4 - 3 * t * t * (1 + u),
                        4 - 3 * u * u * (1 + t), t * t * t};
  Point up = {}, back = {}, target = {};
  for (int i = 0; i < 4; ++i) {
    const Pose &pose =
        poses[std::clamp<int>(int(at) + i - 1, 0, int(poses.size()) - 1)];
    up = up + weights[i] * unit(column(pose, 1));
    back = back - weights[i] * forward(pose);
    target = target + weights[i] / 6 * (position(pose) + reach * forward(pose));
  }
  back = unit(back);
  Point right = unit(cross(up, back));
  return makePose(right, cross(back, right), back, target + reach * back);
}

/// How far apart two poses are, in movement and turning together.
static double separation(const Pose &a, const Pose &b, double scale) {
  return scale * length(position(a) - position(b)) +
         length(forward(a) - forward(b));
}

/// Each pose's parent in the shortest tree that joins them all, by Prim's
/// method. The first is the root, and its own parent.
static std::vector<size_t> spanningTree(std::span<const Pose> poses,
                                        double scale) {
  std::vector<size_t> parents(poses.size()), outside(poses.size() - 1);
  std::iota(outside.begin(), outside.end(), 1);
  std::vector<double> gaps(poses.size(), INFINITY);
  for (size_t last = 0; !outside.empty(); std::erase(outside, last)) {
    for (size_t i : outside)
      if (double gap = separation(poses[last], poses[i], scale);
          gap < gaps[i]) {
        gaps[i] = gap;
        parents[i] = last;
      }
    last = std::ranges::min(outside, {}, [&](size_t i) { return gaps[i]; });
  }
  return parents;
}

/// The poses in their order, with detours by way of others where that order
/// leaps. No photograph shows the scene from the middle of a leap.
static std::vector<Pose> bridgeLeaps(std::span<const Pose> poses,
                                     double scale) {
  std::vector<double> steps = {0};
  for (size_t i = 1; i < poses.size(); ++i)
    steps.push_back(separation(poses[i - 1], poses[i], scale));
  std::vector<double> sorted = steps;
  std::ranges::sort(sorted);
  double longest = 2 * sorted[sorted.size() * 3 / 4];

  std::vector<size_t> parents = spanningTree(poses, scale);
  auto fromRoot = [&](size_t i) {
    std::vector<size_t> way = {i};
    while (way.back())
      way.push_back(parents[way.back()]);
    std::ranges::reverse(way);
    return way;
  };
  std::vector<Pose> path;
  for (size_t i = 0; i < poses.size(); ++i) {
    if (steps[i] <= longest) {
      path.push_back(poses[i]);
      continue;
    }
    std::vector<size_t> up = fromRoot(i - 1), down = fromRoot(i);
    size_t shared = std::ranges::mismatch(up, down).in1 - up.begin();
    for (size_t at = up.size() - 1; at >= shared; --at)
      path.push_back(poses[up[at - 1]]);
    for (size_t at = shared; at < down.size(); ++at)
      path.push_back(poses[down[at]]);
  }
  return path;
}

std::vector<Pose> follow(std::span<const Pose> taken,
                         const Transform &transform, int count) {
  std::vector<Pose> poses = bridgeLeaps(taken, transform.scale);
  // The pace is even.
  std::vector<double> travelled = {0};
  for (size_t i = 1; i < poses.size(); ++i)
    travelled.push_back(travelled.back() + 1e-9 +
                        separation(poses[i - 1], poses[i], transform.scale));
  std::vector<Pose> flight(count, poses[0]);
  for (int i = 0; i < count && poses.size() > 1; ++i) {
    double wanted = travelled.back() * (i + 0.5) / count;
    size_t from =
        std::upper_bound(travelled.begin() + 1, travelled.end() - 1, wanted) -
        travelled.begin() - 1;
    flight[i] = interpolate(poses, 1 / transform.scale,
                            from + (wanted - travelled[from]) /
                                       (travelled[from + 1] - travelled[from]));
  }
  return flight;
}

} // namespace phasec::scene
