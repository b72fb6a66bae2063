// Surfaces: training and scoring on a mesh, and phasec mesh, which makes one.

#include "Surface.h"

#include "Command.h"
#include "Console.h"
#include "DepthMesh.h"
#include "Source.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::tool {

constexpr size_t gpuSamples = 1 << 23, cpuSamples = 1 << 18;
constexpr size_t scoredPoints = 1 << 20;
constexpr int defaultResolution = 256;

namespace {

/// A model's kernel from a point `x` to its `distance`, and perhaps a `color`.
class SurfaceKernel {
public:
  Status start(const Options &options, Model &model) {
    auto kernel =
        findEntry(model.program.sources, Wanted::Kernel,
                  options.kernel.empty() ? "surface" : options.kernel);
    PHASEC_TRY(kernel.status());
    name = kernel->name;
    if (kernel->arguments != std::vector<std::string>{"x"})
      return error("kernel '", name, "' must take only 'x', but takes ",
                   listed(kernel->arguments));
    PHASEC_TRY(session.open(options, model));
    return session.start(model, {name});
  }

  /// Empty if the kernel has no such result.
  Result<std::vector<float>> read(const std::string &label,
                                  std::vector<int64_t> row,
                                  std::span<const Vector> points) {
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

  const std::string &deviceName() { return session.device().info().name; }

private:
  Session session;
  std::string name;
};

} // namespace

bool isMeshData(const Options &options) { return isMeshFile(options.data); }

/// A trained model keeps its transform, since its tensors depend on it.
static Result<Solid> loadSolid(const Options &options, Model &model) {
  Result<Mesh> mesh = readMesh(options.data);
  PHASEC_TRY(mesh.status());
  say("data: ", counted(mesh->triangles.size(), "triangle"));
  if (!model.tensors) {
    model.scene.transform = Transform::around(boundsOf(*mesh), 0.9);
    model.scene.orbit.radius = 1.7 / model.scene.transform.scale;
  }
  return Solid(std::move(*mesh), model.scene.transform);
}

Result<double> setUpOnMesh(const Options &options, Session &session,
                           Model &model, const frontend::Signature &block) {
  Stopwatch stopwatch;
  Result<Solid> solid = loadSolid(options, model);
  PHASEC_TRY(solid.status());
  PHASEC_TRY(session.open(options, model));
  size_t count = model.program.gpuDefaults ? gpuSamples : cpuSamples;
  PHASEC_TRY(session.start(
      model, {block.name, frontend::Entry::Kind::Step, "mesh_feed.draw"},
      {{"mesh_feed.count", std::to_string(count)}}));
  auto samples = solid->sample(count, options.seed);
  PHASEC_TRY(session.instance().write("mesh_feed.samples",
                                      std::as_bytes(std::span(samples))));
  return stopwatch.seconds() - session.compileSeconds();
}

Status evalOnMesh(const Options &options, Model &model) {
  Result<Solid> solid = loadSolid(options, model);
  PHASEC_TRY(solid.status());
  SurfaceKernel kernel;
  PHASEC_TRY(kernel.start(options, model));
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
      holders[i] = solid->contains(points[i]) + ((*distances)[i] < 0);
    return Status();
  }));
  double both = std::ranges::count(holders, 2);
  double iou = both / std::max(both + std::ranges::count(holders, 1), 1.0);
  if (options.json)
    Report()
        .text("device", kernel.deviceName())
        .number("iou", iou)
        .number("points", points.size())
        .print();
  else
    std::cout << "volume IoU " << fixed(iou, 4) << " ("
              << counted(points.size(), "point") << ")\n";
  return {};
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
static bool drawsPictures(const Options &options, const Model &model) {
  const frontend::Sources &sources = model.program.sources;
  if (options.kernel.empty() &&
      findEntry(sources, Wanted::Kernel, "surface").ok())
    return false;
  auto kernel = findViewKernel(options, model);
  return kernel.ok() && dataFor(*kernel) == DataKind::Posed;
}

static Outcome mesh(const Options &options) {
  if (std::ranges::none_of(
          std::array{".ply", ".obj", ".glb", ".gltf"},
          [&](const char *kind) { return hasExtension(options.output, kind); }))
    return misuse("-o must name a .ply, .obj, .glb or .gltf file");
  PHASEC_TRY(checkWritable(options.output));
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  const Transform &transform = model->scene.transform;
  Box box = options.crop.value_or(
      Box{transform.toWorld({0, 0, 0}), transform.toWorld({1, 1, 1})});
  int cells = options.resolution.value_or(defaultResolution);
  bool fuses = drawsPictures(options, *model);
  SurfaceKernel kernel;
  Viewer viewer;
  PHASEC_TRY(
      fuses ? viewer.start(options, *model, *findViewKernel(options, *model))
            : kernel.start(options, *model));
  Result<Mesh> surface = fuses ? meshOfDepth(viewer, model->scene, box, cells)
                               : meshOfField(kernel, transform, box, cells);
  PHASEC_TRY(surface.status());

  // What was learned from photographs has floaters.
  size_t found = surface->triangles.size();
  dropIslands(*surface,
              options.islands.value_or(model->scene.kind == DataKind::Posed) /
                  100.0);
  if (found > surface->triangles.size())
    say("left out ", counted(found - surface->triangles.size(), "triangle"),
        " of small islands; --islands 0 keeps them");
  if (options.upright) {
    Matrix turn = rotationOf(turnBetween(upOf(model->scene), {0, 1, 0}));
    for (Point &vertex : surface->vertices)
      vertex = turn * (vertex - box.middle());
  }
  PHASEC_TRY(writeMesh(options.output, *surface));
  say("wrote ", counted(surface->triangles.size(), "triangle"), " to ",
      options.output);
  if (options.json)
    Report()
        .text("device", fuses ? viewer.deviceName() : kernel.deviceName())
        .number("vertices", surface->vertices.size())
        .number("triangles", surface->triangles.size())
        .print();
  return {};
}

Command meshCommand() {
  return {"mesh",
          "mesh MODEL -o FILE.ply|FILE.obj|FILE.glb [options]",
          "Extracts a model's surface, with its colours.",
          {"the model file"},
          {"output", "resolution", "crop", "islands", "upright", "kernel",
           "define", "extern", "schedule", "precision", "device", "json"},
          mesh};
}

} // namespace phasec::tool
