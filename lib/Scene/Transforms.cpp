// Reading and writing Blender-format pose files.

#include "Transforms.h"

#include "phasec/Runtime/File.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numbers>

using namespace phasec::runtime;
using nlohmann::json;
namespace fs = std::filesystem;

namespace phasec::scene {

/// Python writes NaN and Infinity, which JSON lacks. As nulls, they get a
/// message that names their frame and not only their line.
static std::string withoutNonFinite(std::string_view text) {
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    size_t length = quoted && text[0] == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    quoted ^= piece == "\"";
    for (std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!quoted && text.starts_with(word)) {
        piece = "null";
        length = word.size();
      }
    }
    result += piece;
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

static Result<json> parse(std::string_view text) {
  try {
    return json::parse(withoutNonFinite(text));
  } catch (const json::exception &problem) {
    // The message begins "[json.exception.parse_error.101] ".
    std::string_view message = problem.what();
    return error("not valid JSON: ", message.substr(message.find(' ') + 1));
  }
}

/// Larger numbers would not survive as f32.
static bool isNumber(const json &value) {
  return value.is_number() && std::abs(value.get<double>()) < 1e30;
}

static bool isRow(const json &value, size_t size) {
  return value.is_array() && value.size() == size &&
         std::all_of(value.begin(), value.end(), isNumber);
}

/// Leaves `number` alone if the key is absent.
static Status readNumber(const json &object, const char *key,
                         std::optional<double> &number, double above = -1e30,
                         double below = 1e30) {
  auto found = object.find(key);
  if (found == object.end())
    return {};
  if (found->is_string())
    return error("'", key, "' is the text ", *found, ", and not a number");
  if (!isNumber(*found))
    return error("'", key, "' is not a finite number");
  number = found->get<double>();
  if (*number <= above || *number >= below)
    return error("'", key, "' is ", *number, ", and must be between ", above,
                 " and ", below);
  return {};
}

static Status checkPinhole(const json &object) {
  constexpr const char *advice =
      ", and only pinhole cameras are supported; undistort the images first";
  for (const char *key : {"k1", "k2", "k3", "k4", "p1", "p2"}) {
    std::optional<double> term;
    PHASEC_TRY(readNumber(object, key, term));
    if (term.value_or(0) != 0)
      return error("the lens has distortion ('", key, "' is ", *term, ")",
                   advice);
  }
  if (auto found = object.find("is_fisheye");
      found != object.end() && *found == true)
    return error("the lens is a fisheye", advice);
  // The others here are pinholes when their terms are zero.
  constexpr std::array pinholes = {"PINHOLE", "SIMPLE_PINHOLE", "OPENCV",
                                   "RADIAL", "SIMPLE_RADIAL"};
  if (auto found = object.find("camera_model");
      found != object.end() && found->is_string() &&
      !std::ranges::count(pinholes, found->get<std::string>()))
    return error("'camera_model' is ", *found, advice);
  return {};
}

/// Overrides whichever terms the object has.
static Status readLens(const json &object, StatedLens &lens) {
  constexpr double pi = std::numbers::pi, pixels = 1e7;
  PHASEC_TRY(checkPinhole(object));
  if (object.contains("camera_angle_x"))
    lens.focal = lens.angle = {};
  PHASEC_TRY(readNumber(object, "w", lens.width, 0, pixels));
  PHASEC_TRY(readNumber(object, "h", lens.height, 0, pixels));
  PHASEC_TRY(readNumber(object, "fl_x", lens.focal[0], 0, pixels));
  PHASEC_TRY(readNumber(object, "fl_y", lens.focal[1], 0, pixels));
  PHASEC_TRY(readNumber(object, "camera_angle_x", lens.angle[0], 0, pi));
  PHASEC_TRY(readNumber(object, "camera_angle_y", lens.angle[1], 0, pi));
  PHASEC_TRY(readNumber(object, "cx", lens.center[0], -pixels, pixels));
  return readNumber(object, "cy", lens.center[1], -pixels, pixels);
}

Result<Lens> StatedLens::resolve(int imageWidth, int imageHeight) const {
  double scale = width ? imageWidth / *width : 1;
  if (height && std::abs(*height * scale - imageHeight) > 1)
    return error("the image is ", imageWidth, "x", imageHeight,
                 ", but 'w' and 'h' say ", width.value_or(imageWidth), "x",
                 *height);
  Lens lens = {imageWidth, imageHeight};
  std::array<int, 2> size = {imageWidth, imageHeight};
  for (int axis = 0; axis < 2; ++axis) {
    if (focal[axis])
      lens.focal[axis] = *focal[axis] * scale;
    else if (angle[axis])
      lens.focal[axis] = size[axis] / (2 * std::tan(*angle[axis] / 2));
    lens.center[axis] = center[axis] ? *center[axis] * scale : size[axis] / 2.0;
  }
  for (int axis = 0; axis < 2; ++axis)
    if (lens.focal[axis] == 0)
      lens.focal[axis] = lens.focal[1 - axis];
  if (lens.focal[0] == 0)
    return error("there is no 'camera_angle_x' or 'fl_x'");
  return lens;
}

static Result<Pose> readPose(const json &frame) {
  auto matrix = frame.find("transform_matrix");
  if (matrix == frame.end())
    return error("there is no 'transform_matrix'");
  if (!matrix->is_array() || matrix->size() < 3 || matrix->size() > 4)
    return error("'transform_matrix' is not a list of 4 rows");
  for (size_t row = 0; row < matrix->size(); ++row)
    if (!isRow((*matrix)[row], 4))
      return error("row ", row,
                   " of 'transform_matrix' is not 4 finite numbers");
  if (matrix->size() == 4)
    for (int column = 0; column < 3; ++column)
      if (std::abs((*matrix)[3][column].get<double>()) > 1e-4)
        return error("the last row of 'transform_matrix' is not 0 0 0 1; is "
                     "the matrix transposed?");

  auto p = matrix->get<Pose>();
  double determinant = p[0][0] * (p[1][1] * p[2][2] - p[1][2] * p[2][1]) -
                       p[0][1] * (p[1][0] * p[2][2] - p[1][2] * p[2][0]) +
                       p[0][2] * (p[1][0] * p[2][1] - p[1][1] * p[2][0]);
  if (std::abs(determinant) < 1e-12)
    return error("the rotation in 'transform_matrix' is singular");
  return p;
}

static std::string findImage(const fs::path &folder, std::string name) {
  std::ranges::replace(name, '\\', '/');
  std::string path = (folder / name).lexically_normal();
  std::error_code ignored;
  for (const char *extension :
       {"", ".png", ".jpg", ".jpeg", ".PNG", ".JPG", ".JPEG"})
    if (fs::is_regular_file(path + extension, ignored))
      return path + extension;
  return fs::path(path).has_extension() ? path : path + ".png";
}

static Status readFrame(const json &object, const fs::path &folder,
                        Frame &frame) {
  auto name = object.find("file_path");
  if (name == object.end() || !name->is_string())
    return error("there is no 'file_path'");
  frame.imagePath = findImage(folder, *name);
  Result<Pose> pose = readPose(object);
  PHASEC_TRY(pose.status());
  frame.pose = *pose;
  return readLens(object, frame.lens);
}

/// instant-ngp's keys move the box. Ignoring them would train on the wrong part
/// of the scene.
static Status readBox(const json &root, Transform &transform) {
  std::optional<double> scale, boxes;
  PHASEC_TRY(readNumber(root, "scale", scale, 0, 1e9));
  PHASEC_TRY(readNumber(root, "aabb_scale", boxes));
  if (boxes.value_or(1) != 1)
    return error("'aabb_scale' is ", *boxes,
                 ", and only scenes that fit in the unit box are supported");
  transform.scale = scale.value_or(transform.scale);
  if (auto offset = root.find("offset"); offset != root.end()) {
    if (!isRow(*offset, 3))
      return error("'offset' is not 3 finite numbers");
    transform.offset = offset->get<Point>();
  }
  return {};
}

static Result<Transforms> readText(std::string_view text,
                                   const fs::path &folder) {
  Result<json> root = parse(text);
  PHASEC_TRY(root.status());
  auto frames = root->find("frames");
  if (frames == root->end() || !frames->is_array())
    return error("there is no list of 'frames'");
  if (frames->empty())
    return error("the list of 'frames' is empty");

  Transforms result;
  StatedLens shared;
  PHASEC_TRY(readLens(*root, shared));
  PHASEC_TRY(readBox(*root, result.transform));
  for (const json &object : *frames) {
    Frame frame = {.index = result.frames.size(), .lens = shared};
    if (Status status = readFrame(object, folder, frame); !status.ok())
      return error("frame ", frame.index, ": ", status.message());
    result.frames.push_back(std::move(frame));
  }
  return result;
}

Result<Transforms> readTransforms(const std::string &path) {
  Result<std::string> text = readFile(path);
  PHASEC_TRY(text.status());
  Result<Transforms> result = readText(*text, fs::path(path).parent_path());
  if (!result.ok())
    return error(path, ": ", result.message());
  return result;
}

static std::string splitOf(size_t index) {
  return index % holdOutEvery == 0 ? "test" : "train";
}

static std::string frameName(size_t index) {
  return splitOf(index) + "/r_" + std::to_string(index);
}

std::string framePath(size_t index) { return frameName(index) + ".png"; }

Status writeTransforms(const std::string &folder, const Lens &lens,
                       std::span<const Pose> poses,
                       const Transform &transform) {
  for (std::string split : {"train", "test"}) {
    json frames = json::array();
    for (size_t i = 0; i < poses.size(); ++i) {
      if (splitOf(i) != split)
        continue;
      json matrix = poses[i];
      matrix.push_back({0.0, 0.0, 0.0, 1.0});
      frames.push_back(
          {{"file_path", "./" + frameName(i)}, {"transform_matrix", matrix}});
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
