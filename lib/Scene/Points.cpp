// The points that come with a capture's poses, from PLY files.

#include "Formats.h"
#include "Ply.h"
#include "phasec/Runtime/File.h"

using namespace phasec::runtime;

namespace phasec::scene {

static Status parsePoints(std::string_view bytes,
                          std::vector<Landmark> &points) {
  Result<PlyFile> file = PlyFile::parse(bytes);
  PHASEC_TRY(file.status());
  const PlyElement &vertices = *file->find("vertex");
  auto axes = vertices.findAll({"x", "y", "z"});
  PHASEC_TRY(axes.status());
  PlyColors colors(vertices);
  return file->read(vertices, [&](const PlyRow &row) {
    Landmark &point = points.emplace_back();
    for (int i = 0; i < 3; ++i) {
      point.position[i] = row.values[(*axes)[i]];
      point.color[i] = std::lround(255 * colors.of(row)[i]);
    }
    return Status();
  });
}

Status readPlyPoints(const Path &file, Capture &capture) {
  Result<std::string> bytes = readFile(file);
  PHASEC_TRY(bytes.status());
  capture.landmarkSource = file;
  Status status = parsePoints(*bytes, capture.landmarks);
  return status.ok() ? status : error(file.string(), ": ", status.message());
}

Status findPlyPoints(const Path &folder, Capture &capture) {
  for (const Path &file : listFiles(folder))
    if (std::string name = folded(file.filename());
        name == "points3d.ply" || name == "sparse_pc.ply")
      return readPlyPoints(file, capture);
  return {};
}

} // namespace phasec::scene
