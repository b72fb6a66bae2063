// Loading the images of one split of a data set.

#include "phasec/Scene/Dataset.h"

#include "Formats.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <filesystem>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

Result<DataKind> dataKind(const std::string &path) {
  std::error_code problem;
  bool folder = fs::is_directory(path, problem);
  if (problem)
    return error(path, ": ", problem.message());
  return folder || isJson(path) ? DataKind::Posed : DataKind::Image;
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

static Status readView(const std::string &path, View &view) {
  Result<Image> image = readImage(path);
  PHASEC_TRY(image.status());
  view.path = path;
  view.name = fs::path(path).stem();
  view.camera.lens = {image->width, image->height};
  view.image = std::move(*image);
  return {};
}

/// A pixel of the view counts only if all of the mask that covers it does.
static Status readMask(const Frame &frame, const Lens &full, int factor,
                       View &view) {
  Result<Image> image = readImage(frame.maskPath);
  PHASEC_TRY(image.status());
  if (!StatedLens{image->width, image->height, {1}}
           .resolve(full.width, full.height)
           .ok())
    return error("the mask ", frame.maskPath, " is ", image->width, "x",
                 image->height, ", and its image ", full.width, "x",
                 full.height);
  auto span = [&](int64_t at, int64_t size, int64_t maskSize) {
    return std::pair(at * factor * maskSize / size,
                     ((at + 1) * factor * maskSize + size - 1) / size);
  };
  view.mask = Mask(view.image.width, view.image.height);
  for (int y = 0; y < view.mask.height; ++y) {
    auto [top, bottom] = span(y, full.height, image->height);
    for (int x = 0; x < view.mask.width; ++x) {
      auto [left, right] = span(x, full.width, image->width);
      bool counts = true;
      for (int j = top; j < bottom; ++j)
        for (int i = left; i < right; ++i) {
          auto [red, green, blue, alpha] = image->at(i, j);
          counts &= (red || green || blue) == frame.blackIgnores;
        }
      view.mask.at(x, y) = counts;
    }
  }
  return {};
}

/// Gives the lens before downscaling.
static Result<Lens> readFrame(const Frame &frame, int factor, View &view) {
  PHASEC_TRY(readView(frame.imagePath, view));
  Result<Lens> lens = frame.lens.resolve(view.image.width, view.image.height);
  if (!lens.ok())
    return error(frame.imagePath, ": ", lens.message());
  view.camera = {*lens, frame.pose, frame.time};
  PHASEC_TRY(shrink(view, factor));
  if (!frame.maskPath.empty())
    PHASEC_TRY(readMask(frame, *lens, factor, view));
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

static Result<Dataset> loadPosed(const std::string &path, Split split,
                                 int factor, const std::string &format) {
  Result<Capture> capture = readCapture(path, format);
  PHASEC_TRY(capture.status());
  Dataset data = {DataKind::Posed, *capture->transform};
  data.format = capture->format;
  data.warnings = capture->warnings;
  data.landmarks = std::move(capture->landmarks);
  std::vector<Frame> frames = capture->frames;
  if (capture->placed) {
    std::ranges::sort(capture->frames, {}, &Frame::imagePath);
    for (const Frame &frame : capture->frames)
      data.path.push_back(frame.pose);
  }
  for (const Frame &frame : frames)
    if (!capture->namesSplits && frame.split == Split::HeldOut)
      data.heldOutNames += Path(frame.imagePath).stem().string() + "/";
  std::erase_if(frames,
                [&](const Frame &frame) { return frame.split != split; });
  if (frames.empty())
    return error(capture->source,
                 split == Split::Train
                     ? ": every frame is held out, so none is left to train on"
                     : ": no frame is held out");

  data.views.resize(frames.size());
  std::vector<Lens> lenses(frames.size());
  PHASEC_TRY(parallelFor(frames.size(), [&](size_t i) {
    Result<Lens> lens = readFrame(frames[i], factor, data.views[i]);
    if (!lens.ok())
      return error(frames[i].origin, ": ", lens.message());
    lenses[i] = *lens;
    return Status();
  }));
  PHASEC_TRY(refuseRotated(frames, lenses));
  data.fullLens = lenses[0];
  return data;
}

Result<Dataset> loadDataset(const std::string &path, Split split, int downscale,
                            const std::string &format) {
  Result<DataKind> kind = dataKind(path);
  PHASEC_TRY(kind.status());
  if (*kind == DataKind::Posed)
    return loadPosed(path, split, downscale, format);

  Dataset data = {DataKind::Image};
  View &view = data.views.emplace_back();
  PHASEC_TRY(readView(path, view));
  data.fullLens = view.camera.lens;
  if (Status status = shrink(view, downscale); !status.ok())
    return error(path, ": ", status.message());
  return data;
}

} // namespace phasec::scene
