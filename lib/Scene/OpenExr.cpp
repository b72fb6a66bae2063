// EXR's lossy compressions, through the C interface of OpenEXR. Debian has no
// archive of that library, so it is loaded only when a file needs it.

#include "Codecs.h"
#include "phasec/Runtime/Array.h"

#include <memory>

#include <dlfcn.h>

using namespace phasec::runtime;

namespace phasec::scene {

static void *loadOpenExr() {
  for (const char *name :
       {"libOpenEXR-3_4.so.33", "libOpenEXR-3_3.so.32", "libOpenEXR-3_2.so.31",
        "libOpenEXR-3_1.so.30", "libIlmImf-2_5.so.25", "libOpenEXR.so"})
    if (void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL))
      return library;
  return nullptr;
}

template <typename Returned, typename... Arguments>
static Returned callExr(void *library, const char *name,
                        Arguments... arguments) {
  return reinterpret_cast<Returned (*)(Arguments...)>(dlsym(library, name))(
      arguments...);
}

Result<Image> readWithOpenExr(const std::string &path,
                              std::string_view compression) {
  static void *const library = loadOpenExr();
  if (!library)
    return error("an EXR with ", compression,
                 " compression needs the OpenEXR library, which is not "
                 "installed; install it, or save the file with ZIP or PIZ");
  auto failure = [] {
    return error("damaged or unsupported EXR: ",
                 callExr<const char *>(library, "ImfErrorMessage"));
  };
  auto close = [](void *file) {
    callExr<int>(library, "ImfCloseInputFile", file);
  };
  std::unique_ptr<void, decltype(close)> file(
      callExr<void *>(library, "ImfOpenInputFile", path.c_str()));
  if (!file)
    return failure();
  // The bits are red, green, blue, alpha and luminance.
  int present = callExr<int>(library, "ImfInputChannels", file.get());
  if (!(present & 0b10111))
    return error("of an EXR with ", compression,
                 " compression, only the channels R, G, B and A can be read; "
                 "save its layers with ZIP or PIZ");
  std::array<int, 4> data, shown;
  for (auto [name, box] : {std::pair("ImfHeaderDataWindow", data.data()),
                           {"ImfHeaderDisplayWindow", shown.data()}}) {
    callExr<void>(library, name,
                  callExr<void *>(library, "ImfInputHeader", file.get()), box,
                  box + 1, box + 2, box + 3);
    PHASEC_TRY(
        checkSize(int64_t(box[2]) - box[0] + 1, int64_t(box[3]) - box[1] + 1));
  }
  int64_t width = data[2] - data[0] + 1, height = data[3] - data[1] + 1;
  Array halves = {DataType::F16,
                  {height, width, 4},
                  std::vector<std::byte>(8 * width * height)};
  // The library wants the address that the pixel at (0, 0) would have.
  uintptr_t origin = reinterpret_cast<uintptr_t>(halves.bytes.data()) -
                     8 * (data[1] * width + data[0]);
  if (!callExr<int>(library, "ImfInputSetFrameBuffer", file.get(), origin,
                    size_t(1), size_t(width)) ||
      !callExr<int>(library, "ImfInputReadPixels", file.get(), data[1],
                    data[3]))
    return failure();
  Result<Array> floats = runtime::convert(halves, DataType::F32);
  PHASEC_TRY(floats.status());

  Image image(shown[2] - shown[0] + 1, shown[3] - shown[1] + 1, Sample::Float);
  image.channels = (present == 0b10000 ? 1 : 3) + (present >> 3 & 1);
  for (int64_t y = std::max(data[1], shown[1]);
       y <= std::min(data[3], shown[3]); ++y)
    for (int64_t x = std::max(data[0], shown[0]);
         x <= std::min(data[2], shown[2]); ++x)
      image.set((y - shown[1]) * image.width + x - shown[0],
                floats->as<Rgba>()[(y - data[1]) * width + x - data[0]]);
  return image;
}

} // namespace phasec::scene
