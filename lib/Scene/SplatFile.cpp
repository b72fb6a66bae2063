// Choosing a splat file's format, and leaving out the members that cannot be
// drawn.

#include "SplatFormats.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Mesh.h"

#include <cstring>

using namespace phasec::runtime;

namespace phasec::scene {

Status checkSplatCount(uint64_t count) {
  if (count > maxSplats)
    return error("it counts ", count, " splats, and at most ", maxSplats,
                 " can be drawn");
  return count ? Status() : error("it holds no splats");
}

/// The .splat format of antimatter15's viewer, which has no header.
static Result<Splats> decodeRecords(std::string_view bytes) {
  struct Record {
    std::array<float, 3> position, size;
    std::array<uint8_t, 4> color, turn;
  };
  if (bytes.size() % sizeof(Record))
    return error("the file is truncated, or not a .splat file: its size is not "
                 "a multiple of ",
                 sizeof(Record));
  PHASEC_TRY(checkSplatCount(bytes.size() / sizeof(Record)));
  Splats splats;
  for (Record record; !bytes.empty(); bytes.remove_prefix(sizeof record)) {
    std::memcpy(&record, bytes.data(), sizeof record);
    Splat &splat = splats.members.emplace_back(blankSplat(1));
    for (int i = 0; i < 3; ++i) {
      splat.position[i] = record.position[i];
      splat.logSize[i] = std::log(record.size[i]);
      splat.harmonics[i] = toHarmonic(record.color[i] / 255.f);
    }
    splat.opacity = logit(record.color[3] / 255.f);
    for (int i = 0; i < 4; ++i)
      splat.turn[i] = (record.turn[i] - 128) / 128.f;
  }
  return splats;
}

static Status keepFinite(Splats &splats) {
  for (Splat &splat : splats.members) {
    // Other programs write an opacity of 1 or a size of 0 as an infinity.
    splat.opacity = std::clamp(splat.opacity, -80.f, 80.f);
    for (float &size : splat.logSize)
      size = std::max(size, -80.f);
    if (splat.turn == std::array<float, 4>())
      splat.turn[0] = 1;
  }
  auto isDamaged = [](const Splat &splat) {
    auto finite = [](const auto &numbers) {
      return std::ranges::all_of(numbers,
                                 [](double x) { return std::abs(x) < 1e30; });
    };
    return std::isnan(splat.opacity) || !finite(splat.position) ||
           !finite(splat.logSize) || !finite(splat.turn) ||
           !finite(splat.harmonics);
  };
  size_t total = splats.members.size(),
         first = std::ranges::find_if(splats.members, isDamaged) -
                 splats.members.begin();
  size_t lost = std::erase_if(splats.members, isDamaged);
  Status problem =
      error(lost, " of its ", total, " splats ", lost > 1 ? "are" : "is",
            " not finite, starting with number ", first + 1);
  if (2 * lost > total)
    return problem;
  if (lost)
    splats.warnings.push_back(problem.message() + "; the others are drawn");
  return {};
}

/// Files of splats that are known only so that they can be refused as such.
static const char *findForeignFormat(const std::string &path) {
  return hasExtension(path, ".ksplat") ? "GaussianSplats3D's .ksplat"
         : hasExtension(path, ".sog")  ? "PlayCanvas's SOG"
                                       : nullptr;
}

bool isSplatFile(const std::string &path) {
  return hasExtension(path, ".ply") || hasExtension(path, ".splat") ||
         hasExtension(path, ".spz") || findForeignFormat(path);
}

Result<Splats> readSplats(const std::string &path) {
  if (const char *format = findForeignFormat(path))
    return error(
        path, ": ", format,
        " is not supported; convert the splats to .ply, .splat or .spz");
  Result<std::string> bytes = readFile(path);
  PHASEC_TRY(bytes.status());
  Result<Splats> splats =
      hasExtension(path, ".spz") ? decodeSpz(*bytes)
      : hasExtension(path, ".splat") && !bytes->starts_with("ply\n")
          ? decodeRecords(*bytes)
          : decodeSplatPly(*bytes);
  if (Status status = splats.ok() ? keepFinite(*splats) : splats.status();
      !status.ok())
    return error(path, ": ", status.message());
  return splats;
}

Status writeSplats(const std::string &path, const Splats &splats) {
  Result<std::string> bytes =
      hasExtension(path, ".spz") ? encodeSpz(splats) : encodeSplatPly(splats);
  return bytes.ok() ? writeFile(path, *bytes)
                    : error(path, ": ", bytes.message());
}

} // namespace phasec::scene
