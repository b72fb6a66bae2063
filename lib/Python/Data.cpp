// Cameras and data sets. Python checks the arrays that it gives.

#include "phasec/Train/Data.h"
#include "Bindings.h"
#include "Listener.h"

#include "llvm/ADT/STLExtras.h"

using namespace phasec;
using namespace phasec::python;
using namespace phasec::scene;
using runtime::Array;
using runtime::DataType;

static Array pixelsOf(const Image &image) {
  std::vector<int64_t> shape = {image.height, image.width, 4};
  if (image.sample() == Sample::Byte)
    return Array::of(DataType::U8, shape, image.bytes());
  const Image floats = convert(image, Sample::Float);
  return Array::of(DataType::F32, shape, floats.bytes());
}

/// Unit vectors in the world, through the centre of each pixel.
static Array directionsOf(const Camera &camera) {
  std::vector<Point> directions;
  for (int y = 0; y < camera.lens.height; ++y)
    for (int x = 0; x < camera.lens.width; ++x) {
      auto [right, down, ahead] = camera.lens.direction({x + 0.5, y + 0.5});
      directions.push_back(unit(right * column(camera.pose, 0) -
                                down * column(camera.pose, 1) -
                                ahead * column(camera.pose, 2)));
    }
  return Array::of(DataType::F64, {camera.lens.height, camera.lens.width, 3},
                   directions);
}

static Camera makeCamera(int64_t width, int64_t height, Spot focal, Spot center,
                         int projection, std::array<double, 4> radial,
                         Spot tangential, const Pose &pose, double time) {
  if (runtime::Status size = checkSize(width, height); !size.ok())
    throw nb::value_error(size.message().c_str());
  return {{int(width),
           int(height),
           focal,
           center,
           {Projection(projection), radial, tangential}},
          pose,
          time};
}

static void bindCamera(nb::module_ &module) {
  nb::class_<Camera>(module, "Camera")
      .def(nb::new_(&makeCamera), "width"_a, "height"_a, "focal"_a, "center"_a,
           "projection"_a, "radial"_a, "tangential"_a, "pose"_a, "time"_a)
      .def_prop_ro("size",
                   [](const Camera &c) {
                     return std::pair(c.lens.width, c.lens.height);
                   })
      .def_prop_ro("focal", [](const Camera &c) { return c.lens.focal; })
      .def_prop_ro("center", [](const Camera &c) { return c.lens.center; })
      .def_prop_ro(
          "projection",
          [](const Camera &c) { return int(c.lens.optics.projection); })
      .def_prop_ro("radial",
                   [](const Camera &c) { return c.lens.optics.radial; })
      .def_prop_ro("tangential",
                   [](const Camera &c) { return c.lens.optics.tangential; })
      .def_ro("pose", &Camera::pose)
      .def_ro("time", &Camera::time)
      .def("directions", directionsOf, WithoutGil());
}

/// The image is RGBA, of bytes or floats.
static void addView(Dataset &views, const std::string &name,
                    const Camera &camera, const Array &pixels,
                    const Array *mask) {
  Image image(camera.lens.width, camera.lens.height,
              pixels.type == DataType::U8 ? Sample::Byte : Sample::Float);
  if (pixels.bytes.size() != image.bytes().size() ||
      (mask && mask->bytes.size() != image.size()))
    throw nb::value_error("an image must have its camera's size");
  std::ranges::copy(pixels.bytes, image.bytes().begin());
  scene::View view = {name, name, camera, std::move(image)};
  if (mask) {
    view.mask = {camera.lens.width, camera.lens.height};
    std::ranges::copy(mask->as<uint8_t>(), view.mask.pixels.begin());
  }
  if (views.views.empty())
    views.fullLens = camera.lens;
  views.views.push_back(std::move(view));
}

static Dataset makeViews(const std::vector<Pose> &poses,
                         std::optional<std::array<Point, 2>> box) {
  if (poses.empty())
    return {DataKind::Image};
  if (box)
    return {DataKind::Posed, Transform::around({(*box)[0], (*box)[1]})};
  return {.transform = place(poses, std::nullopt), .path = poses};
}

static void addPoints(Dataset &views, const Array &positions,
                      const Array &colors) {
  for (auto [position, color] :
       llvm::zip(positions.as<Point>(), colors.as<std::array<uint8_t, 3>>()))
    views.landmarks.push_back({position, color});
}

static std::pair<Array, Array> pointsOf(const Dataset &views) {
  std::vector<Point> positions;
  std::vector<std::array<uint8_t, 3>> colors;
  for (const Landmark &point : views.landmarks) {
    positions.push_back(point.position);
    colors.push_back(point.color);
  }
  std::vector<int64_t> shape = {std::ssize(positions), 3};
  return {Array::of(DataType::F64, shape, positions),
          Array::of(DataType::U8, shape, colors)};
}

static void bindViews(nb::module_ &module) {
  nb::class_<Dataset>(module, "Views")
      .def(nb::new_(&makeViews), "poses"_a, "box"_a.none())
      .def("add", addView, "name"_a, "camera"_a, "pixels"_a, "mask"_a.none())
      .def("add_points", addPoints, "positions"_a, "colors"_a)
      .def("points", pointsOf)
      .def("__len__", [](const Dataset &views) { return views.views.size(); })
      .def_prop_ro("transform",
                   [](const Dataset &views) {
                     return std::pair(views.transform.scale,
                                      views.transform.offset);
                   })
      .def("path", [](const Dataset &views,
                      size_t i) { return views.views.at(i).path; })
      .def("camera", [](const Dataset &views,
                        size_t i) { return views.views.at(i).camera; })
      .def("pixels", [](const Dataset &views,
                        size_t i) { return pixelsOf(views.views.at(i).image); })
      .def("mask", [](const Dataset &views, size_t i) -> std::optional<Array> {
        const Mask &mask = views.views.at(i).mask;
        if (mask.pixels.empty())
          return std::nullopt;
        return Array::of(DataType::U8, {mask.height, mask.width}, mask.pixels);
      });
}

void python::bindData(nb::module_ &module) {
  using train::Data;
  bindCamera(module);
  bindViews(module);
  module.def("capture_formats", formatNames);
  nb::enum_<train::NonFinite>(module, "NonFinite")
      .value("refuse", train::NonFinite::Refuse)
      .value("drop", train::NonFinite::Drop)
      .value("keep", train::NonFinite::Keep);
  nb::class_<Data>(module, "Data")
      .def(nb::new_([](std::string path, std::string format, std::string images,
                       std::string masks, std::optional<int> holdOut,
                       int downscale) {
             return Data{std::move(path),
                         {std::move(format), std::move(images),
                          std::move(masks), holdOut},
                         downscale};
           }),
           "path"_a = "", "format"_a = "", "images"_a = "", "masks"_a = "",
           "holdout"_a = nb::none(), "downscale"_a = 1)
      .def("set_views",
           [](Data &data, std::shared_ptr<Dataset> views) {
             data.views = std::move(views);
           })
      .def("set_rows",
           [](Data &data, runtime::Arrays rows) {
             data.rows = std::make_shared<runtime::Arrays>(std::move(rows));
           })
      .def("set_held_out_views",
           [](Data &data, std::shared_ptr<Dataset> views) {
             data.heldOutViews = std::move(views);
           })
      .def_rw("score_interval", &Data::scoreInterval)
      .def_rw("device_bytes", &Data::deviceBytes)
      .def_rw("non_finite", &Data::nonFinite)
      .def_ro("path", &Data::path)
      .def_prop_ro("form",
                   [](const Data &data) {
                     return std::array{"nothing", "views", "a mesh",
                                       "named arrays"}[int(data.form())];
                   })
      .def(
          "load",
          [](const Data &data, bool heldOut, const Listener &listener) {
            return take(
                train::loadViews(data, heldOut ? Split::HeldOut : Split::Train,
                                 listener.client()));
          },
          "held_out"_a, "listener"_a, WithoutGil());
}
