// Meshes and splats: through their files and back, and those files damaged.

#include "Scratch.h"

#include "phasec/Runtime/File.h"
#include "phasec/Scene/Capture.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/Splats.h"

#include <random>

using namespace phasec::scene;

namespace {

class GeometryFilesTest : public ScratchTest {
protected:
  /// Each truncation and many small changes must be read, or refused by the
  /// file's name.
  template <typename Read>
  void fuzz(const std::string &name, const std::string &whole,
            const Read &read) {
    std::mt19937 random(1);
    ASSERT_EQ(read(write(name, whole)).message(), "");
    size_t refused = 0;
    for (size_t round = 0; round < whole.size() + 400; ++round) {
      std::string bytes = whole.substr(0, round);
      for (size_t i = 0; round >= whole.size() && i <= round % 3; ++i)
        bytes[random() % bytes.size()] =
            round % 2 ? random() : "019e-. \n\xff\x7f"[random() % 10];
      std::string message = read(write(name, bytes)).message();
      refused += !message.empty();
      EXPECT_TRUE(message.empty() || contains(message, name)) << round;
    }
    EXPECT_GT(refused, whole.size() / 4) << name;
  }
  std::string contents(const std::string &name) {
    return *phasec::runtime::readFile(path(name));
  }
};

void addBox(Mesh &mesh, Point low, Point high, bool inward = false) {
  uint32_t first = mesh.vertices.size();
  for (int c = 0; c < 8; ++c)
    mesh.vertices.push_back({(c & 1 ? high : low)[0], (c & 2 ? high : low)[1],
                             (c & 4 ? high : low)[2]});
  for (auto [a, b, c, d] : {std::array<uint32_t, 4>{0, 2, 3, 1},
                            {4, 5, 7, 6},
                            {0, 1, 5, 4},
                            {2, 6, 7, 3},
                            {0, 4, 6, 2},
                            {1, 3, 7, 5}}) {
    if (inward)
      std::swap(b, d);
    mesh.triangles.insert(
        mesh.triangles.end(),
        {{first + a, first + b, first + c}, {first + a, first + c, first + d}});
  }
}

const Transform unmoved = {1, {}};

Splats someSplats(int count, int bands) {
  std::mt19937 random(2);
  auto any = [&] { return float(random() % 2001) / 1000 - 1; };
  Splats splats = {bands};
  for (int i = 0; i < count; ++i) {
    splats.members.push_back({{any(), any(), any()},
                              {any() - 3, any() - 3, any() - 3},
                              {any(), any(), any(), any()},
                              any(),
                              std::vector<float>(3 * bands * bands)});
    std::ranges::generate(splats.members.back().harmonics,
                          [&] { return any() / 2; });
  }
  return splats;
}

TEST(Solid, OverlappingPartsAreOneBodyWhicheverWayTheyFace) {
  for (int inward = 0; inward < 4; ++inward) {
    Mesh mesh;
    addBox(mesh, {0.1, 0.3, 0.3}, {0.6, 0.7, 0.7}, inward & 1);
    addBox(mesh, {0.4, 0.32, 0.32}, {0.9, 0.68, 0.68}, inward & 2);
    Solid solid(mesh, unmoved);
    // This is on the second part's buried end.
    EXPECT_NEAR(solid.distance({0.4, 0.5, 0.5}), -0.2, 1e-4) << inward;
    EXPECT_NEAR(solid.distance({0.5, 0.5, 0.5}), -0.2, 1e-4) << inward;
    EXPECT_NEAR(solid.distance({0.95, 0.5, 0.5}), 0.05, 1e-4) << inward;
    EXPECT_TRUE(solid.contains({0.85, 0.5, 0.5})) << inward;
  }
}

TEST(Solid, OnlyAShellThatFacesInwardIsACavity) {
  for (bool inward : {false, true}) {
    Mesh mesh;
    addBox(mesh, {0.1, 0.1, 0.1}, {0.9, 0.9, 0.9});
    addBox(mesh, {0.4, 0.4, 0.4}, {0.6, 0.6, 0.6}, inward);
    EXPECT_NEAR(Solid(mesh, unmoved).distance({0.5, 0.5, 0.5}),
                inward ? 0.1 : -0.4, 1e-4);
  }
}

TEST(Solid, SolidsThatShareAWallAreOneBody) {
  Mesh mesh;
  addBox(mesh, {0.1, 0.2, 0.2}, {0.5, 0.8, 0.8});
  addBox(mesh, {0.5, 0.2, 0.2}, {0.9, 0.8, 0.8});
  Solid solid(mesh, unmoved);
  EXPECT_NEAR(solid.distance({0.48, 0.5, 0.5}), -0.3, 1e-4);
  EXPECT_NEAR(solid.distance({0.52, 0.5, 0.5}), -0.3, 1e-4);
  EXPECT_NEAR(solid.distance({0.05, 0.5, 0.5}), 0.05, 1e-4);
}

TEST_F(GeometryFilesTest, AMeshWithBackFacesHasAnInside) {
  auto mesh = readMesh(write(
      "a.obj", "v .1 .1 .1\nv .9 .1 .1\nv .9 .9 .1\nv .1 .9 .1\nv .5 .5 .9\n"
               "v nan nan nan\n"
               "f 4 3 2 1\nf 1 2 5\nf 2 3 5\nf 3 4 5\nf 4 1 5\n"
               "f 1 2 3 4\nf 5 2 1\nf 5 3 2\nf 5 4 3\nf 5 1 4\n"));
  ASSERT_EQ(mesh.message(), "");
  Solid solid(*mesh, unmoved);
  for (float x : {0.4f, 0.6f}) {
    EXPECT_NEAR(solid.distance({x, 0.45, 0.15}), -0.05, 1e-4);
    EXPECT_NEAR(solid.distance({x, 0.45, 0.05}), 0.05, 1e-4);
  }
}

TEST_F(GeometryFilesTest, FarMeshesKeepTheirDigits) {
  Mesh mesh;
  addBox(mesh, {500000.125, 4100000.01, 30}, {500001.425, 4100001.31, 31.3});
  for (const char *name : {"far.obj", "far.ply"}) {
    ASSERT_EQ(writeMesh(path(name), mesh).message(), "");
    auto back = readMesh(path(name));
    ASSERT_EQ(back.message(), "");
    EXPECT_EQ(back->triangles, mesh.triangles);
    EXPECT_LT(length(back->vertices[7] - mesh.vertices[7]), 1e-7);
  }
}

TEST_F(GeometryFilesTest, AnObjIsReadHoweverItIsSaved) {
  std::string wide = "\xff\xfe";
  for (char c :
       std::string_view("v 1 0 0\r\nv 0 2 0\r\nv 0 0 3\r\nf 1 2 3\r\n"))
    wide += {c, '\0'};
  for (const std::string &text :
       {std::string("\ufeffv 1 0 0\nv 0 2 0\nv 0 0 3\nf 1 2 3"), wide,
        std::string(
            "v 1 0 \\\r\n 0\r\nv 0 2 0\r\n\tv 0 0 +3 1 1 1\r\nf 1 \\ \r\n2 3"),
        std::string("f 1 +2 3\nv 1 0 0\nv 0 2 0\nf -1 -2\nv 0 0 3\n"),
        std::string("mtllib C:\\\rv 1 0 0\rv 0 2 0\rv 0 0 3\rf 1 2 3\r")}) {
    auto mesh = readMesh(write("a.OBJ", text));
    ASSERT_EQ(mesh.message(), "");
    EXPECT_EQ(mesh->vertices,
              (std::vector<Point>{{1, 0, 0}, {0, 2, 0}, {0, 0, 3}}));
    EXPECT_EQ(mesh->triangles.size(), 1u);
  }
}

TEST_F(GeometryFilesTest, AConcaveFaceKeepsItsArea) {
  auto mesh = readMesh(write(
      "l.obj",
      "v 2 0 0\nv 2 1 0\nv 1 1 0\nv 1 2 0\nv 0 2 0\nv 0 0 0\nf 2 3 4 5 6 1"));
  double area = 0;
  for (auto [a, b, c] : mesh->triangles)
    area += length(cross(mesh->vertices[b] - mesh->vertices[a],
                         mesh->vertices[c] - mesh->vertices[a])) /
            2;
  EXPECT_EQ(area, 3);
}

TEST_F(GeometryFilesTest, DamagedMeshesNameThemselves) {
  Mesh box;
  addBox(box, {0, 0, 0}, {1, 1, 1});
  for (const char *name : {"box.obj", "box.ply"}) {
    ASSERT_TRUE(writeMesh(path(name), box).ok());
    fuzz(name, contents(name), readMesh);
  }
  fuzz("text.ply",
       "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty "
       "float y\nproperty float z\n"
       "element face 1\nproperty list uchar int vertex_index\nproperty uchar "
       "red\nend_header\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 9\n",
       readMesh);
  fuzz("text.stl",
       "solid a\nfacet normal 0 0 1\n outer loop\n  vertex 0 0 0\n  vertex 1 0 "
       "0\n  VERTEX 0 1e0 0\n endloop\nendfacet\nendsolid\n",
       readMesh);
  std::array<float, 12> record = {0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0};
  std::string binary =
      "solid" + std::string(75, ' ') + std::string("\1\0\0\0", 4) +
      std::string(reinterpret_cast<const char *>(record.data()), 48) +
      std::string(2, '\0');
  fuzz("binary.stl", binary, readMesh);
  std::string uncounted = binary;
  uncounted[80] = 0;
  for (const std::string &bytes :
       {binary, uncounted, binary + std::string(200, '\0')}) {
    auto mesh = readMesh(write("binary.stl", bytes));
    ASSERT_EQ(mesh.message(), "");
    EXPECT_EQ(mesh->vertices, (std::vector<Point>{{}, {1, 0, 0}, {0, 1, 0}}));
  }
}

TEST_F(GeometryFilesTest, DamagedSplatsAndPathsNameThemselves) {
  for (const char *name : {"a.ply", "a.spz"}) {
    ASSERT_TRUE(writeSplats(path(name), someSplats(3, 2)).ok());
    fuzz(name, contents(name), readSplats);
  }
  fuzz("a.splat", std::string(64, '>'), readSplats);
  for (char version : {'\1', '\2', '\3'})
    fuzz("raw.spz",
         "NGSP" + std::string{version, 0, 0, 0, 2, 0, 0, 0, 1, 12, 0, 0} +
             std::string(58, '2'),
         readSplats);
  std::string packed = "ply\nformat ascii 1.0\nelement chunk 1\n";
  for (const char *part : {"x", "y", "z", "scale_x", "scale_y", "scale_z"})
    packed += std::string("property float min_") + part +
              "\nproperty float max_" + part + "\n";
  packed += "element vertex 1\n";
  for (const char *part : {"position", "rotation", "scale", "color"})
    packed += std::string("property uint packed_") + part + "\n";
  fuzz("packed.ply",
       packed + "end_header\n0 1 0 1 0 1 0 1 0 1 0 1\n4000000000 77 88 99\n",
       readSplats);
  fuzz(
      "path.json",
      R"({"render_width": 8, "render_height": 6, "camera_path": [{"fov": 50, "camera_to_world": [1,0,0,0,0,1,0,0,0,0,1,4,0,0,0,1]}]})",
      [](const std::string &file) {
        return readCameraPath(file, Lens::withAngle(8, 8, 1));
      });
}

TEST_F(GeometryFilesTest, SpzKeepsSplatsToItsPrecision) {
  Splats splats = someSplats(50, 4);
  ASSERT_EQ(writeSplats(path("a.spz"), splats).message(), "");
  auto back = readSplats(path("a.spz"));
  ASSERT_EQ(back.message(), "");
  for (size_t i = 0; i < splats.members.size(); ++i) {
    const Splat &a = splats.members[i], &b = back->members.at(i);
    EXPECT_LT(length(a.position - b.position), 1e-6);
    EXPECT_NEAR(a.logSize[1], b.logSize[1], 1.0 / 31);
    EXPECT_NEAR(a.opacity, b.opacity, 0.011);
    for (size_t k = 0; k < a.harmonics.size(); ++k)
      EXPECT_NEAR(a.harmonics[k], b.harmonics[k], k < 3 ? 0.014 : 0.004);
    auto turned = [](const Splat &s) {
      return rotationOf({s.turn[0], s.turn[1], s.turn[2], s.turn[3]}) *
             Point{0.6, 0.48, 0.64};
    };
    EXPECT_LT(length(turned(a) - turned(b)), 0.01);
  }
  moveSplats(splats, {1, {4e6, 0, 0}});
  EXPECT_TRUE(contains(writeSplats(path("a.spz"), splats).message(),
                       "centre it by --upright"));
}

TEST(Up, IsAwayFromTheGroundOnTheSideOfWhatStandsThere) {
  Splats splats = someSplats(600, 1);
  EXPECT_FALSE(guessUp(splats));
  for (size_t i = 0; i < 400; ++i)
    splats.members[i] = {
        {splats.members[i].position[0], splats.members[i].position[1], -1},
        {-3, -3, -6},
        {1, 0, 0, 0},
        2,
        {0, 0, 0}};
  Point up = unit({1, -2, -1});
  turnSplats(splats, turnBetween({0, 0, 1}, up));
  EXPECT_GT(dot(guessUp(splats).value_or(Point()), up), 0.999);
}

TEST(Up, IsAcrossTheCamerasThoughAllLookDown) {
  Orbit orbit = {4, 0.9, unit({1, -2, -1})};
  std::vector<Pose> arc = circle(orbit, {}, 24);
  arc.resize(9);
  EXPECT_GT(dot(findUp(arc), orbit.up), 0.998);
}

} // namespace
