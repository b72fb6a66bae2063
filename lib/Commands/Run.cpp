// phasec run: any kernel, on NumPy arrays.

#include "Command.h"
#include "Console.h"
#include "Outputs.h"
#include "Source.h"

#include "phasec/Abi/Names.h"
#include "phasec/Runtime/Externs.h"
#include "phasec/Runtime/Npy.h"

#include <algorithm>
#include <filesystem>

using namespace phasec::runtime;

namespace phasec::tool {

/// Paths, by the name of an argument or an extern tensor.
using Inputs = std::map<std::string, std::string>;

/// The inputs that are not externs.
static Result<Arrays> bindArguments(const Instance &instance,
                                    const Program &program,
                                    const Inputs &inputs) {
  std::map<std::string, const Buffer *> buffers;
  std::vector<std::string> needed;
  for (const Buffer *buffer : externsReadBy(instance.plan(), program))
    needed.push_back(buffer->name);
  for (uint32_t index : program.arguments) {
    const Buffer &buffer = instance.plan().buffers[index];
    buffers[buffer.name] = &buffer;
    needed.push_back(buffer.name);
  }

  Arrays arguments;
  for (const auto &[name, path] : inputs) {
    const Buffer *tensor = instance.findTensor(name);
    if (!buffers.contains(name)) {
      if (tensor && tensor->role == Role::Extern && !abi::isBookkeeping(name))
        continue;
      return error("'", program.name, "' has no input '", name, "'; it takes ",
                   listed(needed));
    }
    Result<Array> array = readNpy(path);
    if (array.ok())
      array = fitArray(*array, path, *buffers[name]);
    PHASEC_TRY(array.status());
    arguments[name] = std::move(*array);
  }
  for (const std::string &name : needed)
    if (!inputs.contains(name))
      return error("'", program.name, "' needs '", name, "': give ", name,
                   "=FILE.npy");
  return arguments;
}

static Result<int64_t> countItems(const Options &options, const Inputs &inputs,
                                  const Arrays &arguments) {
  std::optional<int64_t> items = options.items;
  std::string source = "--items says";
  for (const auto &[name, array] : arguments) {
    const std::string &path = inputs.at(name);
    if (items && array.shape[0] != *items)
      return error(path, " has ", counted(array.shape[0], "item"), ", but ",
                   source, " ", *items);
    items = array.shape[0];
    source = path + " has";
  }
  return items.value_or(1);
}

static Outcome run(const Options &options) {
  if (options.output.empty())
    return misuse("-o is missing");
  Inputs inputs;
  for (llvm::StringRef word : std::span(options.operands).subspan(2)) {
    auto [name, path] = word.split('=');
    if (name.empty() || path.empty())
      return misuse("'", word.str(), "' is not NAME=FILE.npy");
    if (!inputs.emplace(name, path).second)
      return misuse("'", name.str(), "' is given twice");
  }
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  auto kernel =
      findEntry(model->program.sources, Wanted::Either, options.operands[1]);
  PHASEC_TRY(kernel.status());
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  context->externs = {.given = externFiles(inputs),
                      .isShared = true,
                      .remedy = [](const std::string &name) {
                        return "give " + name + "=FILE.npy";
                      }};

  Session session(*context);
  model->scene.background =
      options.background.value_or(model->scene.background);
  PHASEC_TRY(session.start(*model, {kernel->name}));
  Instance &instance = session.instance();
  const Program &program = *instance.findProgram(kernel->name);
  Result<Arrays> arguments = bindArguments(instance, program, inputs);
  PHASEC_TRY(arguments.status());
  Result<int64_t> items = countItems(options, inputs, *arguments);
  PHASEC_TRY(items.status());

  auto pathOf = [&](const std::string &label) -> std::string {
    return std::filesystem::path(options.output) / (label + ".npy");
  };
  std::vector<std::string> paths;
  paths.reserve(program.results.size());
  for (uint32_t index : program.results)
    paths.push_back(pathOf(instance.plan().buffers[index].name));
  PHASEC_TRY(checkOutputs(options, paths, Product::Other));
  Result<Arrays> results = instance.call(program.name, *items, *arguments);
  PHASEC_TRY(results.status());
  for (const auto &[label, array] : *results) {
    PHASEC_TRY(writeNpy(pathOf(label), array));
    say("wrote ", pathOf(label), ": ", describe(array.type, array.shape));
  }
  if (options.json)
    Report()
        .text("device", session.device().info().name)
        .number("items", *items)
        .number("compile_seconds", session.compileSeconds())
        .print();
  return {};
}

Command runCommand() {
  return {"run",
          "run (FILE | MODEL) KERNEL NAME=FILE.npy... -o DIR [options]",
          "Runs a kernel on NumPy arrays, and writes one array a result.",
          {"the source or model file", "the kernel's name"},
          {"output", "items", "define", "schedule", "precision",
           "deterministic", "check-numerics", "seed", "background", "device",
           "json"},
          run,
          /*takesMoreOperands=*/true};
}

} // namespace phasec::tool
