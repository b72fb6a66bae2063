// A folder that lasts as long as a test.

#ifndef PHASEC_TEST_SCENE_SCRATCH_H
#define PHASEC_TEST_SCENE_SCRATCH_H

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

class ScratchTest : public testing::Test {
protected:
  void SetUp() override { ASSERT_TRUE(mkdtemp(folder.data())); }
  void TearDown() override { std::filesystem::remove_all(folder); }

  std::string path(const std::string &name) const {
    return folder + "/" + name;
  }
  std::string write(const std::string &name, std::string_view contents) const {
    // Some file systems wait for the disk when a file is truncated.
    std::filesystem::remove(path(name));
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

  std::string folder = testing::TempDir() + "phasec-scene-XXXXXX";
};

inline testing::AssertionResult contains(const std::string &text,
                                         const std::string &part) {
  if (text.find(part) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "'" << text << "' lacks '" << part << "'";
}

#endif // PHASEC_TEST_SCENE_SCRATCH_H
