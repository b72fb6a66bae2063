// What a model file knows of its scene and its training.

#ifndef PHASEC_MODEL_FACTS_H
#define PHASEC_MODEL_FACTS_H

#include "phasec/Model/File.h"
#include "phasec/Scene/Dataset.h"

namespace phasec::model {

enum class Background : uint8_t { Black, White };

inline const char *nameOf(Background background) {
  return background == Background::White ? "white" : "black";
}

inline scene::Color colorOf(Background background) {
  float level = background == Background::White;
  return {level, level, level};
}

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

  scene::Point up() const {
    return path.empty() ? orbit.up : scene::findUp(path);
  }
  /// The unit cube, in the data's coordinates.
  scene::Box box() const {
    return {transform.toWorld({0, 0, 0}), transform.toWorld({1, 1, 1})};
  }
};

/// What a resumed run goes on with.
struct TrainingFacts {
  /// How long the model has been trained; zero if that is not known.
  double seconds = 0;
  /// The value of `progress`, which is less than 1 if its run was cut short.
  double progress = 1;
  uint32_t seed = 0;
  bool deterministic = false;
};

void writeFacts(Metadata &metadata, SceneFacts scene, TrainingFacts training);

/// Leaves alone what the metadata does not state.
Status readFacts(const Metadata &metadata, SceneFacts &scene,
                 TrainingFacts &training);

} // namespace phasec::model

#endif // PHASEC_MODEL_FACTS_H
