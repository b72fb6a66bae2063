// The options of all commands.

#ifndef PHASEC_TOOL_OPTIONS_H
#define PHASEC_TOOL_OPTIONS_H

#include "phasec/Pipeline/Compiler.h"
#include "phasec/Shaders/Shader.h"
#include "phasec/Train/Data.h"
#include "phasec/Train/Team.h"

#include <array>
#include <span>

namespace phasec::tool {

using namespace train;

struct Options {
  std::vector<std::string> operands;
  std::map<std::string, std::string> constants;
  /// The file of each extern that is given one.
  std::map<std::string, std::string> externs;
  /// Each is empty unless it is given.
  std::string output, data, device, kernel;

  /// A path, "model", "heuristic", or "random:" and a seed.
  std::string schedule;
  /// For `explain` and `tune`.
  std::string record;
  std::optional<int> candidates;
  bool all = false, explore = false;

  scene::CaptureOptions capture;
  /// The file of `render`'s cameras.
  std::string path, video;
  std::optional<scene::Box> crop;
  /// In percent.
  std::optional<int> islands;
  bool upright = false, exr = false;
  std::optional<double> checkpoint, evalEvery;
  NonFinite nonFinite = NonFinite::Refuse;
  /// In MiB.
  std::optional<int> dataMemory;
  bool depth = false;

  /// For the viewer.
  bool view = false;
  std::string host;
  std::optional<int> port;

  std::optional<pipeline::Stage> stage;
  /// The oldest GPU that is supported: its PTX runs on all later ones.
  TargetInfo target = TargetInfo::nvidia(80);
  /// All that `--target` lists; `target` is the first.
  std::vector<TargetInfo> targets;
  /// For `--emit=object`.
  bool object = false, noWeights = false, withSource = false;
  std::string name, platform, depfile, printAfter;
  /// For shaders. `binding` is a group, and a number in it.
  std::optional<shaders::Language> language;
  std::optional<std::pair<uint32_t, uint32_t>> binding;
  bool web = false;
  std::optional<Background> background;
  std::optional<int> resolution, steps, orbit, items, batch;
  std::optional<double> seconds;
  std::optional<std::array<int, 2>> size;
  int downscale = 1;
  uint32_t seed = 0;
  bool hasSeed = false, overwrite = false;
  /// Whether `--no-deterministic` is given.
  bool racy = false;
  bool resume = false, dataset = false, profile = false, json = false;
  std::optional<frontend::Precision> precision;
  bool deterministic = false, checkNumerics = false, updates = false;
  bool check = false, gradients = false, remarks = false, help = false;
  bool ownBatches = false;
  /// Set if this process is one of those that `torchrun` started.
  Team *team = nullptr;
};

/// Parses all but the first word, and accepts only the options that are named.
Result<Options> parseOptions(std::span<char *> words,
                             std::span<const std::string_view> accepted);

/// A line of help for each.
std::string describeOptions(std::span<const std::string_view> names);

} // namespace phasec::tool

#endif // PHASEC_TOOL_OPTIONS_H
