// Puts libFuzzer's bytes in place of one file of `Samples`, and reads it. A
// refusal must name a file.
//
//   SceneFuzzer --sample=meshes/text.stl --copy=FOLDER CORPUS

#include "Samples.h"

#include <fstream>
#include <iostream>

namespace fs = std::filesystem;

namespace {

struct Target {
  fs::path sample, copy;
};

} // namespace

static Target &target() {
  static Target own;
  return own;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerInitialize(const int *count, char ***words) {
  // libFuzzer leaves alone what starts with two dashes.
  for (std::string_view word : std::span(*words, *count)) {
    if (word.starts_with("--sample="))
      target().sample = word.substr(word.find('=') + 1);
    if (word.starts_with("--copy="))
      target().copy = word.substr(word.find('=') + 1);
  }
  if (target().sample.empty() || target().copy.empty()) {
    std::cerr << "--sample=FILE and --copy=FOLDER are needed\n";
    std::exit(2);
  }
  fs::copy(samplesFolder, target().copy,
           fs::copy_options::recursive | fs::copy_options::overwrite_existing);
  return 0;
}

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const auto &[sample, copy] = target();
  // Some file systems wait for the disk when a file is truncated.
  fs::remove(copy / sample);
  std::ofstream(copy / sample, std::ios::binary)
      << std::string_view(data, size);
  if (auto status = readSample(copy, sample);
      !status.ok() && status.message().find(copy) == std::string::npos) {
    std::cerr << "no file is named: " << status.message() << "\n";
    std::abort();
  }
  return 0;
}
