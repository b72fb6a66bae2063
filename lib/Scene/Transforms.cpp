// `transforms.json` as Blender's exporter, instant-ngp and nerfstudio write it.

#include "Json.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Dataset.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <set>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

/// Appends the numbers of a list of lists, if it has the shape that its first
/// members give it.
static bool flattenInto(const json &value, size_t axis, Attachment &found) {
  if (value.is_boolean() || isNumber(value)) {
    found.numbers.push_back(value.is_boolean() ? value.get<bool>()
                                               : value.get<double>());
    return axis == found.shape.size();
  }
  if (!value.is_array() || value.empty() || axis > 3)
    return false;
  if (found.numbers.empty())
    found.shape.push_back(value.size());
  return axis < found.shape.size() && found.shape[axis] == std::ssize(value) &&
         std::all_of(
             value.begin(), value.end(),
             [&](const json &item) {
               return flattenInto(item, axis + 1, found);
             });
}

static bool isPath(const json &value) {
  return value.is_string() && !value.get_ref<const std::string &>().empty();
}

static void readAttachments(const json &object, ImageFinder &finder,
                            Frame &frame) {
  for (const auto &[key, value] : object.items()) {
    if (Attachment found; flattenInto(value, 0, found))
      frame.attachments[key] = std::move(found);
    for (std::string_view suffix : {"_file_path", "_path"})
      if (isPath(value) && key.ends_with(suffix) && key != "file_path") {
        frame.attachments[key.substr(0, key.size() - suffix.size())].path =
            finder.find(value).value_or(finder.expected(value));
        break;
      }
  }
}

static Status readFrame(const json &object, const json &root,
                        ImageFinder &images, ImageFinder &others,
                        Frame &frame) {
  auto name = object.find("file_path");
  if (name == object.end() || !name->is_string())
    return error("there is no 'file_path'");
  images.assign(*name, frame);
  Result<Pose> pose = readPose(object, root);
  PHASEC_TRY(pose.status());
  frame.pose = *pose;
  std::optional<double> time;
  PHASEC_TRY(readNumber(object, "time", time));
  frame.time = time.value_or(0);

  readAttachments(object, others, frame);
  if (frame.attachments.contains("mask"))
    frame.maskPath = frame.attachments["mask"].path;
  else if (auto shared = root.find("mask_path");
           shared != root.end() && isPath(*shared))
    frame.maskPath = others.find(*shared).value_or(others.expected(*shared));
  Path image = frame.imagePath;
  for (const Path &stem : {image, image.parent_path() / image.stem()})
    if (auto alpha =
            existing(stem.string() + ".alpha" + image.extension().string()))
      frame.alphaPath = *alpha;
  if (auto rays = existing(image.parent_path() /
                           ("rays_" + image.stem().string() + ".dat"));
      rays && (!root.contains("enable_ray_loading") ||
               isSet(root, "enable_ray_loading")))
    return error(rays->string(),
                 " gives each pixel a ray, which is not supported; set "
                 "'enable_ray_loading' to false to use the frame's camera");
  return readLens(object, root, frame.lens);
}

/// The box is known where the file says that the scene fits it, or has nothing
/// that Blender's exporter would not write.
static Status readBox(const json &root, Capture &capture) {
  std::optional<double> boxes;
  PHASEC_TRY(readNumber(root, "aabb_scale", boxes));
  Result<Transform> transform = readStatedBox(root);
  PHASEC_TRY(transform.status());
  bool calibrated =
      boxes || std::ranges::any_of(capture.frames, [](const Frame &frame) {
        return frame.lens.focal[0].has_value();
      });
  capture.format = isNerfstudio(root) ? "nerfstudio"
                   : calibrated       ? "instant-ngp"
                                      : "Blender";
  if (root.contains("aabb") ||
      (boxes ? *boxes <= 1
             : isSet(root, "scale") || root.contains("offset") ||
                   capture.format == "Blender"))
    capture.transform = *transform;
  return {};
}

/// nerfstudio names a file of points. Before it did, it left COLMAP's, in other
/// axes.
static Status readNamedPoints(const json &root, const ImageFinder &finder,
                              Capture &capture) {
  if (auto name = root.find("ply_file_path");
      name != root.end() && name->is_string()) {
    for (const Path &file :
         {finder.expected(*name),
          Path(capture.folder) / finder.expected(*name).filename()})
      if (existing(file))
        return readPlyPoints(file, capture);
    capture.warnings.push_back(capture.source + ": its points, " +
                               finder.expected(*name).string() +
                               ", are missing");
  }
  PHASEC_TRY(findPlyPoints(capture.folder, capture));
  if (!capture.landmarks.empty() || !root.contains("applied_transform"))
    return {};
  Result<Pose> applied = readMatrix(root, "applied_transform");
  PHASEC_TRY(applied.status());
  PHASEC_TRY(
      readColmapPoints(Path(capture.folder) / "colmap/sparse/0", capture));
  for (Landmark &point : capture.landmarks)
    point.position = transposed({column(*applied, 0), column(*applied, 1),
                                 column(*applied, 2)}) *
                         point.position +
                     column(*applied, 3);
  return {};
}

/// nerfstudio's lists of file names. Its validation frames stand in for test
/// frames, and a frame that a list of training frames leaves out is not used.
static Status readSplits(const json &root, ImageFinder &finder,
                         Capture &capture) {
  auto read = [&](const char *key) {
    std::set<std::string> paths;
    if (auto list = root.find(key); list != root.end()) {
      for (const json &name : *list) {
        Frame frame;
        finder.assign(name.is_string() ? name.get<std::string>() : "", frame);
        paths.insert(frame.imagePath);
      }
    }
    return paths;
  };
  std::set<std::string> train = read("train_filenames"),
                        test = read("test_filenames");
  if (test.empty())
    test = read("val_filenames");
  capture.namesSplits = !test.empty();
  for (Frame &frame : capture.frames)
    if (test.erase(frame.imagePath))
      frame.split = Split::HeldOut;
  if (!test.empty())
    return error(*test.begin(), " is named as held out, but has no frame");
  std::erase_if(capture.frames, [&](const Frame &frame) {
    return frame.split == Split::Train && !train.empty() &&
           !train.contains(frame.imagePath);
  });
  return {};
}

static Status readRoot(const json &root, const Layout &layout,
                       Capture &capture) {
  auto frames = root.find("frames");
  if (frames == root.end() || !frames->is_array())
    return error("there is no list of 'frames'",
                 root.contains("camera_path")
                     ? "; this is a camera path, for render --path"
                     : "");
  if (frames->empty())
    return error("the list of 'frames' is empty");

  StatedLens shared;
  PHASEC_TRY(readLens(root, root, shared));
  ImageFinder images(layout.folder, layout.images), others(layout.folder);
  for (const json &object : *frames) {
    std::string place = "frame " + std::to_string(capture.frames.size());
    Frame frame = {.origin = capture.source + ": " + place};
    if (Status status = readFrame(object, root, images, others, frame);
        !status.ok())
      return error(place, ": ", status.message());
    capture.frames.push_back(std::move(frame));
  }
  std::optional<double> wanted, unit;
  PHASEC_TRY(readNumber(root, "n_frames", wanted, 0));
  if (wanted && *wanted < capture.frames.size()) {
    // Numbers in the names count by their values, as they do in instant-ngp.
    std::ranges::sort(capture.frames, [](const Frame &a, const Frame &b) {
      return strverscmp(a.imagePath.c_str(), b.imagePath.c_str()) < 0;
    });
    capture.frames.resize(*wanted);
  }
  for (const char *key : {"integer_depth_scale", "depth_unit_scale_factor"})
    PHASEC_TRY(readNumber(root, key, unit));
  capture.depthUnit = unit.value_or(capture.depthUnit);
  capture.whiteIsClear = isSet(root, "white_transparent");
  capture.blackIsClear = isSet(root, "black_transparent");
  capture.floatsAreStraight = isSet(root, "fix_premult");
  PHASEC_TRY(readBox(root, capture));
  PHASEC_TRY(readNamedPoints(root, others, capture));
  return readSplits(root, images, capture);
}

static Result<Capture> readOne(const Path &file, const Layout &layout) {
  Result<json> root = readJson(file);
  PHASEC_TRY(root.status());
  Capture capture = {.source = file, .folder = layout.folder};
  if (Status status = readRoot(*root, layout, capture); !status.ok())
    return error(capture.source, ": ", status.message());
  return capture;
}

constexpr const char *trainFile = "transforms_train.json";
constexpr const char *testFile = "transforms_test.json";

std::optional<Path> locateTransforms(const Path &folder) {
  std::optional<Path> file = existing(folder / trainFile);
  return file ? file : existing(folder / "transforms.json");
}

Result<Capture> readTransforms(const Path &file, const Layout &layout) {
  const Path &folder = layout.folder;
  if ((file.filename() != trainFile && file.filename() != testFile) ||
      !existing(folder / trainFile) || !existing(folder / testFile))
    return readOne(file, layout);
  Result<Capture> capture = readOne(folder / trainFile, layout);
  PHASEC_TRY(capture.status());
  Result<Capture> test = readOne(folder / testFile, layout);
  PHASEC_TRY(test.status());
  capture->namesSplits = true;
  for (Frame &frame : test->frames) {
    frame.split = Split::HeldOut;
    capture->frames.push_back(std::move(frame));
  }
  return capture;
}

static std::string splitOf(size_t index) {
  return index % holdOutEvery == 0 ? "test" : "train";
}

static std::string frameName(size_t index) {
  return splitOf(index) + "/r_" + std::to_string(index);
}

std::string framePath(size_t index) { return frameName(index) + ".png"; }

Status writeTransforms(const std::string &folder, const Lens &lens,
                       std::span<const Pose> poses, const Transform &transform,
                       std::span<const double> times) {
  for (std::string split : {"train", "test"}) {
    json frames = json::array();
    for (size_t i = 0; i < poses.size(); ++i) {
      if (splitOf(i) != split)
        continue;
      json matrix = poses[i];
      matrix.push_back({0.0, 0.0, 0.0, 1.0});
      frames.push_back(
          {{"file_path", "./" + frameName(i)}, {"transform_matrix", matrix}});
      if (!times.empty())
        frames.back()["time"] = times[i];
    }
    json root = {{"camera_angle_x", lens.angle()}, {"frames", frames}};
    if (transform != Transform())
      root.update({{"scale", transform.scale}, {"offset", transform.offset}});
    PHASEC_TRY(writeFile(fs::path(folder) / ("transforms_" + split + ".json"),
                         root.dump(2) + "\n"));
  }
  return {};
}

} // namespace phasec::scene
