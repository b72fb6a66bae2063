// Splats in PLY files: the layout of Kerbl et al.'s code, and PlayCanvas's
// compressed one.

#include "SplatFormats.h"

#include "Formats.h"
#include "Ply.h"
#include "phasec/Scene/Mesh.h"

#include <iomanip>
#include <numbers>

using namespace phasec::runtime;

namespace phasec::scene {

/// Calls `visit` with each number's property, in the usual order. The higher
/// harmonics lie channel by channel there.
template <typename Member, typename Visit>
static void forEachNumber(Member &splat, Visit visit) {
  for (int axis = 0; axis < 3; ++axis)
    visit(std::array{"x", "y", "z"}[axis], -1, splat.position[axis]);
  for (int channel = 0; channel < 3; ++channel)
    visit("f_dc_", channel, splat.harmonics[channel]);
  int higher = splat.harmonics.size() / 3 - 1;
  for (int i = 0; i < 3 * higher; ++i)
    visit("f_rest_", i, splat.harmonics[3 * (1 + i % higher) + i / higher]);
  visit("opacity", -1, splat.opacity);
  for (int axis = 0; axis < 3; ++axis)
    visit("scale_", axis, splat.logSize[axis]);
  for (int part = 0; part < 4; ++part)
    visit("rot_", part, splat.turn[part]);
}

static std::vector<std::string> propertiesFor(int bands) {
  std::vector<std::string> names;
  Splat splat = blankSplat(bands);
  forEachNumber(splat, [&](std::string stem, int number, double) {
    names.push_back(number < 0 ? stem : stem + std::to_string(number));
  });
  return names;
}

static Result<int> countBands(const PlyElement *element) {
  int higher = !element
                   ? 0
                   : std::ranges::count_if(
                         element->properties, [](const PlyProperty &property) {
                           return property.name.starts_with("f_rest_");
                         });
  int bands = std::lround(std::sqrt(higher / 3.0 + 1));
  if (3 * (bands * bands - 1) != higher || bands > maxSplatBands)
    return error("its ", higher, " properties 'f_rest_' are not the harmonics ",
                 "of any degree up to ", maxSplatBands - 1);
  return bands;
}

static Status readPlain(const PlyFile &file, Splats &splats) {
  const PlyElement &vertices = *file.find("vertex");
  // Colours may be plain, and 2D Gaussians have two sizes. Any column stands in
  // for those.
  PlyColors colors(vertices);
  bool isPlain = colors.exist() && !vertices.find("f_dc_0"),
       isFlat = !vertices.find("scale_2");
  std::vector<std::string> names = propertiesFor(splats.bands);
  for (std::string &name : names)
    if ((isPlain && name.starts_with("f_dc_")) || (isFlat && name == "scale_2"))
      name = "x";
  auto columns = vertices.findAll(names);
  if (const PlyElement *faces = file.find("face"); !columns.ok())
    return error(columns.message(), ", so it is ",
                 faces && faces->count ? "a mesh" : "a point cloud",
                 ", and not Gaussian splats");
  return file.read(vertices, [&](const PlyRow &row) {
    Splat &splat = splats.members.emplace_back(blankSplat(splats.bands));
    auto column = columns->begin();
    forEachNumber(splat, [&](const char *, int, auto &number) {
      number = row.values[*column++];
    });
    if (isPlain)
      std::ranges::transform(colors.of(row), splat.harmonics.begin(),
                             toHarmonic);
    if (isFlat)
      splat.logSize[2] = std::min(splat.logSize[0], splat.logSize[1]) - 12;
    return Status();
  });
}

/// The lows and the highs of position, size and colour, for each chunk.
using ChunkRanges = std::array<std::array<double, 9>, 2>;

static Result<std::vector<ChunkRanges>> readChunks(const PlyFile &file) {
  const PlyElement &chunks = *file.find("chunk");
  std::vector<std::string> names;
  for (std::string part :
       {"x", "y", "z", "scale_x", "scale_y", "scale_z", "r", "g", "b"})
    if (names.size() < 12 || chunks.find("min_r"))
      names.insert(names.end(), {"min_" + part, "max_" + part});
  auto columns = chunks.findAll(names);
  PHASEC_TRY(columns.status());
  std::vector<ChunkRanges> ranges;
  PHASEC_TRY(file.read(chunks, [&](const PlyRow &row) {
    ranges.emplace_back()[1].fill(1);
    for (size_t i = 0; i < names.size(); ++i)
      ranges.back()[i % 2][i / 2] = row.values[(*columns)[i]];
    return Status();
  }));
  return ranges;
}

static void unpackSplat(std::array<uint32_t, 4> words, const ChunkRanges &range,
                        Splat &splat) {
  auto [position, rotation, scale, color] = words;
  auto part = [](uint32_t word, int shift, int bits) {
    return double(word >> shift & ((1 << bits) - 1)) / ((1 << bits) - 1);
  };
  auto within = [&](int number, double t) {
    return std::lerp(range[0][number], range[1][number], t);
  };
  for (int axis = 0; axis < 3; ++axis) {
    int shift = std::array{21, 11, 0}[axis], bits = axis == 1 ? 10 : 11;
    splat.position[axis] = within(axis, part(position, shift, bits));
    splat.logSize[axis] = within(3 + axis, part(scale, shift, bits));
    splat.harmonics[axis] =
        toHarmonic(within(6 + axis, part(color, 24 - 8 * axis, 8)));
  }
  splat.opacity = logit(part(color, 0, 8));
  // The top bits say which part is the largest, and it is left out.
  float rest = 1;
  for (uint32_t i = 0, shift = 30; i < 4; ++i)
    if (i != rotation >> 30) {
      splat.turn[i] =
          (part(rotation, shift -= 10, 10) - 0.5) * std::numbers::sqrt2;
      rest -= splat.turn[i] * splat.turn[i];
    }
  splat.turn[rotation >> 30] = std::sqrt(std::max(rest, 0.f));
}

static Status readCompressed(const PlyFile &file, Splats &splats) {
  constexpr size_t chunkSize = 256;
  const PlyElement &vertices = *file.find("vertex");
  auto ranges = readChunks(file);
  PHASEC_TRY(ranges.status());
  if (ranges->size() * chunkSize < vertices.count)
    return error("its ", ranges->size(), " chunks are too few for ",
                 vertices.count, " splats");
  auto columns = vertices.findAll(
      {"packed_position", "packed_rotation", "packed_scale", "packed_color"});
  PHASEC_TRY(columns.status());
  PHASEC_TRY(file.read(vertices, [&](const PlyRow &row) {
    std::array<uint32_t, 4> words;
    for (int i = 0; i < 4; ++i) {
      double value = row.values[(*columns)[i]];
      if (!(value >= 0 && value <= UINT32_MAX))
        return error(value, " is not 32 packed bits");
      words[i] = value;
    }
    const ChunkRanges &range = (*ranges)[splats.members.size() / chunkSize];
    unpackSplat(words, range,
                splats.members.emplace_back(blankSplat(splats.bands)));
    return Status();
  }));
  if (splats.bands == 1)
    return {};

  const PlyElement &harmonics = *file.find("sh");
  if (harmonics.count != vertices.count)
    return error("it has harmonics for ", harmonics.count, " of its ",
                 vertices.count, " splats");
  std::vector<std::string> names = propertiesFor(splats.bands);
  std::erase_if(names, [](const std::string &name) {
    return !name.starts_with("f_rest_");
  });
  columns = harmonics.findAll(names);
  PHASEC_TRY(columns.status());
  auto splat = splats.members.begin();
  return file.read(harmonics, [&](const PlyRow &row) {
    forEachNumber(*splat++, [&](std::string_view stem, int i, auto &number) {
      if (stem == "f_rest_")
        number = (row.values[(*columns)[i]] + 0.5) / 32 - 4;
    });
    return Status();
  });
}

static void readComments(const PlyFile &file, Splats &splats) {
  auto numbers = [&](std::string_view start, size_t count) {
    std::string_view line = file.comment(start).value_or("");
    return takeNumbers(line, count);
  };
  // This one is nerfstudio's.
  if (auto axis = file.comment("Vertical Axis: ");
      axis == "x" || axis == "y" || axis == "z")
    splats.up.emplace()[axis->front() - 'x'] = 1;
  if (auto up = numbers("phasec up ", 3); up.ok())
    if (Point way = {(*up)[0], (*up)[1], (*up)[2]};
        std::abs(length(way) - 1) < 0.01)
      splats.up = unit(way);
  if (auto near = numbers("phasec near ", 1);
      near.ok() && near->front() > 1e-30 && near->front() < 1e30)
    splats.nearest = near->front();
  if (auto all = numbers("phasec cameras ", 5);
      all.ok() &&
      std::ranges::all_of(*all, [](double x) { return std::abs(x) < 1e30; }) &&
      (*all)[0] > 0 && (*all)[1] >= 0)
    splats.cameras = {(*all)[0], (*all)[1], {(*all)[2], (*all)[3], (*all)[4]}};
  splats.isOnBlack = file.comment("phasec background ") == "black";
}

Result<Splats> decodeSplatPly(std::string_view bytes) {
  Result<PlyFile> file = PlyFile::parse(bytes);
  PHASEC_TRY(file.status());
  PHASEC_TRY(checkSplatCount(file->find("vertex")->count));
  bool compressed = file->find("chunk");
  Result<int> bands = countBands(file->find(compressed ? "sh" : "vertex"));
  PHASEC_TRY(bands.status());
  Splats splats = {*bands};
  readComments(*file, splats);
  PHASEC_TRY((compressed ? readCompressed : readPlain)(*file, splats));
  return splats;
}

std::string encodeSplatPly(const Splats &splats) {
  std::ostringstream header;
  header.precision(9);
  header << "ply\nformat binary_little_endian 1.0\ncomment Written by phasec\n";
  if (splats.up)
    header << "comment phasec up " << (*splats.up)[0] << " " << (*splats.up)[1]
           << " " << (*splats.up)[2] << "\n";
  if (splats.nearest)
    header << "comment phasec near " << *splats.nearest << "\n";
  if (const auto &cameras = splats.cameras)
    header << std::setprecision(15) << "comment phasec cameras "
           << cameras->focal << " " << cameras->radius << " "
           << cameras->center[0] << " " << cameras->center[1] << " "
           << cameras->center[2] << "\n";
  if (splats.isOnBlack)
    header << "comment phasec background black\n";
  header << "element vertex " << splats.members.size() << "\n";
  // Some viewers expect normals after the position, though none uses them.
  std::vector<std::string> names = propertiesFor(splats.bands);
  names.insert(names.begin() + 3, {"nx", "ny", "nz"});
  bool doubles = needsDoubles(splats);
  for (const std::string &name : names)
    header << "property "
           << (doubles && name.size() == 1 ? "double " : "float ") << name
           << "\n";

  std::string bytes = header.str() + "end_header\n";
  auto put = [&](auto value) {
    bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
  };
  for (const Splat &splat : splats.members)
    forEachNumber(splat, [&](std::string_view stem, int, auto number) {
      if (doubles)
        put(number);
      else
        put(float(number));
      if (stem == "z")
        put(Vector());
    });
  return bytes;
}

} // namespace phasec::scene
