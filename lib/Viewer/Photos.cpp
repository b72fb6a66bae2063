// The training views, kept to compare frames with.

#include "Photos.h"

#include "phasec/Scene/Parallel.h"

namespace phasec::viewer {

constexpr double mostPixelsOfAll = 128 << 20, longestPhotoSide = 2048;

static Photo reducePhoto(const scene::View &view, double mostPixels) {
  const scene::Image &image = view.image;
  auto [shorter, longer] = std::minmax(image.width, image.height);
  int factor = std::min<int>(
      shorter, std::ceil(std::max(std::sqrt(image.size() / mostPixels),
                                  longer / longestPhotoSide)));
  Photo photo = {
      view.name, view.camera,
      scene::convert(factor > 1 ? scene::downscale(image, factor) : image,
                     scene::Sample::Byte)};
  photo.camera.lens = view.camera.lens.downscaled(factor);
  if (view.mask.pixels.empty())
    return photo;
  photo.mask = scene::Mask(photo.image.width, photo.image.height);
  for (int y = 0; y < photo.mask.height; ++y)
    for (int x = 0; x < photo.mask.width; ++x)
      photo.mask.at(x, y) = view.mask.at(x * factor, y * factor);
  return photo;
}

Photos reducePhotos(const scene::Dataset &views) {
  Photos photos(views.views.size());
  Status status = scene::parallelFor(photos.size(), [&](size_t i) {
    Photo photo = reducePhoto(views.views[i], mostPixelsOfAll / photos.size());
    photo.isPosed = views.kind == scene::DataKind::Posed;
    photos[i] = std::make_shared<Photo>(std::move(photo));
    return Status();
  });
  // Training matters more than comparing, so without the memory there are none.
  return status.ok() ? photos : Photos();
}

/// For each of a frame's pixels along one axis, the photograph's that it
/// covers: from the first up to the second, and at least one.
static std::vector<std::array<int, 2>> coverage(int pixels, double start,
                                                double extent, int size) {
  auto edge = [&](int i) {
    return int(std::lround((start + extent * i / pixels) * size));
  };
  std::vector<std::array<int, 2>> spans(pixels);
  for (int i = 0; i < pixels; ++i) {
    int middle = int((start + extent * (i + 0.5) / pixels) * size);
    int first = std::clamp(std::min(edge(i), middle), 0, size - 1);
    spans[i] = {first, std::clamp(edge(i + 1), first + 1, size)};
  }
  return spans;
}

void resamplePhoto(const Photo &photo, const Sight &sight,
                   scene::Picture &frame) {
  auto [left, top, width, height] = sight.window;
  auto columns = coverage(frame.width, left, width, photo.image.width);
  auto rows = coverage(frame.height, top, height, photo.image.height);
  float behind = model::colorOf(sight.background)[0];
  auto mean = [&](std::array<int, 2> across, std::array<int, 2> down) {
    scene::Color sum = {};
    float share = 1.f / ((across[1] - across[0]) * (down[1] - down[0]));
    for (int y = down[0]; y < down[1]; ++y)
      for (int x = across[0]; x < across[1]; ++x) {
        scene::Pixel pixel = photo.image.at(x, y);
        float alpha = photo.mask.pixels.empty() || photo.mask.at(x, y)
                          ? pixel[3] / 255.f
                          : NAN;
        for (int c = 0; c < 3; ++c)
          sum[c] += share * (behind + alpha * (pixel[c] / 255.f - behind));
      }
    return sum;
  };
  for (int y = 0; y < frame.height; ++y)
    for (int x = 0; x < frame.width; ++x)
      frame.at(x, y) = mean(columns[x], rows[y]);
}

} // namespace phasec::viewer
