// The kernel cache: what tells entries apart, and what it survives.

#include "phasec/Pipeline/Cache.h"

#include "../Runtime/Testing.h"
#include "phasec/Runtime/File.h"

#include <set>
#include <thread>

namespace phasec::pipeline {
namespace {

using namespace runtime;

CacheEntry entryOf(const std::string &image) {
  return {{{}, {{"k", {}, 1}}}, {{"k0_k", image}}};
}

class Caches : public ::testing::Test {
protected:
  std::string imageAt(const std::string &key) {
    std::optional<CacheEntry> entry = cache.find(key);
    return entry ? entry->binaries.at(0).image : "a miss";
  }

  TemporaryDirectory directory;
  Cache cache{directory / "cache", 3500};
};

TEST(CacheKey, DependsOnEverything) {
  frontend::Request request;
  Device::Info device{Device::Kind::Cuda, "cuda", "", TargetInfo::nvidia(90),
                      12040};
  std::set<std::string> keys;
  auto isNew = [&] { return keys.insert(Cache::key(request, device)).second; };
  EXPECT_TRUE(isNew());
  EXPECT_FALSE(isNew());
  for (std::string *text :
       {&request.sources.main.path, &request.sources.main.text,
        &request.sources.modules["m"].text, &request.sources.library["m"].text,
        &request.constants["c"], &request.entries.emplace_back().feed,
        &device.name}) {
    *text = "x";
    EXPECT_TRUE(isNew());
  }
  for (int *number : {&request.edition, &device.target.computeCapability,
                      &device.driverVersion}) {
    ++*number;
    EXPECT_TRUE(isNew());
  }
  for (auto *names : {&request.loaded, &request.sources.replacing}) {
    names->insert("m");
    EXPECT_TRUE(isNew());
  }
  request.gpuDefaults = true;
  EXPECT_TRUE(isNew());
  request.entries[0].kind = frontend::Entry::Kind::Step;
  EXPECT_TRUE(isNew());
  request.sources.main = {"xx", ""};
  EXPECT_TRUE(isNew());
}

TEST_F(Caches, ADamagedEntryIsAMiss) {
  cache.insert("a", entryOf("code"));
  EXPECT_EQ(imageAt("a"), "code");
  std::string path = directory / "cache/a.kernels", file = take(readFile(path));
  for (size_t i = 0; i < file.size(); i += 7) {
    std::string flipped = file;
    flipped[i] ^= 1;
    for (const std::string &damaged : {flipped, file.substr(0, i)}) {
      EXPECT_OK(writeFile(path, damaged));
      EXPECT_EQ(imageAt("a"), "a miss");
    }
  }
  EXPECT_OK(writeFile(directory / "cache/b.kernels", file));
  EXPECT_EQ(imageAt("b"), "a miss");
  cache.insert("a", entryOf("again"));
  EXPECT_EQ(imageAt("a"), "again");
}

TEST_F(Caches, TwoWritersNeverTearAnEntry) {
  const std::string images[] = {std::string(1000, 'x'), std::string(2000, 'y')};
  auto write = [&](const std::string &image) {
    for (int i = 0; i < 20; ++i) {
      cache.insert("a", entryOf(image));
      std::string found = imageAt("a");
      EXPECT_TRUE(found == images[0] || found == images[1]) << found;
    }
  };
  std::thread other(write, images[0]);
  write(images[1]);
  other.join();
}

TEST_F(Caches, AnUnusableDirectoryKeepsNothing) {
  EXPECT_OK(writeFile(directory / "cache", "a file"));
  cache.insert("a", entryOf("code"));
  EXPECT_EQ(imageAt("a"), "a miss");
}

TEST_F(Caches, TheLeastRecentlyUsedEntryGoes) {
  auto time = std::filesystem::file_time_type::clock::now();
  std::string image(1000, 'x');
  for (std::string key : {"c", "b", "a"}) {
    cache.insert(key, entryOf(image));
    time -= std::chrono::hours(1);
    std::filesystem::last_write_time(directory / ("cache/" + key + ".kernels"),
                                     time);
  }
  EXPECT_EQ(imageAt("a"), image);
  cache.insert("d", entryOf(image));
  EXPECT_EQ(imageAt("b"), "a miss");
  for (const char *key : {"a", "c", "d"})
    EXPECT_EQ(imageAt(key), image);
}

} // namespace
} // namespace phasec::pipeline
