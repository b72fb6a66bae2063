// Drawing pictures with a model's kernel.

#ifndef PHASEC_TOOL_VIEWER_H
#define PHASEC_TOOL_VIEWER_H

#include "Session.h"

namespace phasec::tool {

/// The kernel that `--kernel` names, or `render`.
Result<frontend::Signature> findViewKernel(const Options &options,
                                           const Model &model);

/// The held-out views of `--data`, if the kernel can draw them.
Result<scene::Dataset> loadHeldOut(const Options &options, Model &model,
                                   const frontend::Signature &kernel);

class Viewer {
public:
  Status start(const Options &options, Model &model,
               const frontend::Signature &kernel);
  /// The same, on the device of a session that is open.
  Status startBeside(const Session &other, Model &model,
                     const frontend::Signature &kernel);
  /// Draws what a session that trains has learned so far, without a copy of it.
  Status borrow(const Session &trainer, const Model &model,
                const frontend::Signature &kernel);

  Result<scene::Picture> draw(const scene::Camera &camera,
                              Background background);
  /// The last picture's result `depth`, in the data's own units.
  Result<scene::Raster<float>> depth();

  /// The mean time that the device took to draw a picture.
  double millisecondsPerPicture() const { return 1000 * seconds / pictures; }
  /// Prints the launches of the last picture.
  Status profile();
  const std::string &deviceName() { return session.device().info().name; }
  Session &running() { return session; }
  /// What drew the last picture.
  const runtime::Call &lastCall() const { return *call; }

private:
  Status adopt(const Model &model, const frontend::Signature &kernel);
  Status resize(const scene::Lens &lens);
  template <typename T>
  Result<scene::Raster<T>> read(const std::string &result);

  Session session;
  std::optional<runtime::Call> call;
  scene::Transform transform;
  std::string program, label;
  /// Whether the kernel maps the scene to the image itself.
  bool projects = false;
  int width = 0, height = 0;
  double seconds = 0;
  int pictures = 0;
};

} // namespace phasec::tool

#endif // PHASEC_TOOL_VIEWER_H
