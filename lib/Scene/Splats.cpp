// Where a cloud of splats is, which way it stands, and moving it.

#include "phasec/Scene/Splats.h"

#include <numbers>

namespace phasec::scene {

/// Some values that have these parts of all below them.
template <size_t Count>
static std::array<double, Count> quantiles(std::vector<double> values,
                                           std::array<double, Count> parts) {
  for (double &part : parts) {
    auto at = values.begin() + size_t(part * values.size());
    std::ranges::nth_element(values, at);
    part = *at;
  }
  return parts;
}

Box coreOf(const Splats &splats) {
  Box box;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> places(splats.members.size());
    std::ranges::transform(
        splats.members, places.begin(),
        [&](const Splat &splat) { return splat.position[axis]; });
    auto [low, high] = quantiles(std::move(places), std::array{0.1, 0.9});
    box.low[axis] = low;
    box.high[axis] = high;
  }
  return box;
}

bool needsDoubles(const Splats &splats) {
  Box core = coreOf(splats);
  return core.longestSide() > 0 &&
         length(core.middle()) > 160 * core.longestSide();
}

std::optional<Point> guessUp(const Splats &splats) {
  Box core = coreOf(splats);
  Matrix normals = {};
  std::vector<Point> places;
  size_t flats = 0;
  for (const Splat &splat : splats.members) {
    if (splat.opacity < -1 ||
        length(splat.position - core.middle()) > 2 * core.longestSide())
      continue;
    places.push_back(splat.position);
    auto sizes = splat.logSize;
    int thinnest = std::ranges::min_element(sizes) - sizes.begin();
    std::ranges::sort(sizes);
    if (sizes[1] - sizes[0] < 0.7f)
      continue;
    Point normal =
        transposed(rotationOf({splat.turn[0], splat.turn[1], splat.turn[2],
                               splat.turn[3]}))[thinnest];
    ++flats;
    for (int axis = 0; axis < 3; ++axis)
      normals[axis] = normals[axis] + normal[axis] * normal;
  }
  // Normals that point every way give a third.
  Point up = principalAxis(normals);
  if (flats < 50 ||
      dot(up, normals * up) < (0.38 + 1 / std::sqrt(flats)) * flats)
    return std::nullopt;
  // Things stand on the ground, so heights trail off further above it than
  // below.
  std::vector<double> heights(places.size());
  std::ranges::transform(places, heights.begin(), [&](Point place) {
    return dot(place - core.middle(), up);
  });
  auto [low, median, high] =
      quantiles(std::move(heights), std::array{0.05, 0.5, 0.95});
  return snapToAxis(high - median >= median - low ? up : -1 * up);
}

void moveSplats(Splats &splats, const Transform &transform) {
  for (Splat &splat : splats.members) {
    splat.position = transform.toCube(splat.position);
    for (float &size : splat.logSize)
      size += std::log(transform.scale);
  }
  if (splats.nearest)
    *splats.nearest *= transform.scale;
  if (splats.cameras) {
    splats.cameras->radius *= transform.scale;
    splats.cameras->center = transform.toCube(splats.cameras->center);
  }
}

/// As the library's `harmonic`.
static double harmonic(int band, int order, Point direction) {
  double along = std::sph_legendre(
      band, std::abs(order), std::acos(std::clamp(direction[2], -1.0, 1.0)));
  double around = std::abs(order) * std::atan2(direction[1], direction[0]);
  return order == 0 ? along
                    : std::numbers::sqrt2 * along *
                          (order > 0 ? std::cos(around) : std::sin(around));
}

/// Row m holds the factors of a band that draw its harmonic m, turned.
static std::vector<std::vector<double>> turnedBand(int band,
                                                   const Matrix &rotation) {
  std::vector<Pose> around = dome({1}, {1, {0.5, 0.5, 0.5}}, 64, -0.98);
  std::vector<std::vector<double>> turned;
  for (int order = -band; order <= band; ++order) {
    std::vector<std::vector<double>> rows;
    for (const Pose &pose : around) {
      std::vector<double> &row = rows.emplace_back();
      for (int other = -band; other <= band; ++other)
        row.push_back(harmonic(band, other, rotation * column(pose, 2)));
      row.push_back(harmonic(band, order, column(pose, 2)));
    }
    turned.push_back(leastSquares(rows));
  }
  return turned;
}

void turnSplats(Splats &splats, Quaternion turn) {
  Matrix rotation = rotationOf(turn);
  Point axis = {turn[1], turn[2], turn[3]};
  if (splats.cameras)
    splats.cameras->center = rotation * splats.cameras->center;
  for (Splat &splat : splats.members) {
    splat.position = rotation * splat.position;
    Point own = {splat.turn[1], splat.turn[2], splat.turn[3]};
    std::ranges::copy(turn[0] * own + splat.turn[0] * axis + cross(axis, own),
                      &splat.turn[1]);
    splat.turn[0] = turn[0] * splat.turn[0] - dot(axis, own);
  }
  if (splats.up)
    splats.up = rotation * *splats.up;
  for (int band = 1; band < splats.bands; ++band) {
    std::vector<std::vector<double>> turned = turnedBand(band, rotation);
    for (Splat &splat : splats.members) {
      std::span<float> factors =
          std::span(splat.harmonics)
              .subspan(3 * band * band, 3 * turned.size());
      std::array<float, 3 * (2 * maxSplatBands - 1)> sums = {};
      for (size_t from = 0; from < factors.size(); ++from)
        for (size_t to = 0; to < turned.size(); ++to)
          sums[3 * to + from % 3] += turned[from / 3][to] * factors[from];
      std::copy_n(sums.begin(), factors.size(), factors.begin());
    }
  }
}

} // namespace phasec::scene
