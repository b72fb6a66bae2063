// Training images on their way to the device.

#include "phasec/Train/Feed.h"

#include "phasec/Scene/Parallel.h"
#include "phasec/Train/Entries.h"

#include <algorithm>
#include <random>
#include <utility>

#include <malloc.h>

using namespace phasec::runtime;
using namespace phasec::scene;

namespace phasec::train {
namespace {

struct PoolEntry {
  Pixel pixel;
  uint32_t view;
  uint16_t x, y;
};

constexpr uint64_t maxTensorElements = (1ULL << 31) - 1;
/// Seconds of training on a GPU, and a fraction of one to draw again.
constexpr uint64_t maxPartialPool = 1 << 24;
constexpr uint64_t usualItemsPerStep = 1 << 14;

} // namespace

template <typename T>
static Status write(Instance &instance, const std::string &name,
                    const std::vector<T> &values) {
  return instance.write(name, std::as_bytes(std::span(values)));
}

static Status writeAt(Instance &instance, const std::string &name,
                      uint64_t offset, std::span<const std::byte> bytes) {
  const Buffer *buffer = instance.findTensor(name);
  if (!buffer || offset + bytes.size() > buffer->bytes)
    return error("the program has no room for the images in '", name, "'");
  return instance.device().upload(
      {instance.regionOf(*buffer).address + offset, bytes.size()},
      bytes.data());
}

static size_t countIgnored(const View &view) {
  return std::ranges::count(view.mask.pixels, 0);
}

Feed::Feed(Dataset dataset, uint64_t bytes, uint32_t seed)
    : data(std::move(dataset)), sample(data.views[0].image.sample()),
      budget(bytes), seed(seed) {
  for (const View &view : data.views) {
    const Image &image = view.image, &first = data.views[0].image;
    size_t ignored = countIgnored(view);
    before.push_back(before.back() + image.size() - ignored);
    isRagged |=
        ignored || image.width != first.width || image.height != first.height;
    width = std::max(width, image.width);
    height = std::max(height, image.height);
  }
  for (const Extra &extra : data.extras)
    perPixel += extra.isPerPixel ? extra.size() : 0;
}

uint64_t Feed::bytesPerPixel() const { return 4 * (size_t(sample) + perPixel); }

bool Feed::fits(uint64_t pixels, uint64_t besides) const {
  return pixels * (bytesPerPixel() + besides) <=
         std::min(budget, 4 * maxTensorElements);
}

Status Feed::arrangeWholeViews(const std::string &block, const Client &client) {
  for (const View &view : data.views)
    if (const Optics &optics = view.camera.lens.optics;
        optics.projection > Projection::Fisheye)
      return error(view.path, ": '", block,
                   "' trains on whole views, and it is ", optics.name());
  if (size_t empty = std::erase_if(data.views, [](const View &view) {
        return countIgnored(view) == view.image.size();
      }))
    client.note("data: leaving out ", counted(empty, "image"),
                " whose masks hide everything");
  if (!fits(uint64_t(width) * height * data.views.size(), 0))
    return error("'", block, "' trains on whole views, which do not all fit ",
                 "on the device; try ", client.spell("downscale"));
  return {};
}

Status Feed::arrange(const frontend::Signature &block, const Client &client) {
  uint64_t total = before.back();
  if (!total)
    return error("the masks leave no pixel to train on");
  if (takesWholeViews(block))
    return arrangeWholeViews(block.name, client);
  data.landmarks.clear();
  if (data.kind != DataKind::Posed || (!isRagged && fits(total, 0)))
    return {};
  // An entry has room for a pixel of bytes.
  uint64_t entry =
      sizeof(PoolEntry) - (sample == Sample::Byte ? sizeof(Pixel) : 0);
  pooled = fits(total, entry)
               ? total
               : std::clamp<uint64_t>(std::min(budget, 4 * maxTensorElements) /
                                          (bytesPerPixel() + entry),
                                      1, maxPartialPool);
  if (pooled < total)
    client.note("data: the device holds ", pooled, " of the ", total,
                " pixels at a time");
  return {};
}

/// Source for a closure that adds the extras to an item, from the numbers of
/// its pixel and its frame.
static std::string spellNamed(std::span<const Extra> extras, bool wholeViews) {
  std::string text = "|item, of_pixel, of_frame| (";
  for (const char *name :
       wholeViews ? std::vector{"pixel_center", "pixel", "frame", "background"}
                  : std::vector{"ray", "spread", "time", "pixel", "frame",
                                "cone", "background"})
    text += error(name, ": item.", name, ", ").message();
  std::array<int64_t, 2> next = {};
  for (const Extra &extra : extras) {
    int64_t start = std::exchange(next[extra.isPerPixel],
                                  next[extra.isPerPixel] + extra.size());
    std::string row = extra.isPerPixel ? "of_pixel[" : "of_frame[", shape;
    for (int64_t size : extra.shape)
      shape += (shape.empty() ? "" : ", ") + std::to_string(size);
    text += (shape.empty() ? error(extra.name, ": ", row, start, "], ")
                           : error(extra.name, ": reshape(", row, start, "..",
                                   start + extra.size(), "], [", shape, "]), "))
                .message();
  }
  return text.substr(0, text.size() - 2) + ")";
}

std::map<std::string, std::string> Feed::constants() const {
  std::string prefix = feedModule(data.kind) + ".";
  std::map<std::string, std::string> values = {
      {prefix + "_bits", std::to_string(8 * int(sample))}};
  if (!pooled) {
    values[prefix + "width"] = std::to_string(width);
    values[prefix + "height"] = std::to_string(height);
  }
  if (data.kind != DataKind::Posed)
    return values;
  bool pinholes = std::ranges::all_of(data.views, [](const View &view) {
    return view.camera.lens.optics == Optics();
  });
  values[prefix + "views"] = std::to_string(data.views.size());
  values[prefix + "pooled"] = std::to_string(pooled);
  values[prefix + "pinholes"] = pinholes ? "true" : "false";
  values[prefix + "point_count"] = std::to_string(data.landmarks.size());
  values[prefix + "_ragged"] = isRagged && !pooled ? "true" : "false";
  values[prefix + "_per_pixel"] = std::to_string(perPixel);
  values[prefix + "_per_frame"] =
      std::to_string(data.views[0].frameValues.size());
  return values;
}

Status Feed::start(Session &session, Model &model,
                   const frontend::Signature &block) {
  PHASEC_TRY(arrange(block, session.client()));
  frontend::Entry entry = stepEntry(block, data.kind);
  if (takesWholeViews(block))
    entry.items = int64_t(width) * height;
  std::map<std::string, std::string> values = constants();
  if (!data.extras.empty())
    values["posed_feed._named"] =
        spellNamed(data.extras, takesWholeViews(block));
  return session.start(model, entry, {values, [&](Instance &instance) {
                                        return fill(instance,
                                                    model.scene.transform);
                                      }});
}

namespace {

/// The pixels and their further numbers, by slot.
class Slots {
public:
  Slots(size_t count, size_t pixelBytes, size_t perPixel)
      : pixelBytes(pixelBytes), perPixel(perPixel), pixels(count * pixelBytes),
        values(count * perPixel) {}

  void copy(size_t slot, const View &view, size_t at, size_t count) {
    std::copy_n(view.image.bytes().data() + at * pixelBytes, count * pixelBytes,
                pixels.data() + slot * pixelBytes);
    std::copy_n(view.pixelValues.data() + at * perPixel, count * perPixel,
                values.data() + slot * perPixel);
  }

  /// They become the tensors' slots from `first` on.
  Status upload(Instance &instance, const std::string &module,
                size_t first = 0) const {
    if (pixelBytes)
      PHASEC_TRY(writeAt(
          instance,
          module + (pixelBytes == sizeof(Pixel) ? ".pixels" : "._deep.rows"),
          first * pixelBytes, pixels));
    if (!perPixel)
      return {};
    return writeAt(instance, "posed_feed._of_pixels.rows",
                   first * perPixel * sizeof(float),
                   std::as_bytes(std::span(values)));
  }

private:
  size_t pixelBytes, perPixel;
  std::vector<std::byte> pixels;
  std::vector<float> values;
};

} // namespace

/// Each view has its share of the pool: all its pixels, or a random draw.
Status Feed::fillPool(Instance &instance) {
  std::vector<PoolEntry> pool(pooled);
  bool whole = pooled == before.back(), bytes = sample == Sample::Byte;
  Slots slots(pooled, bytes ? 0 : 4 * size_t(sample), perPixel);
  PHASEC_TRY(parallelFor(data.views.size(), [&](size_t i) {
    const View &view = data.views[i];
    std::mt19937_64 random(seed + epoch + (uint64_t(i) << 32));
    auto start = [&](size_t index) {
      return whole ? before[index] : before[index] * pooled / before.back();
    };
    for (uint64_t slot = start(i), next = 0; slot < start(i + 1); ++next) {
      size_t at = whole ? next : random() % view.image.size();
      if (!view.mask.pixels.empty() && !view.mask.pixels[at])
        continue;
      if (!bytes || perPixel)
        slots.copy(slot, view, at, 1);
      pool[slot++] = {bytes ? view.image.pixels[at] : Pixel(), uint32_t(i),
                      uint16_t(at % view.image.width),
                      uint16_t(at / view.image.width)};
    }
    return Status();
  }));
  PHASEC_TRY(slots.upload(instance, "posed_feed"));
  return write(instance, "posed_feed.pool", pool);
}

/// One at a time, so that the host never holds them all twice.
Status Feed::fillImages(Instance &instance) {
  constexpr size_t pixelsPerTrim = 1 << 23;
  size_t each = size_t(width) * height, first = 0;
  for (View &held : data.views) {
    // By itself, glibc keeps the pages of a freed image until all that lie
    // after it are freed too.
    if (first % pixelsPerTrim < each)
      malloc_trim(0);
    View view = std::move(held);
    Slots slots(each, 4 * size_t(sample), perPixel);
    for (size_t y = 0; y < size_t(view.image.height); ++y)
      slots.copy(y * width, view, y * view.image.width, view.image.width);
    PHASEC_TRY(slots.upload(instance, feedModule(data.kind),
                            std::exchange(first, first + each)));
  }
  return {};
}

Status Feed::fillExtents(Instance &instance) {
  std::vector<uint32_t> kept((data.views.size() * width * height + 31) / 32);
  std::vector<std::array<int32_t, 4>> extents;
  for (const View &view : data.views) {
    size_t top = extents.size() * height;
    extents.emplace_back();
    for (int y = 0; y < view.image.height; ++y)
      for (int x = 0; x < view.image.width; ++x)
        if (size_t slot = (top + y) * width + x;
            view.mask.pixels.empty() || view.mask.at(x, y)) {
          kept[slot / 32] |= 1U << slot % 32;
          extents.back() = {view.image.width, view.image.height, x, y};
        }
  }
  PHASEC_TRY(write(instance, "posed_feed._kept.rows", kept));
  return write(instance, "posed_feed._extents.rows", extents);
}

Status Feed::fillCameras(Instance &instance, const Transform &transform) {
  std::vector<PackedCamera> cameras;
  std::vector<PackedOptics> optics;
  std::vector<float> times, values, points;
  for (const View &view : data.views) {
    cameras.push_back(pack(view.camera, transform));
    optics.push_back(pack(view.camera.lens.optics));
    times.push_back(view.camera.time);
    values.insert(values.end(), view.frameValues.begin(),
                  view.frameValues.end());
  }
  for (const Landmark &point : data.landmarks) {
    for (double coordinate : transform.toCube(point.position))
      points.push_back(coordinate);
    for (uint8_t channel : point.color)
      points.push_back(channel / 255.f);
  }
  if (!points.empty())
    PHASEC_TRY(write(instance, "posed_feed.points", points));
  if (!values.empty())
    PHASEC_TRY(write(instance, "posed_feed._of_frames.rows", values));
  PHASEC_TRY(write(instance, "posed_feed.cameras", cameras));
  PHASEC_TRY(write(instance, "posed_feed.optics", optics));
  return write(instance, "posed_feed.times", times);
}

Status Feed::fill(Instance &instance, const Transform &transform) {
  if (data.kind == DataKind::Posed)
    PHASEC_TRY(fillCameras(instance, transform));
  // Depth is a length, and so shrinks with the scene.
  size_t offset = 0;
  for (const Extra &extra : data.extras) {
    if (extra.name == "depth" && extra.isPerPixel)
      for (View &view : data.views)
        for (size_t i = offset; i < view.pixelValues.size(); i += perPixel)
          view.pixelValues[i] *= transform.scale;
    offset += extra.isPerPixel ? extra.size() : 0;
  }
  if (!pooled) {
    if (isRagged)
      PHASEC_TRY(fillExtents(instance));
    return fillImages(instance);
  }
  PHASEC_TRY(fillPool(instance));
  if (pooled == before.back())
    data.views.clear();
  return {};
}

Status Feed::refresh(Instance &instance, double itemsDrawn) {
  if (!pooled || pooled == before.back() || itemsDrawn < drawnAtFill + pooled)
    return {};
  drawnAtFill = itemsDrawn;
  ++epoch;
  return fillPool(instance);
}

Status Feed::refreshForStep(Instance &instance, int64_t step) {
  if (!pooled || pooled == before.back())
    return {};
  uint64_t due = step * usualItemsPerStep / std::max(pooled, usualItemsPerStep);
  return std::exchange(epoch, due) == due ? Status() : fillPool(instance);
}

} // namespace phasec::train
