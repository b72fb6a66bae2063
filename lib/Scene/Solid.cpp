// Signed distances to a mesh, through a bounding volume hierarchy.

#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace phasec::scene {

static constexpr uint32_t leafTriangles = 4;

/// a + t b.
static Vector along(Vector a, float t, Vector b) {
  return {a[0] + t * b[0], a[1] + t * b[1], a[2] + t * b[2]};
}
static Vector minus(Vector a, Vector b) { return along(a, -1, b); }
static float dot(Vector a, Vector b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}
static Vector cross(Vector a, Vector b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2],
          a[0] * b[1] - a[1] * b[0]};
}

/// Twice as long as the triangle's area.
static Vector normalOf(const std::array<Vector, 3> &corners) {
  return cross(minus(corners[1], corners[0]), minus(corners[2], corners[0]));
}

static float squaredDistance(const std::array<Vector, 3> &corners,
                             Vector point) {
  Vector normal = normalOf(corners);
  bool isAbove = true;
  float toEdge = INFINITY;
  for (int i = 0; i < 3; ++i) {
    Vector edge = minus(corners[(i + 1) % 3], corners[i]);
    Vector offset = minus(point, corners[i]);
    isAbove &= dot(cross(edge, offset), normal) > 0;
    float t = dot(offset, edge) / std::max(dot(edge, edge), 1e-30f);
    Vector gap = along(offset, -std::clamp(t, 0.f, 1.f), edge);
    toEdge = std::min(toEdge, dot(gap, gap));
  }
  float height = dot(minus(point, corners[0]), normal);
  return isAbove ? std::min(toEdge, height * height / dot(normal, normal))
                 : toEdge;
}

/// The line is on one side of all three edges. Neighbours compute their common
/// edge alike but for the sign, so no ray slips between them.
static bool isHit(const std::array<Vector, 3> &corners, Vector origin,
                  Vector direction) {
  int positive = 0;
  for (int i = 0; i < 3; ++i) {
    auto [from, to] = std::minmax(corners[i], corners[(i + 1) % 3]);
    bool side = dot(cross(minus(from, origin), minus(to, from)), direction) > 0;
    positive += side == (from == corners[i]);
  }
  Vector normal = normalOf(corners);
  return positive % 3 == 0 &&
         dot(minus(corners[0], origin), normal) * dot(direction, normal) > 0;
}

Solid::Solid(const Mesh &mesh, const Transform &transform) {
  for (const auto &corners : mesh.triangles) {
    Triangle &triangle = triangles.emplace_back();
    for (int i = 0; i < 3; ++i)
      for (int axis = 0; axis < 3; ++axis)
        triangle[i][axis] = transform.scale * mesh.vertices[corners[i]][axis] +
                            transform.offset[axis];
  }
  build(0, triangles.size());
}

/// Splits at the median of the longest axis.
void Solid::build(uint32_t first, uint32_t count) {
  std::span<Triangle> own = std::span(triangles).subspan(first, count);
  Node node{own[0][0], own[0][0], first, count};
  for (const Triangle &triangle : own)
    for (const Vector &corner : triangle)
      for (int axis = 0; axis < 3; ++axis) {
        node.low[axis] = std::min(node.low[axis], corner[axis] - 1e-6f);
        node.high[axis] = std::max(node.high[axis], corner[axis] + 1e-6f);
      }
  size_t number = nodes.size();
  nodes.push_back(node);
  if (count <= leafTriangles)
    return;
  Vector size = minus(node.high, node.low);
  auto axis = std::ranges::max_element(size) - size.begin();
  std::ranges::nth_element(own, own.begin() + count / 2, {}, [&](auto &each) {
    return each[0][axis] + each[1][axis] + each[2][axis];
  });
  build(first, count / 2);
  nodes[number].first = nodes.size();
  nodes[number].count = 0;
  build(first + count / 2, count - count / 2);
}

/// Lowers `nearest`, a squared distance.
void Solid::approach(uint32_t number, Vector point, float &nearest) const {
  const Node &node = nodes[number];
  for (uint32_t i = 0; i < node.count; ++i)
    nearest =
        std::min(nearest, squaredDistance(triangles[node.first + i], point));
  if (node.count)
    return;
  auto withGap = [&](uint32_t child) {
    const Node &box = nodes[child];
    Vector gap;
    for (int axis = 0; axis < 3; ++axis)
      gap[axis] =
          point[axis] - std::clamp(point[axis], box.low[axis], box.high[axis]);
    return std::pair(dot(gap, gap), child);
  };
  auto a = withGap(number + 1), b = withGap(node.first);
  for (auto [gap, child] : {std::min(a, b), std::max(a, b)})
    if (gap < nearest)
      approach(child, point, nearest);
}

int Solid::crossings(uint32_t number, Vector origin, Vector direction) const {
  const Node &node = nodes[number];
  float near = 0, far = INFINITY;
  for (int axis = 0; axis < 3; ++axis) {
    float a = (node.low[axis] - origin[axis]) / direction[axis];
    float b = (node.high[axis] - origin[axis]) / direction[axis];
    near = std::max(near, std::min(a, b));
    far = std::min(far, std::max(a, b));
  }
  if (near > far)
    return 0;
  if (!node.count)
    return crossings(number + 1, origin, direction) +
           crossings(node.first, origin, direction);
  return std::ranges::count_if(
      std::span(triangles).subspan(node.first, node.count),
      [&](const Triangle &each) { return isHit(each, origin, direction); });
}

bool Solid::contains(Vector point) const {
  auto vote = [&](Vector way) { return crossings(0, point, way) % 2 == 1; };
  bool first = vote({0.83f, 0.31f, 0.47f});
  return first == vote({-0.79f, 0.37f, 0.43f}) ? first
                                               : vote({0.13f, -0.29f, -0.89f});
}

float Solid::distance(Vector point) const {
  float nearest = INFINITY;
  approach(0, point, nearest);
  return contains(point) ? -std::sqrt(nearest) : std::sqrt(nearest);
}

std::vector<std::array<float, 4>> Solid::sample(size_t count,
                                                uint32_t seed) const {
  std::vector<double> areas;
  for (const Triangle &triangle : triangles) {
    Vector normal = normalOf(triangle);
    areas.push_back((areas.empty() ? 0 : areas.back()) +
                    std::sqrt(dot(normal, normal)));
  }
  std::vector<std::array<float, 4>> samples(count);
  constexpr size_t chunk = 4096;
  (void)parallelFor((count + chunk - 1) / chunk, [&](size_t number) {
    std::mt19937_64 bits(uint64_t(seed) << 32 | number);
    auto uniform = [&] { return float(bits() >> 40) / (1 << 24); };
    for (size_t i = number * chunk; i < std::min(count, (number + 1) * chunk);
         ++i) {
      Vector point = {uniform(), uniform(), uniform()};
      if (i % 8) {
        const auto &[a, b, c] = triangles[std::ranges::lower_bound(
                                              areas, uniform() * areas.back()) -
                                          areas.begin()];
        float u = std::sqrt(uniform()), v = u * uniform();
        Vector on = along(along(a, u, minus(b, a)), v, minus(c, b));
        float reach = i % 8 < 3 ? 0 : 0.1f * std::exp2(-7 * uniform());
        point = along(on, reach, minus(point, {0.5f, 0.5f, 0.5f}));
      }
      bool isOn = i % 8 == 1 || i % 8 == 2;
      samples[i] = {point[0], point[1], point[2], isOn ? 0 : distance(point)};
    }
    return runtime::Status();
  });
  return samples;
}

} // namespace phasec::scene
