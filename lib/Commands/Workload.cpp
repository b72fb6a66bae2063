// Typical work for an entry point, made up without any data.

#include "Workload.h"

#include "Console.h"
#include "Interrupt.h"
#include "RandomInputs.h"

#include "phasec/Abi/Names.h"
#include "phasec/Train/Entries.h"
#include "phasec/Train/Feed.h"

#include <cmath>

using namespace phasec::scene;

namespace phasec::tool {

/// A ray that meets one of five striped balls has the colour of the nearest.
static Pixel pixelOfBalls(const Camera &camera, int x, int y) {
  constexpr Point centers[] = {{0, 0, -0.2},
                               {0.7, 0.2, -0.3},
                               {-0.4, 0.7, -0.2},
                               {-0.4, -0.7, -0.3},
                               {0.1, -0.1, 0.6}};
  constexpr double radius = 0.42;
  const Lens &lens = camera.lens;
  Point local = {(x + 0.5 - lens.center[0]) / lens.focal[0],
                 (lens.center[1] - y - 0.5) / lens.focal[1], -1};
  auto dot = [](const auto &a, const Point &b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
  };
  Point origin, direction;
  for (int i = 0; i < 3; ++i) {
    origin[i] = camera.pose[i][3];
    direction[i] = dot(camera.pose[i], local) / std::sqrt(dot(local, local));
  }
  double nearest = INFINITY;
  for (Point to : centers) {
    for (int i = 0; i < 3; ++i)
      to[i] -= origin[i];
    double along = dot(to, direction);
    if (double inside = radius * radius - dot(to, to) + along * along;
        inside > 0)
      nearest = std::min(nearest, along - std::sqrt(inside));
  }
  if (std::isinf(nearest))
    return {};
  Pixel pixel = {0, 0, 0, 255};
  for (int i = 0; i < 3; ++i)
    pixel[i] = 128 + 120 * std::sin(20 * (origin[i] + nearest * direction[i]));
  return pixel;
}

static Dataset viewsOfBalls(DataKind kind) {
  bool posed = kind == DataKind::Posed;
  int side = posed ? 128 : 512;
  Dataset data{kind, {}, Lens::withAngle(side, side, 0.7)};
  for (const Pose &pose : dome({}, data.transform, posed ? 48 : 1)) {
    View &view = data.views.emplace_back(
        View{.camera = {data.fullLens, pose}, .image = {side, side}});
    for (int y = 0; y < side; ++y)
      for (int x = 0; x < side; ++x)
        view.image.at(x, y) = pixelOfBalls(view.camera, x, y);
  }
  return data;
}

static int itemsFor(const Options &options, const Model &model) {
  return options.batch.value_or(model.program.gpuDefaults ? 1 << 18 : 1 << 14);
}

Status Workload::startStep(const Options &options, Model &model,
                           const frontend::Signature &block) {
  std::optional<DataKind> kind = dataFor(block);
  if (kind && !options.batch) {
    Feed feed(viewsOfBalls(*kind), session.device().availableBytes() / 2,
              options.seed);
    model.scene.transform = {};
    return feed.start(session, model, block);
  }
  frontend::Entry entry = stepEntry(block, std::nullopt);
  if (options.batch || !block.arguments.empty())
    entry.items = itemsFor(options, model);
  PHASEC_TRY(session.start(model, entry));
  return RandomInputs(options.seed).fillExterns(session.instance());
}

Status Workload::start(const Options &options, Model model,
                       const frontend::Signature &signature) {
  if (signature.trains)
    return startStep(options, model, signature);
  if (signature.name == "render" && dataFor(signature) && !options.batch) {
    const SceneFacts &scene = model.scene;
    camera = {scene.lens.downscaled(model.program.gpuDefaults ? 1 : 8),
              circle(scene.orbit, scene.transform, 1).front()};
    return painter.emplace(session.context()).start(model, signature);
  }
  PHASEC_TRY(session.start(model, {signature.name}));
  runtime::Instance &instance = session.instance();
  RandomInputs inputs(options.seed);
  PHASEC_TRY(inputs.fillExterns(instance));
  Result<runtime::Call> prepared =
      inputs.prepareCall(instance, *instance.findProgram(signature.name),
                         itemsFor(options, model));
  PHASEC_TRY(prepared.status());
  call.emplace(std::move(*prepared));
  return {};
}

Status Workload::warmUp(const Options &options) {
  if (painter)
    return painter->draw(camera, Background::White).status();
  runtime::Instance &instance = session.instance();
  if (call) {
    PHASEC_TRY(instance.run(*call));
    return instance.synchronize();
  }
  // Rays need time to find the surfaces. Either count lets updates run that
  // come every 16 steps.
  const frontend::Entry &entry = session.request().entries.front();
  bool learnsScene = entry.feed.starts_with(feedModule(DataKind::Posed));
  int steps = options.steps.value_or(
      learnsScene && session.request().gpuDefaults ? 320 : 16);
  Stopwatch stopwatch;
  double most = options.seconds.value_or(INFINITY) / 10;
  for (int step = 0;
       step < steps && !interrupted() && stopwatch.seconds() < most; ++step) {
    PHASEC_TRY(supply(instance, abi::progress, 0.5F * step / steps));
    PHASEC_TRY(instance.run(entry.name));
    PHASEC_TRY(instance.device().throttle(4));
  }
  return instance.synchronize();
}

tuning::Subject Workload::subject() {
  Session &running = painter ? painter->session() : session;
  return {running.request(), &running.instance(),
          painter ? &painter->lastCall()
          : call  ? &*call
                  : nullptr};
}

} // namespace phasec::tool
