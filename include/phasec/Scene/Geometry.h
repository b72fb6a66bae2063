// Points and directions in double precision, and small linear systems.

#ifndef PHASEC_SCENE_GEOMETRY_H
#define PHASEC_SCENE_GEOMETRY_H

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

namespace phasec::scene {

using Point = std::array<double, 3>;

inline Point operator+(Point a, Point b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2]};
}
inline Point operator*(double s, Point a) {
  return {s * a[0], s * a[1], s * a[2]};
}
inline Point operator-(Point a, Point b) { return a + -1 * b; }
inline double dot(Point a, Point b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
inline Point cross(Point a, Point b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
          a[0] * b[1] - a[1] * b[0]};
}
inline double length(Point a) { return std::sqrt(dot(a, a)); }
inline Point unit(Point a) { return 1 / std::max(length(a), 1e-100) * a; }

/// By rows.
using Matrix = std::array<Point, 3>;

inline Point operator*(const Matrix &m, Point a) {
  return {dot(m[0], a), dot(m[1], a), dot(m[2], a)};
}
inline Matrix transposed(const Matrix &m) {
  return {{{m[0][0], m[1][0], m[2][0]},
           {m[0][1], m[1][1], m[2][1]},
           {m[0][2], m[1][2], m[2][2]}}};
}

/// With its real part first, and of any length but zero.
using Quaternion = std::array<double, 4>;

Matrix rotationOf(Quaternion turn);
/// The least turn that takes one unit vector to another.
Quaternion turnBetween(Point from, Point to);

/// An eigenvector of a symmetric matrix that has no negative eigenvalue: that
/// of the largest.
Point principalAxis(const Matrix &m);

/// The unknowns that fit some equations best. Each row is the factors of the
/// unknowns, and then the value that their sum should have.
std::vector<double> leastSquares(std::span<const std::vector<double>> rows);

struct Box {
  Point low = {INFINITY, INFINITY, INFINITY},
        high = {-INFINITY, -INFINITY, -INFINITY};

  void include(Point point) {
    for (int axis = 0; axis < 3; ++axis) {
      low[axis] = std::min(low[axis], point[axis]);
      high[axis] = std::max(high[axis], point[axis]);
    }
  }
  bool contains(Point point) const {
    return std::ranges::min(point - low) >= 0 &&
           std::ranges::min(high - point) >= 0;
  }
  Point middle() const { return 0.5 * (low + high); }
  double longestSide() const { return std::ranges::max(high - low); }
};

} // namespace phasec::scene

#endif // PHASEC_SCENE_GEOMETRY_H
