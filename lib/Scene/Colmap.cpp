// COLMAP's sparse reconstructions, in binary and in text.

#include "Formats.h"

#include "Cursor.h"
#include "Lenses.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fstream>
#include <functional>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

struct Registered {
  std::string name;
  /// World to camera: a quaternion with w first, and a translation.
  std::vector<double> pose;
  double camera = 0;
};

struct Reconstruction {
  std::map<double, StatedLens> lenses;
  std::vector<Registered> images;
  std::vector<std::string> warnings;
};

} // namespace

static StatedLens makeLens(const CameraModel &model, double width,
                           double height, std::span<const double> values) {
  StatedLens lens = {width, height};
  if (model.focal) {
    lens.focal = {values[0], values[model.focal - 1]};
    lens.center = {values[model.focal], values[model.focal + 1]};
  }
  setDistortion(lens, model, values.subspan(model.focal + 2));
  // A skew is the one term that is stated in pixels.
  if (model.name == "SKEWED_PINHOLE")
    lens.terms[0] /= values[0];
  return lens;
}

/// A binary file is a count and that many records.
static Status readRecords(const Path &file,
                          const std::function<Status(Cursor &)> &record) {
  Result<std::string> bytes = readFile(file);
  PHASEC_TRY(bytes.status());
  Cursor cursor(*bytes);
  auto count = cursor.take<uint64_t>();
  if (cursor.overran())
    return error(file.string(), ": it is truncated");
  for (uint64_t i = 0; i < count; ++i) {
    Status status = record(cursor);
    if (cursor.overran())
      status = error("the file is truncated or damaged");
    if (!status.ok())
      return error(file.string(), ": record ", i + 1, " of ", count, ": ",
                   status.message());
  }
  return {};
}

static Status readBinary(const Path &folder, Reconstruction &result) {
  PHASEC_TRY(readRecords(folder / "cameras.bin", [&](Cursor &in) -> Status {
    auto id = in.take<uint32_t>(), number = in.take<uint32_t>();
    auto width = in.take<uint64_t>(), height = in.take<uint64_t>();
    auto model = findCameraModel(number < cameraModels().size()
                                     ? std::string(cameraModels()[number].name)
                                     : "number " + std::to_string(number));
    PHASEC_TRY(model.status());
    result.lenses[id] =
        makeLens(**model, width, height, in.numbers((*model)->parameters()));
    return {};
  }));
  return readRecords(folder / "images.bin", [&](Cursor &in) {
    Registered &image = result.images.emplace_back();
    in.skip(1, sizeof(uint32_t));
    image.pose = in.numbers(7);
    image.camera = in.take<uint32_t>();
    image.name = in.text();
    in.skip(in.take<uint64_t>(), 24);
    return Status();
  });
}

static Status readBinaryPoints(const Path &file, Capture &capture) {
  return readRecords(file, [&](Cursor &in) {
    in.skip(1, sizeof(uint64_t));
    capture.landmarks.push_back(
        {in.take<Point>(), in.take<std::array<uint8_t, 3>>()});
    // Its error, and then its track.
    in.skip(1, sizeof(double));
    in.skip(in.take<uint64_t>(), 8);
    return Status();
  });
}

/// A text file has comments, and records of which only the first line matters.
static Status readRows(const Path &file, size_t linesEach,
                       std::vector<std::string> &warnings,
                       const std::function<Status(std::string_view)> &record) {
  auto lines = readLines(file);
  PHASEC_TRY(lines.status());
  size_t stated = 0, records = 0;
  for (size_t i = 0; i < lines->size(); ++i) {
    const std::string &line = (*lines)[i];
    if (size_t colon = line.find(": ");
        line.starts_with("# Number of") && colon != line.npos)
      std::from_chars(&line[colon + 2], line.data() + line.size(), stated);
    if (line.empty() || line.starts_with('#'))
      continue;
    ++records;
    if (Status status = record(line); !status.ok())
      return error(file.string(), ": line ", i + 1, ": ", status.message());
    // An editor may have removed an image's second line, where it was empty.
    // That line ends in a number, and a first one in a name.
    if (linesEach == 2 && i + 1 < lines->size()) {
      std::string_view last = (*lines)[i + 1];
      last.remove_prefix(last.find_last_of(" \t") + 1);
      i += takeNumbers(last, 1).ok();
    }
  }
  // People also delete records by hand, so this is no error.
  if (records < stated)
    warnings.push_back(error(file.string(), ": its heading counts ", stated,
                             " records, but it has ", records,
                             "; is it truncated?")
                           .message());
  return {};
}

static Status readColmapText(const Path &folder, Reconstruction &result) {
  PHASEC_TRY(readRows(
      folder / "cameras.txt", 1, result.warnings, [&](auto line) -> Status {
        auto id = takeNumbers(line, 1);
        PHASEC_TRY(id.status());
        auto model = findCameraModel(takeWord(line));
        PHASEC_TRY(model.status());
        auto values = takeNumbers(line, 2 + (*model)->parameters());
        PHASEC_TRY(values.status());
        if (!line.empty())
          return error("there are too many numbers for ", (*model)->name);
        result.lenses[id->front()] = makeLens(
            **model, (*values)[0], (*values)[1], std::span(*values).subspan(2));
        return {};
      }));
  return readRows(
      folder / "images.txt", 2, result.warnings, [&](auto line) -> Status {
        auto values = takeNumbers(line, 9);
        PHASEC_TRY(values.status());
        if (line.empty())
          return error("it ends too soon");
        result.images.push_back({std::string(line),
                                 {values->begin() + 1, values->end() - 1},
                                 values->back()});
        return {};
      });
}

static Status readTextPoints(const Path &file, Capture &capture) {
  return readRows(file, 1, capture.warnings, [&](auto line) -> Status {
    auto values = takeNumbers(line, 4);
    PHASEC_TRY(values.status());
    Landmark &point = capture.landmarks.emplace_back(
        Landmark{{(*values)[1], (*values)[2], (*values)[3]}, {128, 128, 128}});
    if (line.empty())
      return {};
    auto color = takeNumbers(line, 3);
    PHASEC_TRY(color.status());
    if (!std::ranges::all_of(*color,
                             [](double x) { return x >= 0 && x <= 255; }))
      return error("a colour must lie between 0 and 255");
    std::ranges::copy(*color, point.color.begin());
    return {};
  });
}

/// `first` is the extension of the file to prefer.
static Status readPoints(const Path &folder, const Path &first,
                         Capture &capture) {
  for (const Path &extension : {first, Path(".bin"), Path(".txt")})
    if (auto file = existing(folder / ("points3D" + extension.string()))) {
      capture.landmarkSource = *file;
      PHASEC_TRY((extension == ".bin" ? readBinaryPoints
                                      : readTextPoints)(*file, capture));
      break;
    }
  return capture.landmarks.empty() ? findPlyPoints(folder, capture) : Status();
}

Status readColmapPoints(const Path &folder, Capture &capture) {
  return readPoints(folder, ".bin", capture);
}

static Pose invert(std::span<const double> stored) {
  Quaternion turn = {stored[0], stored[1], stored[2], stored[3]};
  if (turn == Quaternion())
    return {};
  Matrix axes = rotationOf(turn);
  return flipped(
      makePose(axes[0], axes[1], axes[2],
               transposed(axes) * Point{-stored[4], -stored[5], -stored[6]}));
}

/// How many images a reconstruction has placed; none if it is damaged.
static uint64_t countImages(const Path &cameras) {
  uint64_t count = 0;
  std::vector<std::string> warnings;
  if (cameras.extension() == ".bin")
    std::ifstream(cameras.parent_path() / "images.bin", std::ios::binary)
        .read(reinterpret_cast<char *>(&count), sizeof count);
  else
    (void)readRows(cameras.parent_path() / "images.txt", 2, warnings,
                   [&](auto) {
                     ++count;
                     return Status();
                   });
  return count;
}

/// This file in each of a folder's numbered children, of which COLMAP makes one
/// for each group of images that it cannot join to the others.
static std::vector<Path> listNumbered(const Path &folder, const Path &file) {
  std::vector<Path> found;
  for (const Path &child : listFiles(folder))
    if (child.filename().string().find_first_not_of("0123456789") ==
            std::string::npos &&
        existing(child / file))
      found.push_back(child / file);
  return found;
}

static std::optional<Path> locate(const Path &folder, const char *file) {
  for (const Path &place :
       {folder / "sparse", folder / "colmap/sparse", folder}) {
    std::vector<Path> found = listNumbered(place, file);
    if (existing(place / file))
      found.push_back(place / file);
    if (!found.empty())
      return std::ranges::max(found, {}, countImages);
  }
  return std::nullopt;
}

std::optional<Path> locateColmapBinary(const Path &folder) {
  return locate(folder, "cameras.bin");
}

std::optional<Path> locateColmapText(const Path &folder) {
  return locate(folder, "cameras.txt");
}

/// The folder itself, unless it is `sparse` or `sparse/N` of another that has
/// the images, or that would have them if `--images` did not name others.
static Path findWorkspace(const Layout &layout) {
  Path above = layout.folder;
  for (int level = 0; level < 4;
       ++level, above = (above / "..").lexically_normal()) {
    if (Layout{above}.findImages())
      return above;
    std::error_code absent;
    Path real = std::filesystem::canonical(above, absent);
    std::string name = folded(real.filename());
    bool isPart =
        name.starts_with("sparse") || name == "colmap" ||
        (level == 0 && folded(real.parent_path().filename()) == "sparse");
    if (!isPart || !listImages(above).empty())
      return layout.images.empty() && listImages(above).empty() ? layout.folder
                                                                : above;
  }
  return layout.folder;
}

Result<Capture> readColmap(const Path &cameras, const Layout &layout) {
  bool binary = cameras.extension() == ".bin";
  Path own = cameras.parent_path();
  Reconstruction read;
  PHASEC_TRY((binary ? readBinary : readColmapText)(own, read));

  Capture capture = {binary ? "COLMAP binary" : "COLMAP text",
                     own / (binary ? "images.bin" : "images.txt"),
                     findWorkspace(layout)};
  capture.warnings = std::move(read.warnings);
  PHASEC_TRY(readPoints(own, cameras.extension(), capture));
  if (std::vector<Path> all =
          listNumbered(own.parent_path(), cameras.filename());
      all.size() > 1 && std::ranges::count(all, cameras) &&
      cameras != layout.folder / cameras.filename())
    capture.warnings.push_back(
        error(own.parent_path().string(), " holds ", all.size(),
              " reconstructions: using ", own.string(),
              ", which has the most images; --data can name another")
            .message());
  ImageFinder images(
      Layout{capture.folder, layout.images}.findImages().value_or(
          capture.folder));
  for (const Registered &image : read.images) {
    Frame frame = {capture.source + ": " + image.name};
    auto lens = read.lenses.find(image.camera);
    if (lens == read.lenses.end())
      return error(frame.origin, ": there is no camera ", image.camera, " in ",
                   cameras.string());
    frame.lens = lens->second;
    frame.pose = invert(image.pose);
    images.assign(image.name, frame);
    capture.frames.push_back(std::move(frame));
  }
  return capture;
}

} // namespace phasec::scene
