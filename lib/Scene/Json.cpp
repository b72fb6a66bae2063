// Numbers, lenses and matrices in JSON files of poses.

#include "Json.h"

#include "Lenses.h"

#include <numbers>

using namespace phasec::runtime;

namespace phasec::scene {

/// Python writes NaN and Infinity, which JSON lacks. As huge numbers, they get
/// a message that names their frame and not only their line.
static std::string withoutNonFinite(std::string_view text) {
  std::string result;
  bool quoted = false;
  while (!text.empty()) {
    size_t length = quoted && text[0] == '\\' ? 2 : 1;
    std::string_view piece = text.substr(0, length);
    quoted ^= piece == "\"";
    for (std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!quoted && text.starts_with(word)) {
        piece = "1e99";
        length = word.size();
      }
    }
    result += piece;
    text.remove_prefix(std::min(length, text.size()));
  }
  return result;
}

static Result<json> parse(std::string_view text) {
  json strict = json::parse(text, nullptr, false, /*ignore_comments=*/true);
  if (!strict.is_discarded())
    return strict;
  try {
    return json::parse(withoutNonFinite(text), nullptr, true,
                       /*ignore_comments=*/true);
  } catch (const json::exception &problem) {
    // The message begins "[json.exception.parse_error.101] ".
    std::string_view message = problem.what();
    return error("not valid JSON: ", message.substr(message.find(' ') + 1));
  }
}

Result<json> readJson(const Path &file) {
  Result<std::string> text = readText(file);
  PHASEC_TRY(text.status());
  Result<json> root = parse(*text);
  if (!root.ok())
    return error(file.string(), ": ", root.message());
  return root;
}

/// Larger numbers would not survive as f32.
bool isNumber(const json &value) {
  return value.is_number() && std::abs(value.get<double>()) < 1e30;
}

bool isRow(const json &value, size_t size) {
  return value.is_array() && value.size() == size &&
         std::all_of(value.begin(), value.end(), isNumber);
}

Status readNumber(const json &object, const char *key,
                  std::optional<double> &number, double above, double below) {
  auto found = object.find(key);
  if (found == object.end() || found->is_null())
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

bool isSet(const json &object, const char *key) {
  auto found = object.find(key);
  return found != object.end() && *found != false && *found != 0 &&
         !found->is_null();
}

bool isNerfstudio(const json &root) {
  return root.contains("camera_model") || root.contains("applied_transform");
}

/// The model that the keys name or imply.
static Result<const CameraModel *> readModel(const json &keys) {
  // instant-ngp's "equirectangular" is an equal-area projection.
  for (const char *key :
       {"ftheta_p0", "equirectangular", "orthographic", "halflatlong"})
    if (isSet(keys, key))
      return error("a lens with '", key,
                   "' is not supported; undistort the images first");
  std::string name = isSet(keys, "latlong")      ? "EQUIRECTANGULAR"
                     : isSet(keys, "is_fisheye") ? "OPENCV_FISHEYE"
                                                 : "OPENCV";
  if (auto model = keys.find("camera_model"); model != keys.end()) {
    if (!model->is_string())
      return error("'camera_model' is not a name");
    name = *model;
  }
  if (name == "OPENCV" && (isSet(keys, "k5") || isSet(keys, "k6")))
    name = "FULL_OPENCV";
  return findCameraModel(name);
}

static Status readDistortion(const json &keys, StatedLens &lens) {
  auto found = readModel(keys);
  PHASEC_TRY(found.status());
  // Whichever of the simpler models is named, all of these terms count.
  CameraModel general = {
      "", 2, {"k1", "k2", "k3", "k4", "p1", "p2"}, (*found)->projection};
  const CameraModel &model = (*found)->distort ? **found : general;
  std::vector<double> values(model.terms.size());
  if (auto list = keys.find("distortion_params"); list != keys.end()) {
    if (!isRow(*list, values.size()))
      return error("'distortion_params' is not the ", values.size(),
                   " numbers ", json(model.terms));
    values = list->get<std::vector<double>>();
  }
  for (size_t i = 0; i < values.size(); ++i) {
    std::optional<double> value;
    PHASEC_TRY(readNumber(keys, model.terms[i], value));
    values[i] = value.value_or(values[i]);
  }
  setDistortion(lens, model, values);
  if (model.projection == Projection::Fisheye)
    return readNumber(keys, "fisheye_crop_radius", lens.cropRadius, 0);
  return {};
}

Status readLens(const json &frame, const json &root, StatedLens &lens) {
  constexpr double pi = std::numbers::pi, pixels = 1e7;
  constexpr std::array focalKeys = {"fl_x",           "fl_y",  "camera_angle_x",
                                    "camera_angle_y", "x_fov", "y_fov"};
  // In nerfstudio the top of the file wins, and elsewhere the frame.
  json keys = json::object();
  for (const json *object : isNerfstudio(root) ? std::array{&frame, &root}
                                               : std::array{&root, &frame}) {
    if (object->contains("camera_angle_x") || object->contains("x_fov") ||
        (object->contains("fl_x") && !isNerfstudio(root)))
      for (const char *key : focalKeys)
        keys.erase(key);
    for (const auto &[key, value] : object->items())
      if (!value.is_null() &&
          (!value.is_structured() || key == "distortion_params" ||
           std::ranges::count(focalKeys, key)))
        keys[key] = value;
  }
  PHASEC_TRY(readDistortion(keys, lens));
  PHASEC_TRY(readNumber(keys, "w", lens.width, 0, pixels));
  PHASEC_TRY(readNumber(keys, "h", lens.height, 0, pixels));
  for (int axis = 0; axis < 2; ++axis) {
    PHASEC_TRY(readNumber(keys, axis ? "cy" : "cx", lens.center[axis], -pixels,
                          pixels));
    // Of instant-ngp's three ways to give it, degrees win and radians lose.
    PHASEC_TRY(readNumber(keys, focalKeys[4 + axis], lens.angle[axis], 0, 180));
    if (lens.angle[axis])
      *lens.angle[axis] *= pi / 180;
    else
      PHASEC_TRY(
          readNumber(keys, focalKeys[axis], lens.focal[axis], 0, pixels));
    if (!lens.angle[axis] && !lens.focal[axis] &&
        lens.optics.projection != Projection::Equirectangular)
      PHASEC_TRY(
          readNumber(keys, focalKeys[2 + axis], lens.angle[axis], 0, pi));
  }
  return {};
}

Result<Pose> readMatrix(const json &object, const char *key) {
  auto found = object.find(key);
  if (found == object.end())
    return error("there is no '", key, "'");
  json rows = json::array();
  if (isRow(*found, 12) || isRow(*found, 16))
    for (auto row = found->begin(); row != found->end(); row += 4)
      rows.push_back(json(row, row + 4));
  const json &matrix = rows.empty() ? *found : rows;
  if (!matrix.is_array() || matrix.size() < 3 || matrix.size() > 4)
    return error("'", key, "' is not a list of 4 rows");
  for (size_t row = 0; row < matrix.size(); ++row)
    if (!isRow(matrix[row], 4))
      return error("row ", row, " of '", key, "' is not 4 finite numbers");
  if (matrix.size() == 4)
    for (int column = 0; column < 3; ++column)
      if (std::abs(matrix[3][column].get<double>()) > 1e-4)
        return error("the last row of '", key,
                     "' is not 0 0 0 1; is the matrix transposed?");
  return matrix.get<Pose>();
}

Result<Pose> readPose(const json &frame) {
  if (!frame.contains("transform_matrix_start"))
    return readMatrix(frame, "transform_matrix");
  // The middle of instant-ngp's exposure.
  Result<Pose> start = readMatrix(frame, "transform_matrix_start");
  if (!start.ok() || !frame.contains("transform_matrix_end"))
    return start;
  Result<Pose> end = readMatrix(frame, "transform_matrix_end");
  PHASEC_TRY(end.status());
  auto sum = [&](int index) {
    return column(*start, index) + column(*end, index);
  };
  return makePose(unit(sum(0)), unit(sum(1)), unit(sum(2)), 0.5 * sum(3));
}

} // namespace phasec::scene
