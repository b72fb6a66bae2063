// phasec eval: scores a model on the held-out views.

#include "Command.h"
#include "Console.h"
#include "Source.h"

#include "phasec/Train/Scores.h"
#include "phasec/Train/Surface.h"

using namespace phasec::scene;

namespace phasec::tool {

static Status evalOnMesh(const Options &options, Model &model) {
  Result<Solid> solid = loadSolid(dataOf(options), model, consoleClient());
  PHASEC_TRY(solid.status());
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  Result<double> iou = scoreVolume(*context, model, options.kernel, *solid);
  PHASEC_TRY(iou.status());
  if (options.json)
    Report()
        .text("device", context->device->info().name)
        .number("iou", *iou)
        .number("points", scoredPoints)
        .print();
  else
    std::cout << "volume IoU " << fixed(*iou, 4) << " ("
              << counted(scoredPoints, "point") << ")\n";
  return {};
}

static Outcome eval(const Options &options) {
  if (options.data.empty())
    return misuse("--data is missing");
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  noteUntrained(*model);
  if (isMeshFile(options.data))
    return evalOnMesh(options, *model);
  PHASEC_TRY(dataKind(options.data).status());
  auto kernel = findViewKernel(*model, options.kernel);
  PHASEC_TRY(kernel.status());
  Result<Dataset> data =
      loadHeldOut(dataOf(options), *model, *kernel, consoleClient());
  PHASEC_TRY(data.status());
  const std::vector<View> &views = data->views;
  PHASEC_TRY(checkScorable(views));
  Background background = options.background.value_or(model->scene.background);
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  Painter painter(*context);
  PHASEC_TRY(painter.start(*model, *kernel));
  Result<Scores> scores = scoreViews(painter, views, background);
  PHASEC_TRY(scores.status());

  std::vector<Report> each(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    each[i]
        .text("image", views[i].path)
        .number("psnr", scores->psnrs[i])
        .number("ssim", scores->ssims[i]);
    if (views.size() > 1 && !options.json)
      say(views[i].path, ": ", fixed(scores->psnrs[i], 2), " dB, SSIM ",
          fixed(scores->ssims[i], 4));
  }
  if (options.json)
    Report()
        .text("device", context->device->info().name)
        .number("psnr", scores->psnr)
        .number("ssim", scores->ssim)
        .number("views", views.size())
        .list("scores", each)
        .text("background", nameOf(background))
        .number("ms_per_frame", painter.millisecondsPerPicture())
        .print();
  else
    std::cout << "PSNR " << fixed(scores->psnr, 2) << " dB, SSIM "
              << fixed(scores->ssim, 4) << " (" << counted(views.size(), "view")
              << ", on " << nameOf(background) << ")\n";
  return {};
}

Command evalCommand() {
  return {"eval",
          "eval MODEL --data PATH [options]",
          "Scores a model on the held-out views of a data set.",
          {"the model file"},
          {"data", "format", "images", "masks", "holdout", "downscale",
           "background", "kernel", "define", "extern", "schedule", "precision",
           "check-numerics", "device", "json"},
          eval};
}

} // namespace phasec::tool
