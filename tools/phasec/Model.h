// A model: a program, its tensors, and what is known of the scene it learned.

#ifndef PHASEC_TOOL_MODEL_H
#define PHASEC_TOOL_MODEL_H

#include "Options.h"

#include "phasec/Runtime/Safetensors.h"
#include "phasec/Scene/Dataset.h"

namespace phasec::tool {

/// The defaults are for a program that has seen no data.
struct SceneFacts {
  std::optional<scene::DataKind> kind;
  scene::Transform transform;
  /// Of the training images, before downscaling.
  scene::Lens lens = scene::Lens::withAngle(800, 800, 0.7);
  scene::Orbit orbit;
  Background background = Background::White;
  /// What a flight follows instead of the orbit, unless it is empty.
  std::vector<scene::Pose> path;
  /// A hash of `Dataset::heldOutNames`; empty if those are, and "none" if no
  /// frame was held out.
  std::string split;
  /// A hash of the file of a single training image; else empty.
  std::string image;
};

/// What `SceneFacts::image` is for a file; empty if it cannot be read.
std::string hashOfFile(const std::string &path);

/// What a resumed run goes on with.
struct TrainingFacts {
  /// How long the model has been trained; zero if that is not known.
  double seconds = 0;
  /// The value of `progress`, which is less than 1 if its run was cut short.
  double progress = 1;
  uint32_t seed = 0;
  bool deterministic = false;
};

scene::Point upOf(const SceneFacts &facts);

/// Keeps the data's split, and warns if the model was trained with another.
void noteSplit(const scene::Dataset &data, SceneFacts &facts);

struct Model {
  /// Where it was read from.
  std::string path;
  /// Without entries.
  frontend::Request program;
  SceneFacts scene;
  TrainingFacts training;
  /// Absent for source, whose tensors take their initial values.
  std::optional<runtime::Arrays> tensors;
  /// Whether `tensors` has only what drawing needs, and not every state.
  bool isPartial = false;
  /// Whether `program` has been read afresh, and may have other tensors.
  bool isResumed = false;
};

Result<Model> readModel(const std::string &path);

/// The first operand, with `-D`'s consts: source if its name ends in ".phase",
/// splats if it is that of a splat file, and else a model file.
Result<Model> readModelOrSource(const Options &options);

/// What the model's file holds, but for the checksum.
runtime::Metadata metadataOf(const Model &model);
runtime::Safetensors toFile(Model model);
Result<Model> fromFile(runtime::Safetensors file, const std::string &path);

} // namespace phasec::tool

#endif // PHASEC_TOOL_MODEL_H
