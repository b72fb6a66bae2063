// Drawing pictures with a model's kernel.

#include "Viewer.h"

#include "Console.h"
#include "Source.h"

#include <algorithm>
#include <cmath>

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
  PHASEC_TRY(data.status());
  noteSplit(*data, model.scene);
  if (model.scene.kind != scene::DataKind::Posed)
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

static frontend::Entry viewEntry(const frontend::Signature &kernel) {
  return {kernel.name, frontend::Entry::Kind::Call, "view_feed.draw"};
}

Status Viewer::start(const Options &options, Model &model,
                     const frontend::Signature &kernel) {
  PHASEC_TRY(session.open(options, model));
  PHASEC_TRY(session.start(model, viewEntry(kernel)));
  return adopt(model, kernel);
}

Status Viewer::startBeside(const Session &other, Model &model,
                           const frontend::Signature &kernel) {
  session.join(other);
  PHASEC_TRY(session.start(model, viewEntry(kernel)));
  return adopt(model, kernel);
}

Status Viewer::borrow(const Session &trainer, const Model &model,
                      const frontend::Signature &kernel) {
  PHASEC_TRY(session.borrow(trainer, model, viewEntry(kernel)));
  return adopt(model, kernel);
}

Status Viewer::adopt(const Model &model, const frontend::Signature &kernel) {
  transform = model.scene.transform;
  program = kernel.name;
  projects = llvm::is_contained(kernel.arguments, "pixel_center") &&
             !llvm::is_contained(kernel.arguments, "ray");
  Result<std::string> color = findColor(session.instance(), kernel.name);
  PHASEC_TRY(color.status());
  label = *color;
  return {};
}

Status Viewer::resize(const scene::Lens &lens) {
  if (lens.width == width && lens.height == height)
    return {};
  width = lens.width;
  height = lens.height;
  PHASEC_TRY(session.supply("view_feed.width", lens.width));
  PHASEC_TRY(session.supply("view_feed.height", lens.height));
  Result<Call> prepared =
      session.instance().prepare(program, int64_t(lens.width) * lens.height);
  PHASEC_TRY(prepared.status());
  call.emplace(std::move(*prepared));
  return {};
}

template <typename T>
Result<scene::Raster<T>> Viewer::read(const std::string &result) {
  Result<Array> values = call->read(result);
  if (values.ok() && values->type != DataType::F32)
    values = convert(*values, DataType::F32);
  PHASEC_TRY(values.status());
  scene::Raster<T> raster(width, height);
  if (values->bytes.size() != raster.pixels.size() * sizeof(T))
    return error("the '", result, "' of kernel '", program,
                 "' is not one number");
  // The order of `view_feed.draw`.
  auto next = values->as<T>().begin();
  for (int top = 0; top < height; top += 4)
    for (int x = 0; x < width; ++x)
      for (int y = top; y < std::min(top + 4, height); ++y)
        raster.at(x, y) = *next++;

  std::span numbers(reinterpret_cast<const float *>(raster.pixels.data()),
                    values->bytes.size() / sizeof(float));
  auto bad =
      std::ranges::find_if(numbers, [](float x) { return std::isnan(x); });
  if (size_t pixel = (bad - numbers.begin()) * sizeof(float) / sizeof(T);
      bad != numbers.end())
    return error("the '", result, "' of kernel '", program,
                 "' is NaN, first at pixel (", pixel % width, ", ",
                 pixel / width, "); --check-numerics finds where it arises");
  return raster;
}

Result<scene::Picture> Viewer::draw(const scene::Camera &camera,
                                    Background background) {
  if (projects &&
      camera.lens.optics.projection == scene::Projection::Equirectangular)
    return error("kernel '", program,
                 "' takes no ray, and so cannot draw an equirectangular view");
  PHASEC_TRY(resize(camera.lens));
  PHASEC_TRY(session.setBackground(background));
  PHASEC_TRY(session.supply("view_feed.packed_optics",
                            scene::pack(camera.lens.optics)));
  PHASEC_TRY(session.supply("view_feed.time", float(camera.time)));
  PHASEC_TRY(session.supply("view_feed.packed_camera",
                            scene::pack(camera, transform)));
  PHASEC_TRY(session.instance().synchronize());
  Stopwatch stopwatch;
  PHASEC_TRY(session.instance().run(*call));
  PHASEC_TRY(session.instance().synchronize());
  seconds += stopwatch.seconds();
  ++pictures;
  return read<scene::Color>(label);
}

Result<scene::Raster<float>> Viewer::depth() {
  Result<scene::Raster<float>> depths = read<float>("depth");
  PHASEC_TRY(depths.status());
  for (float &depth : depths->pixels)
    depth /= transform.scale;
  return depths;
}

Status Viewer::profile() {
  auto steps = session.instance().profile(*call);
  if (steps.ok())
    sayProfile(*steps);
  return steps.status();
}

} // namespace phasec::tool
