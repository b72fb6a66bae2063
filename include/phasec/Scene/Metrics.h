// How close a picture is to the truth. Both have the same size, and values are
// clamped to [0, 1] first, as a display would.

#ifndef PHASEC_SCENE_METRICS_H
#define PHASEC_SCENE_METRICS_H

#include "phasec/Scene/Image.h"

namespace phasec::scene {

/// In decibels, and at most 100, so that a perfect picture has a number too.
double psnr(double meanSquaredError);
/// Over the pixels that the mask keeps, or all if it is empty.
double psnr(const Picture &picture, const Picture &truth,
            const Mask &mask = {});

/// Wang et al.'s structural similarity: an 11x11 Gaussian window of deviation
/// 1.5, averaged over the channels and the places where the window fits. The
/// window shrinks for a picture smaller than itself.
/// Windows with a pixel that the mask ignores are left out.
double ssim(const Picture &picture, const Picture &truth,
            const Mask &mask = {});

} // namespace phasec::scene

#endif // PHASEC_SCENE_METRICS_H
