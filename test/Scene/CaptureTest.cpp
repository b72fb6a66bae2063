// The formats of posed images: one rig written in each, cleanly and not.

#include "Scratch.h"

#include "phasec/Runtime/File.h"
#include "phasec/Runtime/Npy.h"
#include "phasec/Scene/Dataset.h"

#include <algorithm>
#include <cmath>
#include <random>

using namespace phasec::runtime;
using namespace phasec::scene;
namespace fs = std::filesystem;

namespace {

// Two cameras, at (0, 0, -4) and (4, 0, 0), look at the origin with y down.
constexpr std::array<Pose, 2> rig = {
    {{{{1, 0, 0, 0}, {0, -1, 0, 0}, {0, 0, -1, -4}}},
     {{{0, 0, 1, 4}, {0, -1, 0, 0}, {1, 0, 0, 0}}}}};
const double half = std::sqrt(0.5);

template <typename... Values>
std::string binary(Values... values) {
  return (std::string(reinterpret_cast<const char *>(&values), sizeof values) +
          ...);
}

class CaptureTest : public ScratchTest {
protected:
  void put(const std::string &name, const std::string &contents) {
    fs::create_directories(fs::path(path(name)).parent_path());
    write(name, contents);
  }
  void addImage(const std::string &name, const Image &image = Image(16, 8)) {
    put(name, "");
    ASSERT_EQ(writePng(path(name), image).message(), "");
  }
  void addImages(const std::string &in = "images") {
    addImage(in + "/a.png");
    addImage(in + "/b é.png");
  }

  void addJson(const std::string &top = "",
               const std::string &second = R"("images/b é.png")") {
    put("transforms.json", "{" + top +
                               R"("w": 16, "h": 8, "fl_x": 20, "frames": [
      {"file_path": "images/a.png", "time": 0.25,
       "transform_matrix": [[1,0,0,0],[0,-1,0,0],[0,0,-1,-4]]},
      {"transform_matrix": [[0,0,1,4],[0,-1,0,0],[1,0,0,0]], "file_path": )" +
                               second + "}]}");
  }
  void addColmapText(const std::string &camera = "PINHOLE 16 8 20 20 8 4") {
    put("sparse/0/cameras.txt", "\ufeff# A comment\r\n7 " + camera + "\r\n");
    put("sparse/0/images.txt", "2 1 0 1 0 0 0 4 7 b é.png\r\n\r\n"
                               "1 1 0 0 0 0 0 4 7 a.png\r\n1.5 2.5 -1\r\n");
  }
  void addColmapBinary() {
    using u64 = uint64_t;
    put("sparse/0/cameras.bin",
        binary(u64(1), 7, 0, u64(16), u64(8), 20., 8., 4.));
    put("sparse/0/images.bin",
        binary(u64(2), 1, 1., 0., 0., 0., 0., 0., 4., 7) + "a.png" +
            binary('\0', u64(1), 1.5, 2.5, u64(1)) +
            binary(2, half, 0., half, 0., 0., 0., 4., 7) + "b é.png" +
            binary('\0', u64(0)));
    put("sparse/0/points3D.bin",
        binary(u64(1), u64(1), 0., 0., 1., 'r', 'g', 'b', 0.5, u64(1), 1, 0));
  }
  void addLlff() {
    std::vector<double> rows;
    for (const Pose &p : rig) {
      for (int i = 0; i < 3; ++i)
        rows.insert(rows.end(), {-p[i][1], p[i][0], p[i][2], p[i][3],
                                 std::array{8., 16., 20.}[i]});
      rows.insert(rows.end(), {3, 6});
    }
    ASSERT_TRUE(writeNpy(path("poses_bounds.npy"),
                         Array::of(DataType::F64, {2, 17}, rows))
                    .ok());
  }
  void addNsvf() {
    addImage("rgb/2_a.png");
    addImage("rgb/0_b.png");
    addImage("rgb/1_unused.png");
    put("pose/2_a.txt", "1 0 0 0\n0 1 0 0\n0 0 1 -4\n0 0 0 1\n");
    put("pose/0_b.txt", "0 0 -1 4\r\n0 1 0 0\r\n1 0 0 0\r\n0 0 0 1");
    put("intrinsics.txt", "20 8 4 0.\n0. 0. 0.\n0.\n1.\n8 16\n");
    put("bbox.txt", "-2 -1 -1 2 1 1 0.4");
  }
  void addAll() {
    addImages();
    addJson();
    addColmapText();
    addColmapBinary();
    addLlff();
    addNsvf();
  }

  void expectRig(const std::string &format = "", double focal = 20) {
    for (Split split : {Split::HeldOut, Split::Train}) {
      auto data = loadDataset(folder, split, 1, {format});
      ASSERT_EQ(data.message(), "");
      ASSERT_EQ(data->views.size(), 1u);
      const Camera &camera = data->views[0].camera;
      for (int i = 0; i < 12; ++i)
        EXPECT_NEAR(camera.pose[i / 4][i % 4],
                    rig[split == Split::Train][i / 4][i % 4], 1e-12);
      EXPECT_EQ(camera.lens.focal[0], focal);
      EXPECT_EQ(camera.lens.center[1], camera.lens.height / 2.0);
      EXPECT_NEAR(data->transform.scale, 0.25, 1e-12);
      EXPECT_NEAR(data->transform.offset[0], 0.5, 1e-12);
    }
  }
  std::string problem(const std::string &format = "") {
    return loadDataset(folder, Split::Train, 1, {format}).message();
  }
};

TEST_F(CaptureTest, EveryFormatGivesTheSameCameras) {
  addAll();
  for (const std::string &format : formatNames()) {
    SCOPED_TRACE(format);
    expectRig(format);
  }
  EXPECT_TRUE(contains(readCapture(folder)->warnings.at(0),
                       "using transforms; --format can choose colmap or"));
  EXPECT_EQ(readCapture(folder)->frames[0].time, 0.25);
  EXPECT_EQ(readCapture(folder, {"colmap"})->depth, 5);
  EXPECT_EQ(readCapture(folder, {"llff"})->depth, 4);
}

TEST_F(CaptureTest, NamesAreFoundAsOtherSystemsWriteThem) {
  addImages();
  for (const char *name :
       {R"(".\\images\\b é.png")", R"("images/b é")", R"("images/B é.PNG")",
        R"("C:\\scan\\images\\b é.jpg")",
        R"("/home/other/images/b \u00e9.png")"}) {
    SCOPED_TRACE(name);
    addJson("/* NaN */ // The 5\" lens\n", name);
    expectRig();
  }
}

TEST_F(CaptureTest, ReducedImagesStandInAndHiddenFilesDoNotCount) {
  addImage("images_2/a.png", Image(8, 4));
  addImage("images_2/b é.PNG", Image(8, 4));
  put("images_2/._a.png", "");
  put("images_2/Thumbs.db", "");
  addJson();
  addColmapText();
  addLlff();
  for (const char *format : {"transforms", "colmap-text", "llff"})
    expectRig(format, 10);
  addImage("images_2/c.png");
  EXPECT_TRUE(contains(problem("llff"), "it has 2 poses, but "));
}

TEST(StatedLens, AnOddSizeMayBeRoundedEitherWay) {
  StatedLens stated = {1001, 751, {1000, 1000}, {}, {500.5, 375.5}};
  for (auto [width, height] : {std::pair(250, 187), {251, 188}, {250, 188}}) {
    Result<Lens> lens = stated.resolve(width, height);
    ASSERT_EQ(lens.message(), "");
    EXPECT_NEAR(lens->center[1], height / 2.0, 1e-9);
    EXPECT_NEAR(lens->focal[1], 1000.0 * height / 751, 1e-9);
  }
  EXPECT_TRUE(contains(stated.resolve(187, 250).message(), "rotated"));
}

TEST_F(CaptureTest, ColmapsModelsAreReadOrRefusedByName) {
  addImages();
  auto optics = [&](const std::string &camera) {
    addColmapText(camera);
    return pack(readCapture(folder)->frames[0].lens.optics);
  };
  EXPECT_EQ(optics("SIMPLE_RADIAL 16 8 20 8 4 1"), (PackedOptics{0, 1}));
  EXPECT_EQ(optics("OPENCV 16 8 20 20 8 4 1 2 3 4"),
            (PackedOptics{0, 1, 2, 0, 0, 3, 4}));
  EXPECT_EQ(optics("OPENCV_FISHEYE 16 8 20 20 8 4 1 2 3 4"),
            (PackedOptics{1, 1, 2, 3, 4}));
  for (auto [camera, cause] :
       {std::pair("MEI 16 8 20 20 8 4 1",
                  "line 2: the camera model MEI is not"),
        {"PINHOLE 16 8 20 20 8", "line 2: it ends too soon"},
        {"PINHOLE 16 8 20,5 20 8 4", "'20,5' is not a number"},
        {"PINHOLE 1e12 8 20 20 8 4", "claims an image side of 1e+12"},
        {"PINHOLE 8 16 20 20 8 4", "b é.png: the image is 16x8, but"}}) {
    addColmapText(camera);
    EXPECT_TRUE(contains(problem(), cause));
  }
  addColmapText();
  for (auto [image, cause] :
       {std::pair("1 nan 0 0 0 0 0 4 7 a.png", "a.png: its pose holds "),
        {"1 0 0 0 0 0 0 4 7 a.png",
         "a.png: the rotation of its pose is singular"},
        {"1 1 0 0 0 0 0 4 8 a.png", "a.png: there is no camera 8"}}) {
    put("sparse/0/images.txt", image);
    EXPECT_TRUE(contains(problem(), cause));
  }
}

TEST_F(CaptureTest, EmptyPointLinesMayHaveBeenRemoved) {
  addImages();
  addColmapText();
  put("sparse/0/images.txt",
      "1 1 0 0 0 0 0 4 7 a.png\n2 1 0 1 0 0 0 4 7 b é.png");
  expectRig();
}

TEST_F(CaptureTest, ANamedTestSplitNeverShrinks) {
  addImages();
  addJson(R"("camera_model": "OPENCV", "test_filenames": ["images/b é.png"],)");
  EXPECT_EQ(loadDataset(folder, Split::HeldOut)->views.at(0).name, "b é");
  fs::remove(path("images/b é.png"));
  EXPECT_TRUE(
      contains(loadDataset(folder, Split::HeldOut).message(), "frame 1"));
  addJson(R"("test_filenames": ["images/c.png"],)");
  EXPECT_TRUE(
      contains(problem(), "c.png is named as held out, but has no frame"));
}

TEST_F(CaptureTest, InNerfstudioTheTopOfTheFileWins) {
  addImages();
  addJson(R"("camera_model": "PINHOLE",)", R"("images/b é.png", "fl_x": 99)");
  expectRig();
}

TEST_F(CaptureTest, AMaskHidesAllThatItTouches) {
  addImages();
  Image mask(16, 8);
  std::ranges::fill(mask.pixels, Pixel{255, 255, 255, 255});
  mask.at(3, 2) = {0, 0, 0, 255};
  addImage("masks/b é.png.png", mask);
  addJson("", R"("images/b é.png", "mask_path": "masks/b é.png.png")");
  addColmapText();
  for (const char *format : {"transforms", "colmap-text"}) {
    Mask read =
        loadDataset(folder, Split::Train, 2, {format})->views.at(0).mask;
    EXPECT_EQ(std::ranges::count(read.pixels, 0), 1);
    EXPECT_EQ(read.at(1, 1), 0);
  }
  addImage("masks/b é.png.png", Image(8, 16));
  EXPECT_TRUE(contains(problem(), "is 8x16, and its image 16x8"));
}

TEST_F(CaptureTest, DamagedFilesGiveAMessageOrFiniteCameras) {
  addAll();
  std::mt19937 random(1);
  for (auto [format, file] : {std::pair("transforms", "transforms.json"),
                              {"colmap", "sparse/0/cameras.bin"},
                              {"colmap", "sparse/0/images.bin"},
                              {"colmap", "sparse/0/points3D.bin"},
                              {"colmap-text", "sparse/0/cameras.txt"},
                              {"colmap-text", "sparse/0/images.txt"},
                              {"llff", "poses_bounds.npy"},
                              {"nsvf", "intrinsics.txt"},
                              {"nsvf", "bbox.txt"},
                              {"nsvf", "pose/0_b.txt"}}) {
    std::string whole = *readFile(path(file));
    for (size_t size = 0;
         size < whole.size() && !std::string(file).ends_with(".txt"); ++size) {
      write(file, whole.substr(0, size));
      EXPECT_TRUE(contains(readCapture(folder, {format}).message(), file))
          << size;
    }
    for (int round = 0; round < 120; ++round) {
      std::string bytes = whole;
      for (int i = 0; i <= round % 3; ++i)
        bytes[random() % bytes.size()] =
            round % 2 ? random() : "019e-. \n\xff\x7f"[random() % 10];
      write(file, bytes);
      auto data = loadDataset(folder, Split::Train, 1, {format});
      if (!data.ok())
        continue;
      for (float value : pack(data->views[0].camera, data->transform))
        EXPECT_TRUE(std::isfinite(value)) << file << " " << round;
    }
    write(file, whole);
  }
}

TEST_F(CaptureTest, NsvfNoticesLostImages) {
  addNsvf();
  put("pose/0_c.txt", "1 0 0 0 0 1 0 0 0 0 1 0");
  put("pose/2_d.txt", "1 0 0 0 0 1 0 0 0 0 1 0");
  EXPECT_TRUE(
      contains(readCapture(folder)->warnings.at(0), "missing: 0_c.png"));
  EXPECT_TRUE(
      contains(loadDataset(folder, Split::HeldOut).message(), "2_d.png"));
}

TEST_F(CaptureTest, AnyFolderOnTheWayMayBeReducedOrInCapitals) {
  addImage("Images_2/left/a.png", Image(8, 4));
  put("transforms.json",
      R"({"fl_x": 20, "cx": 8, "frames": [{"file_path": "images/left/a",
      "transform_matrix": [[1,0,0,0],[0,1,0,0],[0,0,1,4]]}]})");
  auto data = loadDataset(folder, Split::HeldOut);
  ASSERT_EQ(data.message(), "");
  EXPECT_EQ(data->fullLens.focal, (std::array{10.0, 10.0}));
  EXPECT_EQ(data->fullLens.center[0], 4);
}

TEST_F(CaptureTest, AnotherCamerasImagesDoNotStandIn) {
  addImages();
  addJson("", R"("lost/images/a.png")");
  auto capture = readCapture(folder);
  ASSERT_EQ(capture.message(), "");
  EXPECT_EQ(capture->frames.size(), 1u);
  EXPECT_TRUE(contains(capture->warnings.at(0), "skipping 1 of 2"));
}

TEST_F(CaptureTest, AFramesFocalLengthHoldsForBothAxes) {
  addImages();
  addJson(R"("fl_y": 20, "distortion_params": [1, 2, 3, 4, 5, 6],)",
          R"("images/b é.png", "fl_x": 40)");
  auto data = loadDataset(folder, Split::Train);
  ASSERT_EQ(data.message(), "");
  EXPECT_EQ(data->fullLens.focal, (std::array{40.0, 40.0}));
  EXPECT_EQ(data->fullLens.optics.radial[3], 4);
  EXPECT_EQ(data->fullLens.optics.tangential[0], 5);
}

TEST_F(CaptureTest, ARoundedSingularPoseIsRefused) {
  put("transforms.json", R"({"fl_x": 20, "frames": [{"file_path": "a",
      "transform_matrix": [[1,0,1,0],[0,1,1,0],[0,0,1e-7,4]]}]})");
  EXPECT_TRUE(contains(readCapture(folder).message(),
                       "frame 0: the rotation of its pose is singular"));
}

TEST_F(CaptureTest, ColmapsHeadingShowsThatRecordsAreLost) {
  addImages();
  addColmapText();
  put("sparse/0/images.txt", "# Number of images: 2, mean observations per "
                             "image: 1\n1 1 0 0 0 0 0 4 7 a.png\n1.5");
  EXPECT_TRUE(contains(readCapture(folder)->warnings.at(0),
                       "counts 2 records, but it has 1"));
}

TEST_F(CaptureTest, AColouredMaskIsNotBlack) {
  addImages();
  addJson("", R"("images/b é.png", "mask_path": "mask.png")");
  Image mask(16, 8);
  mask.at(3, 2) = {0, 255, 0, 255};
  addImage("mask.png", mask);
  EXPECT_EQ(std::ranges::count(
                loadDataset(folder, Split::Train)->views[0].mask.pixels, 1),
            1);
}

} // namespace
