// The size of a moving camera's frames, on devices whose times are formulas.

#include "Pace.h"

#include <gtest/gtest.h>

#include <algorithm>

using namespace phasec::viewer;

constexpr int64_t fullFrame = int64_t(1280) * 720;

static int64_t settledPixels(double (*secondsFor)(double), double allowed) {
  Pace pace(fewestPixels);
  for (int frame = 0; frame < 40; ++frame) {
    int64_t pixels = std::min(pace.pixels(), fullFrame);
    pace.note(pixels, secondsFor(pixels), allowed);
  }
  return std::min(pace.pixels(), fullFrame);
}

TEST(Pace, RaysFillTheTimeAllowed) {
  int64_t pixels = settledPixels([](double n) { return 5e-6 * n; }, 0.05);
  EXPECT_NEAR(pixels, 10'000, 2'500);
}

TEST(Pace, SlowRaysStaySmall) {
  EXPECT_EQ(settledPixels([](double n) { return 1e-3 * n; }, 0.05),
            fewestPixels);
}

TEST(Pace, SplatsGrowPastTheSizesThatAreSlowerThanLargeOnes) {
  auto splats = [](double n) { return 12 / n + 2e-3 + 1e-9 * n; };
  EXPECT_EQ(settledPixels(splats, 0.012), fullFrame);
  EXPECT_GT(settledPixels(splats, 0.0018), 100'000);
}
