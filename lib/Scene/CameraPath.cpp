// Cameras to draw, from files that have no images.

#include "Json.h"

#include <numbers>

using namespace phasec::runtime;

namespace phasec::scene {

/// nerfstudio's `fov` is vertical, and in degrees.
static Status readViewersLens(const json &camera, const json &root,
                              StatedLens &lens) {
  PHASEC_TRY(readNumber(root, "render_width", lens.width, 0, 1e7));
  PHASEC_TRY(readNumber(root, "render_height", lens.height, 0, 1e7));
  auto named = root.find("camera_type");
  std::string type = named != root.end() && named->is_string() ? folded(*named)
                                                               : "perspective";
  if (type != "perspective" && type != "fisheye" && type != "equirectangular")
    return error("the 'camera_type' ", type.substr(0, 40), " is not supported");
  lens.optics.projection = type == "perspective" ? Projection::Perspective
                           : type == "fisheye"   ? Projection::Fisheye
                                                 : Projection::Equirectangular;
  if (type != "equirectangular")
    PHASEC_TRY(readNumber(camera, "fov", lens.angle[1], 0, 180));
  if (lens.angle[1])
    *lens.angle[1] *= std::numbers::pi / 180;
  return {};
}

/// `usual` has what the lens leaves out.
static Result<Lens> completeLens(StatedLens stated, const Lens &usual) {
  if (!stated.focal[0] && !stated.focal[1] && !stated.angle[0] &&
      !stated.angle[1])
    stated.angle[0] = usual.angle();
  int width = std::lround(stated.width.value_or(usual.width)),
      height = std::lround(stated.height.value_or(usual.height));
  PHASEC_TRY(checkSize(width, height));
  return stated.resolve(width, height);
}

static Result<Camera> readPathCamera(const json &object, const json &root,
                                     const Lens &usual) {
  bool isViewers = root.contains("camera_path");
  Result<Pose> pose = isViewers ? readMatrix(object, "camera_to_world")
                                : readPose(object, root);
  PHASEC_TRY(pose.status());
  PHASEC_TRY(checkPose(*pose));
  std::optional<double> time;
  PHASEC_TRY(readNumber(object, isViewers ? "render_time" : "time", time));
  StatedLens stated;
  PHASEC_TRY((isViewers ? readViewersLens : readLens)(object, root, stated));
  Result<Lens> lens = completeLens(stated, usual);
  PHASEC_TRY(lens.status());
  return Camera{*lens, *pose, time.value_or(0)};
}

static void resizeLens(Lens &lens, int width, int height) {
  double across = 1.0 * width / lens.width,
         down = lens.optics.projection == Projection::Equirectangular
                    ? 1.0 * height / lens.height
                    : across;
  lens = {width,
          height,
          {across * lens.focal[0], down * lens.focal[1]},
          {across * lens.center[0],
           height / 2.0 + down * (lens.center[1] - lens.height / 2.0)},
          lens.optics};
}

static Result<std::vector<Camera>> readJsonCameras(const std::string &path,
                                                   const Lens &lens) {
  Result<json> root = readJson(path);
  PHASEC_TRY(root.status());
  auto list =
      root->find(root->contains("camera_path") ? "camera_path" : "frames");
  if (list == root->end() || !list->is_array() || list->empty())
    return error(path, ": there is no list of 'frames' and no 'camera_path'");
  std::vector<Camera> cameras;
  for (const json &object : *list) {
    Result<Camera> camera = readPathCamera(object, *root, lens);
    if (!camera.ok())
      return error(path, ": frame ", cameras.size(), ": ", camera.message());
    cameras.push_back(*camera);
  }
  return cameras;
}

/// In the order of their images' names.
static Result<std::vector<Camera>>
readCapturedCameras(const std::string &folder, const Lens &usual) {
  Result<Capture> capture =
      readCapture(folder, {.masks = "none", .holdOut = 0});
  PHASEC_TRY(capture.status());
  std::vector<Camera> cameras;
  for (const Frame &frame : capture->frames) {
    Result<Lens> lens = completeLens(frame.lens, usual);
    if (!lens.ok())
      return error(frame.origin, ": ", lens.message());
    cameras.push_back({*lens, frame.pose, frame.time});
  }
  return cameras;
}

Result<std::vector<Camera>>
readCameraPath(const std::string &path, const Lens &lens,
               std::optional<std::array<int, 2>> size) {
  std::error_code absent;
  auto cameras = std::filesystem::is_directory(path, absent)
                     ? readCapturedCameras(path, lens)
                     : readJsonCameras(path, lens);
  if (cameras.ok() && size)
    for (Camera &camera : *cameras)
      resizeLens(camera.lens, (*size)[0], (*size)[1]);
  return cameras;
}

bool isNerfstudiosPath(const std::string &path) {
  Result<json> root = readJson(path);
  return root.ok() && root->contains("camera_path");
}

void fromNerfstudio(const Capture &capture, std::span<Camera> cameras) {
  // It centres the cameras, turns their mean up to z, and scales them into ±1.
  Point center = {}, up = {};
  for (const Frame &frame : capture.frames) {
    center = center + 1.0 / capture.frames.size() * column(frame.pose, 3);
    up = up + column(frame.pose, 1);
  }
  Matrix turn = rotationOf(turnBetween(unit(up), {0, 0, 1})),
         back = transposed(turn);
  double reach = 0;
  for (const Frame &frame : capture.frames)
    for (double coordinate : turn *(column(frame.pose, 3) - center))
      reach = std::max(reach, std::abs(coordinate));
  for (Camera &camera : cameras) {
    auto turned = [&](int index) { return back * column(camera.pose, index); };
    camera.pose =
        makePose(turned(0), turned(1), turned(2), center + reach * turned(3));
  }
}

} // namespace phasec::scene
