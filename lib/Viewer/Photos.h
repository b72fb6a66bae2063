// The training views, kept to compare frames with.

#ifndef PHASEC_LIB_VIEWER_PHOTOS_H
#define PHASEC_LIB_VIEWER_PHOTOS_H

#include "Look.h"

#include <memory>

namespace phasec::viewer {

struct Photo {
  std::string name;
  /// Its lens has the image's size.
  scene::Camera camera;
  scene::Image image;
  /// Of any size, or empty if all pixels count.
  scene::Mask mask;
  /// Otherwise it is the one image that a model learns.
  bool isPosed = true;
};

/// The encoder may still hold one when they are replaced.
using Photos = std::vector<std::shared_ptr<const Photo>>;

/// They are reduced until each fits a screen, and all fit in 512 MiB.
Photos reducePhotos(const scene::Dataset &views);

/// What a photograph has at each pixel of a frame, in front of its background.
/// It is NaN where the photograph is masked.
void resamplePhoto(const Photo &photo, const Sight &sight,
                   scene::Picture &frame);

} // namespace phasec::viewer

#endif // PHASEC_LIB_VIEWER_PHOTOS_H
