// A model's surface: as a mesh, and scored against one.

#include "phasec/Train/Surface.h"

#include "DepthMesh.h"
#include "phasec/Scene/Parallel.h"
#include "phasec/Train/Entries.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::train {

constexpr int defaultResolution = 256;

namespace {

/// A model's kernel from a point `x` to its `distance`, and perhaps a `color`.
class SurfaceKernel {
public:
  explicit SurfaceKernel(const Context &context) : session(context) {}

  Status start(Model &model, const std::string &wanted, Instance *owner) {
    auto kernel = findEntry(model.program.sources, Wanted::Kernel,
                            wanted.empty() ? "surface" : wanted);
    PHASEC_TRY(kernel.status());
    name = kernel->name;
    if (kernel->arguments != std::vector<std::string>{"x"})
      return error("kernel '", name, "' must take only 'x', but takes ",
                   listed(kernel->arguments));
    return owner ? session.borrow(*owner, model, {name})
                 : session.start(model, {name});
  }

  /// Empty if the kernel has no such result.
  Result<std::vector<float>> read(const std::string &label,
                                  std::vector<int64_t> row,
                                  std::span<const Vector> points) {
    if (session.client().isInterrupted())
      return error("interrupted");
    int64_t items = std::ssize(points);
    std::vector<float> flat;
    for (const Vector &point : points)
      flat.insert(flat.end(), point.begin(), point.end());
    Result<Arrays> results = session.instance().call(
        name, items, {{"x", Array::of(DataType::F32, {items, 3}, flat)}});
    PHASEC_TRY(results.status());
    if (!results->contains(label))
      return std::vector<float>();
    Result<Array> array = convert(results->at(label), DataType::F32);
    PHASEC_TRY(array.status());
    if (!std::ranges::equal(std::span(array->shape).subspan(1), row))
      return error("the '", label, "' of kernel '", name, "' must be ",
                   describe(DataType::F32, row));
    auto values = array->as<float>();
    if (!std::ranges::all_of(values, [](float x) { return std::isfinite(x); }))
      return error("the '", label, "' of kernel '", name, "' is not finite");
    return std::vector<float>(values.begin(), values.end());
  }

  Result<std::vector<float>> distances(std::span<const Vector> points) {
    Result<std::vector<float>> values = read("distance", {}, points);
    if (values.ok() && values->empty())
      return error("kernel '", name, "' has no result 'distance'");
    return values;
  }

private:
  Session session;
  std::string name;
};

} // namespace

Result<double> scoreVolume(const Context &context, Model &model,
                           const std::string &name, const Solid &solid,
                           Instance *owner) {
  SurfaceKernel kernel(context);
  PHASEC_TRY(kernel.start(model, name, owner));
  std::mt19937 bits;
  std::vector<Vector> points(scoredPoints);
  for (Vector &point : points)
    for (float &coordinate : point)
      coordinate = float(bits() >> 8) / (1 << 24);
  Result<std::vector<float>> distances = kernel.distances(points);
  PHASEC_TRY(distances.status());

  // How many of the two shapes hold each point.
  std::vector<uint8_t> holders(points.size());
  constexpr size_t chunk = 4096;
  PHASEC_TRY(parallelFor(points.size() / chunk, [&](size_t number) {
    for (size_t i = number * chunk; i < (number + 1) * chunk; ++i)
      holders[i] = solid.contains(points[i]) + ((*distances)[i] < 0);
    return Status();
  }));
  double both = std::ranges::count(holders, 2);
  return both / std::max(both + std::ranges::count(holders, 1), 1.0);
}

/// The boundary of where the kernel's distance is negative, closed by the box.
static Result<Mesh> meshOfField(SurfaceKernel &kernel,
                                const Transform &transform, const Box &box,
                                int cells) {
  Transform grid = Transform::around(box);
  auto toModel = [&](Point cube) {
    auto [x, y, z] = transform.toCube(grid.toWorld(cube));
    return Vector{float(x), float(y), float(z)};
  };
  Point half = 0.5 * grid.scale * (box.high - box.low);
  Result<Mesh> surface = extractSurface(
      [&](std::span<const Vector> points) {
        std::vector<Vector> moved;
        for (auto [x, y, z] : points)
          moved.push_back(toModel({x, y, z}));
        Result<std::vector<float>> values = kernel.distances(moved);
        for (size_t i = 0; i < points.size() && values.ok(); ++i)
          for (int axis = 0; axis < 3; ++axis)
            if (double outside = std::abs(points[i][axis] - 0.5) - half[axis];
                half[axis] < 0.499)
              (*values)[i] = std::max<float>(
                  (*values)[i], outside * transform.scale / grid.scale);
        return values;
      },
      cells);
  PHASEC_TRY(surface.status());
  if (surface->triangles.empty())
    return error("the distance is nowhere negative, so there is no surface");

  std::vector<Vector> places;
  for (Point &vertex : surface->vertices) {
    places.push_back(toModel(vertex));
    vertex = grid.toWorld(vertex);
  }
  Result<std::vector<float>> colors = kernel.read("color", {3}, places);
  PHASEC_TRY(colors.status());
  surface->colors.resize(colors->size() / 3);
  for (size_t i = 0; i < colors->size(); ++i)
    surface->colors[i / 3][i % 3] = std::clamp((*colors)[i], 0.f, 1.f);
  return surface;
}

/// Whether the kernel to use draws pictures, and does not give distances.
static bool drawsPictures(const Model &model, const std::string &name) {
  if (name.empty() &&
      findEntry(model.program.sources, Wanted::Kernel, "surface").ok())
    return false;
  auto kernel = findViewKernel(model, name);
  return kernel.ok() && dataFor(*kernel) == DataKind::Posed;
}

static Result<Mesh> findSurface(const Context &context, Model &model,
                                const std::string &name, const Box &box,
                                int cells, Instance *owner) {
  if (!drawsPictures(model, name)) {
    SurfaceKernel kernel(context);
    PHASEC_TRY(kernel.start(model, name, owner));
    return meshOfField(kernel, model.scene.transform, box, cells);
  }
  Painter painter(context);
  frontend::Signature kernel = *findViewKernel(model, name);
  PHASEC_TRY(owner ? painter.borrow(*owner, model, kernel)
                   : painter.start(model, kernel));
  if (cells >= defaultResolution)
    context.client.note("drawing the depth from all sides; a lower ",
                        context.client.spell("resolution"), " is faster");
  return meshOfDepth(painter, model.scene, box, cells);
}

bool namesMesh(const std::string &path) {
  return std::ranges::any_of(
      std::array{".ply", ".obj", ".glb", ".gltf"},
      [&](const char *kind) { return hasExtension(path, kind); });
}

Result<Mesh> makeMesh(const Context &context, Model &model,
                      const Meshing &meshing, Instance *owner) {
  Box box = meshing.crop.value_or(model.scene.box());
  Result<Mesh> surface =
      findSurface(context, model, meshing.kernel, box,
                  meshing.resolution.value_or(defaultResolution), owner);
  PHASEC_TRY(surface.status());

  // What was learned from photographs has floaters.
  size_t found = surface->triangles.size();
  dropIslands(*surface,
              meshing.islands.value_or(model.scene.kind == DataKind::Posed) /
                  100.0);
  if (found > surface->triangles.size())
    context.client.note("left out ",
                        counted(found - surface->triangles.size(), "triangle"),
                        " of small islands; ", context.client.spell("islands"),
                        " 0 keeps them");
  if (meshing.upright) {
    Matrix turn = rotationOf(turnBetween(model.scene.up(), {0, 1, 0}));
    for (Point &vertex : surface->vertices)
      vertex = turn * (vertex - box.middle());
  }
  return surface;
}

} // namespace phasec::train
