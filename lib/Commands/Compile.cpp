// phasec FILE: an object file, a shader, or the program as text at an earlier
// stage.

#include "Command.h"
#include "Outputs.h"
#include "Shaders.h"
#include "Source.h"

#include "phasec/Pipeline/Object.h"
#include "phasec/Runtime/File.h"
#include "phasec/Target/Object.h"

#include "llvm/ADT/StringExtras.h"

#include <filesystem>
#include <iostream>

using phasec::pipeline::Stage;

namespace phasec::tool {

static bool isOnlySimulated(const TargetInfo &machine) {
  return machine.kind == TargetInfo::Kind::Portable;
}

static Stage lastStage(const TargetInfo &machine) {
  if (isOnlySimulated(machine))
    return Stage::Simt;
  if (machine.isVulkan())
    return Stage::Spirv;
  return machine.isGpu() ? Stage::Ptx : Stage::Llvm;
}

static Outcome printStage(const Options &options) {
  if (!options.name.empty() || !options.depfile.empty() || options.noWeights ||
      options.withSource || !options.platform.empty())
    return misuse("--name, --platform, --depfile, --no-weights and "
                  "--with-source need --emit=object");
  if (options.targets.size() > 1)
    return misuse("only --emit=object takes several targets");
  bool gpu = options.target.isGpu();
  Stage stage = options.stage.value_or(lastStage(options.target));
  if (stage == Stage::Spirv && !options.target.isVulkan())
    return misuse("--emit=spirv needs --target=vulkan");
  if ((stage == Stage::Llvm || stage == Stage::Ptx) &&
      options.target.isVulkan())
    return misuse("for Vulkan, the stage after simt is --emit=spirv");
  if (stage == Stage::Ptx && !gpu)
    return misuse("--emit=ptx needs a GPU as its --target");
  if (stage == Stage::Simt && !gpu)
    return misuse("--emit=simt needs a GPU as its --target");
  bool toFile = !options.output.empty() && options.output != "-";
  if (stage == Stage::Spirv && options.printAfter.empty() &&
      options.output.empty())
    return misuse("SPIR-V is not text, so it needs -o, as in -o model.spv");
  if (toFile)
    PHASEC_TRY(checkOutput(options, options.output, Product::Listing));

  Result<frontend::Request> request = readProgram(options);
  PHASEC_TRY(request.status());
  request->gpuDefaults = gpu;
  PHASEC_TRY(addEntries(*request, options.kernel));
  auto text = toResult(
      options.printAfter.empty()
          ? pipeline::emit(*request, options.target, stage)
          : pipeline::emitAfter(*request, options.target, options.printAfter));
  PHASEC_TRY(text.status());
  if (toFile)
    return runtime::writeFile(options.output, *text);
  std::cout << *text;
  return {};
}

/// In an object, "cpu" stands for common CPUs and not for this one, and
/// "vulkan" for all of its rows.
static std::vector<TargetInfo> machinesFor(const TargetInfo &target,
                                           const target::Platform &platform) {
  if (target == TargetInfo())
    return platform.commonCpus();
  if (target.name() != "vulkan")
    return {target};
  std::vector<TargetInfo> machines{TargetInfo::vulkanWithMatrices()};
  for (int width : TargetInfo::vulkanWidths)
    machines.push_back(TargetInfo::vulkan(width));
  return machines;
}

static std::vector<TargetInfo>
objectMachines(std::vector<TargetInfo> targets,
               const target::Platform &platform) {
  // Code for sm_80 may use more shared memory than sm_86, sm_89 and sm_120
  // have.
  if (targets.empty())
    targets = {TargetInfo::nvidia(80), TargetInfo::nvidia(86),
               TargetInfo::nvidia(90), TargetInfo::cpu()};
  std::vector<TargetInfo> machines;
  for (const TargetInfo &given : targets)
    for (const TargetInfo &machine : machinesFor(given, platform))
      if (!llvm::is_contained(machines, machine))
        machines.push_back(machine);
  return machines;
}

/// All entries, or those in a list with commas.
static Status chooseEntries(frontend::Request &request, llvm::StringRef list) {
  auto entries = toResult(pipeline::listEntries(request.sources));
  PHASEC_TRY(entries.status());
  if (entries->empty())
    return error(request.sources.main.path, " has no kernel or train block");
  request.entries = *entries;
  if (list.empty())
    return {};
  auto names = llvm::split(list, ',');
  for (llvm::StringRef name : names)
    PHASEC_TRY(findEntry(request.sources, Wanted::Either, name.str()).status());
  std::erase_if(request.entries, [&](const frontend::Entry &entry) {
    return !llvm::is_contained(names, entry.name);
  });
  return {};
}

/// A path as make reads it.
static Result<std::string> escapeForMake(const std::string &path,
                                         bool isTarget) {
  std::string escaped;
  size_t backslashes = 0;
  for (char c : std::filesystem::absolute(path).string()) {
    if (llvm::StringRef("\n\r\t").contains(c) ||
        (c == '(' && path.ends_with(')')) ||
        (c == '\\' && path.find_first_of("*?[") != path.npos))
      return error("--depfile cannot list '", path,
                   "': make has no way to spell it");
    if (c == '=') {
      escaped += "$(or =)";
    } else if (c == ';') {
      escaped += R"(\\\;)";
    } else if (c == '$') {
      escaped += "$$";
    } else {
      // Backslashes escape each other only before such a character.
      if (llvm::StringRef(isTarget ? " #:%*?[" : " #:|*?[").contains(c))
        escaped.append(backslashes + 1, '\\');
      escaped += c;
    }
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return escaped.append(backslashes, '\\');
}

static Result<std::string> dependencyRule(const std::string &output,
                                          const Model &model) {
  std::vector<std::string> paths = {output, model.path};
  if (const std::string &path = model.program.schedule.path;
      std::filesystem::exists(path))
    paths.push_back(path);
  // A trained model holds its own source.
  if (!model.tensors)
    for (const auto &[name, file] : model.program.sources.modules)
      paths.push_back(file.path);
  std::string rule;
  for (const std::string &path : paths) {
    Result<std::string> escaped = escapeForMake(path, rule.empty());
    PHASEC_TRY(escaped.status());
    rule += rule.empty() ? *escaped + ":" : " " + *escaped;
  }
  return rule + "\n";
}

static Outcome writeObject(const Options &options) {
  std::filesystem::path output = options.output, header = output;
  header.replace_extension(".h");
  if (output.empty() || output == "-" || output == header)
    return misuse("--emit=object needs -o with a file, such as model.o");
  const target::Platform &platform =
      options.platform.empty() ? target::Platform::host()
                               : *target::Platform::find(options.platform);
  for (const TargetInfo &machine : options.targets)
    if (llvm::Error problem = platform.check(machine))
      return misuse(llvm::toString(std::move(problem)));
  PHASEC_TRY(checkOutput(options, output, Product::Object));
  PHASEC_TRY(checkOutput(options, header, Product::Header));
  if (!options.depfile.empty()) {
    auto place = [](const std::filesystem::path &path) {
      return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    if (llvm::is_contained({place(output), place(header)},
                           place(options.depfile)))
      return misuse("--depfile names the object or its header");
    PHASEC_TRY(checkOutput(options, options.depfile, Product::Depfile));
  }

  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  std::vector<TargetInfo> machines = objectMachines(options.targets, platform);
  if (!model->tensors)
    model->program.gpuDefaults = llvm::any_of(
        machines, [](const TargetInfo &machine) { return machine.isGpu(); });
  frontend::Request request = model->program;
  PHASEC_TRY(chooseEntries(request, options.kernel));
  Result<std::string> rule =
      options.depfile.empty() ? std::string() : dependencyRule(output, *model);
  PHASEC_TRY(rule.status());
  if (options.noWeights || !model->tensors)
    model->tensors.emplace();

  auto files = toResult(pipeline::compileObject(
      request, machines, platform,
      options.name.empty() ? output.stem().string() : options.name,
      toFile(std::move(*model)), options.withSource));
  PHASEC_TRY(files.status());
  if (!options.depfile.empty())
    PHASEC_TRY(runtime::writeFile(options.depfile, *rule));
  PHASEC_TRY(runtime::writeFile(header, files->header));
  return runtime::writeFile(output, files->object);
}

static Outcome compile(const Options &options) {
  if (!options.printAfter.empty() &&
      (options.object || options.stage || options.language))
    return misuse("give --emit or --print-ir-after, and not both");
  if (options.language)
    return writeShader(options);
  if (options.binding || !options.externs.empty())
    return misuse("--binding and --extern need --emit=glsl, hlsl or wgsl");
  if (llvm::any_of(options.targets, isOnlySimulated) &&
      (options.object || options.stage > Stage::Simt))
    return misuse("only cuda-sim runs this --target, so --emit stops at simt");
  return options.object ? writeObject(options) : printStage(options);
}

Command compileCommand() {
  return {"",
          "FILE [--emit=STAGE] [--target=TARGET] [-o OUT] [options]",
          "Compiles to an object or a shader, or prints a stage; needs no GPU.",
          {"the source file"},
          {"emit", "target", "platform", "define", "schedule", "precision",
           "deterministic", "check-numerics", "kernel", "output", "name",
           "no-weights", "with-source", "depfile", "binding", "extern",
           "print-ir-after"},
          compile,
          /*takesMoreOperands=*/false,
          /*checksOutput=*/true};
}

} // namespace phasec::tool
