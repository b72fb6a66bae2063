// The calls of OpenEXR. Its exceptions end here.

#include "OpenExr.h"

#include <ImfChannelList.h>
#include <ImfInputPart.h>
#include <ImfMultiPartInputFile.h>
#include <ImfOutputFile.h>
#include <ImfPartType.h>
#include <ImfRgbaFile.h>
#include <ImfStandardAttributes.h>
#include <ImfStdIO.h>

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

class ExrBytes : public Imf::IStream {
public:
  explicit ExrBytes(std::string_view bytes) : IStream(""), bytes(bytes) {}

  bool read(char *to, int count) override {
    if (count < 0 || at > bytes.size() || size_t(count) > bytes.size() - at)
      throw Iex::InputExc("Unexpected end of file.");
    at += bytes.copy(to, count, at);
    return at < bytes.size();
  }
  uint64_t tellg() override { return at; }
  void seekg(uint64_t position) override { at = position; }

private:
  std::string_view bytes;
  uint64_t at = 0;
};

} // namespace

static Status causeOf(const std::exception &problem) {
  // Most messages start by naming the file, which here has the empty name.
  std::string_view cause = problem.what();
  if (size_t at = cause.rfind("\"\". "); at != cause.npos)
    cause.remove_prefix(at + 4);
  return error(cause);
}

static ExrWindow windowOf(const Imath::Box2i &box) {
  return {box.min.x, box.min.y, int64_t(box.max.x) - box.min.x + 1,
          int64_t(box.max.y) - box.min.y + 1};
}

static Result<std::vector<ExrPart>> listParts(std::string_view bytes) try {
  ExrBytes stream(bytes);
  Imf::MultiPartInputFile file(stream);
  std::vector<ExrPart> parts;
  for (int i = 0; i < file.parts(); ++i) {
    const Imf::Header &header = file.header(i);
    parts.push_back({header.hasName() ? header.name() : "",
                     header.hasType() && Imf::isDeepData(header.type()),
                     {},
                     windowOf(header.displayWindow()),
                     windowOf(header.dataWindow())});
    for (auto channel = header.channels().begin();
         channel != header.channels().end(); ++channel)
      parts.back().channels.emplace_back(channel.name());
  }
  return parts;
} catch (const std::exception &problem) {
  return causeOf(problem);
}

/// Only this interface converts them, and it reads only a first part.
static std::vector<Rgba> readLuminanceAndChroma(std::string_view bytes,
                                                const std::string &layer) {
  ExrBytes stream(bytes);
  Imf::RgbaInputFile file(stream, layer);
  const Imath::Box2i &box = file.dataWindow();
  ExrWindow window = windowOf(box);
  std::vector<Imf::Rgba> halves(window.width * window.height);
  file.setFrameBuffer(Imf::ComputeBasePointer(halves.data(), box), 1,
                      window.width);
  file.readPixels(box.min.y, box.max.y);
  std::vector<Rgba> pixels;
  pixels.reserve(halves.size());
  for (auto [red, green, blue, alpha] : halves)
    pixels.push_back({red, green, blue, alpha});
  return pixels;
}

static Result<std::vector<Rgba>> readPart(std::string_view bytes, int number,
                                          const ExrChannels &channels) try {
  bool isGrey = channels[0] == channels[1];
  if (size_t dot = channels[1].rfind('.');
      !isGrey && channels[1].substr(dot + 1) == "RY") {
    if (number)
      return error("luminance and chroma can be read only from a first part");
    return readLuminanceAndChroma(
        bytes, channels[1].substr(0, dot == std::string::npos ? 0 : dot));
  }
  ExrBytes stream(bytes);
  Imf::MultiPartInputFile file(stream);
  Imf::InputPart part(file, number);
  const Imath::Box2i &box = part.header().dataWindow();
  ExrWindow window = windowOf(box);
  std::vector<Rgba> pixels(window.width * window.height, {0, 0, 0, 1});
  // Grey's one slice is the last of its name.
  Imf::FrameBuffer slices;
  for (int c = 0; c < 4 && !channels[c].empty(); ++c)
    slices.insert(channels[c],
                  Imf::Slice::Make(Imf::FLOAT, &pixels[0][c], box, sizeof(Rgba),
                                   sizeof(Rgba) * window.width));
  part.setFrameBuffer(slices);
  part.readPixels(box.min.y, box.max.y);
  if (isGrey)
    for (Rgba &pixel : pixels)
      pixel[0] = pixel[1] = pixel[2];
  return pixels;
} catch (const std::exception &problem) {
  return causeOf(problem);
}

static Result<std::string> write(std::span<const Rgba> pixels, int width) try {
  int height = pixels.size() / width;
  bool isOpaque =
      std::ranges::all_of(pixels, [](Rgba pixel) { return pixel[3] == 1; });
  Imf::Header header(width, height);
  Imf::addComments(header, "Drawn by phasec");
  Imf::FrameBuffer slices;
  for (int c = 0; c < 4 - isOpaque; ++c) {
    std::string name = {"RGBA"[c]};
    header.channels().insert(name, Imf::Channel(Imf::FLOAT));
    slices.insert(name, Imf::Slice::Make(Imf::FLOAT, &pixels[0][c],
                                         header.dataWindow(), sizeof(Rgba),
                                         sizeof(Rgba) * width));
  }
  Imf::StdOSStream stream;
  {
    // Its destructor writes the table of chunks.
    Imf::OutputFile file(stream, header);
    file.setFrameBuffer(slices);
    file.writePixels(height);
  }
  return stream.str();
} catch (const std::exception &problem) {
  return causeOf(problem);
}

const OpenExr phasecOpenExr = {listParts, readPart, write};

} // namespace phasec::scene
