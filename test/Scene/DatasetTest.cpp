// Loading and writing data sets, good and bad.

#include "Scratch.h"

#include "phasec/Scene/Dataset.h"

using namespace phasec::scene;

namespace {

constexpr const char *identity = "[[1,0,0,0],[0,1,0,0],[0,0,1,4],[0,0,0,1]]";

std::string frame(const std::string &name, const std::string &matrix = identity,
                  const std::string &more = "") {
  return R"({"file_path": ")" + name + R"(", "transform_matrix": )" + matrix +
         more + "}";
}

class DatasetTest : public ScratchTest {
protected:
  void addImage(const std::string &name, int width = 8, int height = 4) {
    ASSERT_EQ(writePng(path(name), Image(width, height)).message(), "");
  }
  void describe(const std::string &top, const std::string &frames,
                const std::string &name = "transforms.json") {
    write(name, "{" + top + R"(, "frames": [)" + frames + "]}");
  }
  /// The message for a training split of frame "a" and one more.
  std::string problem(const std::string &top, const std::string &second) {
    addImage("a.png");
    describe(top, frame("a"), "transforms_test.json");
    describe(top, frame("a") + "," + second, "transforms_train.json");
    return loadDataset(folder, Split::Train).message();
  }
  std::string names(Split split) {
    auto data = loadDataset(folder, split);
    if (!data.ok())
      return data.message();
    std::string joined;
    for (const View &view : data->views)
      joined += view.name;
    return joined;
  }
};

TEST_F(DatasetTest, WhatIsWrittenIsRead) {
  Lens lens = Lens::withAngle(8, 4, 0.7);
  std::vector<Pose> poses = dome({}, {}, 10);
  std::filesystem::create_directory(path("train"));
  std::filesystem::create_directory(path("test"));
  for (size_t i = 0; i < poses.size(); ++i)
    addImage(framePath(i));
  ASSERT_EQ(writeTransforms(folder, lens, poses).message(), "");

  EXPECT_EQ(names(Split::HeldOut), "r_0r_8");
  auto data = loadDataset(path("transforms_test.json"), Split::Train, 2);
  ASSERT_EQ(data.message(), "");
  ASSERT_EQ(data->views.size(), 8u);
  EXPECT_EQ(data->views[7].camera.pose, poses[9]);
  EXPECT_EQ(data->views[7].image.width, 4);
  EXPECT_NEAR(data->views[7].camera.lens.focal[1], lens.focal[1] / 2, 1e-9);
  EXPECT_EQ(data->fullLens.width, 8);
}

TEST_F(DatasetTest, EveryEighthExistingFrameByNameIsHeldOut) {
  std::string frames = frame("0-deleted.png");
  for (std::string name : {"j", "i", "h", "g", "f", "e", "d", "c", "b", "a"}) {
    addImage(name + ".png");
    frames += "," + frame(R"(.\\)" + name);
  }
  describe(R"("camera_angle_x": 1)", frames);
  EXPECT_EQ(names(Split::HeldOut), "ai");
  EXPECT_EQ(names(Split::Train), "bcdefghj");
  EXPECT_TRUE(contains(
      loadDataset(folder, Split::Train)->warnings.at(0),
      "skipping 1 of 11 frames whose images are missing: 0-deleted.png"));
}

TEST_F(DatasetTest, AFramesLensWinsAndFollowsAReducedImage) {
  addImage("NaN.png");
  describe(R"("w": 16, "h": 8, "fl_x": 20, "fl_y": 22, "cx": 6, "k1": 0)",
           frame("NaN.png", identity, R"(, "fl_x": 30)"), "POSES.JSON");
  auto data = loadDataset(path("POSES.JSON"), Split::HeldOut);
  ASSERT_EQ(data.message(), "");
  EXPECT_EQ(data->views[0].camera.lens.focal, (std::array{15., 15.}));
  EXPECT_EQ(data->views[0].camera.lens.center, (std::array{3., 2.}));
}

TEST_F(DatasetTest, FixPremultTakesFloatsAsTheyAreStored) {
  // The file holds a half in every channel.
  Image image(1, 1, Sample::Float);
  image.set(0, {1, 1, 1, 0.5});
  ASSERT_EQ(writeExr(path("a.exr"), image).message(), "");
  for (auto [flag, red] : {std::pair("false", 1.0), {"true", 0.7354}}) {
    describe(std::string(R"("camera_angle_x": 1, "fix_premult": )") + flag,
             frame("a.exr"));
    auto data = loadDataset(folder, Split::HeldOut);
    ASSERT_EQ(data.message(), "");
    EXPECT_NEAR(data->views[0].image.get(0)[0], red, 1e-3);
    EXPECT_EQ(data->views[0].image.get(0)[3], 0.5);
  }
}

TEST_F(DatasetTest, ANameIsFoundHoweverItsAccentsAreStored) {
  std::filesystem::create_directory(path("Gru\u0308n"));
  addImage("Gru\u0308n/cafe\u0301.png");
  addImage("\u00c9t\u00e9.png");
  describe(R"("camera_angle_x": 1)",
           frame("gr\u00fcn/caf\u00e9") + "," + frame("e\u0301te\u0301.png"));
  EXPECT_EQ(names(Split::HeldOut), "cafe\u0301");
  EXPECT_EQ(names(Split::Train), "\u00c9t\u00e9");
}

TEST_F(DatasetTest, AnImageThatIsRotatedAgainstTheOthersIsNamed) {
  addImage("b.png");
  addImage("tall.png", 4, 8);
  auto with = [&](const std::string &more) {
    return problem(R"("camera_angle_x": 1)",
                   frame("tall", identity, more) + "," + frame("b"));
  };
  EXPECT_TRUE(contains(with(""), "frame 1: "));
  EXPECT_TRUE(contains(with(""),
                       "tall.png: the image is 4x8, but 2 with the "
                       "same lens are 8x4: the image has been rotated"));
  EXPECT_EQ(with(R"(, "w": 4, "h": 8)"), "");
  EXPECT_EQ(with(R"(, "camera_angle_x": 0.5)"), "");
}

TEST_F(DatasetTest, AnImageIsBothOfItsSplits) {
  addImage("photo.png");
  for (Split split : {Split::Train, Split::HeldOut}) {
    auto data = loadDataset(path("photo.png"), split, 4);
    ASSERT_EQ(data.message(), "");
    EXPECT_EQ(data->kind, DataKind::Image);
    EXPECT_EQ(data->views.at(0).image.pixels.size(), 2u);
  }
  EXPECT_TRUE(
      contains(loadDataset(path("photo.png"), Split::Train, 5).message(),
               "8x4 cannot be downscaled by 5"));
}

TEST_F(DatasetTest, ABadFrameIsNamedWithItsCause) {
  write("text.png", "hello");
  const std::vector<std::array<std::string, 2>> cases = {
      {frame("text"), "text.png: not a PNG, JPEG, WebP, TIFF or EXR image"},
      {frame("a", "[[1,0,0,0],[0,NaN,0,0],[0,0,1,-Infinity]]"),
       "row 1 of 'transform_matrix' is not 4 finite numbers"},
      {frame("a", "[[1,0,0,1e300],[0,1,0,0],[0,0,1,0]]"), "row 0 of"},
      {frame("a", "[[1,0,0,0],[0,1,0,0],[0,0,1,0],[0,0,4,1]]"), "transposed?"},
      {frame("a", "[[0,0,0,0],[0,0,0,0],[0,0,0,0]]"), "singular"},
      {frame("a", "7"), "not a list of 4 rows"},
      {frame("a", identity, R"(, "k1": NaN)"), "'k1' is not a finite number"},
      {frame("a", identity, R"(, "w": 8, "h": 8)"), "calibrated at 8x8"},
      {frame("a", identity, R"(, "w": 40, "h": 80)"), "has been rotated"},
      {"null", "there is no 'file_path'"}};
  for (const auto &[second, cause] : cases) {
    std::string message = problem(R"("camera_angle_x": 1)", second);
    EXPECT_TRUE(contains(message, "transforms_train.json: frame 1: "));
    EXPECT_TRUE(contains(message, cause));
  }
}

TEST_F(DatasetTest, ABadFileIsNamedWithItsCause) {
  EXPECT_TRUE(
      contains(names(Split::Train), "there is no transforms_train.json"));
  const std::vector<std::array<std::string, 2>> cases = {
      {R"("camera_angle_x" 1)", "not valid JSON: parse error at line 1"},
      {R"("camera_angle_x": 40)", "is 40, and must be between 0 and 3.14"},
      {R"("camera_angle_x": "1")", R"(is the text "1", and not a number)"},
      {R"("camera_angle_x": NaN)", "is not a finite number"},
      {R"("w": 1e12)", "'w' is 1e+12"},
      {R"("note": 1)", "no 'camera_angle_x' or 'fl_x'"},
      {R"("camera_model": "MEI")", "the camera model MEI is not supported"},
      {R"("ftheta_p0": 0)", "needs an 'ftheta_p1' above 0"},
      {R"("ftheta_p0": 2, "ftheta_p1": 0.1)",
       "'ftheta_p0' is 2, and must be 0"}};
  for (const auto &[top, cause] : cases) {
    std::string message = problem(top, frame("a"));
    EXPECT_TRUE(contains(message, "transforms_train.json: "));
    EXPECT_TRUE(contains(message, cause));
  }
}

} // namespace
