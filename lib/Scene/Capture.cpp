// Choosing a folder's format, and all that follows whichever it is: checking
// the cameras, skipping lost images, splitting and placing.

#include "phasec/Scene/Capture.h"

#include "Lenses.h"
#include "Masks.h"
#include "phasec/Runtime/File.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>

using namespace phasec::runtime;

namespace phasec::scene {
namespace {

struct Format {
  const char *name;
  /// What marks a folder as having it.
  const char *marker;
  std::optional<Path> (*locate)(const Path &folder);
  Result<Capture> (*read)(const Path &located, const Layout &layout);
};

/// A `transforms.json` is made from a reconstruction, so it is the later word.
/// LLFF's poses are too, but have lost the lens's distortion.
constexpr auto formats = std::to_array<Format>({
    {"transforms", "transforms_train.json or transforms.json", locateTransforms,
     readTransforms},
    {"colmap", "sparse/0/cameras.bin", locateColmapBinary, readColmap},
    {"colmap-text", "sparse/0/cameras.txt", locateColmapText, readColmap},
    {"llff", "poses_bounds.npy", locateLlff, readLlff},
    {"nsvf", "intrinsics.txt", locateNsvf, readNsvf},
});

} // namespace

std::vector<std::string> formatNames() {
  std::vector<std::string> names(formats.size());
  std::ranges::transform(formats, names.begin(), &Format::name);
  return names;
}

bool holdsPoses(const Path &folder) {
  return std::ranges::any_of(formats, [&](const Format &format) {
    return format.locate(folder).has_value();
  });
}

/// Whether rounding each side to whole pixels explains the difference in shape.
static bool isReduction(double width, double height, int toWidth,
                        int toHeight) {
  return std::abs(toWidth / width - toHeight / height) < 1 / width + 1 / height;
}

Result<Lens> StatedLens::resolve(int imageWidth, int imageHeight) const {
  if (width && height && !isReduction(*width, *height, imageWidth, imageHeight))
    return error("the image is ", imageWidth, "x", imageHeight,
                 ", but its camera was calibrated at ", *width, "x", *height,
                 isReduction(*height, *width, imageWidth, imageHeight)
                     ? ": the image has been rotated"
                     : "");
  Lens lens = {imageWidth, imageHeight, {}, {}, optics};
  if (optics.projection == Projection::Equirectangular) {
    lens.focal = {imageWidth / (2 * std::numbers::pi),
                  imageHeight / std::numbers::pi};
    lens.center = {imageWidth / 2.0, imageHeight / 2.0};
    return lens;
  }
  std::array<int, 2> size = {imageWidth, imageHeight};
  std::array<double, 2> scale = {width ? imageWidth / *width : 1.0 / reduction};
  scale[1] = height ? imageHeight / *height : scale[0];
  for (int axis = 0; axis < 2; ++axis) {
    if (focal[axis])
      lens.focal[axis] = *focal[axis] * scale[axis];
    else if (angle[axis])
      lens.focal[axis] = size[axis] / (2 * std::tan(*angle[axis] / 2));
    lens.center[axis] =
        center[axis] ? *center[axis] * scale[axis] : size[axis] / 2.0;
  }
  for (int axis = 0; axis < 2; ++axis)
    if (lens.focal[axis] == 0)
      lens.focal[axis] = lens.focal[1 - axis] * (scale[axis] / scale[1 - axis]);
  if (lens.focal[0] == 0)
    return error("there is no 'camera_angle_x' or 'fl_x'");
  return model ? fitOptics(*this, lens) : lens;
}

Status checkPose(const Pose &p) {
  for (const auto &row : p)
    for (double value : row)
      if (!(std::abs(value) < 1e30))
        return error("its pose holds ", value);
  double determinant = p[0][0] * (p[1][1] * p[2][2] - p[1][2] * p[2][1]) -
                       p[0][1] * (p[1][0] * p[2][2] - p[1][2] * p[2][0]) +
                       p[0][2] * (p[1][0] * p[2][1] - p[1][1] * p[2][0]);
  double most = 1;
  for (int axis = 0; axis < 3; ++axis)
    most *= std::hypot(p[0][axis], p[1][axis], p[2][axis]);
  if (std::abs(determinant) <= 1e-3 * most)
    return error("the rotation of its pose is singular");
  return {};
}

static Status checkLens(const StatedLens &lens) {
  constexpr double most = 1e7;
  for (auto size : {lens.width, lens.height})
    if (size && !(*size >= 1 && *size < most))
      return error("its camera claims an image side of ", *size, " pixels");
  for (auto focal : lens.focal)
    if (focal && !(*focal > 0 && *focal < most))
      return error("its camera's focal length is ", *focal);
  for (auto center : lens.center)
    if (center && !(std::abs(*center) < most))
      return error("its camera's principal point is at ", *center);
  for (float term : pack(lens.optics))
    if (!std::isfinite(term))
      return error("its camera's distortion holds ", term);
  for (double term : lens.terms)
    if (!(std::abs(term) < 1e30))
      return error("its camera's distortion holds ", term);
  return {};
}

/// A folder whose images other frames name is no stand-in for a missing one.
static void refuseBorrowedImages(Capture &capture) {
  std::set<Path> named;
  for (const Frame &frame : capture.frames)
    if (frame.statedPath.empty())
      named.insert(frame.imagePath);
  for (Frame &frame : capture.frames)
    if (!frame.statedPath.empty() && named.contains(frame.imagePath)) {
      frame.imagePath = frame.statedPath;
      frame.imageExists = false;
    }
}

/// People delete the blurred images of a capture and leave its poses alone.
static void skipLostFrames(Capture &capture) {
  constexpr size_t mostNamed = 24;
  auto lost = [](const Frame &frame) {
    return !frame.imageExists && frame.split == Split::Train;
  };
  size_t missing = 0, kept = 0;
  std::string names;
  for (const Frame &frame : capture.frames) {
    kept += frame.imageExists && frame.split == Split::Train;
    if (lost(frame) && ++missing <= mostNamed)
      names += " " + Path(frame.imagePath).filename().string();
  }
  if (!missing || !kept)
    return;
  capture.warnings.push_back(error(capture.source, ": skipping ", missing,
                                   " of ", missing + kept,
                                   " frames whose images are missing:", names,
                                   missing > mostNamed ? " ..." : "")
                                 .message());
  std::erase_if(capture.frames, lost);
}

/// Frames that share an image share a split.
static void holdOut(Capture &capture, int every) {
  capture.namesSplits = false;
  std::ranges::sort(capture.frames, {}, [](const Frame &frame) {
    return std::tie(frame.imagePath, frame.origin);
  });
  size_t image = 0;
  for (size_t i = 0; i < capture.frames.size(); ++i) {
    image +=
        i && capture.frames[i].imagePath != capture.frames[i - 1].imagePath;
    capture.frames[i].split =
        every && image % every == 0 ? Split::HeldOut : Split::Train;
  }
}

static bool haveEqualBytes(const std::string &a, const std::string &b) {
  Result<std::string> first = readFile(a), second = readFile(b);
  return first.ok() && second.ok() && *first == *second;
}

/// The held-out frames whose image is trained on, or is a copy of one from the
/// same pose.
static std::vector<const Frame *> findRepeats(const Capture &capture) {
  auto fileOf = [](const Frame &frame) {
    std::error_code absent;
    Path file = std::filesystem::canonical(frame.imagePath, absent);
    return absent ? Path(frame.imagePath) : file;
  };
  std::set<Path> files;
  std::map<std::pair<Pose, double>, const Frame *> poses;
  for (const Frame &frame : capture.frames)
    if (frame.split == Split::Train) {
      files.insert(fileOf(frame));
      poses[{frame.pose, frame.time}] = &frame;
    }
  std::vector<const Frame *> repeats;
  for (const Frame &frame : capture.frames) {
    auto twin = poses.find({frame.pose, frame.time});
    if (frame.split == Split::HeldOut &&
        (files.contains(fileOf(frame)) ||
         (twin != poses.end() &&
          haveEqualBytes(frame.imagePath, twin->second->imagePath))))
      repeats.push_back(&frame);
  }
  return repeats;
}

static void split(Capture &capture, std::optional<int> every) {
  std::vector<const Frame *> repeats;
  if (capture.namesSplits)
    repeats = findRepeats(capture);
  if (every) {
    std::vector<Frame> distinct;
    std::ranges::copy_if(capture.frames, std::back_inserter(distinct),
                         [&](const Frame &frame) {
                           return !std::ranges::binary_search(repeats, &frame);
                         });
    capture.frames = std::move(distinct);
  } else if (!repeats.empty()) {
    capture.overlap =
        error(repeats[0]->origin, ": ", repeats[0]->imagePath,
              " is a test frame and a training frame too",
              repeats.size() > 1
                  ? error(", like ", repeats.size() - 1, " more").message()
                  : "",
              ", so it cannot be scored; remove it from one list, or split "
              "afresh by --holdout 8")
            .message();
  }
  if (every || !capture.namesSplits)
    holdOut(capture, every.value_or(holdOutEvery));
}

/// The median depth of the points, each from one of the cameras in turn.
static std::optional<double> medianDepth(std::span<const Landmark> points,
                                         std::span<const Frame> frames) {
  std::vector<double> depths;
  for (size_t i = 0; i < points.size(); ++i) {
    const Pose &pose = frames[i % frames.size()].pose;
    if (double depth =
            dot(column(pose, 3) - points[i].position, column(pose, 2));
        depth > 0)
      depths.push_back(depth);
  }
  if (depths.empty())
    return std::nullopt;
  auto middle = depths.begin() + depths.size() / 2;
  std::ranges::nth_element(depths, middle);
  return *middle;
}

static void placeScene(Capture &capture) {
  std::erase_if(capture.landmarks, [](const Landmark &point) {
    return !(length(point.position) < 1e30);
  });
  if (!capture.depth)
    capture.depth = medianDepth(capture.landmarks, capture.frames);
  std::vector<Pose> poses(capture.frames.size());
  std::ranges::transform(capture.frames, poses.begin(), &Frame::pose);
  capture.placed = !capture.transform;
  if (capture.placed)
    capture.transform = place(poses, capture.depth);
  Box eyes;
  for (const Pose &pose : poses)
    eyes.include(column(pose, 3));
  if (poses.size() > 2 && eyes.longestSide() * capture.transform->scale < 1e-6)
    capture.warnings.push_back(
        capture.source +
        ": all cameras are at one place, so no depth can be learned");
}

static Status complete(Capture &capture, const CaptureOptions &options) {
  if (capture.frames.empty())
    return error(capture.source, ": there are no frames");
  for (const Frame &frame : capture.frames)
    for (const Status &status : {checkPose(frame.pose), checkLens(frame.lens)})
      if (!status.ok())
        return error(frame.origin, ": ", status.message());
  if (capture.landmarks.empty())
    PHASEC_TRY(findPlyPoints(capture.folder, capture));
  refuseBorrowedImages(capture);
  PHASEC_TRY(findMasks(capture, options.masks));
  skipLostFrames(capture);
  split(capture, options.holdOut);
  placeScene(capture);
  return {};
}

static Result<Capture> readFolder(const Layout &layout,
                                  const std::string &name) {
  const Path &folder = layout.folder;
  const Format *chosen = nullptr;
  std::string others, markers;
  for (const Format &format : formats) {
    bool allowed = name.empty() || name == format.name;
    if (allowed)
      markers += (markers.empty() ? "" : ", ") + std::string(format.marker);
    if (!format.locate(folder))
      continue;
    if (allowed && !chosen)
      chosen = &format;
    else
      others += (others.empty() ? "" : " or ") + std::string(format.name);
  }
  if (!chosen)
    return error(folder.string(), ": there is no ", markers, " in this folder",
                 name.empty()
                     ? "; photographs need their cameras, which COLMAP can find"
                     : "");
  Result<Capture> capture = chosen->read(*chosen->locate(folder), layout);
  if (capture.ok() && capture->folder.empty())
    capture->folder = folder;
  if (capture.ok() && name.empty() && !others.empty())
    capture->warnings.push_back(
        error(folder.string(), " holds several formats: using ", chosen->name,
              "; --format can choose ", others)
            .message());
  return capture;
}

Result<Capture> readCapture(const std::string &path,
                            const CaptureOptions &options) {
  if (std::error_code absent;
      !options.images.empty() &&
      !std::filesystem::is_directory(options.images, absent))
    return error("--images names ", options.images, ", which is not a folder");
  Result<Capture> capture =
      isJson(path)
          ? readTransforms(path, {Path(path).parent_path(), options.images})
          : readFolder({path, options.images}, options.format);
  PHASEC_TRY(capture.status());
  PHASEC_TRY(complete(*capture, options));
  return capture;
}

} // namespace phasec::scene
