// Niantic's SPZ: quantised splats, each attribute in a stream of its own. Up to
// version 3 the whole is in gzip, and in version 4 each stream is in Zstandard.

#include "SplatFormats.h"

#include "phasec/Runtime/Array.h"

#include <cstring>
#include <numbers>

#include <zlib.h>
#include <zstd.h>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

struct SpzHeader {
  std::array<char, 4> magic = {'N', 'G', 'S', 'P'};
  uint32_t version = 3, count = 0;
  uint8_t degree = 0, fractionBits = 0, flags = 0, streams = 0;

  /// The bytes that a splat has in each stream: position, opacity, colour,
  /// size, turn and higher harmonics.
  std::array<size_t, 6> widths() const {
    return {version == 1 ? 6U : 9U,    1, 3, 3, version < 3 ? 3U : 4U,
            3U * degree * (degree + 2)};
  }
  size_t bodySize() const {
    size_t size = 0;
    for (size_t width : widths())
      size += width * count;
    return size;
  }
};

constexpr int spzMostDegree = 4, gzipWindow = 16 + MAX_WBITS;
constexpr float spzColorStep = 1 / (255 * 0.15f),
                spzTurnStep = std::numbers::sqrt2 / 2 / 511;
/// Between its axes, with y up, and a PLY's.
constexpr Quaternion spzAxes = {0, 1, 0, 0};

} // namespace

/// zlib does not write to its input, though its type allows that.
static Bytef *zlibBytes(std::string_view bytes) {
  return reinterpret_cast<Bytef *>(const_cast<char *>(bytes.data()));
}

/// The first `size` bytes. They grow as they are read, since the size may be a
/// lie.
static Result<std::string> gunzip(std::string_view bytes, size_t size,
                                  bool toEnd) {
  z_stream stream = {.next_in = zlibBytes(bytes),
                     .avail_in = uInt(bytes.size())};
  std::string result;
  std::vector<Bytef> block(1 << 16);
  int code = inflateInit2(&stream, gzipWindow);
  // The checksum comes after the extensions, which are small.
  while (code == Z_OK && result.size() < size + (toEnd ? 1 << 20 : 0)) {
    stream.next_out = block.data();
    stream.avail_out = block.size();
    code = inflate(&stream, Z_NO_FLUSH);
    result.append(reinterpret_cast<const char *>(block.data()),
                  block.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  if (result.size() < size || (code != Z_OK && code != Z_STREAM_END))
    return error("the file is truncated or damaged");
  return result;
}

/// Version 4's streams, one after another.
static Result<std::string> readStreams(std::string_view bytes,
                                       const SpzHeader &header) {
  Status damaged = error("the file is truncated or damaged");
  uint32_t table = 0;
  if (bytes.size() < 32)
    return damaged;
  std::memcpy(&table, &bytes[sizeof header], sizeof table);
  size_t at = table + 16ULL * header.streams;
  if (at > bytes.size() || header.streams > 6 ||
      header.bodySize() >> 15 > bytes.size())
    return damaged;
  std::string body;
  for (size_t i = 0; i < header.streams; ++i) {
    uint64_t stored, size = header.widths()[i] * header.count;
    std::memcpy(&stored, &bytes[table + 16 * i], sizeof stored);
    if (stored > bytes.size() - at)
      return damaged;
    body.resize(body.size() + size);
    if (ZSTD_decompress(body.data() + body.size() - size, size,
                        bytes.data() + at, stored) != size)
      return damaged;
    at += stored;
  }
  return body;
}

/// It has the real part last. From version 3 on, the top bits say which part is
/// the largest, and it is left out.
static std::array<float, 4> unpackTurn(const uint8_t *bytes, uint32_t version) {
  std::array<float, 4> turn = {};
  uint32_t word = 0;
  if (version >= 3)
    std::memcpy(&word, bytes, sizeof word);
  int omitted = version >= 3 ? word >> 30 : 3;
  float rest = 1;
  for (int i = 3; i >= 0; --i)
    if (i != omitted) {
      turn[i] = version >= 3
                    ? (word & 511) * (word & 512 ? -spzTurnStep : spzTurnStep)
                    : bytes[i] / 127.5f - 1;
      rest -= turn[i] * turn[i];
      word >>= 10;
    }
  turn[omitted] = std::sqrt(std::max(rest, 0.f));
  return {turn[3], turn[0], turn[1], turn[2]};
}

static uint32_t packTurn(std::array<float, 4> own) {
  std::array turn = {own[1], own[2], own[3], own[0]};
  uint32_t omitted = std::ranges::max_element(
                         turn, {}, [](float x) { return std::abs(x); }) -
                     turn.begin(),
           word = omitted;
  float size = std::copysign(
      std::max(std::hypot(std::hypot(own[0], own[1]), own[2], own[3]), 1e-30f),
      turn[omitted]);
  for (uint32_t i = 0; i < 4; ++i)
    if (float part = turn[i] / size; i != omitted)
      word = word << 10 | (part < 0) << 9 |
             std::min<int>(std::lround(std::abs(part) / spzTurnStep), 511);
  return word;
}

static Splats unpackSpz(const SpzHeader &header, std::string_view body) {
  Splats splats = {header.degree + 1};
  splats.members.resize(header.count, blankSplat(splats.bands));
  const auto *next = reinterpret_cast<const uint8_t *>(body.data());
  Array halves;
  if (header.version == 1)
    halves = *runtime::convert(Array::of(DataType::F16, {header.count, 3},
                                         body.substr(0, 6 * header.count)),
                               DataType::F32);
  for (size_t i = 0; i < 3 * header.count; ++i, next += header.widths()[0] / 3)
    splats.members[i / 3].position[i % 3] =
        header.version == 1
            ? halves.as<float>()[i]
            : std::ldexp(next[0] + 256 * next[1] + 65536 * int8_t(next[2]),
                         -header.fractionBits);
  for (Splat &splat : splats.members)
    splat.opacity = logit(*next++ / 255.f);
  for (Splat &splat : splats.members)
    for (float &color : std::span(splat.harmonics).first(3))
      color = (*next++ - 127.5f) * spzColorStep;
  for (Splat &splat : splats.members)
    for (float &size : splat.logSize)
      size = *next++ / 16.f - 10;
  for (Splat &splat : splats.members) {
    splat.turn = unpackTurn(next, header.version);
    next += header.widths()[4];
  }
  for (Splat &splat : splats.members)
    for (float &factor : std::span(splat.harmonics).subspan(3))
      factor = (*next++ - 128) / 128.f;
  return splats;
}

Result<Splats> decodeSpz(std::string_view bytes) {
  SpzHeader header;
  bool zipped = bytes.starts_with("\x1f\x8b");
  Result<std::string> start = zipped
                                  ? gunzip(bytes, sizeof header, false)
                                  : std::string(bytes.substr(0, sizeof header));
  PHASEC_TRY(start.status());
  if (start->size() < sizeof header || !start->starts_with("NGSP"))
    return error("the file is truncated, or not an SPZ file");
  std::memcpy(&header, start->data(), sizeof header);
  if (header.version < 1 || header.version > 4)
    return error("it has SPZ version ", header.version,
                 ", and versions 1 to 4 are supported");
  if (header.degree > spzMostDegree)
    return error("its harmonics have degree ", +header.degree,
                 ", and SPZ's go up to ", spzMostDegree);
  PHASEC_TRY(checkSplatCount(header.count));

  Result<std::string> whole =
      zipped ? gunzip(bytes, sizeof header + header.bodySize(), true)
      : header.version == 4 ? readStreams(bytes, header)
                            : std::string(bytes);
  PHASEC_TRY(whole.status());
  std::string_view body = std::string_view(*whole).substr(
      zipped || header.version < 4 ? sizeof header : 0);
  if (body.size() < header.bodySize())
    return error("the file is truncated or damaged");
  Splats splats = unpackSpz(header, body);
  turnSplats(splats, spzAxes);
  if (header.flags & 2)
    splats.warnings.emplace_back("its extensions are ignored");
  return splats;
}

static Result<std::string> gzip(std::string_view bytes) {
  z_stream stream = {.next_in = zlibBytes(bytes),
                     .avail_in = uInt(bytes.size())};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, gzipWindow, 9,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    return error("out of memory");
  std::string comment = "Written by phasec";
  gz_header header = {.comment = reinterpret_cast<Bytef *>(comment.data())};
  deflateSetHeader(&stream, &header);
  std::string result(deflateBound(&stream, bytes.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef *>(result.data());
  stream.avail_out = result.size();
  deflate(&stream, Z_FINISH);
  result.resize(stream.total_out);
  deflateEnd(&stream);
  return result;
}

Result<std::string> encodeSpz(Splats splats) {
  if (splats.bands - 1 > spzMostDegree)
    return error("SPZ's harmonics go up to degree ", spzMostDegree,
                 ", and these have ", splats.bands - 1);
  turnSplats(splats, spzAxes);
  // Positions have 24 bits, and as many of them after the point as the farthest
  // leaves.
  double farthest = 1, side = coreOf(splats).longestSide();
  for (const Splat &splat : splats.members)
    for (double coordinate : splat.position)
      farthest = std::max(farthest, std::abs(coordinate));
  int bits = 22 - std::ilogb(farthest * 1.001);
  if (bits < 0 || (side > 0 && std::ldexp(side, bits) < 1000))
    return error(
        "SPZ's 24 bits cannot hold a scene of size ", side, " that reaches ",
        farthest,
        " from the origin; centre it by --upright, or cut it by --crop");

  SpzHeader header = {.count = uint32_t(splats.members.size()),
                      .degree = uint8_t(splats.bands - 1),
                      .fractionBits = uint8_t(bits)};
  std::string bytes(reinterpret_cast<const char *>(&header), sizeof header);
  auto putLow = [&](uint32_t word, int size) {
    bytes.append(reinterpret_cast<const char *>(&word), size);
  };
  auto putByte = [&](float value) {
    putLow(std::lround(std::clamp(value, 0.f, 255.f)), 1);
  };
  for (const Splat &splat : splats.members)
    for (double coordinate : splat.position)
      putLow(std::lround(std::ldexp(coordinate, bits)), 3);
  for (const Splat &splat : splats.members)
    putByte(255 / (1 + std::exp(-splat.opacity)));
  for (const Splat &splat : splats.members)
    for (float color : std::span(splat.harmonics).first(3))
      putByte(color / spzColorStep + 127.5f);
  for (const Splat &splat : splats.members)
    for (float size : splat.logSize)
      putByte(16 * (size + 10));
  for (const Splat &splat : splats.members)
    putLow(packTurn(splat.turn), 4);
  for (const Splat &splat : splats.members)
    for (float factor : std::span(splat.harmonics).subspan(3))
      putByte(128 * factor + 128);
  return gzip(bytes);
}

} // namespace phasec::scene
