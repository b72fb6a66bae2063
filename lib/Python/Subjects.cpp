// Drawing, scoring, meshing and exporting a model of Python's.

#include "Subject.h"
#include "phasec/Runtime/File.h"
#include "phasec/Train/Data.h"
#include "phasec/Train/Outputs.h"
#include "phasec/Train/Scores.h"
#include "phasec/Train/Splats.h"
#include "phasec/Train/Surface.h"

#include <nanobind/stl/tuple.h>

using namespace phasec;
using namespace phasec::python;
using namespace phasec::train;
using runtime::Array;
using runtime::DataType;
using runtime::Instance;

using Corners = std::optional<std::array<scene::Point, 2>>;

Subject::Subject(std::shared_ptr<Runner> given, runtime::Metadata metadata,
                 const std::vector<std::string> &externs,
                 const Listener &listener)
    : runner(std::move(given)),
      model(take(fromFile({{}, std::move(metadata)}, "the model"))),
      context{{runner->device(), runner->device()->device},
              listener.client(),
              model.training.seed} {
  Instance *owner = runner->visit([](Instance &instance) { return &instance; });
  for (const std::string &name : externs)
    context.externs->given[name] = {
        "the model", [owner, name] { return owner->read(name); }};
  context.externs->remedy = [](const std::string &name) {
    return "assign model.tensors['" + name + "']";
  };
}

static Background backgroundOf(bool isWhite) {
  return isWhite ? Background::White : Background::Black;
}

static std::optional<scene::Box> boxOf(const Corners &corners) {
  if (!corners)
    return std::nullopt;
  return scene::Box{(*corners)[0], (*corners)[1]};
}

namespace {

class Easel {
public:
  Easel(const Subject &subject, const std::string &name)
      : runner(subject.runner), painter(runner, subject.context),
        scale(subject.model.scene.transform.scale) {
    frontend::Signature kernel = take(findViewKernel(subject.model, name));
    takesUv = std::ranges::count(kernel.arguments, "uv");
    checkCompiled(runner->visit([&](Instance &owner) {
      return painter->borrow(owner, subject.model, kernel);
    }));
  }

  /// Each result, in order.
  std::vector<std::pair<std::string, Array>> draw(const scene::Camera &camera,
                                                  bool onWhite) {
    return runner->visit([&](Instance &) {
      check(painter->run(camera, backgroundOf(onWhite)));
      std::vector<std::pair<std::string, Array>> images;
      for (const runtime::Buffer *result : painter->results()) {
        Array image = take(painter->read(result->name));
        if (result->name == "depth")
          for (float &depth : image.as<float>())
            depth /= scale;
        images.emplace_back(
            result->name == painter->colorLabel() ? "color" : result->name,
            std::move(image));
      }
      return images;
    });
  }

  std::shared_ptr<Runner> runner;
  OnDevice<Painter> painter;
  double scale;
  bool takesUv = false;
};

} // namespace

/// Each view's path, PSNR and SSIM.
static std::vector<std::tuple<std::string, double, double>>
evaluateViews(Subject subject, const Data &data, const std::string &name,
              bool onWhite) {
  frontend::Signature kernel = take(findViewKernel(subject.model, name));
  scene::Dataset views =
      take(loadHeldOut(data, subject.model, kernel, subject.context.client));
  check(checkScorable(views.views));
  Easel easel(subject, name);
  Scores scores = take(subject.runner->visit([&](Instance &) {
    return scoreViews(*easel.painter, views.views, backgroundOf(onWhite));
  }));
  std::vector<std::tuple<std::string, double, double>> rows;
  for (size_t i = 0; i < views.views.size(); ++i)
    rows.emplace_back(views.views[i].path, scores.psnrs[i], scores.ssims[i]);
  return rows;
}

static double evaluateVolume(Subject subject, const Data &data,
                             const std::string &name, bool isNew) {
  if (isNew)
    subject.model.tensors.reset();
  scene::Solid solid =
      take(loadSolid(data, subject.model, subject.context.client));
  return take(subject.runner->visit([&](Instance &owner) {
    return scoreVolume(subject.context, subject.model, name, solid, &owner);
  }));
}

static void checkGeometry(const Subject &subject, const std::string &path,
                          Product product, bool overwrites) {
  check(checkReplaces(path, product, {}, overwrites, subject.context.client));
  check(runtime::checkWritable(path));
}

/// Vertices, triangles and colours.
static std::array<Array, 3>
meshSubject(Subject subject, const std::string &path, bool overwrites,
            const std::string &kernel, const Corners &crop,
            std::optional<int> resolution, std::optional<int> islands,
            bool upright) {
  if (!path.empty()) {
    if (!namesMesh(path))
      throw nb::value_error(
          "a mesh's path must end in .ply, .obj, .glb or .gltf");
    checkGeometry(subject, path, Product::Mesh, overwrites);
  }
  scene::Mesh mesh = take(subject.runner->visit([&](Instance &owner) {
    return makeMesh(subject.context, subject.model,
                    {kernel, boxOf(crop), resolution, islands, upright},
                    &owner);
  }));
  if (!path.empty())
    check(scene::writeMesh(path, mesh));
  auto rows = [](DataType type, const auto &values) {
    return Array::of(type, {std::ssize(values), 3}, values);
  };
  return {rows(DataType::F64, mesh.vertices),
          rows(DataType::U32, mesh.triangles),
          rows(DataType::F32, mesh.colors)};
}

static size_t exportSubject(Subject subject, const std::string &path,
                            bool overwrites, const Corners &crop,
                            bool upright) {
  if (!namesSplats(path))
    throw nb::value_error("the path of splats must end in .ply or .spz");
  checkGeometry(subject, path, Product::Splats, overwrites);
  subject.model.tensors =
      take(subject.runner->visit([](Instance &owner) { return owner.save(); }));
  return take(exportSplats(path, take(splatsOf(std::move(subject.model))),
                           boxOf(crop), upright, subject.context.client));
}

static std::vector<scene::Camera> orbitOf(const Subject &subject, int count) {
  const SceneFacts &facts = subject.model.scene;
  auto lens = scene::Lens::withAngle(facts.lens.width, facts.lens.height,
                                     facts.lens.angle());
  std::vector<scene::Camera> cameras;
  for (const scene::Pose &pose :
       facts.path.empty() ? circle(facts.orbit, facts.transform, count)
                          : follow(facts.path, facts.transform, count))
    cameras.push_back({lens, pose, double(cameras.size()) / count});
  return cameras;
}

void python::bindSubjects(nb::module_ &module) {
  nb::class_<Subject>(module, "Subject")
      .def(nb::init<std::shared_ptr<Runner>, runtime::Metadata,
                    const std::vector<std::string> &, const Listener &>(),
           "instance"_a, "metadata"_a, "externs"_a, "listener"_a, WithoutGil())
      .def("evaluate_views", evaluateViews, "data"_a, "kernel"_a, "on_white"_a,
           WithoutGil())
      .def("evaluate_volume", evaluateVolume, "data"_a, "kernel"_a, "is_new"_a,
           WithoutGil())
      .def("mesh", meshSubject, "path"_a, "overwrite"_a, "kernel"_a,
           "crop"_a.none(), "resolution"_a.none(), "islands"_a.none(),
           "upright"_a, WithoutGil())
      .def("export", exportSubject, "path"_a, "overwrite"_a, "crop"_a.none(),
           "upright"_a, WithoutGil())
      .def("orbit", orbitOf, "count"_a);
  nb::class_<Easel>(module, "Painter")
      .def(nb::init<const Subject &, const std::string &>(), "subject"_a,
           "kernel"_a, WithoutGil())
      .def_ro("takes_uv", &Easel::takesUv)
      .def("draw", &Easel::draw, "camera"_a, "on_white"_a, WithoutGil());
}
