// phasec view: a model, source or splats in a browser.

#include "View.h"

#include "Command.h"
#include "Console.h"
#include "Interrupt.h"
#include "Outputs.h"
#include "Source.h"

#include "phasec/Train/Painter.h"

#include <filesystem>

namespace phasec::tool {

Result<std::unique_ptr<viewer::Viewer>>
openViewer(const Options &options, std::string source, std::string kernel) {
  if (!options.path.empty()) {
    auto whole = [](const std::string &path) {
      std::error_code unknown;
      return std::filesystem::weakly_canonical(
          std::filesystem::absolute(path, unknown), unknown);
    };
    if (whole(options.path) == whole(options.output))
      return error("--path and -o name the same file");
    // Here it is no input.
    Options others = options;
    others.path.clear();
    PHASEC_TRY(checkReplaces(others, options.path, Product::Other));
  }
  return viewer::Viewer::create({options.host, options.port, std::move(kernel),
                                 std::move(source), options.path,
                                 options.overwrite});
}

static Status loadPhotos(const Options &options, Model &model,
                         const frontend::Signature &kernel,
                         viewer::Viewer &viewer) {
  Data data = dataOf(options);
  Result<scene::DataKind> kind = data.kind();
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(kernel, *kind, data.path));
  auto views = loadViews(data, scene::Split::Train, consoleClient());
  PHASEC_TRY(views.status());
  noteScene(*views, model.scene, consoleClient());
  viewer.keepPhotos(*views);
  return {};
}

static Outcome view(const Options &options) {
  const std::vector<std::string> &files = options.operands;
  bool isSource = files[0].ends_with(".phase");
  if (size_t most = isSource ? 1 : 2; files.size() > most)
    return misuse("unexpected argument '", files[most], "'");
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  if (files.size() == 2)
    PHASEC_TRY(readSource(files[1]).status());
  model->scene.background =
      options.background.value_or(model->scene.background);
  auto kernel = findViewKernel(*model, options.kernel);
  PHASEC_TRY(kernel.status());

  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  context->client.wantsToStop = interrupted;
  Session session(*context);
  auto opened = openViewer(
      options, isSource || files.size() == 2 ? files.back() : "", kernel->name);
  PHASEC_TRY(opened.status());
  viewer::Viewer &viewer = **opened;
  if (!options.data.empty())
    PHASEC_TRY(loadPhotos(options, *model, *kernel, viewer));
  PHASEC_TRY(session.start(*model, viewEntry(*kernel)));
  PHASEC_TRY(
      viewer.show({viewer::Subject::Use::Draws, *model, session.instance(),
                   session.request(), context->client, context->externs}));

  deferInterrupt();
  say("viewer: ", viewer.url());
  serveWhile(viewer, context->client, [] { return true; });
  return {};
}

Command viewCommand() {
  return {"view",
          "view (MODEL [FILE] | FILE | SPLATS) [--data PATH] [options]",
          "Shows a model in a browser, and recompiles it as it is edited.",
          {"the model or source file"},
          {"data", "format", "images", "masks", "holdout", "downscale",
           "background", "kernel", "define", "extern", "schedule", "precision",
           "check-numerics", "device", "host", "port", "path", "overwrite"},
          view,
          /*takesMoreOperands=*/true};
}

} // namespace phasec::tool
