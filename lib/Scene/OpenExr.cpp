// EXR's lossy compressions and subsampled colours, through OpenEXR. Debian has
// no archive of that library, so it is loaded only when a file needs it.

#include "ExrLayout.h"
#include "phasec/Runtime/Array.h"

#include <cstdio>
#include <memory>

#include <dlfcn.h>
#include <sys/mman.h>

using namespace phasec::runtime;

namespace phasec::scene {

namespace {

struct OpenExr {
  void *library = nullptr;
  /// The one member of its C++ interface that the C interface lacks.
  void (*setLayerName)(void *file, const std::string &name) = nullptr;
};

} // namespace

static OpenExr loadOpenExr() {
  for (auto [name, version] : {std::pair("libOpenEXR-3_4.so.33", "3_4"),
                               {"libOpenEXR-3_3.so.32", "3_3"},
                               {"libOpenEXR-3_2.so.31", "3_2"},
                               {"libOpenEXR-3_1.so.30", "3_1"},
                               {"libIlmImf-2_5.so.25", "2_5"},
                               {"libOpenEXR.so", ""}})
    if (void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      std::string member = std::string("_ZN7Imf_") + version +
                           "13RgbaInputFile12setLayerNameERKNSt7__cxx1112basic_"
                           "stringIcSt11char_traitsIcESaIcEEE";
      return {library, reinterpret_cast<decltype(OpenExr::setLayerName)>(
                           dlsym(library, member.c_str()))};
    }
  return {};
}

template <typename Returned, typename... Arguments>
static Returned callExr(void *library, const char *name,
                        Arguments... arguments) {
  return reinterpret_cast<Returned (*)(Arguments...)>(dlsym(library, name))(
      arguments...);
}

Result<Image> readWithOpenExr(const ExrPicture &picture,
                              std::string_view feature) {
  static const OpenExr loaded = loadOpenExr();
  void *library = loaded.library;
  if (!library)
    return error("an EXR with ", feature,
                 " needs the OpenEXR library, which is not installed; install "
                 "it, or save the file as RGB with ZIP or PIZ");
  // The library reads only from a path.
  auto closeCopy = [](FILE *copy) { std::fclose(copy); };
  std::unique_ptr<FILE, decltype(closeCopy)> copy(
      fdopen(memfd_create("exr", MFD_CLOEXEC), "w"));
  if (!copy ||
      !std::fwrite(picture.bytes.data(), picture.bytes.size(), 1, copy.get()) ||
      std::fflush(copy.get()))
    return error("out of memory");
  std::string path = "/proc/self/fd/" + std::to_string(fileno(copy.get()));
  auto failure = [&] {
    // The cause follows the path.
    std::string_view cause = callExr<const char *>(library, "ImfErrorMessage");
    if (size_t at = cause.find("\". "); at != cause.npos)
      cause.remove_prefix(at + 3);
    return error("damaged or unsupported EXR: ", cause);
  };
  auto close = [](void *file) {
    callExr<int>(loaded.library, "ImfCloseInputFile", file);
  };
  std::unique_ptr<void, decltype(close)> file(
      callExr<void *>(library, "ImfOpenInputFile", path.c_str()));
  if (!file)
    return failure();
  const std::string &first = picture.names[picture.channels[0]];
  size_t dot = first.rfind('.');
  std::string_view kind = std::string_view(first).substr(dot + 1);
  if ((kind != "R" && kind != "Y") ||
      (dot != first.npos && !loaded.setLayerName))
    return error("of an EXR with ", feature,
                 ", only R, G, B, Y and A can be read, and not ", first,
                 "; save it with ZIP or PIZ");
  if (dot != first.npos)
    loaded.setLayerName(file.get(), first.substr(0, dot));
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
  image.channels = (picture.channels[0] == picture.channels[1] ? 1 : 3) +
                   (picture.channels[3] >= 0);
  for (int64_t y = std::max(data[1], shown[1]);
       y <= std::min(data[3], shown[3]); ++y)
    for (int64_t x = std::max(data[0], shown[0]);
         x <= std::min(data[2], shown[2]); ++x)
      image.set((y - shown[1]) * image.width + x - shown[0],
                floats->as<Rgba>()[(y - data[1]) * width + x - data[0]]);
  return image;
}

} // namespace phasec::scene
