// Reading a file of `Samples`, which has a small one of each format.

#ifndef PHASEC_TEST_SCENE_SAMPLES_H
#define PHASEC_TEST_SCENE_SAMPLES_H

#include "phasec/Scene/Dataset.h"
#include "phasec/Scene/Mesh.h"
#include "phasec/Scene/NamedArrays.h"
#include "phasec/Scene/Splats.h"

#include <filesystem>

inline constexpr const char *samplesFolder =
    PHASEC_SOURCE_DIR "/test/Scene/Samples";

/// `root` is that folder or a copy of it. The first folder of `name` says what
/// the file is, and a capture's file is read with the rest of its capture.
inline phasec::runtime::Status readSample(const std::filesystem::path &root,
                                          const std::filesystem::path &name) {
  using namespace phasec::scene;
  std::string kind = *name.begin(), file = root / name;
  if (kind == "captures") {
    const std::array<std::string, 2> extras = {"depth", "code"};
    return loadDataset(root / kind / *std::next(name.begin()), Split::Train, 1,
                       {.images = root / "photos", .holdOut = 0}, extras)
        .status();
  }
  if (kind == "meshes")
    return readMesh(file).status();
  if (kind == "splats") {
    auto splats = readSplats(file);
    if (splats.ok())
      guessUp(*splats);
    return splats.status();
  }
  if (kind == "paths")
    return readCameraPath(file, Lens::withAngle(8, 6, 1)).status();
  if (kind == "arrays")
    return readNamedArrays(file, [](const std::string &) { return true; })
        .status();
  return readImage(file).status();
}

#endif // PHASEC_TEST_SCENE_SAMPLES_H
