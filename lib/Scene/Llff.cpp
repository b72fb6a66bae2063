// LLFF's `poses_bounds.npy`: a row of 17 numbers for each image.

#include "Formats.h"

#include "phasec/Runtime/Npy.h"

using namespace phasec::runtime;

namespace phasec::scene {

std::optional<Path> locateLlff(const Path &folder) {
  return existing(folder / "poses_bounds.npy");
}

Result<Capture> readLlff(const Path &file, const Layout &layout) {
  constexpr int64_t columns = 17;
  Capture capture = {"LLFF", file};
  Result<Array> array = readNpy(file);
  if (array.ok())
    array = convert(*array, DataType::F64);
  PHASEC_TRY(array.status());
  if (array->shape.size() != 2 || array->shape[1] != columns)
    return error(capture.source, ": it holds ",
                 describe(array->type, array->shape), ", and not rows of ",
                 columns, " numbers");

  // Only the order pairs poses with images, so none may be missing.
  Path imageFolder = layout.findImages().value_or(layout.folder / "images");
  std::vector<Path> images = listImages(imageFolder);
  if (int64_t(images.size()) != array->shape[0])
    return error(capture.source, ": it has ", array->shape[0], " poses, but ",
                 imageFolder.string(), " has ", images.size(), " images");

  double disparity = 0;
  for (size_t i = 0; i < images.size(); ++i) {
    // A 3x5 block whose columns are down, right, back, the position, and the
    // height, width and focal length. Then the nearest and farthest depths.
    auto row = array->as<double>().subspan(i * columns, columns);
    Frame frame = {
        error(capture.source, ": row ", i, ", ", images[i].filename().string())
            .message(),
        images[i], true};
    for (int axis = 0; axis < 3; ++axis) {
      auto from = row.subspan(5 * axis);
      frame.pose[axis] = {from[1], -from[0], from[2], from[3]};
    }
    frame.lens = {row[9], row[4], {row[14], row[14]}};
    capture.frames.push_back(std::move(frame));
    disparity += (1 / row[15] + 1 / row[16]) / 2 / images.size();
  }
  if (disparity > 1e-30 && disparity < 1e30)
    capture.depth = 1 / disparity;
  return capture;
}

} // namespace phasec::scene
