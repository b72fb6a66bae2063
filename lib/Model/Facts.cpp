// A model's facts, as the text of its file's metadata.

#include "phasec/Model/Facts.h"

#include <charconv>
#include <cmath>

using phasec::runtime::error;
using phasec::scene::DataKind;

namespace phasec::model {

namespace {

template <typename T>
using Names = std::initializer_list<std::pair<std::string_view, T>>;

/// What the metadata has beside the program, for a Writer or a Reader.
template <typename Archive>
void describe(Archive &archive, SceneFacts &scene, TrainingFacts &training) {
  auto &[seconds, progress, seed, deterministic] = training;
  if (archive.has("phasec.seconds", true))
    archive.numbers("phasec.seconds", seconds);
  if (archive.has("phasec.progress", progress != 1))
    archive.numbers("phasec.progress", progress);
  if (archive.has("phasec.seed", seed != 0))
    archive.numbers("phasec.seed", seed);
  if (archive.has("phasec.deterministic", deterministic))
    archive.choice("phasec.deterministic", deterministic, {{"true", true}});

  // A model that C code has compiled knows of no scene.
  if (!archive.has("phasec.data", true))
    return;
  auto &[kind, transform, lens, orbit, background, path, split, image] = scene;
  archive.choice("phasec.data", kind,
                 {{"posed", DataKind::Posed},
                  {"image", DataKind::Image},
                  {"none", std::nullopt}});
  archive.choice("phasec.background", background,
                 {{"white", Background::White}, {"black", Background::Black}});
  archive.numbers("phasec.transform", transform.scale, transform.offset[0],
                  transform.offset[1], transform.offset[2]);
  archive.numbers("phasec.size", lens.width, lens.height);
  archive.numbers("phasec.lens", lens.focal[0], lens.focal[1], lens.center[0],
                  lens.center[1]);
  archive.numbers("phasec.orbit", orbit.radius, orbit.elevation);
  if (archive.has("phasec.up", orbit.up != scene::Orbit().up))
    archive.numbers("phasec.up", orbit.up[0], orbit.up[1], orbit.up[2]);
  archive.poses("phasec.flight", path);
  if (archive.has("phasec.split", !split.empty()))
    archive.text("phasec.split", split);
  if (archive.has("phasec.image", !image.empty()))
    archive.text("phasec.image", image);
}

struct Writer {
  /// Whether the file has a key that may be left out.
  bool has(const std::string &, bool isNeeded) { return isNeeded; }
  void text(const std::string &key, std::string_view value) {
    metadata[key] = value;
  }

  template <typename T>
  void choice(const std::string &key, const T &value, Names<T> choices) {
    for (auto [name, meaning] : choices)
      if (meaning == value)
        text(key, name);
  }

  template <typename... Numbers>
  void numbers(const std::string &key, Numbers... values) {
    std::string &line = metadata[key];
    for (double value : {double(values)...}) {
      std::array<char, 32> digits;
      line += line.empty() ? "" : " ";
      // The shortest form of a whole number may have an exponent.
      line.append(
          digits.begin(),
          (std::is_integral_v<Numbers> && ...)
              ? std::to_chars(digits.begin(), digits.end(), int64_t(value)).ptr
              : std::to_chars(digits.begin(), digits.end(), value).ptr);
    }
  }

  void poses(const std::string &key, const std::vector<scene::Pose> &poses) {
    for (const scene::Pose &pose : poses)
      for (const auto &row : pose)
        numbers(key, row[0], row[1], row[2], row[3]);
  }

  Metadata &metadata;
};

/// Keeps the first problem.
struct Reader {
  bool has(const std::string &key, bool) { return metadata.contains(key); }
  template <typename... Parts>
  void fail(const std::string &key, const Parts &...parts) {
    if (status.ok())
      status = error("its metadata's '", key, "' is ", parts...);
  }

  void text(const std::string &key, std::string &value) {
    auto found = metadata.find(key);
    if (found == metadata.end())
      return fail(key, "missing");
    value = found->second;
  }

  template <typename T>
  void choice(const std::string &key, T &value, Names<T> choices) {
    std::string given;
    text(key, given);
    for (auto [name, meaning] : choices) {
      if (name == given) {
        value = meaning;
        return;
      }
    }
    fail(key, "'", given, "', which means nothing");
  }

  template <typename... Numbers>
  void numbers(const std::string &key, Numbers &...values) {
    std::string given;
    text(key, given);
    std::istringstream stream(given);
    if (!(stream >> ... >> values) || !stream.eof())
      fail(key, "'", given, "', and not ", sizeof...(values),
           sizeof...(values) == 1 ? " number" : " numbers");
  }

  /// The key may be absent.
  void poses(const std::string &key, std::vector<scene::Pose> &poses) {
    auto found = metadata.find(key);
    if (found == metadata.end())
      return;
    for (std::istringstream stream(found->second); !stream.eof();) {
      for (auto &row : poses.emplace_back())
        stream >> row[0] >> row[1] >> row[2] >> row[3];
      if (!stream)
        return fail(key, "not 12 numbers for each camera");
    }
  }

  const Metadata &metadata;
  Status status;
};

} // namespace

void writeFacts(Metadata &metadata, SceneFacts scene, TrainingFacts training) {
  Writer writer = {metadata};
  describe(writer, scene, training);
}

Status readFacts(const Metadata &metadata, SceneFacts &facts,
                 TrainingFacts &training) {
  Reader reader = {metadata};
  describe(reader, facts, training);
  if (!(training.progress >= 0 && training.progress <= 1))
    reader.fail("phasec.progress", "not from 0 to 1");
  if (!scene::checkSize(facts.lens.width, facts.lens.height).ok())
    reader.fail("phasec.size", "not an image's size");
  if (facts.transform.scale <= 0)
    reader.fail("phasec.transform", "singular");
  if (std::abs(scene::length(facts.orbit.up) - 1) > 1e-3)
    reader.fail("phasec.up", "not a unit vector");
  return reader.status;
}

} // namespace phasec::model
