// Extracts a mesh from a field.

#include "phasec/Scene/Mesh.h"

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// Surface nets, a slice of the grid at a time: a vertex in each cell that the
/// surface crosses, and a quad about each edge that it crosses.
class Net {
public:
  explicit Net(int cells) : cells(cells) {}

  Status readSlice(const Field &field, int z) {
    std::vector<Vector> points;
    for (int y = 0; y <= cells; ++y)
      for (int x = 0; x <= cells; ++x)
        points.push_back(
            {float(x) / cells, float(y) / cells, float(z) / cells});
    Result<std::vector<float>> found = field(points);
    PHASEC_TRY(found.status());
    // The cube's faces are outside, which closes the surface.
    for (size_t i = 0; i < points.size(); ++i)
      if (std::ranges::min(points[i]) == 0 || std::ranges::max(points[i]) == 1)
        (*found)[i] = std::max((*found)[i], 0.f);
    values[z % 2] = std::move(*found);
    vertices[z % 2].resize(points.size());
    return {};
  }

  /// Takes the cells in order, after the slices on both their sides.
  void addCell(std::array<int, 3> cell) {
    std::array<float, 8> corners;
    for (int c = 0; c < 8; ++c)
      corners[c] =
          at(values, {cell[0] + c % 2, cell[1] + c / 2 % 2, cell[2] + c / 4});
    auto inside = std::ranges::count_if(corners, [](float x) { return x < 0; });
    at(vertices, cell) = noVertex;
    if (inside == 0 || inside == 8 ||
        std::ranges::any_of(corners, [](float x) { return std::isnan(x); }))
      return;
    at(vertices, cell) = mesh.vertices.size();
    Point &vertex = mesh.vertices.emplace_back(meanCrossing(corners));
    for (int axis = 0; axis < 3; ++axis) {
      vertex[axis] = (vertex[axis] + cell[axis]) / cells;
      if ((corners[0] < 0) != (corners[1 << axis] < 0))
        addQuad(cell, axis, corners[0] < 0);
    }
  }

  Mesh mesh;

private:
  static constexpr uint32_t noVertex = UINT32_MAX;

  template <typename T>
  T &at(std::array<std::vector<T>, 2> &slices, std::array<int, 3> place) const {
    return slices[place[2] % 2][place[1] * (cells + 1) + place[0]];
  }

  static Point meanCrossing(const std::array<float, 8> &corners) {
    Vector sum = {};
    float count = 0;
    for (int c = 0; c < 8; ++c)
      for (int along = 0; along < 3; ++along) {
        float from = corners[c], to = corners[c | 1 << along];
        if ((from < 0) == (to < 0))
          continue;
        ++count;
        for (int axis = 0; axis < 3; ++axis)
          sum[axis] += axis == along ? from / (from - to) : c >> axis & 1;
      }
    return {sum[0] / count, sum[1] / count, sum[2] / count};
  }

  void addQuad(std::array<int, 3> cell, int axis, bool facesForward) {
    auto back = [&](int u, int v) {
      std::array<int, 3> other = cell;
      other[(axis + 1) % 3] -= facesForward ? u : v;
      other[(axis + 2) % 3] -= facesForward ? v : u;
      return at(vertices, other);
    };
    if (std::max({back(1, 0), back(1, 1), back(0, 1)}) == noVertex)
      return;
    mesh.triangles.push_back({back(0, 0), back(1, 0), back(1, 1)});
    mesh.triangles.push_back({back(0, 0), back(1, 1), back(0, 1)});
  }

  int cells;
  std::array<std::vector<float>, 2> values;
  std::array<std::vector<uint32_t>, 2> vertices;
};

} // namespace

Result<Mesh> extractSurface(const Field &field, int cells) {
  Net net(cells);
  PHASEC_TRY(net.readSlice(field, 0));
  for (int z = 0; z < cells; ++z) {
    PHASEC_TRY(net.readSlice(field, z + 1));
    for (int y = 0; y < cells; ++y)
      for (int x = 0; x < cells; ++x)
        net.addCell({x, y, z});
  }
  return std::move(net.mesh);
}

} // namespace phasec::scene
