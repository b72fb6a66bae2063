// Between splat files and models of the library's field `Splats`.

#include "phasec/Train/Splats.h"

#include "phasec/Pipeline/Outline.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Train/Entries.h"

#include "llvm/Support/FormatVariadic.h"

#include <algorithm>
#include <cmath>

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::train {

/// Viewers take a PLY's axes to be COLMAP's, in which y is down.
constexpr Point viewersUp = {0, -1, 0};

constexpr std::string_view splatProgram = R"(import raster, splats

const capacity = 1
const bands = 1
let cloud = Splats(capacity, bands)

kernel render(pixel_center: vec2, background: vec3) -> (color: vec3, depth: f32) {
    return cloud.draw(shown_view(), background)(pixel_center)
}
)";

/// The default of the library's `splats._nearest`.
constexpr double usualNearest = 0.01;

/// The field's parameters, each with its part of a splat. The position is
/// apart, as it has floats there.
static std::map<std::string, std::span<float>> partsOf(Splat &splat,
                                                       Vector &position) {
  std::span<float> harmonics = splat.harmonics;
  return {{"position", position},        {"log_size", splat.logSize},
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

/// Fills the unit cube with the core of the splats, and a margin.
static Transform frameSplats(const Splats &splats) {
  Box core = coreOf(splats);
  if (core.longestSide() == 0)
    core = {core.low - Point{0.75, 0.75, 0.75},
            core.high + Point{0.75, 0.75, 0.75}};
  return Transform::around(core, 0.5);
}

Result<Splats> loadSplats(const std::string &path, const Client &client) {
  Result<Splats> splats = readSplats(path);
  PHASEC_TRY(splats.status());
  for (const std::string &warning : splats->warnings)
    client.warn(path, ": ", warning);
  if (!splats->up)
    splats->up = guessUp(*splats).value_or(
        hasExtension(path, ".spz") ? viewersUp : Orbit().up);
  return splats;
}

Result<Model> readSplatModel(const std::string &path, const Client &client) {
  Result<Splats> splats = loadSplats(path, client);
  PHASEC_TRY(splats.status());
  int32_t count = splats->members.size();
  Model model = {.path = path, .tensors = Arrays(), .isPartial = true};
  model.program.sources.main = {path, std::string(splatProgram)};
  model.program.constants = {{"capacity", std::to_string(count)},
                             {"bands", std::to_string(splats->bands)}};
  model.scene.kind = DataKind::Posed;
  model.scene.transform = frameSplats(*splats);
  model.scene.orbit.radius *= Transform().scale / model.scene.transform.scale;
  model.scene.orbit.up = *splats->up;
  model.scene.background =
      splats->isOnBlack ? Background::Black : Background::White;
  moveSplats(*splats, model.scene.transform);
  // A distant background makes the cube far larger than what is in front.
  model.program.constants["splats._nearest"] = llvm::formatv(
      "{0:e6}", splats->nearest.value_or(
                    usualNearest * std::min(model.scene.transform.scale, 1.0)));

  Arrays &tensors = *model.tensors;
  for (int32_t i = 0; i < count; ++i) {
    Vector position;
    std::ranges::copy(splats->members[i].position, position.begin());
    for (const auto &[name, part] : partsOf(splats->members[i], position)) {
      Array &array = tensors["cloud." + name];
      if (i == 0) {
        array.shape = shapeOfPart(name, count, part.size());
        array.bytes.resize(*byteSize(array.type, array.shape));
      }
      std::span<float> rows = array.as<float>();
      std::ranges::copy(part, rows.begin() + i * (rows.size() / count));
    }
  }
  tensors["cloud.error"] =
      Array::of(DataType::F32, {count}, std::vector<float>(count));
  auto [focal, radius, center] = splats->cameras.value_or(Splats::Cameras{});
  std::array<float, 5> trained;
  std::ranges::copy(std::array{focal, radius, center[0], center[1], center[2]},
                    trained.begin());
  tensors["cloud.trained"] = Array::of(DataType::F32, {5}, trained);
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
  for (int64_t i = 0; i < live; ++i) {
    Vector position;
    for (const auto &[name, part] : partsOf(splats.members[i], position)) {
      const Array &array = tensors[fields[0] + name];
      if (array.type != DataType::F32 ||
          array.shape != shapeOfPart(name, rows, part.size()))
        return unlike;
      std::span<const float> all = array.as<float>();
      std::ranges::copy(all.subspan(i * (all.size() / rows), part.size()),
                        part.begin());
    }
    std::ranges::copy(position, splats.members[i].position.begin());
  }
  if (const Array &trained = tensors[fields[0] + "trained"];
      trained.type == DataType::F32 && trained.shape == std::vector<int64_t>{5})
    if (std::span<const float> all = trained.as<float>(); all[0] > 0)
      splats.cameras = {all[0], all[1], {all[2], all[3], all[4]}};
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

Result<Splats> splatsOf(Model model) {
  PHASEC_TRY(serveParameters(model));
  Result<Splats> splats = findSplats(*model.tensors);
  if (!splats.ok())
    return error(model.path, ": ", splats.message());
  // Training leaves alone whatever is nearer to a camera than it draws.
  double &nearest = splats->nearest.emplace(usualNearest);
  if (auto given = model.program.constants.find("splats._nearest");
      given != model.program.constants.end())
    llvm::StringRef(given->second).getAsDouble(nearest);
  splats->up = model.scene.up();
  splats->isOnBlack = model.scene.background == Background::Black;
  const Transform &there = model.scene.transform;
  moveSplats(*splats, {1 / there.scale, there.toWorld({})});
  return splats;
}

bool namesSplats(const std::string &path) {
  return hasExtension(path, ".ply") || hasExtension(path, ".spz");
}

Result<size_t> exportSplats(const std::string &path, Splats splats,
                            const std::optional<Box> &crop, bool upright,
                            const Client &client) {
  if (crop)
    std::erase_if(splats.members, [&](const Splat &splat) {
      return !crop->contains(splat.position);
    });
  if (splats.members.empty())
    return error("there is no splat within ", client.spell("crop"));
  if (upright) {
    moveSplats(splats, {1, -1 * coreOf(splats).middle()});
    turnSplats(splats, turnBetween(*splats.up, viewersUp));
  }
  PHASEC_TRY(writeSplats(path, splats));
  if (needsDoubles(splats) && hasExtension(path, ".ply"))
    client.warn("f32 cannot hold these coordinates, so the positions are "
                "doubles, which many viewers do not read; ",
                client.spell("upright"), " centres the scene");
  return splats.members.size();
}

} // namespace phasec::train
