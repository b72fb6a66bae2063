// Rotations, eigenvectors and least squares.

#include "phasec/Scene/Geometry.h"

namespace phasec::scene {

Matrix rotationOf(Quaternion turn) {
  auto [w, x, y, z] = turn;
  double s = 2 / (w * w + x * x + y * y + z * z);
  return {
      {{1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)},
       {s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)},
       {s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)}}};
}

Quaternion turnBetween(Point from, Point to) {
  Point half = from + to;
  if (length(half) < 1e-9)
    half =
        cross(from, std::abs(from[0]) < 0.9 ? Point{1, 0, 0} : Point{0, 1, 0});
  half = unit(half);
  Point axis = cross(from, half);
  return {dot(from, half), axis[0], axis[1], axis[2]};
}

Point principalAxis(const Matrix &m) {
  // Each row of a high power of the matrix is a multiple of that vector.
  Matrix power = m;
  for (int round = 0; round < 24; ++round) {
    double size = std::max(power[0][0] + power[1][1] + power[2][2], 1e-100);
    Matrix scaled = {1 / size * power[0], 1 / size * power[1],
                     1 / size * power[2]};
    power = {scaled * scaled[0], scaled * scaled[1], scaled * scaled[2]};
  }
  return unit(std::ranges::max(power, {}, length));
}

std::vector<double> leastSquares(std::span<const std::vector<double>> rows) {
  // The normal equations, by Gauss-Jordan elimination.
  size_t count = rows[0].size() - 1;
  std::vector system(count, std::vector<double>(count + 1));
  for (const std::vector<double> &row : rows)
    for (size_t i = 0; i < count; ++i)
      for (size_t j = 0; j <= count; ++j)
        system[i][j] += row[i] * row[j];
  for (size_t i = 0; i < count; ++i)
    system[i][i] = system[i][i] * (1 + 1e-14) + 1e-100;
  for (size_t pivot = 0; pivot < count; ++pivot)
    for (size_t i = 0; i < count; ++i) {
      double factor = system[i][pivot] / system[pivot][pivot];
      for (size_t j = 0; j <= count && i != pivot; ++j)
        system[i][j] -= factor * system[pivot][j];
    }
  std::vector<double> unknowns(count);
  for (size_t i = 0; i < count; ++i)
    unknowns[i] = system[i][count] / system[i][i];
  return unknowns;
}

} // namespace phasec::scene
