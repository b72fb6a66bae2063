// phasec cameras: what was read of a data set's cameras, as text and a drawing.

#include "Command.h"
#include "Console.h"

#include "phasec/Scene/Parallel.h"
#include "phasec/Train/Drawing.h"
#include "phasec/Train/Outputs.h"

#include <algorithm>
#include <cmath>
#include <iomanip>

using namespace phasec::scene;

namespace phasec::tool {

/// Of the frame's image, or without that, of the size that the files state.
static Result<Lens> lensOf(const Frame &frame) {
  int width = frame.lens.width.value_or(0),
      height = frame.lens.height.value_or(0);
  if (frame.imageExists || !width || !height) {
    Result<Image> image = readImage(frame.imagePath);
    PHASEC_TRY(image.status());
    width = image->width;
    height = image->height;
  }
  if (frame.imageExists && !frame.maskPath.empty())
    PHASEC_TRY(readImage(frame.maskPath).status());
  return frame.lens.resolve(width, height);
}

/// The corner of the unit cube that has this for all its coordinates.
static Point corner(const Transform &transform, double side) {
  return transform.toWorld({side, side, side});
}

/// A pyramid from the camera to its image, `depth` away, in one stroke.
static std::vector<Point> frustum(const Pose &pose, const Lens &lens,
                                  double depth) {
  auto at = [&](double right, double up, double ahead) {
    Point point;
    for (int axis = 0; axis < 3; ++axis) {
      const auto &row = pose[axis];
      point[axis] =
          row[3] + depth * (right * row[0] + up * row[1] - ahead * row[2]) /
                       std::hypot(pose[0][0], pose[1][0], pose[2][0]);
    }
    return point;
  };
  double x = std::min(lens.width / (2 * lens.focal[0]), 1.5);
  double y = std::min(lens.height / (2 * lens.focal[1]), 1.5);
  Point eye = at(0, 0, 0), a = at(-x, y, 1), b = at(x, y, 1), c = at(x, -y, 1),
        d = at(-x, -y, 1);
  return {a, eye, b, c, eye, d, a, b, c, d};
}

/// The cameras and the box, seen along each of the data's axes.
static Status draw(const Capture &capture, std::span<const Lens> lenses,
                   const std::string &path) {
  constexpr double panel = 420, margin = 30;
  Point low = corner(*capture.transform, 0),
        high = corner(*capture.transform, 1);
  Point least = low, most = high;
  std::vector<std::vector<Point>> strokes;
  for (size_t i = 0; i < lenses.size(); ++i) {
    strokes.push_back(frustum(capture.frames[i].pose, lenses[i],
                              0.08 / capture.transform->scale));
    for (const Point &point : strokes.back()) {
      for (int axis = 0; axis < 3; ++axis) {
        least[axis] = std::min(least[axis], point[axis]);
        most[axis] = std::max(most[axis], point[axis]);
      }
    }
  }
  double zoom =
      (panel - 2 * margin) /
      std::max({most[0] - least[0], most[1] - least[1], most[2] - least[2]});

  Drawing drawing(3 * panel, panel + margin);
  double middle = panel / 2;
  for (auto [right, up] : {std::pair(0, 1), {0, 2}, {1, 2}}) {
    auto project = [&](const Point &point) {
      return Drawing::Spot{
          middle + zoom * (point[right] - (least[right] + most[right]) / 2),
          panel / 2 - zoom * (point[up] - (least[up] + most[up]) / 2)};
    };
    Drawing::Spot a = project(low), b = project(high);
    drawing.line(
        std::vector<Drawing::Spot>{a, {a[0], b[1]}, b, {b[0], a[1]}, a},
        "black");
    for (size_t i = 0; i < strokes.size(); ++i) {
      std::vector<Drawing::Spot> spots(strokes[i].size());
      std::ranges::transform(strokes[i], spots.begin(), project);
      drawing.line(spots, capture.frames[i].split == Split::Train
                              ? Drawing::blue
                              : Drawing::red);
    }
    drawing.label({middle, 18},
                  "xyz"[right] + std::string(" right, ") + "xyz"[up] + " up");
    middle += panel;
  }
  drawing.label({0.5 * panel, panel + 15}, "training cameras", "middle",
                Drawing::blue);
  drawing.label({1.5 * panel, panel + 15}, "held-out cameras", "middle",
                Drawing::red);
  drawing.label({2.5 * panel, panel + 15}, "the scene's box");
  return drawing.write(path);
}

static void printJson(const Capture &capture, std::span<const Lens> lenses) {
  std::vector<Report> frames(lenses.size());
  for (size_t i = 0; i < lenses.size(); ++i) {
    const Frame &frame = capture.frames[i];
    const Lens &lens = lenses[i];
    std::vector<double> pose;
    for (const auto &row : frame.pose)
      pose.insert(pose.end(), row.begin(), row.end());
    frames[i]
        .text("image", frame.imagePath)
        .flag("exists", frame.imageExists)
        .text("mask", frame.maskPath)
        .flag("held_out", frame.split == Split::HeldOut)
        .text("lens", lens.optics.name())
        .number("width", lens.width)
        .number("height", lens.height)
        .numbers("focal", lens.focal)
        .numbers("center", lens.center)
        .numbers("radial", lens.optics.radial)
        .numbers("tangential", lens.optics.tangential)
        .number("time", frame.time)
        .numbers("pose", pose);
  }
  Report()
      .text("format", capture.format)
      .flag("placed", capture.placed)
      .numbers("low", corner(*capture.transform, 0))
      .numbers("high", corner(*capture.transform, 1))
      .number("points", capture.landmarks.size())
      .list("frames", frames)
      .print();
}

static std::string spell(Point point) {
  // Georeferenced coordinates have seven digits before the point.
  return error(std::setprecision(length(point) < 1e3 ? 5 : 10), "(", point[0],
               ", ", point[1], ", ", point[2], ")")
      .message();
}

static void printText(const Capture &capture, std::span<const Lens> lenses) {
  std::cout << capture.format << ": " << counted(lenses.size(), "frame") << ", "
            << std::ranges::count(capture.frames, Split::HeldOut, &Frame::split)
            << " held out\nbox: " << spell(corner(*capture.transform, 0))
            << " to " << spell(corner(*capture.transform, 1))
            << (capture.placed ? ", placed from the cameras\n" : "\n");
  if (!capture.landmarks.empty())
    std::cout << counted(capture.landmarks.size(), "point") << " from "
              << capture.landmarkSource << "\n";
  for (size_t i = 0; i < lenses.size(); ++i) {
    const Frame &frame = capture.frames[i];
    const Pose &pose = frame.pose;
    std::cout << frame.imagePath << ": " << lenses[i].width << "x"
              << lenses[i].height << " " << lenses[i].optics.name()
              << ", focal " << fixed(lenses[i].focal[0], 1) << ", at "
              << spell({pose[0][3], pose[1][3], pose[2][3]})
              << (frame.split == Split::HeldOut ? ", held out" : "")
              << (frame.maskPath.empty() ? "" : ", masked")
              << (frame.imageExists ? "\n" : ", missing\n");
  }
}

static Outcome cameras(const Options &options) {
  if (options.data.empty())
    return misuse("--data is missing");
  if (!options.output.empty() && !options.output.ends_with(".svg"))
    return misuse("-o must name an .svg file");
  Result<DataKind> kind = dataKind(options.data);
  PHASEC_TRY(kind.status());
  if (*kind != DataKind::Posed)
    return error(options.data, " is not a folder or a JSON file of poses");
  Result<Capture> capture = readCapture(options.data, options.capture);
  PHASEC_TRY(capture.status());
  for (const std::string &warning : capture->warnings)
    say("phasec: warning: ", warning);
  if (!capture->overlap.empty())
    say("phasec: warning: ", capture->overlap);

  std::vector<Lens> lenses(capture->frames.size());
  PHASEC_TRY(parallelFor(lenses.size(), [&](size_t i) {
    Result<Lens> lens = lensOf(capture->frames[i]);
    if (!lens.ok())
      return error(capture->frames[i].origin, ": ", lens.message());
    lenses[i] = *lens;
    return Status();
  }));
  if (!options.output.empty()) {
    PHASEC_TRY(prepareOutput(options.output));
    PHASEC_TRY(draw(*capture, lenses, options.output));
  }
  (options.json ? printJson : printText)(*capture, lenses);
  return {};
}

Command camerasCommand() {
  return {"cameras",
          "cameras --data PATH [-o PICTURE.svg] [options]",
          "Prints and draws a data set's cameras and the scene's box.",
          {},
          {"data", "format", "images", "masks", "holdout", "output", "json"},
          cameras};
}

} // namespace phasec::tool
