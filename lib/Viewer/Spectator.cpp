// One page's frames: which to draw next, when, and how large.
//
// A move is answered by a draft, as large as can be drawn and delivered in
// time. Once the camera rests, ever larger frames follow. Those are drawn in
// parts, so that neither the next move nor a training step waits for long.

#include "Spectator.h"

#include <atomic>

namespace phasec::viewer {

/// Enough to cover drawing, encoding and the way there and back. More would
/// only queue up on a slow link.
constexpr size_t mostFlights = 3;
/// The seconds that a draft may add to the link's own delay.
constexpr double allowedDelivery = 0.05;
constexpr auto restsAfter = std::chrono::milliseconds(120);
/// The seconds between pictures of a model that learns. They are made smaller
/// to keep within the longer.
constexpr double soonestFollowing = 0.1, latestFollowing = 2;

Thrift Thrift::of(bool isGpu, bool learns) {
  if (isGpu)
    return learns ? Thrift{0.0018, 0.07, 0.005} : Thrift{0.012};
  return learns ? Thrift{0.035, 0.6, 0.15} : Thrift{0.05};
}

Spectator::Spectator(ClientId client, Encoder &encoder)
    : client(client), encoder(encoder), device(fewestPixels),
      link(maxFramePixels) {}

void Spectator::look(Look wanted) {
  if (!looking || looking->sight != wanted.sight)
    movedAt = Clock::now();
  looking = std::move(wanted);
  isSent = isSentAtRest = false;
}

void Spectator::noteSeen(Clock::time_point time) {
  if (flights.empty())
    return;
  auto [sent, pixels] = flights.front();
  flights.pop_front();
  double seconds = toSeconds(time - sent);
  quickestAnswer = std::min(quickestAnswer, seconds);
  if (pixels)
    link.note(pixels, seconds - quickestAnswer, allowedDelivery);
}

std::shared_ptr<const Photo> Spectator::photo(const Stage &stage) const {
  std::optional<size_t> index = looking->sight.photo;
  return index && *index < stage.photos.size() ? stage.photos[*index] : nullptr;
}

/// With at most about this many pixels.
scene::Camera Spectator::camera(const Stage &stage, int64_t pixels) const {
  const Sight &sight = looking->sight;
  std::shared_ptr<const Photo> taken = photo(stage);
  scene::Camera camera =
      taken && taken->isPosed
          ? taken->camera
          : scene::Camera{
                scene::Lens::withAngle(sight.width, sight.height, sight.angle),
                sight.pose, sight.time};
  scene::Lens &lens = camera.lens;
  double scale = std::sqrt(std::min(pixels, stage.canvas->mostPixels()) /
                           (double(lens.width) * lens.height));
  for (auto [axis, size] : {std::pair(0, &lens.width), {1, &lens.height}}) {
    int reduced = std::clamp<int>(std::lround(*size * scale), 1, *size);
    lens.focal[axis] *= double(reduced) / *size;
    lens.center[axis] *= double(reduced) / *size;
    *size = reduced;
  }
  return camera;
}

int64_t Spectator::fullPixels(const Stage &stage) const {
  scene::Lens lens = camera(stage, maxFramePixels).lens;
  return int64_t(lens.width) * lens.height;
}

std::optional<Frame> Spectator::emptyFrame(const Stage &stage) const {
  if (!looking || !stage.canvas)
    return std::nullopt;
  return Frame{looking->sight, camera(stage, maxFramePixels), stage.transform};
}

bool Spectator::isStale(const Stage &stage) const {
  return !shown || shown->sight != looking->sight ||
         shown->revision != stage.revision ||
         !std::ranges::equal(
             shown->layers, resultsFor(looking->style, stage.canvas->results()),
             [](const Layer &layer, const runtime::Buffer &result) {
               return layer.result.name == result.name;
             });
}

std::optional<int64_t> Spectator::sharperPixels(const Stage &stage) const {
  int64_t pixels = shown->pixels(), full = fullPixels(stage);
  if (pixels >= full)
    return std::nullopt;
  double wanted = std::max(pixels * mostGrowth, device.pixels());
  if (stage.thrift.restingShare < 1 && !looking->style.isExact)
    wanted = std::min(wanted, pixels * stage.thrift.restingShare *
                                  latestFollowing / shown->seconds);
  if (1.5 * wanted >= full)
    return maxFramePixels;
  return wanted > 1.5 * pixels ? std::optional<int64_t>(wanted) : std::nullopt;
}

std::optional<Clock::time_point> Spectator::attend(const Stage &stage) {
  if (!looking || !stage.canvas || flights.size() >= mostFlights)
    return std::nullopt;
  if (isStale(stage))
    return movedAt;
  Clock::time_point restsAt = movedAt + restsAfter;
  bool isAtRest = Clock::now() >= restsAt;
  bool sharpens = sharperPixels(stage).has_value();
  if (!isSent || (isAtRest && !isSentAtRest && !sharpens))
    send(stage, isAtRest);
  if (!isAtRest || drawing || sharpens)
    return restsAt;
  if (shown->version != stage.version)
    return followsAt;
  return std::nullopt;
}

void Spectator::begin(const Stage &stage, int64_t pixels) {
  drawing.reset();
  auto unused =
      std::ranges::find(frames, 1, &std::shared_ptr<Frame>::use_count);
  drawing = unused == frames.end()
                ? frames.emplace_back(std::make_shared<Frame>())
                : *unused;
  // The encoder's last reads came before it let go.
  std::atomic_thread_fence(std::memory_order_acquire);

  std::vector<Layer> layers = std::move(drawing->layers);
  auto results = resultsFor(looking->style, stage.canvas->results());
  layers.resize(results.size());
  for (size_t i = 0; i < results.size(); ++i)
    layers[i].result = results[i];
  *drawing = {looking->sight,    camera(stage, pixels), stage.transform,
              std::move(layers), stage.revision,        stage.version};
}

Status Spectator::draw(const Stage &stage) {
  bool isDraft = isStale(stage);
  if (isDraft) {
    begin(stage, std::min(device.pixels(), link.pixels()));
  } else if (Clock::now() < movedAt + restsAfter) {
    return {};
  } else if (!drawing) {
    std::optional<int64_t> sharper = sharperPixels(stage);
    if (!sharper && shown->version == stage.version)
      return {};
    begin(stage, sharper.value_or(shown->pixels()));
  }

  Clock::time_point start = Clock::now();
  PHASEC_TRY(stage.canvas->paint(*drawing, isDraft ? drawing->pixels()
                                                   : device.pixels()));
  drawing->seconds += toSeconds(Clock::now() - start);
  if (drawing->drawn < drawing->pixels())
    return {};

  shown = std::move(drawing);
  // Fewer pixels would gain little where the overhead is most of the time.
  device.note(shown->pixels(), shown->seconds - shown->runs * stage.overhead,
              std::max(stage.thrift.run - stage.overhead, stage.overhead));
  followsAt =
      start + toDuration(std::max(shown->seconds / stage.thrift.restingShare,
                                  soonestFollowing));
  send(stage, !isDraft);
  return {};
}

void Spectator::send(const Stage &stage, bool isAtRest) {
  using enum Parcel::Quality;
  bool isFinished = isAtRest && !sharperPixels(stage);
  encoder.send({client, looking->serial, shown, looking->style, photo(stage),
                isFinished && looking->style.isExact ? Exact
                : isAtRest                           ? Fine
                                                     : Quick,
                isFinished});
  flights.push_back({Clock::now(), isAtRest ? 0 : shown->pixels()});
  isSent = true;
  isSentAtRest = isFinished;
}

} // namespace phasec::viewer
