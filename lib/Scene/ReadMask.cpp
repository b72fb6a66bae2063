// Which pixels of a mask's file count.

#include "Masks.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::scene {

Result<Mask> readMask(const Frame &frame) {
  Result<Image> image = readStoredImage(frame.maskPath);
  PHASEC_TRY(image.status());
  auto levelOf = [](Rgba pixel) {
    return std::max({pixel[0], pixel[1], pixel[2]});
  };
  float brightest = 0, faintest = 1, solidest = 0;
  bool isTwoTone = true;
  for (size_t i = 0; i < image->size(); ++i) {
    Rgba pixel = image->get(i);
    faintest = std::min(faintest, pixel[3]);
    solidest = std::max(solidest, pixel[3]);
    if (pixel[3] >= 0.5f) {
      brightest = std::max(brightest, levelOf(pixel));
      isTwoTone &= levelOf(pixel) == 0 || levelOf(pixel) == 1;
    }
  }
  // Lossy compression leaves black only nearly so. A mask without white may
  // hold small labels.
  float black = image->isLossy     ? std::max(brightest / 2, 0.06f)
                : brightest > 0.9f ? 0.125f
                                   : 0;
  // The colours of a cut-out, or of a mask that is all in its alpha, mean
  // nothing.
  bool alphaAlone =
      frame.maskPath == frame.imagePath ||
      (faintest < 0.5f && solidest >= 0.5f && (!isTwoTone || brightest == 0));
  Mask mask(image->width, image->height);
  for (size_t i = 0; i < image->size(); ++i) {
    Rgba pixel = image->get(i);
    bool marked = pixel[3] >= 0.5f && (alphaAlone || levelOf(pixel) > black);
    mask.pixels[i] = marked == frame.blackIgnores;
  }
  return mask;
}

} // namespace phasec::scene
