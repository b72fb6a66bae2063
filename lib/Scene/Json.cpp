// Numbers, lenses and matrices in JSON files of poses.

#include "Json.h"

#include "Lenses.h"

#include <numbers>
#include <numeric>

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
  if (isSet(keys, "equirectangular") && !isSet(keys, "latlong") &&
      !keys.contains("camera_model"))
    return &equalAreaModel();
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

/// The angle from the axis, as a polynomial in the pixels from the centre.
static Status readFTheta(const json &keys, StatedLens &lens) {
  std::array<std::optional<double>, 5> factors;
  for (size_t i = 0; i < factors.size(); ++i)
    PHASEC_TRY(
        readNumber(keys, ("ftheta_p" + std::to_string(i)).c_str(), factors[i]));
  double slope = factors[1].value_or(0);
  if (slope <= 1e-7)
    return error("an f-theta lens needs an 'ftheta_p1' above 0");
  if (std::abs(factors[0].value_or(0)) > slope / 20)
    return error("'ftheta_p0' is ", *factors[0],
                 ", and must be 0, or the lens would not show its own axis");
  std::array<double, 3> terms;
  for (size_t i = 0; i < terms.size(); ++i)
    terms[i] = factors[i + 2].value_or(0) / std::pow(slope, i + 2);
  setDistortion(lens, fThetaModel(), terms);
  lens.focal = {1 / slope, 1 / slope};
  lens.angle = {};
  return {};
}

/// instant-ngp's focal length then counts the pixels across its unit cube.
static Status readOrthographic(const json &root, StatedLens &lens) {
  Result<Transform> box = readStatedBox(root);
  PHASEC_TRY(box.status());
  // Without `scale`, its own is 0.33.
  double scale =
      root.contains("scale") || root.contains("aabb") || isMitsubas(root)
          ? box->scale
          : 0.33;
  lens.optics = {Projection::Orthographic};
  lens.model = nullptr;
  for (int axis = 0; axis < 2; ++axis) {
    if (auto &focal = lens.focal[axis])
      *focal *= scale;
    if (auto &angle = lens.angle[axis])
      *angle = 2 * std::atan(std::tan(*angle / 2) / scale);
  }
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
  if (lens.optics.projection == Projection::Equirectangular)
    return {};
  if (isSet(keys, "orthographic"))
    return readOrthographic(root, lens);
  return keys.contains("ftheta_p0") || keys.contains("ftheta_p1")
             ? readFTheta(keys, lens)
             : Status();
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

bool isMitsubas(const json &root) {
  return root.contains("from_mitsuba") ? isSet(root, "from_mitsuba")
                                       : root.contains("normal_mts_args");
}

/// instant-ngp takes a pixel at (u, v) at the time A + B u + C v + D t, with t
/// from 0 to 1. This is the mean of that, and 0 without those four numbers.
static Result<double> readMoment(const json &frame, const json &root) {
  const json &owner = frame.contains("rolling_shutter") ? frame : root;
  auto found = owner.find("rolling_shutter");
  if (found == owner.end())
    return 0;
  if (!isRow(*found, 3) && !isRow(*found, 4))
    return error("'rolling_shutter' is not 3 or 4 finite numbers");
  auto terms = found->get<std::vector<double>>();
  return terms[0] + std::reduce(terms.begin() + 1, terms.end()) / 2;
}

static Result<Pose> readMovingPose(const json &frame, const json &root) {
  Result<Pose> start = readMatrix(
      frame, frame.contains("transform_matrix_start") ? "transform_matrix_start"
                                                      : "transform_matrix");
  if (!start.ok() || !frame.contains("transform_matrix_end"))
    return start;
  Result<Pose> end = readMatrix(frame, "transform_matrix_end");
  PHASEC_TRY(end.status());
  Result<double> moment = readMoment(frame, root);
  PHASEC_TRY(moment.status());
  auto mixed = [&](int index) {
    return (1 - *moment) * column(*start, index) +
           *moment * column(*end, index);
  };
  return makePose(unit(mixed(0)), unit(mixed(1)), unit(mixed(2)), mixed(3));
}

Result<Pose> readPose(const json &frame, const json &root) {
  Result<Pose> pose = readMovingPose(frame, root);
  if (!pose.ok() || !isMitsubas(root))
    return pose;
  // Mitsuba's cameras have x to the left, and look down +z.
  return makePose(-1 * column(*pose, 0), column(*pose, 1),
                  -1 * column(*pose, 2), column(*pose, 3));
}

Result<Transform> readStatedBox(const json &root) {
  if (auto corners = root.find("aabb"); corners != root.end()) {
    Box box;
    for (const json &corner : *corners)
      if (corners->size() == 2 && isRow(corner, 3))
        box.include(corner);
    if (!(box.longestSide() > 1e-20))
      return error("'aabb' is not two corners of a box");
    return Transform::around(box);
  }
  Transform transform =
      isMitsubas(root) ? Transform{0.66, {0.165, 0.165, 0.165}} : Transform();
  std::optional<double> scale;
  PHASEC_TRY(readNumber(root, "scale", scale, 0, 1e9));
  transform.scale = scale.value_or(transform.scale);
  if (auto offset = root.find("offset"); offset != root.end()) {
    if (!isRow(*offset, 3) && !isNumber(*offset))
      return error("'offset' is not 1 or 3 finite numbers");
    transform.offset = offset->is_array()
                           ? offset->get<Point>()
                           : offset->get<double>() * Point{1, 1, 1};
  }
  return transform;
}

} // namespace phasec::scene
