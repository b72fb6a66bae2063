// Running a kernel on a frame's pixels, a part at a time.

#ifndef PHASEC_LIB_VIEWER_CANVAS_H
#define PHASEC_LIB_VIEWER_CANVAS_H

#include "Frame.h"

#include "phasec/Runtime/Instance.h"

namespace phasec::viewer {

/// The instance must outlive it.
class Canvas {
public:
  Canvas(runtime::Instance &instance, const std::string &kernel);

  std::span<const runtime::Buffer> results() const { return buffers; }
  /// The most pixels of a frame, which is fewer where results are very wide.
  int64_t mostPixels() const;

  /// Draws the frame's next items, up to `count`, and copies its layers' part
  /// of them to the host.
  Status paint(Frame &frame, int64_t count);
  /// Every result of one item of a frame, each as a layer of one row.
  Result<std::vector<Layer>> probe(const Frame &frame, int64_t item);

private:
  Status run(const Frame &frame, int64_t first, int64_t end);
  Status fetch(const runtime::Buffer &result, int64_t first, int64_t end,
               std::byte *to);

  runtime::Instance &instance;
  const runtime::Program &program;
  std::vector<runtime::Buffer> buffers;
  /// For each result, room for `capacity` rows.
  std::vector<runtime::Memory> memory;
  int64_t capacity = 0;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_CANVAS_H
