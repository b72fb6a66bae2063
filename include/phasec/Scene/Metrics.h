// How close a picture is to the truth. Both have the same size.

#ifndef PHASEC_SCENE_METRICS_H
#define PHASEC_SCENE_METRICS_H

#include "phasec/Scene/Image.h"

namespace phasec::scene {

/// A display clamps both pictures to [0, 1]. The truth of an image of floats
/// has no such limits, and 1 is then only the unit.
enum class Range : uint8_t { Display, Unlimited };

inline Range rangeOf(const Image &truth) {
  return truth.sample() == Sample::Float ? Range::Unlimited : Range::Display;
}

/// In decibels, and at most 100, so that a perfect picture has a number too.
double psnr(double meanSquaredError);
/// Over the pixels that the mask keeps, or all if it is empty.
double psnr(const Picture &picture, const Picture &truth, const Mask &mask = {},
            Range range = Range::Display);

/// Wang et al.'s structural similarity: an 11x11 Gaussian window of deviation
/// 1.5, averaged over the channels and the places where the window fits. The
/// window shrinks for a picture smaller than itself.
/// Windows with a pixel that the mask ignores are left out.
double ssim(const Picture &picture, const Picture &truth, const Mask &mask = {},
            Range range = Range::Display);

} // namespace phasec::scene

#endif // PHASEC_SCENE_METRICS_H
