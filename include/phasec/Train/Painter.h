// Drawing pictures with a model's kernel.

#ifndef PHASEC_TRAIN_PAINTER_H
#define PHASEC_TRAIN_PAINTER_H

#include "phasec/Train/Session.h"

namespace phasec::train {

/// The empty name is `render`.
Result<frontend::Signature> findViewKernel(const Model &model,
                                           const std::string &name = "");

/// The entry that runs a kernel on each pixel of a picture.
frontend::Entry viewEntry(const frontend::Signature &kernel);

/// Its items are in bands of four rows, each column by column. This is the
/// first column of the band whose first row is `top`; the last are those before
/// it.
inline int firstColumn(int top, int width) {
  return top / 4 * width % 8 % width;
}

/// Tells an instance of such an entry which picture to draw.
Status aim(runtime::Instance &instance, const scene::Camera &camera,
           const scene::Transform &transform, Background background);

/// Cameras are in the data's own coordinates. For a kernel that takes `uv`,
/// only the size of the lens counts.
class Painter {
public:
  explicit Painter(Context context) : running(std::move(context)) {}

  Status start(Model &model, const frontend::Signature &kernel);
  /// Draws from another instance's tensors, such as a trainer's, without a copy
  /// of them. Each picture shows them as they then are.
  Status borrow(runtime::Instance &owner, const Model &model,
                const frontend::Signature &kernel);

  /// Runs the kernel on every pixel, and waits. The results stay on the device.
  Status run(const scene::Camera &camera, Background background);
  /// Each has its label and the shape of a pixel's value.
  std::vector<const runtime::Buffer *> results();
  /// The label of the one that is the colour.
  const std::string &colorLabel() const { return label; }
  /// One of the last picture's, as f32 `[height, width, ...]`. It may hold NaN.
  Result<runtime::Array> read(const std::string &result);

  /// Runs, and reads the colour. NaN is an error, here and in `depth`.
  Result<scene::Picture> draw(const scene::Camera &camera,
                              Background background);
  Result<scene::Picture> color();
  /// The last picture's result `depth`, in the data's own units.
  Result<scene::Raster<float>> depth();

  /// The mean time that the device took to draw a picture.
  double millisecondsPerPicture() const { return 1000 * seconds / pictures; }
  Session &session() { return running; }
  /// What drew the last picture. Its items are in `viewEntry`'s order.
  const runtime::Call &lastCall() const { return *call; }

private:
  Status adopt(const Model &model, const frontend::Signature &kernel);
  Status resize(const scene::Lens &lens);
  template <typename T>
  Result<scene::Raster<T>> readRaster(const std::string &result);

  Session running;
  std::optional<runtime::Call> call;
  scene::Transform transform;
  std::string program, label;
  /// Whether the kernel maps the scene to the image itself.
  bool projects = false;
  int width = 0, height = 0;
  double seconds = 0;
  int pictures = 0;
};

} // namespace phasec::train

#endif // PHASEC_TRAIN_PAINTER_H
