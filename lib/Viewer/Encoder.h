// The thread that shades frames, compresses them and sends them.

#ifndef PHASEC_LIB_VIEWER_ENCODER_H
#define PHASEC_LIB_VIEWER_ENCODER_H

#include "Server.h"
#include "Shader.h"

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

namespace phasec::viewer {

/// A frame on its way to a page.
struct Parcel {
  enum class Quality : uint8_t {
    /// A small JPEG, while the camera moves.
    Quick,
    /// One with all of its colour.
    Fine,
    /// The bytes themselves.
    Exact
  };

  ClientId client;
  uint32_t serial;
  std::shared_ptr<const Frame> frame;
  Style style;
  std::shared_ptr<const Photo> photo;
  Quality quality;
  /// Whether no sharper frame will follow.
  bool isFinished;
};

/// The device draws the next frame while this works on the last.
class Encoder {
public:
  explicit Encoder(Server &server);

  /// It does not wait. Each page's parcels are limited by its answers.
  void send(Parcel parcel);

private:
  void run(const std::stop_token &stop);
  std::string encode(const Parcel &parcel);

  Server &server;
  Shader shader;
  std::mutex mutex;
  std::condition_variable_any arrival;
  std::deque<Parcel> parcels;
  std::jthread thread;
};

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_ENCODER_H
