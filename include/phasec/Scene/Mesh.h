// Triangle meshes: their files, distances to them, and making them from fields.

#ifndef PHASEC_SCENE_MESH_H
#define PHASEC_SCENE_MESH_H

#include "phasec/Runtime/Status.h"
#include "phasec/Scene/Camera.h"

#include <cstdint>
#include <functional>

namespace phasec::scene {

using Vector = std::array<float, 3>;

struct Mesh {
  std::vector<Vector> vertices;
  /// One for each vertex, in [0, 1], or none.
  std::vector<Vector> colors;
  std::vector<std::array<uint32_t, 3>> triangles;
};

/// Whether the name ends in this extension, such as ".obj", in any case.
bool hasExtension(const std::string &path, std::string_view extension);

/// Reads the vertices and faces, of which some must have an area.
runtime::Result<Mesh> readObj(const std::string &path);

/// Writes OBJ if the name says so, and otherwise binary PLY.
runtime::Status writeMesh(const std::string &path, const Mesh &mesh);

/// Centres the faces in the unit cube, with a longest side of 0.9.
Transform fitInCube(const Mesh &mesh);

/// What a mesh encloses, in the unit cube. Its faces may point either way.
class Solid {
public:
  Solid(const Mesh &mesh, const Transform &transform);

  /// By the crossings of up to three rays, so that small holes do little harm.
  bool contains(Vector point) const;
  /// Negative inside.
  float distance(Vector point) const;

  /// Points and their distances. An eighth are uniform in the cube, and the
  /// rest lie on the surface or near it, at many scales.
  std::vector<std::array<float, 4>> sample(size_t count, uint32_t seed) const;

private:
  using Triangle = std::array<Vector, 3>;
  /// A leaf has `count` triangles from `first` on. Another node's children are
  /// the next node and node `first`.
  struct Node {
    Vector low, high;
    uint32_t first = 0, count = 0;
  };

  void build(uint32_t first, uint32_t count);
  void approach(uint32_t node, Vector point, float &nearest) const;
  int crossings(uint32_t node, Vector origin, Vector direction) const;

  std::vector<Triangle> triangles;
  std::vector<Node> nodes;
};

/// A field's values at some points.
using Field =
    std::function<runtime::Result<std::vector<float>>(std::span<const Vector>)>;

/// The closed boundary of where `field` is negative in the unit cube, from a
/// grid of `cells` a side. Faces point outward.
runtime::Result<Mesh> extractSurface(const Field &field, int cells);

} // namespace phasec::scene

#endif // PHASEC_SCENE_MESH_H
