// Finding a data set's files, choosing a split, and loading its images.

#include "phasec/Scene/Dataset.h"

#include "Transforms.h"
#include "phasec/Scene/Parallel.h"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include <strings.h>

using namespace phasec::runtime;
namespace fs = std::filesystem;

namespace phasec::scene {

static bool present(const fs::path &path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

static bool isJson(const fs::path &path) {
  return strcasecmp(path.extension().c_str(), ".json") == 0;
}

Result<DataKind> dataKind(const std::string &path) {
  std::error_code problem;
  bool folder = fs::is_directory(path, problem);
  if (problem)
    return error(path, ": ", problem.message());
  return folder || isJson(path) ? DataKind::Posed : DataKind::Image;
}

namespace {

struct PoseFile {
  std::string path;
  /// Whether it holds the frames of both splits.
  bool mixed;
};

} // namespace

static Result<PoseFile> findPoseFile(const fs::path &path, Split split) {
  constexpr const char *train = "transforms_train.json";
  constexpr const char *test = "transforms_test.json";
  bool isFile = isJson(path);
  if (isFile && path.filename() != train && path.filename() != test)
    return PoseFile{path, true};
  fs::path folder = isFile ? path.parent_path() : path;
  if (present(folder / test))
    return PoseFile{folder / (split == Split::Train ? train : test), false};
  for (const char *name : {train, "transforms.json"})
    if (present(folder / name))
      return PoseFile{folder / name, true};
  return error(path.string(), ": there is no ", train,
               " or transforms.json in this folder");
}

/// People delete the blurred images of a capture and leave its pose file alone,
/// so there a missing image is a warning, unless all are missing.
static Status chooseSplit(const std::string &path, Split split,
                          std::vector<Frame> &frames,
                          std::vector<std::string> &warnings) {
  auto lost = [](const Frame &frame) { return !present(frame.imagePath); };
  size_t missing = std::ranges::count_if(frames, lost);
  if (missing > 0 && missing < frames.size()) {
    const Frame &first = *std::ranges::find_if(frames, lost);
    warnings.push_back(error(path, ": skipping ", missing, " of ",
                             frames.size(),
                             " frames whose images are missing, such as frame ",
                             first.index, ": ", first.imagePath)
                           .message());
    std::erase_if(frames, lost);
  }
  std::ranges::sort(frames, {}, [](const Frame &frame) {
    return std::tie(frame.imagePath, frame.index);
  });
  std::vector<Frame> chosen;
  for (size_t i = 0; i < frames.size(); ++i)
    if ((i % holdOutEvery == 0) == (split == Split::HeldOut))
      chosen.push_back(std::move(frames[i]));
  if (chosen.empty())
    return error(path, ": its only frame is held out, so none is left to train "
                       "on");
  frames = std::move(chosen);
  return {};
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

static Status readFrame(const Frame &frame, View &view) {
  PHASEC_TRY(readView(frame.imagePath, view));
  Result<Lens> lens = frame.lens.resolve(view.image.width, view.image.height);
  PHASEC_TRY(lens.status());
  view.camera = {*lens, frame.pose};
  return {};
}

static Result<Dataset> loadPosed(const std::string &path, Split split,
                                 int factor) {
  Result<PoseFile> file = findPoseFile(path, split);
  PHASEC_TRY(file.status());
  Result<Transforms> transforms = readTransforms(file->path);
  PHASEC_TRY(transforms.status());
  Dataset data = {DataKind::Posed, transforms->transform};
  std::vector<Frame> &frames = transforms->frames;
  if (file->mixed)
    PHASEC_TRY(chooseSplit(file->path, split, frames, data.warnings));

  auto inFrame = [&](size_t i, const auto &...cause) {
    return error(file->path, ": frame ", frames[i].index, ": ", cause...);
  };
  data.views.resize(frames.size());
  PHASEC_TRY(parallelFor(frames.size(), [&](size_t i) {
    Status status = readFrame(frames[i], data.views[i]);
    if (i == 0)
      data.fullLens = data.views[i].camera.lens;
    if (status.ok())
      status = shrink(data.views[i], factor);
    return status.ok() ? status : inFrame(i, status.message());
  }));

  const Image &first = data.views[0].image;
  for (size_t i = 1; i < frames.size(); ++i) {
    const Image &image = data.views[i].image;
    if (image.width != first.width || image.height != first.height)
      return inFrame(i, frames[i].imagePath, " is ", image.width, "x",
                     image.height, factor > 1 ? " when downscaled" : "",
                     ", but ", frames[0].imagePath, " is ", first.width, "x",
                     first.height, "; all images must have one size");
  }
  return data;
}

Result<Dataset> loadDataset(const std::string &path, Split split,
                            int downscale) {
  Result<DataKind> kind = dataKind(path);
  PHASEC_TRY(kind.status());
  if (*kind == DataKind::Posed)
    return loadPosed(path, split, downscale);

  Dataset data = {DataKind::Image};
  View &view = data.views.emplace_back();
  PHASEC_TRY(readView(path, view));
  data.fullLens = view.camera.lens;
  if (Status status = shrink(view, downscale); !status.ok())
    return error(path, ": ", status.message());
  return data;
}

} // namespace phasec::scene
