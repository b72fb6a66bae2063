// A kernel's results for every pixel of a view, as the device gives them.

#ifndef PHASEC_LIB_VIEWER_FRAME_H
#define PHASEC_LIB_VIEWER_FRAME_H

#include "Look.h"

#include "phasec/Runtime/Plan.h"
#include "phasec/Train/Painter.h"

namespace phasec::viewer {

/// One result.
struct Layer {
  runtime::Buffer result;
  /// A row for each of the frame's items. It may be longer, to be used again.
  std::vector<std::byte> rows;

  size_t channels() const;
  double value(size_t item, size_t channel) const;
};

struct Frame {
  Sight sight;
  /// Its lens has the frame's size, which may be less than the sight's.
  scene::Camera camera;
  /// From the data's coordinates to the kernel's.
  scene::Transform transform;
  std::vector<Layer> layers;
  /// How many edits the program had had, and how many changes its tensors.
  uint32_t revision = 0;
  uint64_t version = 0;
  /// The items that have been drawn so far, in how many runs and seconds.
  int64_t drawn = 0;
  int runs = 0;
  double seconds = 0;

  int width() const { return camera.lens.width; }
  int height() const { return camera.lens.height; }
  int64_t pixels() const { return int64_t(width()) * height(); }
  const Layer *find(std::string_view label) const;

  /// `view_feed.draw` takes bands of four rows, each column by column.
  int64_t itemAt(int x, int y) const {
    int top = y / 4 * 4;
    int column = (x + width() - train::firstColumn(top, width())) % width();
    return int64_t(top) * width() + column * std::min(4, height() - top) + y -
           top;
  }
  /// The point of the data's world at this distance along a pixel's ray.
  scene::Point pointAt(int x, int y, double distance) const;
};

/// The one that is shown by default: `color`, or else the first.
const runtime::Buffer &mainResult(std::span<const runtime::Buffer> results);

/// Whether it is `depth`, and one number. That is a distance along the ray.
bool isDepth(const runtime::Buffer &result);

/// Those of a kernel's results that a style is made from. The one that is shown
/// comes first.
std::vector<runtime::Buffer>
resultsFor(const Style &style, std::span<const runtime::Buffer> results);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_FRAME_H
