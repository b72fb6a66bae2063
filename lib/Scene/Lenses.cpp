// Lenses on the host: the library's `Optics`, COLMAP's models, and fitting one
// to the other.

#include "Lenses.h"

#include <numbers>

using namespace phasec::runtime;

namespace phasec::scene {

static double squared(Spot p) { return p[0] * p[0] + p[1] * p[1]; }
static Spot times(double s, Spot p) { return {s * p[0], s * p[1]}; }
static double apart(Spot a, Spot b) {
  return std::hypot(a[0] - b[0], a[1] - b[1]);
}

/// 1 + k1 u + k2 u^2 and so on.
static double series(std::initializer_list<double> terms, double u) {
  double sum = 0;
  for (const double *term = terms.end(); term != terms.begin();)
    sum = (sum + *--term) * u;
  return 1 + sum;
}

/// `gain` times a point, plus OpenCV's tangential terms.
static Spot decentred(Spot p, double gain, double p1, double p2) {
  double u = squared(p), shear = 2 * (p2 * p[0] + p1 * p[1]);
  return {(gain + shear) * p[0] + p2 * u, (gain + shear) * p[1] + p1 * u};
}

static Spot distorted(const Optics &optics, Spot p) {
  auto [k1, k2, k3, k4] = optics.radial;
  return decentred(p, series({k1, k2, k3, k4}, squared(p)),
                   optics.tangential[0], optics.tangential[1]);
}

/// The point that `distort` takes to `seen`, by Newton's method from the
/// centre outward. It is absent where the lens folds over before that.
template <typename Distort>
static std::optional<Spot> undistorted(const Distort &distort, Spot seen) {
  constexpr double h = 1e-7;
  Spot p = {};
  for (int round = 0; round < 60; ++round) {
    Spot at = distort(p), miss = {seen[0] - at[0], seen[1] - at[1]};
    if (squared(miss) < 1e-20)
      return p;
    Spot dx = distort(Spot{p[0] + h, p[1]}), dy = distort(Spot{p[0], p[1] + h});
    double a = dx[0] - at[0], b = dy[0] - at[0], c = dx[1] - at[1],
           d = dy[1] - at[1];
    if (!(a * d - b * c > 0))
      break;
    Spot step = times(h / (a * d - b * c),
                      {d * miss[0] - b * miss[1], a * miss[1] - c * miss[0]});
    step = times(
        std::min(1.0, 0.3 * std::sqrt((1 + squared(p)) / squared(step))), step);
    p = {p[0] + step[0], p[1] + step[1]};
  }
  return std::nullopt;
}

/// Where a direction is seen through a lens without distortion and of focal
/// length 1.
static Spot toIdeal(Projection projection, Point d) {
  if (projection == Projection::Perspective)
    return {d[0] / d[2], d[1] / d[2]};
  if (projection == Projection::Equirectangular)
    return {std::atan2(d[0], d[2]), std::atan2(d[1], std::hypot(d[0], d[2]))};
  double across = std::max(std::hypot(d[0], d[1]), 1e-100);
  return times(std::atan2(across, d[2]) / across, {d[0], d[1]});
}

static Point fromIdeal(Projection projection, Spot p) {
  if (projection == Projection::Perspective)
    return unit({p[0], p[1], 1});
  if (projection == Projection::Equirectangular)
    return {std::sin(p[0]) * std::cos(p[1]), std::sin(p[1]),
            std::cos(p[0]) * std::cos(p[1])};
  double angle = std::max(std::sqrt(squared(p)), 1e-100),
         shrink = std::sin(angle) / angle;
  return {shrink * p[0], shrink * p[1], std::cos(angle)};
}

static Spot normalised(const Lens &lens, Spot spot) {
  return {(spot[0] - lens.center[0]) / lens.focal[0],
          (spot[1] - lens.center[1]) / lens.focal[1]};
}

static Spot inPixels(const Lens &lens, Spot seen) {
  return {seen[0] * lens.focal[0] + lens.center[0],
          seen[1] * lens.focal[1] + lens.center[1]};
}

Point Lens::direction(Spot spot) const {
  if (optics.projection == Projection::Orthographic)
    return {0, 0, 1};
  Spot seen = normalised(*this, spot);
  if (optics != Optics{optics.projection})
    seen = undistorted([&](Spot p) { return distorted(optics, p); }, seen)
               .value_or(seen);
  return fromIdeal(optics.projection, seen);
}

Spot Lens::project(Point direction) const {
  return inPixels(*this,
                  distorted(optics, toIdeal(optics.projection, direction)));
}

static Spot rational(const LensTerms &k, Spot p) {
  double u = squared(p);
  return decentred(
      p, series({k[0], k[1], k[4]}, u) / series({k[5], k[6], k[7]}, u), k[2],
      k[3]);
}

static Spot thinPrism(const LensTerms &k, Spot p) {
  double u = squared(p);
  Spot seen = decentred(p, series({k[0], k[1], k[4], k[5]}, u), k[2], k[3]);
  return {seen[0] + k[6] * u, seen[1] + k[7] * u};
}

static Spot radialThenPrism(const LensTerms &k, Spot p) {
  p = times(series({k[0], k[1], k[2], k[3], k[4], k[5]}, squared(p)), p);
  double u = squared(p);
  Spot seen = decentred(p, 1, k[7], k[6]);
  return {seen[0] + u * (k[8] + u * k[9]), seen[1] + u * (k[10] + u * k[11])};
}

static Spot sheared(const LensTerms &k, Spot p) {
  return {p[0] + k[0] * p[1], p[1]};
}

// These three are functions of the direction, so they start from a fisheye's
// point.

static Spot fieldOfView(const LensTerms &k, Spot p) {
  Point d = fromIdeal(Projection::Fisheye, p);
  double omega = std::max(std::abs(k[0]), 1e-6),
         stretch = 2 * std::tan(omega / 2);
  return times(1 / omega, toIdeal(Projection::Fisheye,
                                  {stretch * d[0], stretch * d[1], d[2]}));
}

static Spot division(const LensTerms &k, Spot p) {
  auto [x, y, z] = fromIdeal(Projection::Fisheye, p);
  return times(2 / (z + std::sqrt(z * z - 4 * k[0] * (x * x + y * y))), {x, y});
}

static Spot unified(const LensTerms &k, Spot p) {
  auto [x, y, z] = fromIdeal(Projection::Fisheye, p);
  return times(
      1 / std::lerp(z, std::sqrt(k[1] * (x * x + y * y) + z * z), k[0]),
      {x, y});
}

/// The polynomial goes from radius to angle, so Newton's method inverts it.
static Spot fTheta(const LensTerms &k, Spot p) {
  double angle = std::max(std::sqrt(squared(p)), 1e-100), r = angle;
  for (int round = 0; round < 12; ++round)
    r -= (r * series({k[0], k[1], k[2]}, r) - angle) /
         series({2 * k[0], 3 * k[1], 4 * k[2]}, r);
  bool isFound = std::abs(r * series({k[0], k[1], k[2]}, r) - angle) < 1e-9;
  return times(isFound ? r / angle : NAN, p);
}

static Spot equalArea(const LensTerms &, Spot p) {
  return {p[0], std::numbers::pi / 2 * std::sin(p[1])};
}

const CameraModel &fThetaModel() {
  static const CameraModel model = {"f-theta",
                                    1,
                                    {"ftheta_p2", "ftheta_p3", "ftheta_p4"},
                                    Projection::Fisheye,
                                    fTheta};
  return model;
}

const CameraModel &equalAreaModel() {
  static const CameraModel model = {
      "equal-area", 0, {}, Projection::Equirectangular, equalArea};
  return model;
}

std::span<const CameraModel> cameraModels() {
  using enum Projection;
  static const std::vector<CameraModel> models = {
      {"SIMPLE_PINHOLE", 1},
      {"PINHOLE", 2},
      {"SIMPLE_RADIAL", 1, {"k1"}},
      {"RADIAL", 1, {"k1", "k2"}},
      {"OPENCV", 2, {"k1", "k2", "p1", "p2"}},
      {"OPENCV_FISHEYE", 2, {"k1", "k2", "k3", "k4"}, Fisheye},
      {"FULL_OPENCV",
       2,
       {"k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"},
       Perspective,
       rational},
      {"FOV", 2, {"omega"}, Fisheye, fieldOfView},
      {"SIMPLE_RADIAL_FISHEYE", 1, {"k1"}, Fisheye},
      {"RADIAL_FISHEYE", 1, {"k1", "k2"}, Fisheye},
      {"THIN_PRISM_FISHEYE",
       2,
       {"k1", "k2", "p1", "p2", "k3", "k4", "sx1", "sy1"},
       Fisheye,
       thinPrism},
      {"RAD_TAN_THIN_PRISM_FISHEYE",
       2,
       {"k0", "k1", "k2", "k3", "k4", "k5", "p0", "p1", "s0", "s1", "s2", "s3"},
       Fisheye,
       radialThenPrism},
      {"SIMPLE_DIVISION", 1, {"k"}, Fisheye, division},
      {"DIVISION", 2, {"k"}, Fisheye, division},
      {"SIMPLE_FISHEYE", 1, {}, Fisheye},
      {"FISHEYE", 2, {}, Fisheye},
      {"EUCM", 2, {"alpha", "beta"}, Fisheye, unified},
      {"EQUIRECTANGULAR", 0, {}, Equirectangular},
      {"SKEWED_PINHOLE", 2, {"shear"}, Perspective, sheared}};
  return models;
}

Result<const CameraModel *> findCameraModel(std::string_view name) {
  // nerfstudio has Project Aria's name for it.
  if (name == "FISHEYE624")
    name = "RAD_TAN_THIN_PRISM_FISHEYE";
  for (const CameraModel &model : cameraModels())
    if (model.name == name)
      return &model;
  return error("the camera model ", name.substr(0, 40),
               " is not supported; undistort the images first");
}

void setDistortion(StatedLens &lens, const CameraModel &model,
                   std::span<const double> values) {
  lens.optics = {model.projection};
  lens.model = nullptr;
  lens.terms = {};
  std::ranges::copy(values, lens.terms.begin());
  // These two begin as `Optics` does, and may have zeros for the rest.
  size_t usual = model.distort == rational    ? 5
                 : model.distort == thinPrism ? 6
                 : model.distort              ? 0
                                              : values.size();
  if (model.distort &&
      (!usual || std::ranges::any_of(values.subspan(usual),
                                     [](double term) { return term != 0; }))) {
    lens.model = &model;
    return;
  }
  for (size_t i = 0; i < usual; ++i) {
    const char *key = model.terms[i];
    (key[0] == 'k' ? lens.optics.radial.data()
                   : lens.optics.tangential.data())[key[1] - '1'] = values[i];
  }
}

namespace {

/// A direction, and where the true lens shows it at a focal length of 1.
struct Sighting {
  Point direction;
  Spot seen;
};

} // namespace

/// The best lens with this projection, and its largest miss in pixels.
static std::pair<Lens, double>
fitProjection(Projection projection, std::span<const Sighting> sightings,
              const Lens &lens) {
  std::vector<std::vector<double>> rows;
  for (auto [direction, seen] : sightings) {
    if (projection == Projection::Perspective && direction[2] < 0.1)
      return {lens, INFINITY};
    Spot p = toIdeal(projection, direction);
    double u = squared(p);
    for (int axis = 0; axis < 2; ++axis) {
      double x = p[axis];
      rows.push_back({x, x * u, x * u * u, x * u * u * u, x * u * u * u * u,
                      decentred(p, 0, 1, 0)[axis], decentred(p, 0, 0, 1)[axis],
                      seen[axis]});
    }
  }
  std::vector<double> k = leastSquares(rows);
  Lens fitted = lens;
  fitted.focal = times(k[0], lens.focal);
  fitted.optics = {projection,
                   {k[1] / k[0], k[2] / k[0], k[3] / k[0], k[4] / k[0]},
                   {k[5] / k[0], k[6] / k[0]}};
  double worst = k[0] > 1e-3 && k[0] < 1e3 ? 0 : INFINITY;
  for (auto [direction, seen] : sightings)
    if (double miss = apart(fitted.project(direction), inPixels(lens, seen));
        !(miss <= worst))
      worst = std::isnan(miss) ? INFINITY : miss;
  return {fitted, worst};
}

Result<Lens> fitOptics(const StatedLens &stated, Lens lens) {
  constexpr int steps = 16;
  const CameraModel &model = *stated.model;
  std::vector<Sighting> sightings;
  for (int y = 0; y <= steps; ++y)
    for (int x = 0; x <= steps; ++x) {
      Spot seen = normalised(
          lens, {1.0 * x * lens.width / steps, 1.0 * y * lens.height / steps});
      auto ideal = undistorted(
          [&](Spot p) { return model.distort(stated.terms, p); }, seen);
      if (ideal && (model.projection == Projection::Perspective ||
                    std::sqrt(squared(*ideal)) < 0.7 * std::numbers::pi))
        sightings.push_back({fromIdeal(model.projection, *ideal), seen});
    }
  if (sightings.size() > steps * steps / 8) {
    auto flat = fitProjection(Projection::Perspective, sightings, lens),
         round = fitProjection(Projection::Fisheye, sightings, lens);
    auto [best, miss] =
        flat.second <= std::max(round.second, 0.01) ? flat : round;
    if (miss < 0.05 * std::max(lens.width, lens.height))
      return best;
  }
  return error("the distortion of its ", model.name,
               " camera folds the image over; undistort the images first");
}

Raster<std::array<float, 2>> findWarp(const StatedLens &stated,
                                      const Lens &fitted) {
  if (!stated.model)
    return {};
  StatedLens plain = stated;
  plain.model = nullptr;
  Lens calibrated = *plain.resolve(fitted.width, fitted.height);

  // The shift is smooth, so a coarse grid of it will do. A panorama's is large,
  // and its poles have no longitude that a direction could give back.
  bool isPanorama = fitted.optics.projection == Projection::Equirectangular;
  int steps = isPanorama ? 256 : 64;
  Raster<Spot> shifts(steps + 1, steps + 1);
  double most = 0;
  for (int y = 0; y <= steps; ++y)
    for (int x = 0; x <= steps; ++x) {
      Spot spot = {1.0 * x * fitted.width / steps,
                   1.0 * y * fitted.height / steps};
      Spot ideal = isPanorama ? normalised(fitted, spot)
                              : toIdeal(stated.model->projection,
                                        fitted.direction(spot));
      Spot to =
          inPixels(calibrated, stated.model->distort(stated.terms, ideal));
      shifts.at(x, y) = {to[0] - spot[0], to[1] - spot[1]};
      if (!(apart(to, spot) <= most))
        most = std::isnan(apart(to, spot)) ? INFINITY : apart(to, spot);
    }
  if (most < 0.05)
    return {};
  Raster<std::array<float, 2>> warp(fitted.width, fitted.height);
  for (int y = 0; y < warp.height; ++y)
    for (int x = 0; x < warp.width; ++x) {
      double u = (x + 0.5) * steps / warp.width,
             v = (y + 0.5) * steps / warp.height;
      int i = u, j = v;
      for (int axis = 0; axis < 2; ++axis)
        warp.at(x, y)[axis] =
            (axis ? y : x) + 0.5 +
            std::lerp(std::lerp(shifts.at(i, j)[axis],
                                shifts.at(i + 1, j)[axis], u - i),
                      std::lerp(shifts.at(i, j + 1)[axis],
                                shifts.at(i + 1, j + 1)[axis], u - i),
                      v - j);
    }
  return warp;
}

} // namespace phasec::scene
