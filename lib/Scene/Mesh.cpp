// A mesh's extent, and how its triangles hang together.

#include "phasec/Scene/Mesh.h"

#include <filesystem>
#include <numeric>

namespace phasec::scene {

bool hasExtension(const std::string &path, std::string_view extension) {
  return std::ranges::equal(
      std::filesystem::path(path).extension().string(), extension,
      [](unsigned char a, char b) { return std::tolower(a) == b; });
}

Box boundsOf(const Mesh &mesh) {
  Box box;
  for (const auto &triangle : mesh.triangles)
    for (uint32_t corner : triangle)
      box.include(mesh.vertices[corner]);
  return box;
}

bool needsDoubles(const Box &box) {
  return std::max(std::ranges::max(box.high), -std::ranges::min(box.low)) >
         16 * box.longestSide();
}

/// For each vertex, a number that it shares with all that triangles join it to.
static std::vector<uint32_t>
findPieces(size_t vertices,
           std::span<const std::array<uint32_t, 3>> triangles) {
  std::vector<uint32_t> parents(vertices);
  std::iota(parents.begin(), parents.end(), 0);
  auto root = [&](uint32_t vertex) {
    while (parents[vertex] != vertex)
      vertex = parents[vertex] = parents[parents[vertex]];
    return vertex;
  };
  for (auto [a, b, c] : triangles)
    for (uint32_t other : {b, c}) {
      uint32_t to = root(a);
      parents[root(other)] = to;
    }
  for (uint32_t vertex = 0; vertex < vertices; ++vertex)
    parents[vertex] = root(vertex);
  return parents;
}

void dropIslands(Mesh &mesh, double part) {
  std::vector<uint32_t> pieces =
      findPieces(mesh.vertices.size(), mesh.triangles);
  std::vector<size_t> sizes(pieces.size());
  size_t largest = 0;
  for (const auto &triangle : mesh.triangles)
    largest = std::max(largest, ++sizes[pieces[triangle[0]]]);

  Mesh kept;
  std::vector<uint32_t> numbers(pieces.size(), UINT32_MAX);
  for (auto triangle : mesh.triangles) {
    if (sizes[pieces[triangle[0]]] < part * largest)
      continue;
    for (uint32_t &corner : triangle) {
      if (numbers[corner] == UINT32_MAX) {
        numbers[corner] = kept.vertices.size();
        kept.vertices.push_back(mesh.vertices[corner]);
        if (!mesh.colors.empty())
          kept.colors.push_back(mesh.colors[corner]);
      }
      corner = numbers[corner];
    }
    kept.triangles.push_back(triangle);
  }
  mesh = std::move(kept);
}

/// For each vertex, one of those at its place. STL files and texture seams
/// repeat them.
static std::vector<uint32_t> weld(const Mesh &mesh) {
  std::vector<uint32_t> order(mesh.vertices.size()), first(order.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t i) { return mesh.vertices[i]; });
  for (size_t i = 0; i < order.size(); ++i)
    first[order[i]] =
        i && mesh.vertices[order[i]] == mesh.vertices[order[i - 1]]
            ? first[order[i - 1]]
            : order[i];
  return first;
}

/// A piece that is made to be drawn from both sides has each triangle twice,
/// and the two would cancel in a winding number. Solids that share a wall have
/// only that twice, and there it must cancel.
static void dropBackFaces(Mesh &mesh, std::span<const uint32_t> welded) {
  std::vector<std::array<uint32_t, 3>> keys = mesh.triangles;
  for (auto &key : keys) {
    std::ranges::transform(key, key.begin(),
                           [&](uint32_t corner) { return welded[corner]; });
    std::ranges::sort(key);
  }
  std::vector<uint32_t> order(keys.size()),
      pieces = findPieces(welded.size(), keys);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](uint32_t i) { return std::pair(keys[i], i); });
  auto repeats = [&](size_t i) {
    return i && i < order.size() && keys[order[i]] == keys[order[i - 1]];
  };
  std::vector<bool> hasSingle(pieces.size()), isCopy(keys.size());
  for (size_t i = 0; i < order.size(); ++i) {
    isCopy[order[i]] = repeats(i);
    if (!repeats(i) && !repeats(i + 1))
      hasSingle[pieces[keys[order[i]][0]]] = true;
  }
  size_t kept = 0;
  for (size_t i = 0; i < keys.size(); ++i)
    if (!isCopy[i] || hasSingle[pieces[keys[i][0]]])
      mesh.triangles[kept++] = mesh.triangles[i];
  mesh.triangles.resize(kept);
}

namespace {

struct Neighbour {
  uint32_t triangle = UINT32_MAX;
  /// Whether the two face opposite ways.
  bool disagrees = false;
};

} // namespace

/// Over each edge that just two triangles have.
static std::vector<std::array<Neighbour, 3>>
findNeighbours(const Mesh &mesh, std::span<const uint32_t> welded) {
  struct Side {
    std::pair<uint32_t, uint32_t> ends;
    uint32_t triangle;
    uint8_t number;
    bool rises;
  };
  std::vector<Side> sides;
  for (uint32_t i = 0; i < mesh.triangles.size(); ++i) {
    auto [a, b, c] = mesh.triangles[i];
    std::array corners = {welded[a], welded[b], welded[c], welded[a]};
    if (corners[0] != corners[1] && corners[1] != corners[2] &&
        corners[2] != corners[0])
      for (uint8_t k = 0; k < 3; ++k)
        sides.push_back({std::minmax(corners[k], corners[k + 1]), i, k,
                         corners[k] < corners[k + 1]});
  }
  std::ranges::sort(sides, {}, &Side::ends);
  std::vector<std::array<Neighbour, 3>> neighbours(mesh.triangles.size());
  for (auto side = sides.begin(), end = side; side != sides.end(); side = end) {
    end = std::find_if(side, sides.end(), [&](const Side &other) {
      return other.ends != side->ends;
    });
    for (int k = 0; k < 2 && end - side == 2; ++k)
      neighbours[side[k].triangle][side[k].number] = {
          side[1 - k].triangle, side[0].rises == side[1].rises};
  }
  return neighbours;
}

std::vector<uint32_t> orientShells(Mesh &mesh) {
  std::vector<uint32_t> welded = weld(mesh);
  dropBackFaces(mesh, welded);
  auto neighbours = findNeighbours(mesh, welded);
  std::vector<uint32_t> shells(neighbours.size(), UINT32_MAX);
  std::vector<bool> opposed(shells.size());
  for (uint32_t start = 0, count = 0; start < shells.size(); ++start) {
    if (shells[start] != UINT32_MAX)
      continue;
    std::vector<uint32_t> members = {start};
    shells[start] = count;
    size_t against = 0;
    for (size_t next = 0; next < members.size(); ++next)
      for (auto [other, disagrees] : neighbours[members[next]])
        if (other != UINT32_MAX && shells[other] == UINT32_MAX) {
          shells[other] = count;
          opposed[other] = opposed[members[next]] != disagrees;
          against += opposed[other];
          members.push_back(other);
        }
    for (uint32_t member : members)
      if (opposed[member] != (2 * against > members.size()))
        std::swap(mesh.triangles[member][1], mesh.triangles[member][2]);
    ++count;
  }
  return shells;
}

} // namespace phasec::scene
