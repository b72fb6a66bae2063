// phasec export: a model's Gaussian splats for other programs, or a web page.

#include "Command.h"
#include "Console.h"
#include "Shaders.h"

#include "phasec/Train/Splats.h"

namespace phasec::tool {

static Result<scene::Splats> splatsIn(const std::string &path) {
  if (scene::isSplatFile(path))
    return loadSplats(path, consoleClient());
  Result<Model> model = readModel(path);
  PHASEC_TRY(model.status());
  return splatsOf(std::move(*model));
}

static Outcome writeSplatFile(const Options &options) {
  if (!namesSplats(options.output))
    return misuse("-o must name a .ply or .spz file, or with --web a folder");
  if (!options.kernel.empty() || !options.constants.empty() ||
      !options.externs.empty() || options.precision || options.background)
    return misuse(
        "--kernel, -D, --extern, --precision and --background need --web");
  Result<scene::Splats> splats = splatsIn(options.operands[0]);
  PHASEC_TRY(splats.status());
  Result<size_t> count =
      exportSplats(options.output, std::move(*splats), options.crop,
                   options.upright, consoleClient());
  PHASEC_TRY(count.status());
  say("wrote ", counted(*count, "splat"), " to ", options.output);
  if (options.json)
    Report().number("splats", *count).print();
  return {};
}

static Outcome exportModel(const Options &options) {
  return options.web ? writeWebPage(options) : writeSplatFile(options);
}

Command exportCommand() {
  return {"export",
          "export MODEL (-o FILE.ply|FILE.spz | --web -o DIR) [options]",
          "Writes a model's Gaussian splats, or a web page that draws a field.",
          {"the model or splat file"},
          {"output", "crop", "upright", "web", "kernel", "define", "extern",
           "precision", "background", "json"},
          exportModel};
}

} // namespace phasec::tool
