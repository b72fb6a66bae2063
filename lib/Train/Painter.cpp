// Drawing pictures with a model's kernel.

#include "phasec/Train/Painter.h"

#include "phasec/Abi/Names.h"
#include "phasec/Train/Clocks.h"
#include "phasec/Train/Entries.h"

#include <algorithm>
#include <cmath>

using namespace phasec::runtime;

namespace phasec::train {

Result<frontend::Signature> findViewKernel(const Model &model,
                                           const std::string &name) {
  return findEntry(model.program.sources, Wanted::Kernel,
                   name.empty() ? "render" : name);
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

frontend::Entry viewEntry(const frontend::Signature &kernel) {
  return {kernel.name, frontend::Entry::Kind::Call, "view_feed.draw"};
}

Status aim(Instance &instance, const scene::Camera &camera,
           const scene::Transform &transform, Background background) {
  PHASEC_TRY(supply(instance, "view_feed.width", camera.lens.width));
  PHASEC_TRY(supply(instance, "view_feed.height", camera.lens.height));
  PHASEC_TRY(supply(instance, "view_feed.packed_optics",
                    scene::pack(camera.lens.optics)));
  PHASEC_TRY(supply(instance, "view_feed.time", float(camera.time)));
  PHASEC_TRY(supply(instance, "view_feed.packed_camera",
                    scene::pack(camera, transform)));
  return supply(instance, abi::background, colorOf(background));
}

Status Painter::start(Model &model, const frontend::Signature &kernel) {
  PHASEC_TRY(running.start(model, viewEntry(kernel)));
  return adopt(model, kernel);
}

Status Painter::borrow(Instance &owner, const Model &model,
                       const frontend::Signature &kernel) {
  PHASEC_TRY(running.borrow(owner, model, viewEntry(kernel)));
  return adopt(model, kernel);
}

Status Painter::adopt(const Model &model, const frontend::Signature &kernel) {
  transform = model.scene.transform;
  program = kernel.name;
  projects = std::ranges::count(kernel.arguments, "pixel_center") &&
             !std::ranges::count(kernel.arguments, "ray");
  Result<std::string> color = findColor(running.instance(), kernel.name);
  PHASEC_TRY(color.status());
  label = *color;
  return {};
}

Status Painter::resize(const scene::Lens &lens) {
  if (lens.width == width && lens.height == height)
    return {};
  width = height = 0;
  call.reset();
  Result<Call> prepared =
      running.instance().prepare(program, int64_t(lens.width) * lens.height);
  PHASEC_TRY(prepared.status());
  call.emplace(std::move(*prepared));
  width = lens.width;
  height = lens.height;
  return {};
}

std::vector<const Buffer *> Painter::results() {
  const Instance &instance = running.instance();
  std::vector<const Buffer *> buffers;
  for (uint32_t index : instance.findProgram(program)->results)
    buffers.push_back(&instance.plan().buffers[index]);
  return buffers;
}

Result<Array> Painter::read(const std::string &result) {
  Result<Array> values = call->read(result);
  if (values.ok() && values->type != DataType::F32)
    values = convert(*values, DataType::F32);
  PHASEC_TRY(values.status());
  Array image = {DataType::F32, values->shape,
                 std::vector<std::byte>(values->bytes.size())};
  image.shape[0] = width;
  image.shape.insert(image.shape.begin(), height);
  size_t channels = image.as<float>().size() / call->items();
  const float *from = values->as<float>().data();
  float *to = image.as<float>().data();
  for (int top = 0; top < height; top += 4)
    for (int done = 0, x = firstColumn(top, width); done < width;
         ++done, x = x + 1 < width ? x + 1 : 0)
      for (int y = top; y < std::min(top + 4, height); ++y)
        for (size_t i = 0; i < channels; ++i)
          to[(size_t(y) * width + x) * channels + i] = *from++;
  return image;
}

template <typename T>
Result<scene::Raster<T>> Painter::readRaster(const std::string &result) {
  Result<Array> values = read(result);
  PHASEC_TRY(values.status());
  scene::Raster<T> raster(width, height);
  if (values->bytes.size() != raster.pixels.size() * sizeof(T))
    return error("the '", result, "' of kernel '", program,
                 "' is not one number");
  std::ranges::copy(values->as<T>(), raster.pixels.begin());

  std::span<float> numbers = values->as<float>();
  auto bad =
      std::ranges::find_if(numbers, [](float x) { return std::isnan(x); });
  if (size_t pixel = (bad - numbers.begin()) * sizeof(float) / sizeof(T);
      bad != numbers.end())
    return error("the '", result, "' of kernel '", program,
                 "' is NaN, first at pixel (", pixel % width, ", ",
                 pixel / width, "); ", running.client().spell("check-numerics"),
                 " finds where it arises");
  return raster;
}

Status Painter::run(const scene::Camera &camera, Background background) {
  if (projects && camera.lens.optics.projection > scene::Projection::Fisheye)
    return error("kernel '", program, "' takes no ray, and so cannot draw an ",
                 camera.lens.optics.name(), " view");
  PHASEC_TRY(resize(camera.lens));
  PHASEC_TRY(running.follow());
  PHASEC_TRY(aim(running.instance(), camera, transform, background));
  PHASEC_TRY(running.instance().synchronize());
  Stopwatch stopwatch;
  PHASEC_TRY(running.instance().run(*call));
  PHASEC_TRY(running.instance().synchronize());
  seconds += stopwatch.seconds();
  ++pictures;
  return {};
}

Result<scene::Picture> Painter::color() {
  return readRaster<scene::Color>(label);
}

Result<scene::Picture> Painter::draw(const scene::Camera &camera,
                                     Background background) {
  PHASEC_TRY(run(camera, background));
  return color();
}

Result<scene::Raster<float>> Painter::depth() {
  Result<scene::Raster<float>> depths = readRaster<float>("depth");
  PHASEC_TRY(depths.status());
  for (float &depth : depths->pixels)
    depth /= transform.scale;
  return depths;
}

} // namespace phasec::train
