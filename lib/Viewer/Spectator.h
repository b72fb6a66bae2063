// One page's frames: which to draw next, when, and how large.

#ifndef PHASEC_LIB_VIEWER_SPECTATOR_H
#define PHASEC_LIB_VIEWER_SPECTATOR_H

#include "Canvas.h"
#include "Encoder.h"
#include "Pace.h"
#include "Wishes.h"

namespace phasec::viewer {

inline Clock::duration toDuration(double seconds) {
  return std::chrono::duration_cast<Clock::duration>(
      std::chrono::duration<double>(seconds));
}
inline double toSeconds(Clock::duration duration) {
  return std::chrono::duration<double>(duration).count();
}

/// How much of the device the viewer takes.
struct Thrift {
  /// The seconds of one run of the kernel: a frame while the camera moves, and
  /// a part of one at rest.
  double run;
  /// The part of all time, while the camera moves or its picture is refined.
  double share = 1;
  /// The part for following a model that learns, under a camera at rest.
  double restingShare = 1;

  static Thrift of(bool isGpu, bool learns);
};

/// What all pages' frames depend on.
struct Stage {
  /// Null without a kernel, or after it has failed.
  Canvas *canvas = nullptr;
  Photos photos;
  scene::Transform transform;
  Thrift thrift;
  /// As a frame has them.
  uint32_t revision = 0;
  uint64_t version = 0;
  /// The seconds that a run takes however few its pixels, as for sorting
  /// splats.
  double overhead = 0;
};

class Spectator {
public:
  Spectator(ClientId client, Encoder &encoder);

  void look(Look wanted);
  void hide() { looking.reset(); }
  void noteSeen(Clock::time_point time);

  /// When it next needs the device, if it waits for nothing else. What needs
  /// none, such as another colour map for the same frame, is done now.
  std::optional<Clock::time_point> attend(const Stage &stage);
  /// Draws a frame or a part of one, and sends it if it is whole.
  Status draw(const Stage &stage);

  /// The full-sized frame that it looks at, without layers.
  std::optional<Frame> emptyFrame(const Stage &stage) const;

private:
  /// A frame that the page has not yet answered.
  struct Flight {
    Clock::time_point sent;
    /// Zero unless it is a draft.
    int64_t pixels;
  };

  std::shared_ptr<const Photo> photo(const Stage &stage) const;
  scene::Camera camera(const Stage &stage, int64_t pixels) const;
  int64_t fullPixels(const Stage &stage) const;
  bool isStale(const Stage &stage) const;
  /// The size of a sharper frame than the one that is shown, if one is due.
  std::optional<int64_t> sharperPixels(const Stage &stage) const;
  void begin(const Stage &stage, int64_t pixels);
  void send(const Stage &stage, bool isAtRest);

  ClientId client;
  Encoder &encoder;
  std::optional<Look> looking;
  Clock::time_point movedAt, followsAt;
  /// The last whole frame, and the one that is being drawn.
  std::shared_ptr<Frame> shown, drawing;
  /// Those whose memory can be used again once nothing else holds them.
  std::vector<std::shared_ptr<Frame>> frames;
  /// Whether the page has `shown` in its present style, and as it is at rest.
  bool isSent = false, isSentAtRest = false;
  std::deque<Flight> flights;
  /// What the device can draw, and what the page can take in.
  Pace device, link;
  double quickestAnswer = INFINITY;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_SPECTATOR_H
