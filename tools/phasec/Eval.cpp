// phasec eval: scores a model on the held-out views.

#include "Command.h"
#include "Console.h"
#include "Surface.h"
#include "Viewer.h"

#include "phasec/Scene/Metrics.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <numeric>

using namespace phasec::scene;

namespace phasec::tool {

static double mean(const std::vector<double> &values) {
  return std::reduce(values.begin(), values.end()) / values.size();
}

static Outcome eval(const Options &options) {
  if (options.data.empty())
    return misuse("--data is missing");
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  if (isMeshData(options))
    return evalOnMesh(options, *model);
  auto kernel = findViewKernel(options, *model);
  PHASEC_TRY(kernel.status());
  Result<Dataset> data = loadHeldOut(options, *model, *kernel);
  PHASEC_TRY(data.status());
  const std::vector<View> &views = data->views;
  for (const View &view : views)
    if (!view.mask.pixels.empty() && !std::ranges::count(view.mask.pixels, 1))
      return error(view.path,
                   " is held out, but its mask leaves no pixel to score");
  Background background = options.background.value_or(model->scene.background);
  Viewer viewer;
  PHASEC_TRY(viewer.start(options, *model, *kernel));

  // The device draws a few views, and then all cores score them.
  std::vector<double> psnrs(views.size()), ssims(views.size());
  for (size_t first = 0; first < views.size(); first += threadCount()) {
    std::vector<Picture> pictures(
        std::min(threadCount(), views.size() - first));
    for (size_t i = 0; i < pictures.size(); ++i) {
      auto picture = viewer.draw(views[first + i].camera, background);
      PHASEC_TRY(picture.status());
      pictures[i] = std::move(*picture);
    }
    PHASEC_TRY(parallelFor(pictures.size(), [&](size_t i) {
      Picture truth = composite(views[first + i].image, colorOf(background));
      const Mask &mask = views[first + i].mask;
      Range range = rangeOf(views[first + i].image);
      psnrs[first + i] = psnr(pictures[i], truth, mask, range);
      ssims[first + i] = ssim(pictures[i], truth, mask, range);
      return Status();
    }));
  }

  std::vector<Report> each(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    each[i]
        .text("image", views[i].path)
        .number("psnr", psnrs[i])
        .number("ssim", ssims[i]);
    if (views.size() > 1 && !options.json)
      say(views[i].path, ": ", fixed(psnrs[i], 2), " dB, SSIM ",
          fixed(ssims[i], 4));
  }
  if (options.json)
    Report()
        .text("device", viewer.deviceName())
        .number("psnr", mean(psnrs))
        .number("ssim", mean(ssims))
        .number("views", views.size())
        .list("scores", each)
        .text("background", nameOf(background))
        .number("ms_per_frame", viewer.millisecondsPerPicture())
        .print();
  else
    std::cout << "PSNR " << fixed(mean(psnrs), 2) << " dB, SSIM "
              << fixed(mean(ssims), 4) << " (" << counted(views.size(), "view")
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
