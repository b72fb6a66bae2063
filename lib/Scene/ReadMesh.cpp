// Reads meshes from OBJ, STL and PLY files.

#include "phasec/Scene/Mesh.h"

#include "Formats.h"
#include "Ply.h"
#include "phasec/Runtime/File.h"

#include <charconv>
#include <cstring>

using namespace phasec::runtime;

namespace phasec::scene {

static Status addVertex(Point vertex, Mesh &mesh) {
  mesh.vertices.push_back(vertex);
  return length(vertex) < 1e30 ? Status()
                               : error("a vertex needs three finite numbers");
}

static Status takeVertex(std::string_view line, Mesh &mesh) {
  Point vertex;
  for (double &coordinate : vertex) {
    Result<double> number = takeNumber(line);
    coordinate = number.ok() ? *number : NAN;
  }
  return addVertex(vertex, mesh);
}

/// Cuts off ears, since a fan would cover the hollows of a concave polygon.
/// That takes cubic time at worst, so a polygon of very many corners is a fan
/// all the same.
static Status addPolygon(std::vector<uint32_t> corners, Mesh &mesh) {
  constexpr size_t mostCorners = 512;
  if (corners.size() < 3)
    return error("a face needs three corners");
  auto at = [&](size_t i) {
    return mesh.vertices[corners[i % corners.size()]];
  };
  Point normal = {};
  for (size_t i = 2; i < corners.size() && corners.size() > 3; ++i)
    normal = normal + cross(at(i - 1) - at(0), at(i) - at(0));
  auto side = [&](Point a, Point b, Point c) {
    return dot(cross(b - a, c - a), normal);
  };
  for (size_t i = 0; corners.size() > 3 && corners.size() <= mostCorners &&
                     i < corners.size();) {
    size_t count = corners.size();
    Point a = at(i), b = at(i + 1), c = at(i + 2);
    bool isEar = side(a, b, c) > 0;
    for (size_t other = i + 3; other < i + count && isEar; ++other) {
      Point p = at(other);
      isEar = p == a || p == b || p == c ||
              std::min({side(a, b, p), side(b, c, p), side(c, a, p)}) < 0;
    }
    if (isEar) {
      mesh.triangles.push_back(
          {corners[i], corners[(i + 1) % count], corners[(i + 2) % count]});
      corners.erase(corners.begin() + (i + 1) % count);
    }
    i = isEar ? 0 : i + 1;
  }
  for (size_t i = 2; i < corners.size(); ++i)
    mesh.triangles.push_back({corners[0], corners[i - 1], corners[i]});
  return {};
}

/// A negative index counts back from the last vertex.
static Status takeFace(std::string_view line, Mesh &mesh) {
  std::vector<uint32_t> corners;
  int64_t known = std::ssize(mesh.vertices);
  while (!line.empty()) {
    std::string_view word = takeWord(line);
    word = word.substr(0, word.find('/'));
    int64_t index = 0;
    if (std::from_chars(word.begin(), word.end(), index).ptr != word.end() ||
        index == 0 || index > known || index < -known)
      return error("corner ", corners.size() + 1, " is none of the ", known,
                   " vertices before it");
    corners.push_back(index > 0 ? index - 1 : known + index);
  }
  return addPolygon(std::move(corners), mesh);
}

static Status readObj(const std::string &path, Mesh &mesh) {
  Result<std::string> text = readText(path);
  PHASEC_TRY(text.status());
  std::string joined;
  size_t number = 0;
  for (std::string_view rest = *text; !rest.empty();) {
    ++number;
    // Files that were joined end to end have marks in the middle.
    std::string_view line = withoutByteOrderMark(takeLine(rest));
    joined += line.substr(0, line.find('#'));
    if (joined.ends_with('\\') && !rest.empty() &&
        (joined[0] == 'v' || joined[0] == 'f')) {
      joined.back() = ' ';
      continue;
    }
    std::string_view whole = joined, words = takeLine(whole),
                     kind = takeWord(words);
    Status status = kind == "v"   ? takeVertex(words, mesh)
                    : kind == "f" ? takeFace(words, mesh)
                                  : Status();
    if (!status.ok())
      return error(path, ":", number, ": ", status.message());
    joined.clear();
  }
  return {};
}

static Status parseTextStl(std::string_view text, Mesh &mesh) {
  std::vector<uint32_t> corners;
  bool isOpen = false;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = takeLine(text);
    std::string kind = folded(std::string(takeWord(line)));
    isOpen = kind == "solid" || (isOpen && kind != "endsolid");
    Status status;
    if (kind == "vertex") {
      corners.push_back(mesh.vertices.size());
      status = takeVertex(line, mesh);
    } else if (kind == "endloop") {
      status = addPolygon(std::move(corners), mesh);
      corners.clear();
    }
    if (!status.ok())
      return error("line ", number, ": ", status.message());
  }
  return isOpen ? error("the file is truncated: it has no 'endsolid'")
                : Status();
}

static Status parseStl(std::string_view bytes, Mesh &mesh) {
  // A binary file's heading may start with "solid" too.
  std::string_view text = withoutByteOrderMark(bytes);
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  if (folded(std::string(text.substr(0, 5))) == "solid" &&
      text.find('\0') == text.npos)
    return parseTextStl(text, mesh);
  constexpr size_t heading = 84, record = 50;
  uint32_t count = 0;
  if (bytes.size() < heading)
    return error("the file is truncated, or not an STL file");
  std::memcpy(&count, &bytes[heading - 4], 4);
  if (size_t room = (bytes.size() - heading) / record; count != room)
    return error("it counts ", count, " triangles, but has room for ", room,
                 ": it is truncated, or not an STL file");
  for (uint32_t i = 0; i < count; ++i) {
    // A normal comes first.
    std::array<Vector, 3> corners;
    std::memcpy(corners.data(), &bytes[heading + record * i + sizeof(Vector)],
                sizeof corners);
    for (auto [x, y, z] : corners)
      if (Status status = addVertex({x, y, z}, mesh); !status.ok())
        return error("triangle ", i + 1, ": ", status.message());
    mesh.triangles.push_back({3 * i, 3 * i + 1, 3 * i + 2});
  }
  return {};
}

static Status parsePlyMesh(std::string_view bytes, Mesh &mesh) {
  Result<PlyFile> file = PlyFile::parse(bytes);
  PHASEC_TRY(file.status());
  const PlyElement &vertices = *file->find("vertex"),
                   *faces = file->find("face");
  if (!faces || !faces->count)
    return error("it has no faces: it holds ",
                 vertices.find("rot_0") || file->find("chunk")
                     ? "Gaussian splats"
                     : "a point cloud",
                 ", and not a mesh");
  auto axes = vertices.findAll({"x", "y", "z"});
  PHASEC_TRY(axes.status());
  std::optional<size_t> list = faces->find(
      faces->find("vertex_index") ? "vertex_index" : "vertex_indices");
  if (!list || !faces->properties[*list].lengthType)
    return error("its faces lack the list 'vertex_indices'");
  PHASEC_TRY(file->read(vertices, [&](const PlyRow &row) {
    return addVertex({row.values[(*axes)[0]], row.values[(*axes)[1]],
                      row.values[(*axes)[2]]},
                     mesh);
  }));
  return file->read(*faces, [&](const PlyRow &row) {
    std::span<const double> corners = row.list(*list);
    for (double corner : corners)
      if (!(corner >= 0 && corner < mesh.vertices.size()))
        return error(corner, " is none of the ", mesh.vertices.size(),
                     " vertices");
    return addPolygon({corners.begin(), corners.end()}, mesh);
  });
}

bool isMeshFile(const std::string &path) {
  return hasExtension(path, ".obj") || hasExtension(path, ".stl") ||
         hasExtension(path, ".ply");
}

Result<Mesh> readMesh(const std::string &path) {
  Mesh mesh;
  if (hasExtension(path, ".obj")) {
    PHASEC_TRY(readObj(path, mesh));
  } else {
    Result<std::string> bytes = readFile(path);
    PHASEC_TRY(bytes.status());
    if (Status status = (hasExtension(path, ".stl") ? parseStl : parsePlyMesh)(
            *bytes, mesh);
        !status.ok())
      return error(path, ": ", status.message());
  }
  if (std::ranges::none_of(mesh.triangles, [&](auto corners) {
        Point first = mesh.vertices[corners[0]];
        return length(cross(mesh.vertices[corners[1]] - first,
                            mesh.vertices[corners[2]] - first)) > 0;
      }))
    return error(path, " has no face with an area");
  return mesh;
}

} // namespace phasec::scene
