// PSNR and SSIM.

#include "phasec/Scene/Metrics.h"

#include <algorithm>
#include <cmath>

namespace phasec::scene {

/// NaN shows as black.
static double shown(float value, Range range) {
  if (std::isnan(value))
    return 0;
  return range == Range::Display ? std::clamp(value, 0.f, 1.f)
                                 : std::clamp(value, -1e30f, 1e30f);
}

double psnr(double meanSquaredError) {
  return -10 * std::log10(std::max(meanSquaredError, 1e-10));
}

static bool ignored(const Mask &mask, size_t index) {
  return !mask.pixels.empty() && !mask.pixels[index];
}

double psnr(const Picture &picture, const Picture &truth, const Mask &mask,
            Range range) {
  double sum = 0;
  size_t kept = truth.pixels.size() - std::ranges::count(mask.pixels, 0);
  for (size_t i = 0; i < truth.pixels.size(); ++i) {
    for (int c = 0; c < 3 && !ignored(mask, i); ++c) {
      double miss =
          shown(picture.pixels[i][c], range) - shown(truth.pixels[i][c], range);
      sum += miss * miss;
    }
  }
  return psnr(sum / (3.0 * kept));
}

namespace {

/// Of two values x and y: x, y, x² + y² and xy.
using Moments = std::array<double, 4>;

std::vector<double> gaussianWindow(int size) {
  std::vector<double> weights(size);
  double total = 0;
  for (int i = 0; i < size; ++i) {
    double deviations = (i - (size - 1) / 2.0) / 1.5;
    total += weights[i] = std::exp(-deviations * deviations / 2);
  }
  for (double &weight : weights)
    weight /= total;
  return weights;
}

/// Filters along the direction (dx, dy), wherever the window fits.
Raster<Moments> blur(const Raster<Moments> &in,
                     const std::vector<double> &window, int dx, int dy) {
  int size = window.size();
  Raster<Moments> out(in.width - (size - 1) * dx, in.height - (size - 1) * dy);
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; ++x) {
      Moments sum = {};
      for (int i = 0; i < size; ++i)
        for (int m = 0; m < 4; ++m)
          sum[m] += window[i] * in.at(x + i * dx, y + i * dy)[m];
      out.at(x, y) = sum;
    }
  }
  return out;
}

} // namespace

double ssim(const Picture &picture, const Picture &truth, const Mask &mask,
            Range range) {
  constexpr double c1 = 0.01 * 0.01, c2 = 0.03 * 0.03;
  auto window = gaussianWindow(std::min({11, truth.width, truth.height}));
  double total = 0;
  for (int c = 0; c < 3; ++c) {
    Raster<Moments> moments(truth.width, truth.height);
    for (size_t i = 0; i < truth.pixels.size(); ++i) {
      double x = shown(picture.pixels[i][c], range),
             y = shown(truth.pixels[i][c], range);
      // NaN spreads to every window that holds the pixel.
      if (ignored(mask, i))
        x = NAN;
      moments.pixels[i] = {x, y, x * x + y * y, x * y};
    }
    moments = blur(blur(moments, window, 1, 0), window, 0, 1);
    std::erase_if(moments.pixels, [](Moments m) { return std::isnan(m[0]); });
    double sum = 0;
    for (auto [x, y, squares, product] : moments.pixels) {
      double means = x * x + y * y;
      sum += (2 * x * y + c1) * (2 * (product - x * y) + c2) /
             ((means + c1) * (squares - means + c2));
    }
    total += sum / moments.pixels.size();
  }
  return total / 3;
}

} // namespace phasec::scene
