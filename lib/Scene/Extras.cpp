// Finding and reading the further arrays of a capture's frames.

#include "Extras.h"

#include "Formats.h"
#include "phasec/Runtime/Npy.h"

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

/// Floats whose first two axes are an image's rows and columns.
struct Map {
  Array values;
  /// What 1 was in a file of integers; zero for floats.
  double one = 0;
};

} // namespace

static Result<Map> readMap(const std::string &path) {
  if (extensionOf(path) == ".npy") {
    Result<Array> stored = readNpy(path);
    PHASEC_TRY(stored.status());
    if (stored->shape.size() < 2 || stored->bytes.empty())
      return error(path, " holds ", describe(stored->type, stored->shape),
                   ", and not values for rows and columns");
    Result<Array> floats = runtime::convert(*stored, DataType::F32);
    PHASEC_TRY(floats.status());
    if (floats->shape.size() == 3 && floats->shape[2] == 1)
      floats->shape.pop_back();
    bool whole = stored->type != DataType::F16 &&
                 stored->type != DataType::F32 && stored->type != DataType::F64;
    return Map{std::move(*floats), double(whole)};
  }
  Result<Image> image = readStoredImage(path);
  PHASEC_TRY(image.status());
  std::vector<float> values;
  for (size_t i = 0; i < image->size(); ++i)
    for (int c = 0; c < image->channels; ++c)
      values.push_back(image->get(i)[image->channels == 2 ? 3 * c : c]);
  std::vector<int64_t> shape = {image->height, image->width};
  if (image->channels > 1)
    shape.push_back(image->channels);
  return Map{Array::of(DataType::F32, shape, values),
             image->sample() == Sample::Float  ? 0
             : image->sample() == Sample::Byte ? 255.
                                               : 65535.};
}

/// A file `NAME.npy` has a row for each frame, in the order of the images'
/// names.
static Status attachRows(Capture &capture, const std::string &name,
                         const Path &file) {
  Result<Array> rows = readNpy(file);
  if (rows.ok())
    rows = runtime::convert(*rows, DataType::F32);
  PHASEC_TRY(rows.status());
  if (rows->shape.empty() || rows->shape[0] != std::ssize(capture.frames) ||
      rows->bytes.empty())
    return error(file.string(), " holds ", describe(rows->type, rows->shape),
                 ", and not a row for each of the ", capture.frames.size(),
                 " frames");
  std::multimap<std::string, Frame *> ordered;
  for (Frame &frame : capture.frames)
    ordered.emplace(frame.imagePath, &frame);
  std::span<const float> rest = rows->as<float>();
  size_t size = rest.size() / ordered.size();
  for (auto &entry : ordered) {
    entry.second->attachments.try_emplace(
        name, Attachment{{rest.begin(), rest.begin() + size},
                         {rows->shape.begin() + 1, rows->shape.end()}});
    rest = rest.subspan(size);
  }
  return {};
}

/// The file of this stem that is an array or an image.
static std::optional<Path> findMap(ImageFinder &finder, const Path &stem) {
  if (auto array = existing(finder.expected(stem.string() + ".npy")))
    return array;
  return finder.find(stem.string() + ".png");
}

Status findExtra(Capture &capture, const std::string &name) {
  Path folder = capture.folder;
  if (auto file = existing(folder / (name + ".npy")))
    return attachRows(capture, name, *file);
  ImageFinder finder({});
  for (Frame &frame : capture.frames) {
    Path image = frame.imagePath, home = image.parent_path();
    std::vector<Path> stems = {home / (image.stem().string() + "." + name),
                               home / (image.stem().string() + "_" + name)};
    for (const std::string &own : {name, name + "s"})
      for (const Path &parent : {folder / own / home.filename(),
                                 home.parent_path() / own, folder / own})
        stems.insert(stems.end(),
                     {parent / image.stem(), parent / image.filename()});
    for (const Path &stem : stems)
      if (auto file =
              frame.attachments.contains(name) || !existing(stem.parent_path())
                  ? std::nullopt
                  : findMap(finder, stem))
        frame.attachments[name].path = *file;
  }
  return {};
}

Result<std::optional<Extra>> describeExtra(std::span<const Frame> frames,
                                           const std::string &name) {
  auto has = [&](const Frame &frame) {
    return frame.attachments.contains(name);
  };
  auto first = std::ranges::find_if(frames, has),
       lacking = std::ranges::find_if_not(frames, has);
  if (first == frames.end())
    return std::optional<Extra>();
  const Attachment &own = first->attachments.at(name);
  if (name == "depth" && !own.path.empty())
    return Extra{name, {}, true};
  if (lacking != frames.end())
    return error(lacking->origin, ": it has no '", name, "', though ",
                 first->imagePath, " has");
  Extra extra = {name, own.shape, !own.path.empty()};
  if (extra.isPerPixel) {
    Result<Map> map = readMap(own.path);
    PHASEC_TRY(map.status());
    extra.shape.assign(map->values.shape.begin() + 2, map->values.shape.end());
  }
  if (extra.size() > 4096)
    return error(first->origin, ": its '", name, "' is ",
                 describe(DataType::F32, extra.shape),
                 ", and may have at most 4096 numbers");
  return extra;
}

/// Sensors and nerfstudio measure along the camera's axis, and `render --depth`
/// along the ray.
static float toDistance(double depth, const std::string &path, const Lens &lens,
                        Spot spot) {
  if (lens.optics.projection == Projection::Perspective &&
      !path.ends_with(".depth.npy"))
    depth /= lens.direction(spot)[2];
  return depth > 0 && depth < 1e30 ? depth : 0;
}

/// Takes the nearest value, since a mean across an edge is neither side's depth
/// or label.
static Status sampleMap(const std::string &path, const Extra &extra,
                        double depthUnit,
                        const std::function<Spot(int, int)> &source,
                        size_t offset, View &view) {
  Result<Map> map = readMap(path);
  PHASEC_TRY(map.status());
  const std::vector<int64_t> &shape = map->values.shape;
  const Lens &lens = view.camera.lens;
  bool isDepth = extra.name == "depth";
  double stretch = 1.0 * shape[1] * lens.height / shape[0] / lens.width;
  if (std::abs(stretch - 1) > 0.02 + 1.0 / std::min(lens.width, lens.height) +
                                  1.0 / std::min(shape[0], shape[1]))
    return error(path, " is ", shape[1], "x", shape[0],
                 ", which is not the shape of its image");
  if (!isDepth && !std::ranges::equal(std::span(shape).subspan(2), extra.shape))
    return error(path, " has ",
                 describe(DataType::F32, std::span(shape).subspan(2)),
                 " for a pixel, and other frames ",
                 describe(DataType::F32, extra.shape));
  std::span<const float> values = map->values.as<float>();
  size_t size = values.size() / shape[0] / shape[1],
         stride = view.pixelValues.size() / view.image.size();
  for (int y = 0; y < lens.height; ++y)
    for (int x = 0; x < lens.width; ++x) {
      auto nearest = [](double part, int64_t count) {
        return part > 0 ? int64_t(std::min(part * count, count - 1.0)) : 0;
      };
      Spot part = source(x, y);
      auto own = values.subspan(
          (nearest(part[1], shape[0]) * shape[1] + nearest(part[0], shape[1])) *
              size,
          size);
      float *to =
          &view.pixelValues[(size_t(y) * lens.width + x) * stride + offset];
      if (isDepth)
        *to = toDistance(own[0] * (map->one ? map->one * depthUnit : 1), path,
                         lens, {x + 0.5, y + 0.5});
      else
        std::ranges::copy(own, to);
    }
  return {};
}

Status readExtras(const Frame &frame, std::span<const Extra> extras,
                  double depthUnit, const std::function<Spot(int, int)> &source,
                  View &view) {
  size_t stride = 0, offset = 0;
  for (const Extra &extra : extras)
    stride += extra.isPerPixel ? extra.size() : 0;
  view.pixelValues.resize(stride * view.image.size());
  for (const Extra &extra : extras) {
    if (auto found = frame.attachments.find(extra.name);
        found != frame.attachments.end()) {
      const Attachment &own = found->second;
      if (own.path.empty() == extra.isPerPixel ||
          (!extra.isPerPixel && own.shape != extra.shape))
        return error("its '", extra.name,
                     "' does not have the form of the other frames'");
      view.frameValues.insert(view.frameValues.end(), own.numbers.begin(),
                              own.numbers.end());
      if (extra.isPerPixel)
        PHASEC_TRY(sampleMap(own.path, extra, depthUnit, source, offset, view));
    }
    offset += extra.isPerPixel ? extra.size() : 0;
  }
  return {};
}

} // namespace phasec::scene
