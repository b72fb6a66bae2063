// The thread that shades frames, compresses them and sends them.

#include "Encoder.h"

#include "Reports.h"

#include <csetjmp>
#include <cstdio>

#include <jpeglib.h>

namespace phasec::viewer {
namespace {

/// libjpeg reports errors by `longjmp`: all that needs destroying is a member.
class JpegEncoder {
public:
  JpegEncoder() {
    jpeg.err = jpeg_std_error(&errors);
    jpeg.client_data = this;
    errors.error_exit = [](j_common_ptr failed) {
      std::longjmp(static_cast<JpegEncoder *>(failed->client_data)->escape, 1);
    };
  }
  JpegEncoder(const JpegEncoder &) = delete;
  ~JpegEncoder() {
    jpeg_destroy_compress(&jpeg);
    std::free(bytes);
  }

  /// It can fail only for want of memory.
  std::string_view encode(std::span<const uint8_t> rgb, int width, int height,
                          bool isFine) {
    if (setjmp(escape)) {
      // It may have freed them, to move to more.
      bytes = nullptr;
      throw std::bad_alloc();
    }
    jpeg_create_compress(&jpeg);
    jpeg_mem_dest(&jpeg, &bytes, &size);
    jpeg.image_width = width;
    jpeg.image_height = height;
    jpeg.input_components = 3;
    jpeg.in_color_space = JCS_RGB;
    jpeg_set_defaults(&jpeg);
    jpeg_set_quality(&jpeg, isFine ? 95 : 80, TRUE);
    if (isFine)
      jpeg.comp_info[0].h_samp_factor = jpeg.comp_info[0].v_samp_factor = 1;
    jpeg_start_compress(&jpeg, TRUE);
    for (size_t y = 0; y < size_t(height); ++y) {
      auto *row = const_cast<uint8_t *>(&rgb[3 * y * width]);
      jpeg_write_scanlines(&jpeg, &row, 1);
    }
    jpeg_finish_compress(&jpeg);
    return {reinterpret_cast<const char *>(bytes), size};
  }

private:
  jpeg_compress_struct jpeg = {};
  jpeg_error_mgr errors = {};
  std::jmp_buf escape;
  unsigned char *bytes = nullptr;
  unsigned long size = 0;
};

} // namespace

Encoder::Encoder(Server &server)
    : server(server),
      thread([this](const std::stop_token &stop) { run(stop); }) {}

void Encoder::send(Parcel parcel) {
  std::lock_guard lock(mutex);
  parcels.push_back(std::move(parcel));
  arrival.notify_one();
}

/// A line of JSON, and then the picture.
std::string Encoder::encode(const Parcel &parcel) {
  const Frame &frame = *parcel.frame;
  Legend legend = shader.shade(frame, parcel.style, parcel.photo.get());
  std::string message = reportFrame(parcel, legend) + "\n";
  std::span<const uint8_t> rgb = shader.bytes();
  if (parcel.quality == Parcel::Quality::Exact)
    return message.append(rgb.begin(), rgb.end());
  return message.append(
      JpegEncoder().encode(rgb, frame.width(), frame.height(),
                           parcel.quality == Parcel::Quality::Fine));
}

void Encoder::run(const std::stop_token &stop) {
  std::unique_lock lock(mutex);
  while (arrival.wait(lock, stop, [&] { return !parcels.empty(); })) {
    Parcel parcel = std::move(parcels.front());
    parcels.pop_front();
    lock.unlock();
    try {
      server.sendBinary(parcel.client, encode(parcel));
    } catch (const std::bad_alloc &) {
      server.sendText(parcel.client,
                      reportFailure(error("a frame does not fit in memory")));
    }
    lock.lock();
  }
}

} // namespace phasec::viewer
