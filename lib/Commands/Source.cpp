// What the options name: a program or a model, its data and its device.

#include "Source.h"

#include "Console.h"

#include "phasec/CostModel/ScheduleFile.h"
#include "phasec/Pipeline/Jit.h"
#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Npy.h"

#include <filesystem>

namespace phasec::tool {

Result<frontend::Request> readProgram(const Options &options) {
  const std::string &path = options.operands[0];
  if (path.ends_with(".safetensors"))
    return error(path, " is a model, and this command needs Phase source");
  auto sources = toResult(frontend::loadSources(path));
  PHASEC_TRY(sources.status());
  frontend::Request request{std::move(*sources), options.constants};
  applyNumerics(options, request.numerics);
  PHASEC_TRY(readSchedule(options, request));
  return request;
}

void applyNumerics(const Options &options, frontend::Numerics &numerics) {
  numerics = {options.precision.value_or(numerics.precision),
              options.deterministic, options.checkNumerics};
}

Status readSchedule(const Options &options, frontend::Request &request) {
  llvm::StringRef name = options.schedule;
  if (name.empty())
    return {};
  using costmodel::ScheduleFile;
  ScheduleFile method{ScheduleFile::Method::Rule};
  if (name == "model") {
    method.method = ScheduleFile::Method::Model;
  } else if (name.consume_front("random:")) {
    method.method = ScheduleFile::Method::Random;
    if (name.getAsInteger(10, method.seed))
      return error("--schedule is '", options.schedule,
                   "', but a seed is a whole number from 0 to ", UINT32_MAX);
  } else if (name != "heuristic") {
    Result<std::string> text = runtime::readFile(options.schedule);
    PHASEC_TRY(text.status());
    request.schedule = {options.schedule, std::move(*text)};
    return {};
  }
  request.schedule = {options.schedule, method.print()};
  return {};
}

Result<Model> readModelOrSource(const Options &options) {
  Result<Model> model = openModel(options.operands[0], consoleClient());
  PHASEC_TRY(model.status());
  for (const auto &[name, value] : options.constants)
    model->program.constants[name] = value;
  applyNumerics(options, model->program.numerics);
  PHASEC_TRY(readSchedule(options, model->program));
  return model;
}

void noteUntrained(const Model &model) {
  if (!model.tensors &&
      findEntry(model.program.sources, Wanted::TrainBlock, "").ok())
    say("note: ", model.path,
        " is source, so its parameters are untrained; 'phasec train' saves a "
        "model file");
}

std::map<std::string, Externs::Given>
externFiles(const std::map<std::string, std::string> &paths) {
  std::map<std::string, Externs::Given> files;
  for (const auto &[name, path] : paths)
    files[name] = {path, [path] { return runtime::readNpy(path); }};
  return files;
}

static Result<std::shared_ptr<runtime::Device>>
openDevice(const Options &options) {
  if (options.team) {
    options.team->ownBatches = options.ownBatches;
    return options.team->join(options.device);
  }
  auto device = toResult(pipeline::openDevice(options.device));
  PHASEC_TRY(device.status());
  return std::move(*device);
}

Result<Context> openContext(const Options &options) {
  Result<std::shared_ptr<runtime::Device>> device = openDevice(options);
  PHASEC_TRY(device.status());
  const runtime::Device::Info &info = (*device)->info();
  say("device: ", info.name, ", ", info.description);
  Externs externs = {externFiles(options.externs), options.data};
  externs.remedy = [](const std::string &name) {
    return "give --extern " + name + "=FILE.npy";
  };
  return Context{std::move(*device), consoleClient(),   options.seed,
                 std::move(externs), options.overwrite, options.team};
}

Data dataOf(const Options &options) {
  Data data = {options.data, options.capture, options.downscale};
  data.items = options.items;
  data.nonFinite = options.nonFinite;
  data.scoreInterval = options.evalEvery;
  if (options.dataMemory)
    data.deviceBytes = uint64_t(*options.dataMemory) << 20;
  return data;
}

Result<std::string> readIfPresent(const std::string &path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent))
    return std::string();
  return runtime::readFile(path);
}

Result<costmodel::ScheduleFile> readScheduleIfPresent(const std::string &path) {
  Result<std::string> text = readIfPresent(path);
  PHASEC_TRY(text.status());
  if (text->empty())
    return costmodel::ScheduleFile();
  return toResult(costmodel::ScheduleFile::parse(path, *text));
}

} // namespace phasec::tool
