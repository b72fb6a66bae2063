// phasec render: pictures of held-out views, an orbit, or a whole data set.

#include "Command.h"
#include "Console.h"
#include "Outputs.h"
#include "Source.h"
#include "Video.h"

#include "phasec/Runtime/Npy.h"
#include "phasec/Scene/Capture.h"
#include "phasec/Scene/Parallel.h"
#include "phasec/Train/Painter.h"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>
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

static const char *extensionFor(const Options &options) {
  return options.exr ? ".exr" : ".png";
}

static Result<Shots> heldOutShots(const Options &options, Model &model,
                                  const frontend::Signature &kernel) {
  Result<Dataset> data =
      loadHeldOut(dataOf(options), model, kernel, consoleClient());
  PHASEC_TRY(data.status());
  Shots shots;
  std::set<std::string> taken;
  for (const View &view : data->views) {
    // Images in different folders may have one name.
    std::string name = view.name;
    for (int copy = 2; !taken.insert(name).second; ++copy)
      name = view.name + "_" + std::to_string(copy);
    std::error_code absent;
    if (fs::equivalent(fs::path(options.output) /
                           (name + extensionFor(options)),
                       view.path, absent))
      return error("rendering into ", options.output, " would overwrite ",
                   view.path);
    shots.push_back({name + extensionFor(options), view.camera});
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

static size_t digitsFor(size_t frames) {
  return std::max<size_t>(4, std::to_string(frames).size());
}

static std::string frameFile(const Options &options, size_t index,
                             size_t frames) {
  std::string number = std::to_string(index);
  return "frame_" + number.insert(0, digitsFor(frames) - number.size(), '0') +
         extensionFor(options);
}

/// With `--data`, the cameras of nerfstudio's form are in the coordinates in
/// which it shows that.
static Result<Shots> pathShots(const Options &options, const Model &model,
                               const frontend::Signature &kernel) {
  PHASEC_TRY(checkData(kernel, DataKind::Posed, options.path));
  Result<std::vector<Camera>> cameras =
      readCameraPath(options.path, model.scene.lens, options.size);
  PHASEC_TRY(cameras.status());
  bool isNerfstudios = isNerfstudiosPath(options.path);
  if (isNerfstudios && options.data.empty() && !model.scene.path.empty())
    say("taking the path to be in the capture's own coordinates; if "
        "nerfstudio's viewer made it, give the capture as --data");
  if (isNerfstudios && !options.data.empty()) {
    Result<Capture> capture = readCapture(options.data, options.capture);
    PHASEC_TRY(capture.status());
    fromNerfstudio(*capture, *cameras);
  }
  Shots shots;
  for (Camera camera : *cameras) {
    if (options.downscale > std::min(camera.lens.width, camera.lens.height))
      return error("a frame of ", camera.lens.width, "x", camera.lens.height,
                   " cannot be downscaled by ", options.downscale);
    camera.lens = camera.lens.downscaled(options.downscale);
    shots.push_back(
        {frameFile(options, shots.size(), cameras->size()), camera});
  }
  return shots;
}

/// The time of a data set's view. The views descend in order, so steps of the
/// golden ratio keep time apart from height. The first training view is at 0.
static double scatteredTime(size_t view) {
  double turns = (double(view) - 1) * std::numbers::phi;
  return turns - std::floor(turns);
}

static Result<Shots> ownShots(const Options &options, const Model &model,
                              const frontend::Signature &kernel) {
  Result<Lens> lens = chooseLens(options, model);
  PHASEC_TRY(lens.status());
  if (!options.orbit)
    return Shots{{std::string("image") + extensionFor(options), {*lens}}};
  PHASEC_TRY(checkData(kernel, DataKind::Posed, "an orbit"));

  const SceneFacts &scene = model.scene;
  std::vector<Pose> poses =
      options.dataset ? dome(scene.orbit, scene.transform, *options.orbit)
      : scene.path.empty()
          ? circle(scene.orbit, scene.transform, *options.orbit)
          : follow(scene.path, scene.transform, *options.orbit);
  Shots shots;
  for (size_t i = 0; i < poses.size(); ++i) {
    shots.push_back(
        {options.dataset ? fs::path(framePath(i))
                               .replace_extension(extensionFor(options))
                               .string()
                         : frameFile(options, i, poses.size()),
         {*lens, poses[i],
          options.dataset ? scatteredTime(i) : double(i) / poses.size()}});
  }
  return shots;
}

/// Without a background, the image has alpha.
static Result<Image> shoot(Painter &painter, const Camera &camera,
                           std::optional<Background> background,
                           Sample sample) {
  auto picture = painter.draw(camera, background.value_or(Background::Black));
  PHASEC_TRY(picture.status());
  if (background)
    return quantize(*picture, sample);
  auto onWhite = painter.draw(camera, Background::White);
  PHASEC_TRY(onWhite.status());
  return matte(*picture, *onWhite, sample);
}

/// The numbers, and a picture that is white at the median depth's half and
/// darkens with distance.
static Status writeDepth(fs::path frame, const Raster<float> &depths) {
  PHASEC_TRY(runtime::writeNpy(frame.replace_extension(".depth.npy"),
                               runtime::Array::of(runtime::DataType::F32,
                                                  {depths.height, depths.width},
                                                  depths.pixels)));
  std::vector<float> hits = depths.pixels;
  std::erase_if(hits, [](float depth) { return !(depth > 0); });
  auto median = hits.begin() + hits.size() / 2;
  std::ranges::nth_element(hits, median);
  Picture picture(depths.width, depths.height);
  for (size_t i = 0; i < depths.pixels.size(); ++i)
    if (depths.pixels[i] > 0)
      picture.pixels[i].fill(*median / 2 / depths.pixels[i]);
  return writePng(frame.replace_extension(".png"), quantize(picture));
}

/// The device draws a few frames, and then all cores encode them.
static Status shootAll(Painter &painter, std::span<const Shot> shots,
                       std::optional<Background> background,
                       const Options &options) {
  fs::path folder = options.output;
  while (!shots.empty()) {
    std::vector<Image> images(std::min(threadCount(), shots.size()));
    std::vector<Raster<float>> depths;
    for (size_t i = 0; i < images.size(); ++i) {
      Result<Image> image = shoot(painter, shots[i].camera, background,
                                  options.exr ? Sample::Float : Sample::Byte);
      PHASEC_TRY(image.status());
      images[i] = std::move(*image);
      if (options.depth) {
        Result<Raster<float>> depth = painter.depth();
        PHASEC_TRY(depth.status());
        depths.push_back(std::move(*depth));
      }
    }
    PHASEC_TRY(parallelFor(images.size(), [&](size_t i) {
      if (options.depth)
        PHASEC_TRY(writeDepth(folder / shots[i].file, depths[i]));
      return (options.exr ? writeExr : writePng)(folder / shots[i].file,
                                                 images[i]);
    }));
    shots = shots.subspan(images.size());
  }
  return {};
}

static Status describeDataset(const std::string &folder, const Shots &shots,
                              const Transform &transform, bool moves) {
  std::vector<Pose> poses;
  std::vector<double> times;
  for (const Shot &shot : shots) {
    poses.push_back(shot.camera.pose);
    if (moves)
      times.push_back(shot.camera.time);
  }
  return writeTransforms(folder, shots[0].camera.lens, poses, transform, times);
}

/// Frames may replace earlier frames, but not what a model is trained on.
static Status checkFrames(const Options &options, const Model &model,
                          const Shots &shots) {
  std::vector<std::string> paths;
  for (const Shot &shot : shots)
    paths.push_back(fs::path(options.output) / shot.file);
  if (options.dataset && !options.overwrite) {
    std::error_code absent;
    bool hasPoses = readCapture(options.output).ok();
    for (const auto &file : fs::directory_iterator(options.output, absent))
      hasPoses |= file.path().filename().string().starts_with("transforms");
    if (hasPoses || llvm::any_of(paths, holdsData))
      return kept(options.output, " already holds a data set");
  }
  PHASEC_TRY(checkSparesDatasets(options, paths));
  if (!options.overwrite && !model.scene.image.empty() && holdsData(paths[0]) &&
      hashOfFile(paths[0]) == model.scene.image)
    return kept(paths[0], " is the image that the model was trained on");
  return checkOutputs(options, paths, Product::Frame);
}

static Outcome checkUsage(const Options &options) {
  if (options.output.empty())
    return misuse("-o is missing");
  std::error_code absent;
  std::string ending =
      llvm::StringRef(fs::path(options.output).extension().string()).lower();
  if (llvm::is_contained({".png", ".jpg", ".jpeg", ".exr", ".gif", ".mp4"},
                         ending) &&
      !fs::is_directory(options.output, absent))
    return misuse("-o names a folder for the pictures, and ", options.output,
                  " reads as a file; leave out the ", ending);
  if (!options.path.empty() && options.orbit)
    return misuse("--path and --orbit exclude each other");
  if (!options.data.empty() && options.path.empty() &&
      (options.orbit || options.size))
    return misuse("--data brings its own cameras, so it excludes ",
                  options.orbit ? "--orbit" : "--size");
  if (options.dataset && options.orbit.value_or(0) < 2)
    return misuse("--dataset needs an --orbit of at least 2 views");
  if (!options.video.empty() && ((!options.orbit && options.path.empty()) ||
                                 options.dataset || options.exr))
    return misuse(
        "--video needs --orbit or --path, without --dataset or --exr");
  if (options.dataset && options.background)
    return misuse("--dataset writes alpha, so it excludes --background");
  return {};
}

static Outcome render(const Options &options) {
  if (Outcome usage = checkUsage(options); !usage.status.ok())
    return usage;
  if (!options.video.empty()) {
    PHASEC_TRY(findFfmpeg().status());
    PHASEC_TRY(prepareOutput(options.video));
  }
  Result<Model> model = readModelOrSource(options);
  PHASEC_TRY(model.status());
  noteUntrained(*model);
  auto kernel = findViewKernel(*model, options.kernel);
  PHASEC_TRY(kernel.status());
  if (options.data.empty() && !options.orbit && options.path.empty() &&
      !checkData(*kernel, DataKind::Image, "").ok())
    return misuse("--data or --orbit is missing");

  Result<Shots> shots =
      !options.path.empty()  ? pathShots(options, *model, *kernel)
      : options.data.empty() ? ownShots(options, *model, *kernel)
                             : heldOutShots(options, *model, *kernel);
  PHASEC_TRY(shots.status());
  PHASEC_TRY(checkFrames(options, *model, *shots));
  const Lens &lens = shots->front().camera.lens;
  Result<Context> context = openContext(options);
  PHASEC_TRY(context.status());
  Painter painter(*context);
  PHASEC_TRY(painter.start(*model, *kernel));

  std::optional<Background> background;
  if (!options.dataset)
    background = options.background.value_or(model->scene.background);
  PHASEC_TRY(shootAll(painter, *shots, background, options));
  if (!options.video.empty())
    PHASEC_TRY(writeVideo(options.video, options.output, shots->size(),
                          digitsFor(shots->size())));
  if (options.dataset)
    PHASEC_TRY(
        describeDataset(options.output, *shots, model->scene.transform,
                        std::ranges::count(kernel->arguments, "time") > 0));

  say("wrote ", counted(shots->size(), "frame"), " of ", lens.width, "x",
      lens.height, " to ", options.output, ", drawn in ",
      fixed(painter.millisecondsPerPicture(), 2), " ms each");
  if (options.profile) {
    auto steps = painter.session().instance().profile(painter.lastCall());
    PHASEC_TRY(steps.status());
    sayProfile(*steps);
  }
  if (options.json)
    Report()
        .text("device", context->device->info().name)
        .number("frames", shots->size())
        .number("width", lens.width)
        .number("height", lens.height)
        .number("ms_per_frame", painter.millisecondsPerPicture())
        .print();
  return {};
}

Command renderCommand() {
  return {"render",
          "render (MODEL | FILE) (--data PATH | --orbit N | --path FILE) -o "
          "DIR [options]",
          "Draws a data set's held-out views, or a flight around the scene.",
          {"the model or source file"},
          {"output",         "data",    "format",  "images",    "masks",
           "holdout",        "orbit",   "path",    "exr",       "depth",
           "video",          "dataset", "size",    "downscale", "background",
           "kernel",         "define",  "extern",  "schedule",  "precision",
           "check-numerics", "device",  "profile", "json"},
          render};
}

} // namespace phasec::tool
