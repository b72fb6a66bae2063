// NSVF's layout: `rgb/`, a text file for each image in `pose/`,
// `intrinsics.txt` and `bbox.txt`.

#include "Formats.h"

#include <algorithm>
#include <cmath>

using namespace phasec::runtime;

namespace phasec::scene {

/// All the numbers of a file that should have at least so many.
static Result<std::vector<double>> readNumbers(const Path &file, size_t least) {
  auto lines = readLines(file);
  PHASEC_TRY(lines.status());
  std::vector<double> numbers;
  for (size_t i = 0; i < lines->size(); ++i) {
    std::string_view line = (*lines)[i];
    while (!line.empty() && !line.starts_with('#')) {
      auto number = takeNumbers(line, 1);
      if (!number.ok())
        return error(file.string(), ": line ", i + 1, ": ", number.message());
      numbers.push_back(number->front());
    }
  }
  if (numbers.size() < least)
    return error(file.string(), ": it has ", numbers.size(),
                 " numbers, and needs ", least);
  return numbers;
}

/// The file is a 3x3 or 4x4 matrix, or starts with the focal length and the
/// centre and may end with the height and width.
static StatedLens makeLens(const std::vector<double> &k) {
  StatedLens lens;
  if ((k.size() == 9 || k.size() == 16) && k[1] == 0) {
    size_t row = k.size() == 9 ? 3 : 4;
    lens.focal = {k[0], k[row + 1]};
    lens.center = {k[2], k[row + 2]};
    return lens;
  }
  if (k.size() == 11)
    lens = {k[10], k[9]};
  lens.focal = {k[0], k[0]};
  lens.center = {k[1], k[2]};
  return lens;
}

static Result<Transform> readBox(const Path &file) {
  auto numbers = readNumbers(file, 6);
  PHASEC_TRY(numbers.status());
  const std::vector<double> &box = *numbers;
  double side = 0;
  for (int axis = 0; axis < 3; ++axis) {
    double extent = box[3 + axis] - box[axis];
    if (!(extent > 1e-20 && extent < 1e20))
      return error(file.string(), ": its corners do not make a box");
    side = std::max(side, extent);
  }
  Transform transform = {1 / side};
  for (int axis = 0; axis < 3; ++axis)
    transform.offset[axis] = 0.5 - (box[axis] + box[3 + axis]) / 2 / side;
  return transform;
}

std::optional<Path> locateNsvf(const Path &folder) {
  return existing(folder / "intrinsics.txt");
}

Result<Capture> readNsvf(const Path &intrinsics, const Layout &layout) {
  const Path &folder = layout.folder;
  Capture capture = {"NSVF", folder};
  auto terms = readNumbers(intrinsics, 3);
  PHASEC_TRY(terms.status());
  if (auto file = existing(folder / "bbox.txt")) {
    Result<Transform> box = readBox(*file);
    PHASEC_TRY(box.status());
    capture.transform = *box;
  }

  // A frame may have lost its image or its pose.
  std::map<std::string, Path> images;
  for (const Path &image :
       listImages(layout.images.empty() ? folder / "rgb" : layout.images))
    images[image.stem()] = image;
  // Names start with 0_ for training, 1_ for validation and 2_ for testing.
  auto any = [&](const char *prefix) {
    return std::ranges::any_of(images, [&](const auto &image) {
      return image.first.starts_with(prefix);
    });
  };
  const char *heldOut = any("2_") ? "2_" : "1_";
  for (const Path &pose : listFiles(folder / "pose"))
    if (extensionOf(pose) == ".txt")
      images.try_emplace(pose.stem());
  capture.namesSplits = any("0_") && any(heldOut);
  for (const auto &[name, image] : images) {
    Frame frame = {folder / "pose" / (name + ".txt"),
                   image.empty() ? folder / "rgb" / (name + ".png") : image,
                   !image.empty()};
    if (capture.namesSplits && name.starts_with(heldOut))
      frame.split = Split::HeldOut;
    else if (capture.namesSplits && !name.starts_with("0_"))
      continue;
    auto matrix = readNumbers(frame.origin, 12);
    PHASEC_TRY(matrix.status());
    for (int i = 0; i < 12; ++i)
      frame.pose[i / 4][i % 4] = (*matrix)[i];
    frame.pose = flipped(frame.pose);
    frame.lens = makeLens(*terms);
    capture.frames.push_back(std::move(frame));
  }
  return capture;
}

} // namespace phasec::scene
