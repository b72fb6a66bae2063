// Reads meshes from OBJ, STL and PLY files.

#include "phasec/Scene/Mesh.h"

#include "Codecs.h"
#include "Formats.h"
#include "Ply.h"
#include "phasec/Runtime/File.h"

#include <cstring>

using namespace phasec::runtime;

namespace phasec::scene {

static Status takeVertex(std::string_view line, Mesh &mesh) {
  for (double &coordinate : mesh.vertices.emplace_back()) {
    Result<double> number = takeNumber(line);
    if (!number.ok())
      return error("a vertex needs three numbers, but ", number.message());
    coordinate = *number;
  }
  return {};
}

/// Cuts off ears, since a fan would cover the hollows of a concave polygon.
/// That takes cubic time at worst, so a polygon of very many corners is a fan
/// all the same. Some programs write a loose edge as a face, which adds
/// nothing.
static Status addPolygon(std::vector<uint32_t> corners, Mesh &mesh) {
  constexpr size_t mostCorners = 512;
  // Scanners leave NaN in the vertices that no face uses.
  for (uint32_t corner : corners)
    if (!(length(mesh.vertices[corner]) < 1e30))
      return error("vertex ", corner + 1, " is not finite");
  // A face and its back are then cut alike.
  if (corners.size() > 3)
    std::ranges::rotate(corners,
                        std::ranges::min_element(corners, {}, [&](uint32_t i) {
                          return mesh.vertices[i];
                        }));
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

/// A negative index counts back from the last of the `before` vertices that
/// precede the face.
static Status takeFace(std::string_view line, size_t before, bool mayBeCut,
                       Mesh &mesh) {
  std::vector<uint32_t> corners;
  while (!line.empty()) {
    std::string_view word = takeWord(line),
                     first = word.substr(0, word.find('/'));
    Result<double> number = takeNumber(first);
    double index = !number.ok()  ? -1
                   : *number < 0 ? before + *number
                                 : *number - 1;
    if (!(index >= 0 && index < mesh.vertices.size()) ||
        index != std::floor(index))
      return error("the corner '", word.substr(0, 40), "' is none of the ",
                   mesh.vertices.size(), " vertices, which count from 1");
    corners.push_back(index);
  }
  if (corners.size() < 3 && mayBeCut)
    return error("the file is truncated within a face");
  return addPolygon(std::move(corners), mesh);
}

/// Calls `visit` with each statement's keyword and the rest of it, and with
/// whether the file ends there, in the middle of a line.
template <typename Visit>
static Status forEachStatement(const std::string &path, std::string_view text,
                               const Visit &visit) {
  bool endsLine = text.ends_with('\n') || text.ends_with('\r');
  std::string joined;
  for (size_t number = 1; !text.empty(); ++number) {
    // Files that were joined end to end have marks in the middle.
    std::string_view line = withoutByteOrderMark(takeLine(text));
    joined += line.substr(0, line.find('#'));
    // After other keywords, a backslash may end a path.
    if (joined.ends_with('\\') && !text.empty() &&
        (joined[0] == 'v' || joined[0] == 'f')) {
      joined.back() = ' ';
      continue;
    }
    std::string_view whole = joined, words = takeLine(whole),
                     kind = takeWord(words);
    if (Status status = visit(kind, words, text.empty() && !endsLine);
        !status.ok())
      return error(path, ":", number, ": ", status.message());
    joined.clear();
  }
  return {};
}

/// tinyobjloader would drop the vertex after a byte-order mark, and read a
/// damaged number as zero, without a word. A face may come before its vertices,
/// so those are read first.
static Status readObj(const std::string &path, Mesh &mesh) {
  Result<std::string> text = readText(path);
  PHASEC_TRY(text.status());
  PHASEC_TRY(forEachStatement(path, *text, [&](auto kind, auto words, bool) {
    return kind == "v" ? takeVertex(words, mesh) : Status();
  }));
  size_t before = 0;
  return forEachStatement(path, *text, [&](auto kind, auto words, bool isCut) {
    before += kind == "v";
    return kind == "f" ? takeFace(words, before, isCut, mesh) : Status();
  });
}

static Status parseTextStl(std::string_view text, Mesh &mesh) {
  std::vector<uint32_t> corners;
  bool isOpen = false;
  for (size_t number = 1; !text.empty(); ++number) {
    std::string_view line = takeLine(text);
    std::string kind = folded(std::string(takeWord(line)));
    if (kind == "end")
      kind += folded(std::string(takeWord(line)));
    isOpen = kind == "solid" || (isOpen && kind != "endsolid");
    Status status;
    if (kind == "vertex") {
      corners.push_back(mesh.vertices.size());
      status = takeVertex(line, mesh);
    } else if (kind == "endloop") {
      status = corners.size() < 3 ? error("a facet needs three vertices")
                                  : addPolygon(corners, mesh);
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
  // Some programs leave the count at 0, and some pad the file with zeros.
  size_t room = (bytes.size() - heading) / record;
  if (!count && bytes.size() == heading + record * room)
    count = room;
  if (count > room ||
      (count < room &&
       bytes.find_first_not_of('\0', heading + record * count) != bytes.npos))
    return error("it counts ", count, " triangles, but has room for ", room,
                 ": it is truncated, or not an STL file");
  for (uint32_t i = 0; i < count; ++i) {
    // A normal comes first.
    std::array<Vector, 3> corners;
    std::memcpy(corners.data(), &bytes[heading + record * i + sizeof(Vector)],
                sizeof corners);
    for (auto [x, y, z] : corners)
      mesh.vertices.push_back({x, y, z});
    if (Status status = addPolygon({3 * i, 3 * i + 1, 3 * i + 2}, mesh);
        !status.ok())
      return error("triangle ", i + 1, ": ", status.message());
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
    mesh.vertices.push_back({row.values[(*axes)[0]], row.values[(*axes)[1]],
                             row.values[(*axes)[2]]});
    return Status();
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

static Result<Mesh> readByName(const std::string &path) {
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

Result<Mesh> readMesh(const std::string &path) {
  Result<Mesh> mesh = readByName(path);
  if (mesh.ok() || hasExtension(path, ".ply"))
    return mesh;
  std::string_view kind = identifyFile(path);
  if (kind.empty() || kind == identifyByName(path))
    return mesh;
  return error(path, ": it is ", kind, ", and not what its name says");
}

} // namespace phasec::scene
