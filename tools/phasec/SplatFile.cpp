// Splat files as models, and phasec export, which writes them.

#include "SplatFile.h"

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Pipeline/Outline.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/Splats.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <cmath>

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::tool {

constexpr std::string_view splatProgram = R"(import raster, splats

const capacity = 1
const bands = 1
let cloud = Splats(capacity, bands)

kernel render(pixel_center: vec2, background: vec3) -> (color: vec3, depth: f32) {
    return cloud.draw(shown_view(), background)(pixel_center)
}
)";

/// The field's parameters, each with its part of a splat.
static std::map<std::string, std::span<float>> partsOf(Splat &splat) {
  std::span<float> harmonics = splat.harmonics;
  return {{"position", splat.position},  {"log_size", splat.logSize},
          {"turn", splat.turn},          {"opacity", {&splat.opacity, 1}},
          {"color", harmonics.first(3)}, {"detail", harmonics.subspan(3)}};
}

/// The field pads each row of `detail`.
static std::vector<int64_t> shapeOfPart(const std::string &name, int64_t rows,
                                        int64_t size) {
  if (name == "opacity")
    return {rows};
  return {rows, name == "detail" ? size / 4 * 4 + 4 : size};
}

static void moveSplats(Splats &splats, const Transform &transform) {
  for (Splat &splat : splats.members)
    for (int axis = 0; axis < 3; ++axis) {
      splat.position[axis] =
          splat.position[axis] * transform.scale + transform.offset[axis];
      splat.logSize[axis] += std::log(transform.scale);
    }
}

/// Fills the unit cube with the middle four fifths of the splats on each axis,
/// and a margin. A few are often very far out.
static Transform frameSplats(const Splats &splats) {
  Point middle;
  double side = 0;
  for (int axis = 0; axis < 3; ++axis) {
    std::vector<double> places;
    places.reserve(splats.members.size());
    for (const Splat &splat : splats.members)
      places.push_back(splat.position[axis]);
    std::ranges::sort(places);
    double low = places[places.size() / 10],
           high = places[places.size() * 9 / 10];
    middle[axis] = (low + high) / 2;
    side = std::max(side, high - low);
  }
  Transform transform;
  transform.scale = side > 0 ? 0.5 / side : transform.scale;
  for (int axis = 0; axis < 3; ++axis)
    transform.offset[axis] = 0.5 - transform.scale * middle[axis];
  return transform;
}

Result<Model> readSplatModel(const std::string &path) {
  Result<Splats> splats = readSplats(path);
  PHASEC_TRY(splats.status());
  int32_t count = splats->members.size();
  Model model = {.path = path, .tensors = Arrays(), .isPartial = true};
  model.program.sources.main = {path, std::string(splatProgram)};
  model.program.constants = {{"capacity", std::to_string(count)},
                             {"bands", std::to_string(splats->bands)}};
  model.scene.kind = DataKind::Posed;
  model.scene.transform = frameSplats(*splats);
  model.scene.orbit.radius *= Transform().scale / model.scene.transform.scale;
  // A distant background makes the cube far larger than what is in front.
  model.program.constants["splats._nearest"] = llvm::formatv(
      "{0:e6}", 0.01 * std::min(model.scene.transform.scale, 1.0));
  moveSplats(*splats, model.scene.transform);

  Arrays &tensors = *model.tensors;
  for (int32_t i = 0; i < count; ++i)
    for (const auto &[name, part] : partsOf(splats->members[i])) {
      Array &array = tensors["cloud." + name];
      if (i == 0) {
        array.shape = shapeOfPart(name, count, part.size());
        array.bytes.resize(*byteSize(array.type, array.shape));
      }
      std::span<float> rows = array.as<float>();
      std::ranges::copy(part, rows.begin() + i * (rows.size() / count));
    }
  tensors["cloud.count"] = Array::of(DataType::I32, {}, std::array{count});
  return model;
}

/// The live members of the model's one field that has a `log_size`.
static Result<Splats> findSplats(Arrays &tensors) {
  std::vector<std::string> fields;
  for (const auto &[name, array] : tensors)
    if (std::string_view last = ".log_size"; name.ends_with(last))
      fields.push_back(name.substr(0, name.size() - last.size() + 1));
  if (fields.size() != 1)
    return error("only a model with one field 'Splats' can be exported");
  const Array &count = tensors[fields[0] + "count"],
              &detail = tensors[fields[0] + "detail"];
  Status unlike = error("its tensors '", fields[0],
                        "*' are not those of the field 'Splats'");
  if (count.type != DataType::I32 || !count.shape.empty() ||
      detail.shape.size() != 2)
    return unlike;
  int64_t live = count.as<int32_t>()[0], rows = detail.shape[0];
  Splats splats = {int(std::sqrt(detail.shape[1] / 3 + 1))};
  if (live < 1 || live > rows || splats.bands > maxSplatBands)
    return unlike;
  splats.members.resize(
      live, {.harmonics = std::vector<float>(3 * splats.bands * splats.bands)});
  for (int64_t i = 0; i < live; ++i)
    for (const auto &[name, part] : partsOf(splats.members[i])) {
      const Array &array = tensors[fields[0] + name];
      if (array.type != DataType::F32 ||
          array.shape != shapeOfPart(name, rows, part.size()))
        return unlike;
      std::span<const float> all = array.as<float>();
      std::ranges::copy(all.subspan(i * (all.size() / rows), part.size()),
                        part.begin());
    }
  return splats;
}

/// Gives each parameter the values that kernels read, such as its average.
static Status serveParameters(Model &model) {
  frontend::Request request = model.program;
  PHASEC_TRY(addEntries(request));
  auto outline = toResult(pipeline::outline(request));
  PHASEC_TRY(outline.status());
  Arrays &tensors = *model.tensors;
  for (const std::string &state : outline->served) {
    auto from = tensors.find(state),
         to = tensors.find(state.substr(0, state.rfind('.')));
    if (from != tensors.end() && to != tensors.end() &&
        from->second.bytes.size() == to->second.bytes.size())
      to->second.bytes = from->second.bytes;
  }
  return {};
}

static Outcome exportSplats(const Options &options) {
  if (!hasExtension(options.output, ".ply"))
    return misuse("-o must name a .ply file");
  Result<Model> model = readModel(options.operands[0]);
  PHASEC_TRY(model.status());
  PHASEC_TRY(serveParameters(*model));
  Result<Splats> splats = findSplats(*model->tensors);
  if (!splats.ok())
    return error(model->path, ": ", splats.message());
  const Transform &there = model->scene.transform;
  Transform back = {1 / there.scale};
  for (int axis = 0; axis < 3; ++axis)
    back.offset[axis] = -there.offset[axis] / there.scale;
  moveSplats(*splats, back);
  PHASEC_TRY(writeSplats(options.output, *splats));
  say("wrote ", counted(splats->members.size(), "splat"), " to ",
      options.output);
  if (options.json)
    Report().number("splats", splats->members.size()).print();
  return {};
}

Command exportCommand() {
  return {"export",
          "export MODEL -o FILE.ply [options]",
          "Writes a model's Gaussian splats for other programs.",
          {"the model file"},
          {"output", "json"},
          exportSplats};
}

} // namespace phasec::tool
