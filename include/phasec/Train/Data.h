// What a model is trained or scored on.

#ifndef PHASEC_TRAIN_DATA_H
#define PHASEC_TRAIN_DATA_H

#include "phasec/Scene/Mesh.h"
#include "phasec/Train/Model.h"

namespace phasec::train {

/// What becomes of an item whose arrays hold NaN or infinity.
enum class NonFinite : uint8_t { Refuse, Drop, Keep };

/// A path, or values in memory. With neither, there is no data.
struct Data {
  /// Posed images, one image, a mesh or named arrays. Beside values in memory,
  /// it is only what messages call them.
  std::string path;
  scene::CaptureOptions capture;
  int downscale = 1;
  /// They serve as either split.
  std::shared_ptr<const scene::Dataset> views;
  /// A row for each item, by the name of an argument.
  std::shared_ptr<const runtime::Arrays> rows;

  /// For training: the most rows in a step, and the most bytes of the device's
  /// memory that images or rows may take.
  std::optional<int> items;
  std::optional<uint64_t> deviceBytes;
  NonFinite nonFinite = NonFinite::Refuse;
  /// The seconds of training between scores on held-out views, and beside
  /// `views`, those that are held out.
  std::optional<double> scoreInterval;
  std::shared_ptr<const scene::Dataset> heldOutViews;

  /// Is shown the views that `loadViews` gives.
  std::function<void(const scene::Dataset &)> onLoaded;

  enum class Form : uint8_t { None, Views, Mesh, Rows };
  Form form() const;
  /// Of views. It reads no file.
  Result<scene::DataKind> kind() const;
};

/// Tells the client its size and its warnings.
Result<scene::Dataset> loadViews(const Data &data, scene::Split split,
                                 const Client &client,
                                 std::span<const std::string> extras = {});

/// The held-out views, if the kernel can draw them. A model that has seen no
/// posed images takes their transform.
Result<scene::Dataset> loadHeldOut(const Data &data, Model &model,
                                   const frontend::Signature &kernel,
                                   const Client &client);

/// In the model's unit cube. A new model takes the transform that suits it.
Result<scene::Solid> loadSolid(const Data &data, Model &model,
                               const Client &client);

/// Keeps what a model must know of the views that it is trained on.
void noteScene(const scene::Dataset &views, SceneFacts &facts,
               const Client &client);

} // namespace phasec::train

#endif // PHASEC_TRAIN_DATA_H
