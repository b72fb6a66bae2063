// phasec export: a model's Gaussian splats, for other programs.

#include "Command.h"
#include "Console.h"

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
    return misuse("-o must name a .ply or .spz file");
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

Command exportCommand() {
  return {"export",
          "export MODEL -o FILE.ply|FILE.spz [options]",
          "Writes a model's Gaussian splats for other programs.",
          {"the model or splat file"},
          {"output", "crop", "upright", "json"},
          writeSplatFile};
}

} // namespace phasec::tool
