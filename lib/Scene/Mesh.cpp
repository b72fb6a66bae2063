// Reads and writes meshes, and extracts them from fields.

#include "phasec/Scene/Mesh.h"

#include "phasec/Runtime/File.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <sstream>

namespace phasec::scene {

using runtime::error;
using runtime::Result;
using runtime::Status;

bool hasExtension(const std::string &path, std::string_view extension) {
  return std::ranges::equal(
      std::filesystem::path(path).extension().string(), extension,
      [](unsigned char a, char b) { return std::tolower(a) == b; });
}

static Status readVertex(std::istream &words, Mesh &mesh) {
  Vector &vertex = mesh.vertices.emplace_back();
  if (!(words >> vertex[0] >> vertex[1] >> vertex[2]))
    return error("a vertex needs three finite numbers");
  return {};
}

/// A polygon becomes a fan. A negative index counts back from the last vertex.
static Status readFace(std::istream &words, Mesh &mesh) {
  std::vector<uint32_t> corners;
  int64_t known = std::ssize(mesh.vertices);
  for (std::string word; words >> word;) {
    int64_t index = 0;
    const char *end = word.data() + std::min(word.find('/'), word.size());
    if (std::from_chars(word.data(), end, index).ptr != end || index == 0 ||
        index > known || index < -known)
      return error("corner ", corners.size() + 1, " is none of the ", known,
                   " vertices before it");
    corners.push_back(index > 0 ? index - 1 : known + index);
  }
  if (corners.size() < 3)
    return error("a face needs three corners");
  for (size_t i = 2; i < corners.size(); ++i)
    mesh.triangles.push_back({corners[0], corners[i - 1], corners[i]});
  return {};
}

static bool hasArea(const Mesh &mesh) {
  return std::ranges::any_of(mesh.triangles, [&](auto corners) {
    auto side = [&](int corner, int axis) {
      return double(mesh.vertices[corners[corner]][axis]) -
             mesh.vertices[corners[0]][axis];
    };
    return std::ranges::any_of(std::array{0, 1, 2}, [&](int u) {
      int v = (u + 1) % 3;
      return side(1, u) * side(2, v) != side(1, v) * side(2, u);
    });
  });
}

Result<Mesh> readObj(const std::string &path) {
  Result<std::string> text = runtime::readFile(path);
  PHASEC_TRY(text.status());
  std::istringstream lines(std::move(*text));
  Mesh mesh;
  std::string line;
  for (size_t number = 1; std::getline(lines, line); ++number) {
    std::istringstream words(line.substr(0, line.find('#')));
    std::string kind;
    words >> kind;
    Status status = kind == "v"   ? readVertex(words, mesh)
                    : kind == "f" ? readFace(words, mesh)
                                  : Status();
    if (!status.ok())
      return error(path, ":", number, ": ", status.message());
  }
  if (!hasArea(mesh))
    return error(path, " has no face with an area");
  return mesh;
}

static std::string toObj(const Mesh &mesh) {
  std::ostringstream text;
  text.precision(9);
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    text << 'v';
    for (float coordinate : mesh.vertices[i])
      text << ' ' << coordinate;
    if (!mesh.colors.empty())
      for (float channel : mesh.colors[i])
        text << ' ' << std::round(channel * 1e4) / 1e4;
    text << '\n';
  }
  for (auto [a, b, c] : mesh.triangles)
    text << "f " << a + 1 << ' ' << b + 1 << ' ' << c + 1 << '\n';
  return std::move(text).str();
}

static std::string toPly(const Mesh &mesh) {
  std::ostringstream bytes;
  bytes << "ply\nformat binary_little_endian 1.0\nelement vertex "
        << mesh.vertices.size()
        << "\nproperty float x\nproperty float y\nproperty float z\n";
  if (!mesh.colors.empty())
    bytes << "property uchar red\nproperty uchar green\nproperty uchar blue\n";
  bytes << "element face " << mesh.triangles.size()
        << "\nproperty list uchar uint vertex_indices\nend_header\n";
  auto put = [&](const auto &value) {
    bytes.write(reinterpret_cast<const char *>(&value), sizeof(value));
  };
  for (size_t i = 0; i < mesh.vertices.size(); ++i) {
    put(mesh.vertices[i]);
    if (!mesh.colors.empty())
      for (float channel : mesh.colors[i])
        put(uint8_t(std::lround(channel * 255)));
  }
  for (const auto &triangle : mesh.triangles) {
    put(uint8_t(3));
    put(triangle);
  }
  return std::move(bytes).str();
}

Status writeMesh(const std::string &path, const Mesh &mesh) {
  return runtime::writeFile(path, hasExtension(path, ".obj") ? toObj(mesh)
                                                             : toPly(mesh));
}

Transform fitInCube(const Mesh &mesh) {
  Point centre;
  double longest = 0;
  for (int axis = 0; axis < 3; ++axis) {
    double low = INFINITY, high = -INFINITY;
    for (const auto &triangle : mesh.triangles)
      for (uint32_t corner : triangle) {
        low = std::min<double>(low, mesh.vertices[corner][axis]);
        high = std::max<double>(high, mesh.vertices[corner][axis]);
      }
    centre[axis] = (low + high) / 2;
    longest = std::max(longest, high - low);
  }
  Transform transform;
  transform.scale = 0.9 / longest;
  for (int axis = 0; axis < 3; ++axis)
    transform.offset[axis] = 0.5 - transform.scale * centre[axis];
  return transform;
}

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
    if (inside == 0 || inside == 8)
      return;
    at(vertices, cell) = mesh.vertices.size();
    Vector &vertex = mesh.vertices.emplace_back(meanCrossing(corners));
    for (int axis = 0; axis < 3; ++axis) {
      vertex[axis] = (vertex[axis] + cell[axis]) / cells;
      if ((corners[0] < 0) != (corners[1 << axis] < 0))
        addQuad(cell, axis, corners[0] < 0);
    }
  }

  Mesh mesh;

private:
  template <typename T>
  T &at(std::array<std::vector<T>, 2> &slices, std::array<int, 3> place) const {
    return slices[place[2] % 2][place[1] * (cells + 1) + place[0]];
  }

  static Vector meanCrossing(const std::array<float, 8> &corners) {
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
