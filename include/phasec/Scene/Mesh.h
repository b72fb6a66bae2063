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
  std::vector<Point> vertices;
  /// One for each vertex, in [0, 1], or none.
  std::vector<Vector> colors;
  std::vector<std::array<uint32_t, 3>> triangles;
};

/// Whether the name ends in this extension, such as ".obj", in any case.
bool hasExtension(const std::string &path, std::string_view extension);

/// Whether the name is one that `readMesh` takes.
bool isMeshFile(const std::string &path);

/// Reads the vertices and faces of an OBJ, STL or PLY file. Some must have an
/// area.
runtime::Result<Mesh> readMesh(const std::string &path);

/// Writes OBJ or glTF (".glb" or ".gltf") if the name says so, and otherwise
/// binary PLY.
runtime::Status writeMesh(const std::string &path, const Mesh &mesh);

/// Of the faces' corners.
Box boundsOf(const Mesh &mesh);

/// Whether floats would move a point of the box by more than a millionth of its
/// size.
bool needsDoubles(const Box &box);

/// Removes each connected piece that has less than this part of the largest
/// one's triangles.
void dropIslands(Mesh &mesh, double part);

/// For each triangle, a number that it shares with all that it reaches over
/// edges between two faces. Afterwards those face one way: as most of them did.
/// A piece that has each triangle twice keeps one of each.
std::vector<uint32_t> orientShells(Mesh &mesh);

/// What a mesh encloses, in the unit cube: the union of its parts. Its faces
/// may point either way. A shell that faces inward within another is a cavity.
class Solid {
public:
  Solid(Mesh mesh, const Transform &transform);

  /// By the winding numbers along up to three rays, so that small holes do
  /// little harm.
  bool contains(Vector point) const;
  /// Negative inside.
  float distance(Vector point) const;

  /// Points and their distances. An eighth are uniform in the cube, and the
  /// rest lie on the surface or near it, at many scales.
  std::vector<std::array<float, 4>> sample(size_t count, uint32_t seed) const;

private:
  using Triangle = std::array<Vector, 3>;
  struct Face {
    Triangle corners;
    uint32_t shell = 0;
  };
  /// A bounding volume hierarchy.
  struct Tree {
    /// A leaf has `count` faces from `first` on. Another node's children are
    /// the next node and node `first`.
    struct Node {
      Vector low, high;
      uint32_t first = 0, count = 0;
    };

    void build(uint32_t first, uint32_t count);
    void approach(uint32_t node, Vector point, float &nearest) const;
    /// The faces that a ray leaves by less those that it enters by, each times
    /// its shell's sign.
    int winding(uint32_t node, Vector origin, Vector direction,
                std::span<const int8_t> signs) const;

    std::vector<Face> faces;
    std::vector<Node> nodes;
  };

  void chooseSigns();
  bool isBuried(const Triangle &triangle) const;
  /// Appends the pieces of a triangle that are not buried, and tells whether
  /// that is all of it.
  bool addExposed(const Triangle &triangle, std::vector<Face> &pieces) const;
  const Tree &surface() const { return exposed.faces.empty() ? all : exposed; }

  Tree all;
  /// Without what lies inside other parts; empty if nothing does.
  Tree exposed;
  /// For each shell, -1 if it is to be turned inside out, and else 1.
  std::vector<int8_t> signs;
};

/// A field's values at some points.
using Field =
    std::function<runtime::Result<std::vector<float>>(std::span<const Vector>)>;

/// The closed boundary of where `field` is negative in the unit cube, from a
/// grid of `cells` a side. Faces point outward. It is open where the field is
/// NaN.
runtime::Result<Mesh> extractSurface(const Field &field, int cells);

} // namespace phasec::scene

#endif // PHASEC_SCENE_MESH_H
