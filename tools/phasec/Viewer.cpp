// Drawing pictures with a model's kernel.

#include "Viewer.h"

#include "Console.h"
#include "Source.h"

#include <algorithm>

using namespace phasec::runtime;

namespace phasec::tool {

Result<frontend::Signature> findViewKernel(const Options &options,
                                           const Model &model) {
  return findEntry(model.program.sources, Wanted::Kernel,
                   options.kernel.empty() ? "render" : options.kernel);
}

Result<scene::Dataset> loadHeldOut(const Options &options, Model &model,
                                   const frontend::Signature &kernel) {
  Result<scene::DataKind> kind = scene::dataKind(options.data);
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(kernel, *kind, options.data));
  Result<scene::Dataset> data = loadData(options, scene::Split::HeldOut);
  if (data.ok() && model.scene.kind != scene::DataKind::Posed)
    model.scene.transform = data->transform;
  return data;
}

/// The label of the result `color`, or of an only result that has no name.
static Result<std::string> findColor(const Instance &instance,
                                     const std::string &kernel) {
  std::vector<std::string> labels;
  for (uint32_t index : instance.findProgram(kernel)->results) {
    const Buffer &result = instance.plan().buffers[index];
    labels.push_back(result.name);
    if (result.name != "color" && result.name != "result")
      continue;
    if (result.shape != std::vector<int64_t>{3} ||
        (result.type != ElementType::F32 && result.type != ElementType::F16))
      return error("the '", result.name, "' of kernel '", kernel, "' is ",
                   describe(dataType(result.type), result.shape),
                   ", but a colour is f32[3]");
    return result.name;
  }
  return error("kernel '", kernel, "' has no result 'color' to draw; it has ",
               listed(labels));
}

Status Viewer::start(const Options &options, Model &model,
                     const frontend::Signature &kernel,
                     const scene::Lens &lens) {
  transform = model.scene.transform;
  PHASEC_TRY(session.open(options, model));
  PHASEC_TRY(session.start(
      model, {kernel.name, frontend::Entry::Kind::Call, "view_feed.draw"}));
  Result<std::string> color = findColor(session.instance(), kernel.name);
  PHASEC_TRY(color.status());
  label = *color;

  PHASEC_TRY(session.supply("view_feed.width", lens.width));
  PHASEC_TRY(session.supply("view_feed.height", lens.height));
  Result<Call> prepared = session.instance().prepare(
      kernel.name, int64_t(lens.width) * lens.height);
  PHASEC_TRY(prepared.status());
  call.emplace(std::move(*prepared));
  return {};
}

Result<scene::Picture> Viewer::draw(const scene::Camera &camera,
                                    Background background) {
  PHASEC_TRY(session.setBackground(background));
  PHASEC_TRY(session.supply("view_feed.packed_camera",
                            scene::pack(camera, transform)));
  PHASEC_TRY(session.instance().synchronize());
  Stopwatch stopwatch;
  PHASEC_TRY(session.instance().run(*call));
  PHASEC_TRY(session.instance().synchronize());
  seconds += stopwatch.seconds();
  ++pictures;

  Result<Array> colors = call->read(label);
  if (colors.ok() && colors->type != DataType::F32)
    colors = convert(*colors, DataType::F32);
  PHASEC_TRY(colors.status());
  scene::Picture picture(camera.lens.width, camera.lens.height);
  // The order of `view_feed.draw`.
  auto next = colors->as<scene::Color>().begin();
  size_t width = camera.lens.width, height = camera.lens.height;
  for (size_t top = 0; top < height; top += 4)
    for (size_t x = 0; x < width; ++x)
      for (size_t y = top; y < std::min(top + 4, height); ++y)
        picture.pixels[y * width + x] = *next++;
  return picture;
}

Status Viewer::profile() {
  auto steps = session.instance().profile(*call);
  if (steps.ok())
    sayProfile(*steps);
  return steps.status();
}

} // namespace phasec::tool
