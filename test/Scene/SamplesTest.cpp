// A small file of each format: whole, and cut short.

#include "Samples.h"
#include "Scratch.h"

#include "phasec/Runtime/File.h"

using namespace phasec::scene;
namespace fs = std::filesystem;

namespace {

using SamplesTest = ScratchTest;

TEST_F(SamplesTest, EachIsReadAndNamesItselfWhenCut) {
  fs::copy(samplesFolder, folder, fs::copy_options::recursive);
  for (const auto &entry : fs::recursive_directory_iterator(samplesFolder)) {
    if (entry.is_directory())
      continue;
    fs::path name = entry.path().lexically_relative(samplesFolder);
    std::string whole = *phasec::runtime::readFile(entry.path());
    // A text may end after any of its records.
    bool isBinary = whole.find('\0') != std::string::npos;
    for (size_t size :
         {size_t(0), size_t(9), whole.size() / 2, whole.size() * 3 / 4}) {
      write(name, whole.substr(0, size));
      std::string message = readSample(folder, name).message();
      if (isBinary || !message.empty())
        EXPECT_TRUE(contains(message, folder)) << name << " at " << size;
    }
    write(name, whole);
    EXPECT_EQ(readSample(folder, name).message(), "");
  }
}

/// OpenEXR wrote these. Their other parts and layers are black, or depths.
TEST_F(SamplesTest, AnExrsPictureIsFoundAmongItsPartsAndLayers) {
  for (const char *name : {"piz", "tiles", "parts", "tiled-parts",
                           "dwaa-layers", "bottom-up-parts"}) {
    auto image = readStoredImage(std::string(samplesFolder) + "/images/" +
                                 name + ".exr");
    ASSERT_EQ(image.message(), "");
    ASSERT_GE(image->size(), 48U);
    for (int i = 0; i < image->width * image->height; ++i) {
      int x = i % 8, y = i / 8;
      Rgba right = {(x + 1) / 2.f, (y + 1) / 8.f, 0.25, 1};
      for (int c = 0; c < 4; ++c)
        EXPECT_NEAR(image->get(i)[c], right[c], name[0] == 'd' ? 0.05 : 0)
            << name << " at " << i;
    }
  }
}

TEST_F(SamplesTest, AnExrsTileMustBeWhereItIsListed) {
  using namespace std::literals;
  std::string bytes =
      *phasec::runtime::readFile(samplesFolder + "/images/tiles.exr"s);
  size_t last = bytes.find("\1\0\0\0\1\0\0\0\0\0\0\0\0\0\0\0"sv);
  bytes.at(last + 3) = 0x21;
  EXPECT_TRUE(contains(readImage(write("a.exr", bytes)).message(),
                       "Unexpected tile x coordinate"));
}

TEST_F(SamplesTest, WhatIsRefusedIsNamed) {
  for (auto [name, kind] : {std::pair("a.TGA", "a Targa image"),
                            {"a.gltf", "a glTF scene"},
                            {"a.splat", "Gaussian splats"},
                            {"cameras.bin", "name the folder"}})
    EXPECT_TRUE(contains(readImage(write(name, "{}")).message(), kind));
  EXPECT_TRUE(contains(dataKind(write("walk.mov", "....ftypqt  ")).message(),
                       "walk.mov: it is a video"));
  EXPECT_TRUE(isSplatFile("a.sog"));
  EXPECT_TRUE(contains(readSplats(write("a.sog", "PK")).message(),
                       "SOG is not supported"));
}

} // namespace
