// Training images on their way to the device.

#ifndef PHASEC_TRAIN_FEED_H
#define PHASEC_TRAIN_FEED_H

#include "phasec/Train/Session.h"

namespace phasec::train {

/// The host's side of `posed_feed` and `image_feed`.
class Feed {
public:
  /// The pixels may take `bytes` of the device's memory.
  Feed(scene::Dataset data, uint64_t bytes, uint32_t seed);

  /// Compiles a step of the block, and fills the feed's tensors. Frees the
  /// images if the device has all.
  Status start(Session &session, Model &model,
               const frontend::Signature &block);
  /// Replaces a pool that holds only some of the pixels, once the items that
  /// have been drawn in all have used it up.
  Status refresh(runtime::Instance &instance, double itemsDrawn);
  /// The same, but so that the pool depends only on the number of the step.
  Status refreshForStep(runtime::Instance &instance, int64_t step);

private:
  /// The consts that the feed's module is to be compiled with.
  std::map<std::string, std::string> constants() const;
  /// Chooses between whole images and a pool.
  Status arrange(const frontend::Signature &block, const Client &client);
  Status arrangeWholeViews(const std::string &block, const Client &client);
  /// Whether the device may hold so many pixels, with these bytes each besides
  /// their own values.
  bool fits(uint64_t pixels, uint64_t besides) const;
  uint64_t bytesPerPixel() const;
  Status fillCameras(runtime::Instance &instance,
                     const scene::Transform &transform);
  Status fillImages(runtime::Instance &instance);
  Status fillExtents(runtime::Instance &instance);
  Status fill(runtime::Instance &instance, const scene::Transform &transform);
  Status fillPool(runtime::Instance &instance);

  scene::Dataset data;
  /// For each view, the pixels that count in the views before it; then in all.
  std::vector<uint64_t> before = {0};
  /// The pool's entries; zero if the device holds the images whole.
  uint64_t pooled = 0;
  /// Of the largest whole image.
  int width = 0, height = 0;
  /// Whether any image is masked or smaller than that.
  bool isRagged = false;
  /// How many numbers of the data's extras a pixel has.
  size_t perPixel = 0;
  scene::Sample sample;
  uint64_t budget, seed;
  /// The pool is drawn anew for each of these.
  uint64_t epoch = 0;
  double drawnAtFill = 0;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_FEED_H
