// Running a kernel on a frame's pixels, a part at a time.

#include "Canvas.h"

#include "phasec/Train/Painter.h"

#include <bit>

using namespace phasec::runtime;

namespace phasec::viewer {

constexpr uint64_t mostResultBytes = 512 << 20;

Canvas::Canvas(Instance &instance, const std::string &kernel)
    : instance(instance), program(*instance.findProgram(kernel)) {
  for (uint32_t index : program.results)
    buffers.push_back(instance.plan().buffers[index]);
}

int64_t Canvas::mostPixels() const {
  uint64_t bytes = 1;
  for (const Buffer &result : buffers)
    bytes += result.bytes;
  return std::max<int64_t>(mostResultBytes / bytes, 1);
}

Status Canvas::run(const Frame &frame, int64_t first, int64_t end) {
  if (end > capacity) {
    // Frames change their size all the time, and memory should not.
    int64_t wanted = std::max<int64_t>(
        end, std::min<int64_t>(std::bit_ceil(uint64_t(frame.pixels())),
                               mostPixels()));
    capacity = 0;
    memory.clear();
    for (const Buffer &result : buffers) {
      Result<Memory> rows = instance.device().allocate(result.bytes * wanted);
      PHASEC_TRY(rows.status());
      memory.push_back(std::move(*rows));
    }
    capacity = wanted;
  }

  PHASEC_TRY(train::aim(instance, frame.camera, frame.transform,
                        frame.sight.background));
  auto [left, top, width, height] = frame.sight.window;
  std::array margins = {float(left), float(top), float(1 - width),
                        float(1 - height)};
  if (const char *name = "view_feed.margins"; instance.findTensor(name))
    PHASEC_TRY(instance.write(name, std::as_bytes(std::span(margins))));

  std::vector<const void *> arrays;
  for (const Memory &rows : memory)
    arrays.push_back(rows.region().address);
  return instance.run(program, end, arrays, first);
}

Status Canvas::fetch(const Buffer &result, int64_t first, int64_t end,
                     std::byte *to) {
  size_t index =
      std::ranges::find(buffers, result.name, &Buffer::name) - buffers.begin();
  return instance.device().download(
      to, {memory[index].region().address + first * result.bytes,
           (end - first) * result.bytes});
}

Status Canvas::paint(Frame &frame, int64_t count) {
  int64_t first = frame.drawn, end = std::min(first + count, frame.pixels());
  PHASEC_TRY(run(frame, first, end));
  for (Layer &layer : frame.layers) {
    uint64_t bytes = layer.result.bytes;
    layer.rows.resize(std::max(layer.rows.size(), bytes * frame.pixels()));
    PHASEC_TRY(
        fetch(layer.result, first, end, layer.rows.data() + first * bytes));
  }
  frame.drawn = end;
  ++frame.runs;
  return {};
}

Result<std::vector<Layer>> Canvas::probe(const Frame &frame, int64_t item) {
  PHASEC_TRY(run(frame, item, item + 1));
  std::vector<Layer> layers;
  for (const Buffer &result : buffers) {
    layers.push_back({result, std::vector<std::byte>(result.bytes)});
    PHASEC_TRY(fetch(result, item, item + 1, layers.back().rows.data()));
  }
  return layers;
}

} // namespace phasec::viewer
