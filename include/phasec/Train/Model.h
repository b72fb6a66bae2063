// A model: a program, its tensors, and what is known of the scene it learned.

#ifndef PHASEC_TRAIN_MODEL_H
#define PHASEC_TRAIN_MODEL_H

#include "phasec/Frontend/Request.h"
#include "phasec/Model/Facts.h"
#include "phasec/Train/Client.h"

namespace phasec::train {

using model::Background;
using model::SceneFacts;
using model::TrainingFacts;

struct Model {
  /// What messages call it.
  std::string path;
  /// Without entries.
  frontend::Request program;
  SceneFacts scene;
  TrainingFacts training;
  /// Absent for source, whose tensors take their initial values.
  std::optional<runtime::Arrays> tensors;
  /// Whether `tensors` has only some: what drawing needs, or if it `isResumed`,
  /// those that were given values before any training.
  bool isPartial = false;
  /// Whether `program` has been read afresh, and may have other tensors.
  bool isResumed = false;

  /// Whether its tensors depend on `scene.transform`.
  bool isPlaced() const { return tensors && !(isPartial && isResumed); }
};

/// Source if the name ends in ".phase", splats if it is that of a splat file,
/// and else a model file.
Result<Model> openModel(const std::string &path, const Client &client);

Result<Model> readSource(const std::string &path);
Result<Model> readModel(const std::string &path);

/// What the model's file holds, but for the checksum.
runtime::Metadata metadataOf(const Model &model);
runtime::Safetensors toFile(Model model);
Result<Model> fromFile(runtime::Safetensors file, const std::string &path);

/// What `SceneFacts::image` is for a file; empty if it cannot be read.
std::string hashOfFile(const std::string &path);

} // namespace phasec::train

#endif // PHASEC_TRAIN_MODEL_H
