// A kernel as a shader with its weights, or as a web page.

#include "Shaders.h"

#include "Console.h"
#include "Outputs.h"
#include "Source.h"

#include "phasec/Runtime/File.h"
#include "phasec/Shaders/Page.h"
#include "phasec/Train/Painter.h"

#include <filesystem>

namespace phasec::tool {

/// The weights come from an instance on the CPU, but source gets the sizes of
/// `--target`.
static Result<Model> readShaderModel(const Options &options) {
  Result<Model> model = readModelOrSource(options);
  if (model.ok() && !model->tensors) {
    model->program.gpuDefaults = options.target.isGpu();
    model->tensors.emplace();
    model->isPartial = model->isResumed = true;
  }
  return model;
}

static Result<Context> openHost(Options options) {
  options.device = "cpu";
  options.overwrite = false;
  return openContext(options);
}

static Result<shaders::Shader> printEntry(const Model &model,
                                          const frontend::Entry &entry,
                                          const shaders::Settings &settings) {
  frontend::Request request = model.program;
  request.entries = {entry};
  return toResult(shaders::print(request, settings));
}

static Status checkExports(const Options &options,
                           std::span<const std::string> paths) {
  for (const std::string &path : paths)
    PHASEC_TRY(checkReplaces(options, path, Product::Export));
  return {};
}

/// Writes nothing unless all can be written.
static Status writeExports(std::span<const std::string> paths,
                           std::initializer_list<std::string_view> contents) {
  for (const std::string &path : paths) {
    runtime::removeAbandonedFiles(path);
    PHASEC_TRY(prepareOutput(path));
  }
  for (auto [path, bytes] : llvm::zip_equal(paths, contents))
    PHASEC_TRY(runtime::writeFile(path, bytes));
  return {};
}

Outcome writeShader(const Options &options) {
  if (!options.depfile.empty() || options.noWeights || options.withSource ||
      !options.platform.empty() || options.targets.size() > 1)
    return misuse("--platform, --depfile, --no-weights, --with-source and "
                  "several targets need --emit=object");
  if (options.checkNumerics || options.deterministic ||
      !options.schedule.empty())
    return misuse("a shader takes no --check-numerics, --deterministic or "
                  "--schedule");
  const std::string &output = options.output;
  bool toFile = !output.empty() && output != "-";
  std::error_code absent;
  if (toFile && (std::filesystem::is_other(output, absent) ||
                 std::filesystem::path(output).parent_path() == "/dev"))
    return misuse("a shader's weights go beside it, so -o must name a file; "
                  "without -o, the shader is printed");
  const std::string paths[] = {output, output + ".bin", output + ".json"};
  if (toFile)
    PHASEC_TRY(checkExports(options, paths));

  Result<Model> model = readShaderModel(options);
  PHASEC_TRY(model.status());
  auto kernel =
      findEntry(model->program.sources, Wanted::Kernel, options.kernel);
  PHASEC_TRY(kernel.status());
  shaders::Settings settings = {*options.language, options.name};
  if (settings.name.empty())
    settings.name = std::filesystem::path(toFile ? output : model->path).stem();
  std::tie(settings.group, settings.binding) =
      options.binding.value_or(std::pair(0u, 0u));
  auto shader = printEntry(*model, {kernel->name}, settings);
  PHASEC_TRY(shader.status());
  if (!toFile) {
    std::cout << shader->code;
    return {};
  }

  Result<Context> context = openHost(options);
  PHASEC_TRY(context.status());
  Session session(*context);
  PHASEC_TRY(session.start(*model, {kernel->name}));
  auto weights = shaders::packWeights(*shader, session.instance());
  PHASEC_TRY(weights.status());
  PHASEC_TRY(
      writeExports(paths, {shader->code, *weights, shader->description}));
  say("wrote ", paths[0], ", its weights ", paths[1], " (",
      fixed(weights->size() / 1e6, 2), " MB) and their layout ", paths[2]);
  return {};
}

Outcome writeWebPage(const Options &options) {
  if (options.output.empty())
    return misuse("-o is missing");
  if (options.crop || options.upright)
    return misuse("--crop and --upright are for splats, and exclude --web");
  std::filesystem::path folder = options.output;
  const std::string paths[] = {folder / "index.html",
                               folder / shaders::pageWeightsFile};
  PHASEC_TRY(checkExports(options, paths));

  Result<Model> model = readShaderModel(options);
  PHASEC_TRY(model.status());
  model->scene.background =
      options.background.value_or(model->scene.background);
  auto kernel = findViewKernel(*model, options.kernel);
  PHASEC_TRY(kernel.status());
  auto shader = printEntry(*model, viewEntry(*kernel), shaders::pageSettings());
  PHASEC_TRY(shader.status());

  Result<Context> context = openHost(options);
  PHASEC_TRY(context.status());
  Painter painter(*context);
  PHASEC_TRY(painter.start(*model, *kernel));
  auto weights = shaders::packWeights(*shader, painter.session().instance());
  PHASEC_TRY(weights.status());
  bool isFlat = llvm::is_contained(kernel->arguments, "uv") &&
                !llvm::is_contained(kernel->arguments, "ray");
  std::string page = shaders::writePage(
      *shader, std::filesystem::path(model->path).stem(), model->scene, isFlat);
  PHASEC_TRY(writeExports(paths, {page, *weights}));

  size_t bytes = page.size() + weights->size();
  say("wrote ", paths[0], " and ", paths[1], ", ", fixed(bytes / 1e6, 2),
      " MB in all; any web server can serve them");
  if (options.json)
    Report().number("bytes", bytes).print();
  return {};
}

} // namespace phasec::tool
