// Signed distances to a mesh, through a bounding volume hierarchy.

#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace phasec::scene {

static constexpr uint32_t leafTriangles = 4;
/// Triangles that are partly buried are cut down to this length.
static constexpr float finestEdge = 1.f / 128;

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

static Vector centerOf(const std::array<Vector, 3> &corners) {
  return along(along(corners[0], 1.f / 3, minus(corners[1], corners[0])),
               1.f / 3, minus(corners[2], corners[0]));
}

/// A point of a triangle, evenly from two numbers in [0, 1).
static Vector pointOn(const std::array<Vector, 3> &corners, float s, float t) {
  const auto &[a, b, c] = corners;
  return along(along(a, std::sqrt(s), minus(b, a)), std::sqrt(s) * t,
               minus(c, b));
}

/// Twice the area of each face and those before it.
template <typename Faces>
static std::vector<double> runningAreas(const Faces &faces) {
  std::vector<double> areas;
  for (const auto &face : faces) {
    Vector normal = normalOf(face.corners);
    areas.push_back((areas.empty() ? 0 : areas.back()) +
                    std::sqrt(dot(normal, normal)));
  }
  return areas;
}

Solid::Solid(Mesh mesh, const Transform &transform) {
  std::vector<uint32_t> shells = orientShells(mesh);
  for (size_t number = 0; number < shells.size(); ++number) {
    Face &face = all.faces.emplace_back(Triangle(), shells[number]);
    for (int i = 0; i < 3; ++i)
      std::ranges::copy(
          transform.toCube(mesh.vertices[mesh.triangles[number][i]]),
          face.corners[i].begin());
  }
  all.build(0, all.faces.size());
  signs.resize(std::ranges::max(shells) + 1);
  chooseSigns();

  // Most meshes bury nothing, which specks all over the surface show.
  constexpr int probes = 2048;
  std::vector<double> areas = runningAreas(all.faces);
  std::minstd_rand bits;
  bool buries = false;
  for (int i = 0; i < probes && !buries; ++i) {
    Triangle speck = all.faces[std::ranges::lower_bound(
                                   areas, (i + 0.5) / probes * areas.back()) -
                               areas.begin()]
                         .corners;
    Vector at = pointOn(speck, (bits() % 1000 + 0.5f) / 1000,
                        (bits() % 1000 + 0.5f) / 1000);
    for (Vector &corner : speck)
      corner = along(at, 0.01f, minus(corner, at));
    buries = isBuried(speck);
  }
  if (!buries)
    return;
  std::vector<std::vector<Face>> pieces(
      std::min<size_t>(all.faces.size(), 256));
  (void)parallelFor(pieces.size(), [&](size_t number) {
    for (size_t i = number; i < all.faces.size(); i += pieces.size())
      addExposed(all.faces[i].corners, pieces[number]);
    return runtime::Status();
  });
  for (const std::vector<Face> &some : pieces)
    exposed.faces.insert(exposed.faces.end(), some.begin(), some.end());
  if (!exposed.faces.empty())
    exposed.build(0, exposed.faces.size());
}

/// The whole is turned so that it has a positive volume. So is each closed
/// shell, as a mirrored part must be, unless it lies within the others.
void Solid::chooseSigns() {
  struct Shell {
    double volume = 0, area = 0;
    Point opening = {};
    std::vector<Vector> probes;
  };
  std::vector<Shell> shells(signs.size());
  double total = 0;
  for (const auto &[corners, number] : all.faces) {
    Shell &shell = shells[number];
    Vector normal = normalOf(corners);
    double volume = dot(minus(corners[0], {0.5f, 0.5f, 0.5f}), normal);
    shell.volume += volume;
    shell.area += std::sqrt(dot(normal, normal));
    shell.opening = shell.opening + Point{normal[0], normal[1], normal[2]};
    shell.probes.push_back(centerOf(corners));
    total += volume;
  }
  int8_t whole = total < 0 ? -1 : 1;
  std::vector<size_t> inverted;
  for (size_t i = 0; i < shells.size(); ++i) {
    bool isClosed = length(shells[i].opening) < 0.02 * shells[i].area;
    signs[i] = isClosed && whole * shells[i].volume < 0 ? 0 : whole;
    if (!signs[i])
      inverted.push_back(i);
  }
  // The largest come first, so that a cavity finds its part.
  std::ranges::sort(inverted, {},
                    [&](size_t i) { return whole * shells[i].volume; });
  for (size_t i : inverted) {
    const std::vector<Vector> &probes = shells[i].probes;
    bool isCavity = true;
    for (size_t k = 0; k < probes.size() && isCavity;
         k += probes.size() / 64 + 1)
      isCavity = contains(probes[k]);
    signs[i] = isCavity ? whole : -whole;
  }
}

bool Solid::isBuried(const Triangle &triangle) const {
  Vector normal = normalOf(triangle), center = centerOf(triangle);
  float gap = 1e-5f / std::max(std::sqrt(dot(normal, normal)), 1e-30f);
  return std::ranges::all_of(triangle, [&](Vector corner) {
    Vector near = along(corner, 0.1f, minus(center, corner));
    return contains(along(near, gap, normal)) &&
           contains(along(near, -gap, normal));
  });
}

bool Solid::addExposed(const Triangle &triangle,
                       std::vector<Face> &pieces) const {
  auto edge = [&](int i) { return minus(triangle[(i + 1) % 3], triangle[i]); };
  int longest = std::ranges::max({0, 1, 2}, {},
                                 [&](int i) { return dot(edge(i), edge(i)); });
  Vector normal = normalOf(triangle);
  // Slivers would multiply without adding any surface.
  if (dot(edge(longest), edge(longest)) > finestEdge * finestEdge &&
      dot(normal, normal) > 1e-10f) {
    size_t before = pieces.size();
    bool isWhole = true;
    for (int end : {longest, (longest + 1) % 3}) {
      Triangle half = triangle;
      half[end] = along(triangle[longest], 0.5f, edge(longest));
      isWhole &= addExposed(half, pieces);
    }
    if (!isWhole)
      return false;
    pieces.resize(before);
  } else if (isBuried(triangle)) {
    return false;
  }
  pieces.push_back({triangle});
  return true;
}

/// Splits at the median of the longest axis.
void Solid::Tree::build(uint32_t first, uint32_t count) {
  std::span<Face> own = std::span(faces).subspan(first, count);
  Node node{own[0].corners[0], own[0].corners[0], first, count};
  for (const Face &face : own)
    for (const Vector &corner : face.corners)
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
    return each.corners[0][axis] + each.corners[1][axis] +
           each.corners[2][axis];
  });
  build(first, count / 2);
  nodes[number].first = nodes.size();
  nodes[number].count = 0;
  build(first + count / 2, count - count / 2);
}

/// Lowers `nearest`, a squared distance.
void Solid::Tree::approach(uint32_t number, Vector point,
                           float &nearest) const {
  const Node &node = nodes[number];
  for (uint32_t i = 0; i < node.count; ++i)
    nearest = std::min(nearest,
                       squaredDistance(faces[node.first + i].corners, point));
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

int Solid::Tree::winding(uint32_t number, Vector origin, Vector direction,
                         std::span<const int8_t> signs) const {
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
    return winding(number + 1, origin, direction, signs) +
           winding(node.first, origin, direction, signs);
  int sum = 0;
  for (const auto &[corners, shell] :
       std::span(faces).subspan(node.first, node.count))
    if (isHit(corners, origin, direction))
      sum +=
          dot(normalOf(corners), direction) > 0 ? signs[shell] : -signs[shell];
  return sum;
}

bool Solid::contains(Vector point) const {
  auto vote = [&](Vector way) { return all.winding(0, point, way, signs) > 0; };
  bool first = vote({0.83f, 0.31f, 0.47f});
  return first == vote({-0.79f, 0.37f, 0.43f}) ? first
                                               : vote({0.13f, -0.29f, -0.89f});
}

float Solid::distance(Vector point) const {
  float nearest = INFINITY;
  surface().approach(0, point, nearest);
  return contains(point) ? -std::sqrt(nearest) : std::sqrt(nearest);
}

std::vector<std::array<float, 4>> Solid::sample(size_t count,
                                                uint32_t seed) const {
  std::vector<double> areas = runningAreas(surface().faces);
  std::vector<std::array<float, 4>> samples(count);
  constexpr size_t chunk = 4096;
  (void)parallelFor((count + chunk - 1) / chunk, [&](size_t number) {
    std::mt19937_64 bits(uint64_t(seed) << 32 | number);
    auto uniform = [&] { return float(bits() >> 40) / (1 << 24); };
    for (size_t i = number * chunk; i < std::min(count, (number + 1) * chunk);
         ++i) {
      Vector point = {uniform(), uniform(), uniform()};
      if (i % 8) {
        size_t face =
            std::ranges::lower_bound(areas, uniform() * areas.back()) -
            areas.begin();
        float s = uniform();
        Vector on = pointOn(surface().faces[face].corners, s, uniform());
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
