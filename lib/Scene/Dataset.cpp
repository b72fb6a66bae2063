// Loading the images of one split of a data set.

#include "phasec/Scene/Dataset.h"

#include "Codecs.h"
#include "Extras.h"
#include "Lenses.h"
#include "Masks.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <utility>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

Result<DataKind> dataKind(const std::string &path) {
  std::error_code problem;
  bool folder = fs::is_directory(path, problem);
  if (problem)
    return error(path, ": ", problem.message());
  if (folder || isJson(path))
    return DataKind::Posed;
  if (!isImage(path) && fs::is_regular_file(path, problem))
    PHASEC_TRY(checkIsImage(path));
  return DataKind::Image;
}

static Status shrink(View &view, int factor) {
  if (factor > std::min(view.image.width, view.image.height))
    return error("an image of ", view.image.width, "x", view.image.height,
                 " cannot be downscaled by ", factor);
  if (factor > 1)
    view.image = downscale(view.image, factor);
  view.camera.lens = view.camera.lens.downscaled(factor);
  return {};
}

static Status readView(const std::string &path, View &view,
                       bool floatsAreStraight = false) {
  Result<Image> image = readImage(path, floatsAreStraight);
  PHASEC_TRY(image.status());
  view.path = path;
  view.name = fs::path(path).stem();
  view.camera.lens = {image->width, image->height};
  view.image = std::move(*image);
  return {};
}

/// A pixel of the result counts only if all of the mask that covers it does. It
/// is that of an image of this size, downscaled.
static Mask resized(const Mask &mask, int width, int height, int factor) {
  auto span = [&](int64_t at, int64_t size, int64_t maskSize) {
    return std::pair(at * factor * maskSize / size,
                     ((at + 1) * factor * maskSize + size - 1) / size);
  };
  Mask result(width / factor, height / factor);
  for (int y = 0; y < result.height; ++y) {
    auto [top, bottom] = span(y, height, mask.height);
    for (int x = 0; x < result.width; ++x) {
      auto [left, right] = span(x, width, mask.width);
      bool counts = true;
      for (int j = top; j < bottom; ++j)
        for (int i = left; i < right; ++i)
          counts &= mask.at(i, j);
      result.at(x, y) = counts;
    }
  }
  return result;
}

static void ignorePixel(View &view, int x, int y) {
  if (view.mask.pixels.empty()) {
    view.mask = Mask(view.image.width, view.image.height);
    std::ranges::fill(view.mask.pixels, 1);
  }
  view.mask.at(x, y) = 0;
}

static Status applyMasks(const Frame &frame, View &view) {
  int width = view.image.width, height = view.image.height;
  if (!frame.maskPath.empty()) {
    Result<Mask> mask = readMask(frame);
    PHASEC_TRY(mask.status());
    if (!StatedLens{mask->width, mask->height, {1}}.resolve(width, height).ok())
      return error("the mask ", frame.maskPath, " is ", mask->width, "x",
                   mask->height, ", and its image ", width, "x", height);
    view.mask = resized(*mask, width, height, 1);
  }
  if (!frame.lens.cropRadius)
    return {};
  double radius = *frame.lens.cropRadius * width /
                  frame.lens.width.value_or(width * frame.lens.reduction);
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      if (std::hypot(x + 0.5 - width / 2.0, y + 0.5 - height / 2.0) > radius)
        ignorePixel(view, x, y);
  return {};
}

/// instant-ngp's other ways to give an image its alpha. It takes a file of
/// alpha to be sRGB.
static Status applyAlpha(const Capture &capture, const Frame &frame,
                         Image &image) {
  if (!capture.whiteIsClear && !capture.blackIsClear &&
      frame.alphaPath.empty() && frame.maskPath != frame.imagePath)
    return {};
  Result<Image> alpha =
      frame.alphaPath.empty() ? Image() : readStoredImage(frame.alphaPath);
  PHASEC_TRY(alpha.status());
  if (alpha->size() &&
      (alpha->width != image.width || alpha->height != image.height))
    return error(frame.alphaPath, " does not have the size of its image");
  for (size_t i = 0; i < image.size(); ++i) {
    auto [r, g, b, a] = image.get(i);
    bool clear =
        r == g && g == b &&
        ((capture.whiteIsClear && r == 1) || (capture.blackIsClear && r == 0));
    // An alpha that serves as the mask is used up.
    a = frame.maskPath == frame.imagePath ? 1
        : alpha->size()                   ? toLinear(alpha->get(i)[0])
                                          : a;
    image.set(i, {r, g, b, clear ? 0 : a});
  }
  return {};
}

/// Catmull-Rom interpolation. A pixel is ignored if it comes from outside the
/// image, or from an ignored one.
static void resample(View &view, const Raster<std::array<float, 2>> &warp) {
  auto weight = [](float gap) {
    gap = std::abs(gap);
    return gap < 1 ? 1 + gap * gap * (1.5f * gap - 2.5f)
                   : 2 + gap * (gap * (2.5f - gap / 2) - 4);
  };
  Image from = view.image;
  Mask kept = std::exchange(view.mask, {});
  for (int y = 0; y < from.height; ++y)
    for (int x = 0; x < from.width; ++x) {
      auto [u, v] = warp.at(x, y);
      bool counts = u >= 0 && v >= 0 && u <= from.width && v <= from.height;
      Rgba sum = {};
      for (int tap = 0; tap < 16 && counts; ++tap) {
        int i = std::floor(u - 1.5f) + tap % 4,
            j = std::floor(v - 1.5f) + (tap >> 2);
        size_t at = size_t(std::clamp(j, 0, from.height - 1)) * from.width +
                    std::clamp(i, 0, from.width - 1);
        counts = kept.pixels.empty() || kept.pixels[at];
        Rgba pixel = from.get(at);
        for (int c = 0; c < 4; ++c)
          sum[c] += weight(i + 0.5f - u) * weight(j + 0.5f - v) * pixel[c];
      }
      view.image.set(size_t(y) * from.width + x, sum);
      if (!counts)
        ignorePixel(view, x, y);
    }
}

/// Gives the lens before downscaling.
static Result<Lens> readFrame(const Capture &capture, const Frame &frame,
                              int factor, std::span<const Extra> extras,
                              View &view) {
  PHASEC_TRY(readView(frame.imagePath, view, capture.floatsAreStraight));
  Result<Lens> lens = frame.lens.resolve(view.image.width, view.image.height);
  if (!lens.ok())
    return error(frame.imagePath, ": ", lens.message());
  view.camera = {*lens, frame.pose, frame.time};
  PHASEC_TRY(applyMasks(frame, view));
  PHASEC_TRY(applyAlpha(capture, frame, view.image));
  auto warp = findWarp(frame.lens, *lens);
  if (!warp.pixels.empty())
    resample(view, warp);
  PHASEC_TRY(shrink(view, factor));
  if (!view.mask.pixels.empty() && factor > 1)
    view.mask = resized(view.mask, lens->width, lens->height, factor);
  auto source = [&](int x, int y) {
    Spot spot = {(x + 0.5) * factor, (y + 0.5) * factor};
    if (!warp.pixels.empty())
      std::ranges::copy(warp.at(int(spot[0]), int(spot[1])), spot.begin());
    return Spot{spot[0] / lens->width, spot[1] / lens->height};
  };
  PHASEC_TRY(readExtras(frame, extras, capture.depthUnit, source, view));
  return lens;
}

/// A lens that states no size is taken to be for most of the images that have
/// it.
static Status refuseRotated(const std::vector<Frame> &frames,
                            const std::vector<Lens> &lenses) {
  auto kindOf = [&](size_t i, int width, int height) {
    const StatedLens &stated = frames[i].lens;
    return std::tuple(stated.focal, stated.angle, stated.center, width, height);
  };
  std::map<decltype(kindOf(0, 0, 0)), size_t> counts;
  for (size_t i = 0; i < frames.size(); ++i)
    ++counts[kindOf(i, lenses[i].width, lenses[i].height)];
  for (size_t i = 0; i < frames.size(); ++i) {
    int width = lenses[i].width, height = lenses[i].height;
    size_t others = counts[kindOf(i, height, width)];
    if (!(frames[i].lens.width && frames[i].lens.height) &&
        others > counts[kindOf(i, width, height)])
      return error(
          frames[i].origin, ": ", frames[i].imagePath, ": the image is ", width,
          "x", height, ", but ", others, " with the same lens are ", height,
          "x", width,
          ": the image has been rotated, or needs its own 'w' and 'h'");
  }
  return {};
}

/// Gives all images the deepest sample that any has, and notes one deeper than
/// a byte.
static void matchSamples(Dataset &data) {
  Sample deepest = Sample::Byte;
  for (const View &view : data.views)
    deepest = std::max(deepest, view.image.sample());
  float brightest = 0;
  for (View &view : data.views) {
    view.image = convert(std::move(view.image), deepest);
    for (size_t i = 0; i < view.image.size() && deepest == Sample::Float; ++i)
      brightest = std::max(brightest, std::ranges::max(view.image.get(i)));
  }
  if (deepest == Sample::Word)
    data.notes.emplace_back("16 bits a channel");
  else if (deepest == Sample::Float)
    data.notes.push_back(error("floats, which reach ", std::setprecision(3),
                               brightest, " in sRGB")
                             .message());
}

static void noteSources(const Capture &capture, std::span<const Frame> frames,
                        Split split, Dataset &data) {
  auto masked = std::ranges::count_if(frames, std::not_fn(&std::string::empty),
                                      &Frame::maskPath);
  if (masked)
    data.notes.push_back(
        error("masks for ", masked, " of the ", frames.size(),
              " images, such as ",
              std::ranges::find_if_not(frames, &std::string::empty,
                                       &Frame::maskPath)
                  ->maskPath)
            .message());
  if (auto frame = std::ranges::find_if(
          frames, [](const Frame &each) { return each.lens.model; });
      frame != frames.end())
    data.notes.push_back(error("the ", frame->lens.model->name,
                               " lens is fitted by a simpler one, and images "
                               "are resampled where they differ")
                             .message());
  if (split == Split::Train && !data.landmarks.empty())
    data.notes.push_back(
        error(data.landmarks.size(),
              data.landmarks.size() > 1 ? " points from " : " point from ",
              capture.landmarkSource)
            .message());
  for (const Extra &extra : data.extras)
    data.notes.push_back(
        error("'", extra.name, "' for each ",
              extra.isPerPixel ? "pixel" : "frame", " of ",
              std::ranges::count_if(frames,
                                    [&](const Frame &frame) {
                                      return frame.attachments.contains(
                                          extra.name);
                                    }),
              " images")
            .message());
}

/// What a data set knows of all frames, whichever its split.
static Dataset outline(Capture &capture) {
  Dataset data = {DataKind::Posed, *capture.transform};
  data.format = capture.format;
  data.warnings = capture.warnings;
  data.landmarks = std::move(capture.landmarks);
  std::multimap<std::string, Pose> ordered;
  for (const Frame &frame : capture.frames) {
    if (capture.placed)
      ordered.emplace(frame.imagePath, frame.pose);
    if (!capture.namesSplits && frame.split == Split::HeldOut)
      data.heldOutNames += Path(frame.imagePath).stem().string() + "/";
  }
  for (const auto &entry : ordered)
    data.path.push_back(entry.second);
  return data;
}

static Result<Dataset> loadPosed(const std::string &path, Split split,
                                 int factor, const CaptureOptions &options,
                                 std::span<const std::string> extras,
                                 size_t mostViews) {
  Result<Capture> capture = readCapture(path, options);
  PHASEC_TRY(capture.status());
  Dataset data = outline(*capture);
  if (const Frame &first = capture->frames[0];
      std::ranges::none_of(capture->frames, &Frame::imageExists))
    return error(first.origin, ": cannot read '", first.imagePath,
                 "': it is missing, like the images of all frames; --images "
                 "names their folder",
                 split == Split::HeldOut ? ", and render --path needs none"
                                         : "");
  if (!capture->overlap.empty() && split == Split::HeldOut)
    return error(capture->overlap);
  if (!capture->overlap.empty())
    data.warnings.push_back(capture->overlap);
  for (const std::string &name : extras)
    PHASEC_TRY(findExtra(*capture, name));
  std::vector<Frame> &frames = capture->frames;
  if (options.holdOut == 0)
    data.heldOutNames = noneHeldOut;
  else
    std::erase_if(frames,
                  [&](const Frame &frame) { return frame.split != split; });
  if (frames.empty())
    return error(capture->source, split == Split::Train
                                      ? ": every frame is held out, so none is "
                                        "left to train on; see --holdout"
                                      : ": no frame is held out");
  frames = spreadOver(frames, mostViews);
  for (const std::string &name : extras) {
    Result<std::optional<Extra>> extra = describeExtra(frames, name);
    PHASEC_TRY(extra.status());
    if (*extra)
      data.extras.push_back(**extra);
  }

  data.views.resize(frames.size());
  std::vector<Lens> lenses(frames.size());
  PHASEC_TRY(parallelFor(frames.size(), [&](size_t i) {
    Result<Lens> lens =
        readFrame(*capture, frames[i], factor, data.extras, data.views[i]);
    if (!lens.ok())
      return error(frames[i].origin, ": ", lens.message());
    lenses[i] = *lens;
    return Status();
  }));
  PHASEC_TRY(refuseRotated(frames, lenses));
  data.fullLens = lenses[0];
  // New views are in perspective, and show as much from a cube's side away.
  if (lenses[0].optics.projection == Projection::Orthographic)
    data.fullLens = Lens::withAngle(
        lenses[0].width, lenses[0].height,
        2 * std::atan(std::tan(lenses[0].angle() / 2) * data.transform.scale));
  matchSamples(data);
  noteSources(*capture, frames, split, data);
  return data;
}

Result<Dataset> loadDataset(const std::string &path, Split split, int downscale,
                            const CaptureOptions &options,
                            std::span<const std::string> extras,
                            size_t mostViews) {
  Result<DataKind> kind = dataKind(path);
  PHASEC_TRY(kind.status());
  if (*kind == DataKind::Posed)
    return loadPosed(path, split, downscale, options, extras, mostViews);

  Dataset data = {DataKind::Image};
  View &view = data.views.emplace_back();
  PHASEC_TRY(readView(path, view));
  data.fullLens = view.camera.lens;
  if (Status status = shrink(view, downscale); !status.ok())
    return error(path, ": ", status.message());
  matchSamples(data);
  return data;
}

} // namespace phasec::scene
