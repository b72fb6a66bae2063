// The messages that pages are sent.

#include "Reports.h"

#include "ColorMaps.h"
#include "phasec/Frontend/Names.h"

#include "llvm/ADT/StringExtras.h"

#include <nlohmann/json.hpp>

using Json = nlohmann::json;

namespace phasec::viewer {

constexpr size_t mostProbedNumbers = 64;
/// The lines of source that are shown on each side of an error's.
constexpr size_t contextLines = 3;

/// A file's name or text need not be UTF-8. NaN becomes null.
static std::string seal(const char *type, Json message) {
  message["type"] = type;
  return message.dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename T>
static Json orNull(const std::optional<T> &value) {
  return value ? Json(*value) : Json();
}

static Json describeCamera(const scene::Camera &camera) {
  return {{"pose", camera.pose},
          {"angle", camera.lens.angle()},
          {"width", camera.lens.width},
          {"height", camera.lens.height},
          {"time", camera.time}};
}

std::string reportScene(const Subject &subject, const Photos &photos,
                        const std::string &pathFile,
                        const std::string &keyframes) {
  const model::SceneFacts &facts = subject.model.scene;
  Json cameras = Json::array(), maps = Json::array();
  for (const auto &photo : photos)
    cameras.emplace_back(describeCamera(photo->camera))["name"] = photo->name;
  for (const ColorMap &map : colorMaps())
    maps.push_back({{"name", map.name}, {"stops", map.stops}});
  scene::Pose start = facts.path.empty()
                          ? scene::circle(facts.orbit, facts.transform, 1)[0]
                          : facts.path[0];
  const runtime::Device::Info &device = subject.instance.device().info();
  return seal("scene",
              {{"name", subject.model.path},
               {"device", device.description},
               {"trains", subject.use == Subject::Use::Trains},
               {"saves", bool(subject.save)},
               {"gpuDefaults", subject.model.program.gpuDefaults},
               {"up", facts.up()},
               {"low", facts.box().low},
               {"high", facts.box().high},
               {"start", describeCamera({facts.lens, start})},
               {"background", model::nameOf(facts.background)},
               {"cameras", cameras},
               {"colorMaps", maps},
               {"pathFile", pathFile},
               {"path", keyframes.empty() ? Json() : Json::parse(keyframes)}});
}

std::string reportKernel(const std::optional<frontend::Signature> &kernel,
                         std::span<const runtime::Buffer> results,
                         uint32_t revision) {
  if (!kernel)
    return seal("kernel", {{"revision", revision}, {"results", Json::array()}});
  Json list = Json::array();
  for (const runtime::Buffer &result : results)
    list.push_back(
        {{"name", result.name}, {"channels", Layer{result}.channels()}});
  if (std::ranges::any_of(results, isDepth))
    list.push_back({{"name", derivedNormals}});
  auto takes = [&](const char *argument) {
    return llvm::is_contained(kernel->arguments, argument);
  };
  return seal("kernel", {{"revision", revision},
                         {"name", kernel->name},
                         {"isImage", takes("uv") && !takes("ray") &&
                                         !takes("pixel_center")},
                         {"hasTime", takes("time")},
                         {"main", mainResult(results).name},
                         {"results", list}});
}

/// The lines about the place with which a message begins, if that is in a file
/// of the program.
static Json quoteSource(const frontend::Sources &sources,
                        llvm::StringRef message) {
  std::vector<const frontend::SourceFile *> files = {&sources.main};
  for (const auto &[name, file] : sources.modules)
    files.push_back(&file);
  for (const frontend::SourceFile *file : files) {
    llvm::StringRef rest = message;
    size_t line = 0;
    if (!rest.consume_front(file->path + ":") || rest.consumeInteger(10, line))
      continue;
    size_t first = line > contextLines ? line - contextLines : 1, number = 0;
    Json lines = Json::array();
    for (llvm::StringRef text : llvm::split(file->text, '\n'))
      if (++number; number >= first && number <= line + contextLines)
        lines.push_back(text.rtrim('\r').take_front(400).str());
    return {{"path", file->path},
            {"line", line},
            {"first", first},
            {"lines", lines}};
  }
  return {};
}

static Json describeConstants(const EditState &state) {
  Json list = Json::array();
  for (const auto &[name, text] : frontend::listConstants(state.sources)) {
    auto given = state.constants.find(name);
    list.push_back(
        {{"name", name},
         {"text", text},
         {"value",
          given == state.constants.end() ? Json() : Json(given->second)}});
  }
  return list;
}

std::string reportEdit(const EditState &state, const std::string &watched) {
  static constexpr const char *phases[] = {"current", "compiling", "failed",
                                           "asking",  "declined",  "compiling"};
  return seal("edit", {{"phase", phases[size_t(state.phase)]},
                       {"number", state.number},
                       {"watched", watched},
                       {"consts", describeConstants(state)},
                       {"problem", state.problem},
                       {"source", quoteSource(state.sources, state.problem)},
                       {"lost", state.lost}});
}

std::string reportTraining(bool isPaused,
                           const std::optional<std::string> &output) {
  return seal("training", {{"paused", isPaused}, {"output", orNull(output)}});
}

std::string reportMeasurements(std::span<const Measurement> measurements) {
  Json rows = Json::array();
  for (const auto &[step, seconds, spent, metrics] : measurements)
    rows.push_back(
        {{"step", step},
         {"seconds", seconds},
         {"spent", spent},
         {"metrics", Json::array_t(metrics.begin(), metrics.end())}});
  return seal("measurements", {{"rows", rows}});
}

std::string reportFrame(const Parcel &parcel, const Legend &legend) {
  const Frame &frame = *parcel.frame;
  return seal("frame", {{"serial", parcel.serial},
                        {"revision", frame.revision},
                        {"width", frame.width()},
                        {"height", frame.height()},
                        {"exact", parcel.quality == Parcel::Quality::Exact},
                        {"finished", parcel.isFinished},
                        {"milliseconds", 1000 * frame.seconds},
                        {"range", orNull(legend.range)},
                        {"mapped", legend.isMapped},
                        {"psnr", legend.psnr},
                        {"invalid", legend.invalid}});
}

std::string reportProbe(const Frame &frame, int x, int y,
                        std::span<const Layer> layers) {
  Json results = Json::array(), point;
  for (const Layer &layer : layers) {
    bool isDistance = isDepth(layer.result);
    Json values = Json::array();
    for (size_t i = 0; i < std::min(layer.channels(), mostProbedNumbers); ++i) {
      double value =
          layer.value(0, i) / (isDistance ? frame.transform.scale : 1);
      values.push_back(std::isfinite(value) ? Json(value)
                       : std::isnan(value)  ? Json("NaN")
                       : value > 0          ? Json("Infinity")
                                            : Json("-Infinity"));
      if (isDistance && value > 0 && std::isfinite(value))
        point = frame.pointAt(x, y, value);
    }
    results.push_back({{"name", layer.result.name},
                       {"channels", layer.channels()},
                       {"values", values}});
  }
  return seal("probe",
              {{"x", x}, {"y", y}, {"results", results}, {"point", point}});
}

std::string reportNotice(const Result<std::string> &outcome) {
  return seal("notice",
              {{"ok", outcome.ok()},
               {"text", outcome.ok() ? *outcome : outcome.message()}});
}

std::string reportFailure(const Status &status) {
  return seal("failure", {{"text", status.message()}});
}

} // namespace phasec::viewer
