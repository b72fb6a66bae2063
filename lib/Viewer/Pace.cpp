// Finds how many pixels can be had in a given time.

#include "Pace.h"

#include <algorithm>
#include <cmath>

namespace phasec::viewer {

/// From this size on, a frame has tiles enough for any device.
constexpr int64_t largestTried = int64_t(480) * 270;

void Pace::adjust(int64_t pixels, double seconds, double allowed) {
  double fits =
      pixels * std::min<double>(allowed / std::max(seconds, 1e-9), mostGrowth);
  // A small frame that was quick says nothing against a larger one.
  if (seconds < allowed)
    fits = std::max(fits, fitting);
  // Noise should not change the size, and one late frame only a little.
  double change = std::abs(std::log2(fits / fitting));
  if (change > 0.3)
    fitting = std::max(change > 2 ? fits : std::sqrt(fits * fitting), least);
}

void Pace::note(int64_t pixels, double seconds, double allowed) {
  if (trial && pixels > 2 * trial->pixels) {
    triesLarger = seconds <= 1.25 * trial->seconds;
    if (triesLarger)
      least = std::min<double>(pixels, fitting);
    else
      fitting = trial->fitting;
    trial.reset();
    return;
  }
  double before = fitting;
  adjust(pixels, seconds, allowed);
  if (triesLarger && !trial && fitting <= before && fitting < largestTried) {
    trial = Trial{pixels, seconds, fitting};
    fitting = 4.0 * pixels;
  }
}

} // namespace phasec::viewer
