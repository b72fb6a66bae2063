// Choosing an image file's codec, and what its numbers mean as colours.

#include "Codecs.h"
#include "Formats.h"
#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Safetensors.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <fstream>

using namespace phasec::runtime;
using namespace std::literals;

namespace phasec::scene {

std::string_view identify(std::string_view bytes) {
  struct Magic {
    size_t offset;
    std::string_view start, name;
  };
  constexpr auto magics = std::to_array<Magic>({
      {0, "\x89PNG", "a PNG image"},
      {0, "\xff\xd8", "a JPEG image"},
      {8, "WEBP", "a WebP image"},
      {0, "v/1\x01", "an EXR image"},
      {0, "GIF8", "a GIF image"},
      {0, "BM", "a BMP image"},
      {0, "DDS ", "a DDS texture"},
      {1, "KTX ", "a KTX texture"},
      {0, "qoif", "a QOI image"},
      {128, "DICM", "a DICOM image"},
      {0, "8BPS", "a Photoshop file"},
      {0, "#?RADIANCE", "a Radiance HDR image"},
      {0, "#?RGBE", "a Radiance HDR image"},
      {0, "\xff\x0a", "a JPEG XL image"},
      {4, "JXL ", "a JPEG XL image"},
      {4, "jP  ", "a JPEG 2000 image"},
      {4, "ftyphei", "a HEIC image"},
      {4, "ftypmif1", "a HEIC image"},
      {4, "ftypavi", "an AVIF image"},
      {4, "ftypcrx", "a camera's raw file"},
      {0, "FUJIFILM", "a camera's raw file"},
      {4, "ftyp", "a video"},
      {8, "AVI ", "a video"},
      {0, "\x1a\x45\xdf\xa3", "a video"},
      {0, "ply\n", "a PLY file"},
      {0, "ply\r", "a PLY file"},
      {0, "solid", "an STL mesh"},
      {0, "glTF", "a glTF scene"},
      {0, "Kaydara FBX", "an FBX scene"},
      {0, "PXR-USDC", "a USD scene"},
      {0, "BLENDER", "a Blender file"},
      {0, "OFF", "an OFF mesh"},
      {0, "LASF", "a LAS point cloud"},
      {0, "ASTM-E57", "an E57 point cloud"},
      {0, "\x93NUMPY", "a NumPy array"},
      {0, "\x89HDF", "an HDF5 file"},
      {0, "SQLite format", "an SQLite database, which holds no poses"},
      {0, "PK\x03\x04", "a zip archive"},
      {0, "\x1f\x8b", "a gzip archive"},
      {0, "%PDF", "a PDF document"},
      {0, "<?xml", "an XML document"},
      {0, "version https://git-lfs", "a Git LFS pointer (run 'git lfs pull')"},
  });
  for (auto [offset, start, name] : magics)
    if (bytes.substr(std::min(offset, bytes.size())).starts_with(start))
      return name;
  uint32_t triangles = 0;
  if (bytes.size() > 84)
    std::memcpy(&triangles, &bytes[80], sizeof triangles);
  return triangles && bytes.size() == 84 + 50ULL * triangles ? "an STL mesh"
                                                             : "";
}

std::string_view identifyByName(const std::string &path) {
  constexpr auto kinds =
      std::to_array<std::pair<std::string_view, std::string_view>>({
          {".tga .icb", "a Targa image"},
          {".pbm .pgm .ppm .pnm .pam", "a Netpbm image"},
          {".pfm", "a PFM image"},
          {".orf .rw2 .raw", "a camera's raw file"},
          {".mts .m2ts .mpg .wmv", "a video"},
          {".obj", "an OBJ mesh"},
          {".stl", "an STL mesh"},
          {".gltf", "a glTF scene"},
          {".dae", "a COLLADA scene"},
          {".fbx", "an FBX scene"},
          {".usd .usda .usdz", "a USD scene"},
          {".3mf", "a 3MF mesh"},
          {".step .stp .iges .igs", "a CAD model"},
          {".pcd .pts .xyz", "a point cloud"},
          {".splat .ksplat .spz .sog", "a file of Gaussian splats"},
          {".pt .pth .ckpt", "a PyTorch file"},
          {".ingp .msgpack", "a snapshot of instant-ngp"},
          {".npz", "a file of arrays"},
      });
  std::string extension = extensionOf(path);
  for (auto [extensions, kind] : kinds)
    while (!extensions.empty())
      if (takeWord(extensions) == extension)
        return kind;
  return "";
}

/// As much of a file as tells what it is, or nothing if it cannot be opened.
static std::optional<std::string> readStart(const std::string &path) {
  std::string start(132, '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file)
    return std::nullopt;
  start.resize(file.read(start.data(), std::ssize(start)).gcount());
  return start;
}

std::string_view identifyFile(const std::string &path) {
  std::optional<std::string> start = readStart(path);
  if (!start || startsLikeSafetensors(*start))
    return "";
  std::string_view kind = identify(*start);
  return kind.empty() ? identifyByName(path) : kind;
}

using ImageDecoder = Result<Image> (*)(std::string_view);

/// The start of the file is enough.
static Result<ImageDecoder> findDecoder(std::string_view bytes,
                                        const std::string &path) {
  if (bytes.starts_with("\x89PNG"))
    return decodePng;
  if (bytes.starts_with("\xff\xd8"))
    return decodeJpeg;
  if (bytes.starts_with("RIFF") && identify(bytes) != "a video")
    return decodeWebp;
  if (bytes.starts_with("v/1\x01"))
    return decodeExr;
  for (std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
    if (bytes.starts_with(magic))
      return decodeTiff;
  if (bytes.empty())
    return error("the file is empty");
  std::string_view kind = identifyByName(path);
  if (kind.empty())
    kind = startsLikeSafetensors(bytes) ? "a file of arrays" : identify(bytes);
  if (kind.empty() &&
      std::ranges::count(std::array{".bin", ".txt", ".nvm", ".out"},
                         extensionOf(path)))
    kind = "no image (for poses, name the folder that holds them)";
  if (!kind.empty())
    return error("it is ", kind,
                 "; images must be PNG, JPEG, WebP, TIFF or EXR");
  return error("not a PNG, JPEG, WebP, TIFF or EXR image");
}

Status checkIsImage(const std::string &path) {
  std::optional<std::string> start = readStart(path);
  // Reading it will say why it cannot be opened.
  if (!start)
    return {};
  Status status = findDecoder(*start, path).status();
  return status.ok() ? status
                     : error(path, ": ", status.message(),
                             status.message().ends_with("EXR")
                                 ? ", and meshes OBJ, STL or PLY"
                                 : "");
}

Result<Image> readStoredImage(const std::string &path) {
  Result<std::string> bytes = readFile(path);
  PHASEC_TRY(bytes.status());
  Result<ImageDecoder> decode = findDecoder(*bytes, path);
  Result<Image> image = decode.ok() ? (*decode)(*bytes) : decode.status();
  if (!image.ok())
    return error(path, ": ", image.message());
  return image;
}

/// An infinity counts as the largest half float, which is what it overflowed.
static float toSrgb(float linear) {
  constexpr float largest = 65504;
  linear = std::isnan(linear)   ? 0
           : std::isinf(linear) ? std::copysign(largest, linear)
                                : linear;
  return linear < 0.0031308f ? 12.92f * linear
                             : 1 + 1.055f * (std::pow(linear, 1 / 2.4f) - 1);
}

float toLinear(float srgb) {
  return srgb < 0.04045f ? srgb / 12.92f
                         : std::pow(1 + (srgb - 1) / 1.055f, 2.4f);
}

Result<Image> readImage(const std::string &path, bool floatsAreStraight) {
  Result<Image> image = readStoredImage(path);
  if (!image.ok() || image->sample() != Sample::Float)
    return image;
  for (size_t i = 0; i < image->size(); ++i) {
    Rgba stored = image->get(i), pixel = {};
    pixel[3] = stored[3] > 0 ? std::min(stored[3], 1.f) : 0;
    for (int c = 0; c < 3 && pixel[3] > 0; ++c)
      pixel[c] = toSrgb(floatsAreStraight ? stored[c] : stored[c] / pixel[3]);
    image->set(i, pixel);
  }
  return image;
}

static Status writeEncoded(const std::string &path,
                           const Result<std::string> &bytes) {
  return bytes.ok() ? writeFile(path, *bytes)
                    : error(path, ": ", bytes.message());
}

Status writePng(const std::string &path, const Image &image) {
  return writeEncoded(path, encodePng(convert(image, Sample::Byte)));
}

Status writeExr(const std::string &path, const Image &image) {
  Image linear(image.width, image.height, Sample::Float);
  for (size_t i = 0; i < image.size(); ++i) {
    auto [red, green, blue, alpha] = image.get(i);
    linear.set(i, {alpha * toLinear(red), alpha * toLinear(green),
                   alpha * toLinear(blue), alpha});
  }
  return writeEncoded(path, encodeExr(linear));
}

} // namespace phasec::scene
