// phasec render: pictures of held-out views, an orbit, or a whole data set.

#include "Command.h"
#include "Console.h"
#include "Source.h"
#include "Viewer.h"

#include "phasec/Scene/Parallel.h"

#include <filesystem>
#include <set>

using namespace phasec::scene;
namespace fs = std::filesystem;

namespace phasec::tool {
namespace {

struct Shot {
  /// Within the output folder.
  std::string file;
  Camera camera;
};

using Shots = std::vector<Shot>;

} // namespace

static Result<Shots> heldOutShots(const Options &options, Model &model,
                                  const frontend::Signature &kernel) {
  Result<Dataset> data = loadHeldOut(options, model, kernel);
  PHASEC_TRY(data.status());
  Shots shots;
  std::set<std::string> taken;
  for (const View &view : data->views) {
    // Images in different folders may have one name.
    std::string name = view.name;
    for (int copy = 2; !taken.insert(name).second; ++copy)
      name = view.name + "_" + std::to_string(copy);
    std::error_code absent;
    if (fs::equivalent(fs::path(options.output) / (name + ".png"), view.path,
                       absent))
      return error("rendering into ", options.output, " would overwrite ",
                   view.path);
    shots.push_back({name + ".png", view.camera});
  }
  return shots;
}

/// The training data's field of view, centred, at the size that was asked for.
static Result<Lens> chooseLens(const Options &options, const Model &model) {
  const Lens &known = model.scene.lens;
  auto [width, height] =
      options.size.value_or(std::array{known.width, known.height});
  if (options.downscale > std::min(width, height))
    return error("a frame of ", width, "x", height, " cannot be downscaled by ",
                 options.downscale);
  return Lens::withAngle(width / options.downscale, height / options.downscale,
                         known.angle());
}

static Result<Shots> ownShots(const Options &options, const Model &model,
                              const frontend::Signature &kernel) {
  Result<Lens> lens = chooseLens(options, model);
  PHASEC_TRY(lens.status());
  if (!options.orbit)
    return Shots{{"image.png", {*lens}}};
  PHASEC_TRY(checkData(kernel, DataKind::Posed, "an orbit"));

  std::vector<Pose> poses = (options.dataset ? dome : circle)(
      model.scene.orbit, model.scene.transform, *options.orbit);
  size_t digits = std::max<size_t>(4, std::to_string(poses.size()).size());
  Shots shots;
  for (size_t i = 0; i < poses.size(); ++i) {
    std::string number = std::to_string(i);
    number.insert(0, digits - number.size(), '0');
    shots.push_back(
        {options.dataset ? framePath(i) : "frame_" + number + ".png",
         {*lens, poses[i]}});
  }
  return shots;
}

/// Without a background, the image has alpha.
static Result<Image> shoot(Viewer &viewer, const Camera &camera,
                           std::optional<Background> background) {
  auto picture = viewer.draw(camera, background.value_or(Background::Black));
  PHASEC_TRY(picture.status());
  if (background)
    return quantize(*picture);
  auto onWhite = viewer.draw(camera, Background::White);
  PHASEC_TRY(onWhite.status());
  return matte(*picture, *onWhite);
}

/// The device draws a few frames, and then all cores encode them.
static Status shootAll(Viewer &viewer, std::span<const Shot> shots,
                       const fs::path &folder,
                       std::optional<Background> background) {
  while (!shots.empty()) {
    std::vector<Image> images(std::min(threadCount(), shots.size()));
    for (size_t i = 0; i < images.size(); ++i) {
      Result<Image> image = shoot(viewer, shots[i].camera, background);
      PHASEC_TRY(image.status());
      images[i] = std::move(*image);
    }
    PHASEC_TRY(parallelFor(images.size(), [&](size_t i) {
      return writePng(folder / shots[i].file, images[i]);
    }));
    shots = shots.subspan(images.size());
  }
  return {};
}

static Status describeDataset(const std::string &folder, const Shots &shots,
                              const Transform &transform) {
  std::vector<Pose> poses;
  for (const Shot &shot : shots)
    poses.push_back(shot.camera.pose);
  return writeTransforms(folder, shots[0].camera.lens, poses, transform);
}

static Outcome checkUsage(const Options &options) {
  if (options.output.empty())
    return misuse("-o is missing");
  if (!options.data.empty() && (options.orbit || options.size))
    return misuse("--data brings its own cameras, so it excludes ",
                  options.orbit ? "--orbit" : "--size");
  if (options.dataset && options.orbit.value_or(0) < 2)
    return misuse("--dataset needs an --orbit of at least 2 views");
  if (options.dataset && options.background)
    return misuse("--dataset writes alpha, so it excludes --background");
  return {};
}

static Outcome render(const Options &options) {
  if (Outcome usage = checkUsage(options); !usage.status.ok())
    return usage;
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  auto kernel = findViewKernel(options, *model);
  PHASEC_TRY(kernel.status());
  if (options.data.empty() && !options.orbit &&
      !checkData(*kernel, DataKind::Image, "").ok())
    return misuse("--data or --orbit is missing");

  Result<Shots> shots = options.data.empty()
                            ? ownShots(options, *model, *kernel)
                            : heldOutShots(options, *model, *kernel);
  PHASEC_TRY(shots.status());
  for (const Shot &shot : *shots)
    PHASEC_TRY(prepareOutput(fs::path(options.output) / shot.file));
  const Lens &lens = shots->front().camera.lens;
  Viewer viewer;
  PHASEC_TRY(viewer.start(options, *model, *kernel, lens));

  std::optional<Background> background;
  if (!options.dataset)
    background = options.background.value_or(model->scene.background);
  PHASEC_TRY(shootAll(viewer, *shots, options.output, background));
  if (options.dataset)
    PHASEC_TRY(describeDataset(options.output, *shots, model->scene.transform));

  say("wrote ", counted(shots->size(), "frame"), " of ", lens.width, "x",
      lens.height, " to ", options.output, ", drawn in ",
      fixed(viewer.millisecondsPerPicture(), 2), " ms each");
  if (options.profile)
    PHASEC_TRY(viewer.profile());
  if (options.json)
    Report()
        .text("device", viewer.deviceName())
        .number("frames", shots->size())
        .number("width", lens.width)
        .number("height", lens.height)
        .number("ms_per_frame", viewer.millisecondsPerPicture())
        .print();
  return {};
}

Command renderCommand() {
  return {"render",
          "render (MODEL | FILE) (--data PATH | --orbit N) -o DIR [options]",
          "Draws a data set's held-out views, or a flight around the scene.",
          {"the model or source file"},
          {"output", "data", "orbit", "dataset", "size", "downscale",
           "background", "kernel", "define", "device", "profile", "json"},
          render};
}

} // namespace phasec::tool
