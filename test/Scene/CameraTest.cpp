// Lenses and camera paths.

#include "phasec/Scene/Camera.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

using namespace phasec::scene;

namespace {

TEST(Camera, ARightAngleIsHalfTheWidthAway) {
  Lens lens = Lens::withAngle(800, 600, std::numbers::pi / 2).downscaled(4);
  EXPECT_EQ(lens.height, 150);
  EXPECT_NEAR(lens.focal[1], 100, 1e-9);
  EXPECT_NEAR(lens.center[1], 75, 1e-9);
  EXPECT_NEAR(lens.angle(), std::numbers::pi / 2, 1e-9);
}

TEST(Camera, BlendersBoxBecomesTheUnitCube) {
  Camera camera = {{8, 6, {10, 11}, {4, 3}},
                   {{{0, -1, 0, -1.5}, {1, 0, 0, 0}, {0, 0, 1, 1.5}}}};
  EXPECT_EQ(pack(camera, {}), (PackedCamera{0, -1, 0, 1, 0, 0, 0, 0, 1, 0, 0.5,
                                            1, 10, 11, 4, 3}));
}

TEST(Camera, AnOrbitIsFittedBackAndLooksAtTheMiddle) {
  Transform transform = {0.25, {0.1, 0.5, 0.7}};
  std::vector<Camera> cameras;
  for (const Pose &pose : circle({3, 0.4}, transform, 7))
    cameras.push_back({{}, pose});
  EXPECT_NEAR(fitOrbit(cameras, transform).radius, 3, 1e-9);
  EXPECT_NEAR(fitOrbit(cameras, transform).elevation, 0.4, 1e-9);

  for (const Pose &pose : dome({3, 0.4}, transform, 7))
    cameras.push_back({{}, pose});
  for (const Camera &camera : cameras) {
    PackedCamera packed = pack(camera, transform);
    for (int axis = 0; axis < 3; ++axis)
      EXPECT_NEAR(packed[9 + axis] - 0.75 * packed[3 * axis + 2], 0.5, 1e-6);
    const Pose &p = camera.pose;
    EXPECT_GT(p[2][1], 0) << "upside down";
    EXPECT_NEAR(p[0][0] * p[1][1] - p[1][0] * p[0][1], p[2][2], 1e-9)
        << "mirrored";
  }
}

} // namespace
