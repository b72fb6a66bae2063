// A kernel's results for every pixel of a view, as the device gives them.

#include "Frame.h"

#include "phasec/Runtime/Array.h"

#include <cstring>

using phasec::runtime::Buffer;
using phasec::runtime::ElementType;

namespace phasec::viewer {

static size_t countNumbers(const Buffer &result) {
  return std::reduce(result.shape.begin(), result.shape.end(), int64_t(1),
                     std::multiplies());
}

size_t Layer::channels() const { return countNumbers(result); }

double Layer::value(size_t item, size_t channel) const {
  auto read = [&]<typename T>(T value) {
    std::memcpy(&value, &rows[item * result.bytes + channel * sizeof value],
                sizeof value);
    return double(value);
  };
  switch (result.type) {
  case ElementType::F32:
    return read(float());
  case ElementType::F16:
    return read(_Float16());
  case ElementType::I32:
    return read(int32_t());
  case ElementType::U32:
    return read(uint32_t());
  case ElementType::Bool:
    return read(uint8_t());
  }
  return NAN;
}

const Layer *Frame::find(std::string_view label) const {
  for (const Layer &layer : layers)
    if (layer.result.name == label)
      return &layer;
  return nullptr;
}

scene::Point Frame::pointAt(int x, int y, double distance) const {
  using namespace scene;
  Point ahead = camera.lens.direction({x + 0.5, y + 0.5});
  const Pose &pose = camera.pose;
  return column(pose, 3) + distance * unit(ahead[0] * column(pose, 0) -
                                           ahead[1] * column(pose, 1) -
                                           ahead[2] * column(pose, 2));
}

const Buffer &mainResult(std::span<const Buffer> results) {
  auto color = std::ranges::find(results, "color", &Buffer::name);
  return color == results.end() ? results.front() : *color;
}

bool isDepth(const Buffer &result) {
  return result.name == "depth" && countNumbers(result) == 1;
}

std::vector<Buffer> resultsFor(const Style &style,
                               std::span<const Buffer> results) {
  auto depth = std::ranges::find_if(results, isDepth);
  auto shown = style.comparison != Comparison::None ? results.end()
               : style.result == derivedNormals
                   ? depth
                   : std::ranges::find(results, style.result, &Buffer::name);
  std::vector<Buffer> needed = {shown == results.end() ? mainResult(results)
                                                       : *shown};
  if (style.crop && depth != results.end() && !isDepth(needed[0]))
    needed.push_back(*depth);
  return needed;
}

} // namespace phasec::viewer
